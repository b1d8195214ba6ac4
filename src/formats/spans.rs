//! Places for what stands within one value of a file, such as a rule in a list of them or JSON in a YAML text.

use super::tree::{Kind, Node};
use crate::location::Span;

/// Searching on after this many misses could take quadratic time.
const MAX_MISSES: usize = 100;

/// Finds texts one after another within a stretch of a file.
pub struct Finder<'s> {
    source: &'s str,
    whole: Span,
    /// Where the last text that was found ends, and the line there.
    from: usize,
    line: u32,
    misses: usize,
}

impl<'s> Finder<'s> {
    pub fn new(source: &'s str, whole: Span) -> Self {
        Self { source, whole, from: whole.bytes().start, line: whole.line, misses: 0 }
    }

    /// Escapes and folded lines can hide a text. It then gets an empty span of its own, since a span is an identity.
    pub fn find(&mut self, text: &str) -> Span {
        let rest = self.source.get(self.from..self.whole.bytes().end).filter(|_| self.misses < MAX_MISSES);
        let breaks = |text: &str| u32::try_from(text.matches('\n').count()).unwrap_or_default();
        let Some((before, _)) = rest.and_then(|rest| rest.split_once(text)) else {
            let start = self.whole.bytes().start + self.misses;
            self.misses += 1;
            return Span::new(self.line, start..start);
        };
        let (line, start) = (self.line + breaks(before), self.from + before.len());
        (self.line, self.from) = (line + breaks(text), start + text.len());
        Span::new(line, start..self.from)
    }
}

/// The place of `piece`, which is a slice of the `value` that stands at `span`, with or without quotes. Where escapes or
/// folded lines hide it, that is the place of the whole value.
pub fn of_piece(span: Span, value: &str, piece: &str) -> Span {
    let quote = [0, 1].into_iter().find(|quote| span.bytes().len() == value.len() + 2 * quote);
    let before = piece.as_ptr().addr().checked_sub(value.as_ptr().addr()).and_then(|offset| value.get(..offset));
    quote.zip(before).map_or(span, |(quote, before)| {
        let start = span.bytes().start + quote + before.len();
        Span::new(span.line, start..start + piece.len())
    })
}

/// Counts lines and bytes from the start of the file, for a tree whose own text starts at `start`.
pub fn move_to(node: &mut Node<'_>, start: Span) {
    let moved = |span: Span| {
        let (offset, bytes) = (start.bytes().start, span.bytes());
        Span::new((start.line + span.line).saturating_sub(1), offset + bytes.start..offset + bytes.end)
    };
    node.span = moved(node.span);
    match &mut node.kind {
        Kind::List(items) => items.iter_mut().for_each(|item| move_to(item, start)),
        Kind::Table(entries) => {
            for entry in entries {
                entry.span = moved(entry.span);
                move_to(&mut entry.value, start);
            }
        }
        _ => {}
    }
}
