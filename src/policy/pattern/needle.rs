//! Literals that a text must hold to match a pattern, so that most patterns need not be tried.
//!
//! Needles are sought in *blurred* text, where letter case and the kinds of path separator look alike.

use smallvec::SmallVec;

use super::Expr;

/// Characters that a text may have in place of `/`, to mark that place. They look like it here.
pub const MARKS: std::ops::RangeInclusive<char> = '\u{1}'..='\u{3}';

pub type Needle = SmallVec<[u8; 24]>;
pub type Needles = SmallVec<[Needle; 1]>;

/// The byte that stands for `c` in blurred text. All that is not ASCII looks alike.
pub fn blur_char(c: char) -> u8 {
    match c {
        '\u{212a}' => b'k',
        '\u{17f}' => b's',
        _ if c.is_ascii() => blur_ascii(c as u8),
        _ => 0x80,
    }
}

fn blur_ascii(byte: u8) -> u8 {
    if MARKS.contains(&char::from(byte)) { b'/' } else { byte.to_ascii_lowercase() }
}

pub fn blur(text: &str) -> SmallVec<[u8; 96]> {
    if !text.is_ascii() {
        return text.chars().map(blur_char).collect();
    }
    let mut blurred = SmallVec::from_slice(text.as_bytes());
    blurred.iter_mut().for_each(|byte| *byte = blur_ascii(*byte));
    blurred
}

/// Needles of which every matching text holds at least one, if there are such.
pub fn needles(expr: &Expr) -> Option<Needles> {
    let mut best: Option<Needles> = None;
    let mut consider = |found: Needles| {
        let shortest = |needles: &Needles| needles.iter().map(SmallVec::len).min().unwrap_or(usize::MAX);
        if shortest(&found) > best.as_ref().map_or(0, shortest) {
            best = Some(found);
        }
    };
    let mut run = Needle::new();
    for piece in expr.pieces() {
        let inner = match piece {
            _ if let Some(text) = literal(piece) => {
                run.extend_from_slice(&text);
                continue;
            }
            Expr::Look(_) => continue,
            Expr::Either(choices) => {
                choices.iter().map(needles).collect::<Option<Vec<_>>>().map(|all| all.into_iter().flatten().collect())
            }
            Expr::Repeat(inner, 1.., _) => needles(inner),
            _ => None,
        };
        consider(Needles::from_buf([std::mem::take(&mut run)]));
        inner.into_iter().for_each(&mut consider);
    }
    consider(Needles::from_buf([run]));
    best
}

/// The blurred text with which every match of `pieces` starts.
pub fn leading(pieces: &[Expr]) -> Needle {
    pieces.iter().map_while(literal).flatten().collect()
}

/// The blurred text with which every match of `pieces` ends, backwards.
pub fn trailing(pieces: &[Expr]) -> Needle {
    pieces.iter().rev().map_while(literal).flat_map(|text| text.into_iter().rev()).collect()
}

/// The one blurred text that `piece` matches, if there is only one.
fn literal(piece: &Expr) -> Option<Needle> {
    match piece {
        Expr::Text(text, _) => Some(text.chars().map(blur_char).collect()),
        Expr::One(class) => only_byte(class.ranges()).map(|byte| Needle::from_slice(&[byte])),
        _ => None,
    }
}

/// The blurred byte of a small class whose characters all blur alike.
fn only_byte(ranges: &[(char, char)]) -> Option<u8> {
    let mut bytes = ranges.iter().flat_map(|(first, last)| *first..=*last).map(blur_char);
    let byte = bytes.next()?;
    (bytes.by_ref().take(4).all(|other| other == byte) && bytes.next().is_none()).then_some(byte)
}

/// Whether a short text lacks every one of the needles. A long one is better left to the compiled matcher.
pub fn rules_out(needles: &Needles, text: &str) -> bool {
    text.len() <= 256 && {
        let text = blur(text);
        let holds = |needle: &Needle| text.windows(needle.len()).any(|it| it[0] == needle[0] && it == &needle[..]);
        !needles.iter().any(holds)
    }
}

/// How much literal text a piece needs: a quick guess at how rarely it matches.
pub fn literal_length(piece: &Expr) -> usize {
    match piece {
        Expr::Text(text, _) => text.len(),
        Expr::Sequence(pieces) => pieces.iter().map(literal_length).sum(),
        Expr::Either(choices) => choices.iter().map(literal_length).min().unwrap_or(0),
        _ => 0,
    }
}
