//! The keys that are not permissions: what runs a program, what is harmless, and the rest.

use serde_json::{Value, json};

use super::facts::{FACTS, lists};
use crate::finding::Code;
use crate::formats::SettingKind::{Extension, Grant, Hook, Program, Safeguard, Unmodelled};
use crate::formats::agent::{self, Collector, Stop};
use crate::formats::reader::Field;
use crate::formats::tree::{Entry, Kind, Node};

pub(super) fn read(collector: &mut Collector, entry: &Entry<'_>) -> Result<(), Stop> {
    let (key, is_object) = (&*entry.key, matches!(entry.value.kind, Kind::Table(_)));
    match key {
        "hooks" if is_object => agent::members(entry)?.into_iter().for_each(|event| hooks(collector, event)),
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
            let value = without_member(entry.value.to_value(), "padding", Value::is_number);
            collector.add_program(collector.setting(Program, &[key], entry.span).called("helper").saying(value));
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

/// One setting for each handler, so that regrouping or reordering them is no change.
fn hooks(collector: &mut Collector, event: &Entry<'_>) {
    let label = format!("`{}` hook", event.key);
    // New events arrive often, so one that we do not know still counts. No event's name starts like this.
    if !event.key.starts_with(|c: char| c.is_ascii_uppercase()) {
        let message = format!("`{}` is not a hook event, so this never runs", event.key);
        collector.report(Code::IgnoredSetting, event.span, message, "use an event such as `PreToolUse`");
        return collector.add_unknown(&["hooks"], event);
    }
    for group in Field::from(event).one_or_many().map(|group| group.node) {
        let plain = matches!(event.value.kind, Kind::List(_))
            && agent::entries(group).iter().all(|entry| matches!(&*entry.key, "matcher" | "hooks"));
        let matcher = group.get("matcher").map_or(Some(""), Node::as_text).filter(|_| plain);
        let (Some(matcher), Some(Node { kind: Kind::List(handlers), .. })) = (matcher, group.get("hooks")) else {
            let setting = collector.setting(Hook, &["hooks", &event.key, ""], group.span);
            collector.add_program(setting.labelled(&label).saying(group.to_value()));
            continue;
        };
        let matcher = if matcher == "*" { "" } else { matcher };
        let label = if matcher.is_empty() { label.clone() } else { format!("{label} on `{matcher}`") };
        for handler in handlers {
            let span = handler.get("command").unwrap_or(handler).span;
            let setting = collector.setting(Hook, &["hooks", &event.key, matcher], span).labelled(&label);
            collector.add_program(setting.saying(without_member(
                handler.to_value(),
                "statusMessage",
                Value::is_string,
            )));
        }
    }
}

/// Leaves out a member that only affects the display, if it has the type that makes it so.
fn without_member(mut value: Value, name: &str, has_its_type: fn(&Value) -> bool) -> Value {
    if let Some(members) = value.as_object_mut() {
        members.retain(|key, member| !(key == name && has_its_type(member)));
    }
    value
}
