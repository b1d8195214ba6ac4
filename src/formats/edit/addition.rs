//! A new rule, laid out as its neighbours are.

use serde_json::{Value, json};

use super::splice::Splice;
use super::{Language, Parsed, indent_before};
use crate::formats::tree::{Kind, Node};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Addition {
    /// A last item in the JSON list that these keys lead to. What is missing on the way is made.
    Item(Vec<String>, Value),
    /// A last member with the last of these keys, in the same way.
    Member(Vec<String>, Value),
    /// The same before all others, for a rule that they are to override.
    FirstMember(Vec<String>, Value),
    /// Whole lines, at the end of the file.
    Lines(String),
}

impl Addition {
    pub(super) fn splices(&self, file: &Parsed<'_>) -> Option<Vec<Splice>> {
        let text = file.text;
        let (keys, value) = match self {
            Self::Lines(lines) => {
                let line_end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
                let is_spaced = text.trim_end().contains("\n\n") || lines.contains('\n');
                let gap = if is_spaced && !text.is_empty() && !text.ends_with("\n\n") { "\n" } else { "" };
                return Some(vec![Splice::insert(text.len(), format!("{line_end}{gap}{lines}\n"))]);
            }
            _ if file.language != Language::Json => return None,
            Self::Item(keys, item) => (keys, json!([item])),
            Self::Member(keys, value) | Self::FirstMember(keys, value) => (keys, value.clone()),
        };
        let (mut node, mut keys) = (&file.root, &keys[..]);
        while let Some((inner, rest)) = keys.split_first().and_then(|(key, rest)| Some((node.get(key)?, rest))) {
            (node, keys) = (inner, rest);
        }
        let layout = Layout::of(file, node);
        match (&node.kind, keys, self) {
            (Kind::List(_), [], Self::Item(_, item)) => Some(layout.append(file, node, &on_one_line(item))),
            (Kind::Table(members), [_], Self::FirstMember(..)) if let Some(first) = members.first() => {
                let start = first.span.bytes().start;
                let gap = indent_before(text, start).map_or(" ".to_owned(), |indent| format!("\n{indent}"));
                Some(vec![Splice::insert(start, format!("{},{gap}", layout.member(keys, &value)))])
            }
            (Kind::Table(_), [_, ..], _) => Some(layout.append(file, node, &layout.member(keys, &value))),
            // One decision for everything becomes the first of a table of them.
            (Kind::Text(all), [_, ..], Self::Member(..)) => {
                let members = [layout.member(&["*".to_owned()], &json!(all)), layout.member(keys, &value)];
                Some(vec![Splice::Put(node.span.bytes(), layout.enclose("{}", &members))])
            }
            (Kind::Text(_) | Kind::Bool(_), [], Self::Member(..) | Self::FirstMember(..)) => {
                Some(vec![Splice::Put(node.span.bytes(), on_one_line(&value))])
            }
            _ => None,
        }
    }
}

/// How the inside of one list or table is laid out.
struct Layout {
    /// The indent of the line on which it opens.
    outer: String,
    /// One level of indent, or `None` in a file that is all on one line.
    step: Option<String>,
}

impl Layout {
    fn of(file: &Parsed<'_>, node: &Node<'_>) -> Self {
        let line = file.text[..node.span.bytes().start].rsplit('\n').next().unwrap_or_default();
        let outer = line[..line.len() - line.trim_start().len()].to_owned();
        let step = |of: &Node<'_>| file.children(of).first().map(|first| indent_before(file.text, first.bytes.start));
        let is_on_one_line = step(node) == Some(None);
        Self { outer, step: step(&file.root).unwrap_or(Some("  ")).filter(|_| !is_on_one_line).map(str::to_owned) }
    }

    fn inner(&self) -> Self {
        Self { outer: self.outer.clone() + self.step.as_deref().unwrap_or_default(), step: self.step.clone() }
    }

    /// The member with the first of `keys`, which holds `value` beneath the others.
    fn member(&self, keys: &[String], value: &Value) -> String {
        let inner = self.inner();
        let written = match (keys, value) {
            ([_, _, ..], _) => inner.enclose("{}", &[inner.member(&keys[1..], value)]),
            (_, Value::Array(items)) => inner.enclose("[]", &Vec::from_iter(items.iter().map(on_one_line))),
            _ => on_one_line(value),
        };
        format!("{}: {written}", json!(keys.first()))
    }

    fn enclose(&self, brackets: &str, children: &[String]) -> String {
        let (opening, closing) = brackets.split_at(1);
        let (outer, inner) = (&self.outer, self.inner().outer);
        match self.step {
            Some(_) => format!("{opening}\n{inner}{}\n{outer}{closing}", children.join(&format!(",\n{inner}"))),
            None => format!("{opening}{}{closing}", children.join(", ")),
        }
    }

    /// Adds a last child. A comment after the one before it stays on that one's line.
    fn append(&self, file: &Parsed<'_>, node: &Node<'_>, child: &str) -> Vec<Splice> {
        let (text, closing) = (file.text, node.span.bytes().end - 1);
        let (end, children) = (text[..closing].trim_end().len(), file.children(node));
        let Some(last) = children.last() else {
            let whole = self.enclose("  ", &[child.to_owned()]);
            return vec![Splice::Put(end..closing, whole[1..whole.len() - 1].to_owned())];
        };
        let gap = indent_before(text, last.bytes.start).map(|indent| format!("\n{indent}"));
        let gap = gap.or(text[end..closing].contains('\n').then(|| format!("\n{}", self.inner().outer)));
        let gap = gap.unwrap_or_else(|| " ".to_owned());
        match file.comma_after(last.bytes.end) {
            Some(_) => vec![Splice::insert(end, format!("{gap}{child},"))],
            None => vec![Splice::insert(last.bytes.end, ","), Splice::insert(end, format!("{gap}{child}"))],
        }
    }
}

/// As JSON, YAML, TOML and Starlark all read it.
pub fn on_one_line(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(on_one_line)).join(", ")),
        _ => value.to_string(),
    }
}
