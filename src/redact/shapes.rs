//! Secrets that show what they are: vendors' tokens, JWTs and private keys.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, Input, MatchKind};

use super::names::looks_generated;
use super::pem;

#[derive(Clone, Copy)]
enum Shape {
    /// A prefix that nothing else starts with, and the shortest tail.
    Token(usize),
    /// A prefix that words start or end with too, as in `sk-learn` and `task-runner`.
    Wordlike,
    /// A URL whose path is the credential.
    Webhook,
    Jwt,
    Pem,
    /// The count of lines that PuTTY puts before a private key.
    Putty,
}

const SHAPES: &[(Shape, &[&str])] = &[
    (Shape::Token(8), &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"]),
    (Shape::Token(8), &["glpat-", "gldt-", "glrt-", "glptt-", "glcbt-", "gloas-", "glagent-", "glsoat-", "glft-"]),
    (Shape::Token(8), &["xoxa-", "xoxb-", "xoxc-", "xoxd-", "xoxe-", "xoxp-", "xoxr-", "xoxs-", "xapp-"]),
    (Shape::Token(8), &["GOCSPX-", "ya29.", "sk_live_", "sk_test_", "rk_live_", "whsec_", "pypi-AgE", "dckr_pat_"]),
    (Shape::Token(12), &["AKIA", "AIza", "AGE-SECRET-KEY-", "dop_v1_", "shpat_"]),
    (Shape::Wordlike, &["sk-", "npm_", "hf_", "ASIA", "1//0"]),
    (Shape::Webhook, &["hooks.slack.com/services/", "discord.com/api/webhooks/"]),
    (Shape::Jwt, &["eyJ"]),
    (Shape::Pem, &["-----BEGIN "]),
    (Shape::Putty, &["Private-Lines: "]),
];

/// Nothing shorter has one of the shapes.
const SHORTEST: usize = 10;

fn prefixes() -> impl Iterator<Item = (Shape, &'static str)> {
    SHAPES.iter().flat_map(|(shape, prefixes)| prefixes.iter().map(|prefix| (*shape, *prefix)))
}

#[expect(clippy::expect_used, reason = "the patterns are constants, and every test of redaction builds them")]
static PREFIXES: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let mut builder = AhoCorasick::builder();
    builder.match_kind(MatchKind::LeftmostLongest).build(prefixes().map(|(_, prefix)| prefix)).expect("few and short")
});

/// Adds the places in `text` that have the shape of a secret.
pub(super) fn find(text: &str, found: &mut Vec<Range<usize>>) {
    let mut from = 0;
    // Where a run that was looked at and is no secret ends. Skipping its kind there keeps the search linear.
    let (mut plain_until, mut dotless_until) = (0, 0);
    while text.len() - from >= SHORTEST
        && let Some(hit) = PREFIXES.find(Input::new(text).range(from..))
        && let Some((shape, prefix)) = prefixes().nth(hit.pattern().as_usize())
    {
        let (start, tail) = (hit.start(), hit.end());
        let secret = match shape {
            Shape::Token(shortest) => {
                let end = dotted_end(text, tail, prefix.starts_with("gl") || prefix.ends_with('.'));
                (end - tail >= shortest).then_some(start..end)
            }
            Shape::Wordlike if start < plain_until => None,
            Shape::Wordlike => {
                let glued = text[..start].ends_with(|c: char| c.is_ascii_alphabetic());
                let end = run_end(text, tail, b"-_");
                let first_run = &text[tail..run_end(text, tail, b"")];
                // After a letter, as in `disk-0123456789abcdef`, only mixed case and digits tell a token.
                let is_token =
                    (first_run.len() >= 16 || looks_generated(&text[tail..end])) && (!glued || is_mixed(first_run));
                if !glued || end - tail > 256 {
                    plain_until = end;
                }
                is_token.then_some(start..end)
            }
            Shape::Webhook => Some(tail..run_end(text, tail, b"-_/")),
            Shape::Jwt if start < dotless_until => None,
            Shape::Jwt => {
                dotless_until = run_end(text, tail, b"-_=");
                let end = dotted_end(text, dotless_until, true);
                (end > dotless_until && end - start >= 20).then_some(start..end)
            }
            Shape::Putty => {
                Some(pem::material(text, tail + text[tail..].bytes().take_while(u8::is_ascii_digit).count()))
            }
            Shape::Pem => {
                from = pem::find(text, start, tail, found).unwrap_or(tail);
                continue;
            }
        };
        from = secret.as_ref().map_or(tail, |secret| secret.end);
        found.extend(secret.filter(|secret| !secret.is_empty()));
    }
}

fn is_mixed(run: &str) -> bool {
    let kinds = [u8::is_ascii_uppercase, u8::is_ascii_lowercase, u8::is_ascii_digit];
    run.len() >= 20 && kinds.iter().all(|kind| run.as_bytes().iter().any(kind))
}

/// Where the letters, digits and `others` from `start` on end.
pub(super) fn run_end(text: &str, start: usize, others: &[u8]) -> usize {
    start + text[start..].bytes().take_while(|byte| byte.is_ascii_alphanumeric() || others.contains(byte)).count()
}

/// Where a token ends. A full stop after it belongs to the sentence.
fn dotted_end(text: &str, start: usize, has_dots: bool) -> usize {
    let end = run_end(text, start, if has_dots { b"-_.=" } else { b"-_" });
    start + text[start..end].trim_end_matches('.').len()
}
