//! The commands that need no rule, and those that `acceptEdits` allows.

use super::program_of;
use crate::policy::shell::{Expands, Word, join};
use crate::programs::Words;

/// `values` are the values of `words`.
pub fn is_read_only(words: &[Word<'_>], values: &[&str]) -> bool {
    let Some((program, arguments)) = program_of(values) else { return false };
    let (facts, text) = (&program.claude, join(arguments));
    let may_expand = |word: &Word<'_>| word.expansions.iter().all(|one| one.kind == Expands::Glob && facts.with_globs);
    facts.read_only.fits(&text)
        && !facts.not_read_only.fits(&text)
        && words.iter().all(may_expand)
        && facts.safe_options.as_ref().is_none_or(|safe| has_only(safe, values[0], arguments))
}

pub fn only_edits(values: &[&str]) -> bool {
    program_of(values).is_some_and(|(program, arguments)| program.claude.only_edits.fits(&join(arguments)))
}

/// Whether each option is a safe one, written in a way that the program follows. It knows no value that is attached to a
/// short option, except the numbers of `git log -5` and `grep -A2`.
fn has_only(safe: &Words, program: &str, arguments: &[&str]) -> bool {
    let could_expand =
        |word: &&str| word.contains('$') || word.contains('{') && (word.contains(',') || word.contains(".."));
    let takes_value = |name: &str| safe.iter().any(|option| option.strip_suffix('=') == Some(name));
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let mut rest = arguments.iter().take_while(|word| **word != "--");
    while let Some(word) = rest.next() {
        let Some(letters) = word.strip_prefix('-').filter(|letters| !letters.is_empty()) else { continue };
        let is_safe = match word.split_once('=') {
            Some((name, value)) => takes_value(name) && (!value.starts_with('-') || name == "--sort"),
            None if takes_value(word) => rest.next().is_some_and(|value| !value.starts_with('-')),
            None if safe.has(word) || program == "git" && is_number(letters) => true,
            None if (program.ends_with("grep") || program == "rg") && word.get(2..).is_some_and(is_number) => {
                takes_value(&word[..2])
            }
            None => letters.chars().all(|letter| safe.has(&format!("-{letter}"))),
        };
        if !is_safe {
            return false;
        }
    }
    !arguments.iter().any(could_expand)
}
