//! Text with one layer of percent and backslash escapes taken off, and the way back to the original.

use std::ops::Range;

pub(super) struct Unescaped {
    pub text: String,
    /// After each escape: the offset in `text`, and the same place in the original.
    marks: Vec<(usize, usize)>,
}

impl Unescaped {
    /// `None` if `original` has no escape of an ASCII character; no other can spell a name or a separator.
    pub fn of(original: &str) -> Option<Self> {
        let mut unescaped = Self { text: String::new(), marks: Vec::new() };
        let mut copied = 0;
        for (at, _) in original.bytes().enumerate().filter(|(_, byte)| matches!(byte, b'%' | b'\\')) {
            if at >= copied
                && let Some((character, length)) = escape(&original[at..])
            {
                unescaped.text.push_str(&original[copied..at]);
                unescaped.text.push(char::from(character));
                copied = at + length;
                unescaped.marks.push((unescaped.text.len(), copied));
            }
        }
        (copied > 0).then(|| {
            unescaped.text.push_str(&original[copied..]);
            unescaped
        })
    }

    /// Where `range` of the text was in the original.
    pub fn original(&self, range: &Range<usize>) -> Range<usize> {
        let place = |offset: usize| match self.marks[..self.marks.partition_point(|(at, _)| *at <= offset)] {
            [.., (at, original)] => original + offset - at,
            [] => offset,
        };
        place(range.start)..place(range.end)
    }
}

/// The character that the start of `text` stands for, and the length of the escape.
fn escape(text: &str) -> Option<(u8, usize)> {
    let hex = |digits: Range<usize>| {
        let code = text.get(digits.clone()).filter(|code| code.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
        u8::from_str_radix(code, 16).ok().filter(u8::is_ascii).map(|character| (character, digits.end))
    };
    match text.as_bytes() {
        [b'%', ..] => hex(1..3),
        [b'\\', b'u', ..] => hex(2..6),
        [b'\\', b'x', ..] => hex(2..4),
        [b'\\', b'n', ..] => Some((b'\n', 2)),
        [b'\\', b'r', ..] => Some((b'\r', 2)),
        [b'\\', b't', ..] => Some((b'\t', 2)),
        [b'\\', character @ (b'"' | b'\'' | b'\\' | b'/'), ..] => Some((*character, 2)),
        _ => None,
    }
}
