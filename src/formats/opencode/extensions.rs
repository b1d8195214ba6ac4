//! The other files that bring code into opencode: its terminal's plugins, and the packages of `.opencode`.

use serde_json::Value;

use super::config::read_plugins;
use super::{PACKAGE, PROGRAM, text};
use crate::formats::agent::{self, Collector, Stop, documented};
use crate::formats::tree::{Entry, Kind, Node, Syntax};
use crate::formats::{Content, Input, Role, SettingKind};
use crate::location::Span;
use crate::problem::Result;

/// opencode adds this one itself, at its own version.
const OWN_PACKAGE: &str = "@opencode-ai/plugin";
const HARMLESS_IN_PACKAGE: [&str; 8] =
    ["$schema", "author", "description", "keywords", "license", "name", "private", "version"];

/// Other programs have files of this name too, so only the keys about plugins count.
pub fn read_tui(input: &Input<'_>) -> Result<Content> {
    let written = String::from_utf8_lossy(input.bytes);
    let written = crate::input::decode(input.path, written.as_bytes())?;
    let mut collector = Collector::new(input.path).in_project(input.project);
    let root = Node::parse(input.path, &written, Syntax::Jsonc).ok();
    let is_unclear = match &root {
        Some(root) if text::seen_otherwise(&written, root).is_some() => true,
        Some(_) => written.contains("plugin") && text::check_syntax(&written).is_err(),
        None => written.contains("plugin") || written.contains("\\u") || text::is_substituted(&written),
    };
    if is_unclear {
        let setting = collector.setting(SettingKind::Unmodelled, &["text"], Span::TOP).saying(&*written);
        collector.add(setting.labelled("text that opencode reads otherwise than it looks"));
    }
    // The keys may also stand under `tui`, and those outside it then win.
    for (within, table) in root.iter().flat_map(|root| [(&[][..], Some(root)), (&["tui"][..], root.get("tui"))]) {
        for entry in table.map(agent::entries).unwrap_or_default() {
            match (&*entry.key, &entry.value.kind) {
                ("plugin", Kind::List(_)) if within.is_empty() => {
                    read_plugins(&mut collector, entry).map_err(|stop| stop.into_problem(input.path))?;
                    let hides = root.iter().any(|root| root.get("tui").is_some_and(|tui| tui.get("plugin").is_some()));
                    if hides {
                        collector.add_unknown(within, entry);
                    }
                }
                (key, _) if key.starts_with("plugin") || text::is_substituted(key) => {
                    collector.add_unknown(within, entry)
                }
                _ => {}
            }
        }
    }
    Ok(documented::finish(collector, Content::without_decisions(Value::Null)))
}

/// opencode installs these packages whenever it starts, for the project's plugins and tools to import.
pub fn read_package(input: &Input<'_>) -> Result<Content> {
    agent::read_json(input, (&PACKAGE, PROGRAM), Syntax::Json, |mut collector, root| {
        for entry in agent::entries(root) {
            match (&*entry.key, &entry.value.kind) {
                ("dependencies" | "devDependencies" | "optionalDependencies", Kind::Table(_)) => {
                    read_packages(&mut collector, entry)?;
                }
                ("type", Kind::Text(kind)) if kind == "module" => {}
                (key, _) if HARMLESS_IN_PACKAGE.contains(&key) => {}
                _ => collector.add_unknown(&[], entry),
            }
        }
        Ok(documented::finish(collector, Content::without_decisions(Value::Null)))
    })
}

fn read_packages(collector: &mut Collector, list: &Entry<'_>) -> Result<(), Stop> {
    let is_release = |version: &str| {
        let numbers = version.trim_start_matches(['^', '~']);
        numbers.split('.').all(|number| !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit()))
    };
    for Entry { key, span, value } in agent::table(list)? {
        if key != OWN_PACKAGE || !value.as_text().is_some_and(is_release) {
            let setting = collector.setting(SettingKind::Program, &[&list.key, key], *span).called("package");
            collector.add_program(setting.saying(value.to_value()).running(Role::Helper, &[] as &[&str]));
        }
    }
    Ok(())
}
