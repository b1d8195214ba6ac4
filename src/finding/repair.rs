//! What `fix` can do about a finding on a rule.

use serde_json::Value;

use crate::location::Span;
use crate::policy::Effect;

/// It is only a proposal: nothing is written unless the prover finds the result no wider.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Repair {
    Remove,
    /// Writes one rule for each of these, which take the place of the rule's text, key or pattern.
    Reword(Vec<Value>),
    /// Moves the rule to just after the one that overrides it, in a file where the last match wins.
    MoveAfter(Span),
}

impl Repair {
    /// The repair of a rule that does not do what it says. `meant` is what its author probably wanted, if that is known.
    ///
    /// To make an allow work would widen, so it goes. A limit that cannot be made to work stays, because it shows
    /// that something is not protected which was meant to be.
    pub fn of_dead_rule(effect: Effect, meant: impl IntoIterator<Item = impl Into<Value>>) -> Option<Self> {
        let meant = Vec::from_iter(meant.into_iter().map(Into::into));
        match effect {
            Effect::Allow => Some(Self::Remove),
            _ => (!meant.is_empty()).then_some(Self::Reword(meant)),
        }
    }
}
