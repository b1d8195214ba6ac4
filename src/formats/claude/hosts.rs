//! The hosts that `WebFetch(domain:…)` names, and those that need no rule.

use super::facts::FACTS;
use crate::formats::agent::{matches, wildcard};
use crate::policy::host::{self, LABEL};
use crate::policy::pattern::{Case, Expr};
use crate::policy::{Argument, Condition, View};

fn url_has(view: View, expr: Expr) -> Condition {
    matches(&Argument::named("url"), view, expr)
}

/// The URLs that the text after `domain:` covers. `None` if it covers none.
pub fn domain(glob: &str) -> Option<Condition> {
    let glob = glob.to_ascii_lowercase();
    let glob = glob.strip_suffix('.').unwrap_or(&glob);
    let within_labels = |glob: &str| Expr::with_holes(glob, Case::Exact, |c| (c == '*').then_some(Expr::Many(LABEL)));
    let hosts = match glob.strip_prefix("*.") {
        _ if glob == "*" => return Some(Condition::ALWAYS),
        _ if glob.contains(['/', '@', '?', '#']) || glob.contains(char::is_whitespace) => return None,
        _ if glob.contains(':') && !glob.ends_with(']') => return None,
        Some(rest) => Expr::sequence([wildcard("*."), within_labels(rest)]),
        None if glob.contains('*') => within_labels(glob),
        None => Expr::text(&host::read(&format!("https://{glob}/"), false)?),
    };
    Some(url_has(View::Host, hosts))
}

/// Whether the text is `*`, a plain name, or `*.` and a plain name. The program compares the others with a host as
/// it is written, whereas we see an address in one spelling only.
pub fn is_measured(glob: &str) -> bool {
    let name = glob.strip_prefix("*.").unwrap_or(glob);
    let is_number = |label: &str| label.starts_with("0x") || label.bytes().all(|byte| byte.is_ascii_digit());
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let is_address = name.trim_end_matches('.').rsplit('.').next().is_some_and(is_number);
    glob == "*" || is_plain && (!is_address || glob.parse::<std::net::Ipv4Addr>().is_ok())
}

pub fn approved() -> Condition {
    let (beneath, whole): (Vec<&String>, _) = FACTS.approved_sites.iter().partition(|site| site.contains('/'));
    // The host follows from the text, which the prover cannot tell.
    let hosts = beneath.iter().filter_map(|site| site.split('/').next()).map(Expr::text);
    let on_those_hosts = url_has(View::Host, Expr::either(hosts));
    let paths = beneath.into_iter().map(|site| {
        Expr::sequence([
            wildcard("http"),
            wildcard("s").optional(),
            wildcard(&format!("://{site}")),
            wildcard("/*").optional(),
        ])
    });
    Condition::any([
        url_has(View::Host, Expr::either(whole.into_iter().map(|site| Expr::text(site)))),
        Condition::all([on_those_hosts, url_has(View::Text, Expr::either(paths))]),
    ])
}
