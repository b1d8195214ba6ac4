//! Which of a repository's policies is meant.

use serde::Serialize;

/// One agent, started in one directory.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Context {
    pub agent: &'static str,
    /// From the top of the repository: empty, or ending in `/`.
    pub project: String,
}

impl Context {
    /// The options with which `explain` decides here. They hold the user's text, quoted for a shell.
    pub fn as_options(&self) -> String {
        match self.project.strip_suffix('/') {
            Some(directory) => format!("--agent {} --in {}", self.agent, super::shell::quote(directory)),
            None => format!("--agent {}", self.agent),
        }
    }
}
