//! The things that an agent may be able to do, whichever vendor it is from.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The names are fixed: guards and JSON have them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Capability {
    RunAnyProgram,
    RunProjectCode,
    ReadSecrets,
    WriteOutside,
    ReachAnyHost,
    RewriteHistory,
    Publish,
    EditOwnRules,
    RunAtStart,
}

impl Capability {
    pub const ALL: [Self; 9] = [
        Self::RunAnyProgram,
        Self::RunProjectCode,
        Self::ReadSecrets,
        Self::WriteOutside,
        Self::ReachAnyHost,
        Self::RewriteHistory,
        Self::Publish,
        Self::EditOwnRules,
        Self::RunAtStart,
    ];

    /// Those that a call can show. What runs at start needs none.
    pub fn of_calls() -> impl Iterator<Item = Self> + Clone {
        Self::ALL.into_iter().filter(|capability| *capability != Self::RunAtStart)
    }

    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// What follows "claude can".
    pub fn phrase(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::RunAnyProgram => ("run-any-program", "run any program"),
            Self::RunProjectCode => ("run-project-code", "run the project's code"),
            Self::ReadSecrets => ("read-secrets", "read secrets"),
            Self::WriteOutside => ("write-outside", "write outside the project"),
            Self::ReachAnyHost => ("reach-any-host", "reach any host"),
            Self::RewriteHistory => ("rewrite-history", "rewrite history"),
            Self::Publish => ("publish", "publish or merge"),
            Self::EditOwnRules => ("edit-own-rules", "edit its own rules"),
            Self::RunAtStart => ("run-at-start", "run programs at start"),
        }
    }

    /// Lowest for the one that can do the most harm.
    pub fn rank(self) -> u8 {
        match self {
            Self::RunAnyProgram => 0,
            Self::Publish => 1,
            Self::EditOwnRules => 2,
            Self::ReadSecrets => 3,
            Self::ReachAnyHost => 4,
            Self::WriteOutside => 5,
            Self::RewriteHistory => 6,
            Self::RunAtStart => 7,
            Self::RunProjectCode => 8,
        }
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
