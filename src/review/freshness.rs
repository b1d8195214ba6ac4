//! What the gate asks beyond trust: that nothing gets wider than the target has it, except by a fresh approval.
//!
//! The walk takes an approval's word for every part, since it cannot know what the signers had not seen. Only the
//! target shows that a part has since been narrowed, and that an approval would quietly undo this.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::git::Id;
use crate::problem::Result;
use crate::trust::{Landed, Scope, TrustVersion};

use super::step::Trusted;
use super::watch::Watch;
use super::{State, Walker};

/// A commit that is wider than the target, with no approval of that.
pub(super) struct Excess {
    pub commit: Id,
    pub state: Arc<State>,
    /// The most that it could have been.
    pub ceiling: Arc<State>,
}

/// The parts that may be wider than the baseline, each with the number of the first approval that says so.
#[derive(Default)]
struct Licences(BTreeMap<String, usize>);

impl Licences {
    /// Whether the approvals that had landed by `commit` license `part`.
    fn cover(&self, part: &str, commit: &Trusted) -> bool {
        self.0.get(part).is_some_and(|number| *number < commit.ledger.count())
    }
}

impl Walker<'_> {
    /// Holds the trusted `tip` against the `baseline` of `target`. `fresh` are the approvals that the target lacks.
    pub(super) fn excess(
        &mut self,
        (target, baseline): (Id, &Trusted),
        (tip, at_tip): (Id, &Trusted),
        fresh: &[&Arc<Landed>],
    ) -> Result<Option<Excess>> {
        let mut licences = Licences::default();
        for landed in fresh {
            for part in self.parts_licensed_by(landed, baseline, (tip, at_tip), &licences)? {
                licences.0.entry(part).or_insert(landed.number);
            }
        }
        let excess = self.excess_over(baseline, (tip, at_tip), &licences, None)?;
        let Some(first) = fresh.first().filter(|_| excess.is_none()) else { return Ok(excess) };

        // A commit on the way would verify too, so a stale approval must not be able to hide beneath a clean tip.
        let (end, start) = (self.line.reach(&mut self.loader, tip)?, self.line.landing_of(first.number));
        let on_the_way = Vec::from_iter(self.line.stops()[start..end].iter().map(|stop| stop.commit.id));
        let mut checked: Option<Arc<Trusted>> = None;
        for commit in on_the_way {
            let position = self.walk(Some(commit))?;
            let is_new = |trusted: &&Arc<Trusted>| checked.as_ref().is_none_or(|last| !Arc::ptr_eq(last, trusted));
            let Some(trusted) = position.trusted().filter(is_new).cloned() else { continue };
            if let Some(excess) = self.excess_over(baseline, (commit, &trusted), &licences, None)?
                && !self.is_excused((target, baseline), (commit, &trusted), at_tip, &licences)?
            {
                return Ok(Some(excess));
            }
            checked = Some(trusted);
        }
        Ok(None)
    }

    /// Two honest histories have a commit on the way that is wider than the baseline, with no licence yet.
    fn is_excused(
        &mut self,
        (target, baseline): (Id, &Trusted),
        commit: (Id, &Trusted),
        at_tip: &Trusted,
        licences: &Licences,
    ) -> Result<bool> {
        // Its approval went stale, and a later commit approves the same again.
        if self.excess_over(baseline, commit, licences, Some(at_tip))?.is_none() {
            return Ok(true);
        }
        // It was made before the target narrowed another part, and `git pull` has merged the two.
        let fork = self.repo.merge_base(target, self.repo.stored_ancestor(commit.0))?.filter(|fork| *fork != target);
        match self.walk(fork)?.baseline() {
            Some(at_fork) => Ok(self.excess_over(at_fork, commit, licences, Some(at_tip))?.is_none()),
            None => Ok(false),
        }
    }

    /// With `at_tip`, a part that is licensed only later may be as wide as the tip has it.
    fn excess_over(
        &mut self,
        baseline: &Trusted,
        (commit, trusted): (Id, &Trusted),
        licences: &Licences,
        at_tip: Option<&Trusted>,
    ) -> Result<Option<Excess>> {
        let state = &trusted.fully_read;
        let held = state.parts_that_differ(&baseline.fully_read).into_iter().filter(|it| !licences.cover(it, trusted));
        let ceilings = held.map(|part| {
            let source = at_tip.filter(|at_tip| licences.cover(part, at_tip)).unwrap_or(baseline);
            (part, source.fully_read.parts().get(part))
        });
        let ceiling = self.loader.with_parts(state, ceilings)?;
        let holds =
            Arc::ptr_eq(&ceiling, state) || self.narrowings.is_no_wider(&mut self.loader, state, &ceiling, commit)?;
        Ok((!holds).then(|| Excess { commit, state: state.clone(), ceiling }))
    }

    /// The parts that an approval changes from what the baseline has.
    ///
    /// A part that it changes from something no wider counts too. One push may hold a narrowing and an approval made
    /// after it, and the same would pass as two pushes.
    fn parts_licensed_by(
        &mut self,
        landed: &Landed,
        baseline: &Trusted,
        (tip, at_tip): (Id, &Trusted),
        known: &Licences,
    ) -> Result<BTreeSet<String>> {
        let (mut parts, ceiling) = (BTreeSet::new(), &baseline.fully_read);
        match &landed.approval.terms().scope {
            Scope::Parts { changes, .. } => {
                for (part, old) in changes.iter().filter(|(part, _)| !known.0.contains_key(*part)) {
                    let seen = self.loader.with_contents(ceiling, [(part.as_str(), *old)].into(), tip)?;
                    if let Some(seen) = seen
                        && (Arc::ptr_eq(&seen, ceiling) || self.is_narrowing_of_part(part, &seen, ceiling, tip)?)
                    {
                        parts.insert(part.clone());
                    }
                }
            }
            Scope::WholeState { .. } if !known.0.is_empty() => {}
            Scope::WholeState { baseline: old, .. } => {
                let seen = match *old == baseline.digest {
                    true => Some(baseline.state.clone()),
                    false => self.loader.find_state(*old, tip)?,
                };
                if let Some(seen) = seen
                    && self.narrowings.is_no_wider(&mut self.loader, &seen, &baseline.state, tip)?
                {
                    parts.extend(self.parts_seen_by_first_version([ceiling, &at_tip.fully_read])?);
                }
            }
        }
        Ok(parts)
    }

    /// The parts that differ only in files which the first version watches, since its signers saw no others.
    fn parts_seen_by_first_version(&mut self, states: [&Arc<State>; 2]) -> Result<Vec<String>> {
        let mut seen = BTreeSet::new();
        for state in states {
            seen.extend(self.loader.assemble(Watch::of(TrustVersion::V1), &state.files)?.files.keys().cloned());
        }
        let unseen = |state: &State, name: &str| {
            let files = state.parts().get(name).into_iter().flat_map(|part| part.files.clone());
            Vec::from_iter(files.filter(|(path, _)| !seen.contains(path)))
        };
        let names = states.iter().flat_map(|state| state.parts().keys());
        Ok(names.filter(|name| unseen(states[0], name) == unseen(states[1], name)).cloned().collect())
    }

    /// An artifact that nothing in the baseline names drops out of `seen`, and then nothing has been compared.
    fn is_narrowing_of_part(&mut self, part: &str, seen: &Arc<State>, ceiling: &Arc<State>, tip: Id) -> Result<bool> {
        Ok(seen.digest_of(part) != ceiling.digest_of(part)
            && self.narrowings.is_no_wider(&mut self.loader, seen, ceiling, tip)?)
    }
}
