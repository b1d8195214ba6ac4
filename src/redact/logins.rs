//! Whatever stands between a user's name and `@host` is a password, in a URL or not.

use std::ops::Range;

use super::extent::hides;
use super::looks::{head, is_mixed, is_opaque, looks_generated};
use super::names::Secrecy;
use super::signs::pattern;

/// Where the `@` of the login that starts `rest` is. A password may hold an `@` too, but then no host follows it.
fn at_sign(rest: &str) -> Option<usize> {
    let field = head(rest).split(|c: char| c.is_ascii_whitespace() || matches!(c, '"' | '<' | '>')).next()?;
    field.rfind('@').map(|last| pattern!(host).find(field).map_or(last, |host| host.start()))
}

/// The password of the URL whose authority is at `start`, and a user name that is really a token.
pub(super) fn in_url(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = &text[start..];
    let authority = rest.split(|c: char| c.is_ascii_whitespace() || "\"<>/?#".contains(c)).next()?;
    let colon = authority.find(':').filter(|_| !authority.starts_with('['));
    // A password may hold `/`, `?` or `#`, which end the authority too soon. A port is no password.
    let is_port = || pattern!(r"^([^:]*\.[^:]*|localhost):[0-9]*[?#]|^[^:]*:[0-9]*/").is_match(head(rest));
    let at = colon.and_then(|_| at_sign(rest)).filter(|_| !is_port()).max(authority.rfind('@'))?;
    let user = &rest[..colon.unwrap_or(at).min(at)];
    let is_token = is_opaque(user) || user.split(['-', '_', '.']).any(|run| run.len() >= 20);
    let from = if is_token { 0 } else { (user.len() + 1).min(at) };
    hides(Secrecy::Secret, &rest[from..at]).then_some(start + from..start + at)
}

/// The password after a user's name that ends at `end`, as in `app:…@tcp(db)/x` or `app/…@db`.
///
/// Addresses and packages are written like this too (`mailto:dev@host`, `org/tool@v4`), so the host or the password
/// has to look the part.
pub(super) fn after_user(text: &str, end: usize) -> Option<Range<usize>> {
    let rest = text[end..].strip_prefix([':', '/'])?;
    let (password, host) = rest.split_at(at_sign(rest)?);
    let is_pin = pattern!(version).is_match(head(host));
    let has_symbols = password.contains(['!', '#', '%', '^', '&', '@']);
    let has_port = pattern!(r"^@(/|[\w.-]+:[0-9])").is_match(head(host));
    let is_likely = if text[end..].starts_with('/') {
        !password.contains(['/', ':']) && (has_symbols || is_opaque(password) || has_port)
    } else {
        // In `jdbc:oracle:thin:app/…@db` the user's name is still to come, and in `one:22,b@two` the number is a port.
        let is_login = !pattern!(r"^[a-z_.-]*[:/]|^[0-9]+[,/?#]").is_match(password);
        let is_generated = has_symbols || is_mixed(password) || (password.len() >= 12 && looks_generated(password));
        pattern!(r"^@(tcp6?|unix)\(").is_match(host) || (is_login && (is_generated || has_port))
    };
    (is_likely && !is_pin && hides(Secrecy::Secret, rest)).then_some(end + 1..end + 1 + password.len())
}
