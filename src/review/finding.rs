//! The one kind of thing that `check`, `verify`, `lint` and the hooks report.

use serde::Serialize;

use crate::git::Id;
use crate::policy::Call;
use crate::problem::Problem;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Makes the answer no.
    Error,
    Warning,
    Notice,
}

/// Something that was found. Its texts hold the user's words, and are not yet safe to print.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// Stable, for programs: `unsafe`, `unapproved`.
    pub code: &'static str,
    /// A finer stable code, where one `code` has several causes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<&'static str>,
    pub severity: Severity,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The commit at fault, if it is not the one that was asked about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
    /// A call that shows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub witness: Option<Call>,
}

impl Finding {
    pub fn new(severity: Severity, code: &'static str, problem: Problem) -> Self {
        let Problem { message, path, line, remedy } = problem;
        Self { code, cause: None, severity, message, path, line, commit: None, remedy, witness: None }
    }

    pub fn error(code: &'static str, problem: Problem) -> Self {
        Self::new(Severity::Error, code, problem)
    }

    #[must_use]
    pub fn because(self, cause: &'static str) -> Self {
        Self { cause: Some(cause), ..self }
    }

    #[must_use]
    pub fn in_commit(self, commit: Id) -> Self {
        Self { commit: Some(commit.to_string()), ..self }
    }

    /// Whether none of `findings` makes the answer no.
    pub fn all_clear(findings: &[Self]) -> bool {
        findings.iter().all(|finding| finding.severity != Severity::Error)
    }
}
