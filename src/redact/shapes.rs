//! Secrets that a pattern finds: vendors' tokens, and passwords in fixed places.

use std::ops::Range;

use super::commands;
use super::extent::hides;
use super::looks::{is_mixed, looks_generated};
use super::names::Secrecy;
use super::signs::{matches, pattern, read};

pub(super) fn tokens(text: &str) -> Vec<Range<usize>> {
    let mut found = matches(pattern!(&read::<String>("tokens")), text);
    // Words start or end with these prefixes too, as in `sk-learn` and `disk-0123456789abcdef`.
    for token in pattern!(r"(sk-|npm_|hf_|ASIA|1//0)[\w-]{7,}").find_iter(text) {
        let rest = &text[token.start() + "sk-".len()..token.end()];
        let mut long_runs = rest.split(['-', '_']).filter(|run| run.len() >= 16);
        let is_token = if text[..token.start()].ends_with(|c: char| c.is_ascii_alphabetic()) {
            long_runs.any(|run| run.len() >= 20 && is_mixed(run))
        } else {
            long_runs.next().is_some() || looks_generated(rest)
        };
        found.extend(is_token.then(|| token.range()));
    }
    found
}

pub(super) fn places(text: &str) -> Vec<Range<usize>> {
    let places = pattern!(
        &read::<String>("places")
            .replace("LITERAL", &read::<String>("literal"))
            .replace("READER", &read::<String>("reader"))
    );
    let found = matches(places, text).into_iter().filter(|secret| hides(Secrecy::Secret, &text[secret.clone()]));
    // What is fed to `sudo -S sh` may be a command, which has to stay.
    found.map(|secret| secret.start..secret.start + commands::length_before_program(&text[secret])).collect()
}
