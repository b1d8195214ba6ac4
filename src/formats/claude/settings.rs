//! The keys that are not permissions: what runs a program, what is harmless, and the rest.

use serde_json::{Value, json};

use crate::formats::agent::{self, Draft, Stop};
use crate::formats::reader::Field;
use crate::formats::tree::{Entry, Kind, Node};
use crate::formats::{Note, SettingKind};

const SCHEMA: &str = "https://json.schemastore.org/claude-code-settings.json";

/// Harmless as long as they have the right type. With another the whole file is lost, and its denies with it.
const HARMLESS_TEXTS: [&str; 3] = ["language", "model", "outputStyle"];
const HARMLESS_SWITCHES: [&str; 9] = [
    "alwaysThinkingEnabled",
    "includeCoAuthoredBy",
    "includeGitInstructions",
    "prefersReducedMotion",
    "promptSuggestionEnabled",
    "showThinkingSummaries",
    "showTurnDuration",
    "spinnerTipsEnabled",
    "terminalProgressBarEnabled",
];

/// Each is a command, or an object that holds one.
const HELPERS: [&str; 8] = [
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "fileSuggestion",
    "gcpAuthRefresh",
    "otelHeadersHelper",
    "statusLine",
    "subagentStatusLine",
];

/// How the names of Claude Code's limits and choices of model end. Removing one lets nothing new run.
const TUNING: [&str; 4] = ["_TOKENS", "_TIMEOUT", "_TIMEOUT_MS", "_MODEL"];

pub(super) fn read(draft: &mut Draft<'_>, entry: &Entry<'_>) -> Result<(), Stop> {
    let (key, line) = (&*entry.key, entry.line);
    match key {
        "hooks" => agent::table(entry)?.into_iter().for_each(|event| hooks(draft, event)),
        "env" => {
            for Entry { key, line, value } in agent::table(entry)? {
                let tuning = TUNING.iter().any(|ending| key.ends_with(ending));
                let kind = if tuning { SettingKind::Program } else { SettingKind::Extension };
                draft.program(
                    kind,
                    format!("environment variable `{key}`"),
                    *line,
                    json!({ &**key: value.to_value() }),
                );
            }
        }
        "enabledPlugins" => {
            for plugin in agent::table(entry)? {
                let (name, value) = (format!("plugin `{}`", plugin.key), plugin.value.to_value());
                let kind = if value == false { SettingKind::Unmodelled } else { SettingKind::Extension };
                draft.setting(kind, name, plugin.line, value);
            }
        }
        "extraKnownMarketplaces" => {
            for Entry { key, line, value } in agent::table(entry)? {
                draft.program(SettingKind::Extension, format!("plugin marketplace `{key}`"), *line, value.to_value());
            }
        }
        "enableAllProjectMcpServers" | "disableAllHooks" => {
            let (name, on) = (format!("setting `{key}`"), agent::boolean(entry)?);
            draft.merged(name.clone(), line, on.into());
            if on {
                let kind = if key == "disableAllHooks" { SettingKind::Hook } else { SettingKind::Grant };
                draft.setting(kind, name, line, on.into());
            }
        }
        "enabledMcpjsonServers" | "disabledMcpjsonServers" => {
            let (kind, noun) = if key.starts_with('e') {
                (SettingKind::Grant, "consent to")
            } else {
                (SettingKind::Safeguard, "ban on")
            };
            for (line, server) in agent::texts(entry)? {
                draft.setting(kind, format!("{noun} MCP server `{server}`"), line, Value::Null);
            }
        }
        _ if HELPERS.contains(&key) => {
            let mut value = entry.value.to_value();
            if let Some(members) = value.as_object_mut() {
                members.retain(|key, member| !(key == "padding" && member.is_number()));
            }
            draft.program(SettingKind::Program, format!("helper `{key}`"), line, value);
        }
        _ if is_harmless(entry)? => {}
        _ => unknown(draft, "", entry, &["permissions", "hooks", "sandbox"]),
    }
    Ok(())
}

fn is_harmless(entry: &Entry<'_>) -> Result<bool, Stop> {
    let text = entry.value.as_text();
    Ok(match &*entry.key {
        key if HARMLESS_TEXTS.contains(&key) => text.map(|_| true).ok_or_else(|| agent::must_be("text", entry))?,
        key if HARMLESS_SWITCHES.contains(&key) => agent::boolean(entry).map(|_| true)?,
        "$schema" => text == Some(SCHEMA),
        "attribution" => agent::table(entry)?
            .iter()
            .all(|part| matches!(&*part.key, "commit" | "pr") && part.value.as_text().is_some()),
        "cleanupPeriodDays" => entry.value.to_value().as_u64().is_some_and(|days| days > 0),
        "companyAnnouncements" => agent::texts(entry).map(|_| true)?,
        "effortLevel" => matches!(text, Some("low" | "medium" | "high" | "xhigh")),
        key => key.starts_with("//") || matches!(key, "$comment" | "_comment"),
    })
}

/// A key that we do not know, with a note if it looks like a slip for one of `known`.
pub(super) fn unknown(draft: &mut Draft<'_>, within: &str, entry: &Entry<'_>, known: &[&str]) {
    let remedy = match &*entry.key {
        "allow" | "ask" | "deny" | "defaultMode" => Some("move it inside `permissions`".to_owned()),
        "mcpServers" => Some("move the servers to `.mcp.json`".to_owned()),
        key => crate::text::closest(key, known.iter().copied()).map(|meant| format!("did you mean `{meant}`?")),
    };
    let message = format!("Claude Code does not read `{}` here", entry.key);
    draft.notes.extend(remedy.map(|remedy| Note::new("ignored-setting", entry.line, message, remedy)));
    draft.unknown(within, entry);
}

/// One setting for each handler, so that regrouping or reordering them is no change.
fn hooks(draft: &mut Draft<'_>, event: &Entry<'_>) {
    let name = format!("`{}` hook", event.key);
    // New events arrive often, so one that we do not know still counts. No event's name starts like this.
    if !event.key.starts_with(|c: char| c.is_ascii_uppercase()) {
        let message = format!("`{}` is not a hook event, so this never runs", event.key);
        draft.notes.push(Note::new("ignored-setting", event.line, message, "use an event such as `PreToolUse`"));
        return draft.unknown("hooks.", event);
    }
    for group in (Field { name: &event.key, node: &event.value }).one_or_many().map(|group| group.node) {
        let plain = matches!(event.value.kind, Kind::List(_))
            && agent::entries(group).iter().all(|entry| matches!(&*entry.key, "matcher" | "hooks"));
        let matcher = group.get("matcher").map_or(Some(""), Node::as_text).filter(|_| plain);
        let (Some(matcher), Some(Node { kind: Kind::List(handlers), .. })) = (matcher, group.get("hooks")) else {
            draft.program(SettingKind::Hook, name.clone(), group.line, group.to_value());
            continue;
        };
        let name = if matches!(matcher, "" | "*") { name.clone() } else { format!("{name} on `{matcher}`") };
        for handler in handlers {
            let mut value = handler.to_value();
            if let Some(members) = value.as_object_mut() {
                members.retain(|key, member| !(key == "statusMessage" && member.is_string()));
            }
            draft.program(SettingKind::Hook, name.clone(), handler.get("command").unwrap_or(handler).line, value);
        }
    }
}
