//! Bounds what one part of a streamed JSON text can cost in memory, before the parser sees it.

use std::cell::Cell;
use std::io::{self, Read};

/// An entry can hold a line of a transcript four times over, grown by escapes and redaction.
const MAX_BYTES: usize = 128 << 20;
/// A parsed value is far larger than its text. A line has room for 7 million by this count.
const MAX_VALUES: usize = 9_000_000;
/// A key can bring a whole node of a map with it.
const VALUES_PER_KEY: usize = 4;

/// How much has been read of the current part.
#[derive(Default)]
pub(super) struct Meter {
    bytes: Cell<usize>,
    values: Cell<usize>,
}

impl Meter {
    pub fn start_part(&self) {
        self.bytes.set(0);
        self.values.set(0);
    }

    /// The limit that the current part is past, in words.
    pub fn excess(&self) -> Option<String> {
        let bytes = (self.bytes.get() > MAX_BYTES).then(|| format!("is larger than {} MiB", MAX_BYTES >> 20));
        let values = || format!("has more than {}", crate::text::counted(MAX_VALUES, "value"));
        bytes.or_else(|| (self.values.get() > MAX_VALUES).then(values))
    }

    /// `input`, failing once there is an [excess](Self::excess).
    pub fn watch(&self, input: impl Read) -> impl Read {
        Metered { input, meter: self, in_string: false, escaped: false }
    }
}

struct Metered<'m, R> {
    input: R,
    meter: &'m Meter,
    in_string: bool,
    escaped: bool,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(excess) = self.meter.excess() {
            return Err(io::Error::other(excess));
        }
        let length = self.input.read(buffer)?;
        let (mut values, mut in_string, mut escaped) = (0, self.in_string, self.escaped);
        for byte in &buffer[..length] {
            match byte {
                _ if escaped => escaped = false,
                b'"' => in_string = !in_string,
                _ if in_string => escaped = *byte == b'\\',
                b',' | b'[' => values += 1,
                b':' => values += VALUES_PER_KEY,
                _ => {}
            }
        }
        (self.in_string, self.escaped) = (in_string, escaped);
        self.meter.bytes.set(self.meter.bytes.get() + length);
        self.meter.values.set(self.meter.values.get() + values);
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_is_cut_off_by_its_values_or_its_bytes() {
        let excess = |start: &str, byte, length| {
            let meter = Meter::default();
            let input = start.as_bytes().chain(io::repeat(byte).take(length));
            io::copy(&mut meter.watch(input), &mut io::sink()).err().map(|error| error.to_string())
        };
        assert_eq!(excess(r#""\\""#, b',', 10 << 20).unwrap(), "has more than 9,000,000 values");
        assert_eq!(excess(r#""\""#, b',', 10 << 20), None);
        assert_eq!(excess("\"", b'x', 129 << 20).unwrap(), "is larger than 128 MiB");
    }
}
