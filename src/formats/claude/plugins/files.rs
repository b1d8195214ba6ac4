//! A plugin's manifest, its hooks, and its entry in a marketplace.

use serde_json::Value;

use crate::formats::agent::{self, Collector, PROGRAMS, Stop};
use crate::formats::claude::PROGRAM;
use crate::formats::reader::Field;
use crate::formats::tree::{Entry, Kind, Node, Syntax};
use crate::formats::{Content, Format, Input, Setting, SettingKind};
use crate::problem::Result;

pub static MANIFEST: Format = Format {
    name: "claude-plugin",
    is_at: loads_by_itself,
    vendor: None,
    examples: &[],
    digest_tag: "trustline.claude-plugin-digest/v1",
    read: read_manifest,
    absent: |_| Content::without_decisions(Value::Null),
};

pub static HOOKS: Format = Format {
    name: "claude-plugin-hooks",
    is_at: |_| false,
    digest_tag: "trustline.claude-plugin-hooks-digest/v1",
    read: |input| read(input, &HOOKS, |collector, root| read_parts(collector, &[], root)),
    ..MANIFEST
};

pub static MARKETPLACE: Format = Format {
    name: "claude-marketplace",
    is_at: |_| false,
    digest_tag: "trustline.claude-marketplace-digest/v1",
    read: |input| read(input, &MARKETPLACE, read_entries),
    ..MANIFEST
};

/// These describe a plugin, or name files that are prose or are read for themselves.
const HARMLESS: [&str; 18] = [
    "$schema",
    "agents",
    "author",
    "category",
    "description",
    "displayName",
    "homepage",
    "keywords",
    "license",
    "metadata",
    "name",
    "outputStyles",
    "repository",
    "skills",
    "strict",
    "tags",
    "themes",
    "version",
];

/// Whether `path` is a manifest in a skill's folder.
fn loads_by_itself(path: &str) -> bool {
    let root = Some(path).filter(|path| agent::ends_in(path, &[super::find::MANIFEST_PATH])).map(super::root_of);
    let parent = root.and_then(|root| root.trim_end_matches('/').rsplit_once('/'));
    parent.is_some_and(|(parent, _)| agent::ends_in(parent, &[".claude/skills"]))
}

fn read_manifest(input: &Input<'_>) -> Result<Content> {
    let mut content = read(input, &MANIFEST, |collector, root| read_parts(collector, &[], root))?;
    if loads_by_itself(input.path) {
        // Its files are watched only while it is, so it must not count as absent.
        let declared = Value::from_iter(["loads".into(), Setting::declared(&content.settings)]);
        content = content.declaring(declared);
        content.includes.push(super::at(super::root_of(input.path)));
    }
    Ok(content)
}

fn read(
    input: &Input<'_>,
    format: &Format,
    gather: fn(&mut Collector, &Node<'_>) -> Result<(), Stop>,
) -> Result<Content> {
    agent::read_json(input, (format, PROGRAM), Syntax::Json, |mut collector, root| {
        gather(&mut collector, &super::with_own_paths(root, input))?;
        let declared = Setting::declared(&collector.settings);
        Ok(collector.finish(Content::without_decisions(declared)))
    })
}

/// What a plugin has in line. Where it names a file instead, that file is watched for itself.
fn read_parts(collector: &mut Collector, within: &[&str], plugin: &Node<'_>) -> Result<(), Stop> {
    for entry in agent::entries(plugin) {
        let key = [within, &[&entry.key]].concat();
        let mut in_line = Field::from(entry).one_or_many().map(|item| item.node).filter(|it| it.as_text().is_none());
        match &*entry.key {
            "hooks" => in_line.try_for_each(|events| PROGRAMS.hooks.claude.read(collector, &key, events))?,
            "mcpServers" => in_line.try_for_each(|servers| PROGRAMS.servers.claude.read(collector, &key, servers))?,
            "commands" => in_line.flat_map(agent::entries).for_each(|command| read_command(collector, &key, command)),
            "source" if entry.value.as_text().is_some() => {}
            "source" => {
                let setting = collector.setting(SettingKind::Program, &key, entry.span).saying(entry.value.to_value());
                collector.add(setting.labelled(format!("source of the plugin `{}`", within.concat())));
            }
            key if HARMLESS.contains(&key) => {}
            _ => collector.add_unknown(within, entry),
        }
    }
    Ok(())
}

/// A command that the manifest spells out can grant tools, and its text can hold `!` lines and front matter.
fn read_command(collector: &mut Collector, within: &[&str], command: &Entry<'_>) {
    let value = agent::without_members(
        command.value.to_value(),
        &["argumentHint", "description", "model", "source"],
        Value::is_string,
    );
    let is_prose = |text: &Value| text.as_str().is_some_and(|text| !text.contains('!') && !text.contains("---"));
    let value = agent::without_members(value, &["content"], is_prose);
    if value.as_object().is_none_or(|members| !members.is_empty()) {
        let setting = collector.setting(SettingKind::Grant, &[within, &[&command.key]].concat(), command.span);
        collector.add_program(setting.called("command").saying(value));
    }
}

fn read_entries(collector: &mut Collector, marketplace: &Node<'_>) -> Result<(), Stop> {
    let Some(Node { kind: Kind::List(plugins), span }) = marketplace.get("plugins") else { return Ok(()) };
    agent::check_count(plugins.len(), span.line)?;
    plugins.iter().try_for_each(|plugin| {
        read_parts(collector, &[plugin.get("name").and_then(Node::as_text).unwrap_or_default()], plugin)
    })
}
