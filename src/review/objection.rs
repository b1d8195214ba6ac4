//! The gate's rule for moving a branch, and what a refusal tells the person who pushed.

use std::sync::Arc;

use crate::finding::{Code, Finding};
use crate::git::{Branch, Id};
use crate::problem::Result;
use crate::trust::Obstacle;

use super::refusal::{Refusal, approve_remedy};
use super::{CheckReport, State, StateDiff, Walker};

/// So many files that the allowlist ignores are named beside a refusal.
const MAX_IGNORED_NAMED: usize = 3;

/// Why a branch may not move to a commit.
pub(super) struct Objection {
    pub refusal: Refusal,
    /// The commit at fault, where one can be named.
    pub commit: Option<Id>,
    /// The most that the state could have been, and what it is.
    step: Option<[Arc<State>; 2]>,
}

impl Objection {
    /// The change that was refused, where there is one to show.
    pub fn refused_step(&self) -> Option<StateDiff> {
        let [ceiling, state] = self.step.as_ref().filter(|[old, new]| old.digest().and(new.digest()).is_some())?;
        Some(StateDiff::between(ceiling, state))
    }
}

impl Walker<'_> {
    /// The gate's rule: `tip` is trusted, has all the target's approvals, and is wider only where a fresh one says so.
    pub(super) fn objection(&mut self, target: Option<Id>, tip: Id) -> Result<Option<Objection>> {
        let (base, after) = (self.walk(target)?, self.walk(Some(tip))?);
        let plain = |refusal| Ok(Some(Objection { refusal, commit: None, step: None }));
        if let Some(target) = target.filter(|_| after.at.is_some() && !base.ledger.beyond(&after.ledger).is_empty()) {
            return plain(match self.repo.contains(self.repo.stored_ancestor(tip), target)? {
                true => Refusal::Backwards,
                false if after.ledger.root().is_some_and(|root| base.ledger.root() != Some(root)) => {
                    Refusal::Held(Obstacle::OtherRoot)
                }
                false => Refusal::Rewritten,
            });
        }
        if let Some(refusal) = self.refusal(tip)? {
            let Some((fault, state)) = after.fault.as_ref().zip(after.at.as_ref()) else { return plain(refusal) };
            let step = fault.refused.ceiling.clone().map(|ceiling| [ceiling, state.as_declared().clone()]);
            let commit = Some(fault.since).filter(|_| after.last.is_some());
            return Ok(Some(Objection { refusal, commit, step }));
        }
        let (Some(target), Some(baseline), Some(at_tip)) = (target, base.baseline(), after.trusted()) else {
            return Ok(None);
        };
        let fresh = after.ledger.beyond(&base.ledger);
        Ok(self.excess((target, baseline), (tip, at_tip), &fresh)?.map(|excess| {
            let differing = excess.state.parts_that_differ(&excess.ceiling);
            let was_approved = fresh.iter().any(|landed| differing.iter().any(|part| landed.approval.changes(part)));
            let refusal = match was_approved {
                true => Refusal::Stale,
                false if baseline.settings.always_approve => Refusal::AlwaysApprove,
                false => Refusal::NotProvedNarrower,
            };
            Objection {
                refusal,
                commit: Some(excess.commit),
                step: Some([excess.ceiling.clone(), excess.state.clone()]),
            }
        }))
    }

    /// Adds a finding that names the commit at fault and gives the way out, and makes the report show its change.
    pub(super) fn refuse(
        &mut self,
        report: &mut CheckReport,
        target: Option<&Branch>,
        result: Id,
        objection: &Objection,
    ) -> Result<()> {
        let mut finding = objection.refusal.finding();
        let is_merge_tried = result != report.tip;
        finding.commit = objection.commit.filter(|id| !is_merge_tried || *id != result).map(|id| id.to_string());
        if report.diff.as_ref().is_some_and(|diff| !diff.needs_approval()) {
            report.diff = objection.refused_step().or(report.diff.take());
        }
        if let Some(target) =
            target.filter(|_| finding.is_mended_by_approving() || objection.refusal == Refusal::Backwards)
        {
            let default = self.repo.default_branch()?;
            let elsewhere = default.is_some_and(|default| default.tip != target.tip && default.tip != report.tip);
            let approve = approve_remedy(elsewhere.then_some(&target.name));
            finding.remedy =
                Some(if is_merge_tried { approve } else { self.remedy_for_push(target, result, objection, approve)? });
        }
        report.findings.push(finding);

        // A damaged file may be why an approval did not count.
        let directory = self.loader.own_directory(self.repo.commit(result)?.tree)?;
        let ignored = self.line.records.additions(None, directory)?.unreadable.into_iter().take(MAX_IGNORED_NAMED);
        let remedy = "the file is ignored: restore it, or delete it";
        report.findings.extend(ignored.map(|problem| Finding::new(Code::InvalidAllowlist, problem.remedy(remedy))));
        Ok(())
    }

    fn remedy_for_push(&mut self, target: &Branch, tip: Id, objection: &Objection, approve: String) -> Result<String> {
        if !self.repo.contains(tip, target.tip)? {
            return Ok(format!("rebase onto `{}`, then {approve}", target.name));
        }
        let squash = format!("squash the commits: `git reset --soft {}`, then `git commit`", target.name);
        // No commit on top can mend one that is trusted and too wide, or approvals that came in the wrong order.
        let must_rewrite = objection.refusal == Refusal::Backwards
            || (objection.commit.is_some_and(|commit| commit != tip) && self.walk(Some(tip))?.trusted().is_some());
        Ok(match (self.passes_squashed(target.tip, tip)?, must_rewrite) {
            (true, true) => squash,
            (true, false) => format!("{squash}; or {approve}"),
            (false, true) => format!("{squash}; then {approve}"),
            (false, false) => approve,
        })
    }
}
