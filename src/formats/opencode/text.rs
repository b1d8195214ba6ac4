//! What opencode does to a file's text before it parses it, and where its parser is stricter than ours.
//!
//! It replaces `{env:NAME}` and then `{file:PATH}` wherever they stand. Each runs to the next `}`, so one that opens
//! in a comment can take the following lines with it.

use std::fmt::Write as _;

use crate::formats::agent;
use crate::formats::tree::{Kind, Node, Syntax};
use crate::problem::Problem;

const VARIABLE: &str = "{env:";
const FILE: &str = "{file:";

pub fn is_substituted(text: &str) -> bool {
    text.contains(FILE) || text.contains(VARIABLE)
}

pub fn is_in_project(place: &str) -> bool {
    !place.starts_with(['/', '~']) && !place.contains("://") && !place.contains("..") && !is_substituted(place)
}

/// Whether a value draws in no variable and no file, but for those of the project if it `may_quote` them.
pub fn stays_in_project(value: &Node<'_>, may_quote: bool) -> bool {
    let text = value.to_value().to_string();
    !text.contains(VARIABLE) && text.split(FILE).skip(1).all(|place| may_quote && is_in_project(place))
}

/// If opencode may find other data in `written` than `root`, this gives the text that it sees with no variable set,
/// and the first line to blame. A substitution within one value does not count.
pub fn seen_otherwise(written: &str, root: &Node<'_>) -> Option<(String, u32)> {
    let suspects = [VARIABLE, FILE, "\r", "\\u", "__proto__"];
    let (line, _) = (1..).zip(written.split('\n')).find(|(_, line)| suspects.iter().any(|it| line.contains(it)))?;
    // A lone carriage return ends a comment.
    let ended = |text: String| text.replace('\r', "\n");
    let is_the_same = |variable: &str| {
        // A file's content is escaped as for a string, which does not keep it from closing a comment.
        let substitute = |text: &str| replace(&replace(text, VARIABLE, variable), FILE, "*/ text");
        let text = ended(substitute(written));
        let seen = Node::parse("", &text, Syntax::Jsonc);
        seen.is_ok_and(|seen| outline(&seen, &str::to_owned) == outline(root, &substitute))
    };
    let is_plain = is_the_same("") && is_the_same("text") && has_plain_keys(root);
    (!is_plain).then(|| (ended(replace(written, VARIABLE, "")), line))
}

/// A file is not drawn in on a line that starts with `//`.
fn replace(text: &str, opening: &str, with: &str) -> String {
    let (mut replaced, mut rest, mut line) = (String::new(), text, text.trim_start_matches([' ', '\t']));
    while let Some((before, inside)) = rest.split_once(opening) {
        let Some(length) = inside.find('}') else { break };
        let (end, last_break) = (before.len() + opening.len() + length + 1, before.rfind('\n'));
        line = last_break.map_or(line, |at| rest[at + 1..].trim_start_matches([' ', '\t']));
        if length == 0 || opening == FILE && line.starts_with("//") {
            replaced += &rest[..end];
        } else {
            replaced.extend([before, with]);
        }
        line = rest[..end].rfind('\n').map_or(line, |at| rest[at + 1..].trim_start_matches([' ', '\t']));
        rest = &rest[end..];
    }
    replaced + rest
}

/// All of a value's data in its order, with each text passed through `spell`.
fn outline(node: &Node<'_>, spell: &dyn Fn(&str) -> String) -> String {
    match &node.kind {
        Kind::Text(text) => format!("{:?}", spell(text)),
        Kind::List(items) => format!("[{}]", Vec::from_iter(items.iter().map(|it| outline(it, spell))).join(",")),
        Kind::Table(entries) => {
            let mut text = "{".to_owned();
            for entry in entries {
                let _ = write!(text, "{:?}:{},", spell(&entry.key), outline(&entry.value, spell));
            }
            text + "}"
        }
        _ => node.to_value().to_string(),
    }
}

/// Whether we can tell which setting or agent each key names.
fn has_plain_keys(root: &Node<'_>) -> bool {
    fn are_plain(node: &Node<'_>, levels: usize) -> bool {
        agent::entries(node).iter().all(|entry| {
            let inner = if matches!(&*entry.key, "agent" | "agents" | "mode") { 2 } else { levels.saturating_sub(1) };
            // JavaScript takes this key for the object to inherit from.
            entry.key != "__proto__" && (levels == 0 || !is_substituted(&entry.key)) && are_plain(&entry.value, inner)
        })
    }
    are_plain(root, 1)
}

/// Demands strict JSON but for comments and trailing commas. Over an odd space or a raw tab in a string, version 1
/// does not start and version 2 goes on without the file.
pub fn check_syntax(written: &str) -> Result<(), Problem> {
    let (mut strict, mut rest) = (String::with_capacity(written.len()), written);
    while let Some(first) = rest.chars().next() {
        let end_of = |closing: &str| rest[2..].find(closing).map_or(rest.len(), |at| 2 + at + closing.len());
        let length = match first {
            '/' if rest.starts_with("//") => rest.find(['\n', '\r']).unwrap_or(rest.len()),
            '/' if rest.starts_with("/*") => end_of("*/"),
            '"' => length_of_string(rest),
            _ => first.len_utf8(),
        };
        let last = if matches!(first, '}' | ']') { strict.trim_end_matches([' ', '\t', '\n', '\r']) } else { "" };
        if let Some(before) = last.strip_suffix(',').filter(|before| !before.trim_end().ends_with(['{', '['])) {
            strict.replace_range(before.len()..=before.len(), " ");
        }
        match first {
            '/' if length > 1 => strict.extend(rest[..length].matches('\n').chain([" "])),
            _ => strict += &rest[..length],
        }
        rest = &rest[length..];
    }
    serde_json::from_str::<serde::de::IgnoredAny>(&strict).map(drop).map_err(|error| {
        let problem = Problem::new("not valid JSON: a character is out of place, perhaps one that does not show");
        problem.at_line(u32::try_from(error.line()).unwrap_or(u32::MAX)).remedy("retype this line")
    })
}

fn length_of_string(opened: &str) -> usize {
    let mut bytes = opened.bytes().enumerate().skip(1);
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'"' => return at + 1,
            b'\\' => drop(bytes.next()),
            _ => {}
        }
    }
    opened.len()
}
