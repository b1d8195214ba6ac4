//! Lists of commands, and the blocks that hold them.

use super::{Block, Node, Operator, Parser, RESERVED, Scope, Simple, Step, is_name};

/// What may come next in a list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Expect {
    /// A command, or the end.
    Anything,
    /// A command, as after `&&`.
    Command,
    /// An operator, or the end.
    Operator,
}

const OPERATORS: [(&str, Operator); 6] = [
    ("&&", Operator::And),
    ("||", Operator::Or),
    ("|&", Operator::PipeWithErrors),
    ("|", Operator::Pipe),
    (";", Operator::Sequence),
    ("&", Operator::Background),
];

impl<'a> Parser<'a> {
    /// Adds steps up to one of `ends`, which it consumes and returns, or else up to the end of the input.
    pub(super) fn list(
        &mut self,
        steps: &mut Vec<Step<'a>>,
        ends: &[&'static str],
        mut expect: Expect,
    ) -> &'static str {
        let mut negated = false;
        loop {
            self.skip_blanks();
            if let Some(end) = self.end_of_list(ends, expect) {
                return end;
            }
            let start = self.rest;
            let node = match (self.peek(), expect) {
                (Some('#'), _) => {
                    self.script.has_comment = true;
                    self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
                    continue;
                }
                (Some('\n'), _) => {
                    self.next();
                    self.here_documents(steps);
                    expect = if expect == Expect::Command { expect } else { Expect::Anything };
                    continue;
                }
                (_, Expect::Operator) => {
                    expect = self.operator(steps);
                    continue;
                }
                (Some('('), _) => self.subshell(),
                _ => match self.reserved_word() {
                    Some("!") => {
                        (negated, expect) = (true, Expect::Command);
                        continue;
                    }
                    Some(word) => self.block(word),
                    None => Some(Node::Simple(self.simple_command())),
                },
            };
            match node.filter(|_| self.rest.len() < start.len()) {
                Some(node) => {
                    let source = self.since(start).trim_end_matches([' ', '\t']);
                    steps.push(Step { node, source, negated: std::mem::take(&mut negated), then: Operator::Sequence });
                    expect = Expect::Operator;
                }
                None => {
                    self.doubt();
                    if self.rest.len() == start.len() {
                        self.next();
                    }
                }
            }
        }
    }

    fn end_of_list(&mut self, ends: &[&'static str], expect: Expect) -> Option<&'static str> {
        if self.rest.is_empty() {
            self.require(ends.is_empty() && expect != Expect::Command && self.documents.is_empty());
            return Some("");
        }
        let word = if expect == Expect::Operator { "" } else { self.next_token() };
        let is_next = |end: &&&str| **end == word || end.starts_with([')', ';']) && self.rest.starts_with(**end);
        let end = *ends.iter().find(is_next)?;
        self.eat(end);
        self.require(end != ")" || expect != Expect::Command && self.documents.is_empty());
        Some(end)
    }

    fn operator(&mut self, steps: &mut [Step<'a>]) -> Expect {
        let Some((_, operator)) = OPERATORS.into_iter().find(|(token, _)| self.eat(token)) else {
            self.doubt();
            return Expect::Anything;
        };
        steps.last_mut().into_iter().for_each(|step| step.then = operator);
        if matches!(operator, Operator::Sequence | Operator::Background) { Expect::Anything } else { Expect::Command }
    }

    /// The input up to the next blank or operator.
    fn next_token(&self) -> &'a str {
        &self.rest[..self.rest.find(super::ends_word).unwrap_or(self.rest.len())]
    }

    fn reserved_word(&mut self) -> Option<&'a str> {
        Some(self.next_token()).filter(|word| RESERVED.contains(word) && self.eat(word))
    }

    fn subshell(&mut self) -> Option<Node<'a>> {
        self.next();
        // In bash `((` opens arithmetic.
        self.require(self.peek() != Some('('));
        let steps = self.nested(None, |parser, steps| _ = parser.list(steps, &[")"], Expect::Anything));
        Some(self.finish(Block { steps, ..Block::new(Scope::Subshell) }))
    }

    /// What a reserved word opens. `None` for one that is out of place or not understood.
    fn block(&mut self, opener: &str) -> Option<Node<'a>> {
        let scope = match opener {
            "{" => Scope::Group,
            "if" => Scope::If,
            "while" | "until" => Scope::While,
            "for" => Scope::For,
            "case" => Scope::Case,
            _ => return None,
        };
        let mut block = Block::new(scope);
        self.deeper(|parser| parser.body(&mut block));
        Some(self.finish(block))
    }

    fn body(&mut self, block: &mut Block<'a>) {
        let (mut ends, mut expect): (&[&str], _) = match block.scope {
            Scope::Case => return self.branches(block),
            Scope::If => (&["then"], Expect::Command),
            Scope::While => (&["do"], Expect::Command),
            Scope::For => {
                self.loop_header(block);
                (&["do"], Expect::Operator)
            }
            _ => (&["}"], Expect::Command),
        };
        loop {
            ends = match self.list(&mut block.steps, ends, expect) {
                "then" | "else" => &["elif", "else", "fi"],
                "elif" => &["then"],
                "do" => &["done"],
                _ => return,
            };
            expect = Expect::Command;
        }
    }

    fn loop_header(&mut self, block: &mut Block<'a>) {
        block.header = self.simple_command();
        block.items = std::mem::take(&mut block.header.words);
        // A variable in capitals may be `PATH`, or another that changes what later commands do.
        let harmless = |name: &str| is_name(name) && name.chars().any(|c| c.is_ascii_lowercase()) && name != "path";
        self.require(matches!(&block.items[..], [name, word, ..] if harmless(name.written) && word.written == "in"));
    }

    /// The inside of a `case`. Shells disagree on its details, so its commands are found but not relied on.
    fn branches(&mut self, block: &mut Block<'a>) {
        self.doubt();
        let outer = std::mem::take(&mut self.substitutions);
        loop {
            self.rest = self.rest.trim_start_matches([' ', '\t', '\n', '(', '|', ';', '&']);
            if self.rest.is_empty() || self.next_token() == "esac" && self.eat("esac") {
                break;
            } else if self.eat(")") {
                if self.list(&mut block.steps, &[";;", ";&", "esac"], Expect::Anything) == "esac" {
                    break;
                }
            } else {
                let word = self.word();
                if word.written.is_empty() {
                    self.next();
                }
                block.items.push(word);
            }
        }
        block.header.substitutions = std::mem::replace(&mut self.substitutions, outer);
    }

    /// Reads the redirections that follow a block.
    fn finish(&mut self, mut block: Block<'a>) -> Node<'a> {
        self.skip_blanks();
        if self.redirection_operator().is_some() {
            block.footer = self.simple_command();
            self.require(block.footer.words.is_empty() && block.footer.assignments.is_empty());
        }
        Node::Block(Box::new(block))
    }
}

impl Block<'_> {
    pub(super) fn new(scope: Scope) -> Self {
        Self { scope, items: Vec::new(), header: Simple::default(), steps: Vec::new(), footer: Simple::default() }
    }
}
