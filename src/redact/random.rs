//! Random-looking tokens, which no name gives away. Pins, hosts and files look random too, and stay.

use std::ops::Range;

use super::looks::{head, is_mixed, is_random, tail};
use super::signs::{matches, pattern};

/// The random-looking tokens anywhere in `text`. `lead` is the key, or the arguments, that it comes after.
pub(super) fn anywhere(text: &str, lead: &str) -> Vec<Range<usize>> {
    let mut found = tokens(text, lead, |token, before| {
        // Tools name files and folders by hashes and ids, but seldom in mixed case.
        let folder = pattern!(folder).find(before).filter(|_| !is_mixed(token) || token.len() < 16);
        folder.is_none_or(|folder| pattern!(grants).is_match(&before[folder.range()]))
    });
    // A generated password has punctuation in it, so it is judged up to the next space.
    let fields = matches(pattern!(r#"(?:\$\{\w+:?-)?([^\s"'`=]{11,}[^\s"'`=:*)}])"#), text).into_iter();
    let is_password = |field: &str| {
        let has_symbol = field.contains(['!', '#', '$', '%', '^', '&', '*', '?']);
        has_symbol && is_random(field) && !pattern!(no_password).is_match(field)
    };
    found.extend(fields.filter(|field| is_password(&text[field.clone()])));
    found
}

/// The tokens that their place gives away: after `--key`, and in a URL's path unless it is an id there.
pub(super) fn in_telling_places(text: &str) -> Vec<Range<usize>> {
    let is_in_url = |token: &str, before: &str| {
        let is_id = !is_mixed(token) || token.len() < 20 || pattern!(collection).is_match(before);
        let url = pattern!(r#"://[^\s"'`/]+/[^\s"'`?#]*$"#).find(before);
        url.is_some_and(|url| !is_id || pattern!(grants).is_match(&before[url.range()]))
    };
    let is_wanted =
        |token: &str, before: &str| is_in_url(token, before) || pattern!(r#"--key[ =]["']?$"#).is_match(before);
    if text.contains("://") || text.contains("--key") { tokens(text, "", is_wanted) } else { Vec::new() }
}

/// The random-looking tokens that are no pin, host or file, and that are `wanted` after the text before them.
fn tokens(text: &str, lead: &str, wanted: impl Fn(&str, &str) -> bool) -> Vec<Range<usize>> {
    let before = |at: usize| format!("{} {}", tail(lead), tail(&text[..at]));
    let mut found = Vec::new();
    let runs = pattern!(r"[\w+/.~][\w+/.~-]{11,}").find_iter(text).map(|run| run.range());
    for Range { mut start, end } in runs.filter(|run| is_random(&text[run.clone()])) {
        let (run, opening) = (&text[start..end], before(start));
        if pattern!(r"^(sha[0-9]*|md5)-").is_match(run) || pattern!(before_checksum).is_match(&opening) {
            continue;
        }
        // Base64 has slashes too, but no words between them.
        let has_words = pattern!(r"^//|^[0-9]+/|[._~-]|(^|/)[a-z]{3,}(/|$)").is_match(run);
        let is_path = has_words || !is_mixed(run) || pattern!(r"://[^\s?=]*$").is_match(&opening);
        for word in run.split(|c| c == '/' && is_path) {
            let after = head(&text[start + word.len()..]);
            if is_random(word) && !names_something(word, &before(start), after) {
                // What a person wrote around it stays, as in `mcp__…__search`.
                let inner = pattern!(r"^[._-]*(?:[a-z]{2,11}[._-]+)*(.*?)(?:[._-]+[a-z]{2,11})*[._-]*$");
                let token = matches(inner, word).pop().filter(|it| is_random(&word[it.clone()]));
                let token = token.unwrap_or(0..word.len());
                let padding = matches(pattern!(r"^(=+)(?:[^\w=]|$)"), &text[start + token.end..]).pop();
                let range = start + token.start..start + token.end + padding.map_or(0, |padding| padding.len());
                found.extend(wanted(&word[token], &before(start)).then_some(range));
            }
            start += word.len() + 1;
        }
    }
    found
}

/// Whether `word` is a host, a file's name or a version, or a commit id or checksum by what stands around it.
fn names_something(word: &str, before: &str, after: &str) -> bool {
    let is_host = word.contains('.') && pattern!(r"(://|@|domain:)$").is_match(before) && !after.starts_with('@');
    let hex = word.trim_end_matches('.');
    let is_implied = || pattern!(before_whole_hash).is_match(before) || pattern!("sha[0-9]*sum").is_match(after);
    let is_pin = || pattern!(before_hash).is_match(before) || (matches!(hex.len(), 40 | 64 | 128) && is_implied());
    is_host || pattern!(name).is_match(word) || (hex.bytes().all(|byte| byte.is_ascii_hexdigit()) && is_pin())
}
