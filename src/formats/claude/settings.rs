//! The keys that are not permissions: what runs a program, what is harmless, and the rest.

use serde_json::{Value, json};

use super::facts::{FACTS, lists};
use crate::finding::Code;
use crate::formats::Role;
use crate::formats::SettingKind::{Extension, Grant, Program, Safeguard, Unmodelled};
use crate::formats::agent::{self, Collector, PROGRAMS, Stop};
use crate::formats::reader::Field;
use crate::formats::tree::{Entry, Kind, Node};

pub(super) fn read(collector: &mut Collector, entry: &Entry<'_>) -> Result<(), Stop> {
    let (key, is_object) = (&*entry.key, matches!(entry.value.kind, Kind::Table(_)));
    match key {
        "hooks" if is_object => PROGRAMS.hooks.claude.read(collector, &[key], &entry.value)?,
        "env" => {
            for Entry { key: name, span, value } in agent::members(entry)? {
                let tunes = FACTS.keys.tuning_variables.iter().any(|ending| name.ends_with(ending));
                let setting = collector.setting(if tunes { Program } else { Extension }, &[key, name], *span);
                collector
                    .add_program(setting.called("environment variable").saying(json!({ &**name: value.to_value() })));
            }
        }
        "enabledPlugins" => {
            for Entry { key: name, span, value } in agent::members(entry)? {
                let kind = if matches!(value.kind, Kind::Bool(false)) { Unmodelled } else { Extension };
                collector.add(collector.setting(kind, &[key, name], *span).called("plugin").saying(value.to_value()));
            }
        }
        "extraKnownMarketplaces" if is_object => {
            for Entry { key: name, span, value } in agent::members(entry)? {
                let setting = collector.setting(Extension, &[key, name], *span).called("plugin marketplace");
                collector.add_program(setting.saying(value.to_value()));
            }
        }
        "enabledMcpjsonServers" | "disabledMcpjsonServers" if matches!(entry.value.kind, Kind::List(_)) => {
            let (kind, noun) =
                if key.starts_with('e') { (Grant, "consent to MCP server") } else { (Safeguard, "ban on MCP server") };
            for (span, server) in agent::texts_among(entry)? {
                collector.add(collector.setting(kind, &[key, server], span).called(noun));
            }
        }
        _ if lists(&FACTS.keys.helpers, key) => {
            let value = agent::without_members(entry.value.to_value(), &["padding"], Value::is_number);
            let setting = collector.setting(Program, &[key], entry.span).called("helper").saying(value);
            collector.add_program(setting.running(Role::Helper, &["claude"]));
        }
        _ if is_harmless(entry) => {}
        _ => unknown(collector, &[], entry, &["permissions", "hooks", "sandbox"]),
    }
    Ok(())
}

fn is_harmless(entry: &Entry<'_>) -> bool {
    let is_prose = |node: &Node<'_>| Field::root(node).one_or_many().all(|item| item.node.as_text().is_some());
    match &*entry.key {
        // A member that we have not tried may have a shape that costs the file.
        "attribution" => {
            agent::entries(&entry.value).iter().all(|it| matches!(&*it.key, "commit" | "pr" | "sessionUrl"))
        }
        "effortLevel" | "$comment" | "_comment" => is_prose(&entry.value),
        key if key.starts_with("//") => is_prose(&entry.value),
        key => lists(&FACTS.keys.harmless, key),
    }
}

/// A key that we do not know, with a finding if it looks like a slip for one of `known`.
pub(super) fn unknown(collector: &mut Collector, within: &[&str], entry: &Entry<'_>, known: &[&str]) {
    let remedy = match &*entry.key {
        "allow" | "ask" | "deny" | "defaultMode" => Some("move it inside `permissions`".to_owned()),
        "mcpServers" => Some("move the servers to `.mcp.json`".to_owned()),
        "hooks" if within.is_empty() => Some("write an object, with a list for each event".to_owned()),
        key => crate::text::closest(key, known.iter().copied()).map(|meant| format!("did you mean `{meant}`?")),
    };
    if let Some(remedy) = remedy {
        let message = format!("Claude Code does not read `{}` here", entry.key);
        collector.report(Code::IgnoredSetting, entry.span, message, remedy);
    }
    collector.add_unknown(within, entry);
}
