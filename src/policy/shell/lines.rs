//! Lists of commands, and redirections.

use std::borrow::Cow;

use super::{Access, Parser, RESERVED, Simple, Word};

pub struct HereDocument<'a> {
    end: Cow<'a, str>,
    /// Whether the shell leaves its text alone.
    quoted: bool,
    strip_tabs: bool,
}

/// What may come next in a list.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Expect {
    /// A command, or the end.
    Anything,
    /// A command, as after `&&`.
    Command,
    /// An operator, or the end.
    Operator,
}

fn is_name(text: &str) -> bool {
    !text.starts_with(|c: char| c.is_ascii_digit())
        && !text.is_empty()
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

impl<'a> Parser<'a> {
    /// Commands up to `closer`, which it consumes, or else up to the end of the input.
    pub(super) fn list(&mut self, closer: Option<char>) -> Option<()> {
        // The word that must continue each construct that is open.
        let mut open: Vec<&'static str> = Vec::new();
        let mut expect = Expect::Anything;
        loop {
            self.skip_blanks();
            expect = match (self.peek(), expect) {
                (next, _) if next == closer => {
                    self.next();
                    return (expect != Expect::Command && open.is_empty() && self.documents.is_empty()).then_some(());
                }
                (None | Some(')'), _) => return None,
                (Some('#'), _) => {
                    self.script.flat = false;
                    self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
                    expect
                }
                (Some('\n'), _) => {
                    self.next();
                    self.here_documents()?;
                    if expect == Expect::Command { expect } else { Expect::Anything }
                }
                (_, Expect::Operator) => self.operator()?,
                (Some('('), _) => {
                    self.next();
                    (self.peek() != Some('(')).then_some(())?;
                    self.nested(None, |parser| parser.list(Some(')')))?;
                    self.redirections_of_group()?
                }
                _ => match self.reserved_word() {
                    Some(word) => self.construct(word, &mut open)?,
                    None => self.simple_command().map(|_| Expect::Operator)?,
                },
            };
        }
    }

    fn operator(&mut self) -> Option<Expect> {
        self.script.flat &=
            !self.rest.starts_with("|&") && (!self.rest.starts_with('&') || self.rest.starts_with("&&"));
        if ["&&", "||", "|&", "|"].into_iter().any(|operator| self.eat(operator)) {
            return Some(Expect::Command);
        }
        (self.eat(";") || self.eat("&")).then_some(Expect::Anything)
    }

    fn reserved_word(&mut self) -> Option<&'a str> {
        let end = self.rest.find([' ', '\t', '\n', ';', '&', '|', '(', ')', '<', '>']).unwrap_or(self.rest.len());
        let (word, rest) = self.rest.split_at(end);
        RESERVED.contains(&word).then(|| {
            self.rest = rest;
            word
        })
    }

    fn construct(&mut self, word: &str, open: &mut Vec<&'static str>) -> Option<Expect> {
        self.script.flat = false;
        let (continues, then) = match word {
            "!" => return Some(Expect::Command),
            "if" => (None, Some("then")),
            "while" | "until" | "for" => (None, Some("do")),
            "{" => (None, Some("}")),
            "then" => (Some("then"), Some("fi")),
            "elif" => (Some("fi"), Some("then")),
            "else" => (Some("fi"), Some("fi")),
            "do" => (Some("do"), Some("done")),
            "fi" | "done" | "}" => (Some(word), None),
            _ => return None,
        };
        if continues.is_some() && open.pop() != continues {
            return None;
        }
        open.extend(then);
        match (word, then) {
            ("for", _) => self.loop_header(),
            (_, Some(_)) => Some(Expect::Command),
            (_, None) => self.redirections_of_group(),
        }
    }

    fn loop_header(&mut self) -> Option<Expect> {
        let header = self.simple_command()?;
        let words = std::mem::take(&mut self.script.commands[header].words);
        // A variable in capitals may be `PATH`, or another that changes what later commands do.
        let harmless = |name: &str| is_name(name) && name.chars().any(|c| c.is_ascii_lowercase()) && name != "path";
        matches!(&words[..], [name, keyword, ..] if harmless(name.written) && keyword.written == "in")
            .then_some(Expect::Operator)
    }

    fn redirections_of_group(&mut self) -> Option<Expect> {
        self.skip_blanks();
        if self.redirection_operator().is_some() {
            let holder = self.simple_command()?;
            let Simple { words, assignments, .. } = &self.script.commands[holder];
            (words.is_empty() && assignments.is_empty()).then_some(())?;
        }
        Some(Expect::Operator)
    }

    /// Adds the command to the script, and returns its place there.
    fn simple_command(&mut self) -> Option<usize> {
        let (start, place) = (self.rest, self.script.commands.len());
        self.script.commands.push(Simple::default());
        let mut source = "";
        loop {
            self.skip_blanks();
            if let Some((operator, rest)) = self.redirection_operator() {
                self.rest = rest;
                let file = self.redirection(operator)?;
                self.script.commands[place].files.extend(file);
            } else if matches!(self.peek(), None | Some('\n' | ';' | '&' | '|' | ')' | '#')) {
                self.script.commands[place].source = source;
                return (!source.is_empty()).then_some(place);
            } else {
                let word = self.word()?;
                self.script.flat &= !word.expands;
                let command = &mut self.script.commands[place];
                let assigned =
                    word.written.split_once('=').is_some_and(|(name, _)| is_name(name.trim_end_matches('+')));
                if assigned && command.words.is_empty() {
                    self.script.flat = false;
                    command.assignments.push(word);
                } else {
                    command.words.push(word);
                }
            }
            source = self.since(start);
        }
    }

    /// The redirection operator that the input opens with, and what follows it.
    fn redirection_operator(&self) -> Option<(&'static str, &'a str)> {
        let text = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        if !text.starts_with(['<', '>', '&']) || text.starts_with("<(") || text.starts_with(">(") {
            return None;
        }
        let numbered = text.len() < self.rest.len();
        let operators = ["&>>", "&>", "<<<", "<<-", "<<", "<&", "<>", "<", ">>", ">&", ">|", ">"];
        operators
            .into_iter()
            .skip(if numbered { 2 } else { 0 })
            .find_map(|operator| Some((operator, text.strip_prefix(operator)?)))
    }

    /// Reads the operator's target. The inner value is the file that it reaches, if any.
    fn redirection(&mut self, operator: &str) -> Option<Option<(Access, Word<'a>)>> {
        self.script.flat = false;
        self.skip_blanks();
        (self.peek() != Some('#')).then_some(())?;
        let target = self.word()?;
        let is_descriptor = !target.expands && target.value.trim_end_matches('-').chars().all(|c| c.is_ascii_digit());
        Some(match operator {
            "<<" | "<<-" => {
                (!target.expands && !target.written.contains('\n')).then_some(())?;
                let quoted = target.written != target.value;
                self.documents.push(HereDocument { end: target.value, quoted, strip_tabs: operator == "<<-" });
                None
            }
            "<<<" => None,
            "<&" | ">&" if is_descriptor => None,
            _ if target.value == "/dev/null" => None,
            "<" | "<&" => Some((Access::Read, target)),
            _ => Some((Access::Write, target)),
        })
    }

    fn here_documents(&mut self) -> Option<()> {
        for document in std::mem::take(&mut self.documents) {
            let start = self.rest;
            let body = loop {
                let (line, after) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
                let line = if document.strip_tabs { line.trim_start_matches('\t') } else { line };
                let body = self.since(start);
                // Shells differ on a continued line, and on an end marker that runs into a substitution's `)`.
                let runs_on =
                    self.depth > 0 && line.strip_prefix(&*document.end).is_some_and(|more| more.contains(')'));
                if self.rest.is_empty() || !document.quoted && line.ends_with('\\') || runs_on {
                    return None;
                }
                self.rest = after;
                if line == document.end {
                    break body;
                }
            };
            if !document.quoted {
                self.nested(Some(body), |parser| parser.quoted_text(None, &mut String::new()).map(drop))?;
            }
        }
        Some(())
    }
}
