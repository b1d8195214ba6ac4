//! Which of a command's arguments are files, and what it does to them.

use serde::Deserialize;

use super::{Argument, Program, Words, arguments};

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct Files {
    pub access: Option<FileAccess>,
    /// How many operands come before the files, `unless` one of those options is given.
    after: usize,
    unless: Words,
    /// Options whose value is a file too.
    of: Words,
    pub come_first: bool,
    default: Option<String>,
    default_with: Words,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FileAccess {
    Read,
    Write,
    Remove,
    /// It reads each file, and may write it back.
    Edit,
    /// It reads all but the last, and writes that.
    Copy,
    /// The same, and it removes those that it read.
    Move,
}

impl Program {
    /// The files among `words`, which follow the program's name.
    pub fn files_in<'w>(&'w self, words: &[&'w str]) -> Vec<&'w str> {
        let files = &self.files;
        let (mut operands, mut found) = (Vec::new(), Vec::new());
        let (mut skipped, mut has_default, mut has_option) = (files.after, files.default_with.is_empty(), false);
        for (place, argument) in arguments(words, |name| self.values.has(name) || files.of.has(name)) {
            match argument {
                Argument::Operand(_) if files.come_first && has_option => {}
                Argument::Operand(word) => operands.push(word),
                Argument::Option { name, value } => {
                    found.extend(value.filter(|_| files.of.has(&name)));
                    skipped = if files.unless.has(&name) { 0 } else { skipped };
                    has_default |= files.default_with.has(&name);
                    // The options of `find` that come before its directories have one letter.
                    has_option |= words[place].len() > 2;
                }
            }
        }
        operands.drain(..skipped.min(operands.len()));
        found.extend(files.default.as_deref().filter(|_| has_default && operands.is_empty()));
        found.extend(operands.into_iter().filter(|file| *file != "-"));
        found
    }
}
