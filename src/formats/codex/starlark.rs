//! Splits Starlark into lines of tokens. Nothing is run.

use std::str::Chars;

use crate::location::Span;
use crate::problem::Problem;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// A name, a keyword or a number.
    Word(&'a str),
    /// The value of a string literal.
    Text(String),
    /// A string that is not plain text, such as an f-string, as it is written.
    Template(&'a str),
    Mark(char),
}

/// What Starlark takes for one line: brackets and backslashes continue it.
pub struct LogicalLine<'a> {
    pub span: Span,
    /// How many blocks it is inside.
    pub depth: usize,
    /// Never empty.
    pub tokens: Vec<Token<'a>>,
}

/// The problem is one for which Starlark refuses the file.
pub fn lines(text: &str) -> Result<Vec<LogicalLine<'_>>, Problem> {
    let numbers = crate::input::Lines::new(text.as_bytes());
    let number = |rest: &str| numbers.at(text.len() - rest.len());
    let invalid = |rest: &str, cause: &str, remedy: &str| {
        Problem::new(format!("not valid Starlark: {cause}")).at_line(number(rest)).remedy(remedy)
    };
    let (mut lines, mut indents, mut rest) = (Vec::new(), Vec::new(), text);
    while !rest.is_empty() {
        let content = rest.trim_start_matches([' ', '\t']);
        if content.is_empty() || content.starts_with(['#', '\n']) {
            rest = content.split_once('\n').map_or("", |(_, next)| next);
            continue;
        }
        let (start, indent) = (rest, rest.len() - content.len());
        let (mut tokens, mut open) = (Vec::new(), Vec::new());
        while let Some(c) = rest.chars().next().filter(|c| *c != '\n' || !open.is_empty()) {
            let word = &rest[..rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len())];
            let is_prefix = matches!(word, "" | "r" | "f" | "fr" | "b" | "br" | "rb");
            let length = match c {
                _ if is_prefix && rest[word.len()..].starts_with(['"', '\'']) => {
                    let (token, length) =
                        string(rest, word).ok_or_else(|| invalid(rest, "a string does not end", "close its quotes"))?;
                    tokens.push(token);
                    length
                }
                _ if !word.is_empty() => {
                    tokens.push(Token::Word(word));
                    word.len()
                }
                ' ' | '\n' => 1,
                '#' => rest.find('\n').unwrap_or(rest.len()),
                '\\' if rest.starts_with("\\\n") => 2,
                '\t' => return Err(invalid(rest, "tabs are not allowed", "use spaces")),
                _ if !c.is_ascii_graphic() => {
                    return Err(invalid(rest, &format!("`{c}` is outside a string"), "retype it"));
                }
                ')' | ']' | '}' if open.pop().is_none_or(|(closer, _)| closer != c) => {
                    return Err(invalid(rest, &format!("this `{c}` closes nothing"), "balance the brackets"));
                }
                _ => {
                    open.extend("([{".find(c).and_then(|kind| ")]}".chars().nth(kind)).map(|closer| (closer, rest)));
                    tokens.push(Token::Mark(c));
                    1
                }
            };
            rest = &rest[length..];
        }
        if let Some((closer, place)) = open.pop() {
            return Err(invalid(place, &format!("a `{closer}` is missing"), "balance the brackets"));
        }
        indents.retain(|outer| *outer < indent);
        indents.extend((indent > 0).then_some(indent));
        lines.extend((!tokens.is_empty()).then(|| LogicalLine {
            span: numbers.span(text.len() - start.len()..text.len() - rest.len()),
            depth: indents.len(),
            tokens,
        }));
    }
    Ok(lines)
}

/// The string that `source` opens with after `prefix`, and its length. `None` if it does not end.
fn string<'a>(source: &'a str, prefix: &str) -> Option<(Token<'a>, usize)> {
    let opened = &source[prefix.len()..];
    let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| opened.starts_with(quote))?;
    let (mut characters, mut value) = (opened[quote.len()..].chars(), String::new());
    let mut plain = matches!(prefix, "" | "r");
    while !characters.as_str().starts_with(quote) {
        match characters.next()? {
            '\n' if quote.len() == 1 => return None,
            '\\' if prefix == "r" => match characters.next()? {
                c @ ('"' | '\'') => value.push(c),
                c => value.extend(['\\', c]),
            },
            '\\' => plain &= escape(&mut characters, &mut value).is_some(),
            c => {
                plain &= c != '\r';
                value.push(c);
            }
        }
    }
    let length = source.len() - characters.as_str().len() + quote.len();
    Some((if plain { Token::Text(value) } else { Token::Template(&source[..length]) }, length))
}

/// Reads what follows a backslash. `None` if that is not a valid escape.
fn escape(characters: &mut Chars<'_>, value: &mut String) -> Option<()> {
    let from_letter = characters.as_str();
    let letter = characters.next()?;
    let (digits, radix, count) = match letter {
        '\n' => return Some(()),
        'x' => (characters.as_str(), 16, 2),
        'u' => (characters.as_str(), 16, 4),
        'U' => (characters.as_str(), 16, 8),
        '0'..='7' => (from_letter, 8, from_letter.chars().take(3).take_while(|c| c.is_digit(8)).count()),
        _ => {
            match "abfnrtv\\\"'".find(letter) {
                Some(at) => value.extend("\x07\x08\x0c\n\r\t\x0b\\\"'".chars().nth(at)),
                None => value.extend(['\\', letter]),
            }
            return Some(());
        }
    };
    let (number, rest) =
        digits.split_at_checked(count).filter(|(number, _)| number.chars().all(|c| c.is_digit(radix)))?;
    value.push(char::from_u32(u32::from_str_radix(number, radix).ok()?)?);
    *characters = rest.chars();
    Some(())
}
