//! One pass over a line's tree, which finds its commands and files.

use super::files::{self, File};
use super::spellings::{self, Texts};
use super::syntax::{self, Assigned, Grasp};
use super::{VARIABLES, is_special, read_only};
use crate::policy::command::Line;
use crate::policy::shell::{self, Expands, Node, Operator, Scope, Simple, Step, Word};
use crate::policy::{Flag, Flags};

pub fn split(line: &str) -> Line<'_> {
    let whole = line.trim();
    if syntax::plain_program(whole).is_some_and(|program| !is_special(program, |entry| whole.starts_with(entry.name))) {
        return Line::single(whole).flagged(Flag::Coverable, true).flagged(Flag::CoveredAsLine, true);
    }
    let script = shell::parse(whole);
    let mut walk = Walk { line: whole, grasp: syntax::of_text(whole, &script), ..Walk::default() };
    walk.steps(&script.steps);
    Line::new(whole, walk.into_parts(&script.steps))
}

/// A command, as far as it can be told without the rest of its line.
pub struct Command {
    pub texts: Texts,
    /// What only denies and asks see.
    pub disguises: Vec<String>,
    pub files: Vec<File>,
    pub flags: Flags,
    pub changes_directory: bool,
    /// Whether the program refuses to follow it into another directory.
    pub must_stay: bool,
}

#[derive(Default)]
pub struct Walk<'a> {
    pub line: &'a str,
    pub commands: Vec<Command>,
    assigned: Assigned,
    pub grasp: Grasp,
    /// Whether the program gives up before it looks at where the files lie. It still holds them against denies.
    pub skips_places: bool,
}

impl Walk<'_> {
    fn worsen(&mut self, grasp: Grasp) {
        self.grasp = self.grasp.max(grasp);
    }

    /// What follows `source` in the line, of which it is a slice.
    fn after(&self, source: &str) -> &str {
        let end = (source.as_ptr().addr() + source.len()).wrapping_sub(self.line.as_ptr().addr());
        self.line.get(end..).unwrap_or_default()
    }

    fn steps(&mut self, steps: &[Step<'_>]) {
        for step in steps {
            let ends_a_line = step.then == Operator::Sequence
                && self.after(step.source).trim_start_matches([' ', ';']).starts_with('\n');
            self.worsen(if step.negated || ends_a_line { Grasp::Intricate } else { Grasp::Plain });
            self.worsen(if step.then == Operator::Background { Grasp::Refused } else { Grasp::Plain });
            let block = match &step.node {
                Node::Simple(simple) => {
                    self.simple(simple);
                    continue;
                }
                Node::Block(block) => block,
            };
            let is_one_list = block.steps.iter().rev().skip(1).all(|step| step.then != Operator::Sequence);
            self.worsen(match block.scope {
                _ if !block.footer.source.is_empty() => Grasp::Opaque,
                Scope::If | Scope::While | Scope::For => Grasp::Intricate,
                Scope::Subshell if is_one_list => Grasp::Refused,
                _ => Grasp::Opaque,
            });
            self.skips_places |= block.scope == Scope::Subshell;
            block.items.iter().for_each(|item| self.worsen(syntax::of_assignment(item, &self.assigned)));
            self.substitutions(&block.header);
            self.steps(&block.steps);
        }
    }

    fn substitutions(&mut self, simple: &Simple<'_>) {
        simple.substitutions.iter().filter(|steps| !syntax::is_message(steps)).for_each(|steps| self.steps(steps));
    }

    fn simple(&mut self, simple: &Simple<'_>) {
        let befores = [""].into_iter().chain(simple.words.iter().map(|word| word.written));
        let words =
            simple.words.iter().zip(befores).map(|(word, before)| syntax::of_word(word, before, &self.assigned));
        let assignments = simple.assignments.iter().map(|word| syntax::of_assignment(word, &self.assigned));
        let rest = self.after(simple.source);
        let redirections =
            simple.redirections.iter().map(|each| syntax::of_redirection(each, simple, rest, &self.assigned));
        self.grasp = words.chain(assignments).chain(redirections).fold(self.grasp, Grasp::max);

        match simple.words.first() {
            Some(program) => {
                self.worsen(if program.has(Expands::Variable) || program.has(Expands::Command) {
                    Grasp::Doubtful
                } else {
                    Grasp::Plain
                });
                self.command(simple);
            }
            None if simple.assignments.len() > 1 => self.worsen(Grasp::Opaque),
            None => {}
        }
        let exports = simple.words.first().is_some_and(|program| program.written == "export");
        let set = if exports { &simple.words[1..] } else { &simple.assignments[..] };
        for word in set.iter().filter(|_| exports || simple.words.is_empty()) {
            let Some((name, value)) = word.value.split_once('=') else { continue };
            self.worsen(if VARIABLES.sensitive.has(name) && !exports { Grasp::Opaque } else { Grasp::Plain });
            // Only the latest few are kept, so that a long line stays quick.
            self.assigned.drain(..self.assigned.len().saturating_sub(63));
            self.assigned.push((name.to_owned(), (!word.expands()).then(|| value.to_owned())));
        }
        self.substitutions(simple);
    }

    /// The word's value, with a variable that opens it put in if the program knows it.
    fn value(&self, word: &Word<'_>) -> String {
        let first = word.expansions.first().filter(|first| first.kind == Expands::Variable && first.at.start == 0);
        let Some((variable, rest)) = first.map(|first| word.value.split_at(first.at.end)) else {
            return if word.has(Expands::Quotes) { word.written.to_owned() } else { word.value.to_string() };
        };
        match (variable, syntax::value_of(&self.assigned, variable.trim_start_matches('$'))) {
            (_, Some(Some(value))) if value.len() < 4096 => format!("{value}{rest}"),
            ("$HOME", _) => format!("~{rest}"),
            ("$PWD", _) => format!(".{rest}"),
            _ => word.value.to_string(),
        }
    }

    fn command(&mut self, simple: &Simple<'_>) {
        let values: Vec<String> = simple.words.iter().map(|word| self.value(word)).collect();
        let values: Vec<&str> = values.iter().map(String::as_str).collect();
        let unwrapped = spellings::unwrap(&values);
        let (words, own) = (&simple.words[unwrapped.skipped..], &values[unwrapped.skipped..]);
        // Of the other wrappers, only `env` is followed to the files.
        let through_env = (own[0] == "env").then(|| spellings::runs(own)).flatten().unwrap_or_default();
        let through_env: Vec<&str> = through_env.iter().map(String::as_str).collect();
        let acting = if through_env.is_empty() { own } else { &through_env };
        let is_doubtful = unwrapped.is_doubtful || spellings::unwrap(&through_env).is_doubtful;

        let operands = files::operands(words, acting);
        self.worsen(if is_doubtful { Grasp::Doubtful } else { Grasp::Plain });
        self.worsen(if operands.are_unclear { Grasp::Refused } else { Grasp::Plain });
        self.skips_places |= operands.are_unclear;
        let files: Vec<File> =
            operands.files.into_iter().chain(files::redirected(simple, |word| self.value(word))).collect();

        let mut flags = Flags::NONE;
        flags.set(Flag::ReadOnly, unwrapped.keeps_read_only && read_only::is_read_only(words, own));
        flags.set(Flag::OnlyEdits, values[0] != "time" && read_only::only_edits(own));
        flags.set(Flag::Risky, files::may_remove_everything(acting));
        let must_stay = matches!(own, ["git", ..] | ["xargs", "git", ..])
            || simple.files().next().is_some()
            || files.iter().any(|file| file.flags.has(Flag::NeedsEdit));
        let texts = spellings::texts(simple, unwrapped.skipped);
        let disguises = spellings::disguised(simple, &values, &texts, unwrapped.skipped);
        self.commands.push(Command { texts, disguises, files, flags, changes_directory: own[0] == "cd", must_stay });
    }
}
