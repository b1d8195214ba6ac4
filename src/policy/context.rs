//! Which of a repository's policies is meant.

use std::fmt;

use serde::Serialize;

use super::shell::quote;

/// One agent, started in one directory, and perhaps at work within a skill or the like.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Context {
    pub agent: &'static str,
    /// From the top of the repository: empty, or ending in `/`.
    pub project: String,
    #[serde(flatten)]
    pub within: Option<Within>,
}

/// Something that adds to its project's policy while it is at work, by its name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Within {
    /// A skill, or a command, which is an older form of one.
    Skill(String),
    Subagent(String),
    /// A step of a workflow.
    Step(String),
}

impl Within {
    /// Its kind, as the option of `explain` spells it, and its name.
    pub fn parts(&self) -> (&'static str, &str) {
        match self {
            Self::Skill(name) => ("skill", name),
            Self::Subagent(name) => ("subagent", name),
            Self::Step(name) => ("step", name),
        }
    }
}

/// Such as "skill `deploy`". The name is the user's text, and is not yet safe to print.
impl fmt::Display for Within {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, name) = self.parts();
        write!(f, "{kind} `{name}`")
    }
}

impl Context {
    /// The options with which `explain` decides here. They hold the user's text, quoted for a shell.
    pub fn as_options(&self) -> String {
        let directory = self.project.strip_suffix('/').map(|directory| ("in", directory));
        let options = [("agent", self.agent)].into_iter().chain(directory).chain(self.within.iter().map(Within::parts));
        Vec::from_iter(options.map(|(option, value)| format!("--{option} {}", quote(value)))).join(" ")
    }
}
