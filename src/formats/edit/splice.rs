//! Cuts stretches out of a text and puts others in, leaving no stray white space behind.

use std::ops::Range;

pub enum Splice {
    Cut(Range<usize>),
    Put(Range<usize>, String),
}

impl Splice {
    pub fn insert(offset: usize, text: impl Into<String>) -> Self {
        Self::Put(offset..offset, text.into())
    }

    fn bytes(&self) -> Range<usize> {
        let (Self::Cut(bytes) | Self::Put(bytes, _)) = self;
        bytes.clone()
    }
}

const BLANKS: [char; 2] = [' ', '\t'];

/// `None` if two splices overlap. Insertions at one place keep their order.
pub fn apply(text: &str, mut splices: Vec<Splice>) -> Option<String> {
    splices.sort_by_key(|splice| (splice.bytes().start, splice.bytes().end));
    let (mut kept, mut done) = (String::with_capacity(text.len()), 0);
    let mut splices = splices.into_iter().peekable();
    while let Some(splice) = splices.next() {
        kept.push_str(text.get(done..splice.bytes().start)?);
        done = splice.bytes().end;
        match splice {
            Splice::Put(_, new) => kept.push_str(&new),
            Splice::Cut(Range { start, .. }) => {
                let follows = |next: &Splice, done: usize| {
                    let gap = text.get(done..next.bytes().start);
                    matches!(next, Splice::Cut(_)) && gap.is_some_and(|gap| gap.trim_start_matches(BLANKS).is_empty())
                };
                while let Some(next) = splices.next_if(|next| follows(next, done)) {
                    done = next.bytes().end;
                }
                let rest = tidy(&mut kept, text.get(start..done)?, text.get(done..)?);
                done =
                    (text.len() - rest.len()).min(splices.peek().map_or(text.len(), |it| it.bytes().start.max(done)));
            }
        }
    }
    Some(kept + text.get(done..)?)
}

/// Drops the white space that only served what was `cut`, from the end of `kept` or the start of `rest`.
fn tidy<'t>(kept: &mut String, cut: &str, rest: &'t str) -> &'t str {
    let (before, after) = (kept.trim_end_matches(BLANKS).len(), rest.trim_start_matches(BLANKS));
    let starts_line = before == 0 || kept[..before].ends_with('\n');
    let ends_line = after.is_empty() || after.starts_with('\n');
    match (starts_line, ends_line) {
        (true, true) => {
            kept.truncate(before);
            let next_line = after.strip_prefix('\n').unwrap_or(after);
            // What stood between two blank lines leaves one.
            let follows_blank = kept.is_empty() || kept.ends_with("\n\n");
            if follows_blank && next_line.is_empty() {
                kept.pop();
            }
            next_line.strip_prefix('\n').filter(|_| follows_blank).unwrap_or(next_line)
        }
        (false, true) => {
            kept.truncate(before);
            after
        }
        (false, false) if cut.starts_with(',') => rest,
        (false, false) if after.len() == rest.len() && !cut.ends_with(',') => {
            kept.truncate(before);
            rest
        }
        (_, false) => after,
    }
}
