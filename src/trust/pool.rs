//! Which approvals land. This goes by the allowlist's records alone, and reads no state.
//!
//! Anyone can commit a record, in any order. A record that does not count is ignored, and one that has been received
//! stays received, so deleting a file changes nothing.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::canonical::Digest;

use super::{Landed, Ledger, PublicKey, Quorum, Record, ReviewerSignature, StateApproval, TRUST_PART};

/// Why an approval cannot land.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// It is a first approval, and another has landed.
    OtherRoot,
    /// One of its parents has not landed.
    Unlinked,
    /// It contradicts its parents, as by naming another trust file without listing that as changed.
    Invalid,
    /// An approval that it had not seen has landed, and changes one of its parts.
    Superseded,
    /// It changes the reviewers, and the new ones have not signed an approval that landed without its having seen it.
    Overtaken,
    /// It needs so many more signatures, which these reviewers can give.
    Unsigned { lacking: usize, from: Vec<String> },
}

/// All the records that one line of history has brought so far.
#[derive(Default)]
pub struct Pool {
    /// With no pin, the first root that is signed by its own reviewers lands.
    pin: Option<Digest>,
    ledger: Ledger,
    landed: HashMap<Digest, Arc<Landed>>,
    /// The approvals that have not landed, each with its place in the order of arrival.
    waiting: HashMap<Digest, (usize, Arc<StateApproval>)>,
    /// Those whose parents have all landed and that may yet land themselves, in that order.
    ready: BTreeMap<usize, Arc<StateApproval>>,
    /// The waiting approvals that name each parent.
    children: HashMap<Digest, Vec<Digest>>,
    signatures: HashMap<(Digest, PublicKey), Vec<Arc<ReviewerSignature>>>,
}

impl Pool {
    pub fn new(pin: Option<Digest>) -> Self {
        Self { pin, ..Self::default() }
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// Takes the records that one commit adds, and lands all that can land.
    pub fn receive(&mut self, records: &[Record]) {
        for record in records {
            match record {
                Record::Approval(approval) => self.admit(approval),
                Record::Signature(signature) => {
                    self.signatures.entry((signature.approval(), signature.key())).or_default().push(signature.clone());
                }
            }
        }
        let lineage = self.pin.filter(|_| !self.ledger.is_pinned()).map(|pin| self.lineage_of(pin));
        while self.land_some(lineage.as_ref().filter(|_| !self.ledger.is_pinned())) {}
    }

    /// The approvals that have not landed, newest first.
    pub fn waiting(&self) -> Vec<&Arc<StateApproval>> {
        let mut waiting = Vec::from_iter(self.waiting.values());
        waiting.sort_by_key(|(arrival, _)| std::cmp::Reverse(*arrival));
        waiting.into_iter().map(|(_, approval)| approval).collect()
    }

    pub fn has_received(&self, approval: Digest) -> bool {
        self.landed.contains_key(&approval) || self.waiting.contains_key(&approval)
    }

    /// The generation that `approval` has once it lands.
    pub fn generation(&self, approval: &StateApproval) -> usize {
        1 + self.parents(approval).into_iter().flatten().map(|parent| parent.generation).max().unwrap_or(0)
    }

    /// What keeps `approval` from landing now. Missing signatures are named only if nothing else stands in its way.
    pub fn obstacle(&self, approval: &StateApproval) -> Option<Obstacle> {
        let terms = approval.terms();
        let Some(parents) = self.parents(approval) else { return Some(Obstacle::Unlinked) };
        if parents.is_empty() && self.ledger.count() > 0 {
            return Some(Obstacle::OtherRoot);
        }
        if !follows_from(approval, &parents) {
            return Some(Obstacle::Invalid);
        }
        let unseen = self.unseen_by(&parents);
        if unseen.iter().any(|(_, other)| other.overlaps(approval)) {
            return Some(Obstacle::Superseded);
        }
        // Otherwise a reviewer who is being removed could slip an approval in just before the removal.
        let changes_reviewers = approval.changes(TRUST_PART) && self.ledger.quorum() != Some(&terms.quorum);
        if changes_reviewers && unseen.iter().any(|(_, other)| !self.satisfies(other, &terms.quorum)) {
            return Some(Obstacle::Overtaken);
        }
        let quorum = self.quorum_for(approval);
        let signed = self.signatures(approval, quorum);
        let lacking = quorum.threshold.checked_sub(signed.len()).filter(|lacking| *lacking > 0)?;
        let has_signed = |key: &PublicKey| signed.iter().any(|(_, signature)| signature.key().holder() == key.holder());
        let from = quorum.distinct().filter(|(_, key)| !has_signed(key)).map(|(name, _)| name.clone());
        Some(Obstacle::Unsigned { lacking, from: from.collect() })
    }

    /// The valid signatures of `quorum` on `approval`, one for each reviewer, with that reviewer's name.
    pub fn signatures(&self, approval: &StateApproval, quorum: &Quorum) -> Vec<(String, Arc<ReviewerSignature>)> {
        let mut holders = HashSet::default();
        let valid = quorum.reviewers.iter().filter_map(|(name, key)| {
            let found = self.signatures.get(&(approval.id(), *key))?;
            let signature = found.iter().rev().find(|signature| signature.is_valid())?;
            holders.insert(key.holder()).then(|| (name.clone(), signature.clone()))
        });
        valid.collect()
    }

    fn admit(&mut self, approval: &Arc<StateApproval>) {
        if self.has_received(approval.id()) {
            return;
        }
        self.waiting.insert(approval.id(), (self.landed.len() + self.waiting.len(), approval.clone()));
        for parent in approval.terms().parents.iter().filter(|parent| !self.landed.contains_key(parent)) {
            self.children.entry(*parent).or_default().push(approval.id());
        }
        self.note_if_ready(approval.id());
    }

    fn note_if_ready(&mut self, id: Digest) {
        if let Some((arrival, approval)) = self.waiting.get(&id).filter(|(_, it)| self.parents(it).is_some()) {
            self.ready.insert(*arrival, approval.clone());
        }
    }

    /// The pin and its waiting ancestors. Until the pin has landed nothing else may, so no fork can get in its way.
    fn lineage_of(&self, pin: Digest) -> HashSet<Digest> {
        let (mut lineage, mut next) = (HashSet::default(), vec![pin]);
        while let Some(id) = next.pop() {
            if let Some((_, approval)) = self.waiting.get(&id).filter(|_| lineage.insert(id)) {
                next.extend(&approval.terms().parents);
            }
        }
        lineage
    }

    /// Lands the ready approvals that leave the trust file alone or, if none can land, one that changes it.
    fn land_some(&mut self, only: Option<&HashSet<Digest>>) -> bool {
        let allowed = self.ready.iter().filter(|(_, approval)| only.is_none_or(|only| only.contains(&approval.id())));
        let signed = allowed.filter(|(_, approval)| self.satisfies(approval, self.quorum_for(approval)));
        let mut candidates = Vec::from_iter(signed.map(|(arrival, approval)| (*arrival, approval.clone())));
        candidates.sort_by_key(|(_, approval)| approval.changes(TRUST_PART));
        let before = self.ledger.count();
        for (arrival, approval) in candidates {
            if approval.changes(TRUST_PART) && self.ledger.count() > before {
                break;
            }
            match self.obstacle(&approval) {
                // A further signature can still mend these.
                Some(Obstacle::Overtaken | Obstacle::Unsigned { .. }) => continue,
                Some(_) => {}
                None => self.land(approval),
            }
            self.ready.remove(&arrival);
        }
        self.ledger.count() > before
    }

    fn land(&mut self, approval: Arc<StateApproval>) {
        let (id, number, parents) = (approval.id(), self.ledger.count(), self.parents(&approval).unwrap_or_default());
        let inherited = parents.iter().map(|parent| parent.trust_number).max();
        let landed = Arc::new(Landed {
            signatures: self.signatures(&approval, self.quorum_for(&approval)),
            number,
            generation: self.generation(&approval),
            unseen: self.unseen_by(&parents),
            trust_number: inherited.filter(|_| !approval.changes(TRUST_PART)).unwrap_or(number),
            before: self.ledger.heads().last().cloned(),
            approval,
        });
        self.ledger = self.ledger.with(landed.clone(), self.ledger.is_pinned() || self.pin.is_none_or(|pin| pin == id));
        self.waiting.remove(&id);
        self.landed.insert(id, landed);
        self.children.remove(&id).into_iter().flatten().for_each(|child| self.note_if_ready(child));
    }

    /// None unless all of them have landed.
    fn parents(&self, approval: &StateApproval) -> Option<Vec<&Landed>> {
        approval.terms().parents.iter().map(|parent| self.landed.get(parent).map(Arc::as_ref)).collect()
    }

    /// The landed approvals that none of `parents` is or saw.
    fn unseen_by(&self, parents: &[&Landed]) -> Vec<(usize, Arc<StateApproval>)> {
        let newest = parents.iter().max_by_key(|parent| parent.number);
        let unseen = newest.into_iter().flat_map(|newest| self.ledger.unseen_by(newest));
        let unseen = unseen.filter(|(number, _)| !parents.iter().any(|parent| parent.saw(*number)));
        unseen.map(|(number, approval)| (number, approval.clone())).collect()
    }

    /// The present reviewers. The first approval is signed by those that it names itself.
    fn quorum_for<'a>(&'a self, approval: &'a StateApproval) -> &'a Quorum {
        self.ledger.quorum().unwrap_or(&approval.terms().quorum)
    }

    pub fn satisfies(&self, approval: &StateApproval, quorum: &Quorum) -> bool {
        self.signatures(approval, quorum).len() >= quorum.threshold.max(1)
    }
}

/// Whether `approval` owns up to all that it changes about who is trusted, and goes back to no older format.
fn follows_from(approval: &StateApproval, parents: &[&Landed]) -> bool {
    let terms = approval.terms();
    let Some(parent) = parents.iter().max_by_key(|parent| parent.trust_number).map(|parent| &parent.approval) else {
        return terms.repository.is_some() && approval.changes(TRUST_PART);
    };
    let same_trust = terms.quorum == parent.terms().quorum
        && parent.digest_of(TRUST_PART).is_none_or(|digest| approval.digest_of(TRUST_PART) == Some(digest));
    terms.repository.is_none()
        && (same_trust || approval.changes(TRUST_PART))
        && parents.iter().all(|parent| parent.approval.version() <= approval.version())
}
