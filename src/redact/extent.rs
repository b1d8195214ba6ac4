//! Whether a value is hidden, and how far it reaches: far enough to take the whole secret, and never into the next command.

use super::commands;
use super::looks::{QUOTES, first_word, head, is_opaque};
use super::names::{Secrecy, is_plain};
use super::signs::pattern;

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
        b';' | b'&' | b'|' | b',' | b')' | b'}' | b']' => {
            pattern!(r#"^(.[\w.-]{0,64}=|,[\w.-]*:|.($|[\s"'&|;,)}\]/]))"#).is_match(head(&text[at..]))
        }
        _ => false,
    };
    bytes.iter().enumerate().position(ends).unwrap_or(bytes.len())
}

/// The length of a value that may hold spaces: up to the end of the line, the quote `closing` or a command.
///
/// A `; name=value` belongs to it, as do a cookie's attributes. Such a pair may also set a variable for a command,
/// so from there on a space can end the value. If `is_argument`, it can from the start.
pub(super) fn line_length(text: &str, closing: Option<char>, mut is_argument: bool) -> usize {
    let header_goes_on = pattern!(r#"(?i)^;[ \t]*([^\s=;&|(`'"]*=|(secure|httponly|partitioned)($|[\s;&|(`'"]))"#);
    let ends = |(at, c): &(usize, char)| match c {
        '\n' | '\r' => true,
        ';' if header_goes_on.is_match(head(&text[*at..])) => {
            is_argument = true;
            false
        }
        ' ' if is_argument && !text[..*at].ends_with([';', ',', ' ']) => {
            let next = text[*at..].trim_start_matches(' ');
            let is_operand = next.starts_with('-') || first_word(next).contains("://");
            is_operand || commands::opens(next) || commands::follows(&text[*at..])
        }
        ' ' | ';' | '&' | '|' => commands::follows(&text[*at..]),
        _ => Some(*c) == closing,
    };
    text[..text.char_indices().find(ends).map_or(text.len(), |(at, _)| at)].trim_end().len()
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

/// Whether the value at the start of `rest` is hidden. A reference to a secret is evidence, and stays.
pub(super) fn hides(secrecy: Secrecy, rest: &str) -> bool {
    let start = head(rest);
    let whole = || match start.strip_prefix(QUOTES) {
        Some(inner) => &inner[..quoted_length(inner.as_bytes(), start.as_bytes()[0])],
        None => &start[..word_length(start, false)],
    };
    match secrecy {
        Secrecy::Public => false,
        Secrecy::Listed => true,
        Secrecy::Counted | Secrecy::Variable if rest.starts_with('{') => is_opaque(&rest[..bracketed_length(start)]),
        _ if secrecy.is_doubtful() && (rest.starts_with('{') || is_plain(whole(), secrecy)) => false,
        _ => !pattern!(no_value).is_match(start),
    }
}
