//! The commits that changed what agents may do.

use std::sync::Arc;

use crate::compare::compare_policies;
use crate::diff::{Comparison, Verdict};
use crate::git::{Authorship, Commit, Id, Repo};
use crate::policy::{Certainty, Condition, Effect, Origin, Policy, Rule, Tools};
use crate::problem::Result;

use super::{ApprovalSummary, Loader, State, StateDiff, Subject};

/// A commit that changed a decision or a program, or that may have.
pub struct Logged {
    pub commit: Id,
    pub authorship: Authorship,
    pub state: Arc<State>,
    /// From the last valid state before it. None if its own is invalid.
    pub diff: Option<StateDiff>,
    /// The [`Historian`] leaves this empty, since it needs a trust walk.
    pub approvals: Vec<ApprovalSummary>,
}

/// Examines commits one by one. Neighbours in the history are the quickest.
pub struct Historian<'r> {
    repo: &'r Repo,
    loader: Loader<'r>,
    /// A glob: only decisions on these tools count.
    tool: Option<&'r str>,
}

impl<'r> Historian<'r> {
    pub fn new(repo: &'r Repo, tool: Option<&'r str>) -> Self {
        Self { repo, loader: Loader::new(repo), tool }
    }

    /// What the commit changed, if anything. With `own_work`, a merge answers only for what it did besides merging.
    pub fn examine(&mut self, commit: &Commit, own_work: bool) -> Result<Option<Logged>> {
        let state = self.loader.tree(commit.tree)?;
        let before = match commit.parents[..] {
            [ours, theirs] if own_work => self.merged(ours, theirs)?,
            _ => self.loader.state_of(commit.parents.first().copied())?,
        };
        if before.same_as(&state) {
            return Ok(None);
        }
        let mut diff = None;
        if state.problems.is_empty() {
            let before = if before.problems.is_empty() { before } else { self.loader.last_valid_before(commit)? };
            let found = diff.insert(StateDiff::between(&before, &state));
            self.tool.into_iter().for_each(|tool| keep_only(tool, found));
            let decides = found.policies.iter().any(|policy| policy.comparison.verdict() != Verdict::Equivalent);
            if !decides && !found.others.iter().any(|change| change.subject == Subject::Artifact) {
                return Ok(None);
            }
        } else if state.problems == before.problems {
            // The commit that broke the file is listed, and the one that mends it answers for all in between.
            return Ok(None);
        }
        Ok(Some(Logged {
            commit: commit.id,
            authorship: self.repo.authorship(commit.id)?,
            state,
            diff,
            approvals: Vec::new(),
        }))
    }

    /// The state that merging would give by itself; where that has conflicts, the first parent's.
    fn merged(&mut self, ours: Id, theirs: Id) -> Result<Arc<State>> {
        let (our_state, their_state) = (self.loader.state_of(Some(ours))?, self.loader.state_of(Some(theirs))?);
        if our_state.same_as(&their_state) {
            return Ok(our_state);
        }
        let base = self.loader.state_of(self.repo.merge_base(ours, theirs)?)?;
        if base.same_as(&our_state) || base.same_as(&their_state) {
            return Ok(if base.same_as(&our_state) { their_state } else { our_state });
        }
        let merged = self.repo.merge(ours, theirs)?;
        let state = self.loader.tree(merged.tree)?;
        let conflicted = merged.conflicts.iter().any(|path| state.files.contains_key(path));
        Ok(if conflicted { our_state } else { state })
    }
}

impl Loader<'_> {
    fn state_of(&mut self, commit: Option<Id>) -> Result<Arc<State>> {
        commit.map_or_else(|| Ok(Arc::default()), |commit| self.commit(commit))
    }

    pub(super) fn last_valid_before(&mut self, commit: &Commit) -> Result<Arc<State>> {
        let mut next = commit.parents.first().copied();
        loop {
            let state = self.state_of(next)?;
            match next.filter(|_| !state.problems.is_empty()) {
                Some(invalid) => next = self.repo.commit(invalid)?.parents.first().copied(),
                None => return Ok(state),
            }
        }
    }
}

/// Compares each policy anew, over the calls to one tool: a rule that names it may have changed only for others.
fn keep_only(tool: &str, diff: &mut StateDiff) {
    diff.others.clear();
    for policy in &mut diff.policies {
        let Comparison { mut changes, doubts, .. } = std::mem::take(&mut policy.comparison);
        if changes.is_empty() && doubts.is_empty() {
            continue;
        }
        let sides = [&policy.old.policy, &policy.new.policy];
        let found = compare_policies(&confined(sides[0], tool), &confined(sides[1], tool), &|_, _| false);
        // What the file does only together with others cannot be found again in the file alone.
        changes.retain(|it| it.is_about(tool) && sides.map(|side| it.witness.replay(side).effect) != [it.from, it.to]);
        policy.comparison.changes = [found.changes, changes].concat();
        policy.comparison.doubts = found.doubts;
    }
    diff.policies.retain(|policy| policy.comparison.verdict() != Verdict::Equivalent);
}

/// The policy, with every other tool denied.
fn confined(policy: &Policy, tool: &str) -> Policy {
    let others = Rule {
        id: "other-tools".into(),
        origin: Origin::BuiltIn,
        location: None,
        code: "tool-deny",
        effect: Effect::Deny,
        tools: Tools { condition: !Tools::matching(&[tool], Certainty::Sure).condition, ..Tools::all() },
        when: Condition::ALWAYS,
    };
    let rules = [others].into_iter().chain(policy.rules().iter().cloned()).collect();
    Policy::new(&policy.name, policy.dialect(), rules, policy.default_effect())
        .with_brakes(policy.brakes().to_vec())
        .with_quotas(policy.quotas().to_vec())
}
