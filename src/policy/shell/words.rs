//! One word: its quotes, and the substitutions in it.

use super::{Parser, Word, is_plain};

fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}

impl<'a> Parser<'a> {
    pub(super) fn word(&mut self) -> Option<Word<'a>> {
        let start = self.rest;
        self.rest = self.rest.trim_start_matches(is_plain);
        let substitutes = |rest: &str| rest.starts_with("<(") || rest.starts_with(">(");
        let ended = |parser: &Self| parser.peek().is_none_or(ends_word) && !substitutes(parser.rest);
        if ended(self) {
            let written = self.since(start);
            return (!written.is_empty()).then_some(Word { written, value: written.into(), expands: false });
        }

        let (mut value, mut expands) = (self.since(start).to_owned(), false);
        while !ended(self) {
            let before = self.rest;
            match self.next()? {
                '\\' => value.extend(Some(self.next()?).filter(|c| *c != '\n')),
                '\'' => {
                    let (text, rest) = self.rest.split_once('\'')?;
                    value.push_str(text);
                    self.rest = rest;
                }
                '"' => expands |= self.quoted_text(Some('"'), &mut value)?,
                // These two quotes have a plain value in bash, but not in every shell.
                '$' if self.eat("'") => expands |= self.escaped_text(&mut value).map(|()| true)?,
                '$' if self.peek() == Some('"') => expands = true,
                opener @ ('$' | '`' | '<' | '>') => {
                    expands |= self.expansion(opener)?;
                    value.push_str(self.since(before));
                }
                c if c.is_control() => return None,
                c => {
                    let closes_braces = c == '}' && value.contains('{') && !value.ends_with('{');
                    expands = expands || matches!(c, '*' | '?') || c == ']' && value.contains('[') || closes_braces;
                    value.push(c);
                }
            }
        }
        Some(Word { written: self.since(start), value: value.into(), expands })
    }

    /// Text in which only `$`, backquotes and backslashes are special, up to `closer` or the end.
    /// Says whether any of it expands.
    pub(super) fn quoted_text(&mut self, closer: Option<char>, value: &mut String) -> Option<bool> {
        let mut expands = false;
        loop {
            let before = self.rest;
            match self.next() {
                next if next == closer => return Some(expands),
                None => return None,
                Some('\\') => match self.next()? {
                    '\n' => {}
                    c @ ('$' | '`' | '"' | '\\') => value.push(c),
                    c => value.extend(['\\', c]),
                },
                Some(opener @ ('$' | '`')) => {
                    expands |= self.expansion(opener)?;
                    value.push_str(self.since(before));
                }
                Some(c) => value.push(c),
            }
        }
    }

    /// The rest of `$'…'`.
    fn escaped_text(&mut self, value: &mut String) -> Option<()> {
        loop {
            let c = match self.next()? {
                '\'' => return Some(()),
                '\\' if self.eat("x") => self.code_point(16, 2)?,
                '\\' if self.eat("u") => self.code_point(16, 4)?,
                '\\' if self.peek()?.is_digit(8) => self.code_point(8, 3)?,
                '\\' => match self.next()? {
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    'e' => '\x1b',
                    c => Some(c).filter(|c| matches!(c, '\\' | '\'' | '"'))?,
                },
                c => c,
            };
            value.push(c);
        }
    }

    /// A character by its number. NUL would cut the word short, and a byte past 255 wraps round.
    fn code_point(&mut self, radix: u32, most_digits: usize) -> Option<char> {
        let (digits, rest) =
            self.rest.split_at(self.rest.chars().take(most_digits).take_while(|c| c.is_digit(radix)).count());
        self.rest = rest;
        u32::from_str_radix(digits, radix)
            .ok()
            .filter(|number| *number > 0 && (radix == 16 || *number < 256))
            .and_then(char::from_u32)
    }

    /// Consumes what `opener` began, and says whether it was an expansion rather than a lone `$`.
    fn expansion(&mut self, opener: char) -> Option<bool> {
        if opener == '`' {
            // Backslashes would have to be undone before the inside could be parsed.
            let (inside, rest) = self.rest.split_once('`').filter(|(inside, _)| !inside.contains('\\'))?;
            self.rest = rest;
            self.nested(Some(inside), |parser| parser.list(None))?;
        } else if opener == '$' && self.eat("((") {
            // Arithmetic evaluates the values of variables, and those can hold commands.
            let (sum, rest) = self.rest.split_once("))")?;
            sum.chars().all(|c| c.is_ascii_digit() || " +-*/%".contains(c)).then(|| self.rest = rest)?;
        } else if self.eat("(") {
            self.nested(None, |parser| parser.list(Some(')')))?;
        } else if self.eat("{") {
            let (inside, rest) = self.rest.split_once('}')?;
            let operation = inside.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
            let harmless = operation.is_empty()
                || [":-", ":+", ":?", "-", "#", "%", "/"].iter().any(|known| operation.starts_with(known));
            let plain = operation.chars().all(|c| is_plain(c) || " #*?~".contains(c));
            (harmless && plain && operation.len() < inside.len()).then(|| self.rest = rest)?;
        } else {
            return match self.peek() {
                Some('[') => None,
                Some('\\') if self.rest.starts_with("\\\n") => None,
                // The second `$` of `$$` opens nothing.
                Some('$') => self.next().map(|_| true),
                next => Some(next.is_some_and(|c| c.is_ascii_alphanumeric() || "_@*#?!-=~^".contains(c))),
            };
        }
        Some(true)
    }
}
