//! A run of Claude Code in a workflow, where nobody can be asked.

use serde_json::{Value, json};

use super::directories::{Directory, Reach};
use super::facts::FACTS;
use super::layer::{ClaudeLayer, ClaudeSource, Mode};
use super::rule::{Permission, Target};
use super::tool_list::{self, Listed};
use super::{plugins, validity};
use crate::formats::agent::{self, Collector, Stop};
use crate::formats::tree::Node;
use crate::formats::{Content, Overlay, SettingKind};
use crate::location::Span;
use crate::policy::{Condition, Effect, Origin, Tools, Within};

/// What the action allows when it acts on a mention, besides tools for its own comment. Its newer versions wrap the
/// commands in scripts that allow fewer options.
const ON_MENTION: &str = "Glob Grep Read Bash(git add:*) Bash(git commit:*) Bash(git rm:*) Bash(git push origin:*)";

/// Stands in a list of rules for what is known only when the workflow runs.
pub const UNKNOWN: &str = "\0";

/// What a step passes to the program, each with its place in `source`.
pub struct Launch<'a> {
    pub source: &'a str,
    pub allowed: Vec<(Span, &'a str)>,
    pub denied: Vec<(Span, &'a str)>,
    /// The values of `--tools`.
    pub tools: Vec<(Span, &'a str)>,
    pub modes: Vec<(Span, &'a str)>,
    pub directories: Vec<(Span, &'a str)>,
    pub settings: Vec<Node<'a>>,
    pub is_action: bool,
    /// What makes the action act on mentions, if it does.
    pub answers_mentions: Option<Span>,
}

impl Launch<'_> {
    /// Adds the step called `name` to `content`. It returns what the digest must cover besides the settings.
    pub fn read(&self, collector: &mut Collector, name: &str, content: &mut Content) -> Result<Value, Stop> {
        let mut layer = self.read_settings(collector, content)?;

        if let Some(span) = self.answers_mentions {
            let added = tool_list::located("", tool_list::split(ON_MENTION, span));
            let added = tool_list::read(&mut Collector::new(&collector.at(span).path), "allow", &added, Effect::Allow)?;
            layer
                .permissions
                .extend(added.into_iter().map(|it| Permission { origin: Origin::Implied("mention"), ..it }));
            layer.mode = Some((Mode::AcceptEdits, collector.at(span)));
            let setting = collector.setting(SettingKind::Grant, &["mentions"], span).labelled("work on a mention");
            collector.add(setting.saying("it edits, commits and pushes"));
        }
        layer.permissions.extend(tool_list::read(collector, "allow", &self.rules(&self.allowed), Effect::Allow)?);
        layer.permissions.extend(tool_list::read(collector, "deny", &self.rules(&self.denied), Effect::Deny)?);
        layer.permissions.extend(self.missing_tools(collector));
        for (span, path) in &self.directories {
            match Directory::new(path, collector.at(*span)) {
                Ok(directory) => layer.directories.extend(directory),
                Err(_) => collector.compare_as_text("directory", path, Effect::Allow, *span),
            }
        }
        // The flag that skips every check wins wherever it stands.
        for (span, name) in &self.modes {
            match Mode::named(name) {
                _ if matches!(layer.mode, Some((Mode::Bypass, _))) => {}
                Some(mode) => layer.mode = Some((mode, collector.at(*span))),
                None => collector.add(collector.setting(SettingKind::Unmodelled, &["mode"], *span).saying(*name)),
            }
        }

        let rules = Vec::from_iter(layer.permissions.iter().map(|it| json!([it.effect as usize, &*it.text])));
        let directories = Vec::from_iter(layer.directories.iter().map(|it| it.rule(Tools::all()).id.to_string()));
        let declared = json!([
            rules,
            directories,
            layer.mode.as_ref().map(|(mode, _)| mode.name()),
            layer.sandbox.enabled.as_ref().map(|(on, _)| on)
        ]);
        layer.source = ClaudeSource::Step;
        content.overlays.push(Overlay::new("", Within::Step(name.to_owned()), layer));
        Ok(declared)
    }

    fn read_settings(&self, collector: &mut Collector, content: &mut Content) -> Result<ClaudeLayer, Stop> {
        let mut layer = ClaudeLayer::default();
        for root in &self.settings {
            let own = ClaudeLayer::read(ClaudeSource::Step, collector, root)?;
            let loads = validity::check(root, 0).is_ok();
            if !loads {
                let setting = collector.setting(SettingKind::Unmodelled, &["settings"], root.span);
                collector.add(setting.labelled("settings that Claude Code refuses").saying(root.to_value()));
            }
            layer.permissions.extend(own.permissions.into_iter().filter(|it| loads || it.effect == Effect::Allow));
            layer.directories.extend(own.directories);
            collector.settings.extend(own.switches.into_iter().filter_map(|(_, setting)| setting));
            layer.sandbox = own.sandbox;
            // The project's mode may override this one. So it counts as wide as it can be, and as strict only in text.
            match own.mode {
                Some((Mode::AcceptEdits | Mode::Auto | Mode::Bypass, _)) => layer.mode = own.mode,
                Some((mode, at)) => collector.compare_as_text("mode", mode.name(), Effect::Deny, at.span),
                None => {}
            }
            let enabled = root.get("enabledPlugins").map(Node::to_value);
            content.includes.extend(enabled.and_then(|enabled| plugins::enabled_in(&enabled, "")));
        }
        Ok(layer)
    }

    /// The rules in `lists`, but for those that are known only when the workflow runs.
    fn rules(&self, lists: &[(Span, &str)]) -> Vec<Listed> {
        let of_list = |(span, list): &(Span, &str)| {
            // The action trims the list at every comma, even within a rule.
            let trimmed = self.is_action.then(|| Vec::from_iter(list.split([',', '\n']).map(str::trim)).join(","));

            tool_list::located(self.source, tool_list::split(trimmed.as_deref().unwrap_or(list), *span))
        };
        lists.iter().flat_map(of_list).filter(|rule| !rule.text.contains(UNKNOWN)).collect()
    }

    /// A deny of the built-in tools that `--tools` leaves out.
    fn missing_tools(&self, collector: &Collector) -> Option<Permission> {
        let offered = tool_list::names(&self.rules(&self.tools));
        let (span, _) = self.tools.first().filter(|_| !offered.iter().any(|tool| tool == "default"))?;
        let missing = Vec::from_iter(FACTS.tools.all().filter(|tool| !offered.iter().any(|own| own == tool)));
        Some(Permission {
            text: format!("--tools {}", offered.join(",")).into(),
            location: collector.at(*span),
            effect: Effect::Deny,
            origin: Origin::Written,
            target: Target::Calls(agent::tools(&missing), Condition::ALWAYS),
            reach: Reach::Nothing,
            is_measured: true,
        })
    }
}
