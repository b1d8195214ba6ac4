//! The trust walk: steps along the first-parent line, passing over commits that it cannot trust.
//!
//! The [`Line`] says which approvals have landed by each commit. Where one lands, the commit is held against the
//! newest approvals and nothing else. So the walk reads states only from the last such commit that is trusted.

use std::sync::Arc;

use foldhash::HashMap;

use crate::canonical::Digest;
use crate::git::{Id, Repo};
use crate::problem::Result;
use crate::trust::Ledger;

use super::line::Line;
use super::narrowing::{Narrowings, Width};
use super::step::{Refused, Trusted};
use super::{Loader, State};

/// Most commits change nothing. Their positions are quicker to work out again from a near one than to keep.
const REMEMBERED_EVERY: usize = 16;

/// Where a walk stands after a commit.
#[derive(Clone, Default)]
pub(super) struct Position {
    /// What that commit holds; none before the first trust file.
    pub at: Option<Arc<State>>,
    pub ledger: Ledger,
    /// The last trusted commit, and its state.
    pub last: Option<(Id, Arc<Trusted>)>,
    /// Set if the commit is not trusted.
    pub fault: Option<Arc<Fault>>,
}

pub(super) struct Fault {
    /// The first commit of the untrusted stretch.
    pub since: Id,
    /// What is wrong now.
    pub refused: Refused,
}

impl Position {
    /// The last trusted state.
    pub fn baseline(&self) -> Option<&Arc<Trusted>> {
        self.last.as_ref().map(|(_, trusted)| trusted)
    }

    /// The commit's own state, if that is trusted.
    pub fn trusted(&self) -> Option<&Arc<Trusted>> {
        self.baseline().filter(|_| self.fault.is_none())
    }
}

/// Decides which commits are trusted. It reads nothing but Git's objects, and keeps nothing on disk.
pub struct Walker<'r> {
    pub(super) repo: &'r Repo,
    pub(super) pin: Option<Digest>,
    pub(super) loader: Loader<'r>,
    pub(super) line: Line<'r>,
    pub(super) narrowings: Narrowings,
    positions: HashMap<Id, Position>,
}

impl<'r> Walker<'r> {
    /// With no pin, each line is walked from its own root.
    pub fn new(repo: &'r Repo, pin: Option<Digest>) -> Result<Self> {
        repo.require_whole_history()?;
        let (narrowings, positions) = Default::default();
        Ok(Self { repo, pin, loader: Loader::new(repo), line: Line::new(repo, pin), narrowings, positions })
    }

    /// Uses another prover. This lets tests show that trust holds with one that often gives up.
    #[must_use]
    pub fn comparing_with(mut self, compare: fn(&Arc<State>, &Arc<State>) -> Width) -> Self {
        self.narrowings.compare = compare;
        self
    }

    /// The approvals that have landed on the line of `tip`.
    pub fn ledger(&mut self, tip: Option<Id>) -> Result<Ledger> {
        let Some(tip) = tip else { return Ok(Ledger::default()) };
        let index = self.line.reach(&mut self.loader, tip)?;
        Ok(self.line.stops()[index].ledger.clone())
    }

    /// The walk from the pin, as far as `tip`.
    pub(super) fn walk(&mut self, tip: Option<Id>) -> Result<Position> {
        let Some(tip) = tip else { return Ok(Position::default()) };
        if let Some(known) = self.positions.get(&tip) {
            return Ok(known.clone());
        }
        let end = self.line.reach(&mut self.loader, tip)?;
        let (start, mut position) = self.starting_point(end)?;
        for index in start..=end {
            if self.advance(&mut position, index)? || index == end || index.is_multiple_of(REMEMBERED_EVERY) {
                self.positions.insert(self.line.stops()[index].commit.id, position.clone());
            }
        }
        Ok(position)
    }

    /// The index from which to walk to `end`, and the position just before it.
    fn starting_point(&mut self, end: usize) -> Result<(usize, Position)> {
        for index in (0..=end).rev() {
            let commit = self.line.stops()[index].commit.id;
            if let Some(known) = self.positions.get(&commit) {
                return Ok((index + 1, known.clone()));
            }
            if self.line.lands_approvals(index) {
                let mut position = Position::default();
                self.advance(&mut position, index)?;
                if position.trusted().is_some() {
                    self.positions.insert(commit, position.clone());
                    return Ok((index + 1, position));
                }
            }
        }
        Ok((0, Position::default()))
    }

    /// Moves on to the commit at `index` of the line. Returns whether that took a step.
    fn advance(&mut self, position: &mut Position, index: usize) -> Result<bool> {
        self.line.turn_to(&mut self.loader, index);
        let stop = &self.line.stops()[index];
        let (commit, tree) = (stop.commit.id, stop.commit.tree);
        let landed = stop.ledger.count() > position.ledger.count();
        if landed {
            position.ledger = stop.ledger.clone();
        }
        if position.at.is_none() && (stop.directory.is_none() || !self.loader.has_trust_file(tree)?) {
            return Ok(false);
        }
        let state = self.loader.tree(tree)?;
        if !landed && position.at.as_ref().is_some_and(|at| at.same_as(&state)) {
            // Nothing changed, so neither did the answer.
            if let (None, Some((last, _))) = (&position.fault, &mut position.last) {
                *last = commit;
            }
            return Ok(false);
        }
        match self.step(position.baseline(), (commit, &state), &position.ledger)? {
            Ok(trusted) => (position.last, position.fault) = (Some((commit, trusted)), None),
            Err(refused) => {
                let since = position.fault.as_ref().map_or(commit, |fault| fault.since);
                position.fault = Some(Arc::new(Fault { since, refused }));
            }
        }
        position.at = Some(state);
        Ok(true)
    }
}
