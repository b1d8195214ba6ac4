//! Agents' files that are trusted by their hash alone: their meaning is undocumented, or they are code.

use serde_json::Value;

use super::agent::{self, Collector};
use super::tree::{Node, Syntax};
use super::{Content, Format, Input, SettingKind};
use crate::location::Span;
use crate::problem::Result;

pub static FORMAT: Format = Format {
    name: "artifact",
    is_at: |path| {
        agent::ends_in(path, &FILES) || agent::lies_in(path, &agent::PROGRAM_DIRECTORIES, &["toml", "js", "ts"])
    },
    vendor: None,
    examples: &[],
    digest_tag: "trustline.artifact-digest/v1",
    read,
    absent: |_| Content::without_decisions(Value::Null),
};

const FILES: [&str; 6] = [
    ".codex/config.toml",
    ".codex/hooks.json",
    ".cursor/cli.json",
    ".cursor/hooks.json",
    ".cursor/permissions.json",
    ".gemini/settings.json",
];

fn read(input: &Input<'_>) -> Result<Content> {
    let text = crate::input::decode(input.path, input.bytes)?;
    if let Some(conflict) = super::tree::conflict_marker(&text) {
        return Err(conflict.in_file(input.path).into());
    }
    let syntax = if Syntax::of(input.path, &text) == Syntax::Toml { Syntax::Toml } else { Syntax::Jsonc };
    let mut programs = Vec::new();
    if let Ok(root) = Node::parse(input.path, &text, syntax) {
        commands(root.to_value(), &mut programs);
    }
    let mut collector = Collector::new(input.path);
    let content = collector.setting(SettingKind::Unmodelled, &[], Span::TOP).labelled("the file's content");
    collector.add_program(content.saying(programs));
    collector.settings.iter_mut().for_each(|content| content.value = agent::fingerprint(&text));
    Ok(collector.finish(Content::without_decisions(agent::fingerprint(&text))))
}

/// Every object that has a `command`, as hooks and servers do in all these files.
fn commands(value: Value, found: &mut Vec<Value>) {
    match value {
        Value::Object(_) if value.get("command").is_some() => found.push(value),
        Value::Object(members) => members.into_values().for_each(|member| commands(member, found)),
        Value::Array(items) => items.into_iter().for_each(|item| commands(item, found)),
        _ => {}
    }
}
