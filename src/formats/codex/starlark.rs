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
    /// A string with an escape that Starlark refuses, as it is written.
    BadEscape(&'a str),
    Mark(char),
}

/// What Starlark takes for one line: brackets and backslashes continue it.
pub struct LogicalLine<'a> {
    pub span: Span,
    /// How many blocks it is inside.
    pub depth: usize,
    /// Empty only for a line that has nothing but a backslash.
    pub tokens: Vec<Token<'a>>,
}

#[derive(Default)]
pub struct StarlarkText<'a> {
    pub lines: Vec<LogicalLine<'a>>,
    /// Why Starlark refuses the file, where the cause is layout that the tokens do not show.
    pub bad_layout: Option<Problem>,
    /// Whether an indent has a lone carriage return, which Starlark skips.
    pub has_return_in_indent: bool,
}

/// With a space inside, each of these is a syntax error.
const OPERATORS: [&str; 18] =
    ["==", "!=", "<=", ">=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "//", "<<", ">>", "**", "->", ".."];

/// The problem is one for which Starlark refuses the file.
pub fn lines(text: &str) -> Result<StarlarkText<'_>, Problem> {
    let numbers = crate::input::Lines::new(text.as_bytes());
    let number = |rest: &str| numbers.at(text.len() - rest.len());
    let invalid = |rest: &str, cause: &str, remedy: &str| {
        Problem::new(format!("not valid Starlark: {cause}")).at_line(number(rest)).remedy(remedy)
    };
    let (mut source, mut indents, mut rest) = (StarlarkText::default(), Vec::new(), text);
    while !rest.is_empty() {
        let content = rest.trim_start_matches([' ', '\t', '\r']);
        let margin = &rest[..rest.len() - content.len()];
        source.has_return_in_indent |= margin.contains('\r');
        if content.is_empty() || content.starts_with(['#', '\n']) {
            rest = content.split_once('\n').map_or("", |(_, next)| next);
            continue;
        }
        let (start, indent) = (rest, margin.matches(' ').count());
        let mut note = |problem| source.bad_layout = source.bad_layout.take().or(Some(problem));
        let (mut tokens, mut open, mut end_of_token) = (Vec::new(), Vec::new(), 0);
        while let Some(c) = rest.chars().next().filter(|c| *c != '\n' || !open.is_empty()) {
            let word = &rest[..rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len())];
            let is_prefix = matches!(word, "" | "r" | "f" | "fr" | "b" | "br" | "rb");
            let count = tokens.len();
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
                '\r' if rest.len() > content.len() => 1,
                ' ' | '\n' => 1,
                '#' => {
                    let comment = rest.split('\n').next().unwrap_or_default();
                    if comment.contains('\r') {
                        let remedy = "save the file with LF or CRLF line ends";
                        note(invalid(rest, "the comment has a lone carriage return", remedy));
                    }
                    comment.len()
                }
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
            if tokens.len() > count {
                if end_of_token != rest.len() && belong_together(&tokens) {
                    note(invalid(rest, "an operator or a number has a space inside", "remove the space"));
                }
                end_of_token = rest.len() - length;
            }
            rest = &rest[length..];
        }
        if let Some((closer, place)) = open.pop() {
            return Err(invalid(place, &format!("a `{closer}` is missing"), "balance the brackets"));
        }
        if indent > 0 && indents.last().is_some_and(|inner| *inner > indent) && !indents.contains(&indent) {
            note(invalid(start, "the indent is that of no enclosing block", "line it up with its block"));
        }
        indents.retain(|outer| *outer < indent);
        indents.extend((indent > 0).then_some(indent));
        source.lines.push(LogicalLine {
            span: numbers.span(text.len() - start.len()..text.len() - rest.len()),
            depth: indents.len(),
            tokens,
        });
    }
    Ok(source)
}

/// Whether the last two tokens make sense only with nothing between them.
fn belong_together(tokens: &[Token<'_>]) -> bool {
    let is_number = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
    let is_mantissa = |word: &str| word.strip_suffix(['e', 'E']).is_some_and(|digits| digits.parse::<u128>().is_ok());
    match tokens {
        [.., Token::Mark(first), Token::Mark(second)] => OPERATORS.contains(&&*format!("{first}{second}")),
        [.., Token::Word(word), Token::Mark('.')] | [.., Token::Mark('.'), Token::Word(word)] => is_number(word),
        [.., Token::Word(word), Token::Mark('+' | '-')] | [.., Token::Word(word), Token::Mark('+' | '-'), _] => {
            is_mantissa(word)
        }
        _ => false,
    }
}

/// The string that `source` opens with after `prefix`, and its length. `None` if it does not end.
fn string<'a>(source: &'a str, prefix: &str) -> Option<(Token<'a>, usize)> {
    let opened = &source[prefix.len()..];
    let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| opened.starts_with(quote))?;
    let (mut characters, mut value) = (opened[quote.len()..].chars(), String::new());
    let (mut plain, mut has_valid_escapes) = (matches!(prefix, "" | "r"), true);
    while !characters.as_str().starts_with(quote) {
        match characters.next()? {
            '\n' if quote.len() == 1 => return None,
            '\\' if prefix == "r" => match characters.next()? {
                c @ ('"' | '\'') => value.push(c),
                c => value.extend(['\\', c]),
            },
            '\\' => has_valid_escapes &= escape(&mut characters, &mut value).is_some(),
            c => {
                plain &= c != '\r';
                value.push(c);
            }
        }
    }
    let length = source.len() - characters.as_str().len() + quote.len();
    let token = match () {
        () if plain && has_valid_escapes => Token::Text(value),
        () if has_valid_escapes || prefix.contains(['r', 'b']) => Token::Template(&source[..length]),
        () => Token::BadEscape(&source[..length]),
    };
    Some((token, length))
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
