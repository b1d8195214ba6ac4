//! The one kind of thing that readers, `lint`, the gate and `verify` report.
//!
//! A program branches on a finding's [`Code`] and [`Cause`]. Its sentences are for people only.

mod cause;
mod code;
mod repair;

use serde::Serialize;

use crate::location::Location;
use crate::policy::Call;
use crate::problem::Problem;

pub use cause::Cause;
pub use code::{Code, Severity};
pub use repair::Repair;

/// Something that was found. Its texts hold the user's words, and are not yet safe to print.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub code: Code,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// That of the code, unless the finding was [lowered](Self::lowered_to).
    pub severity: Severity,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The rule that it is about.
    #[serde(skip)]
    pub rule: Option<Location>,
    /// What `fix` can do about that rule.
    #[serde(skip)]
    pub repair: Option<Repair>,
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
    pub fn new(code: Code, problem: Problem) -> Self {
        let Problem { message, path, line, remedy } = problem;
        let severity = code.severity();
        let (cause, rule, repair, commit, witness) = Default::default();
        Self { code, cause, severity, message, path, line, rule, repair, commit, remedy, witness }
    }

    /// A finding on the rule called `id`. `what` completes a sentence that starts with the rule.
    pub fn about_rule(code: Code, id: &str, location: &Location, what: &str, remedy: impl Into<String>) -> Self {
        let problem = Problem::new(format!("`{id}` {what}")).in_file(&*location.path).at_line(location.line());
        Self { rule: Some(location.clone()), ..Self::new(code, problem.remedy(remedy)) }
    }

    /// A finding with the code that `cause` belongs to.
    pub fn because(cause: Cause, problem: Problem) -> Self {
        Self { cause: Some(cause), ..Self::new(cause.code(), problem) }
    }

    /// The same finding in a place where it matters less, such as a refusal on a branch that is not protected.
    #[must_use]
    pub fn lowered_to(self, severity: Severity) -> Self {
        Self { severity: self.severity.max(severity), ..self }
    }

    #[must_use]
    pub fn in_commit(self, commit: impl ToString) -> Self {
        Self { commit: Some(commit.to_string()), ..self }
    }

    /// Whether running `approve` is all that it takes to mend it.
    pub fn is_mended_by_approving(&self) -> bool {
        self.cause.is_some_and(Cause::is_mended_by_approving)
    }

    /// Whether none of `findings` makes the answer no.
    pub fn all_clear(findings: &[Self]) -> bool {
        findings.iter().all(|finding| finding.severity != Severity::Error)
    }
}

impl From<Finding> for Problem {
    fn from(Finding { message, path, line, remedy, .. }: Finding) -> Self {
        Self { message, path, line, remedy }
    }
}
