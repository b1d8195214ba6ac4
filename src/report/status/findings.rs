//! The parts of a status as findings, for programs and code scanners.

use crate::capability::Capability;
use crate::finding::{Code, Finding, Severity};
use crate::problem::Problem;
use crate::review::Protection;

use super::parts::Part;
use super::words::Line;

pub(super) fn of(parts: &[Part], protection: &Protection) -> Vec<Finding> {
    let lines = parts.iter().flat_map(|part| part.lines.iter().map(move |line| finding(part, line)));
    let unprotected = super::lacks(protection).map(|(what, remedy)| {
        let problem = Problem::new(format!("this clone is not protected: {what}")).remedy(format!("run `{remedy}`"));
        Finding::new(Code::Unprotected, problem)
    });
    lines.chain(unprotected).collect()
}

fn finding(part: &Part, line: &Line) -> Finding {
    let Line { who, what, .. } = line;
    let example = line.example.as_deref().unwrap_or_default();
    let message = match (part.capability, part.code) {
        (Some(Capability::RunAtStart), _) => format!("{what} runs when a session starts{}", line.remark()),
        (Some(capability), _) if line.location.is_none() => format!("{who} can {} {what}", capability.phrase()),
        (Some(capability), _) => format!("{what} lets {who} {} unasked{}", capability.phrase(), line.remark()),
        (None, Code::UnknownCapability) => {
            format!("it is unknown what {who} can do through {what}, which {}", line.remark)
        }
        (None, Code::UnpinnedServer) => format!("{what} is not pinned, and {}: `{example}`", line.remark),
        (None, _) => format!("{what}{}", line.remark()),
    };
    let place = line.location.as_ref().map(|location| (location.path.to_string(), location.line()));
    let (path, number) = place.or_else(|| Some((line.file.clone()?, 1))).unzip();
    let problem = Problem { message, path, line: number, remedy: Some(part.remedy.to_owned()) };
    let finding =
        Finding { witness: line.witness.clone(), rule: line.location.clone(), ..Finding::new(part.code, problem) };
    match part.capability {
        Some(Capability::RunProjectCode | Capability::RunAtStart) => finding.lowered_to(Severity::Notice),
        _ => finding,
    }
}
