//! The gate judges commits. Where the working tree explains an answer, these say so; they never change one.

use crate::finding::{Cause, Code, Finding};
use crate::git::Id;
use crate::problem::Problem;
use crate::trust::ALLOWLIST_PATH;

use super::Walker;

impl Walker<'_> {
    /// Rewords each refusal of `tip` that asks for an approval which is only waiting to be committed.
    pub fn point_to_uncommitted_approval(&mut self, tip: Id, findings: &mut [Finding]) {
        let asks = |finding: &&mut Finding| {
            finding.cause.is_some_and(|cause| cause.is_mended_by_approving() && cause != Cause::Unsigned)
        };
        let mut asking = findings.iter_mut().filter(asks).peekable();
        if asking.peek().is_none() || self.has_uncommitted_approval(tip) != Some(true) {
            return;
        }
        for finding in asking {
            finding.message = "the working tree holds an approval that is not committed".to_owned();
            finding.path = Some(ALLOWLIST_PATH.to_owned());
            finding.line = None;
            finding.remedy = Some(format!("commit `{ALLOWLIST_PATH}`, with any change that it approves"));
        }
    }

    /// A notice if the working tree's state is not that of `head`.
    pub fn uncommitted_changes(&mut self, head: Id) -> Option<Finding> {
        let (committed, found) = (self.loader.commit(head).ok()?, self.loader.working_tree().ok()?);
        let problem = Problem::new("this checked HEAD, and not the working tree's uncommitted changes to the state")
            .remedy("`git trustline diff` shows them");
        (!committed.state.same_as(&found.state)).then(|| Finding::new(Code::Uncommitted, problem))
    }

    /// None where there is no working tree, or no allowlist in it, to read.
    fn has_uncommitted_approval(&mut self, tip: Id) -> Option<bool> {
        let head = self.repo.head().ok()??;
        let (at_head, found) = (self.loader.commit(head).ok()?, self.loader.working_tree().ok()?);
        let newest = found.allowlist.as_ref().ok()?.newest()?;
        let names = |digest| digest == Some(newest.approval().state);
        let fits = names(self.loader.commit(tip).ok()?.state.digest()) || (tip == head && names(found.state.digest()));
        Some(fits && !at_head.allowlist.as_ref().is_ok_and(|committed| committed.holds(newest.hash())))
    }
}
