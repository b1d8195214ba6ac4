//! Makes the repairs that findings propose.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::cores;
use crate::finding::{Code, Finding, Repair, Severity};
use crate::formats::edit::Edit;
use crate::review::{accepted_part, lint_agent_file};

use super::{Action, EditedFiles, Step};

/// Makes one round of repairs in every file. It gives the findings that stood before them, without notes that have no
/// repair.
pub fn make(draft: &mut EditedFiles<'_>) -> Vec<Finding> {
    let files = draft.documents.values().filter(|file| !file.format.is_trustline());
    let files = Vec::from_iter(files.map(|file| (file.clone(), draft.text(&file.path).unwrap_or_default())));
    let documents = &draft.documents;
    let found = cores::map(&files, |(file, text)| (file.path.clone(), lint_agent_file(file, text, documents)));
    let mut left = Vec::new();
    for (path, findings) in found {
        let (redundant, others): (Vec<_>, Vec<_>) = findings.iter().partition(|it| it.code == Code::Redundant);
        // A rule is redundant only beside the others as they stand. So it waits until those are at rest.
        let _ = attempt(draft, &path, &others, proposed)
            || attempt(draft, &path, &others, beside_the_old_rule)
            || attempt(draft, &path, &redundant, proposed);
        left.extend(findings.into_iter().filter(|it| it.severity != Severity::Notice || it.repair.is_some()));
    }
    left
}

/// Makes as many of the edits as the draft takes, and tells whether that was any.
fn attempt(
    draft: &mut EditedFiles<'_>,
    path: &str,
    findings: &[&Finding],
    edit_for: fn(&Finding, &str) -> Option<Edit>,
) -> bool {
    let (Some(text), mut places) = (draft.text(path), BTreeSet::new()) else { return false };
    let proposals = findings.iter().filter_map(|finding| Some((edit_for(finding, text)?, *finding)));
    let proposals = Vec::from_iter(proposals.filter(|(_, finding)| places.insert(&finding.rule)));
    let mut version = None;
    let accepted = accepted_part(&proposals, |part| {
        let tried = draft.try_edits(path, &Vec::from_iter(part.iter().map(|(edit, _)| edit.clone())));
        tried.map(|tried| version = Some(tried)).is_some()
    });
    version.map(|version| draft.accept(version, accepted.iter().map(|(edit, it)| step(edit, it)))).is_some()
}

fn proposed(finding: &Finding, _: &str) -> Option<Edit> {
    let span = finding.rule.as_ref()?.span;
    Some(match finding.repair.clone()? {
        Repair::Remove => Edit::Remove(span),
        Repair::Reword(meant) => Edit::Reword(span, meant),
        Repair::MoveAfter(later) => Edit::MoveAfter(span, later),
    })
}

/// A deny of `$HOME/.ssh` does cover a directory called `$HOME`, so dropping it needs approval. Then what was meant
/// goes beside it, unless the file has that already.
fn beside_the_old_rule(finding: &Finding, text: &str) -> Option<Edit> {
    let Some(Repair::Reword(meant)) = &finding.repair else { return None };
    let is_missing = |words: &&Value| !text.contains(&crate::formats::edit::on_one_line(words));
    let missing = Vec::from_iter(meant.iter().filter(is_missing).cloned());
    (!missing.is_empty()).then_some(Edit::AddBeside(finding.rule.as_ref()?.span, missing))
}

fn step(edit: &Edit, finding: &Finding) -> Step {
    let action = match edit {
        Edit::Remove(_) => Action::Removed,
        Edit::MoveAfter(..) => Action::Moved,
        Edit::Reword(..) | Edit::AddBeside(..) | Edit::Decide(..) | Edit::Add(_) => Action::Repaired,
    };
    Step { action, message: finding.message.clone() }
}
