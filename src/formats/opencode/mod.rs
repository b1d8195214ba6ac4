//! opencode's configuration, as version 1.19.5 reads it.
//!
//! Its rules are the built-in ones, then the file's in the order of their keys, then those that the file gives
//! one agent. The last match wins. A call is the default agent's, unless its `agent` argument names another.

mod built_in;
mod dialect;
mod rules;

use serde_json::{Value, json};

use super::agent::{self, Collector, Stop};
use super::reader::unknown;
use super::tree::{Entry, Kind, Node, Syntax};
use super::{Combined, Company, Content, Format, Input, Layer, SettingKind, Vendor};
use crate::location::Span;
use crate::policy::{Condition, Effect, Rule};
use crate::problem::Result;

use built_in::DEFAULT_AGENT;
use rules::Permission;

pub static FORMAT: Format = Format {
    name: "opencode",
    is_at: |path| agent::ends_in(path, &["opencode.json", "opencode.jsonc"]),
    vendor: Some(&VENDOR),
    examples: &[
        ("bash", r#"{"command": "PROGRAM"}"#),
        ("edit", r#"{"filePath": "src/main"}"#),
        ("read", r#"{"filePath": "src/main"}"#),
        ("webfetch", r#"{"url": "https://example.com/"}"#),
        ("read", r#"{"filePath": "/etc/passwd"}"#),
        ("external_directory", r#"{"filePath": "/etc/passwd"}"#),
    ],
    digest_tag: "trustline.opencode-digest/v1",
    read,
    absent,
};

const ACTIONS: [(&str, Effect); 3] = [("allow", Effect::Allow), ("ask", Effect::Approval), ("deny", Effect::Deny)];

/// These take an action, and no patterns.
const WITHOUT_PATTERNS: [&str; 5] = ["doom_loop", "question", "todowrite", "webfetch", "websearch"];

const HARMLESS: [&str; 12] = [
    "$schema",
    "autoupdate",
    "compaction",
    "keybinds",
    "layout",
    "logLevel",
    "model",
    "small_model",
    "theme",
    "tui",
    "username",
    "watcher",
];
const HARMLESS_IN_AGENT: [&str; 9] =
    ["color", "description", "maxSteps", "model", "prompt", "steps", "temperature", "top_p", "variant"];

/// These keys of an agent decide which agent a session starts with, and which the model can hand work to.
const ROLE: [&str; 3] = ["disable", "hidden", "mode"];

pub static VENDOR: Vendor = Vendor::of::<OpencodeLayer>("opencode", ["allow", "ask", "deny"]);

#[derive(Default)]
struct OpencodeLayer {
    /// Each in the file's order.
    of_every_agent: Vec<Rule>,
    of_one_agent: Vec<Rule>,
    /// The built-in agents whose role the file sets.
    recast: Vec<String>,
}

impl Layer for OpencodeLayer {
    type Rank = (bool, usize, String);

    fn vendor() -> &'static Vendor {
        &VENDOR
    }

    fn rank(path: &str, _: &str) -> Option<Self::Rank> {
        let project = agent::project_of(path);
        Some((path[project.len()..].contains('/'), project.len(), path.to_owned()))
    }

    fn combine(layers: &[&Self], _: &str) -> Combined {
        let recast: Vec<String> = layers.iter().flat_map(|layer| layer.recast.clone()).collect();
        let common = layers.iter().flat_map(|layer| layer.of_every_agent.clone());
        let own = layers.iter().flat_map(|layer| layer.of_one_agent.clone());
        rules::policy(built_in::rules(&recast).into_iter().chain(common).chain(own)).into()
    }

    fn companies(_: &[&Self], _: &str) -> Vec<Company> {
        Vec::new()
    }
}

fn absent(_: &str) -> Content {
    Content::of_layer(None::<OpencodeLayer>, Value::Null)
}

fn read(input: &Input<'_>) -> Result<Content> {
    agent::read_json(input, (&FORMAT, "opencode"), Syntax::Jsonc, |collector, root| {
        let mut config = Config { collector, rules: Vec::new(), order: Vec::new(), recast: Vec::new() };
        config.read_rules(root, None)?;
        let of_every_agent = std::mem::take(&mut config.rules);
        agent::entries(root).into_iter().try_for_each(|entry| config.read_setting(entry))?;
        let Config { collector, rules, mut order, recast } = config;
        order.sort_by_cached_key(|listed| listed[0].to_string());
        let layer = OpencodeLayer { of_every_agent, of_one_agent: rules, recast };
        Ok(collector.finish(Content::of_layer(Some(layer), json!({ "config": root.to_value(), "order": order }))))
    })
}

struct Config {
    collector: Collector,
    /// In the file's order.
    rules: Vec<Rule>,
    /// Each agent's permissions in their order, which canonical JSON would lose.
    order: Vec<Value>,
    /// The built-in agents whose role the file sets.
    recast: Vec<String>,
}

impl Config {
    /// The `tools` and `permission` of the whole file, or of one agent.
    fn read_rules(&mut self, holder: &Node<'_>, name: Option<&str>) -> Result<(), Stop> {
        let permissions = permissions(holder)?;
        if permissions.is_empty() {
            return Ok(());
        }
        let listed: Value = permissions.iter().map(|each| json!([each.tool, each.pattern, each.effect])).collect();
        let fingerprint = agent::fingerprint(&listed.to_string());
        self.order.push(json!([name, listed]));

        let is_caller = name.map_or(Condition::ALWAYS, built_in::made_by);
        let earlier = self.collector.settings.len();
        for permission in &permissions {
            agent::check_length(&permission.id(), permission.span.line)?;
            let rules = permission.rules(&mut self.collector).into_iter();
            self.rules.extend(rules.map(|rule| Rule { when: Condition::all([rule.when, is_caller.clone()]), ..rule }));
        }
        // A rule outside the model may override any other, so no change beside it is proved.
        let unmodelled =
            self.collector.settings[earlier..].iter_mut().filter(|left| left.kind == SettingKind::Unmodelled);
        unmodelled.for_each(|setting| setting.value = fingerprint.clone());
        Ok(())
    }

    fn read_setting(&mut self, entry: &Entry<'_>) -> Result<(), Stop> {
        let each = |collector: &mut Collector, noun: &str| {
            for Entry { key, span, value } in agent::table(entry)? {
                program(collector, (noun, &[&entry.key, key]), *span, value.to_value());
            }
            Ok(())
        };
        match (&*entry.key, &entry.value.kind) {
            ("permission" | "tools", _) => {}
            ("agent", _) => self.read_agents(entry)?,
            ("mcp", _) => each(&mut self.collector, "MCP server")?,
            ("command" | "provider", _) | ("formatter" | "lsp", Kind::Table(_)) => {
                each(&mut self.collector, &entry.key)?
            }
            ("formatter" | "lsp", _) => {
                let on = agent::boolean(entry)?;
                let kind = if on { SettingKind::Program } else { SettingKind::Safeguard };
                let setting = self.collector.setting(kind, &[&entry.key, &on.to_string()], entry.span);
                self.collector.add(setting.labelled(format!("setting `{}: {on}`", entry.key)));
            }
            ("plugin", _) => {
                for plugin in agent::list(entry)? {
                    let value = plugin.to_value();
                    let name = value.get(0).unwrap_or(&value).as_str().unwrap_or_default();
                    let setting = self.collector.setting(SettingKind::Extension, &["plugin", name], plugin.span);
                    self.collector.add_program(setting.called("plugin").saying(value));
                }
            }
            ("instructions", _) if agent::texts(entry)?.iter().all(|(_, place)| is_in_project(place)) => {}
            (key, _) if is_harmless(key, &HARMLESS, &entry.value) => {}
            _ => self.collector.add_unknown(&[], entry),
        }
        Ok(())
    }

    fn read_agents(&mut self, entry: &Entry<'_>) -> Result<(), Stop> {
        let agents = agent::table(entry)?;
        agents.iter().try_for_each(|agent| self.read_agent(agent))?;
        // With a built-in agent out of the way, the first of the file's own may take its place.
        if !self.recast.is_empty() {
            let own: Value = agents.iter().map(|agent| &*agent.key).filter(|name| !built_in::is_agent(name)).collect();
            if own.get(0).is_some() {
                self.order.push(json!([["agents"], own]));
                let setting = self.collector.setting(SettingKind::Unmodelled, &["agent"], entry.span);
                self.collector.add(setting.labelled("order of the agents").saying(own));
            }
        }
        Ok(())
    }

    fn read_agent(&mut self, agent: &Entry<'_>) -> Result<(), Stop> {
        for entry in agent::table(agent)?.into_iter().filter(|entry| !matches!(&*entry.key, "permission" | "tools")) {
            if !is_harmless(&entry.key, &HARMLESS_IN_AGENT, &entry.value) {
                self.collector.add_unknown(&["agent", &agent.key], entry);
            }
        }
        if built_in::is_agent(&agent.key) && ROLE.iter().any(|key| agent.value.get(key).is_some()) {
            self.recast.push(agent.key.to_string());
        }
        let earlier = self.rules.len();
        self.read_rules(&agent.value, Some(&agent.key))?;
        // The model can hand work to any agent that is not primary, and so gain what that one may do.
        let primary = agent
            .value
            .get("mode")
            .map_or(matches!(&*agent.key, DEFAULT_AGENT | "plan"), |mode| mode.as_text() == Some("primary"));
        if !primary && self.rules[earlier..].iter().any(|rule| rule.effect != Effect::Deny) {
            let name = format!("subagent `{}` with permissions of its own", agent.key);
            self.collector
                .add(self.collector.setting(SettingKind::Grant, &["agent", &agent.key], agent.span).labelled(name));
        }
        Ok(())
    }
}

/// opencode puts a file's content, or a variable's, in place of these before it parses the text.
fn is_substituted(text: &str) -> bool {
    text.contains("{file:") || text.contains("{env:")
}

/// Even a prompt is not harmless if it draws in a file from outside the project.
fn is_harmless(key: &str, harmless: &[&str], value: &Node<'_>) -> bool {
    let text = value.to_value().to_string();
    harmless.contains(&key) && !text.contains("{env:") && text.split("{file:").skip(1).all(is_in_project)
}

fn is_in_project(place: &str) -> bool {
    !place.starts_with(['/', '~']) && !place.contains("://") && !place.contains("..") && !is_substituted(place)
}

/// An entry that is switched off runs nothing, unless a neighbouring file switches it on again.
fn program(collector: &mut Collector, (noun, names): (&str, &[&str]), span: Span, mut value: Value) {
    let off = value["enabled"] == false || value["disabled"] == true;
    if let Some(members) = value.as_object_mut() {
        members.retain(|key, member| {
            !(key == "enabled" && *member == true || key == "environment" && *member == json!({}))
        });
    }
    if !off {
        collector.add_program(collector.setting(SettingKind::Program, names, span).called(noun).saying(value));
    } else if ["command", "url"].iter().all(|key| value.get(key).is_none()) {
        collector.add(
            collector
                .setting(SettingKind::Safeguard, &[&["ban"], names].concat(), span)
                .called(&format!("ban on {noun}")),
        );
    }
}

/// The legacy `tools` come first. A key of `permission` that they have too takes their place in the order.
fn permissions<'t>(holder: &'t Node<'t>) -> Result<Vec<Permission<'t>>, Stop> {
    let mut by_tool: Vec<(&str, Vec<Permission<'t>>)> = Vec::new();
    let mut put = |tool: &'t str, permissions| match by_tool.iter_mut().find(|(known, _)| *known == tool) {
        Some((_, earlier)) => *earlier = permissions,
        None => by_tool.push((tool, permissions)),
    };
    let entries = agent::entries(holder);
    let find = |key: &str| entries.iter().copied().find(|entry| entry.key == key);
    for entry in find("tools").map(agent::table).transpose()?.unwrap_or_default() {
        let tool = if matches!(&*entry.key, "write" | "patch") { "edit" } else { &entry.key };
        let effect = if agent::boolean(entry)? { Effect::Allow } else { Effect::Deny };
        put(tool, vec![Permission { tool, pattern: "*", effect, span: entry.span }]);
    }
    let one = |tool, pattern, entry: &Entry<'_>| {
        let word = entry.value.as_text().ok_or_else(|| agent::must_be("\"allow\", \"ask\" or \"deny\"", entry))?;
        let problem = || unknown("action", word, &ACTIONS.map(|(word, _)| word)).at_line(entry.span.line);
        match ACTIONS.into_iter().find(|(known, _)| *known == word) {
            Some((_, effect)) => Ok(Permission { tool, pattern, effect, span: entry.span }),
            None if is_substituted(word) => Err(Stop::Unreadable(problem())),
            None => Err(Stop::Refused(problem())),
        }
    };
    match find("permission") {
        Some(all) if all.value.as_text().is_some() => put("*", vec![one("*", "*", all)?]),
        Some(permission) => {
            for entry in agent::table(permission)? {
                let tool = &*entry.key;
                if matches!(entry.value.kind, Kind::Table(_)) && !WITHOUT_PATTERNS.contains(&tool) {
                    let patterns = agent::table(entry)?.into_iter().map(|each| one(tool, &each.key, each));
                    put(tool, patterns.collect::<Result<_, _>>()?);
                } else {
                    put(tool, vec![one(tool, "*", entry)?]);
                }
            }
        }
        None => {}
    }
    Ok(by_tool.into_iter().flat_map(|(_, permissions)| permissions).collect())
}
