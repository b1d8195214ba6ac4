//! Secrets in a URL that no name introduces.

use std::ops::Range;

use super::extent::first_word;
use super::names::{Secrecy, is_opaque, looks_generated};
use super::pairs::{SHORTEST_BARE, hides, word_end};

/// The password in `user:…@host.example`, with no scheme in front.
pub(super) fn before_host(text: &str, start: usize) -> Option<Range<usize>> {
    let end = word_end(text, start);
    let has_host = text[end..].starts_with('@') && text[end..word_end(text, end + 1)].contains('.');
    (has_host && end - start >= SHORTEST_BARE && looks_generated(&text[start..end])).then_some(start..end)
}

/// The password of the URL whose authority is at `start`, and a user name that is really a token.
pub(super) fn user_info(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = &text[start..];
    let ends_url = |c: char| c.is_ascii_whitespace() || matches!(c, '"' | '<' | '>');
    let authority = rest.split(|c| ends_url(c) || matches!(c, '/' | '?' | '#')).next().unwrap_or(rest);
    let colon = authority.find(':').filter(|_| !authority.starts_with('['));
    let at = authority.rfind('@').or_else(|| {
        // What follows the colon is no port, so it is a password with an unescaped `/`, `?` or `#`.
        colon.filter(|colon| !authority[colon + 1..].bytes().all(|byte| byte.is_ascii_digit()))?;
        rest.char_indices().take(256).take_while(|(_, c)| !ends_url(*c)).find(|(_, c)| *c == '@').map(|(at, _)| at)
    })?;
    let user = &rest[..colon.unwrap_or(at).min(at)];
    let is_token = is_opaque(user) || user.split(['-', '_', '.']).any(|run| run.len() >= 20);
    let from = if is_token { 0 } else { (user.len() + 1).min(at) };
    hides(Secrecy::Secret, &rest[from..at]).then_some(start + from..start + at)
}

/// Parameters that are credentials in a URL, and ordinary words elsewhere.
pub(super) fn is_signature(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase();
    matches!(name.as_str(), "key" | "sig" | "hmac")
        || name.ends_with("signature")
        || (name == "code" && looks_generated(first_word(value).split('&').next().unwrap_or_default()))
}
