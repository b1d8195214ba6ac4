//! What a new approval must say, and whether one that is waiting for signatures says it already.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::git::Id;
use crate::problem::Result;
use crate::review::walk::Position;
use crate::review::{State, Walker};
use crate::trust::{Obstacle, PartDigests, Quorum, Scope, StateApproval, TRUST_PART, Terms, TrustVersion};

/// The approval that a merged state calls for.
pub struct Needed {
    pub approval: Arc<StateApproval>,
    /// Whether any part differs from the baseline as the branch's earlier approvals leave it.
    pub is_news: bool,
    /// The parts that those earlier approvals change.
    approved_earlier: BTreeSet<String>,
}

impl Walker<'_> {
    /// The approval of `state`, which the commit `merged` holds. `base` is where the walk stands on the target.
    pub(super) fn terms(&mut self, base: &Position, merged: Id, state: &State, quorum: Quorum) -> Result<Needed> {
        let index = self.line.reach(&mut self.loader, merged)?;
        let pool = self.line.pool_after(index + 1);
        let ledger = pool.ledger();
        let after = state.part_digests();
        let mut before = base.baseline().map(|trusted| trusted.fully_read.part_digests()).unwrap_or_default();
        // The signers see nothing of what these approvals did, since it is not in the baseline. So they overrule them.
        let mut overruled = base.ledger.after(base.baseline().map_or(0, |trusted| trusted.ledger.count()));
        let mut approved_earlier = BTreeSet::new();
        for landed in ledger.beyond(&base.ledger) {
            match &landed.approval.terms().scope {
                Scope::Parts { after, changes }
                    if changes.iter().all(|(part, old)| before.get(part) == old.as_ref()) =>
                {
                    before.retain(|part, _| !changes.contains_key(part));
                    before.extend(changes.keys().filter_map(|part| Some((part.clone(), *after.get(part)?))));
                    approved_earlier.extend(changes.keys().cloned());
                }
                _ => overruled.push(landed),
            }
        }

        let names = || before.keys().chain(after.keys());
        let mut changed: BTreeSet<&String> = names().filter(|part| before.get(*part) != after.get(*part)).collect();
        let is_news = !changed.is_empty();
        // Half of an approval that was given up would become whole under a lower threshold, and land after this one.
        let would_wake = |waiting: &&Arc<StateApproval>| {
            !waiting.changes(TRUST_PART)
                && pool.satisfies(waiting, &quorum)
                && matches!(pool.obstacle(waiting), Some(Obstacle::Unsigned { .. }))
        };
        let woken = pool.waiting().into_iter().filter(would_wake);
        for approval in overruled.into_iter().map(|landed| &landed.approval).chain(woken) {
            match &approval.terms().scope {
                Scope::Parts { changes, .. } => changed.extend(changes.keys()),
                Scope::WholeState { .. } => changed.extend(names()),
            }
        }
        let changes = changed.into_iter().map(|part| (part.clone(), before.get(part).copied())).collect();
        let parents = ledger.heads().iter().map(|head| head.approval.id()).collect();
        let terms = Terms { repository: None, parents, quorum, scope: Scope::Parts { after, changes } };
        Ok(Needed { approval: StateApproval::new(terms).into(), is_news, approved_earlier })
    }

    /// An approval that a reviewer has signed, that lacks only more signatures, and that will do in place of `needed`.
    ///
    /// The target may have moved on since it was signed. That must not cost its signers a second signature.
    pub(super) fn pending_approval(
        &mut self,
        target: Option<Id>,
        merged: Id,
        needed: &Needed,
    ) -> Result<Option<Arc<StateApproval>>> {
        let index = self.line.reach(&mut self.loader, merged)?;
        let pool = self.line.pool_after(index + 1);
        let threshold = pool.ledger().quorum().map_or(0, |quorum| quorum.threshold);
        let alike = pool.waiting().into_iter().filter(|waiting| makes_the_same_changes(waiting, &needed.approval));
        let mut signed = Vec::from_iter(alike.filter_map(|waiting| match pool.obstacle(waiting) {
            Some(Obstacle::Unsigned { lacking, .. }) if lacking < threshold => Some((lacking, waiting.clone())),
            _ => None,
        }));
        signed.sort_by_key(|(lacking, _)| *lacking);
        for (_, waiting) in signed {
            if waiting == needed.approval || self.rests_on_trusted_commit(&waiting, target, merged, needed)? {
                return Ok(Some(waiting));
            }
        }
        Ok(None)
    }

    /// Whether all else that `waiting` vouches for is as a trusted commit of the target had it.
    ///
    /// A co-signer is shown only the change. Without this, the first signer could hide a widening in another part.
    fn rests_on_trusted_commit(
        &mut self,
        waiting: &StateApproval,
        target: Option<Id>,
        merged: Id,
        needed: &Needed,
    ) -> Result<bool> {
        let Scope::Parts { after, .. } = &waiting.terms().scope else { return Ok(false) };
        let is_own = |part: &str| waiting.changes(part) || needed.approved_earlier.contains(part);
        let is_shown = |part: &String| waiting.digest_of(part) == needed.approval.digest_of(part);
        if !needed.approved_earlier.iter().all(is_shown) {
            return Ok(false);
        }
        let others = |parts: &PartDigests| BTreeMap::from_iter(parts.clone().into_iter().filter(|(it, _)| !is_own(it)));
        let (vouched, seen) = (others(after), self.ledger(Some(merged))?.seen_from(&waiting.terms().parents));
        let mut position = self.walk(target)?;
        let seen_on_target = position.ledger.newest_first().filter(|it| seen.contains(&it.approval.id())).count();
        // An older commit than the approvals that it follows would bring back what those had changed.
        while let Some((commit, trusted)) = position.last.filter(|(_, it)| it.ledger.count() >= seen_on_target) {
            if trusted.ledger.count() == seen_on_target
                && others(&trusted.fully_read.part_digests()) == vouched
                && trusted.ledger.newest_first().all(|landed| seen.contains(&landed.approval.id()))
            {
                return Ok(true);
            }
            position = self.walk(self.repo.commit(commit)?.parents.first().copied())?;
        }
        Ok(false)
    }
}

fn makes_the_same_changes(one: &StateApproval, other: &StateApproval) -> bool {
    let (Scope::Parts { changes, .. }, Scope::Parts { changes: others, .. }) =
        (&one.terms().scope, &other.terms().scope)
    else {
        return false;
    };
    one.version() == TrustVersion::NEWEST
        && changes == others
        && changes.keys().all(|part| one.digest_of(part) == other.digest_of(part))
        && (!one.changes(TRUST_PART) || one.terms().quorum == other.terms().quorum)
}
