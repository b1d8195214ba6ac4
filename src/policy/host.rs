//! URLs read as canonical hosts, and the sets of hosts that rules name.
//!
//! A host's view is its lower-case ASCII name; or `#4` and 8 hex digits; or `#6` and 32. So an address
//! range is a pattern like any other, and the prover needs no theory of its own for it.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use ipnet::IpNet;
use url::Host;

use super::pattern::{Class, Expr};
use super::{Argument, Certainty, Condition, Pattern, View};
use crate::problem::Problem;

/// Schemes whose authority is a host that the client connects to.
const NETWORK_SCHEMES: &[&str] = &[
    "https",
    "http",
    "wss",
    "ws",
    "amqp",
    "amqps",
    "dict",
    "ftp",
    "ftps",
    "git",
    "git+http",
    "git+https",
    "git+ssh",
    "gopher",
    "grpc",
    "grpcs",
    "imap",
    "imaps",
    "irc",
    "ircs",
    "ldap",
    "ldaps",
    "mariadb",
    "mongodb",
    "mqtt",
    "mqtts",
    "mssql",
    "mysql",
    "nats",
    "nfs",
    "pop3",
    "pop3s",
    "postgres",
    "postgresql",
    "redis",
    "rediss",
    "rsync",
    "rtmp",
    "rtsp",
    "scp",
    "sftp",
    "smb",
    "smtp",
    "smtps",
    "socks4",
    "socks5",
    "socks5h",
    "ssh",
    "svn",
    "svn+ssh",
    "tcp",
    "telnet",
    "tftp",
    "tls",
    "udp",
];

/// IPv6 ranges that carry an IPv4 address right after their prefix: mapped, translated, NAT64, 6to4, compatible.
const EMBEDDINGS: [(u128, u8); 5] =
    [(0xffff << 32, 96), (0xffff << 48, 96), (0x0064_ff9b << 96, 96), (0x2002 << 112, 16), (0, 96)];

const HEX: Class = Class::of(&[('0', '9'), ('a', 'f')]);
/// What a label of a host's name is made of.
pub const LABEL: Class = Class::of(&[('-', '-'), ('0', '9'), ('_', '_'), ('a', 'z')]);

/// The view of the host that `url` reaches, unless that is in doubt.
pub fn read(url: &str, strict: bool) -> Option<String> {
    if !strict {
        return view(url::Url::parse(url).ok()?.host()?.to_owned());
    }
    // Browsers drop padding, tabs and line ends; other clients do not.
    if url.trim().len() != url.len() || url.bytes().any(|byte| byte.is_ascii_control()) {
        return None;
    }
    let is_scheme = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
    let (rest, has_scheme) = match url
        .split_once(':')
        .and_then(|(scheme, rest)| Some((scheme, rest.strip_prefix("//")?)))
        .filter(|(scheme, _)| is_scheme(scheme))
    {
        Some((scheme, rest)) => {
            NETWORK_SCHEMES.iter().any(|known| known.eq_ignore_ascii_case(scheme)).then_some((rest, true))?
        }
        None => (url, false),
    };
    let authority = &rest[..rest.find(['/', '?', '#']).unwrap_or(rest.len())];
    let (user, host_and_port) = authority.split_once('@').unwrap_or(("", authority));
    // With no scheme, `mailto:a@b` would pass for a user and a password.
    if authority.contains(['\\', ' '])
        || !user.is_ascii()
        || user.contains(['[', ']'])
        || !has_scheme && user.contains(':')
    {
        return None;
    }
    let host = match host_and_port.rsplit_once(':').filter(|(_, port)| !port.contains(']')) {
        Some((host, "")) if has_scheme => host,
        Some((host, port)) => (!port.starts_with('+') && port.parse::<u16>().is_ok()).then_some(host)?,
        None => host_and_port,
    };
    // The two IDNA standards map these to different names.
    if host.contains(['ß', 'ẞ', 'ς', '\u{200c}', '\u{200d}']) {
        return None;
    }
    let parsed = Host::parse(host).ok()?;
    let is_ambiguous = match parsed {
        // A leading zero is octal to some clients, and decimal to others.
        Host::Ipv4(_) => host.split('.').any(|part| matches!(part.as_bytes(), [b'0', b'0'..=b'9', ..])),
        // A network's own NAT64 prefix, in which the IPv4 address could be anywhere.
        Host::Ipv6(address) => address.segments()[..3] == [0x64, 0xff9b, 1],
        Host::Domain(_) => false,
    };
    view(parsed).filter(|_| !is_ambiguous)
}

fn view(host: Host) -> Option<String> {
    match host {
        Host::Ipv4(address) => Some(address_view(address.into())),
        Host::Ipv6(address) => Some(address_view(embedded(address).map_or(address.into(), IpAddr::V4))),
        Host::Domain(mut name) => {
            if name.ends_with('.') {
                name.pop();
            }
            let is_label = |label: &str| {
                !label.is_empty() && label.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
            };
            name.split('.').all(is_label).then_some(name)
        }
    }
}

fn embedded(address: Ipv6Addr) -> Option<Ipv4Addr> {
    let bits = address.to_bits();
    let (_, length) = EMBEDDINGS.iter().find(|(prefix, length)| bits > 1 && (bits ^ prefix) >> (128 - length) == 0)?;
    Some(Ipv4Addr::from_bits((bits >> (96 - length)) as u32))
}

fn address_view(address: IpAddr) -> String {
    match address {
        IpAddr::V4(address) => format!("#4{:08x}", address.to_bits()),
        IpAddr::V6(address) => format!("#6{:032x}", address.to_bits()),
    }
}

/// How a URL spells the host that has this view.
pub fn spell(view: &str) -> String {
    let number = |prefix| view.strip_prefix(prefix).and_then(|hex| u128::from_str_radix(hex, 16).ok());
    match (number("#4"), number("#6")) {
        (Some(bits), _) => Ipv4Addr::from_bits(bits as u32).to_string(),
        (_, Some(bits)) => format!("[{}]", Ipv6Addr::from_bits(bits)),
        _ => view.to_owned(),
    }
}

/// A set that every host view is in, and one that none is in.
pub fn all_views() -> (Expr, Expr) {
    let label = Expr::One(LABEL).repeated(1, None);
    let name = Expr::sequence([label.clone(), Expr::sequence([Expr::text("."), label]).repeated(0, None)]);
    let digits = |prefix, count| Expr::sequence([Expr::text(prefix), Expr::One(HEX).repeated(count, Some(count))]);
    let embedding = |(prefix, length): &(u128, u8)| prefix_expr(Ipv6Addr::from_bits(*prefix).into(), *length);
    (Expr::either([name, digits("#4", 8), digits("#6", 32)]), Expr::either(EMBEDDINGS[..4].iter().map(embedding)))
}

/// The views of the addresses that share `length` leading bits with `address`.
fn prefix_expr(address: IpAddr, length: u8) -> Expr {
    let view = address_view(address);
    let (whole, spare) = view.split_at(2 + usize::from(length / 4));
    let partial =
        spare.chars().next().and_then(|digit| digit.to_digit(16)).filter(|_| !length.is_multiple_of(4)).map(|first| {
            let digits = (first..first + (16 >> (length % 4))).filter_map(|digit| char::from_digit(digit, 16));
            Expr::One(digits.map(|digit| (digit, digit)).collect())
        });
    Expr::sequence([Expr::text(whole)].into_iter().chain(partial).chain((!spare.is_empty()).then(Expr::anything)))
}

fn range_expr(range: IpNet) -> Expr {
    let carried = match range {
        IpNet::V6(range) => EMBEDDINGS.iter().find_map(|(prefix, length)| {
            let inside = range.prefix_len() >= *length && (range.network().to_bits() ^ prefix) >> (128 - length) == 0;
            // `::/96` also holds `::` and `::1`, which are no IPv4 addresses.
            let address = embedded(range.network()).filter(|_| inside)?;
            Some(prefix_expr(address.into(), (range.prefix_len() - length).min(32)))
        }),
        IpNet::V4(_) => None,
    };
    carried.unwrap_or_else(|| prefix_expr(range.network(), range.prefix_len()))
}

fn subdomains(name: &str) -> Expr {
    Expr::sequence([Expr::anything(), Expr::text("."), Expr::text(name)])
}

fn ranges(ranges: &[&str]) -> impl Iterator<Item = Expr> {
    ranges.iter().filter_map(|range| range.parse().ok()).map(range_expr)
}

fn loopback() -> impl Iterator<Item = Expr> {
    ranges(&["127.0.0.0/8", "::1/128"]).chain([Expr::text("localhost"), subdomains("localhost")])
}

/// Every name and address that usually reaches the machine itself.
static THIS_MACHINE: LazyLock<Pattern> = LazyLock::new(|| {
    let names = [
        "localhost.localdomain",
        "localhost4",
        "localhost6",
        "localhost4.localdomain4",
        "localhost6.localdomain6",
        "ip6-localhost",
        "ip6-loopback",
    ]
    .map(Expr::text);
    Pattern::new(Expr::either(loopback().chain(ranges(&["0.0.0.0/8", "::/128"])).chain(names)))
});

/// One entry of a `host` test.
#[derive(Clone, Debug)]
pub struct HostSet {
    views: Pattern,
    /// Whether it holds a name for this machine, which makes the other names unclear.
    touches_loopback: bool,
}

impl HostSet {
    /// A name, `*.name`, an address, a CIDR range, `loopback`, `link-local` or `private`.
    pub fn parse(entry: &str) -> Result<Self, Problem> {
        let (expr, touches_loopback) = match entry {
            "loopback" => (Expr::either(loopback()), true),
            "link-local" => (Expr::either(ranges(&["169.254.0.0/16", "fe80::/10"])), false),
            "private" => (Expr::either(ranges(&["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7"])), false),
            _ => match entry.parse::<IpNet>() {
                Ok(range) => {
                    let local = ["127.0.0.0/8", "0.0.0.0/8", "::/127", "::ffff:127.0.0.0/104"]
                        .into_iter()
                        .filter_map(|local| local.parse().ok());
                    (
                        range_expr(range),
                        local.into_iter().any(|local: IpNet| local.contains(&range.trunc()) || range.contains(&local)),
                    )
                }
                Err(_) => return Self::parse_name(entry),
            },
        };
        Ok(Self { views: Pattern::new(expr), touches_loopback })
    }

    /// A name, `*.name` or an address.
    pub fn parse_name(entry: &str) -> Result<Self, Problem> {
        let (name, wild) = entry.strip_prefix("*.").map_or((entry, false), |name| (name, true));
        let host = name.parse().map(Host::Ipv6).or_else(|_| Host::parse(name));
        let Some(view) = host.ok().and_then(view).filter(|view| !(wild && view.starts_with('#')) && view.len() <= 253)
        else {
            return Err(Problem::new(format!("the host `{entry}` can never match"))
                .remedy("write a name, `*.name` or an address, with no scheme, port or path"));
        };
        let could_be_local = view.starts_with(['#', 'i']) || view.contains("localhost");
        let touches_loopback = could_be_local && THIS_MACHINE.matches(&view);
        Ok(Self { views: Pattern::new(if wild { subdomains(&view) } else { Expr::text(&view) }), touches_loopback })
    }

    pub(super) fn condition(&self, argument: &Argument, certainty: Certainty) -> Condition {
        let aliases = (self.touches_loopback && certainty == Certainty::Possible).then(|| THIS_MACHINE.clone());
        Condition::any([self.views.clone()].into_iter().chain(aliases).map(|views| argument.matches(View::Host, views)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_host_reads_alike() {
        for (url, host) in [
            ("HTTPS://u:p@Docs.Example.TEST.:8443/a@b?c#d", "docs.example.test"),
            ("docs.example.test:80/x?u=https://other.test", "docs.example.test"),
            ("ssh://git@b\u{fc}cher.test/", "xn--bcher-kva.test"),
            ("gopher://0xA9.254.43518/", "169.254.169.254"),
            ("http://2852039166", "169.254.169.254"),
            ("http://[::ffff:a9fe:a9fe]:80/", "169.254.169.254"),
            ("http://[64:ff9b::169.254.169.254]/", "169.254.169.254"),
            ("http://[2002:a9fe:a9fe::1]/", "169.254.169.254"),
            ("http://[0:0:0:0:0:0:0:1]/", "[::1]"),
        ] {
            assert_eq!(read(url, true).map(|view| spell(&view)).as_deref(), Some(host), "{url}");
        }
    }

    #[test]
    fn a_url_that_clients_read_differently_has_no_host() {
        for url in [
            "",
            " https://a.test",
            "https:/a.test",
            "https:///a.test",
            "http:a.test",
            "https://a.test\\@b.test",
            "https://a@b@c.test",
            "https://a.test:99999",
            "file://a.test/x",
            "mailto:x@a.test",
            "//a.test",
            "https://a..test",
            "https://fa\u{df}.test",
            "https://a.test,b.test",
            "http://010.0.0.1",
            "http://[64:ff9b:1::a9fe:a9fe]",
        ] {
            assert_eq!(read(url, true), None, "{url}");
        }
    }

    #[test]
    fn ranges_hold_exactly_their_addresses() {
        for (entry, url, expected) in [
            ("172.16.0.0/12", "172.31.255.255", true),
            ("172.16.0.0/12", "172.32.0.0", false),
            ("10.0.0.64/27", "10.0.0.95", true),
            ("10.0.0.64/27", "10.0.0.96", false),
            ("10.0.0.5/31", "10.0.0.4", true),
            ("0.0.0.0/0", "a.test", false),
            ("::ffff:10.0.0.0/104", "10.2.3.4", true),
            ("link-local", "http://[febf::1]", true),
            ("private", "http://[fe00::1]", false),
            ("*.a.test", "a.test", false),
        ] {
            assert_eq!(
                HostSet::parse(entry).unwrap().views.matches(&read(url, true).unwrap()),
                expected,
                "{entry} {url}"
            );
        }
    }

    #[test]
    fn an_entry_that_can_never_match_is_refused() {
        for entry in
            ["", "*", "https://a.test", "a.test:443", "a.test/x", "a.*.test", "*.10.0.0.1", "10.0.0.0/33", " a.test"]
        {
            assert!(HostSet::parse(entry).is_err(), "{entry}");
        }
    }
}
