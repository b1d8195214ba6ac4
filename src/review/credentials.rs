//! Credentials that were written into a committed file.

use crate::finding::{Code, Finding};
use crate::problem::Problem;
use crate::redact::holds_credential;

/// A finding for each line that holds a credential. Comments count too, so this reads the text and not the rules.
pub(super) fn findings(path: &str, text: &str) -> Vec<Finding> {
    let lines = (1..).zip(text.lines()).filter(|&(_, line)| holds_credential(&line.into()));
    let problem = Problem::new("this line holds a credential")
        .in_file(path)
        .remedy("revoke it, since Git keeps it for good, and take the new one from the environment");
    lines.map(|(line, _)| Finding::new(Code::Secret, problem.clone().at_line(line))).collect()
}
