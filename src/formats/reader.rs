//! Takes typed values out of a [`Node`] tree, and collects every problem on the way.
//!
//! A method that returns `None` has recorded why, unless an optional key was simply absent. So a
//! caller can carry on with a stand-in value: [`Reader::finish`] will refuse the file.

use std::borrow::Cow;
use std::sync::Arc;

use crate::canonical::Number;
use crate::location::{Location, Span};
use crate::problem::{Error, Problem, Result};
use crate::text::closest;

use super::tree::{Entry, Kind, Node};

/// Past this many, further problems would only bury the first.
const MAX_PROBLEMS: usize = 100;

/// What 100,000 short values weigh. It keeps a compiled policy within a few hundred megabytes.
const MAX_WEIGHT: usize = 20_000_000;
const MAX_MESSAGE_CHARACTERS: usize = 300;

pub struct Reader<'p> {
    path: &'p str,
    /// The same path, to share among the locations.
    shared_path: Arc<str>,
    problems: Vec<Problem>,
    /// Roughly what the values so far cost to compile.
    weight: usize,
}

/// A node, with the key to call it by in messages.
#[derive(Clone, Copy)]
pub struct Field<'t> {
    pub name: &'t str,
    pub node: &'t Node<'t>,
}

/// A table whose keys are all known and distinct.
#[derive(Clone, Copy)]
pub struct Table<'t> {
    pub span: Span,
    entries: &'t [Entry<'t>],
    known: &'t [&'t str],
}

impl<'t> Field<'t> {
    /// A whole file.
    pub fn root(node: &'t Node<'t>) -> Self {
        Self { name: "the file", node }
    }

    pub fn line(self) -> u32 {
        self.node.span.line
    }

    /// The items of a list; any other value counts as a list of one.
    pub fn one_or_many(self) -> impl ExactSizeIterator<Item = Field<'t>> {
        let items = match &self.node.kind {
            Kind::List(items) => items.as_slice(),
            _ => std::slice::from_ref(self.node),
        };
        items.iter().map(move |node| Field { name: self.name, node })
    }
}

impl<'t> From<&'t Entry<'t>> for Field<'t> {
    fn from(entry: &'t Entry<'t>) -> Self {
        Self { name: &entry.key, node: &entry.value }
    }
}

impl<'t> Table<'t> {
    pub fn get(self, key: &str) -> Option<Field<'t>> {
        self.entries.iter().find(|entry| entry.key == key).map(Field::from)
    }
}

impl<'p> Reader<'p> {
    pub fn new(path: &'p str) -> Self {
        Self { path, shared_path: path.into(), problems: Vec::new(), weight: 0 }
    }

    pub fn location(&self, span: Span) -> Location {
        span.in_file(&self.shared_path)
    }

    /// Succeeds only if nothing was wrong.
    pub fn finish(mut self) -> Result<()> {
        self.problems.sort_by_key(|problem| problem.line);
        Error::unless_empty(self.problems)
    }

    pub fn report(&mut self, line: u32, mut problem: Problem) {
        let starts: Vec<usize> = problem.message.char_indices().map(|(at, _)| at).collect();
        if starts.len() > MAX_MESSAGE_CHARACTERS {
            let kept = MAX_MESSAGE_CHARACTERS / 2;
            problem.message.replace_range(starts[kept]..starts[starts.len() - kept], "…");
        }
        if self.problems.len() < MAX_PROBLEMS {
            self.problems.push(problem.in_file(self.path).at_line(line));
        }
    }

    /// The value of a step that knows nothing of files, with its problem placed at `line`.
    pub fn check<T>(&mut self, line: u32, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.report(line, problem)).ok()
    }

    /// Whether there is still room to compile this value. It is asked first, since compiling is what takes the room.
    pub fn has_room_for(&mut self, value: Field<'_>) -> bool {
        let text = value.node.as_text().unwrap_or_default();
        let unicode_classes = text.matches(r"\p").count() + text.matches(r"\P").count();
        let alternatives = if text.contains('{') { 1 << text.matches(',').count().min(8) } else { 1 };
        let had_room = self.weight <= MAX_WEIGHT;
        self.weight += 10 * text.len() + 1000 * unicode_classes + 100 * alternatives;
        if had_room && self.weight > MAX_WEIGHT {
            let problem = Problem::new("the file has more than about 100,000 values, or 2 MB of patterns");
            self.report(value.line(), problem.remedy("use fewer and wider patterns"));
        }
        self.weight <= MAX_WEIGHT
    }

    fn wrong_type<T>(&mut self, field: Field<'_>, wanted: &str) -> Option<T> {
        let problem = Problem::new(format!("`{}` must be {wanted}, not {}", field.name, field.node.type_name()));
        let remedy = match (&field.node.kind, wanted) {
            (Kind::Table(_), "a list") => format!("write a list here; in TOML, `[[{}]]` opens each item", field.name),
            _ => format!("write {wanted} here"),
        };
        self.report(field.line(), problem.remedy(remedy));
        None
    }

    /// The entries of a table with free keys.
    pub fn entries<'t>(&mut self, field: Field<'t>) -> Option<&'t [Entry<'t>]> {
        let Kind::Table(entries) = &field.node.kind else {
            return self.wrong_type(field, "a table");
        };
        let mut sorted: smallvec::SmallVec<[&Entry<'_>; 8]> = entries.iter().collect();
        sorted.sort_by_key(|entry| &entry.key);
        for pair in sorted.windows(2).filter(|pair| pair[0].key == pair[1].key) {
            self.report(
                pair[1].span.line,
                Problem::new(format!("`{}` is given twice", pair[1].key)).remedy("keep one of them"),
            );
        }
        Some(entries)
    }

    /// A table that may have only the `known` keys.
    pub fn table<'t>(&mut self, field: Field<'t>, known: &'t [&'t str]) -> Option<Table<'t>> {
        let entries = self.entries(field)?;
        for entry in entries.iter().filter(|entry| !known.contains(&&*entry.key)) {
            self.report(entry.span.line, unknown("key", &entry.key, known));
        }
        Some(Table { span: field.node.span, entries, known })
    }

    pub fn required<'t>(&mut self, table: Table<'t>, key: &str) -> Option<Field<'t>> {
        let field = table.get(key);
        // A misspelling of the key has been reported already, with the right spelling.
        let misspelt =
            || table.entries.iter().any(|entry| closest(&entry.key, table.known.iter().copied()) == Some(key));
        if field.is_none() && !misspelt() {
            self.report(
                table.span.line,
                Problem::new(format!("`{key}` is missing")).remedy(format!("add `{key}` here")),
            );
        }
        field
    }

    /// The items of a list; none if the key is absent or holds something else.
    pub fn list<'t>(&mut self, field: Option<Field<'t>>) -> Vec<Field<'t>> {
        match field {
            Some(field) if matches!(field.node.kind, Kind::List(_)) => field.one_or_many().collect(),
            Some(field) => self.wrong_type(field, "a list").unwrap_or_default(),
            None => Vec::new(),
        }
    }

    /// One value or a list of them, but not an empty list.
    pub fn at_least_one<'t>(&mut self, field: Field<'t>) -> impl ExactSizeIterator<Item = Field<'t>> + use<'t> {
        if field.one_or_many().len() == 0 {
            self.report(
                field.line(),
                Problem::new(format!("`{}` is an empty list", field.name)).remedy("list at least one value"),
            );
        }
        field.one_or_many()
    }

    pub fn text<'t>(&mut self, field: Field<'t>) -> Option<&'t str> {
        field.node.as_text().or_else(|| self.wrong_type(field, "text"))
    }

    pub fn nonblank<'t>(&mut self, field: Field<'t>) -> Option<&'t str> {
        let text = self.text(field)?;
        if text.trim().is_empty() {
            self.report(field.line(), Problem::new(format!("`{}` is blank", field.name)).remedy("give it a value"));
            return None;
        }
        Some(text)
    }

    /// The nonblank text of a required key.
    pub fn required_text<'t>(&mut self, table: Table<'t>, key: &str) -> Option<&'t str> {
        self.required(table, key).and_then(|field| self.nonblank(field))
    }

    /// The value that goes with one of a fixed set of words.
    pub fn choice<T: Copy>(&mut self, field: Field<'_>, choices: &[(&str, T)]) -> Option<T> {
        let text = field.node.as_text().map_or_else(|| field.node.to_value().to_string().into(), Cow::Borrowed);
        let chosen = choices.iter().find(|(word, _)| *word == text && field.node.as_text().is_some());
        if chosen.is_none() {
            let words: Vec<&str> = choices.iter().map(|(word, _)| *word).collect();
            self.report(field.line(), unknown(field.name, &text, &words));
        }
        chosen.map(|(_, value)| *value)
    }

    pub fn boolean(&mut self, field: Field<'_>) -> Option<bool> {
        match field.node.kind {
            Kind::Bool(value) => Some(value),
            _ => self.wrong_type(field, "true or false"),
        }
    }

    /// A number that a double holds exactly.
    pub fn number(&mut self, field: Field<'_>) -> Option<f64> {
        let Kind::Number(number) = &field.node.kind else {
            return self.wrong_type(field, "a number");
        };
        let exact = Number::new(number).and_then(Number::exact);
        let rounded =
            || Problem::new(format!("`{number}` would be rounded")).remedy("use at most 15 significant digits");
        self.check(field.line(), exact.ok_or_else(rounded))
    }

    /// A whole number from 0 to 2^53 - 1.
    pub fn count(&mut self, field: Field<'_>) -> Option<u64> {
        const LARGEST: u64 = (1 << 53) - 1;
        let number = self.number(field)?;
        if number.fract() == 0.0 && (0.0..=LARGEST as f64).contains(&number) {
            return Some(number as u64);
        }
        let problem = Problem::new(format!("`{}` cannot be {number}", field.name));
        self.report(field.line(), problem.remedy(format!("write a whole number from 0 to {LARGEST}")));
        None
    }
}

/// A word that is none of `known`, with the likely spelling or else the choices.
pub fn unknown(what: &str, word: &str, known: &[&str]) -> Problem {
    let remedy = match closest(word, known.iter().copied()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("use one of `{}`", known.join("`, `")),
    };
    Problem::new(format!("unknown {what} `{word}`")).remedy(remedy)
}
