//! Front matter, as Claude Code finds and mends it.
//!
//! It ends at the first `---`, even within a line. If it is not YAML, the program tries once more, with tabs turned
//! into spaces and with quotes around each value that has a symbol in it. If that fails too, there are no fields.

use std::ops::Range;

use crate::finding::Code;
use crate::formats::agent::Collector;
use crate::formats::tree::{Kind, Node};
use crate::formats::{SettingKind, yaml};
use crate::input::Lines;
use crate::location::Span;
use crate::problem::Problem;

const POWERFUL_KEYS: [&str; 4] = ["allowed-tools", "hooks", "mcpServers", "permissionMode"];

/// The fields of `text`, and where its body starts.
pub fn read(text: &str, collector: &mut Collector) -> (Node<'static>, usize) {
    let none = Node { span: Span::TOP, kind: Kind::Null };
    let Some(part) = find(text) else {
        let start = text.trim_start();
        if find(start).is_some_and(|part| may_give_power(&start[part])) {
            let message = "Claude Code reads no front matter here, since it does not open the file".to_owned();
            collector.report(Code::IgnoredSetting, Span::TOP, message, "remove all that stands before `---`");
        }
        return (none, 0);
    };
    let (lines, body) = (Lines::new(&text.as_bytes()[..part.end]), part.end + "---".len());
    let parsed = yaml::parse(text, part.clone(), &lines).map(Node::into_owned);
    match parsed.or_else(|_| parse_mended(text, part.clone(), &lines)) {
        Ok(fields) => (fields, body),
        Err(problem) => {
            // The program's parser is not ours, and may accept what ours does not.
            if may_give_power(&text[part.clone()]) {
                let span = Span::new(problem.line.unwrap_or(1), part.clone());
                let setting = collector.setting(SettingKind::Unmodelled, &["front matter"], span);
                collector.add(setting.labelled("front matter that is not valid YAML").saying(&text[part]));
                let message = format!("Claude Code probably ignores all of this front matter: {}", problem.message);
                collector.report(Code::IgnoredSetting, span, message, problem.remedy.unwrap_or_default());
            }
            (none, body)
        }
    }
}

/// Whether JavaScript takes `c` for white space.
pub fn is_space(c: char) -> bool {
    c.is_whitespace() && c != '\u{85}' || c == '\u{feff}'
}

fn find(text: &str) -> Option<Range<usize>> {
    let rest = text.strip_prefix("---")?;
    let blank = &rest[..rest.len() - rest.trim_start_matches(is_space).len()];
    let start = "---".len() + blank.rfind('\n')? + 1;
    Some(start..start + text[start..].find("---")?)
}

/// Whether some parser could find a key that gives power in `source`. YAML can also spell one with escapes or an alias.
fn may_give_power(source: &str) -> bool {
    let is_key = |(at, key): (usize, &str)| {
        source[at + key.len()..].trim_start_matches(|c| is_space(c) || "\"']".contains(c)).starts_with([':', '#'])
    };
    let has_anchor = source.match_indices(" &").any(|(at, _)| !source[at + 2..].starts_with([' ', '&']));
    POWERFUL_KEYS.iter().flat_map(|key| source.match_indices(key)).any(is_key)
        || ["\\x", "\\u", "\\U", "\\\n"].iter().any(|escape| source.contains(escape))
        || has_anchor && source.contains('*')
}

/// The second try. Each value to be quoted is hidden behind as many bytes, so that every span stays true.
fn parse_mended(text: &str, part: Range<usize>, lines: &Lines) -> Result<Node<'static>, Problem> {
    let (mut mended, mut hidden) = (text[..part.start].to_owned(), foldhash::HashMap::default());
    for line in text[part.clone()].split_inclusive('\n') {
        let indent = line.len() - line.trim_start_matches('\t').len();
        let start = mended.len();
        mended.extend([&" ".repeat(indent), &line[indent..]]);
        if let Some(value) = value_to_quote(line) {
            let end = start + line.trim_end_matches('\n').len();
            let stand_in = if value.len() == 1 { "x".to_owned() } else { format!("'{}'", "x".repeat(value.len() - 2)) };
            mended.replace_range(end - value.len()..end, &stand_in);
            hidden.insert(end - value.len(), value);
        }
    }
    let mut fields = yaml::parse(&mended, part, lines)?.into_owned();
    let Kind::Table(entries) = &mut fields.kind else { return Ok(fields) };
    for value in entries.iter_mut().map(|entry| &mut entry.value) {
        let Some(written) = hidden.remove(&value.span.bytes().start) else { continue };
        // Once `|` is in quotes, the lines beneath it belong to nothing.
        if value.as_text().is_some_and(|read| read.contains(' ') || read.contains('\n')) {
            return Err(flaw("a block of text cannot stand beside a value that needs quotes", value.span.line));
        }
        value.kind = Kind::Text(written.to_owned().into());
    }
    match hidden.into_keys().min() {
        Some(offset) => Err(flaw("this line is part of the value before it", lines.at(offset))),
        None => Ok(fields),
    }
}

fn flaw(message: &str, line: u32) -> Problem {
    Problem::new(message).at_line(line).remedy("put quotes around each value that has `: ` or starts with a symbol")
}

/// The value that the second try puts in quotes, if `line` has one.
pub fn value_to_quote(line: &str) -> Option<&str> {
    let (key, rest) = line.trim_end_matches('\n').split_once(':')?;
    let value = rest.trim_start_matches(is_space);
    let is_field = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphabetic() || "-_".contains(c));
    let is_quoted = ['"', '\''].iter().any(|quote| value.starts_with(*quote) && value.ends_with(*quote));
    let has_symbol = value.contains(|c| "{}[]*&#!|>%@`".contains(c)) || value.contains(": ");
    let is_list = || {
        let parsed = || yaml::parse(value, 0..value.len(), &Lines::new(b""));
        value.starts_with('[') && parsed().is_ok_and(|node| matches!(node.kind, Kind::List(_)))
    };
    (is_field && value.len() < rest.len() && !is_quoted && has_symbol && !is_list()).then_some(value)
}
