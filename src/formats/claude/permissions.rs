//! The three lists of rules, the mode, the working directories and the sandbox, put in order of precedence.

use serde_json::Value;

use super::{bash, paths, rule, settings};
use crate::formats::agent::{self, Draft, Stop, built_in, tools};
use crate::formats::reader::unknown;
use crate::formats::tree::Entry;
use crate::formats::{Note, Pooled, SettingKind};
use crate::policy::{Argument, Condition, Effect, Flag, Origin, Policy, Rule};

const KEYS: [&str; 5] = ["allow", "ask", "deny", "defaultMode", "additionalDirectories"];
const MODES: [&str; 7] = ["default", "manual", "acceptEdits", "plan", "dontAsk", "auto", "bypassPermissions"];

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Mode {
    #[default]
    Manual,
    AcceptEdits,
    Plan,
    DontAsk,
}

#[derive(Default)]
pub(super) struct Permissions {
    rules: Vec<Rule>,
    mode: Mode,
    mode_line: u32,
    /// For each further working directory, the rule that allows reading it.
    directories: Vec<Rule>,
    sandbox_enabled: bool,
    /// Allows the commands that run in the sandbox.
    sandboxed: Option<Rule>,
}

impl Permissions {
    pub fn read(&mut self, draft: &mut Draft<'_>, permissions: &Entry<'_>) -> Result<(), Stop> {
        for entry in agent::table(permissions)? {
            match &*entry.key {
                "allow" => self.rules.extend(rule::read_list(draft, entry, Effect::Allow)?),
                "ask" => self.rules.extend(rule::read_list(draft, entry, Effect::Approval)?),
                "deny" => self.rules.extend(rule::read_list(draft, entry, Effect::Deny)?),
                "defaultMode" => self.read_mode(draft, entry)?,
                "additionalDirectories" => {
                    for (line, directory) in agent::texts(entry)? {
                        agent::check_length(directory, line)?;
                        let (reading, inside) = (tools(&paths::READERS), paths::directory(directory));
                        self.directories.extend(inside.map(|when| {
                            agent::written(
                                format!("additionalDirectories: {directory}"),
                                line,
                                Effect::Allow,
                                reading,
                                when,
                            )
                        }));
                    }
                }
                key @ ("disableBypassPermissionsMode" | "disableAutoMode") => {
                    if entry.value.as_text() != Some("disable") {
                        return Err(agent::must_be("\"disable\"", entry));
                    }
                    draft.setting(SettingKind::Safeguard, format!("setting `{key}`"), entry.line, Value::Null);
                }
                _ => settings::unknown(draft, "permissions.", entry, &KEYS),
            }
        }
        Ok(())
    }

    fn read_mode(&mut self, draft: &mut Draft<'_>, entry: &Entry<'_>) -> Result<(), Stop> {
        let name = entry.value.as_text().ok_or_else(|| agent::must_be("text", entry))?;
        self.mode_line = entry.line;
        self.mode = match name {
            "acceptEdits" => Mode::AcceptEdits,
            "plan" => Mode::Plan,
            "dontAsk" => Mode::DontAsk,
            _ if MODES.contains(&name) => Mode::Manual,
            _ => return Err(Stop::Refused(unknown("mode", name, &MODES).at_line(entry.line))),
        };
        let bypass = name == "bypassPermissions";
        if bypass {
            let setting = "mode `bypassPermissions`, which versions before 2.1.257 obey".to_owned();
            draft.setting(SettingKind::Grant, setting, entry.line, Value::Null);
        }
        if bypass || name == "auto" {
            let older = if bypass { "; before 2.1.257 it allowed all that no rule stops" } else { "" };
            let message = format!("Claude Code ignores the mode `{name}` in a project's settings{older}");
            draft.notes.push(Note::new("ignored-setting", entry.line, message, "remove it"));
        } else {
            // Where two files set a mode, one hides the other whatever the modes are.
            draft.merged("setting `defaultMode`".into(), entry.line, Value::Null);
        }
        Ok(())
    }

    /// What the sandbox confines is outside the model. That it spares commands their prompt is not.
    pub fn read_sandbox(&mut self, draft: &mut Draft<'_>, sandbox: &Entry<'_>) -> Result<(), Stop> {
        let (mut automatic, mut escapable, mut confined) = (true, true, vec![bash::any_command()]);
        for entry in agent::table(sandbox)? {
            let name = format!("setting `sandbox.{}`", entry.key);
            match &*entry.key {
                "enabled" => self.sandbox_enabled = agent::boolean(entry)?,
                "allowUnsandboxedCommands" => escapable = agent::boolean(entry)?,
                "excludedCommands" => {
                    for (line, command) in agent::texts(entry)? {
                        agent::check_length(command, line)?;
                        confined.push(!bash::Glob::new(command).matching());
                    }
                }
                "autoAllowBashIfSandboxed" => {
                    automatic = agent::boolean(entry)?;
                    draft.merged(name.clone(), entry.line, automatic.into());
                    if !automatic {
                        draft.setting(SettingKind::Safeguard, name, entry.line, false.into());
                    }
                    continue;
                }
                _ => {}
            }
            draft.setting(SettingKind::Unmodelled, name, entry.line, entry.value.to_value());
        }
        confined.extend(escapable.then(|| !Argument::named("dangerouslyDisableSandbox").is(Flag::True)));
        self.sandboxed = (self.sandbox_enabled && automatic).then(|| Rule {
            line: sandbox.line,
            ..built_in("sandbox", Effect::Allow, tools(&[bash::TOOL]), Condition::all(confined))
        });
        Ok(())
    }

    pub fn pooled(&self) -> Vec<Pooled> {
        let rules = self.rules.iter().filter_map(|rule| {
            let noun = match rule.effect {
                Effect::Approval => "ask rule",
                Effect::Allow if self.sandbox_enabled && rule.id.starts_with("WebFetch(domain:") => {
                    "sandbox network rule"
                }
                Effect::Allow => return None,
                _ => "deny rule",
            };
            Some((noun, rule))
        });
        let directories = self.directories.iter().map(|rule| ("entry", rule));
        rules.chain(directories).map(|(noun, rule)| Pooled { noun, rule: rule.clone() }).collect()
    }

    /// The policy once another file has turned the mode and the sandbox off, if either is on.
    pub fn overridden(&self) -> Option<Policy> {
        (self.mode != Mode::Manual || self.sandboxed.is_some()).then(|| {
            Self { rules: self.rules.clone(), directories: self.directories.clone(), ..Self::default() }.policy()
        })
    }

    pub fn policy(self) -> Policy {
        let unmatched =
            if matches!(self.mode, Mode::Plan | Mode::DontAsk) { Effect::DefaultDeny } else { Effect::Approval };
        let ask = |id, names: &[&str], when| built_in(id, Effect::Approval, tools(names), when);
        let allow = |id, names: &[&str], when| built_in(id, Effect::Allow, tools(names), when);

        let mut rules = self.rules;
        // An ask for all of Bash does not reach into the sandbox, though one for some commands does.
        for rule in rules.iter_mut().filter(|rule| rule.effect == Effect::Approval && bash::is_whole_tool(&rule.id)) {
            rule.when = self.sandboxed.as_ref().map_or(Condition::ALWAYS, |sandboxed| !sandboxed.when.clone());
        }
        rules.extend([
            ask("protected paths", &paths::EDITORS, paths::protected()),
            ask("commands that always ask", &[bash::TOOL], bash::always_asks()),
            allow("reads in the project", &paths::READERS, paths::in_project()),
            allow("searches of the project", &["Grep", "Glob"], !paths::argument().is(Flag::Present)),
            allow("read-only commands", &[bash::TOOL], bash::read_only()),
        ]);
        if self.mode == Mode::AcceptEdits {
            let own = [
                allow("acceptEdits", &paths::EDITORS, paths::in_project()),
                allow("acceptEdits", &[bash::TOOL], bash::edits_in_project()),
            ];
            rules.extend(own.map(|rule| Rule { line: self.mode_line, ..rule }));
            rules.extend(self.directories.iter().map(|rule| Rule { tools: tools(&paths::EDITORS), ..rule.clone() }));
        }
        rules.extend(self.directories);
        rules.extend(self.sandboxed.filter(|_| self.mode != Mode::Plan));

        // These asks hold back what would be allowed, and offer nothing that is not.
        let only_holds_back = |rule: &Rule| match self.mode {
            Mode::DontAsk => false,
            mode => rule.effect == Effect::Approval && (mode == Mode::Plan || rule.origin == Origin::BuiltIn),
        };
        let caps = rules.extract_if(.., |rule| only_holds_back(rule)).collect();
        for rule in rules.iter_mut().filter(|rule| self.mode == Mode::DontAsk && rule.effect == Effect::Approval) {
            rule.effect = Effect::Deny;
        }
        Policy::strictest_first("claude", &bash::DIALECT, rules, unmatched).with_caps(caps)
    }
}
