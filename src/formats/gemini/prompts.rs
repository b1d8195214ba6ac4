//! Gemini's commands and agents. Neither allows anything, but both can start programs.
//!
//! Its skills have no reader: the program takes only a name and a description from their front matter.

use serde_json::Value;

use super::facts::FACTS;
use crate::formats::agent::documented::finish;
use crate::formats::agent::{self, Collector, PROGRAMS};
use crate::formats::tree::{Node, Syntax};
use crate::formats::{Content, Format, Input, SettingKind, definition};
use crate::problem::Result;

pub static COMMAND: Format = Format {
    name: "gemini-command",
    is_at: |path| path.ends_with(".toml") && agent::beneath(path, &[".gemini/commands"]).is_some(),
    vendor: None,
    examples: &[],
    digest_tag: "trustline.gemini-command-digest/v1",
    read: read_command,
    absent: |_| Content::without_decisions(Value::Null),
};

pub static AGENT: Format = Format {
    name: "gemini-agent",
    is_at: |path| definition::is_markdown(path) && agent::beneath(path, &[".gemini/agents"]).is_some(),
    vendor: None,
    examples: &[],
    digest_tag: "trustline.gemini-agent-digest/v1",
    read: |input| {
        let collector = definition::read_front_matter(input, &FACTS.agent, |collector, servers| {
            PROGRAMS.servers.gemini_front_matter.read(collector, &[&servers.key], &servers.value)
        })?;
        Ok(finish(collector, Content::without_decisions(Value::Null)))
    },
    absent: |_| Content::without_decisions(Value::Null),
};

const OPENING: &str = "!{";

fn read_command(input: &Input<'_>) -> Result<Content> {
    // Besides the opening itself, an escape or a joined line could spell it.
    let lossy = String::from_utf8_lossy(input.bytes);
    if ![OPENING, "!\\", "\\u00", "\\U0000", "\\x21"].iter().any(|telltale| lossy.contains(telltale)) {
        return Ok((COMMAND.absent)(input.path));
    }
    let text = crate::input::decode(input.path, input.bytes)?;
    let root = Node::parse(input.path, &text, Syntax::Toml)?;
    let mut collector = Collector::new(input.path);
    if let Some(prompt) = root.get("prompt") {
        let commands = injections(prompt.as_text().unwrap_or_default());
        let count = agent::check_count(commands.len(), prompt.span.line);
        count.map_err(|stop| stop.into_problem(input.path))?;
        for command in commands {
            let setting = collector.setting(SettingKind::Program, &["prompt"], prompt.span);
            collector.add_program(setting.labelled("command that runs before the prompt is sent").saying(command));
        }
    }
    Ok(finish(collector, Content::without_decisions(Value::Null)))
}

/// The command in each `!{…}`, whose braces must balance.
fn injections(prompt: &str) -> Vec<&str> {
    let (mut commands, mut rest) = (Vec::new(), prompt);
    while let Some((_, inside)) = rest.split_once(OPENING) {
        let mut depth = 1;
        let end = inside.find(|letter| {
            depth += i64::from(letter == '{') - i64::from(letter == '}');
            depth == 0
        });
        let (command, after) = inside.split_at(end.unwrap_or(inside.len()));
        commands.extend(Some(command.trim()).filter(|command| !command.is_empty()));
        rest = after;
    }
    commands
}
