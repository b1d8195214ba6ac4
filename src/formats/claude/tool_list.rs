//! Rules as front matter and the command line list them: in one text, with commas or spaces between them.

use super::rule::{self, Permission};
use crate::formats::agent::{self, Collector, Stop};
use crate::formats::reader::Field;
use crate::formats::spans::Finder;
use crate::formats::tree::{Entry, Kind, Node};
use crate::location::Span;
use crate::policy::{Effect, Tools};

/// One rule of a list.
#[derive(Clone)]
pub struct Listed {
    pub text: String,
    pub span: Span,
}

/// The rules in a value of `source`, which is a text or a list of texts.
pub fn of_value(source: &str, value: &Node<'_>) -> Vec<Listed> {
    let texts = Field::root(value).one_or_many().filter_map(|item| Some((item.node.as_text()?, item.node.span)));
    texts.flat_map(|(text, span)| located(source, split(text, span))).collect()
}

/// The program does not count parentheses: the first `)` closes them all. It reads `Tool()` as the whole tool.
pub fn split(list: &str, span: Span) -> Vec<Listed> {
    let mut is_inside = false;
    let rules = list.split(|c| {
        is_inside = c == '(' || is_inside && c != ')';
        !is_inside && matches!(c, ',' | ' ')
    });
    let rules = rules.map(|rule| rule.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}'));
    let rules = rules.map(|rule| rule.strip_suffix("()").filter(|tool| !tool.contains('(')).unwrap_or(rule));
    rules.filter(|rule| !rule.is_empty()).map(|rule| Listed { text: rule.to_owned(), span }).collect()
}

/// Gives each rule a span of its own within the one that they share.
pub fn located(source: &str, mut rules: Vec<Listed>) -> Vec<Listed> {
    let Some(whole) = rules.first().map(|rule| rule.span) else { return rules };
    let mut finder = Finder::new(source, whole);
    rules.iter_mut().for_each(|rule| rule.span = finder.find(&rule.text));
    rules
}

/// Reads `rules` as if they were the `list` of a settings file.
pub fn read(collector: &mut Collector, list: &str, rules: &[Listed], effect: Effect) -> Result<Vec<Permission>, Stop> {
    let span = rules.first().map_or(Span::TOP, |rule| rule.span);
    let items = rules.iter().map(|rule| Node { span: rule.span, kind: Kind::Text(rule.text.as_str().into()) });
    let entry = Entry { key: list.into(), span, value: Node { span, kind: Kind::List(items.collect()) } };
    rule::read_list(collector, &entry, effect)
}

/// The tools that `rules` are about, in order and without their patterns.
pub fn names(rules: &[Listed]) -> Vec<String> {
    let names = rules.iter().filter_map(|rule| rule.text.split('(').next());
    let names = names.map(|name| if name == "Task" { "Agent" } else { name }.to_owned());
    std::collections::BTreeSet::from_iter(names).into_iter().collect()
}

/// The tools with these names. That of an MCP server stands for all of its tools.
pub fn tools(names: &[String]) -> Tools {
    let of_servers =
        Vec::from_iter(names.iter().filter(|name| name.starts_with("mcp__")).map(|name| format!("{name}__*")));
    agent::tools(&Vec::from_iter(names.iter().chain(&of_servers).map(String::as_str)))
}
