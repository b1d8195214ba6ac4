//! A rule in other words, or in another place.

use std::ops::Range;

use serde_json::Value;

use super::addition::on_one_line;
use super::splice::Splice;
use super::{Child, Language, Parsed, indent_before, quoted_length};
use crate::formats::tree::Node;
use crate::location::Span;

pub(super) fn reword(file: &Parsed<'_>, span: Span, meant: &[Value], keeps_old: bool) -> Option<Splice> {
    let (whole, words, separator) = match file.language {
        Language::Starlark => (span.bytes(), first_list(file.text, span.bytes())?, "\n".to_owned()),
        _ => {
            let (parent, child) = holder(file, &file.root, span)?;
            let (written, own) = (&file.text[child.bytes.clone()], child.value.span.bytes());
            if child.bytes.start != span.bytes().start || child.key.is_none() && own != span.bytes() {
                // The rule is one of several in a text, where nothing can be escaped.
                let texts = meant.iter().map(|text| text.as_str().filter(|it| !it.contains(['"', '\'', '\\', '\n'])));
                let old = keeps_old.then(|| file.text.get(span.bytes()).filter(|old| !old.is_empty()));
                return Some(Splice::Put(
                    span.bytes(),
                    old.into_iter().chain(texts).collect::<Option<Vec<_>>>()?.join(","),
                ));
            }
            let bare = || if child.key.is_some() { written.find(": ").or(written.find([' ', '=', ':'])) } else { None };
            let length = quoted_length(written).or_else(bare).unwrap_or(written.len());
            (child.bytes.clone(), child.bytes.start..child.bytes.start + length, separator(file, parent, &child))
        }
    };
    let (before, after) = (&file.text[whole.start..words.start], &file.text[words.end..whole.end]);
    let old = keeps_old.then(|| file.text[whole.clone()].to_owned());
    let copies = meant.iter().map(|words| format!("{before}{}{after}", on_one_line(words)));
    Some(Splice::Put(whole, Vec::from_iter(old.into_iter().chain(copies)).join(&separator)))
}

pub(super) fn decide(file: &Parsed<'_>, span: Span, word: &str) -> Option<Splice> {
    let (_, child) = holder(file, &file.root, span).filter(|(_, child)| child.value.as_text() == Some("allow"))?;
    let value = child.value.span.bytes().start..child.bytes.end;
    Some(Splice::Put(value.clone(), file.text[value].replace("allow", word)))
}

/// Writes the member at `span` once more, after the one at `later`.
pub(super) fn copy_after(file: &Parsed<'_>, span: Span, later: Span) -> Option<Vec<Splice>> {
    let ((parent, child), (other_parent, other)) = (holder(file, &file.root, span)?, holder(file, &file.root, later)?);
    if !std::ptr::eq(parent, other_parent) || child.key.is_none() || other.bytes.start < child.bytes.end {
        return None;
    }
    let (copy, end) = (separator(file, parent, &other) + &file.text[child.bytes.clone()], other.bytes.end);
    // A comment after the later member stays on that one's line.
    let rest = file.text[end..].lines().next().unwrap_or_default();
    let has_comment = ["//", "#"].iter().any(|mark| rest.trim_start_matches([',', ' ', '\t']).starts_with(mark));
    Some(match (copy.trim_start_matches(','), file.comma_after(end)) {
        (line, _) if !has_comment || !line.starts_with('\n') => vec![Splice::insert(end, copy)],
        (line, Some(_)) => vec![Splice::insert(end + rest.len(), format!("{line},"))],
        (line, None) => {
            vec![Splice::insert(end, &copy[..copy.len() - line.len()]), Splice::insert(end + rest.len(), line)]
        }
    })
}

/// The innermost item or member that holds `span`, and its list or table.
fn holder<'n, 't>(file: &Parsed<'t>, node: &'n Node<'t>, span: Span) -> Option<(&'n Node<'t>, Child<'n, 't>)> {
    let child = file.children(node).into_iter().find(|child| child.bytes.contains(&span.bytes().start))?;
    holder(file, child.value, span).or(Some((node, child)))
}

/// What stands between `child` and a new one after it.
fn separator(file: &Parsed<'_>, parent: &Node<'_>, child: &Child<'_, '_>) -> String {
    let start = child.bytes.start;
    match (file.has_brackets(parent), indent_before(file.text, start)) {
        (true, Some(indent)) => format!(",\n{indent}"),
        (true, None) => ", ".to_owned(),
        (false, _) => format!("\n{}", file.text[..start].rsplit('\n').next().unwrap_or_default()),
    }
}

/// The list that follows `pattern` in a statement, or else its first one.
fn first_list(text: &str, statement: Range<usize>) -> Option<Range<usize>> {
    let from = statement.start + text.get(statement.clone())?.find("pattern").unwrap_or(0);
    let start = from + text[from..statement.end].find('[')?;
    let (mut depth, mut at) = (0, start);
    loop {
        let rest = text.get(at..statement.end)?;
        let letter = rest.chars().next()?;
        at += quoted_length(rest).unwrap_or(letter.len_utf8());
        match letter {
            '[' => depth += 1,
            ']' if depth == 1 => return Some(start..at),
            ']' => depth -= 1,
            '#' => return None,
            _ => {}
        }
    }
}
