//! Values read as shell lines, and the globs that `command` matches against their commands.

use std::borrow::Cow;

use serde_json::Value;
use smallvec::{SmallVec, smallvec};

use super::pattern::{Case, Class, Expr};
use super::shell::{self, Simple, Word};
use super::{Argument, Certainty, Condition, Flag, Pattern, Reading, View};
use crate::problem::Problem;

/// A shell line, split.
#[derive(Debug)]
pub struct Line<'a> {
    pub whole: Cow<'a, str>,
    /// Never empty.
    pub commands: SmallVec<[Command<'a>; 1]>,
    /// See [`Flag::Risky`].
    pub risky: bool,
}

/// One command of a line: its [`View::Command`] and [`View::BareCommand`].
#[derive(Debug, Default)]
pub struct Command<'a> {
    pub text: Cow<'a, str>,
    pub bare: Option<String>,
}

impl<'a> Line<'a> {
    /// A line that is one command, with nothing to it but its text.
    pub fn single(text: impl Into<Cow<'a, str>>) -> Self {
        let whole = text.into();
        Self { commands: smallvec![Command { text: whole.clone(), bare: None }], whole, risky: false }
    }

    pub(super) fn read(&self, command: &Command<'a>, first: bool, reading: &mut Reading<'a>) {
        reading.flags.set(Flag::Risky, self.risky);
        reading.set(View::Command, command.text.clone());
        if let Some(bare) = &command.bare {
            reading.set(View::BareCommand, bare.clone());
        }
        if first && self.whole != command.text {
            reading.set(View::Line, self.whole.clone());
        }
    }
}

/// How the Trustline formats split a value. A command's text is its words with one space between them,
/// without redirections, and without quotes that do nothing.
pub(super) fn split(value: &Value) -> Option<Line<'_>> {
    match value {
        Value::String(line) => Some(split_line(line.trim_matches([' ', '\t', '\n']))),
        Value::Array(argv) => {
            let words: Vec<&str> = argv.iter().map(Value::as_str).collect::<Option<_>>()?;
            let mut line = Line::single(join(words.iter().map(|word| shell::quote(word))));
            line.commands[0].bare = bare(words, &line.whole);
            Some(line)
        }
        _ => None,
    }
}

fn split_line(line: &str) -> Line<'_> {
    let program = line.split(' ').next().unwrap_or_default();
    if is_plain_text(line) && !program.contains(['/', '=']) && !shell::RESERVED.contains(&program) {
        return Line::single(line);
    }
    let script = shell::parse(line);
    let unknown_program = |simple: &Simple<'_>| simple.words.first().is_some_and(|program| program.expands);
    let risky =
        !script.complete || script.commands.iter().any(|simple| !simple.files.is_empty() || unknown_program(simple));
    let found = script.commands.iter().filter(|simple| !simple.words.is_empty() || !simple.assignments.is_empty()).map(
        |simple| {
            let text = join(simple.assignments.iter().chain(&simple.words).map(tidy));
            Command { bare: bare(simple.words.iter().map(|word| &*word.value), &text), text: text.into() }
        },
    );
    let unsplit = (!script.complete).then(|| Command { text: line.into(), bare: None });
    let mut commands: SmallVec<_> = unsplit.into_iter().chain(found).collect();
    if commands.is_empty() {
        commands.push(Command::default());
    }
    Line { whole: line.into(), commands, risky }
}

/// Whether `text` is plain words with single spaces between them.
fn is_plain_text(text: &str) -> bool {
    let mut previous = '\0';
    text.chars().all(|c| std::mem::replace(&mut previous, c) != ' ' && c == ' ' || shell::is_plain(c))
}

fn tidy<'w>(word: &'w Word<'_>) -> &'w str {
    if word.expands || shell::quote(&word.value) != word.value { word.written } else { &word.value }
}

fn join(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut text = String::new();
    for (index, word) in words.into_iter().enumerate() {
        text.extend([if index == 0 { "" } else { " " }, word.as_ref()]);
    }
    text
}

/// The words with no assignments, quotes or program directory, unless that is `text` already.
fn bare<'w>(words: impl IntoIterator<Item = &'w str>, text: &str) -> Option<String> {
    let mut words = words.into_iter();
    let program = words.next()?.rsplit('/').next();
    Some(join(program.into_iter().chain(words))).filter(|bare| bare != text)
}

/// The characters that [`shell::is_plain`] accepts, within ASCII.
pub const PLAIN: Class = Class::of(&[('%', '%'), ('+', ':'), ('=', '='), ('@', 'Z'), ('_', '_'), ('a', 'z')]);

/// One value of `command`.
#[derive(Clone, Debug)]
pub struct CommandGlob {
    command: Pattern,
    /// What the bare form of a matching command must match too, where that can be told.
    bare: Option<Pattern>,
    /// The glob without its quotes, which is how a bare command would match it.
    unquoted: Pattern,
    /// The glob as written, for the whole line.
    line: Pattern,
    /// The plain text that the glob starts with, and what kind of glob the rest makes it.
    literal: String,
    shape: Shape,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Shape {
    Literal,
    Prefix,
    /// It could match across commands, or starts with a word such as `for` that is in no command.
    Other,
}

impl CommandGlob {
    pub fn parse(glob: &str) -> Result<Self, Problem> {
        let glob = glob.trim();
        let line = Pattern::checked(Expr::glob(glob))?;
        let (literal, rest) = glob.split_at(glob.find(|c| c != ' ' && !shell::is_plain(c)).unwrap_or(glob.len()));
        let program = glob.split(' ').next().unwrap_or_default();
        let shape = match rest {
            _ if shell::RESERVED.contains(&program.trim_end_matches('*')) => Shape::Other,
            "" => Shape::Literal,
            "*" => Shape::Prefix,
            _ => Shape::Other,
        };
        let plain = is_plain_text(&glob.replace('*', "x"));
        let known =
            if plain { glob.to_owned() } else { format!("{}*", literal.split("  ").next().unwrap_or_default()) };
        let bare = match program.rfind('/') {
            _ if program.contains('=') || !plain && !literal.contains(' ') => None,
            None if plain => Some(line.clone()),
            Some(_) if program.contains('*') => None,
            directory => Some(Pattern::new(Expr::glob(&known[directory.map_or(0, |end| end + 1)..]))),
        };
        let (command, unquoted) = match (!plain).then(|| tidied(glob)).flatten() {
            Some((tidy, unquoted)) => (Pattern::checked(tidy)?, Pattern::new(unquoted)),
            None => (line.clone(), line.clone()),
        };
        Ok(Self { command, bare, unquoted, line, literal: literal.to_owned(), shape })
    }

    pub(super) fn condition(&self, argument: &Argument, certainty: Certainty) -> Condition {
        let as_written = argument.matches(View::Command, self.command.clone());
        match certainty {
            // `ls*` must not pass `lsx/rm`, which runs a program called `rm`.
            Certainty::Sure => {
                let bare = self.bare.clone().map(|bare| argument.agrees(View::BareCommand, bare));
                Condition::all([as_written].into_iter().chain(bare))
            }
            Certainty::Possible => {
                Condition::any([as_written, argument.matches(View::BareCommand, self.unquoted.clone())])
            }
        }
    }

    /// The same for the whole line, which only denies see. Where some commands are excepted, a prefix does not
    /// apply: `git log && git log` starts with `git ` and is no `git log`, yet has nothing in it but those.
    pub(super) fn line_condition(&self, argument: &Argument, certainty: Certainty, has_exceptions: bool) -> Condition {
        let whole = argument.matches(View::Line, self.line.clone());
        match (certainty, self.shape) {
            (Certainty::Sure, _) => whole,
            (_, Shape::Literal) => Condition::NEVER,
            (_, Shape::Prefix) if has_exceptions || !self.literal.ends_with(' ') => Condition::NEVER,
            // The second part follows from the first. It is there for the prover, to whom views are unrelated.
            _ => Condition::all([whole, argument.matches(View::Command, Pattern::new(first_command(&self.literal)))]),
        }
    }
}

/// The first commands of the lines that start with `literal`, which is plain.
pub fn first_command(literal: &str) -> Expr {
    // Digits may turn out to number a redirection, which is no part of a command's text.
    let words = literal.trim_end_matches(|c: char| c.is_ascii_digit());
    let could_be =
        |reserved: &&str| words.split_once(' ').map_or(reserved.starts_with(words), |(first, _)| first == *reserved);
    if !is_plain_text(words) || shell::RESERVED.iter().any(could_be) {
        return Expr::anything();
    }
    match words.strip_suffix(' ') {
        Some(words) => Expr::sequence([Expr::text(words), Expr::glob(" *").optional()]),
        None => Expr::sequence([Expr::text(words), Expr::anything()]),
    }
}

/// A glob that is one command, spelled as [`split`] spells the commands that it is meant for, and with no quotes.
fn tidied(glob: &str) -> Option<(Expr, Expr)> {
    let script = shell::parse(glob);
    let [simple] = &script.commands[..] else { return None };
    let words = simple.assignments.iter().chain(&simple.words);
    if !script.complete || !glob.split_whitespace().eq(words.clone().flat_map(|word| word.written.split_whitespace())) {
        return None;
    }
    let unquoted = Expr::glob(&join(words.clone().map(|word| &word.value)));
    let spellings = words.flat_map(|word| {
        let could_be_plain =
            word.written != word.value && word.value.chars().all(|c| shell::is_plain(c) || "*?".contains(c));
        let unquoted = could_be_plain.then(|| Expr::glob_of(&word.value, Case::Exact, &PLAIN));
        [Expr::text(" "), Expr::either([Expr::glob(word.written)].into_iter().chain(unquoted))]
    });
    Some((Expr::sequence(spellings.skip(1)), unquoted))
}
