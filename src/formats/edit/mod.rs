//! Changes to a file's text that leave the rest of it as it was: its layout, its comments and its order.
//!
//! Nothing here knows what a file means. Whoever uses an edited text must read it again, and compare it with the old.

mod addition;
mod removal;
mod rewording;
mod splice;
#[cfg(test)]
mod tests;

use serde_json::Value;

use super::front_matter::FrontMatter;
use super::tree::{Kind, Node, Syntax};
use crate::location::Span;

pub use addition::{Addition, on_one_line};
use splice::Splice;

/// One change. A span is that of a list's item, a table's member, a statement, or one rule in a text that lists several.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Edit {
    Remove(Span),
    /// Puts these in place of an item's text, a member's key or a statement's pattern, each with a copy of the rest.
    Reword(Span, Vec<Value>),
    /// The same, but the rule itself stays too.
    AddBeside(Span, Vec<Value>),
    /// Moves the first member to just after the second, which is a later one of the same table.
    MoveAfter(Span, Span),
    /// Puts another word in place of a member's `allow`.
    Decide(Span, &'static str),
    Add(Addition),
}

/// The text of the file at `path` after `edits`, or `None` if one cannot be made. `text` comes from
/// [`crate::input::decode`].
pub fn apply(path: &str, text: &str, edits: &[Edit]) -> Option<String> {
    let file = Parsed::new(path, text)?;
    let (mut removed, mut splices) = (Vec::new(), Vec::new());
    for edit in edits {
        match edit {
            Edit::Remove(span) => removed.push(*span),
            Edit::Reword(span, meant) => splices.push(rewording::reword(&file, *span, meant, false)?),
            Edit::AddBeside(span, meant) => splices.push(rewording::reword(&file, *span, meant, true)?),
            Edit::MoveAfter(span, later) => {
                removed.push(*span);
                splices.extend(rewording::copy_after(&file, *span, *later)?);
            }
            Edit::Decide(span, word) => splices.push(rewording::decide(&file, *span, word)?),
            Edit::Add(addition) => splices.extend(addition.splices(&file)?),
        }
    }
    splices.extend(removal::cuts(&file, removed)?.into_iter().map(Splice::Cut));
    splice::apply(text, splices)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Language {
    Json,
    Toml,
    Yaml,
    Starlark,
}

/// A file's text with its tree. Starlark has none, since its rules are whole statements.
struct Parsed<'t> {
    text: &'t str,
    language: Language,
    root: Node<'t>,
}

impl<'t> Parsed<'t> {
    fn new(path: &str, text: &'t str) -> Option<Self> {
        let parse = |syntax| Node::parse(path, text, syntax).ok();
        let extension = path.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
        let (language, root) = match extension.as_deref() {
            Some("yml" | "yaml") => (Language::Yaml, parse(Syntax::Yaml)?),
            Some("toml") => (Language::Toml, parse(Syntax::Toml)?),
            // A file that was named on the command line may have any name.
            _ if let Some(root) = parse(Syntax::Jsonc) => (Language::Json, root),
            _ if let Some(matter) = FrontMatter::of(path, text) => (Language::Yaml, matter.fields),
            Some("json" | "jsonc" | "md") => return None,
            _ => (Language::Starlark, Node { span: Span::TOP, kind: Kind::Null }),
        };
        Some(Self { text, language, root })
    }

    /// Whether the list or table is written between brackets, with commas.
    fn has_brackets(&self, node: &Node<'_>) -> bool {
        let is_under_header = self.language == Language::Toml && self.is_header(node);
        self.text[node.span.bytes()].starts_with(['[', '{']) && !is_under_header
    }

    /// Whether the node starts at a line such as `[[rule]]`, in TOML.
    fn is_header(&self, node: &Node<'_>) -> bool {
        let start = node.span.bytes().start;
        self.text[start..].starts_with('[')
            && indent_before(self.text, start).is_some()
            && !node.span.bytes().is_empty()
    }

    /// Where the comma stands that follows `offset`, past white space and comments.
    fn comma_after(&self, offset: usize) -> Option<usize> {
        let mut rest = self.text[offset..].trim_start();
        while let Some((_, end)) = [("//", "\n"), ("#", "\n"), ("/*", "*/")].iter().find(|it| rest.starts_with(it.0)) {
            rest = rest[1..].split_once(end)?.1.trim_start();
        }
        rest.starts_with(',').then(|| self.text.len() - rest.len())
    }
}

/// The white space before `offset`, if nothing else stands before it on its line.
fn indent_before(text: &str, offset: usize) -> Option<&str> {
    let rest = text[..offset].trim_end_matches([' ', '\t']);
    (rest.is_empty() || rest.ends_with('\n')).then(|| &text[rest.len()..offset])
}

/// The length of the quoted text that `text` starts with, quotes included.
fn quoted_length(text: &str) -> Option<usize> {
    let mut letters = text.char_indices().peekable();
    let (_, quote) = letters.next().filter(|(_, quote)| matches!(quote, '"' | '\''))?;
    while let Some((at, letter)) = letters.next() {
        match letter {
            '\\' if quote == '"' => _ = letters.next(),
            '\'' if quote == '\'' && letters.next_if(|(_, next)| *next == '\'').is_some() => {}
            _ if letter == quote => return Some(at + 1),
            _ => {}
        }
    }
    None
}

/// An item of a list or a member of a table.
struct Child<'n, 't> {
    bytes: std::ops::Range<usize>,
    key: Option<&'n str>,
    value: &'n Node<'t>,
}

impl<'t> Parsed<'t> {
    fn children<'n>(&self, node: &'n Node<'t>) -> Vec<Child<'n, 't>> {
        let child = |start: Span, key, value| Child { bytes: start.bytes().start..self.end_of(value), key, value };
        match &node.kind {
            Kind::List(items) => items.iter().map(|item| child(item.span, None, item)).collect(),
            Kind::Table(entries) => entries.iter().map(|it| child(it.span, Some(&*it.key), &it.value)).collect(),
            _ => Vec::new(),
        }
    }

    /// Where a value really ends. In YAML the span of a quoted text takes in a comment after it, and in TOML that of
    /// a table covers only its header.
    fn end_of(&self, node: &Node<'t>) -> usize {
        let bytes = node.span.bytes();
        let last_child = || self.children(node).iter().map(|child| child.bytes.end).max();
        match (&node.kind, self.language) {
            (Kind::Text(_), Language::Yaml) => {
                let written = &self.text[bytes.clone()];
                bytes.start + quoted_length(written).unwrap_or(written.trim_end().len())
            }
            (Kind::List(_) | Kind::Table(_), _) if !self.has_brackets(node) => last_child().unwrap_or(bytes.end),
            _ => bytes.end,
        }
    }
}
