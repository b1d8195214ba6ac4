//! How opencode splits a shell line, and which paths it sees in a call.

use serde_json::Value;

use super::rules::{EDITORS, EXTERNAL};
use crate::formats::agent;
use crate::policy::command::{Command, Line};
use crate::policy::{Call, Dialect, Implied, shell};

pub(super) static DIALECT: Dialect = Dialect { name: "opencode", strict: false, split, implied };

/// The commands whose operands opencode checks for being outside the project.
const FILE_COMMANDS: [&str; 9] = ["cat", "cd", "chmod", "chown", "cp", "mkdir", "mv", "rm", "touch"];

/// Whether the pattern has an operator that no wildcard could put in quotes.
pub(super) fn spans_commands(pattern: &str) -> bool {
    let example = pattern.replace(['*', '?'], "x");
    let script = shell::parse(&example);
    let first = script.commands.first().map_or(example.len(), |command| command.source.len());
    let quotable = pattern.ends_with('*') && pattern.get(..first).is_some_and(|command| command.contains('*'));
    script.flat && script.commands.len() > 1 && !quotable
}

/// A command's text is just as it was written, assignments and redirections included.
fn split(value: &Value) -> Option<Line<'_>> {
    let mut line = Line::single(value.as_str()?.trim());
    let script = shell::parse(value.as_str()?.trim());
    let found = script.commands.iter().filter(|command| !command.words.is_empty()).map(|command| command.source);
    let unsplit = (!script.complete || found.clone().next().is_none()).then_some(&*line.whole);
    let commands =
        unsplit.into_iter().chain(found).map(|text| Command { text: text.replace('\\', "/").into(), bare: None });
    line.commands = commands.collect();
    Some(line)
}

/// Each path that a call names must also pass `external_directory`, as those in the project do.
fn implied(call: &Call) -> Vec<Implied> {
    let text = |key: &str| call.arguments.get(key).and_then(Value::as_str);
    let mut paths: Vec<String> = Vec::new();
    match call.tool.as_str() {
        "bash" => {
            for command in shell::parse(text("command").unwrap_or_default()).commands {
                let words: Vec<&str> = command.words.iter().map(|word| &*word.value).collect();
                if words.first().is_some_and(|program| FILE_COMMANDS.contains(program)) {
                    paths.extend(agent::operands(&words).map(str::to_owned));
                }
            }
        }
        "glob" | "grep" | "list" => paths.extend(text("path").map(str::to_owned)),
        tool if tool == "read" || EDITORS.contains(&tool) => paths.extend(text("filePath").map(str::to_owned)),
        _ => {}
    }
    let access = |path: String| {
        let mut access = Call::with(EXTERNAL, "filePath", &path);
        access.arguments.extend(call.arguments.get("agent").map(|agent| ("agent".to_owned(), agent.clone())));
        Implied { call: access, denials_only: false }
    };
    paths.into_iter().map(access).collect()
}
