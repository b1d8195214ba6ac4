//! How Codex splits a call into commands.

use serde_json::Value;

use crate::policy::command::{Command, Line};
use crate::policy::{Dialect, shell};

pub(super) static DIALECT: Dialect = Dialect { name: "codex", strict: false, split, implied: |_| Vec::new() };

/// An argv as the text of a command.
pub(super) fn join<'w>(words: impl IntoIterator<Item = &'w str>) -> String {
    words.into_iter().map(shell::quote).collect::<Vec<_>>().join(" ")
}

/// A shell line counts as the script of `bash -lc`, which is how Codex runs it.
fn split(value: &Value) -> Option<Line<'_>> {
    let argv: Vec<&str> = match value {
        Value::String(line) => vec!["bash", "-lc", line],
        Value::Array(words) => words.iter().map(Value::as_str).collect::<Option<_>>()?,
        _ => return None,
    };
    let is_shell = |program: &str| matches!(program.rsplit('/').next(), Some("bash" | "sh" | "zsh"));
    let commands = match argv[..] {
        [program, "-c" | "-lc", script] if is_shell(program) => plain_commands(script),
        _ => None,
    };
    let mut line = Line::single(value.as_str().map_or_else(|| join(argv.iter().copied()), str::to_owned));
    let texts = commands.unwrap_or_else(|| vec![join(argv)]);
    line.commands = texts.into_iter().map(|text| Command { text: text.into(), bare: None }).collect();
    Some(line)
}

/// The commands of a script that has only plain words and operators. Any other stays one opaque argv.
fn plain_commands(script: &str) -> Option<Vec<String>> {
    let script = shell::parse(script);
    let is_intricate = |word: &shell::Word<'_>| word.written.contains(['$', '\n']) && !word.written.starts_with('\'');
    let plain = script.flat && !script.commands.iter().flat_map(|command| &command.words).any(is_intricate);
    let commands = script.commands.iter().map(|command| join(command.words.iter().map(|word| &*word.value)));
    (plain && !script.commands.is_empty()).then(|| commands.collect())
}
