//! What one agent's rules forbid, and another agent of the same project does unasked.

use super::trials::{decision_on, rules};
use super::{Source, Survey, commands, globs, probes};
use crate::formats::{ToolShape, Toolbox};
use crate::policy::{Call, Effect, Origin, ReadAs, Rule};

/// A limit that holds for one agent and not for another.
pub struct Disagreement {
    /// The deny or the ask, and which of the two it is.
    pub limit: Source,
    pub effect: Effect,
    /// A call that the other agent is allowed, to its own tool for the same thing.
    pub witness: Call,
}

type ToolsOfKind = fn(&Toolbox) -> &[ToolShape];

impl Survey {
    /// One for each written limit of this agent's that `other` does not have.
    pub fn limits_missing_in(&self, other: &Self) -> Vec<Disagreement> {
        let limits = self.policy.rules().iter().filter(|it| it.origin == Origin::Written && it.effect != Effect::Allow);
        let mut found: Vec<Disagreement> = limits.filter_map(|rule| self.disagreement(rule, other)).collect();
        found.dedup_by(|a, b| a.limit == b.limit);
        found
    }

    fn disagreement(&self, rule: &Rule, other: &Self) -> Option<Disagreement> {
        let kinds: [(ToolsOfKind, ReadAs); 3] =
            [(|it| it.shells, ReadAs::Command), (|it| it.readers, ReadAs::Path), (|it| it.writers, ReadAs::Path)];
        let witness = kinds.into_iter().find_map(|(tools, role)| {
            let own = tools(self.toolbox).first().filter(|own| rule.tools.include(own.tool))?;
            let theirs = tools(other.toolbox).first()?;
            let mut subjects = globs::of(&rule.when, role)?.into_iter().flat_map(|glob| match role {
                ReadAs::Command => commands::samples(&glob).to_vec(),
                _ => vec![probes::without_tilde(&globs::paths_in(&glob)[0])],
            });
            let subject = subjects.find(|subject| {
                let is_stopped = || rules(&decision_on(&self.policy, &own.call(subject))).any(|it| it.is_twin_of(rule));
                !subject.is_empty()
                    && decision_on(&other.policy, &theirs.call(subject)).effect == Effect::Allow
                    && is_stopped()
            })?;
            Some(theirs.call(&subject))
        })?;
        Some(Disagreement { limit: rule.into(), effect: rule.effect, witness })
    }
}
