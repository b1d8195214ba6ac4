//! Approving a change: what the reviewer must see, and the files that record the signature.
//!
//! The change becomes a [draft](draft) commit, which is merged into its target on trial. The approval's
//! [terms](terms) are those of that merged state, so a branch need not be up to date to be approved.

mod draft;
mod proposal;
mod terms;

use std::sync::Arc;

use crate::finding::{Code, Finding};
use crate::formats::Setting;
use crate::git::{Branch, Id};
use crate::problem::{Problem, Result};
use crate::trust::{Obstacle, Record, TRUST_PATH, TrustFile, TrustVersion};

use super::push::is_protected;
use super::{State, StateDiff, Walker};

pub use draft::Candidate;
use draft::Draft;
pub use proposal::{Action, Proposal, Signed, Writes};

/// Why a change cannot be approved.
type Refusals = Vec<Finding>;

impl Walker<'_> {
    /// Prepares to approve `candidate` against `target`, by default the branch where it will land.
    ///
    /// With a reason to `accept`, the cases and guards that the change makes fail are marked with it.
    pub fn propose(
        &mut self,
        candidate: Candidate<'_>,
        target: Option<Branch>,
        accept: Option<&str>,
    ) -> Result<Result<Proposal, Refusals>> {
        let own = self.state_of(candidate)?;
        if !own.has_trust_file() && own.problems.is_empty() {
            let problem = Problem::new("there is no trust file").in_file(TRUST_PATH);
            return Err(problem.remedy("restore it, or run `git trustline init` if there never was one").into());
        }
        if !own.problems.is_empty() {
            return Ok(Err(own.hazards()));
        }
        let target = self.target_for(candidate, target)?;
        let mut draft = self.draft(candidate, target.as_ref())?;
        let as_found = match self.merged(&draft, target.as_ref())? {
            Ok(merged) => self.loader.commit(merged)?,
            Err(conflicts) => return Ok(Err(conflicts)),
        };
        if let Some(reason) = accept {
            let base = self.walk(target.as_ref().map(|target| target.tip))?;
            let old = base.baseline().map(|trusted| trusted.fully_read.clone()).unwrap_or_default();
            for (path, text) in as_found.accepting(self.repo, &old, reason)? {
                draft.repair(self.repo, &path, text)?;
            }
        }
        let upgrades = as_found.settings.as_ref().is_some_and(|it| it.version < TrustVersion::NEWEST);
        if upgrades {
            draft.upgrade(self.repo, &own)?;
        }
        match self.merged(&draft, target.as_ref())? {
            Ok(merged) => self.propose_merged(draft, target, merged, upgrades.then_some(as_found)),
            Err(conflicts) => Ok(Err(conflicts)),
        }
    }

    /// `upgraded` is the merged state before its version was moved up, if it was.
    fn propose_merged(
        &mut self,
        draft: Draft,
        target: Option<Branch>,
        merged: Id,
        upgraded: Option<Arc<State>>,
    ) -> Result<Result<Proposal, Refusals>> {
        let target_tip = target.as_ref().map(|target| target.tip);
        let (base, state) = (self.walk(target_tip)?, self.loader.commit(merged)?);
        let old = base.baseline().map(|trusted| trusted.fully_read.clone()).unwrap_or_default();
        // A file that the baseline's version did not watch may be invalid there.
        let old = if old.problems.is_empty() { old } else { old.as_declared().clone() };
        let quorum = state.settings.as_deref().map(TrustFile::quorum).unwrap_or_default();
        let ledger = self.ledger(Some(merged))?;
        let mut findings = [state.hazards_beyond(Some(&old)), state.failing_guards(Some(&old))].concat();
        findings.extend(quorum.lockout().filter(|it| it.code != Code::NoSpareKey || ledger.quorum() != Some(&quorum)));
        if !Finding::all_clear(&findings) {
            return Ok(Err(findings));
        }
        let Some(reviewers) = ledger.quorum().filter(|_| ledger.is_pinned()).cloned() else {
            let problem = Problem::new("there is no signed allowlist, from the pin on, to add to");
            let remedy = "check `git trustline pin`; or delete the trust file and run `git trustline init`";
            return Err(problem.remedy(remedy).into());
        };

        let needed = self.terms(&base, merged, &state, quorum)?;
        let mut diff = StateDiff::between(&old, &state);
        let mut passes = self.objection(target_tip, merged)?.is_none();
        if let Some(target) = target_tip.filter(|_| passes && !(needed.is_news && diff.needs_approval()))
            && let Some(objection) = self.objection_one_by_one(target, draft.commit)?
            && self.walk(Some(draft.commit))?.trusted().is_none()
            && objection.refusal.finding().is_mended_by_approving()
        {
            // As a whole it needs no approval, but one of its commits undoes an earlier one.
            passes = false;
            diff = objection.refused_step().filter(|_| !diff.needs_approval()).unwrap_or(diff);
        }
        let pending = self.pending_approval(target_tip, merged, &needed)?;
        let action = match pending {
            _ if passes && !needed.is_news => Action::Nothing,
            Some(_) => Action::CoSign,
            None => Action::Sign,
        };
        let approval = pending.unwrap_or(needed.approval);

        let index = self.line.reach(&mut self.loader, merged)?;
        let pool = self.line.pool_after(index + 1);
        let (generation, signatures) = (pool.generation(&approval), pool.signatures(&approval, &reviewers));
        if let Some(obstacle) = pool.obstacle(&approval).filter(|it| !matches!(it, Obstacle::Unsigned { .. })) {
            return Ok(Err(vec![super::refusal::Refusal::Held(obstacle).finding()]));
        }
        // A squash keeps only the last commit's files, so all that this approval rests on must be among them.
        let earlier = ledger.beyond(&base.ledger).into_iter().map(|it| (&it.approval, &it.signatures, it.generation));
        let mut missing = Writes::default();
        for (approval, signatures, generation) in earlier.chain([(&approval, &signatures, generation)]) {
            let signatures = signatures.iter().map(|(_, signature)| Record::Signature(signature.clone()));
            for record in signatures.chain([Record::Approval(approval.clone())]) {
                if approval.version() == TrustVersion::NEWEST && !self.holds(&draft, &record, generation)? {
                    missing.add_record(&record, generation);
                }
            }
        }

        let accepted_before = old.fixture_warnings();
        let is_new = |finding: &Finding| !accepted_before.iter().any(|known| known.message == finding.message);
        findings.extend(state.fixture_warnings().into_iter().filter(is_new));
        let was_known = |program: &&Setting| old.unpinned.iter().any(|known| known.value == program.value);
        findings.extend(state.unpinned.iter().filter(|program| !was_known(program)).map(not_pinned));
        findings.extend(upgraded.as_ref().filter(|_| ledger.version() < Some(TrustVersion::NEWEST)).map(|_| upgrade()));
        Ok(Ok(Proposal {
            diff,
            now_watched: upgraded.and_then(|it| {
                Some(StateDiff::between(it.declared.as_ref().filter(|it| it.problems.is_empty())?, &it))
            }),
            against: target.filter(|_| base.last.is_some()).map(|target| target.name),
            action,
            findings,
            approval,
            generation,
            reviewers,
            signatures,
            missing,
            repairs: draft.repairs,
        }))
    }

    /// The given target, or where the change will land. Until that has a trusted commit, the change's own branch.
    fn target_for(&mut self, candidate: Candidate<'_>, given: Option<Branch>) -> Result<Option<Branch>> {
        let (name, own) = match candidate {
            Candidate::WorkingTree => {
                (self.repo.current_branch(), self.repo.head()?.map(|tip| Branch { name: "HEAD".to_owned(), tip }))
            }
            Candidate::Branch(branch) => (Some(branch.name.clone()), Some(branch.clone())),
        };
        let target = given.map_or_else(|| self.landing_place(name), |target| Ok(Some(target)))?;
        Ok(if self.walk(target.as_ref().map(|target| target.tip))?.last.is_some() { target } else { own })
    }

    /// The remote's copy of the branch `name` if that is protected, else the default branch.
    fn landing_place(&mut self, name: Option<String>) -> Result<Option<Branch>> {
        let (default, remote) = (self.repo.default_branch()?, self.repo.usual_remote()?);
        if let (Some(remote), Some(name)) = (remote.as_deref(), name)
            && let Some(pushed) = self.repo.branch(Some(remote), &name)?
            && let bases = [default.as_ref().map(|default| default.tip), Some(pushed.tip)]
            && is_protected(self, Some(remote), &format!("refs/heads/{name}"), bases, None)?
        {
            return Ok(Some(pushed));
        }
        Ok(default)
    }

    fn merged(&mut self, draft: &Draft, target: Option<&Branch>) -> Result<Result<Id, Refusals>> {
        let Some(target) = target else { return Ok(Ok(draft.commit)) };
        let merge = self.try_merge(target, draft.commit)?;
        Ok(if merge.conflicts.is_empty() { Ok(merge.commit) } else { Err(merge.conflicts) })
    }
}

fn upgrade() -> Finding {
    let version = TrustVersion::NEWEST.name();
    let problem = Problem::new(format!("this moves the trust file up to `{version}`, which release 0.1.0 refuses"));
    let remedy = "upgrade server hooks and the Action first, and then every clone and broker";
    Finding::new(Code::Upgrade, problem.in_file(TRUST_PATH).remedy(remedy))
}

fn not_pinned(program: &Setting) -> Finding {
    let problem = Problem::new(format!("{} is not pinned: the files that it runs cannot be worked out", program.label));
    let problem = problem.in_file(&*program.location.path).at_line(program.location.line());
    Finding::new(Code::UnpinnedServer, problem.remedy("list them under `artifacts` in the trust file"))
}
