//! Where something stands in a file.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// A stretch of a file's text. Offsets count bytes of the text as [`crate::input::decode`] gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// The line on which it starts, counted from 1.
    pub line: u32,
    start: u32,
    end: u32,
}

impl Span {
    /// Stands for a whole file, or for something that has no place of its own in one.
    pub const TOP: Self = Self { line: 1, start: 0, end: 0 };

    pub fn new(line: u32, bytes: Range<usize>) -> Self {
        // No file that is read whole comes near this size.
        let [start, end] = [bytes.start, bytes.end].map(|offset| u32::try_from(offset).unwrap_or(u32::MAX));
        Self { line, start, end }
    }

    pub fn bytes(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn in_file(self, path: &Arc<str>) -> Location {
        Location { span: self, path: path.clone() }
    }
}

/// A stretch of one file. It is also the identity of a written rule, since two rules may have the same text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    pub span: Span,
    pub path: Arc<str>,
}

impl Location {
    pub fn line(&self) -> u32 {
        self.span.line
    }
}

/// `PATH:LINE`. The path is the user's text, and is not yet safe to print.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.path, self.line())
    }
}
