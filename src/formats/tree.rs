//! TOML, JSON and YAML as one tree that remembers where each value stands, and key order.

use std::borrow::Cow;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged as _;
use serde_json::Value;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::input::Lines;
use crate::location::Span;
use crate::problem::Problem;

/// The spelling of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Toml,
    Json,
    /// JSON with comments and trailing commas.
    Jsonc,
    Yaml,
}

impl Syntax {
    /// By the extension of `path`; a file with neither is JSON if it opens with a brace, as no TOML can.
    pub fn of(path: &str, text: &str) -> Self {
        match path.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase()).as_deref() {
            Some("toml") => Self::Toml,
            Some("json") => Self::Json,
            _ if text.trim_start().starts_with('{') => Self::Json,
            _ => Self::Toml,
        }
    }
}

/// A value and where it stands.
#[derive(Clone, Debug)]
pub struct Node<'a> {
    pub span: Span,
    pub kind: Kind<'a>,
}

#[derive(Clone, Debug)]
pub enum Kind<'a> {
    Null,
    Bool(bool),
    Number(serde_json::Number),
    Text(Cow<'a, str>),
    List(Vec<Node<'a>>),
    /// In the file's order. JSON and YAML may repeat a key; each format decides what that means.
    Table(Vec<Entry<'a>>),
}

#[derive(Clone, Debug)]
pub struct Entry<'a> {
    pub key: Cow<'a, str>,
    /// From the start of the key to the end of the value.
    pub span: Span,
    pub value: Node<'a>,
}

impl<'a> Node<'a> {
    /// Parses text from [`crate::input::decode`]. The problem names the line and the cause.
    pub fn parse(path: &str, text: &'a str, syntax: Syntax) -> Result<Self, Problem> {
        let lines = Lines::new(text.as_bytes());
        let parsed = match syntax {
            _ if text.trim().is_empty() => Err(empty()),
            _ if let Err(too_large) = check_size(text) => Err(too_large),
            Syntax::Toml => parse_toml(text, &lines),
            Syntax::Json | Syntax::Jsonc => parse_json(text, &lines, syntax == Syntax::Jsonc),
            Syntax::Yaml => super::yaml::parse(text, 0..text.len(), &lines),
        };
        parsed.map_err(|problem| conflict_marker(text).unwrap_or(problem).in_file(path))
    }

    /// The value of `key`, if this is a table: the last one where the key is repeated.
    pub fn get(&self, key: &str) -> Option<&Self> {
        match &self.kind {
            Kind::Table(entries) => entries.iter().rfind(|entry| entry.key == key).map(|entry| &entry.value),
            _ => None,
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The same data without lines or key order.
    pub fn to_value(&self) -> Value {
        match &self.kind {
            Kind::Null => Value::Null,
            Kind::Bool(value) => Value::Bool(*value),
            Kind::Number(number) => Value::Number(number.clone()),
            Kind::Text(text) => Value::String(text.to_string()),
            Kind::List(items) => items.iter().map(Self::to_value).collect(),
            Kind::Table(entries) => {
                entries.iter().map(|entry| (entry.key.to_string(), entry.value.to_value())).collect()
            }
        }
    }

    /// The same value, free of the text that it was read from.
    pub fn into_owned(self) -> Node<'static> {
        let owned = |Entry { key, span, value }: Entry<'_>| Entry {
            key: key.into_owned().into(),
            span,
            value: value.into_owned(),
        };
        let kind = match self.kind {
            Kind::Null => Kind::Null,
            Kind::Bool(value) => Kind::Bool(value),
            Kind::Number(number) => Kind::Number(number),
            Kind::Text(text) => Kind::Text(text.into_owned().into()),
            Kind::List(items) => Kind::List(items.into_iter().map(Self::into_owned).collect()),
            Kind::Table(entries) => Kind::Table(entries.into_iter().map(owned).collect()),
        };
        Node { span: self.span, kind }
    }

    /// What to call this value in a message.
    pub fn type_name(&self) -> &'static str {
        match self.kind {
            Kind::Null => "null",
            Kind::Bool(_) => "true or false",
            Kind::Number(_) => "a number",
            Kind::Text(_) => "text",
            Kind::List(_) => "a list",
            Kind::Table(_) => "a table",
        }
    }
}

fn empty() -> Problem {
    Problem::new("the file is empty").at_line(1).remedy("restore its content, or delete it")
}

/// The first merge conflict marker in `text`, as the likely cause of a syntax error.
pub fn conflict_marker(text: &str) -> Option<Problem> {
    let (line, _) =
        (1..).zip(text.lines()).find(|(_, line)| line.starts_with("<<<<<<<") || line.starts_with(">>>>>>>"))?;
    Some(
        Problem::new("the file has merge conflict markers")
            .at_line(line)
            .remedy("resolve the conflict and remove the markers"),
    )
}

/// The parser's complaint, with the remedy for the usual causes.
fn syntax_error(syntax: &str, cause: &str, text: &str, line: u32) -> Problem {
    let written = text.lines().nth((line as usize).saturating_sub(1)).unwrap_or_default();
    let remedy = match () {
        () if cause.contains("recurs") || cause.contains("nesting") => {
            "nest less deeply: TOML may have 80 levels, and JSON 512"
        }
        () if written.contains(['“', '”', '‘', '’']) => "replace the curly quotes with straight ones",
        () if written.contains('\\') && syntax == "TOML" => "write text that has backslashes in single quotes",
        () if written.contains('\\') => "write each backslash twice",
        () => "correct the syntax on this line",
    };
    Problem::new(format!("not valid {syntax}: {cause}")).at_line(line).remedy(remedy)
}

/// Refuses a file whose tree would take too much memory, going by the characters that can start a value.
fn check_size(text: &str) -> Result<(), Problem> {
    const MAX_VALUES: usize = 1_000_000;
    if text.len() > MAX_VALUES && text.bytes().filter(|byte| b",.=[{".contains(byte)).count() > MAX_VALUES {
        return Err(
            Problem::new("the file has more than a million keys and values").remedy("split it into smaller files")
        );
    }
    Ok(())
}

fn parse_toml<'a>(text: &'a str, lines: &Lines) -> Result<Node<'a>, Problem> {
    let table = DeTable::parse(text).map_err(|error| {
        let line = lines.at(error.span().map_or(0, |span| span.start));
        syntax_error("TOML", error.message().trim_end(), text, line)
    })?;
    from_toml(Spanned::new(0..0, DeValue::Table(table.into_inner())), lines)
}

fn from_toml<'a>(value: Spanned<DeValue<'a>>, lines: &Lines) -> Result<Node<'a>, Problem> {
    let span = lines.span(value.span());
    let line = span.line;
    let kind = match value.into_inner() {
        DeValue::String(text) => Kind::Text(text),
        DeValue::Boolean(value) => Kind::Bool(value),
        DeValue::Integer(integer) => match i128::from_str_radix(integer.as_str(), integer.radix()) {
            Ok(integer) => number(&integer.to_string(), line)?,
            Err(_) => number(integer.as_str(), line)?,
        },
        DeValue::Float(float) => number(float.as_str().trim_start_matches('+'), line)?,
        DeValue::Datetime(time) => {
            return Err(Problem::new(format!("`{time}` is a TOML date")).at_line(line).remedy("put it in quotes"));
        }
        DeValue::Array(items) => {
            Kind::List(items.into_iter().map(|item| from_toml(item, lines)).collect::<Result<_, _>>()?)
        }
        DeValue::Table(table) => {
            let entries = table.into_iter().map(|(key, value)| {
                let span = lines.span(key.span().start..value.span().end.max(key.span().end));
                Ok(Entry { span, key: key.into_inner(), value: from_toml(value, lines)? })
            });
            Kind::Table(entries.collect::<Result<_, Problem>>()?)
        }
    };
    Ok(Node { span, kind })
}

fn parse_json<'a>(text: &'a str, lines: &Lines, relaxed: bool) -> Result<Node<'a>, Problem> {
    let options = jsonc_parser::ParseOptions {
        allow_comments: relaxed,
        allow_trailing_commas: relaxed,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let invalid = |cause: String, line: usize| {
        syntax_error("JSON", &cause.to_lowercase(), text, u32::try_from(line).unwrap_or(u32::MAX))
    };
    let parsed = jsonc_parser::parse_to_ast(text, &jsonc_parser::CollectOptions::default(), &options)
        .map_err(|error| invalid(error.kind().to_string(), error.line_display()))?;
    // That parser lets raw control characters and Unicode spaces through, which JSON forbids.
    if !relaxed && let Err(error) = serde_json::from_str::<serde::de::IgnoredAny>(text) {
        return Err(invalid(error.to_string(), error.line()));
    }
    from_json(parsed.value.ok_or_else(empty)?, lines)
}

fn from_json<'a>(value: ast::Value<'a>, lines: &Lines) -> Result<Node<'a>, Problem> {
    let span = lines.span(value.start()..value.end());
    let line = span.line;
    let kind = match value {
        ast::Value::NullKeyword(_) => Kind::Null,
        ast::Value::BooleanLit(literal) => Kind::Bool(literal.value),
        ast::Value::NumberLit(literal) => number(literal.value, line)?,
        ast::Value::StringLit(literal) => Kind::Text(literal.value),
        ast::Value::Array(array) => {
            Kind::List(array.elements.into_iter().map(|item| from_json(item, lines)).collect::<Result<_, _>>()?)
        }
        ast::Value::Object(object) => {
            let entries = object.properties.into_iter().map(|property| {
                let span = lines.span(property.start()..property.end());
                let key = match property.name {
                    ast::ObjectPropName::String(name) => name.value,
                    ast::ObjectPropName::Word(name) => name.value.into(),
                };
                Ok(Entry { key, span, value: from_json(property.value, lines)? })
            });
            Kind::Table(entries.collect::<Result<_, Problem>>()?)
        }
    };
    Ok(Node { span, kind })
}

pub(super) fn finite(text: &str) -> Option<serde_json::Number> {
    text.parse().ok().filter(|number| crate::canonical::Number::new(number).is_some())
}

fn number<'a>(text: &str, line: u32) -> Result<Kind<'a>, Problem> {
    finite(text).map(Kind::Number).ok_or_else(|| {
        Problem::new(format!("`{text}` is not a finite number")).at_line(line).remedy("write a smaller number")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn toml_and_json_give_the_same_data() {
        let toml = Node::parse("p", "a.b = [0x10, +1.5, 1_000]\n\n[[c]]\nd = true\n", Syntax::Toml).unwrap();
        let json = Node::parse("p", r#"{"c": [{"d": true}], "a": {"b": [16, 1.5, 1000]}}"#, Syntax::Json).unwrap();
        assert_eq!(toml.to_value(), json.to_value());
        assert_eq!(toml.get("c").unwrap().span.line, 3);
    }

    #[test]
    fn a_broken_file_gets_its_cause_and_line() {
        for (text, syntax, cause, line) in [
            (" \n", Syntax::Toml, "is empty", 1),
            ("a = 1\n<<<<<<< HEAD\n", Syntax::Toml, "conflict markers", 2),
            ("a = 1\nb = inf\n", Syntax::Toml, "finite", 2),
            ("{\n\"a\": 1,\n}", Syntax::Json, "trailing comma", 2),
            ("{\n// why\n}", Syntax::Json, "comments", 2),
            ("{\n\"a\": \"\t\"}", Syntax::Json, "control character", 2),
        ] {
            let problem = Node::parse("p", text, syntax).unwrap_err();
            assert!(problem.message.contains(cause) && problem.line == Some(line), "{text:?}: {problem}");
        }
    }
}
