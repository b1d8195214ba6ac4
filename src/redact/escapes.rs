//! Text with one layer of percent and backslash escapes taken off, and the way back to the original.

use std::ops::Range;

use super::signs::pattern;

pub(super) struct Unescaped {
    pub text: String,
    /// After each escape: the offset in `text`, and the same place in the original.
    marks: Vec<(usize, usize)>,
}

impl Unescaped {
    /// `None` if `original` has no escape of an ASCII character; no other can spell a name or a separator.
    pub fn of(original: &str) -> Option<Self> {
        original.bytes().find(|byte| matches!(byte, b'%' | b'\\'))?;
        let (mut text, mut marks, mut copied) = (String::new(), Vec::new(), 0);
        for escape in pattern!(r#"(%|\\u00|\\x)[0-7][[:xdigit:]]|\\[nrt"'\\/]"#).find_iter(original) {
            text.push_str(&original[copied..escape.start()]);
            text.push(char::from(match original.as_bytes()[escape.range()] {
                [_, b'n'] => b'\n',
                [_, b'r'] => b'\r',
                [_, b't'] => b'\t',
                [_, itself] => itself,
                _ => u8::from_str_radix(&original[escape.end() - 2..escape.end()], 16).ok()?,
            }));
            copied = escape.end();
            marks.push((text.len(), copied));
        }
        (copied > 0).then(|| Self { text: text + &original[copied..], marks })
    }

    /// Where `ranges` of the text were in the original.
    pub fn originals(&self, ranges: &[Range<usize>]) -> Vec<Range<usize>> {
        let mark = |offset| self.marks[..self.marks.partition_point(|(at, _)| *at <= offset)].last();
        let place = |offset| mark(offset).map_or(offset, |(at, original)| original + offset - at);
        ranges.iter().map(|range| place(range.start)..place(range.end)).collect()
    }
}
