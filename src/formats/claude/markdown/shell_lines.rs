//! The commands in a skill's text, which run before the model reads it.

use std::ops::Range;

use super::fields::is_space;

/// Where each command stands in `body`, in the order of the text.
pub fn find(body: &str) -> Vec<Range<usize>> {
    let mut found = [fenced(body), inline(body)].concat();
    found.retain(|command| !body[command.clone()].trim().is_empty());
    found.sort_by_key(|command| command.start);
    found
}

/// From three backticks and `!`, wherever they stand, to the next three backticks.
fn fenced(body: &str) -> Vec<Range<usize>> {
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(opening) = body[from..].find("```!") {
        let start = from + opening + "```!".len();
        let Some(length) = body[start..].find("```") else { break };
        found.push(start..start + length);
        from = start + length + "```".len();
    }
    found
}

/// Between backticks, after a `!` that starts a word and is not itself within a span of code.
fn inline(body: &str) -> Vec<Range<usize>> {
    if !body.contains("!`") {
        return Vec::new();
    }
    let (text, mut found, mut from) = (without_code_spans(body), Vec::new(), 0);
    while let Some(mark) = text[from..].find("!`").map(|at| from + at) {
        from = mark + "!`".len();
        let length = text[from..].find('`').filter(|length| *length > 0);
        if let Some(length) = length.filter(|_| text[..mark].chars().next_back().is_none_or(is_space)) {
            found.push(from..from + length);
            from += length + 1;
        }
    }
    found
}

/// Blanks what stands between two backticks on one line, unless the first of them follows a `!` or another backtick.
fn without_code_spans(body: &str) -> String {
    let (mut text, mut from) = (String::with_capacity(body.len()), 0);
    while let Some(opening) = body[from..].find('`').map(|at| from + at) {
        let start = opening + 1;
        text.push_str(&body[from..start]);
        from = start;
        let end = body[start..].find(['`', '\n']).map(|length| start + length);
        if let Some(end) = end.filter(|end| *end > start && body[*end..].starts_with('`')) {
            match body[..opening].ends_with(['!', '`']) {
                true => text.push_str(&body[start..end]),
                false => text.push_str(&" ".repeat(end - start)),
            }
            text.push('`');
            from = end + 1;
        }
    }
    text + &body[from..]
}
