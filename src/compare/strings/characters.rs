//! Sets of characters, and the kinds of character that `\b`, `^` and `$` tell apart.

use regex_syntax::hir::Look;

use crate::policy::pattern::Class;

/// The ASCII characters of a set, one bit each.
pub type Ascii = u128;

const fn bits(first: u8, last: u8) -> Ascii {
    (Ascii::MAX >> (127 - last)) & (Ascii::MAX << first)
}

const WORD: Ascii = bits(b'0', b'9') | bits(b'A', b'Z') | bits(b'a', b'z') | 1 << b'_';

/// The most readable character of a set that is not empty, and what it costs to show it.
pub fn most_readable(set: Ascii) -> (char, u32) {
    const BY_PREFERENCE: [(Ascii, u32); 7] = [
        (1 << b'x', 0),
        (bits(b'a', b'z'), 0),
        (bits(b'0', b'9'), 0),
        (bits(b'A', b'Z'), 1),
        (1 << b' ' | bits(b'-', b'/'), 1),
        (bits(b'!', b'~'), 2),
        (1 << b'\n', 4),
    ];
    let (group, cost) = BY_PREFERENCE.into_iter().find(|(group, _)| set & group != 0).unwrap_or((set, 6));
    (char::from((set & group).trailing_zeros() as u8), cost)
}

/// What an edge of an automaton reads.
#[derive(Clone, Debug)]
pub struct Label {
    pub ascii: Ascii,
    pub wide: Wide,
    /// The character as the user wrote it, where the label stands for one in any case.
    pub written: Ascii,
}

/// The characters of a label beyond ASCII.
#[derive(Clone, Debug)]
pub enum Wide {
    None,
    All,
    Some(Class),
}

impl Label {
    pub fn of(class: &Class) -> Self {
        let low = class.ranges().iter().filter(|(first, _)| first.is_ascii());
        let ascii = low.fold(0, |set, (first, last)| set | bits(*first as u8, (*last).min('\x7f') as u8));
        let wide = match class.ranges().last() {
            Some((..='\u{80}', char::MAX)) => Wide::All,
            Some((_, '\u{80}'..)) => Wide::Some(class.clone()),
            _ => Wide::None,
        };
        Self { ascii, wide, written: 0 }
    }

    pub fn of_char(c: char) -> Self {
        if c.is_ascii() {
            Self { ascii: 1 << c as u32, wide: Wide::None, written: 1 << c as u32 }
        } else {
            Self::of(&Class::from_iter([(c, c)]))
        }
    }

    pub fn caseless(c: char) -> Self {
        Self { written: Self::of_char(c).written, ..Self::of(&Class::caseless(c)) }
    }

    pub fn contains(&self, c: char) -> bool {
        match &self.wide {
            _ if c.is_ascii() => self.ascii >> c as u32 & 1 == 1,
            Wide::None => false,
            Wide::All => true,
            Wide::Some(class) => class.contains(c),
        }
    }

    /// The wide characters at which membership may change.
    pub fn wide_boundaries(&self) -> impl Iterator<Item = char> {
        let ranges = if let Wide::Some(class) = &self.wide { class.ranges() } else { &[] };
        ranges
            .iter()
            .flat_map(|(first, last)| [Some(*first), (*last..=char::MAX).nth(1)])
            .flatten()
            .filter(|c| !c.is_ascii())
    }
}

/// What stands on one side of a place in a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// The start or the end of the text.
    Edge,
    Word,
    LineFeed,
    Return,
    Other,
}

impl Kind {
    const ALL: [Self; 5] = [Self::Edge, Self::Word, Self::LineFeed, Self::Return, Self::Other];
    /// Each kind of character with its ASCII members. All wide characters are `Other`.
    pub const CHARACTERS: [(Self, Ascii); 4] = [
        (Self::Word, WORD),
        (Self::Other, !(WORD | 1 << b'\n' | 1 << b'\r')),
        (Self::LineFeed, 1 << b'\n'),
        (Self::Return, 1 << b'\r'),
    ];

    pub fn of(c: char) -> Self {
        Self::CHARACTERS
            .into_iter()
            .find(|(_, set)| c.is_ascii() && set >> c as u32 & 1 == 1)
            .map_or(Self::Other, |(kind, _)| kind)
    }
}

/// A set of places, each known by the kinds before and after it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Places(pub u32);

impl Places {
    pub const ALL: Self = Self((1 << 25) - 1);

    pub fn has(self, before: Kind, after: Kind) -> bool {
        self.0 >> (before as u32 * 5 + after as u32) & 1 == 1
    }

    /// Where an assertion holds. Patterns have only the ASCII word boundaries.
    pub fn of(look: Option<Look>) -> Self {
        use Kind::{Edge, LineFeed, Return, Word};
        let holds = |before: Kind, after: Kind| match look {
            Some(Look::Start) => before == Edge,
            Some(Look::End) => after == Edge,
            Some(Look::StartLF) => matches!(before, Edge | LineFeed),
            Some(Look::EndLF) => matches!(after, Edge | LineFeed),
            Some(Look::StartCRLF) => matches!(before, Edge | LineFeed) || before == Return && after != LineFeed,
            Some(Look::EndCRLF) => matches!(after, Edge | Return) || after == LineFeed && before != Return,
            Some(Look::WordAscii | Look::WordUnicode) => (before == Word) != (after == Word),
            Some(Look::WordAsciiNegate | Look::WordUnicodeNegate) => (before == Word) == (after == Word),
            Some(Look::WordStartAscii | Look::WordStartUnicode) => before != Word && after == Word,
            Some(Look::WordEndAscii | Look::WordEndUnicode) => before == Word && after != Word,
            Some(Look::WordStartHalfAscii | Look::WordStartHalfUnicode) => before != Word,
            Some(Look::WordEndHalfAscii | Look::WordEndHalfUnicode) => after != Word,
            None => false,
        };
        let places = Kind::ALL.into_iter().flat_map(|before| Kind::ALL.map(|after| holds(before, after)));
        Self(places.enumerate().map(|(bit, holds)| u32::from(holds) << bit).sum())
    }
}
