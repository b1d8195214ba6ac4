//! Random-looking tokens, which no name gives away. Pins, hosts and files look random too, and stay.

use std::ops::Range;

use super::looks::{head, is_mixed, is_random, tail};
use super::signs::{matches, pattern};

/// The random-looking tokens anywhere in `text`. `lead` is the key, or the arguments, that it comes after.
pub(super) fn anywhere(text: &str, lead: &str) -> Vec<Range<usize>> {
    let mut found = tokens(text, lead, |token, before| {
        let folder = pattern!(
            r#"(?:^|[\s"'`(=:])(?:/+(?:home|Users|tmp|var|nix|opt|usr|private|mnt|srv)|~|\.\w*|\.\.|\$\{?\w+\}?|[A-Z]:)[/\\][^\s"'`:]*$"#
        );
        // Tools name files and folders by hashes and ids, but seldom in mixed case.
        !folder.is_match(before) || (is_mixed(token) && token.len() >= 16)
    });
    // A generated password has punctuation in it, so it is judged up to the next space.
    let fields = matches(pattern!(r#"(?:\$\{\w+:?-)?([^\s"'`=]{11,}[^\s"'`=:*)}])"#), text).into_iter();
    found.extend(fields.filter(|field| {
        let field = &text[field.clone()];
        let is_something_else = || pattern!(r"/|\$\{|@[\w-]+[.(:]|^\w+\(|[@#][0-9a-f]{40}").is_match(field);
        field.contains(['!', '#', '$', '%', '^', '&', '*', '?'])
            && pattern!("[a-z].*[A-Z]|[A-Z].*[a-z]").is_match(field)
            && is_random(field)
            && !is_something_else()
    }));
    found
}

/// The tokens in URLs' paths. What follows the name of a collection is an id, unless the URL is for a hook or the like.
pub(super) fn in_urls(text: &str) -> Vec<Range<usize>> {
    if !text.contains("://") {
        return Vec::new();
    }
    tokens(text, "", |token, before| {
        let Some(url) = pattern!(r#"://[^\s"'`/]+/[^\s"'`?#]*$"#).find(before) else { return false };
        let grants =
            pattern!(r"(?i)hook|\bbot|token|secret|trigger|notif|invite|\b(key|ping|push|mcp|integration)\b|/v[0-9]/$");
        let is_id =
            pattern!(r"(s|/d|/e|/file|/design|/channel|/track|/playlist|/album|/video|/document)/$").is_match(before);
        grants.is_match(&before[url.range()]) || (is_mixed(token) && token.len() >= 20 && !is_id)
    })
}

/// The random-looking tokens that are no pin, host or file, and that are `wanted` after the text before them.
fn tokens(text: &str, lead: &str, wanted: impl Fn(&str, &str) -> bool) -> Vec<Range<usize>> {
    let before = |at: usize| format!("{} {}", tail(lead), tail(&text[..at]));
    let mut found = Vec::new();
    for run in pattern!(r"[\w+/.~][\w+/.~-]{11,}").find_iter(text).filter(|run| is_random(&text[run.range()])) {
        let (mut start, whole, opening) = (run.start(), &text[run.range()], before(run.start()));
        if pattern!(r"^(sha[0-9]+|md5)-").is_match(whole)
            || pattern!(r"(?i)(sha-?[0-9]+:|md5:|\bh1:|\b(ssh|ecdsa)-\S+ )$").is_match(&opening)
        {
            continue;
        }
        // Base64 has slashes too, but no words between them.
        let is_path =
            pattern!(r"^//|[._~-]|(^|/)[a-z]{3,}(/|$)").is_match(whole) || pattern!(r"://[^\s?=]*$").is_match(&opening);
        for word in whole.split(|c| c == '/' && (is_path || !is_mixed(whole))) {
            let (token, end) = (without_written_ends(word), start + word.len());
            let token = start + token.start..start + token.end;
            if is_random(word)
                && !names_something(word, &before(start), head(&text[end..]))
                && wanted(&text[token.clone()], &before(start))
            {
                let padding = pattern!(r"^(=+)(?:[^\w=]|$)");
                found.push(
                    token.start..token.end + matches(padding, head(&text[token.end..])).first().map_or(0, Range::len),
                );
            }
            start = end + 1;
        }
    }
    found
}

/// The part of `word` without what a person wrote around it, as in `mcp__…__search`.
fn without_written_ends(word: &str) -> Range<usize> {
    let inner = matches(pattern!(r"^[._-]*(?:[a-z]{2,11}[._-]+)*(.*?)(?:[._-]+[a-z]{2,11})*[._-]*$"), word).pop();
    inner.filter(|inner| is_random(&word[inner.clone()])).unwrap_or(0..word.len())
}

/// Whether `word` is a host, a file's name or a version, or a commit id or checksum by what stands around it.
fn names_something(word: &str, before: &str, after: &str) -> bool {
    let is_host = word.contains('.') && pattern!(r"(://|@|domain:)$").is_match(before) && !after.starts_with('@');
    if is_host || pattern!(r"^[a-z0-9_.-]+\.[a-z]{2,9}$|^v?[0-9]+\.[0-9]+\.[0-9]+[-+]|^[0-9a-f]{12}$").is_match(word) {
        return true;
    }
    let is_named = pattern!(
        r"(?i)(commits?|sha[0-9]*|rev|revision|ref|sum|digest|integrity|version|tag|checkout|md5|fingerprint|thumbprint|/(blobs?|trees?|raw|archive|resolve)|\bpin)([_-]?id)?[^a-z0-9]{1,6}$"
    );
    let is_implied =
        pattern!(r"(?i)[@#]$|hash[^a-z0-9]{1,6}$|\bgit [^;&|]* $|sha[0-9]*sum|(github|gitlab)[\w.]*/[^\s?]*/$");
    let hex = word.trim_end_matches('.');
    hex.bytes().all(|byte| byte.is_ascii_hexdigit())
        && (is_named.is_match(before)
            || (matches!(hex.len(), 40 | 64 | 128)
                && (is_implied.is_match(before) || pattern!("sha[0-9]*sum").is_match(after))))
}
