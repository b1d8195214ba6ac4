//! What an item of a report is about. Formats branch on this, and never on an item's words or its colour.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::compare::Direction;
use crate::diff::Verdict;
use crate::finding::Code;
use crate::review::Subject;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Topic {
    /// Some calls get another decision.
    Decision(Direction),
    /// Some calls may.
    #[default]
    Unproven,
    Setting(Verdict),
    /// A change outside every policy.
    Other(Subject),
    Finding(Code),
}

impl Topic {
    /// Stable, for programs.
    pub fn name(self) -> &'static str {
        match self {
            Self::Decision(Direction::Wider) => "widening",
            Self::Decision(Direction::Narrower) => "narrowing",
            Self::Unproven => "unproven",
            Self::Setting(_) => "setting",
            Self::Other(Subject::Key) => "key",
            Self::Other(Subject::Trust) => "trust",
            Self::Other(Subject::Artifact) => "artifact",
            Self::Other(Subject::Registry) => "registry",
            Self::Other(Subject::Fixture) => "fixture",
            Self::Finding(code) => code.name(),
        }
    }

    pub fn is(self, code: Code) -> bool {
        self == Self::Finding(code)
    }
}

impl fmt::Display for Topic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Topic {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
