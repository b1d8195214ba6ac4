//! The syntax tree of a shell line.

use std::borrow::Cow;
use std::ops::Range;

/// A parsed line.
#[derive(Debug, Default)]
pub struct Script<'a> {
    pub steps: Vec<Step<'a>>,
    /// Whether the whole line was understood. If not, the tree is only a good guess from the trouble on.
    pub complete: bool,
    /// Whether commands may be missing even so, because substitutions nest too deeply or in backquotes.
    pub abandoned: bool,
    pub has_comment: bool,
    /// The text of each here-document.
    pub documents: Vec<&'a str>,
}

/// One member of a list or a pipeline.
#[derive(Debug)]
pub struct Step<'a> {
    pub node: Node<'a>,
    /// As written, without the operator.
    pub source: &'a str,
    /// Whether a `!` stands before it.
    pub negated: bool,
    /// What joins it to the next step.
    pub then: Operator,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// `;`, a line end, or nothing.
    Sequence,
    And,
    Or,
    Pipe,
    /// `|&`
    PipeWithErrors,
    Background,
}

#[derive(Debug)]
pub enum Node<'a> {
    Simple(Simple<'a>),
    Block(Box<Block<'a>>),
}

/// Steps with a scope of their own.
#[derive(Debug)]
pub struct Block<'a> {
    pub scope: Scope,
    /// What `for` and `case` go over. A `for` has its variable and `in` first.
    pub items: Vec<Word<'a>>,
    /// The substitutions in those words, as a command that has no words.
    pub header: Simple<'a>,
    /// Conditions and branches alike, in the order in which they are written.
    pub steps: Vec<Step<'a>>,
    /// The redirections after it, as a command that has no words.
    pub footer: Simple<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Subshell,
    Group,
    If,
    While,
    For,
    Case,
    /// The substitutions in the text of a here-document.
    Document,
}

/// A simple command. It has no words if it only assigns or redirects.
#[derive(Debug, Default)]
pub struct Simple<'a> {
    /// As written, redirections included.
    pub source: &'a str,
    pub assignments: Vec<Word<'a>>,
    pub words: Vec<Word<'a>>,
    pub redirections: Vec<Redirection<'a>>,
    /// The steps of each command or process substitution in any of those.
    pub substitutions: Vec<Vec<Step<'a>>>,
    /// Whether it ends after something that was not understood.
    pub guessed: bool,
}

#[derive(Debug)]
pub struct Redirection<'a> {
    /// Without the number in front of it.
    pub operator: &'static str,
    pub target: Word<'a>,
    /// For a here-document, its place in [`Script::documents`].
    pub document: Option<usize>,
    /// How many of the command's words stand before it.
    pub after_words: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

#[derive(Clone, Debug, Default)]
pub struct Word<'a> {
    pub written: &'a str,
    /// Without quotes and backslashes. Expansions stay as written.
    pub value: Cow<'a, str>,
    /// The parts that the shell would replace, in the order in which they end.
    pub expansions: Vec<Expansion>,
}

#[derive(Clone, Debug)]
pub struct Expansion {
    pub kind: Expands,
    /// Its place in the word's value.
    pub at: Range<usize>,
    /// Whether it stands in double quotes, and so stays one word.
    pub quoted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expands {
    /// `$name` or `${…}`.
    Variable,
    /// `$(…)` or backquotes.
    Command,
    /// `<(…)` or `>(…)`.
    Process,
    Arithmetic,
    Glob,
    Braces,
    /// `$'…'` or `$"…"`, which have a plain value in bash, but not in every shell.
    Quotes,
}

impl<'a> Script<'a> {
    /// Every simple command, each before those that it contains.
    pub fn commands(&self) -> Vec<&Simple<'a>> {
        fn from_simple<'t, 'a>(simple: &'t Simple<'a>, found: &mut Vec<&'t Simple<'a>>) {
            found.extend((!simple.source.is_empty()).then_some(simple));
            simple.substitutions.iter().for_each(|steps| from_steps(steps, found));
        }
        fn from_steps<'t, 'a>(steps: &'t [Step<'a>], found: &mut Vec<&'t Simple<'a>>) {
            for step in steps {
                match &step.node {
                    Node::Simple(simple) => from_simple(simple, found),
                    Node::Block(block) => {
                        from_simple(&block.header, found);
                        from_steps(&block.steps, found);
                        from_simple(&block.footer, found);
                    }
                }
            }
        }
        let mut found = Vec::new();
        from_steps(&self.steps, &mut found);
        found
    }

    /// Whether it has only words, quotes and the operators `&&`, `||`, `;` and `|`.
    pub fn is_flat(&self) -> bool {
        let is_flat = |step: &Step<'_>| match &step.node {
            _ if step.negated || matches!(step.then, Operator::Background | Operator::PipeWithErrors) => false,
            Node::Simple(Simple { assignments, words, redirections, .. }) => {
                assignments.is_empty() && redirections.is_empty() && !words.iter().any(Word::expands)
            }
            Node::Block(_) => false,
        };
        self.complete && !self.has_comment && self.steps.iter().all(is_flat)
    }
}

impl Operator {
    pub fn is_pipe(self) -> bool {
        matches!(self, Self::Pipe | Self::PipeWithErrors)
    }
}

impl<'a> Simple<'a> {
    /// The redirections to and from files, other than `/dev/null`.
    pub fn files(&self) -> impl Iterator<Item = (Access, &Word<'a>)> {
        self.redirections.iter().filter_map(|redirection| Some((redirection.access()?, &redirection.target)))
    }
}

impl Redirection<'_> {
    /// What it does to the file that its target names, if that is one.
    pub fn access(&self) -> Option<Access> {
        let target = &self.target;
        let is_descriptor = !target.expands() && target.value.trim_end_matches('-').chars().all(|c| c.is_ascii_digit());
        match self.operator {
            "<<" | "<<-" | "<<<" => None,
            "<&" | ">&" if is_descriptor => None,
            _ if target.value == "/dev/null" => None,
            "<" | "<&" => Some(Access::Read),
            _ => Some(Access::Write),
        }
    }
}

impl Word<'_> {
    /// Whether the shell would replace part of it.
    pub fn expands(&self) -> bool {
        !self.expansions.is_empty()
    }

    pub fn has(&self, kind: Expands) -> bool {
        self.expansions.iter().any(|expansion| expansion.kind == kind)
    }
}
