//! One policy for Copilot. Its CLI and VS Code read different files, and a call that either allows is allowed.

use std::collections::BTreeMap;

use super::VENDOR;
use super::vscode::{self, EDITOR};
use crate::formats::agent::documented::{self, DIALECT};
use crate::formats::agent::{built_in, tools};
use crate::formats::{Combined, Company, Layer, Vendor};
use crate::policy::{Argument, Effect, Policy, Rule};

#[derive(Default)]
pub struct CopilotLayer {
    /// Denied URLs, a skill's grants, and a mode that approves everything.
    pub rules: Vec<Rule>,
    /// VS Code's rules, in which any ask beats any allow.
    pub approvals: Vec<Rule>,
    /// The keys of the terminal's rules, each of which replaces the built-in rule of that key.
    pub terminal_keys: Vec<String>,
    pub ignores_built_in_rules: bool,
}

pub fn path() -> Argument {
    Argument::named("path")
}

impl Layer for CopilotLayer {
    type Rank = ();

    fn vendor() -> &'static Vendor {
        &VENDOR
    }

    fn rank(_: &str, _: &str) -> Option<()> {
        Some(())
    }

    fn combine(layers: &[&Self], _: &str) -> Combined {
        let lists = [(&EDITOR.approved, Effect::Allow), (&EDITOR.asked, Effect::Approval)];
        let mut defaults =
            BTreeMap::from_iter(lists.into_iter().flat_map(|(keys, effect)| keys.iter().map(move |key| (key, effect))));
        for layer in layers {
            layer.terminal_keys.iter().for_each(|key| _ = defaults.remove(key));
            defaults.retain(|_, _| !layer.ignores_built_in_rules);
        }
        let by_default = [("commands that always ask", Effect::Approval), ("read-only commands", Effect::Allow)];
        let by_default = by_default.map(|(id, effect)| {
            let keys = defaults.iter().filter(|(_, own)| **own == effect).map(|(key, _)| key.as_str());
            built_in(id, effect, tools(&["shell"]), vscode::commands(keys))
        });

        let mut rules = Vec::from_iter(layers.iter().flat_map(|layer| &layer.rules).cloned());
        let mut approvals = Vec::from_iter(layers.iter().flat_map(|layer| &layer.approvals).cloned().chain(by_default));
        [&mut rules, &mut approvals].into_iter().for_each(|list| list.sort_by_key(|rule| rule.effect.level()));
        rules.extend(approvals);
        rules.push(built_in("reads in the project", Effect::Allow, tools(&["read"]), documented::in_project(&path())));
        rules.push(documented::edits_in_project("write", &path(), &EDITOR.protected));
        Policy::new("copilot", &DIALECT, rules, Effect::Approval).into()
    }

    /// What holds of each rule's text holds in any company.
    fn companies(_: &[&Self], _: &str) -> Vec<Company> {
        Vec::new()
    }
}
