//! A range of a branch as an auditor needs it: each change, who made it, who approved it, and whether it verifies.

use crate::canonical::Digest;
use crate::finding::Finding;
use crate::git::{Authorship, Id};
use crate::problem::Result;

use super::verify::Verified;
use super::{ApprovalSummary, Logged, StateDiff, Walker};

pub struct AuditTrail {
    pub pin: Option<Digest>,
    /// Every commit of the range, oldest first, whether or not it changed anything.
    pub commits: Vec<Verified>,
    pub changes: Vec<AuditedChange>,
}

/// A commit of the first-parent line that changed the state, or with which an approval landed.
pub struct AuditedChange {
    pub logged: Logged,
    /// For a merge: the commits that it brought in and that changed the state themselves.
    pub merged: Vec<(Id, Authorship)>,
    pub verified: Verified,
    /// What `verify` says of it.
    pub findings: Vec<Finding>,
}

impl Walker<'_> {
    /// Audits `commits`, which lie on one first-parent line, oldest first. The walker must have a pin.
    pub fn audit(&mut self, commits: &[Id], tick: &mut dyn FnMut()) -> Result<AuditTrail> {
        let report = self.verify(commits, tick)?;
        let mut trail = AuditTrail { pin: self.pin, commits: Vec::new(), changes: Vec::new() };
        let mut findings = report.findings.into_iter().peekable();
        for (&commit, verified) in commits.iter().zip(report.commits) {
            let own = std::iter::from_fn(|| findings.next_if(|it| it.commit.as_ref() == Some(&verified.commit)));
            let findings = own.map(|finding| Finding { commit: None, ..finding }).collect();
            if let Some((logged, merged)) = self.change_in(commit, commits[commits.len() - 1])? {
                trail.changes.push(AuditedChange { logged, merged, verified: verified.clone(), findings });
            }
            trail.commits.push(verified);
        }
        Ok(trail)
    }

    #[expect(clippy::type_complexity, reason = "the two fields of an audited change that come from the commit alone")]
    fn change_in(&mut self, id: Id, tip: Id) -> Result<Option<(Logged, Vec<(Id, Authorship)>)>> {
        let (commit, index) = (self.repo.commit(id)?, self.line.reach(&mut self.loader, id)?);
        let state = self.loader.tree(commit.tree)?;
        let before = commit.parents.first().map(|parent| self.loader.commit(*parent)).transpose()?.unwrap_or_default();
        if before.same_as(&state) && !self.line.lands_approvals(index) {
            return Ok(None);
        }
        let mut merged = Vec::new();
        for brought in self.line.stops()[index].brought.clone() {
            if let [parent] = self.repo.commit(brought)?.parents[..]
                && !self.loader.commit(parent)?.same_as(&*self.loader.commit(brought)?)
            {
                merged.push((brought, self.repo.authorship(brought)?));
            }
        }
        let stops = self.line.stops();
        let landed = stops[index].ledger.after(index.checked_sub(1).map_or(0, |parent| stops[parent].ledger.count()));
        let mut approvals: Vec<ApprovalSummary> = landed.into_iter().map(|landed| self.summary(landed)).collect();
        if approvals.is_empty() {
            approvals = self.approvals_of(tip, &commit)?;
        }
        let before = if before.problems.is_empty() { before } else { self.loader.last_valid_before(&commit)? };
        let diff = state.problems.is_empty().then(|| StateDiff::between(&before, &state));
        Ok(Some((Logged { commit: id, authorship: self.repo.authorship(id)?, state, diff, approvals }, merged)))
    }
}
