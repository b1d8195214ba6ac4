//! `${{ … }}`, which GitHub replaces before a step sees its text.

use std::ops::Range;

/// Stand around the number of a hidden expression. No shell gives them a meaning.
const MARKS: [char; 2] = ['\u{e000}', '\u{e001}'];

/// Where each expression stands in `text`, braces included.
fn places(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(start) = text[from..].find("${{").map(|at| from + at) {
        let mut is_quoted = false;
        let closing = text[start..].char_indices().find(|(at, c)| {
            is_quoted ^= *c == '\'';
            !is_quoted && text[start + at..].starts_with("}}")
        });
        from = closing.map_or(text.len(), |(at, _)| start + at + "}}".len());
        found.push(start..from);
    }
    found
}

/// What stands between the braces of each expression in `text`.
pub fn inside(text: &str) -> Vec<&str> {
    places(text).into_iter().map(|place| text[place][3..].trim_end_matches('}').trim()).collect()
}

/// `text` with something else in the place of each expression.
pub fn replace(text: &str, mut with: impl FnMut(&str) -> String) -> String {
    let (mut replaced, mut from) = (String::new(), 0);
    for place in places(text) {
        replaced.extend([&text[from..place.start], &with(&text[place.clone()])]);
        from = place.end;
    }
    replaced + &text[from..]
}

/// The names that follow `context` and a dot in an expression, such as those of secrets.
/// Where the context is used in another way, such as whole, the name is empty.
pub fn members<'e>(expression: &'e str, context: &str) -> Vec<&'e str> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    let code = expression.split('\'').step_by(2).flat_map(|code| code.split(|c| !is_name(c)));
    let paths = code.map(|path| path.strip_prefix("github.event.").filter(|_| context == "inputs").unwrap_or(path));
    let paths = paths.map(|path| path.split('.'));
    paths
        .filter_map(|mut path| path.next()?.eq_ignore_ascii_case(context).then(|| path.next().unwrap_or_default()))
        .collect()
}

/// The parts of a condition that must all hold, with single spaces and without needless parentheses.
pub fn conjuncts(condition: &str) -> Vec<String> {
    let condition = Vec::from_iter(condition.split_whitespace()).join(" ");
    let mut rest = match &inside(&condition)[..] {
        [only] if condition.starts_with("${{") && condition.ends_with("}}") => only,
        [] => condition.as_str(),
        // Text around an expression makes the condition always true.
        _ => return Vec::new(),
    };
    if rest.starts_with('(') && outermost(rest).nth(1).is_none() && rest.ends_with(')') {
        rest = rest[1..rest.len() - 1].trim();
    }
    let operators = |operator: &str| Vec::from_iter(outermost(rest).filter(|at| rest[*at..].starts_with(operator)));
    let ands = if operators("||").is_empty() { operators("&&") } else { Vec::new() };
    let (starts, ends) =
        ([0].into_iter().chain(ands.iter().map(|at| at + 2)), ands.iter().copied().chain([rest.len()]));
    starts.zip(ends).filter_map(|(start, end)| rest.get(start..end)).map(|part| part.trim().to_owned()).collect()
}

/// The offsets of the characters that stand in no quotes or parentheses. An opening parenthesis counts.
fn outermost(code: &str) -> impl Iterator<Item = usize> {
    let (mut depth, mut is_quoted) = (0_usize, false);
    code.char_indices().filter_map(move |(at, c)| {
        let is_outside = depth == 0 && !is_quoted;
        match c {
            '\'' => is_quoted = !is_quoted,
            '(' if !is_quoted => depth += 1,
            ')' if !is_quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_outside.then_some(at)
    })
}

/// A text whose expressions are each one plain word, so that it can be split as a shell would.
pub struct Hidden {
    pub text: String,
    expressions: Vec<String>,
}

impl Hidden {
    pub fn new(text: &str) -> Self {
        let mut expressions = Vec::new();
        let text = replace(&text.replace(MARKS, "\u{fffd}"), |expression| {
            expressions.push(expression.to_owned());
            format!("{}{}{}", MARKS[0], expressions.len() - 1, MARKS[1])
        });
        Self { text, expressions }
    }

    /// A piece of the text, with its expressions back in place.
    pub fn show(&self, piece: &str) -> String {
        let expression = |number: &str| self.expressions.get(number.parse::<usize>().ok()?).map(String::as_str);
        let parts = piece.split(MARKS).enumerate();
        parts.map(|(place, part)| Some(part).filter(|_| place % 2 == 1).and_then(expression).unwrap_or(part)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_condition_is_split_only_where_all_parts_must_hold() {
        assert_eq!(conjuncts("${{ (a && (b || c) &&\n d('&&')) }}"), ["a", "(b || c)", "d('&&')"]);
        assert_eq!(conjuncts("(a) && b || (c)"), ["(a) && b || (c)"]);
        assert!(conjuncts("${{ a }} && b").is_empty());
    }

    #[test]
    fn expressions_survive_hiding() {
        let text = "a ${{ format('}} {0}', secrets.B) }} c ${{ toJSON(secrets) }}";
        let hidden = Hidden::new(text);
        assert_eq!((hidden.text.split(' ').count(), hidden.show(&hidden.text)), (4, text.to_owned()));
        assert_eq!(Vec::from_iter(inside(text).iter().flat_map(|it| members(it, "secrets"))), ["B", ""]);
    }
}
