//! The calls that a skill or a subagent keeps out of its own grants.
//!
//! The program denies them. We give them what the project gives them, because an agent can simply not use the skill.
//! So such a limit counts exactly where it takes back something that its own file would add.

use super::combine::{Session, rules_of};
use super::commands;
use super::rule::Permission;
use crate::formats::agent::tools;
use crate::policy::{Condition, Effect, Rule, Tools};

#[derive(Default)]
pub struct Withheld {
    /// Conditions on the name of a tool that is withheld whole.
    pub tools: Vec<Condition>,
    /// Denies of some calls to tools that they name in full.
    calls: Vec<Rule>,
}

impl Withheld {
    pub fn by(denies: &[Permission]) -> Self {
        let session = Session { permissions: denies.iter().collect(), has_versioned_lists: false, ..Session::of(&[]) };
        let rules = denies.iter().flat_map(rules_of).chain(commands::rules(&session));
        let (whole, calls): (Vec<Rule>, _) =
            rules.filter(|rule| rule.effect == Effect::Deny).partition(|rule| rule.when == Condition::ALWAYS);
        Self { tools: whole.into_iter().map(|rule| rule.tools.condition).collect(), calls }
    }

    /// What is left of an allow.
    pub fn leave_of(&self, allow: Rule) -> Vec<Rule> {
        let limits = |tool: &str| {
            let limits = self.calls.iter().filter(|limit| limit.tools.globs.iter().any(|named| named == tool));
            Condition::any(limits.map(|limit| limit.when.clone()))
        };
        let left = |named: Tools, limits: Condition| {
            let condition = Condition::all([named.condition, !Condition::any(self.tools.iter().cloned())]);
            Rule {
                tools: Tools { condition, ..named },
                when: Condition::all([allow.when.clone(), !limits]),
                ..allow.clone()
            }
        };
        if allow.tools.globs.iter().all(|tool| limits(tool) == Condition::NEVER) {
            return vec![left(allow.tools.clone(), Condition::NEVER)];
        }
        allow.tools.globs.iter().map(|tool| left(tools(&[tool]), limits(tool))).collect()
    }
}
