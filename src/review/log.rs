//! The commits that changed what agents may do.

use std::sync::Arc;

use crate::diff::Verdict;
use crate::git::{Authorship, Commit, Id, Repo};
use crate::problem::Result;

use super::{ApprovalSummary, Focus, Loader, State, StateDiff, Subject};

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
    focus: Option<&'r Focus>,
}

impl<'r> Historian<'r> {
    pub fn new(repo: &'r Repo, focus: Option<&'r Focus>) -> Self {
        Self { repo, loader: Loader::new(repo), focus }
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
            self.focus.into_iter().for_each(|focus| focus.narrow(found));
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
