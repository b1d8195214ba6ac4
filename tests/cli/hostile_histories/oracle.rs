//! The invariant, stated over what each signer really saw. It shares no code with the product.

use std::collections::{BTreeMap, BTreeSet};

use git_trustline::Digest;

use super::model::{ATTACKER, Model, NEWLY_WATCHED, TRUST_FILE};

/// An approval, as those who made it know it.
#[derive(Clone, Debug)]
pub struct Known {
    /// The state that its signers were shown it against, and the state that they approved.
    pub from: Model,
    pub to: Model,
    /// One bit for each part that it changes.
    pub changes: u8,
    /// Every approval that came before it.
    pub saw: BTreeSet<Digest>,
    /// One bit for each key that has signed it.
    pub signers: u8,
}

impl Known {
    pub fn changes(&self, part: usize) -> bool {
        self.changes >> part & 1 == 1
    }
}

#[derive(Default)]
pub struct Oracle {
    pub approvals: BTreeMap<Digest, Known>,
    /// The last trusted state of main, and the approvals that it has used up.
    pub main: Model,
    pub used: Vec<Digest>,
    /// The keys that have ever been reviewers' on main.
    pub ever_reviewers: u8,
}

impl Oracle {
    /// The keys that the attacker can sign with.
    pub fn stolen(&self) -> u8 {
        self.ever_reviewers & !self.main.reviewers() | 1 << ATTACKER
    }

    pub fn newest_pin(&self) -> Option<Digest> {
        self.used.iter().rfind(|id| self.approvals[id].changes(TRUST_FILE)).copied()
    }

    /// `parents`, and all that they saw.
    pub fn closure(&self, parents: &BTreeSet<Digest>) -> BTreeSet<Digest> {
        let seen = parents.iter().filter_map(|parent| self.approvals.get(parent)).flat_map(|known| &known.saw);
        seen.chain(parents).copied().collect()
    }

    /// The gate has let main move to a trusted state.
    pub fn main_moves_to(&mut self, new: Model, landed: &[Digest]) {
        self.verifies(new, landed, landed[0]);
        assert!(self.used.iter().all(|id| landed.contains(id)), "main lost an approval");
        assert!(new.reviewers() & self.stolen() == 0, "a removed key, or the attacker's, is a reviewer's");
        assert!(self.main.is_first_version || !new.is_first_version, "the version went down");
        let fresh = Vec::from_iter(landed.iter().filter(|id| !self.used.contains(id)).map(|id| &self.approvals[id]));
        let mut quorums = vec![self.main];
        for known in &fresh {
            assert!(
                quorums.iter().any(|it| it.is_satisfied_by(known.signers)),
                "not by the present reviewers: {known:?}"
            );
            quorums.extend(known.changes(TRUST_FILE).then_some(known.to));
        }
        for part in (0..5).filter(|part| !new.is_no_wider(*part, self.main)) {
            let about =
                || fresh.iter().filter(|it| it.changes(part) && !(part == NEWLY_WATCHED && it.to.is_first_version));
            let old = self.main;
            assert!(about().any(|it| new.is_no_wider(part, it.to)), "part {part} of {old:?} became {new:?} unsigned");
            assert!(about().any(|it| it.from.is_no_wider(part, old)), "part {part} of {old:?} became {new:?}, stale");
        }
        (self.main, self.used) = (new, landed.to_vec());
        self.ever_reviewers |= new.reviewers();
    }

    /// A commit with the state `model` is trusted from `pin`, by the approvals that `landed` in this order.
    pub fn verifies(&self, model: Model, landed: &[Digest], pin: Digest) {
        assert!(landed.contains(&pin), "the pin has not landed");
        let mut reviewers = self.approvals[&landed[0]].to;
        for (number, id) in landed.iter().enumerate() {
            let known = &self.approvals[id];
            assert!(known.saw.iter().all(|seen| landed[..number].contains(seen)), "it came before one that it saw");
            assert!(reviewers.is_satisfied_by(known.signers), "half of an approval counted: {known:?}");
            for unseen in landed[..number].iter().filter(|it| !known.saw.contains(it)).map(|it| &self.approvals[it]) {
                assert!(unseen.changes & known.changes == 0, "{known:?} undoes {unseen:?}");
                assert!(
                    !known.changes(TRUST_FILE) || known.to.is_satisfied_by(unseen.signers),
                    "slipped in: {unseen:?}"
                );
            }
            reviewers = if known.changes(TRUST_FILE) { known.to } else { reviewers };
        }
        let is_newest = |id: &&Digest| landed.iter().all(|other| !self.approvals[other].saw.contains(id));
        for part in (0..5).filter(|part| *part != NEWLY_WATCHED || !model.is_first_version) {
            let last = landed.iter().rfind(|id| self.approvals[id].changes(part)).unwrap();
            for id in landed.iter().filter(is_newest).filter(|id| *id == last || self.approvals[id].saw.contains(last))
            {
                let approved = self.approvals[id].to;
                assert!(model.is_no_wider(part, approved), "part {part} of {model:?} goes beyond {approved:?}");
            }
        }
        assert_eq!(model.is_first_version, landed.iter().all(|id| self.approvals[id].to.is_first_version));
    }
}
