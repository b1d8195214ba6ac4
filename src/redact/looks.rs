//! Words, and whether one looks written by a person or made by a machine.

use super::signs::{list, pattern};

pub(super) const QUOTES: [char; 3] = ['"', '\'', '`'];

/// As much of the start of `text` as is needed to judge it. Looking no further keeps the search linear.
pub(super) fn head(text: &str) -> &str {
    &text[..text.floor_char_boundary(256)]
}

/// The same for the end of `text`.
pub(super) fn tail(text: &str) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(256))..]
}

pub(super) fn in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.') || !byte.is_ascii()
}

pub(super) fn word_end(text: &str, start: usize) -> usize {
    start + text[start..].bytes().take_while(|byte| in_word(*byte)).count()
}

/// The start of `text` up to a space or quote.
pub(super) fn first_word(text: &str) -> &str {
    let end = head(text).bytes().position(|byte| byte.is_ascii_whitespace() || QUOTES.contains(&byte.into()));
    end.map_or(head(text), |end| &text[..end])
}

fn runs(word: &str) -> impl Iterator<Item = &[u8]> {
    word.as_bytes().split(|byte| !byte.is_ascii_alphanumeric())
}

/// Whether `word` has capitals, small letters and digits.
pub(super) fn is_mixed(word: impl AsRef<[u8]>) -> bool {
    [u8::is_ascii_uppercase, u8::is_ascii_lowercase, u8::is_ascii_digit].iter().all(|it| word.as_ref().iter().any(it))
}

/// The loosest test, for a word that a secret's name stands before: a long run, or letters mixed with digits.
pub(super) fn looks_generated(word: &str) -> bool {
    word.split(['-', '_', '.', '/', ' ']).any(|run| {
        let has = |test: fn(&u8) -> bool| run.as_bytes().iter().any(test);
        run.len() >= 21
            || (run.len() >= 16 && has(u8::is_ascii_uppercase))
            || (run.len() >= 7 && has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic))
    })
}

/// Whether a word is surely no program's name or piece of code. `python3` and `backup2024` are not opaque.
pub(super) fn is_opaque(word: &str) -> bool {
    runs(word).any(|run| {
        let changes = run.windows(2).filter(|pair| {
            pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
        });
        let (changes, has_digit) = (changes.count(), run.iter().any(u8::is_ascii_digit));
        (has_digit && (run.len() >= 16 || (run.len() >= 8 && changes >= 4)))
            || (run.len() >= 12 && changes * 4 >= run.len())
    })
}

/// The strictest test, for a word that nothing else speaks against: some stretch of it is like no name or language.
///
/// Each pair of neighbours scores by how much likelier it is in random text, and the best stretch counts.
pub(super) fn is_random(word: &str) -> bool {
    let bytes = word.as_bytes();
    let points = |at: usize| match bytes[at..] {
        [_, b'!' | b'#' | b'$' | b'%' | b'^' | b'&' | b'*' | b'?', ..] => 2,
        [first, ..] if !first.is_ascii_alphanumeric() => 0,
        [_, second, ..] if !second.is_ascii_alphanumeric() => -2,
        // Neither a number nor the start of a word in `camelCase` tells anything.
        [b'0'..=b'9', b'0'..=b'9', ..] | [b'a'..=b'z', b'A'..=b'Z', b'a'..=b'z', ..] => 0,
        [b'a'..=b'z', b'A'..=b'Z', ..] => 3,
        [first, second, ..] if first.is_ascii_alphabetic() && second.is_ascii_alphabetic() => {
            let usual = list!(followers)[usize::from(first.to_ascii_lowercase() - b'a')];
            if usual.as_bytes().contains(&second.to_ascii_lowercase()) { -1 } else { 2 }
        }
        _ => 2,
    };
    let stretches = (0..bytes.len().saturating_sub(1)).scan(0, |sum, at| {
        *sum = (*sum + points(at)).max(0);
        Some(*sum)
    });
    let is_long =
        |run: &[u8]| (run.len() >= 16 && run.iter().any(u8::is_ascii_digit)) || (run.len() >= 12 && is_mixed(run));
    word.len() >= 12
        && (stretches.max() >= Some(if runs(word).any(is_long) { 6 } else { 10 })
            || pattern!(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{20}|(?-i:[A-Z0-9]{4,6}-){4}")
                .is_match(word))
}

/// Whether a secret looks issued to someone, and not like a pattern, a name or a placeholder.
pub(super) fn looks_issued(secret: &str) -> bool {
    let is_issued = |text: &str| {
        let is_symbolic = text.contains(['$', '{', '<', '*', '[', '(', '%']) || text.ends_with("KEY-----");
        let is_long = text.len() >= 16 && looks_generated(text) && text.contains(|c: char| c.is_ascii_digit());
        let is_password = text.len() >= 8 && is_mixed(text) && !text.contains([' ', '-', '_', '.', '/']);
        !pattern!("(?i)example|xxxx|your|dummy").is_match(text)
            && (text.split(' ').any(is_random) || (!is_symbolic && (is_long || is_password)))
    };
    // A secret that is a list or an object is given as JSON.
    (secret.starts_with("-----BEGIN ") && secret.len() > 100) || secret.split('"').any(is_issued)
}
