//! The trust walk: steps along the first-parent line, passing over commits that it cannot trust.
//!
//! Whichever commits it visits, the walk moves only by valid steps from the last trusted state. So the shape of
//! the history, which anyone can forge, can cost trust but never create it.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::canonical::Digest;
use crate::git::{Commit, Id, Repo};
use crate::problem::Result;

use super::step::{Refusal, Stepper, Trusted};
use super::{Loader, Snapshot};

/// How many merges within merges the walk follows.
const MAX_NESTING: usize = 100;

/// Where a walk stands after a commit.
#[derive(Clone, Default)]
pub(super) struct Position {
    /// What that commit holds; none before the first trust file.
    pub at: Option<Arc<Snapshot>>,
    /// The last trusted commit, and its state.
    pub last: Option<(Id, Arc<Trusted>)>,
    /// If the commit is not trusted: the first commit of the untrusted stretch, and what is wrong now.
    pub fault: Option<Arc<(Id, Refusal)>>,
    /// The first entry of the first allowlist on the line.
    pub root: Option<Digest>,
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

    pub fn refusal(&self) -> Option<Refusal> {
        self.trusted().is_none().then(|| self.fault.as_ref().map_or(Refusal::NoTrustFile, |fault| fault.1.clone()))
    }

    /// The same place, as the start of a fresh walk.
    pub fn afresh(&self) -> Self {
        Self { last: self.last.as_ref().map(|(commit, trusted)| (*commit, trusted.afresh())), ..self.clone() }
    }
}

/// Decides which commits are trusted. It reads nothing but Git's objects, and keeps nothing on disk.
pub struct Walker<'r> {
    pub(super) repo: &'r Repo,
    pub(super) pin: Option<Digest>,
    pub(super) loader: Loader<'r>,
    pub(super) stepper: Stepper,
    positions: HashMap<Id, Position>,
}

impl<'r> Walker<'r> {
    /// With no pin, each line is walked from its own root.
    pub fn new(repo: &'r Repo, pin: Option<Digest>) -> Result<Self> {
        repo.require_whole_history()?;
        Ok(Self { repo, pin, loader: Loader::new(repo), stepper: Stepper::default(), positions: HashMap::default() })
    }

    /// The first entry of the first allowlist on the line of `tip`.
    pub fn root(&mut self, tip: Option<Id>) -> Result<Option<Digest>> {
        Ok(self.walk(tip)?.root)
    }

    /// The walk from the pin, as far as `tip`.
    pub(super) fn walk(&mut self, tip: Option<Id>) -> Result<Position> {
        let Some(tip) = tip else { return Ok(Position::default()) };
        let line = self.loader.line(tip, |id| self.positions.contains_key(&id))?;
        let known = line.first().map_or(Some(&tip), |oldest| oldest.parents.first());
        let mut position = known.and_then(|id| self.positions.get(id)).cloned().unwrap_or_default();
        self.positions.reserve(line.len());
        for (commit, age) in line.iter().zip((0..line.len()).rev()) {
            self.loader.survey.turn_to(age);
            self.advance(&mut position, commit)?;
            self.positions.insert(commit.id, position.clone());
        }
        Ok(position)
    }

    /// Moves on to `commit` from its first parent.
    pub(super) fn advance(&mut self, position: &mut Position, commit: &Commit) -> Result<()> {
        self.advance_nested(position, commit, 0, &mut HashSet::default())
    }

    fn advance_nested(
        &mut self,
        position: &mut Position,
        commit: &Commit,
        depth: usize,
        seen: &mut HashSet<Id>,
    ) -> Result<()> {
        if position.at.is_none() && !self.loader.has_trust_file(commit.tree)? {
            return Ok(());
        }
        let snapshot = self.loader.tree(commit.tree)?;
        if position.at.as_ref().is_some_and(|at| Arc::ptr_eq(at, &snapshot) || at.same_as(&snapshot)) {
            // Nothing changed, so neither did the answer.
            if let (None, Some((last, _))) = (&position.fault, &mut position.last) {
                *last = commit.id;
            }
            return Ok(());
        }
        let mut direct = position.clone();
        self.step(&mut direct, commit.id, &snapshot);
        if let (Some(_), [first, other], true) = (&direct.fault, commit.parents.as_slice(), depth < MAX_NESTING)
            && self.left_as_at_merge_base(*first, *other)?
        {
            position.root = direct.root;
            for side in self.repo.line_since(Some(*first), *other)? {
                if seen.insert(side.id) {
                    self.advance_nested(position, &side, depth + 1, seen)?;
                }
            }
            self.step(position, commit.id, &snapshot);
        } else {
            *position = direct;
        }
        Ok(())
    }

    /// Tries one step from the last trusted state to `snapshot`, which `commit` holds.
    pub(super) fn step(&mut self, position: &mut Position, commit: Id, snapshot: &Arc<Snapshot>) {
        position.root = position.root.or_else(|| snapshot.allowlist.as_ref().ok()?.root());
        position.at = Some(snapshot.clone());
        match self.stepper.step(position.baseline(), self.pin.or(position.root), snapshot) {
            Ok(trusted) => (position.last, position.fault) = (Some((commit, trusted)), None),
            Err(refusal) => position.fault = Some(Arc::new((position.fault.as_ref().map_or(commit, |f| f.0), refusal))),
        }
    }

    /// Whether `ours` has the state and allowlist that it had when it parted from `theirs`.
    pub(super) fn left_as_at_merge_base(&mut self, ours: Id, theirs: Id) -> Result<bool> {
        let ours_now = self.loader.commit(ours)?;
        Ok(match self.repo.merge_base(ours, theirs)? {
            Some(base) => self.loader.commit(base)?.same_as(&ours_now),
            None => false,
        })
    }
}
