//! Where a command starts. A secret ends there, or a name in front of it would take the command out of the audit.

use std::ops::Range;

use super::looks::{in_word, is_opaque};
use super::signs::{list, pattern};

/// The word that starts `text`, and no more than is needed to judge it.
fn word(text: &str) -> &str {
    let length = text.bytes().take(64).take_while(|byte| in_word(*byte) || matches!(byte, b'/' | b'~')).count();
    &text[..text.floor_char_boundary(length)]
}

/// Whether `text` starts with a well-known program, of any version, or with a path to one.
pub(super) fn names_program(text: &str) -> bool {
    let word = word(text);
    let is_path = ["/", "./", "../", "~/"].iter().any(|start| word.starts_with(start)) && !is_opaque(word);
    let stands_alone = text[word.len()..].chars().next().is_none_or(|c| c.is_whitespace() || ";&|)`'\"<>".contains(c));
    stands_alone
        && (is_path || list!(programs).contains(&word.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')))
}

/// Whether `text` starts as a command does: with such a program, or with a lower-case word and an argument.
pub(super) fn opens(text: &str) -> bool {
    let word = word(text);
    let is_written = word.starts_with(|c: char| c.is_ascii_lowercase()) && !word.contains(char::is_uppercase);
    names_program(text) || (is_written && !is_opaque(word) && text[word.len()..].starts_with([' ', '\t']))
}

/// Whether `text` starts with `;`, `&` or `|` and a command, or with a redirection.
pub(super) fn follows(text: &str) -> bool {
    let operators = text.bytes().take(2).take_while(|byte| b";&|".contains(byte)).count();
    let after = &text[operators..];
    match after.as_bytes() {
        _ if operators == 0 => [" >", " < ", " <<", " <(", " 2>"].iter().any(|operator| text.starts_with(operator)),
        [b' ' | b'\t', ..] => {
            let next = after.trim_start_matches([' ', '\t']);
            !is_opaque(word(next)) || word(next).contains(['/', '.'])
        }
        [b'(' | b'{', ..] => opens(after[1..].trim_start_matches(' ')),
        _ => opens(after),
    }
}

/// Whether a command [`follows`] any `;`, `&` or `|` in `text`.
pub(super) fn chains(text: &str) -> bool {
    text.match_indices([';', '&', '|']).any(|(at, _)| follows(&text[at..]))
}

/// How much of `text` comes before a line or a command that runs a well-known program with an argument.
pub(super) fn length_before_program(text: &str) -> usize {
    let runs = |rest: &str| names_program(rest) && rest[word(rest).len()..].starts_with(' ');
    let mut starts = pattern!(r"^|(\\n|\n|[;&|]+) *").find_iter(text);
    starts.find(|start| runs(&text[start.end()..])).map_or(text.len(), |start| start.start())
}

/// The first `$(…)` or `` `…` `` in `text[within]` that holds a command, as far as it lies within.
pub(super) fn substitution(text: &str, within: Range<usize>) -> Option<Range<usize>> {
    text[within.clone()].match_indices(['$', '`']).find_map(|(at, sign)| {
        let start = within.start + at;
        let (opening, closing) = if sign == "$" { ("$(", ')') } else { ("`", '`') };
        text[start..].strip_prefix(opening).filter(|inner| opens(inner.trim_start_matches(' ')))?;
        let inner = (start + opening.len()).min(within.end);
        Some(start..text[inner..within.end].find(closing).map_or(within.end, |end| inner + end + 1))
    })
}

/// Whether `value` could say what a call does: a command line, an option, a URL, a path or a host.
pub(super) fn could_act(value: &str) -> bool {
    let is_place_or_option = pattern!(r"^[\w.~:*-]*[/\\.][\w./\\~:*-]*$|^--").is_match(value) && !is_opaque(value);
    let is_line = pattern!(r"\s|://|\$\{IFS").is_match(value) || chains(value);
    is_place_or_option || is_line || substitution(value, 0..value.len()).is_some()
}
