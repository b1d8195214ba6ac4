//! How our own formats read a shell line, in one pass over its tree.
//!
//! Allows see each command as it is written. Denies also see its *spellings*: the command with its expansions as
//! holes, without its directory, and whatever it has another program run. Each spelling makes a part of its own, and so
//! does each *chain*, which is a spelling and the steps that follow it.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;

use super::holes::{self, Expanded, TEXT, has_hole};
use super::runs::{Run, may_wrap, runs_of};
use super::{Line, Part};
use crate::policy::shell::{self, Expands, Node, Script, Simple, Step, Word, join};
use crate::policy::{Flag, View};

/// How far wrappers within wrappers are followed.
const MAX_DEPTH: usize = 16;

pub fn split(value: &Value) -> Option<Line<'_>> {
    match value {
        Value::String(line) => Some(split_line(line.trim_matches([' ', '\t', '\n']))),
        Value::Array(argv) => Some(split_argv(&argv.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?)),
        _ => None,
    }
}

fn split_line(line: &str) -> Line<'_> {
    let (program, rest) = line.split_once(' ').unwrap_or((line, ""));
    let is_ordinary = !program.contains(['/', '=']) && !shell::RESERVED.contains(&program);
    if is_ordinary && shell::is_plain_text(line) && !may_wrap(program, rest) {
        return Line::single(line);
    }
    let (script, mut walk) = (shell::parse(line), Walk::new(line));
    if !script.complete {
        walk.commands.push(Part::new(line));
        walk.spell(String::new());
    }
    walk.script(&script, None);
    walk.risky |= !script.complete;
    walk.finish(line.into(), Some(line))
}

fn split_argv<'a>(argv: &[&str]) -> Line<'a> {
    let text = join(argv.iter().map(|word| shell::quote(word)));
    let mut walk = Walk::new(&text);
    walk.add_command(text.clone(), argv.iter().copied());
    walk.words(argv.iter().map(|word| Expanded::literal(word)).collect(), None);
    walk.finish(text.into(), None)
}

/// One way to write a command.
pub(super) struct Spelling {
    /// The place of the written command that it belongs to.
    pub command: usize,
    pub text: String,
    /// Each chain that starts with it.
    pub chains: Vec<String>,
    /// Where the line has the pipeline that starts with it.
    pub pipeline: Option<Range<usize>>,
}

pub(super) struct Walk<'a> {
    /// The commands as they are written.
    commands: Vec<Part<'a>>,
    pub spellings: Vec<Spelling>,
    /// The address of the line, from which the places of its steps are counted.
    pub start: usize,
    /// How many wrappers the walk is inside.
    pub depth: usize,
    /// How many more bytes the spellings may take. It keeps the work in proportion to the line.
    room: usize,
    risky: bool,
    /// Whether some of the line could not be followed.
    lost: bool,
}

impl<'a> Walk<'a> {
    fn new(line: &str) -> Self {
        let (commands, spellings, room) = (Vec::new(), Vec::new(), (1 << 22) + 64 * line.len());
        Self { commands, spellings, start: line.as_ptr().addr(), depth: 0, room, risky: false, lost: false }
    }

    /// Takes room for one more part of a command, with this much text of its own.
    pub fn has_room_for(&mut self, command: usize, length: usize) -> bool {
        let left = self.room.checked_sub(length + self.commands[command].command().len());
        (self.room, self.lost) = (left.unwrap_or(0), self.lost || left.is_none());
        left.is_some()
    }

    fn spell(&mut self, text: String) {
        let command = self.commands.len() - 1;
        if self.has_room_for(command, text.len()) {
            self.spellings.push(Spelling { command, text, chains: Vec::new(), pipeline: None });
        }
    }

    fn script(&mut self, script: &Script<'_>, input: Option<&str>) {
        self.lost |= script.abandoned;
        self.steps(&script.steps, script, input);
    }

    /// `input` is the text of the here-document or here-string that the steps inherit.
    fn steps(&mut self, steps: &[Step<'_>], script: &Script<'_>, input: Option<&str>) {
        let mut spelled = Vec::with_capacity(steps.len());
        for step in steps {
            let first = self.spellings.len();
            match &step.node {
                Node::Simple(simple) => self.simple(simple, script, input),
                Node::Block(block) => {
                    self.simple(&block.header, script, input);
                    self.steps(&block.steps, script, input_of(&block.footer, script).or(input));
                    self.simple(&block.footer, script, input);
                }
            }
            spelled.push(first..self.spellings.len());
        }
        (1..steps.len()).for_each(|next| self.chain(&steps[next - 1..], &spelled[next - 1..]));
    }

    fn simple(&mut self, simple: &Simple<'_>, script: &Script<'_>, input: Option<&str>) {
        let program = simple.words.first();
        if self.depth == 0 {
            self.risky |= simple.files().next().is_some() || program.is_some_and(Word::expands);
            // Which program that is would depend on where the expansion puts its slash.
            let hides_slash = |word: &Word<'_>| word.has(Expands::Braces) && word.value.contains('/');
            let in_expansion =
                |word: &Word<'_>| word.expansions.iter().any(|one| word.value[one.at.clone()].contains('/'));
            self.lost |= program.is_some_and(|program| hides_slash(program) || in_expansion(program));
        }
        if program.is_some() || !simple.assignments.is_empty() {
            if self.depth == 0 {
                let text = join(simple.assignments.iter().chain(&simple.words).map(tidy));
                self.add_command(text, simple.words.iter().map(|word| &*word.value));
            }
            let words: Vec<Expanded> = simple.words.iter().flat_map(Expanded::all_of).collect();
            if !simple.assignments.is_empty() || words.is_empty() {
                let assigned = simple.assignments.iter().map(|word| Expanded::literal(&word.value));
                self.spell(holes::join(&assigned.chain(words.iter().cloned()).collect::<Vec<_>>()));
            }
            self.words(words, input_of(simple, script).or(input));
        }
        simple.substitutions.iter().for_each(|steps| self.steps(steps, script, input));
    }

    fn add_command<'w>(&mut self, text: String, mut words: impl Iterator<Item = &'w str>) {
        let program = words.next().and_then(|program| program.rsplit('/').next());
        let bare = program.map(|program| join([program].into_iter().chain(words))).filter(|bare| *bare != text);
        self.commands.push(Part::new(text).with(View::BareCommand, bare));
    }

    /// Spells a command, and what it runs.
    fn words(&mut self, mut words: Vec<Expanded>, input: Option<&str>) {
        let Some(program) = words.first().cloned() else { return };
        // Outside a wrapper, such a program makes the line risky instead.
        if program.splits && self.depth > 0 || program.may_vanish() {
            return self.spell(TEXT.into());
        }
        if let Some((directory, name)) = program.text.rsplit_once('/') {
            if !directory.contains(' ') && !has_hole(directory) {
                self.spell(holes::join(&words));
            }
            name.clone_into(&mut words[0].text);
        }
        self.spell(holes::join(&words));
        self.depth += 1;
        for run in runs_of(&words) {
            match run {
                _ if self.depth > MAX_DEPTH || self.room == 0 => self.lost = true,
                Run::Command(words) => self.words(words, input),
                Run::Line(line) => self.inner_line(&line, input),
                Run::Input => input.into_iter().for_each(|line| self.inner_line(line, None)),
                Run::Anything => self.spell(TEXT.into()),
            }
        }
        self.depth -= 1;
    }

    fn inner_line(&mut self, line: &str, input: Option<&str>) {
        if self.has_room_for(self.commands.len() - 1, line.len()) {
            self.script(&shell::parse(line), input);
        }
    }

    fn finish(self, whole: Cow<'a, str>, line: Option<&'a str>) -> Line<'a> {
        let mut parts = Vec::new();
        for Spelling { command: place, text, chains, pipeline } in self.spellings {
            let command = &self.commands[place];
            let written = if place == 0 { line } else { line.zip(pipeline).and_then(|(line, place)| line.get(place)) };
            let is_new =
                !chains.is_empty() || !text.is_empty() && command.views.iter().all(|(_, known)| *known != text);
            let part = (command.clone())
                .with(View::Line, written.filter(|written| *written != command.command()))
                .with(View::Expanded, has_hole(&text).then(|| text.clone()))
                .with(View::Inner, is_new.then_some(text));
            parts.extend(chains.is_empty().then(|| part.clone()));
            parts.extend(chains.into_iter().map(|chain| part.clone().with(View::Chain, Some(chain))));
        }
        if self.lost {
            let anything = Some(TEXT.to_string());
            parts.push(Part::new("").with(View::Inner, anything.clone()).with(View::Expanded, anything));
        }
        Line::new(whole, parts).flagged(Flag::Risky, self.risky || self.lost)
    }
}

/// A word without quotes that do nothing.
fn tidy<'w>(word: &'w Word<'_>) -> &'w str {
    if word.expands() || shell::quote(&word.value) != word.value { word.written } else { &word.value }
}

/// The text of the command's here-document or here-string.
fn input_of<'t>(simple: &'t Simple<'_>, script: &'t Script<'_>) -> Option<&'t str> {
    simple.redirections.iter().rev().find_map(|redirection| match redirection.document {
        Some(place) => Some(script.documents[place]),
        None => (redirection.operator == "<<<").then_some(&*redirection.target.value),
    })
}
