//! How far a value reaches: far enough to take the whole secret, and never into the next command.

use super::commands;
use super::pairs::in_word;

pub(super) const QUOTES: [char; 3] = ['"', '\'', '`'];

/// As much of `text` as is needed to judge it. Looking no further keeps the search linear.
pub(super) fn head(text: &str) -> &str {
    &text[..text.floor_char_boundary(256)]
}

/// The start of `text` up to a space or quote.
pub(super) fn first_word(text: &str) -> &str {
    let ends = |byte: u8| byte.is_ascii_whitespace() || matches!(byte, b'"' | b'\'' | b'`');
    &text[..head(text).bytes().take_while(|byte| !ends(*byte)).count()]
}

/// The length of an unquoted word, or of a parameter's value in a URL.
pub(super) fn word_length(text: &str, in_query: bool) -> usize {
    let bytes = text.as_bytes();
    let ends = |(at, byte): (usize, &u8)| match byte {
        b' ' => at == 0 || bytes[at - 1] != b'\\',
        b'\t' | b'\r' | b'\n' => true,
        b'"' | b'\'' | b'`' | b'<' => !bytes.get(at + 1).is_some_and(u8::is_ascii_alphanumeric),
        b'>' => commands::names_program(text[at + 1..].strip_prefix('>').unwrap_or(&text[at + 1..])),
        b'\\' => matches!(bytes.get(at + 1), Some(b'"')),
        b'&' | b'#' if in_query => true,
        // Punctuation inside a password is part of it, unless another command or pair follows.
        b';' | b'&' | b'|' if commands::follows(&text[at..]) => true,
        b';' | b'&' | b'|' | b',' | b')' | b'}' | b']' => starts_something_else(&bytes[at + 1..], *byte),
        _ => false,
    };
    bytes.iter().enumerate().position(ends).unwrap_or(bytes.len())
}

fn starts_something_else(after: &[u8], punctuation: u8) -> bool {
    let word = after.iter().take(64).take_while(|byte| in_word(**byte)).count();
    match after.get(word) {
        Some(b'=') => true,
        Some(b':') if punctuation == b',' => true,
        Some(next) => word == 0 && (next.is_ascii_whitespace() || b"\"'&|;,)}]/".contains(next)),
        None => word == 0,
    }
}

/// The length of a value that may hold spaces: up to the end of the line, the quote `closing` or a command.
///
/// A `; name=value` belongs to it, as do a cookie's attributes. Such a pair may also set a variable for a command,
/// so from there on a space can end the value. If `is_argument`, it can from the start.
pub(super) fn line_length(text: &str, closing: Option<char>, mut is_argument: bool) -> usize {
    let ends = |(at, c): &(usize, char)| match c {
        '\n' | '\r' => true,
        ';' if continues_header(&text[at + 1..]) => {
            is_argument = true;
            false
        }
        ' ' if is_argument && !text[..*at].ends_with([';', ',', ' ']) => {
            let next = text[*at..].trim_start_matches(' ');
            commands::opens(next)
                || next.starts_with('-')
                || first_word(next).contains("://")
                || commands::follows(&text[*at..])
        }
        ' ' | ';' | '&' | '|' => commands::follows(&text[*at..]),
        _ => Some(*c) == closing,
    };
    text[..text.char_indices().find(ends).map_or(text.len(), |(at, _)| at)].trim_end().len()
}

fn continues_header(after: &str) -> bool {
    let next = head(after).trim_start_matches([' ', '\t']);
    let (name, rest) =
        next.split_at(next.find(|c: char| c.is_whitespace() || "=;&|(`'\"".contains(c)).unwrap_or(next.len()));
    rest.starts_with('=') || ["secure", "httponly", "partitioned"].iter().any(|flag| flag.eq_ignore_ascii_case(name))
}

pub(super) fn quoted_length(text: &[u8], quote: u8) -> usize {
    let mut escaped = false;
    let closes = |byte: &u8| {
        let closes = *byte == quote && !escaped;
        escaped = *byte == b'\\' && !escaped;
        closes
    };
    text.iter().position(closes).unwrap_or(text.len())
}

/// The length of the list or object that starts `text`. One that is cut off runs to the next command.
pub(super) fn bracketed_length(text: &str) -> usize {
    let (bytes, mut at, mut depth) = (text.as_bytes(), 0, 0_usize);
    while let Some(byte) = bytes.get(at) {
        at += 1;
        match byte {
            b'\'' if at > 1 && bytes[at - 2].is_ascii_alphanumeric() => {}
            b'"' | b'\'' => at += quoted_length(&bytes[at..], *byte) + 1,
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return at,
            b'}' | b']' => depth -= 1,
            b';' | b'&' | b'|' if commands::follows(&text[at - 1..]) => return text[..at - 1].trim_end().len(),
            b'\n' if commands::opens(&text[at..]) => return at - 1,
            _ => {}
        }
    }
    text.len()
}
