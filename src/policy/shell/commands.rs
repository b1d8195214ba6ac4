//! Simple commands, their redirections and here-documents.

use std::borrow::Cow;

use super::{Block, Node, Operator, Parser, Redirection, Scope, Simple, Step, Word, is_name};

/// A here-document whose text is still to come.
pub(super) struct HereDocument<'a> {
    /// Its place in the script's documents.
    place: usize,
    end: Cow<'a, str>,
    /// Whether the shell leaves its text alone.
    quoted: bool,
    strip_tabs: bool,
}

impl<'a> Parser<'a> {
    pub(super) fn simple_command(&mut self) -> Simple<'a> {
        let (start, outer) = (self.rest, std::mem::take(&mut self.substitutions));
        let mut command = Simple::default();
        loop {
            self.skip_blanks();
            if let Some((operator, rest)) = self.redirection_operator() {
                self.rest = rest;
                command.redirections.push(self.redirection(operator, command.words.len()));
            } else if matches!(self.peek(), None | Some('\n' | ';' | '&' | '|' | '(' | ')' | '#')) {
                // A `(` here starts a function or an array.
                self.require(self.peek() != Some('(') && !command.source.is_empty());
                command.substitutions = std::mem::replace(&mut self.substitutions, outer);
                return Simple { guessed: !self.script.complete, ..command };
            } else {
                let word = self.word();
                let assigns = word.written.split_once('=').is_some_and(|(name, _)| is_name(name.trim_end_matches('+')));
                if assigns && command.words.is_empty() { &mut command.assignments } else { &mut command.words }
                    .push(word);
            }
            command.source = self.since(start);
        }
    }

    /// The redirection operator that the input opens with, and what follows it.
    pub(super) fn redirection_operator(&self) -> Option<(&'static str, &'a str)> {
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

    fn redirection(&mut self, operator: &'static str, after_words: usize) -> Redirection<'a> {
        self.skip_blanks();
        let target = if self.peek() == Some('#') { Word::default() } else { self.word() };
        self.require(!target.written.is_empty());
        let document = matches!(operator, "<<" | "<<-").then(|| {
            self.require(!target.expands() && !target.written.contains('\n'));
            let (place, quoted) = (self.script.documents.len(), target.written != target.value);
            self.documents.push(HereDocument {
                place,
                end: target.value.clone(),
                quoted,
                strip_tabs: operator == "<<-",
            });
            self.script.documents.push("");
            place
        });
        Redirection { operator, target, document, after_words }
    }

    /// Reads the documents that start at this line, and adds a step for the substitutions in each.
    pub(super) fn here_documents(&mut self, steps: &mut Vec<Step<'a>>) {
        for document in std::mem::take(&mut self.documents) {
            let source = self.text_of(&document);
            self.script.documents[document.place] = source;
            if document.quoted {
                continue;
            }
            let outer = std::mem::take(&mut self.substitutions);
            self.nested(Some(source), |parser, _| parser.quoted_text(None, &mut Word::default()));
            let mut block = Block::new(Scope::Document);
            block.header.substitutions = std::mem::replace(&mut self.substitutions, outer);
            if !block.header.substitutions.is_empty() {
                let then = steps.last().map_or(Operator::Sequence, |step| step.then);
                steps.push(Step { node: Node::Block(Box::new(block)), source, negated: false, then });
            }
        }
    }

    fn text_of(&mut self, document: &HereDocument<'a>) -> &'a str {
        let start = self.rest;
        loop {
            let text = self.since(start);
            if self.rest.is_empty() {
                self.doubt();
                return text;
            }
            let (line, after) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
            let line = if document.strip_tabs { line.trim_start_matches('\t') } else { line };
            // Shells differ on a continued line, and on an end marker that runs into a substitution's `)`.
            let runs_on = self.is_nested && line.strip_prefix(&*document.end).is_some_and(|more| more.contains(')'));
            self.require((document.quoted || !line.ends_with('\\')) && !runs_on);
            self.rest = after;
            if line == document.end {
                return text;
            }
        }
    }
}
