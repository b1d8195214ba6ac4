//! YAML as a [`Node`], with aliases and merge keys written out.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, StrInput, Tag};

use super::tree::{Entry, Kind, Node};
use crate::input::Lines;
use crate::location::Span;
use crate::problem::Problem;

const MAX_DEPTH: usize = 80;
/// How much may be copied for aliases, in multiples of the text's length. A few lines can stand for billions of values.
const MAX_EXPANSION: usize = 200;
/// The same for a long text, in bytes.
const MAX_COPIED: usize = 64 << 20;

/// Parses the one document in `text[part]`. Spans count from the start of `text`. With no document, it is null.
pub(super) fn parse<'a>(text: &'a str, part: Range<usize>, lines: &Lines) -> Result<Node<'a>, Problem> {
    let source = &text[part.clone()];
    let offsets = (!source.is_ascii()).then(|| source.char_indices().map(|(offset, _)| offset).collect());
    let mut builder = Builder {
        events: Parser::new_from_str(source),
        text,
        part: part.clone(),
        offsets,
        lines,
        anchors: HashMap::default(),
        may_copy: source.len().saturating_mul(MAX_EXPANSION).min(MAX_COPIED),
    };
    // The parser would take this character for the end of the text, and miss all that follows.
    if let Some(offset) = source.find('\0') {
        return Err(invalid("it has a NUL character", lines.at(part.start + offset)));
    }
    let mut root = None;
    loop {
        match builder.next()? {
            (Event::StreamEnd, _) => break,
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (event, span) => match builder.node(event, span, 0)? {
                Node { kind: Kind::Null, .. } => {}
                node if root.is_none() => root = Some(node),
                node => return Err(invalid("it has more than one document", node.span.line)),
            },
        }
    }
    Ok(root.unwrap_or_else(|| Node { span: lines.span(part), kind: Kind::Null }))
}

fn invalid(cause: &str, line: u32) -> Problem {
    Problem::new(format!("not valid YAML: {cause}"))
        .at_line(line)
        .remedy("correct the syntax on this line; text that has `: ` or starts with a symbol needs quotes")
}

struct Builder<'a, 'l> {
    events: Parser<'a, StrInput<'a>>,
    text: &'a str,
    part: Range<usize>,
    /// The parser counts characters. This has the offset of each, unless all are one byte long.
    offsets: Option<Vec<usize>>,
    lines: &'l Lines,
    anchors: HashMap<usize, Node<'a>>,
    /// How many more bytes may be copied for anchors and aliases.
    may_copy: usize,
}

impl<'a> Builder<'a, '_> {
    fn offset(&self, marker: Marker) -> usize {
        let within = match &self.offsets {
            Some(offsets) => offsets.get(marker.index()).copied(),
            None => Some(marker.index()),
        };
        within.map_or(self.part.end, |offset| self.part.end.min(self.part.start + offset))
    }

    fn next(&mut self) -> Result<(Event<'a>, Span), Problem> {
        match self.events.next_event() {
            Some(Ok((event, span))) => {
                let start = self.offset(span.start);
                Ok((event, self.lines.span(start..self.offset(span.end).max(start))))
            }
            Some(Err(error)) => Err(invalid(error.info(), self.lines.at(self.offset(*error.marker())))),
            None => Err(invalid("it ends too soon", self.lines.at(self.part.end))),
        }
    }

    /// The value that opens with `event`.
    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<Node<'a>, Problem> {
        let (node, anchor) = match event {
            _ if depth > MAX_DEPTH => return Err(too_large(span)),
            Event::Scalar(text, style, anchor, tag) => (Node { span, kind: scalar(text, style, tag) }, anchor),
            Event::SequenceStart(anchor, _) => (self.list(span, depth)?, anchor),
            Event::MappingStart(anchor, _) => (self.table(span, depth)?, anchor),
            Event::Alias(anchor) => {
                let node = self.anchors.get(&anchor).ok_or_else(|| invalid("an alias names itself", span.line))?;
                charge(node, depth, &mut self.may_copy).ok_or_else(|| too_large(span))?;
                return Ok(Node { span, kind: node.kind.clone() });
            }
            _ => return Err(invalid("a value is missing", span.line)),
        };
        if anchor != 0 {
            charge(&node, depth, &mut self.may_copy).ok_or_else(|| too_large(span))?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn list(&mut self, opening: Span, depth: usize) -> Result<Node<'a>, Problem> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, closing) => {
                    let span = self.whole(opening, items.last().map(|item: &Node<'_>| item.span), closing);
                    return Ok(Node { span, kind: Kind::List(items) });
                }
                (event, span) => items.push(self.node(event, span, depth + 1)?),
            }
        }
    }

    fn table(&mut self, opening: Span, depth: usize) -> Result<Node<'a>, Problem> {
        let (mut entries, mut merged, mut last) = (Vec::new(), Vec::new(), None);
        let closing = loop {
            let (event, span) = self.next()?;
            if event == Event::MappingEnd {
                break span;
            }
            let key = self.node(event, span, depth + 1)?;
            let (event, span) = self.next()?;
            let value = self.node(event, span, depth + 1)?;
            let span = joined(key.span, value.span);
            last = Some(span);
            match key.kind {
                Kind::Text(key) if key == "<<" && tables_in(&value).is_some() => merged.push(value),
                _ => entries.push(Entry { key: key_text(key), span, value }),
            }
        };
        // A table's own keys win over merged ones, and of those the first wins.
        if !merged.is_empty() {
            let mut taken: HashSet<_> = entries.iter().map(|entry| entry.key.clone()).collect();
            let inherited = merged.iter().filter_map(tables_in).flatten().flatten();
            entries.splice(..0, inherited.filter(|entry| taken.insert(entry.key.clone())).cloned());
        }
        Ok(Node { span: self.whole(opening, last, closing), kind: Kind::Table(entries) })
    }

    /// A list or table reaches to its closing bracket. Without brackets, it ends with its last member.
    fn whole(&self, opening: Span, last: Option<Span>, closing: Span) -> Span {
        let has_bracket = self.text.get(closing.bytes()).is_some_and(|text| text.starts_with([']', '}']));
        let bracket = closing.bytes().start;
        joined(
            opening,
            if has_bracket { Span::new(closing.line, bracket..bracket + 1) } else { last.unwrap_or(opening) },
        )
    }
}

fn joined(first: Span, last: Span) -> Span {
    Span::new(first.line, first.bytes().start..last.bytes().end.max(first.bytes().end))
}

/// The tables that the value of a merge key names, if it names only tables.
fn tables_in<'n, 'a>(value: &'n Node<'a>) -> Option<Vec<&'n [Entry<'a>]>> {
    let table = |node: &'n Node<'a>| if let Kind::Table(entries) = &node.kind { Some(&entries[..]) } else { None };
    match &value.kind {
        Kind::List(items) => items.iter().map(table).collect(),
        _ => Some(vec![table(value)?]),
    }
}

/// A key as JavaScript would spell it, since that is what agents are written in: `[a]` is `a`.
fn key_text(key: Node<'_>) -> Cow<'_, str> {
    match key.kind {
        Kind::Text(text) => text,
        Kind::List(items) => Vec::from_iter(items.into_iter().map(key_text)).join(",").into(),
        Kind::Table(_) => "[object Object]".into(),
        Kind::Null | Kind::Bool(_) | Kind::Number(_) => key.to_value().to_string().into(),
    }
}

/// Takes the size of a copy of `node` from `left`. `None` if there is too little, or the copy would lie too deep.
fn charge(node: &Node<'_>, depth: usize, left: &mut usize) -> Option<()> {
    *left = left.checked_sub(size_of::<Node<'_>>() + node.as_text().map_or(0, str::len))?;
    match &node.kind {
        _ if depth > MAX_DEPTH => None,
        Kind::List(items) => items.iter().try_for_each(|item| charge(item, depth + 1, left)),
        Kind::Table(entries) => entries.iter().try_for_each(|entry| {
            *left = left.checked_sub(entry.key.len())?;
            charge(&entry.value, depth + 1, left)
        }),
        _ => Some(()),
    }
}

fn too_large(span: Span) -> Problem {
    Problem::new("the YAML nests too deeply, or its aliases repeat too much")
        .at_line(span.line)
        .remedy(format!("use at most {MAX_DEPTH} levels, and fewer aliases"))
}

/// By the core schema of YAML 1.2, in which `on` and `no` are text. A number that JSON cannot spell stays text.
fn scalar<'a>(text: Cow<'a, str>, style: ScalarStyle, tag: Option<Cow<'_, Tag>>) -> Kind<'a> {
    let may_have_type = tag.map_or(style == ScalarStyle::Plain, |tag| tag.is_yaml_core_schema() && tag.suffix != "str");
    match &*text {
        _ if !may_have_type => Kind::Text(text),
        "" | "~" | "null" | "Null" | "NULL" => Kind::Null,
        "true" | "True" | "TRUE" => Kind::Bool(true),
        "false" | "False" | "FALSE" => Kind::Bool(false),
        _ => super::tree::finite(&text).map_or(Kind::Text(text), Kind::Number),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::formats::tree::{Node, Syntax};

    fn parse(text: &str) -> Result<Node<'_>, crate::problem::Problem> {
        Node::parse("p", text, Syntax::Yaml)
    }

    #[test]
    fn values_have_the_types_of_the_core_schema() {
        let root = parse("on: [no, true, 'true', !!str 1, 1.5, ~]\nempty:\n[a]: |\n  b\n  c\n").unwrap();
        let expected = json!({"on": ["no", true, "true", "1", 1.5, null], "empty": null, "a": "b\nc\n"});
        assert_eq!(root.to_value(), expected);
    }

    #[test]
    fn spans_count_bytes() {
        let text = "# é ü\né: \"ü\" # ö\nb: |\n  ü€\nc: ü€ ü\nlist:\n  - x\n  - [y, z] # w\n\n# end\nd: 1\n";
        let root = parse(text).unwrap();
        let written = |key| &text[root.get(key).unwrap().span.bytes()];
        assert_eq!([written("c"), written("list"), written("d")], ["ü€ ü", "- x\n  - [y, z]", "1"]);
        assert_eq!(root.get("d").unwrap().span.line, 11);
    }

    #[test]
    fn aliases_and_merge_keys_are_written_out() {
        let root = parse("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc:\n  x: 3\n  <<: [*a, *b]\nd: *b\n").unwrap();
        assert_eq!(root.get("c").unwrap().to_value(), json!({"x": 3, "y": 1, "z": 2}));
        assert_eq!(root.get("d").unwrap().to_value(), json!({"y": 2, "z": 2}));
    }

    #[test]
    fn a_broken_or_explosive_file_gets_its_cause() {
        let doubling: String = (1..60).map(|n| format!("a{n}: &a{n} [*a{m}, *a{m}]\n", m = n - 1)).collect();
        for (text, cause) in [
            (format!("a0: &a0 x\n{doubling}"), "repeat too much"),
            (format!("{}{}", "[".repeat(100), "]".repeat(100)), "too deeply"),
            ("a: &a [*a]\n".into(), "alias"),
            ("a: 1\n---\nb: 2\n".into(), "more than one document"),
            ("a: 1\n\0\nb: 2\n".into(), "NUL"),
            ("a: b: c\n".into(), "not valid YAML"),
        ] {
            let problem = parse(&text).unwrap_err();
            assert!(problem.message.contains(cause) && problem.line.is_some(), "{text:?}: {problem}");
        }
    }
}
