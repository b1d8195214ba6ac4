//! Splits a stream into lines without ever holding more than a set number of bytes.

use std::io::{self, BufRead, Read as _};

/// The longest line of a transcript, or of a request to the broker.
pub const MAX_LINE_BYTES: usize = 8 << 20;

/// One line that is not blank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line<'a> {
    /// Without its line end or a byte-order mark.
    Whole(&'a [u8]),
    /// Over the limit. The next read skips the rest of it.
    TooLong,
}

/// The lines of a stream.
pub struct LineReader<R> {
    input: R,
    limit: usize,
    buffer: Vec<u8>,
    number: u32,
    in_long_line: bool,
}

impl<R: BufRead> LineReader<R> {
    /// Reads lines of up to `limit` bytes.
    pub fn new(input: R, limit: usize) -> Self {
        Self { input, limit, buffer: Vec::new(), number: 0, in_long_line: false }
    }

    /// The next line that is not blank, and its number, counted from 1.
    pub fn read(&mut self) -> io::Result<Option<(u32, Line<'_>)>> {
        if std::mem::take(&mut self.in_long_line) {
            self.input.skip_until(b'\n')?;
        }
        loop {
            self.buffer.clear();
            let most = self.limit as u64 + "\r\n".len() as u64;
            if self.input.by_ref().take(most).read_until(b'\n', &mut self.buffer)? == 0 {
                return Ok(None);
            }
            self.number = self.number.saturating_add(1);
            if self.buffer.len() as u64 == most && !self.buffer.ends_with(b"\r\n") {
                self.in_long_line = !self.buffer.ends_with(b"\n");
                return Ok(Some((self.number, Line::TooLong)));
            }
            if !content(&self.buffer).is_empty() {
                return Ok(Some((self.number, Line::Whole(content(&self.buffer)))));
            }
        }
    }
}

fn content(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_costs_only_itself() {
        let mut lines = LineReader::new("\u{feff}a\r\n\n \n123456789\n12345\r\n123456\nb".as_bytes(), 5);
        for expected in [
            (1, Line::Whole(b"a")),
            (4, Line::TooLong),
            (5, Line::Whole(b"12345")),
            (6, Line::TooLong),
            (7, Line::Whole(b"b")),
        ] {
            assert_eq!(lines.read().unwrap(), Some(expected));
        }
        assert_eq!(lines.read().unwrap(), None);
    }
}
