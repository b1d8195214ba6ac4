//! What `diff` can tell of the gate's answer without a trust walk, so that its last line does not contradict it.

use std::sync::Arc;

use crate::git::{Checkout, Id};
use crate::problem::Result;
use crate::trust::Record;

use super::records::RecordReader;
use super::refusal::is_about;
use super::{Loader, State, StateDiff, Width};

/// A longer range is a look at history, and no change that is about to be pushed.
const MAX_COMMITS: usize = 200;

/// The new side of a comparison.
#[derive(Clone, Copy)]
pub enum Side<'a, 'r> {
    Commit(Id),
    Checkout(&'a Checkout<'r>),
}

/// What there is to a change besides its two states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outlook {
    Plain,
    /// It needs approval, and brings one. The signatures are not checked here.
    Listed,
    /// It needs none as a whole, but one of its commits is wider than the one before.
    LoosensOnTheWay,
}

impl<'r> Loader<'r> {
    pub fn side(&mut self, side: Side<'_, 'r>) -> Result<Arc<State>> {
        match side {
            Side::Commit(commit) => self.commit(commit),
            Side::Checkout(checkout) => self.checkout(checkout),
        }
    }

    /// `diff` is that from `old` to `new`.
    pub fn outlook(&mut self, old: Option<Id>, new: Side<'_, 'r>, diff: &StateDiff) -> Result<Outlook> {
        if diff.needs_approval() {
            return Ok(if self.lists_approval(old, new, &diff.new)? { Outlook::Listed } else { Outlook::Plain });
        }
        let tip = match new {
            Side::Commit(commit) => Some(commit),
            Side::Checkout(_) => self.repo.head()?,
        };
        // `diff` also works on a clone that lacks the commits in between.
        let loosens = old.zip(tip).map(|(old, tip)| self.loosens_on_the_way(old, tip, &diff.new).unwrap_or(false));
        Ok(if loosens == Some(true) { Outlook::LoosensOnTheWay } else { Outlook::Plain })
    }

    /// Whether `new` adds to the allowlist of `old` an approval of the change between them. Its signatures are not checked.
    fn lists_approval(&mut self, old: Option<Id>, new: Side<'_, 'r>, state: &Arc<State>) -> Result<bool> {
        let before: Arc<State> = old.map(|old| self.commit(old)).transpose()?.unwrap_or_default();
        let added = match new {
            Side::Commit(new) => {
                let mut reader = RecordReader::new(self.repo);
                let old = old.map(|old| self.own_directory(self.repo.commit(old)?.tree)).transpose()?.flatten();
                let added = reader.additions(old, self.own_directory(self.repo.commit(new)?.tree)?)?;
                let entries =
                    added.first_allowlist.flatten().map(|file| reader.first_allowlist(file, None)).transpose()?;
                [added.records, entries.and_then(Result::ok).unwrap_or_default().records].concat()
            }
            Side::Checkout(checkout) => self.records_beyond(old, checkout)?,
        };
        let approvals = added.iter().filter_map(Record::as_approval);
        let approvals = Vec::from_iter(approvals.filter(|approval| is_about(approval, &before, state)));
        let unlisted =
            state.parts_that_differ(&before).into_iter().filter(|part| !approvals.iter().any(|it| it.changes(part)));
        Ok(!approvals.is_empty()
            && Width::between(&self.with_parts_of(state, &before, unlisted)?, state) == Width::NoWider)
    }

    /// Whether pushing the commits from `old` to `tip`, and then `last`, would fail at a step that undoes an earlier
    /// one. Where an approval lies on the way, only the walk can tell.
    fn loosens_on_the_way(&mut self, old: Id, tip: Id, last: &Arc<State>) -> Result<bool> {
        let mut left = 0..=MAX_COMMITS;
        let line = self.repo.line(tip, |id| id == old || left.next().is_none())?;
        if line.first().and_then(|first| first.parents.first()) != Some(&old) {
            return Ok(false);
        }
        let mut directories = vec![self.own_directory(self.repo.commit(old)?.tree)?];
        for commit in &line {
            directories.push(self.own_directory(commit.tree)?);
        }
        let mut reader = RecordReader::new(self.repo);
        for pair in directories.windows(2) {
            let added = reader.additions(pair[0], pair[1])?;
            if !added.records.is_empty() || added.first_allowlist.is_some() {
                return Ok(false);
            }
        }
        let mut states = line.iter().map(|commit| self.tree(commit.tree)).collect::<Result<Vec<_>>>()?;
        states.push(last.clone());
        states.dedup_by(|one, other| one.same_as(other));
        let mut reached = self.commit(old)?;
        for state in states.into_iter().filter(|state| state.problems.is_empty()) {
            if Width::between(&reached, &state) == Width::NoWider {
                reached = state;
            }
        }
        Ok(!reached.same_as(last))
    }
}
