//! Every way of finding a secret in one text, together.

use std::ops::Range;

use super::escapes::Unescaped;
use super::looks::{in_word, is_opaque};
use super::names::Names;
use super::signs::{has_in_any_case, list, pattern};
use super::{pairs, random, shapes};

/// What stands in for a secret.
pub const REDACTED: &str = "[REDACTED]";

/// How many layers of escaping, or of JSON inside a string, are looked through.
pub(super) const LAYERS: usize = 4;

/// Nothing shorter shows by itself that it is a secret.
pub(super) const SHORTEST_TOKEN: usize = 10;

#[derive(Clone, Default)]
pub(super) struct Search {
    pub names: Names,
    /// Whether the text comes from an agent's own files. See [`super::Redactor::for_settings`].
    pub in_settings: bool,
}

impl Search {
    /// The secrets in `text`, in order and apart. `lead` stands before it, and says that the parts `named` are secret.
    pub fn secrets(&self, text: &str, lead: &str, named: Vec<Range<usize>>) -> Vec<Range<usize>> {
        let mut found = self.search(text, lead, named, LAYERS);
        found.retain(|secret| !secret.is_empty() && &text[secret.clone()] != REDACTED);
        found.sort_by_key(|secret| secret.start);
        found.dedup_by(|next, kept| {
            let overlaps = next.start <= kept.end;
            kept.end = if overlaps { kept.end.max(next.end) } else { kept.end };
            overlaps
        });
        found
    }

    fn search(&self, text: &str, lead: &str, mut found: Vec<Range<usize>>, layers: usize) -> Vec<Range<usize>> {
        // Most keys and many values are one word, which can be a token but no pair.
        if !text.bytes().all(in_word) {
            found.extend(pairs::find(text, &self.names).into_iter().chain(shapes::places(text)));
        }
        if self.in_settings {
            found = found.into_iter().flat_map(|value| literal_parts(text, value)).collect();
        }
        if text.len() >= SHORTEST_TOKEN {
            found.extend(shapes::tokens(text).into_iter().chain(shapes::private_keys(text)));
        }
        found.extend(match Unescaped::of(text).filter(|_| layers > 0) {
            Some(inner) => inner.originals(&self.search(&inner.text, lead, Vec::new(), layers - 1)),
            None if self.in_settings => random::anywhere(text, lead),
            None => random::in_telling_places(text),
        });
        found
    }
}

/// The parts of a secret's `value` that are written out. Where it comes from, and where it goes, is for review.
fn literal_parts(text: &str, value: Range<usize>) -> Vec<Range<usize>> {
    let parts = pattern!(reference).split(&text[value.clone()]).filter_map(|part| {
        let whole = &text[value.clone()][part.range()];
        // A rule's wildcard, and the brace after a variable's default, are no part of it.
        let trimmed = whole.trim_end_matches([' ', ':', '*', '}']);
        let (scheme, rest) = trimmed.split_once(' ').unwrap_or((trimmed, ""));
        let is_scheme = has_in_any_case(list!(schemes), scheme);
        let secret = if is_scheme { rest } else { trimmed }.trim_start();
        let is_path = pattern!(r"^(\.{0,2}|~)/[\w.@-]*[/.]").is_match(secret) && !is_opaque(secret);
        let end = value.start + part.start + trimmed.len();
        (!is_path && !pattern!(harmless).is_match(secret)).then_some(end - secret.len()..end)
    });
    parts.collect()
}
