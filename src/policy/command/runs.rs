//! What a command has another program run: `sudo X`, `sh -c 'X'`, `find -exec X`.

use super::holes::{Expanded, TEXT, has_hole};
use crate::policy::shell;
use crate::programs::{self, Argument, Operands, Program, ProgramFacts};

pub enum Run {
    Command(Vec<Expanded>),
    Line(String),
    /// The line that it reads from its input.
    Input,
    /// It depends on an expansion.
    Anything,
}

/// The entries by which a command that starts with this program may run another.
pub fn wrappers(program: &str) -> impl Iterator<Item = &'static ProgramFacts> {
    programs::named(program).iter().filter(|entry| entry.runs_another)
}

/// Whether a plain command with this program and the rest as its arguments may run another.
pub fn may_wrap(program: &str, rest: &str) -> bool {
    wrappers(program).any(|entry| match &entry.name[program.len()..] {
        "" => rest.starts_with('-') || entry.program().runs.operands != Some(Operands::Subcommand),
        subcommand => rest.starts_with(&subcommand[1..]),
    })
}

/// What the command runs. Its program has no directory.
pub fn runs_of(words: &[Expanded]) -> Vec<Run> {
    let mut runs = Vec::new();
    for entry in wrappers(words.first().map_or("", |program| &program.text)) {
        let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
        if let Some(texts) = entry.arguments_in(&texts) {
            let (name, words) = words.split_at(words.len() - texts.len());
            Wrapper { program: entry.program(), name, words, texts }.add_runs(&mut runs);
        }
    }
    runs
}

/// The same for words that are taken as they stand.
pub fn literal_runs(words: &[&str]) -> Vec<Run> {
    runs_of(&words.iter().map(|word| Expanded::literal(word)).collect::<Vec<_>>())
}

struct Wrapper<'w> {
    program: &'static Program,
    name: &'w [Expanded],
    /// Those after the name.
    words: &'w [Expanded],
    texts: &'w [&'w str],
}

impl Wrapper<'_> {
    fn add_runs(&self, found: &mut Vec<Run>) {
        let Program { values, runs, .. } = self.program;
        let commands = self.words.split(|word| word.text == ";" || word.text == "+").filter_map(|words| {
            let option = words.iter().position(|word| runs.command_of.has(&word.text))?;
            Some(self.with_input(&words[option + 1..], "{}"))
        });
        found.extend(commands);

        let (mut skipped, mut is_script, mut placeholder) = (0, false, "{}");
        let takes_value = |name: &str| values.option(name).or(runs.line_of.option(name)).is_some();
        for (place, argument) in programs::arguments(self.texts, takes_value) {
            match argument {
                Argument::Option { name, .. } if runs.unless.has(&name) => return,
                Argument::Option { name, value: Some(value) } if runs.line_of.option(&name).is_some() => {
                    // `env -S` adds the words that follow to its line.
                    let after =
                        self.texts.iter().skip(place + 1).skip(usize::from(!self.texts[place].ends_with(value)));
                    return found.push(line(shell::join([value].iter().chain(after))));
                }
                Argument::Option { name, value } => {
                    is_script |= name == "-c" || name == "--command";
                    placeholder = value.filter(|_| name == "-I" || name == "--replace").unwrap_or(placeholder);
                }
                Argument::Operand(_) if skipped < runs.after => skipped += 1,
                Argument::Operand(word) if is_setting(word, runs.operands) => {}
                Argument::Operand(_) if let Some(operands) = runs.operands => {
                    return found.extend(self.run_from(place, operands, is_script, placeholder));
                }
                Argument::Operand(_) => {}
            }
        }
        found.extend(runs.operands.and_then(|operands| self.run_from(self.words.len(), operands, false, "")));
    }

    /// What the operands from `place` on run.
    fn run_from(&self, place: usize, operands: Operands, is_script: bool, placeholder: &str) -> Option<Run> {
        let (before, rest) = self.words.split_at(place);
        // An unquoted expansion among the options may hold the command itself.
        let is_hidden = before.iter().any(|word| word.splits);
        match (operands, rest) {
            (Operands::Subcommand, _) => {
                let words = self.name.iter().cloned().chain(is_hidden.then(Expanded::any_words));
                let is_shorter = before.first().is_some_and(|first| first.text.starts_with('-')) && !rest.is_empty();
                is_shorter.then(|| Run::Command(words.chain(rest.iter().cloned()).collect()))
            }
            _ if is_hidden => Some(Run::Anything),
            (Operands::Script, [first, ..]) if first.may_vanish() => Some(Run::Anything),
            (Operands::Script, _) if !is_script => Some(Run::Input),
            (_, []) => None,
            (Operands::Script | Operands::FirstLine, [first, ..]) => Some(line(first.text.clone())),
            (Operands::Line, _) => Some(line(shell::join(&self.texts[place..]))),
            (Operands::Command, _) => Some(self.with_input(rest, placeholder)),
        }
    }

    /// The command, with a hole wherever the wrapper puts text of its own.
    fn with_input(&self, command: &[Expanded], placeholder: &str) -> Run {
        let runs = &self.program.runs;
        let mut words = command.to_vec();
        let replaces = |word: &Expanded| !placeholder.is_empty() && word.text.contains(placeholder);
        if (runs.adds_input || !runs.command_of.is_empty()) && words.iter().any(replaces) {
            words.iter_mut().for_each(|word| word.text = word.text.replace(placeholder, &TEXT.to_string()));
        }
        words.extend((runs.adds_input && !words.is_empty()).then(Expanded::any_words));
        Run::Command(words)
    }
}

/// An operand that sets something for the command after it: an assignment, the `-` of `env`, or a shell's `+x`.
fn is_setting(word: &str, operands: Option<Operands>) -> bool {
    match operands {
        Some(Operands::Command) => word == "-" || word.split_once('=').is_some_and(|(name, _)| shell::is_name(name)),
        Some(Operands::Script) => word.starts_with('+'),
        _ => false,
    }
}

/// An expansion in a line that is parsed again can hold operators, and so any command.
fn line(text: String) -> Run {
    if has_hole(&text) { Run::Anything } else { Run::Line(text) }
}
