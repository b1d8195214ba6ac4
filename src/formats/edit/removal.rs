//! What must be cut from a file so that some of its rules are gone, and what is left is still well formed.

use std::ops::Range;

use super::{Child, Language, Parsed, indent_before, quoted_length};
use crate::formats::tree::{Kind, Node};
use crate::location::Span;

type Bytes = Range<usize>;

/// `None` if one of the spans is nothing that can be taken out.
pub(super) fn cuts(file: &Parsed<'_>, spans: Vec<Span>) -> Option<Vec<Bytes>> {
    let mut wanted = Vec::from_iter(spans.into_iter().map(Span::bytes));
    wanted.sort_by_key(|bytes| (bytes.start, bytes.end));
    wanted.dedup();
    if wanted.iter().any(|bytes| file.text.get(bytes.clone()).is_none_or(str::is_empty)) {
        return None;
    }
    if file.language == Language::Starlark || wanted.is_empty() {
        return Some(wanted);
    }
    let mut removal = Removal { file, wanted: &wanted, found: 0, cuts: Vec::new() };
    removal.within(&file.root);
    (removal.found == wanted.len()).then_some(removal.cuts)
}

struct Removal<'a, 't> {
    file: &'a Parsed<'t>,
    /// In the order of the file.
    wanted: &'a [Bytes],
    found: usize,
    cuts: Vec<Bytes>,
}

impl<'a, 't> Removal<'a, 't> {
    /// Cuts what is wanted from a list or a table. It tells whether that leaves nothing of it, not even brackets.
    fn within(&mut self, node: &Node<'t>) -> bool {
        let children = self.file.children(node);
        let gone = Vec::from_iter(children.iter().map(|child| self.takes(child)));
        let has_brackets = self.file.has_brackets(node);
        let comma = |child: &Child<'_, '_>| self.file.comma_after(child.bytes.end).map(|at| at..at + 1);
        for (child, _) in children.iter().zip(&gone).filter(|(_, is_gone)| **is_gone) {
            let dash = self.file.text[..child.bytes.start].trim_end().strip_suffix('-').map(str::len);
            let is_dashed = !has_brackets && child.key.is_none() && self.file.language == Language::Yaml;
            self.cuts.push(dash.filter(|_| is_dashed).unwrap_or(child.bytes.start)..child.bytes.end);
            self.cuts.extend(comma(child).filter(|_| has_brackets));
        }
        // If the last item had no comma and goes, the one that is now last loses its own.
        if has_brackets && gone.last() == Some(&true) && children.last().and_then(comma).is_none() {
            self.cuts.extend(gone.iter().rposition(|is_gone| !is_gone).and_then(|last| comma(&children[last])));
        }
        self.file.language == Language::Yaml && !has_brackets && !gone.is_empty() && !gone.contains(&false)
    }

    /// Whether the child goes as a whole. If not, what is wanted from inside it is cut.
    fn takes(&mut self, child: &Child<'_, 't>) -> bool {
        let place = |offset| self.wanted.partition_point(|bytes| bytes.start < offset);
        let wanted: &'a [Bytes] = &self.wanted[place(child.bytes.start)..place(child.bytes.end.max(child.bytes.start))];
        let (own, earlier_cuts) = (child.value.span.bytes(), self.cuts.len());
        let is_whole = |bytes: &Bytes| match child.key {
            None => *bytes == own,
            // The first member of a table in YAML starts where the table does.
            Some(_) => bytes.start == child.bytes.start && bytes.end == own.end.max(child.bytes.start),
        };
        let is_gone = match (wanted, &child.value.kind) {
            ([], _) => false,
            ([only], _) if is_whole(only) => {
                self.found += 1;
                true
            }
            (_, Kind::Text(_)) if wanted.iter().all(|bytes| own.start <= bytes.start && bytes.end <= own.end) => {
                self.found += wanted.len();
                self.within_text(own.start..child.bytes.end, wanted)
            }
            _ => self.within(child.value),
        };
        if is_gone {
            self.cuts.truncate(earlier_cuts);
        }
        is_gone
    }

    /// Cuts rules from a text that lists several, or that is a command line. It tells whether nothing is left of it.
    fn within_text(&mut self, whole: Bytes, wanted: &[Bytes]) -> bool {
        let written = &self.file.text[whole.clone()];
        let inside = match written.find('\n').filter(|_| written.starts_with(['|', '>'])) {
            Some(header) => whole.start + header..whole.end,
            None if quoted_length(written) == Some(whole.len()) => whole.start + 1..whole.end - 1,
            None => whole,
        };
        let line = Listing { text: &self.file.text[inside.clone()] };
        let relative =
            |bytes: &Bytes| bytes.start.saturating_sub(inside.start)..bytes.end.min(inside.end) - inside.start;
        let mut runs: Vec<Bytes> = Vec::new();
        for rule in wanted.iter().map(relative) {
            let mut run = line.with_quotes(rule);
            while let Some(last) = runs.pop_if(|last| line.has_only_separators(last.end..run.start)) {
                run = line.with_quotes(last.start..run.end);
            }
            runs.push(run);
        }
        let cuts = Vec::from_iter(runs.into_iter().flat_map(|run| line.cuts_for(run)));
        let left = line.text.split_whitespace().map(str::len).sum::<usize>();
        let cut = cuts.iter().flat_map(|cut| line.text[cut.clone()].split_whitespace()).map(str::len).sum::<usize>();
        self.cuts.extend(cuts.into_iter().map(|cut| inside.start + cut.start..inside.start + cut.end));
        cut == left
    }
}

/// A text such as `Read, Bash(ls *)` or `--model x --allowedTools "Read,Edit"`, as it is written in its file.
struct Listing<'t> {
    text: &'t str,
}

impl Listing<'_> {
    fn has_only_separators(&self, gap: Bytes) -> bool {
        self.text.get(gap).is_some_and(|gap| gap.chars().all(|letter| letter == ',' || letter.is_whitespace()))
    }

    /// The stretch with the quotes that hold nothing else.
    fn with_quotes(&self, bytes: Bytes) -> Bytes {
        let (before, after) = (self.text[..bytes.start].trim_end(), self.text[bytes.end..].trim_start());
        let opens = |quote: &str| {
            let rest = before.strip_suffix(quote);
            rest.is_some_and(|rest| rest.is_empty() || rest.ends_with([' ', '\t', '\n', '=', ',', '[']))
        };
        let quote = ["\\\"", "''", "\"", "'"].into_iter().find(|quote| opens(quote) && after.starts_with(quote));
        quote.map_or(bytes, |quote| before.len() - quote.len()..self.text.len() - after.len() + quote.len())
    }

    /// The cuts that take out a run of rules with its comma, or with the option that has no other value.
    fn cuts_for(&self, run: Bytes) -> Vec<Bytes> {
        let (before, after) = (self.text[..run.start].trim_end(), self.text[run.end..].trim_start());
        let comma = match (after.starts_with(','), before.ends_with(',')) {
            (true, _) => Some(self.text.len() - after.len()),
            (_, true) => Some(before.len() - 1),
            _ => None,
        };
        if let Some(comma) = comma {
            return vec![run, comma..comma + 1];
        }
        let word = before.rsplit(char::is_whitespace).next().unwrap_or_default();
        let next = after.trim_start_matches(|letter: char| letter == '\\' || letter.is_whitespace());
        let on_same_line = self.text[run.end..].lines().next().unwrap_or_default().trim();
        let has_other_value = !next.is_empty() && !next.starts_with(['-', '#', '|', '&', ';', '>']);
        let is_alone = word.starts_with("--") && (word.ends_with('=') || on_same_line.is_empty() || !has_other_value);
        let start = if is_alone { before.len() - word.len() } else { run.start };

        // A line of a script that goes as a whole takes with it the backslash that joined it to its neighbour.
        let continued = self.text[..start].trim_end().strip_suffix('\\').map(str::len);
        match (indent_before(self.text, start), on_same_line, continued) {
            (Some(_), "\\", _) => vec![start..self.text.len() - after.len() + 1; 1],
            (Some(_), "", Some(backslash)) => vec![backslash..backslash + 1, start..run.end],
            _ => vec![start..run.end; 1],
        }
    }
}
