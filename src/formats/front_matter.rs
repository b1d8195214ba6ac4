//! The YAML between two lines of `---` that opens a Markdown file.
//!
//! People write `description: Use when: …`, which is not YAML, and agents load it all the same. Each mends such
//! text in its own way. So an error never means "no fields" here: what cannot be read whole is read field by field.

use std::ops::Range;

use super::tree::{Entry, Kind, Node};
use super::yaml;
use crate::input::Lines;
use crate::location::Span;
use crate::problem::Problem;

pub struct FrontMatter<'a> {
    /// Always a table.
    pub fields: Node<'a>,
    /// Why it is no valid YAML table. An agent may then see all of the fields, or none.
    pub flaw: Option<Problem>,
    /// Where there is a flaw, the stretches that are neither YAML by themselves nor one line of `key: text`.
    /// They are missing from the fields, and an agent may make anything of them.
    pub unread: Vec<Span>,
}

impl<'a> FrontMatter<'a> {
    /// From a first line of `---` to the next line that starts so, or else to the end.
    /// `text` comes from [`crate::input::decode`].
    pub fn of(path: &str, text: &'a str) -> Option<Self> {
        let (opening, _) = text.split_once('\n').filter(|(opening, _)| opening.trim_end() == "---")?;
        let end = text[opening.len()..].find("\n---").map_or(text.len(), |at| opening.len() + at + 1);
        Some(Self::at(path, text, opening.len() + 1..end))
    }

    /// The same in `text[part]`, for an agent that finds the ends in another way.
    pub fn at(path: &str, text: &'a str, part: Range<usize>) -> Self {
        let lines = Lines::new(&text.as_bytes()[..part.end]);
        let table = |entries| Node { span: lines.span(part.clone()), kind: Kind::Table(entries) };
        let flaw = match entries_in(text, part.clone(), &lines) {
            Ok(entries) => return Self { fields: table(entries), flaw: None, unread: Vec::new() },
            Err(problem) => problem.in_file(path),
        };
        let (mut entries, mut unread) = (Vec::new(), Vec::new());
        for field in fields_in(text, part.clone()) {
            let as_text = || Some(vec![line_as_text(text, field.clone(), &lines)?]);
            match entries_in(text, field.clone(), &lines).ok().or_else(as_text) {
                Some(read) => entries.extend(read),
                None => unread.push(lines.span(field)),
            }
        }
        Self { fields: table(entries), flaw: Some(flaw), unread }
    }
}

fn entries_in<'a>(text: &'a str, part: Range<usize>, lines: &Lines) -> Result<Vec<Entry<'a>>, Problem> {
    let node = yaml::parse(text, part, lines)?;
    match node.kind {
        Kind::Table(entries) => Ok(entries),
        Kind::Null => Ok(Vec::new()),
        _ => Err(Problem::new(format!("the front matter is {}", node.type_name()))
            .at_line(node.span.line)
            .remedy("write each field as `key: value`")),
    }
}

/// Each line that starts at the margin, with the indented lines, list items and comments that follow it.
fn fields_in(text: &str, part: Range<usize>) -> Vec<Range<usize>> {
    let mut fields: Vec<Range<usize>> = Vec::new();
    let mut start = part.start;
    for line in text[part].split_inclusive('\n') {
        let end = start + line.len();
        match fields.last_mut() {
            Some(field) if line.starts_with([' ', '\t', '\n', '#', ']', '}']) || line.starts_with("- ") => {
                field.end = end;
            }
            _ => fields.push(start..end),
        }
        start = end;
    }
    fields
}

/// A field that is one line of `key: anything`, with all that follows the key as its text.
fn line_as_text<'a>(text: &'a str, field: Range<usize>, lines: &Lines) -> Option<Entry<'a>> {
    let mut written = text[field.clone()].lines();
    let line = written.next()?.trim_end();
    let (key, value) = line.split_once(':')?;
    let is_key = !key.is_empty() && key.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter));
    let is_alone = written.all(|line| line.trim().is_empty() || line.trim_start().starts_with('#'));
    let (end, value) = (field.start + line.len(), value.strip_prefix([' ', '\t'])?.trim_start());
    let value = Node { span: lines.span(end - value.len()..end), kind: Kind::Text(value.into()) };
    (is_key && is_alone).then(|| Entry { key: key.into(), span: lines.span(field.start..end), value })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn it_must_open_the_file() {
        let read = FrontMatter::of("p", "---\na: [b]\n---\nc: d\n").unwrap();
        assert_eq!((read.fields.to_value(), read.flaw), (json!({"a": ["b"]}), None));
        assert_eq!(read.fields.get("a").unwrap().span.line, 2);
        assert_eq!(FrontMatter::of("p", "---\n---\na: b").unwrap().fields.to_value(), json!({}));
        assert!(FrontMatter::of("p", "\n---\na: b\n---\n").is_none());
    }

    #[test]
    fn a_flaw_hides_no_other_field() {
        let text = "---\nhint: [a] [b]\nabout: use when: x\nbroken: [\n  x\ntools:\n- Bash\n---\n";
        let read = FrontMatter::of("p", text).unwrap();
        assert_eq!(read.fields.to_value(), json!({"hint": "[a] [b]", "about": "use when: x", "tools": ["Bash"]}));
        assert_eq!(read.flaw.unwrap().line, Some(2));
        assert_eq!(Vec::from_iter(read.unread.iter().map(|span| &text[span.bytes()])), ["broken: [\n  x\n"]);
    }
}
