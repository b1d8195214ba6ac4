//! Findings and changes as plain lines.

use crate::review::{Finding, StateDiff};
use crate::text::inert;

pub fn findings_text(findings: &[Finding]) -> String {
    let line = |f: &Finding| {
        let (message, path, line, remedy) = (f.message.clone(), f.path.clone(), f.line, f.remedy.clone());
        format!("{:?}[{}]: {}\n", f.severity, f.code, crate::problem::Problem { message, path, line, remedy })
    };
    findings.iter().map(line).collect()
}

pub fn changes_text(diff: &StateDiff) -> String {
    let policies = diff.policies.iter().map(|policy| format!("{}: {}", policy.path, policy.comparison.verdict()));
    let others = diff.others.iter().map(|other| format!("{}: {}", other.path, other.message));
    policies.chain(others).map(|line| format!("{}\n", inert(&line))).collect()
}
