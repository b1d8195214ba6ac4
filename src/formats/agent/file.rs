//! Whether a vendor loads a file, and typed values out of one that it does.

use serde_json::{Value, json};

use super::{Collector, fingerprint};
use crate::finding::Code;
use crate::formats::tree::{Entry, Kind, Node, Syntax};
use crate::formats::{Content, Format, Input, SettingKind};
use crate::location::Span;
use crate::problem::{Problem, Result};

/// These bound the size of a pattern, and the time that comparing two lists takes.
const MAX_RULE_BYTES: usize = 32 << 10;
const MAX_ITEMS: usize = 20_000;

/// Why a reader gave up on a file.
pub enum Stop {
    /// Its vendor would refuse it too.
    Refused(Problem),
    /// Its vendor may well load it, so no answer is safe.
    Unreadable(Problem),
}

impl Stop {
    /// For a file of which we cannot tell whether its vendor refuses it.
    pub fn into_problem(self, path: &str) -> Problem {
        let (Self::Refused(problem) | Self::Unreadable(problem)) = self;
        problem.in_file(path)
    }
}

/// Refuses a value of the wrong type, as the vendor's schema does.
pub fn must_be(wanted: &str, entry: &Entry<'_>) -> Stop {
    Stop::Refused(wrong_type(wanted, entry))
}

pub fn wrong_type(wanted: &str, entry: &Entry<'_>) -> Problem {
    let problem = Problem::new(format!("`{}` must be {wanted}", entry.key));
    problem.at_line(entry.span.line).remedy(format!("write {wanted} here"))
}

pub fn check_length(rule: &str, line: u32) -> Result<(), Stop> {
    let problem = || Problem::new(format!("the rule is longer than {} KiB", MAX_RULE_BYTES >> 10)).at_line(line);
    if rule.len() > MAX_RULE_BYTES { Err(Stop::Unreadable(problem().remedy("shorten or remove it"))) } else { Ok(()) }
}

pub fn check_count(count: usize, line: u32) -> Result<(), Stop> {
    let problem = || Problem::new(format!("there are more than {MAX_ITEMS} entries here")).at_line(line);
    if count > MAX_ITEMS { Err(Stop::Unreadable(problem().remedy("remove those not needed"))) } else { Ok(()) }
}

/// Reads a JSON object, of which `build` makes the content. `vendor` is what messages call its consumer.
pub fn read_json(
    input: &Input<'_>,
    (format, vendor): (&Format, &str),
    syntax: Syntax,
    build: impl FnOnce(Collector, &Node<'_>) -> Result<Content, Stop>,
) -> Result<Content> {
    let text = crate::input::decode(input.path, input.bytes)?;
    let root = match Node::parse(input.path, &text, syntax) {
        Ok(root) => root,
        // Valid JSON that is beyond our own limits, such as a huge number, is not beyond the vendor's.
        Err(problem) if serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok() => return Err(problem.into()),
        Err(problem) => {
            let mut content = refused(input.path, (format, vendor), Stop::Refused(problem), json!(["refused", text]))?;
            // Of all refusals, only this one is beyond doubt.
            content.settings.retain(|_| syntax != Syntax::Json);
            return Ok(content);
        }
    };
    let mut collector = Collector::new(input.path).in_project(input.project);
    collector.report_repeated_keys(&root);
    let content = match &root.kind {
        Kind::Table(written) => check_count(written.len(), root.span.line).and_then(|()| build(collector, &root)),
        _ => Err(Stop::Refused(Problem::new("it is not an object").at_line(root.span.line).remedy("put it in braces"))),
    };
    content.or_else(|stop| refused(input.path, (format, vendor), stop, json!(["refused", [root.to_value()]])))
}

/// The content of a file that its reader gave up on.
pub fn refused(path: &str, format: (&Format, &str), stop: Stop, declared: Value) -> Result<Content> {
    match stop {
        Stop::Unreadable(problem) => Err(problem.in_file(path).into()),
        Stop::Refused(problem) => Ok(dropped(path, format, problem, declared)),
    }
}

/// A file that its vendor refuses counts as absent, and says why. `declared` is what its digest covers.
///
/// Another version of the agent may load it, or stop loading other files over it. So a change is never proved.
pub fn dropped(path: &str, (format, vendor): (&Format, &str), problem: Problem, declared: Value) -> Content {
    let problem = problem.in_file(path);
    let span = Span::new(problem.line.unwrap_or(1), 0..0);
    let message = format!("{vendor} refuses the whole file: {}", problem.message);
    let mut collector = Collector::new(path);
    let setting = collector.setting(SettingKind::Unmodelled, &[], span).labelled("content that does not load");
    collector.add(setting.saying(fingerprint(&declared.to_string())));
    collector.report(Code::RefusedFile, span, message.clone(), problem.remedy.clone().unwrap_or_default());
    let mut content = collector.finish((format.absent)(path).declaring(declared));
    content.dropped = Some(Problem { message, ..problem });
    content
}

/// An object's entries as JavaScript has them: array indexes first, and a repeated key in its first place
/// with its last value. Anything else has none.
pub fn entries<'t>(node: &'t Node<'t>) -> Vec<&'t Entry<'t>> {
    let Kind::Table(written) = &node.kind else { return Vec::new() };
    let mut last: foldhash::HashMap<&str, &Entry<'_>> = written.iter().map(|entry| (&*entry.key, entry)).collect();
    let mut entries: Vec<_> = written.iter().filter_map(|entry| last.remove(&*entry.key)).collect();
    let index = |key: &str| key.parse::<u32>().ok().filter(|index| index.to_string() == key);
    entries.sort_by_key(|entry| index(&entry.key).unwrap_or(u32::MAX));
    entries
}

/// The entries of a value that must be an object.
pub fn table<'t>(entry: &'t Entry<'t>) -> Result<Vec<&'t Entry<'t>>, Stop> {
    let Kind::Table(written) = &entry.value.kind else { return Err(must_be("an object", entry)) };
    check_count(written.len(), entry.span.line).map(|()| entries(&entry.value))
}

/// The items of a value that must be a list.
pub fn list<'t>(entry: &'t Entry<'t>) -> Result<&'t [Node<'t>], Stop> {
    let Kind::List(items) = &entry.value.kind else { return Err(must_be("a list", entry)) };
    check_count(items.len(), entry.span.line).map(|()| &items[..])
}

/// The entries of a value, if it is an object.
pub fn members<'t>(entry: &'t Entry<'t>) -> Result<Vec<&'t Entry<'t>>, Stop> {
    if matches!(entry.value.kind, Kind::Table(_)) { table(entry) } else { Ok(Vec::new()) }
}

/// The items of a value, if it is a list.
pub fn items<'t>(entry: &'t Entry<'t>) -> Result<&'t [Node<'t>], Stop> {
    if matches!(entry.value.kind, Kind::List(_)) { list(entry) } else { Ok(&[]) }
}

/// Those of a value's [`items`] that are texts.
pub fn texts_among<'t>(entry: &'t Entry<'t>) -> Result<Vec<(Span, &'t str)>, Stop> {
    let texts = items(entry)?.iter().filter_map(|item| Some((item.span, item.as_text()?)));
    texts.map(|(span, text)| check_length(text, span.line).map(|()| (span, text))).collect()
}

/// The place and text of each item of a value that must be a list of texts.
pub fn texts<'t>(entry: &'t Entry<'t>) -> Result<Vec<(Span, &'t str)>, Stop> {
    let items = list(entry)?.iter().map(|item| Some((item.span, item.as_text()?)));
    items.collect::<Option<_>>().ok_or_else(|| must_be("a list of texts", entry))
}

pub fn boolean(entry: &Entry<'_>) -> Result<bool, Stop> {
    if let Kind::Bool(value) = entry.value.kind { Ok(value) } else { Err(must_be("true or false", entry)) }
}
