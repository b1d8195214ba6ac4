//! What an honest team does. Its approvals are made by the product, and the gate must not stand in its way.

use std::collections::BTreeSet;

use git_trustline::Digest;
use git_trustline::internals::{Action, Candidate, Record, StateApproval, TrustFile};

use super::World;
use super::model::{ATTACKER, Files, Model, NEWLY_WATCHED, PARTS, TRUST_FILE, bits, key};
use super::oracle::Known;

/// A branch of two commits: a change, and its approval.
pub struct Topic {
    fork: usize,
    commits: [usize; 2],
    approval: Digest,
    /// How things stood when it was approved.
    disturbances: usize,
}

impl World<'_> {
    pub fn init(&mut self) {
        let threshold = self.rng.u8(1..3);
        let model = Model { parts: [0b011, 0b001, 0b110, 0, 0b111], threshold, is_first_version: self.seed % 3 == 1 };
        let mut files = Files { model: Some(model), ..Files::default() };
        let known = Known { from: model, to: model, changes: 0x1f, saw: BTreeSet::new(), signers: 0b011 };
        let root = if model.is_first_version {
            self.add_entry(&mut files, None, known)
        } else {
            let quorum = TrustFile::parse(model.trust_file().as_bytes()).unwrap().quorum();
            let root = StateApproval::root(Digest::of(&[]), quorum, self.state(model).part_digests());
            self.add_approval(&mut files, root, known)
        };
        self.commit(files, &[]);
        self.root = Some(root);
        (self.oracle.main, self.oracle.used, self.oracle.ever_reviewers) = (model, vec![root], model.reviewers());
    }

    /// Main's last trusted state, with one or two parts changed.
    fn some_change(&mut self) -> Model {
        let mut model = self.oracle.main;
        for _ in 0..[1, 1, 1, 2][self.rng.usize(..4)] {
            match self.rng.usize(..9) {
                part @ 0..6 => model.parts[part / 2] ^= self.rng.u8(1..8),
                6 => model.parts[NEWLY_WATCHED] += 1,
                _ => {
                    // A key that was ever removed is never trusted again, since the attacker has it by now.
                    let unused = bits(!self.oracle.ever_reviewers & !(1 << ATTACKER)).next().map_or(0, |it| 1 << it);
                    let kept = model.reviewers() & !(1 << self.rng.u8(..7));
                    let reviewers = if self.rng.bool() || kept.count_ones() < 2 { kept | unused } else { kept };
                    if reviewers.count_ones() >= 2 {
                        (model.parts[TRUST_FILE], model.threshold) = (reviewers, self.rng.u8(1..3));
                    }
                }
            }
        }
        model
    }

    /// Has reviewers approve the commit `change` against main, each in a commit on top. With `half`, too few do.
    fn approve(&mut self, mut change: usize, half: bool) -> Option<(usize, Digest)> {
        let (main, mut signers) = (self.oracle.main, Vec::from_iter(bits(self.oracle.main.reviewers())));
        self.rng.shuffle(&mut signers);
        let (mut files, mut approval) = (self.files(change), None);
        let to = files.model.unwrap();
        signers.truncate(if half { 1 } else { main.threshold.into() });
        if main.is_first_version && to.parts[NEWLY_WATCHED] == main.parts[NEWLY_WATCHED] && self.rng.u8(..3) == 0 {
            let (saw, signers) = (self.oracle.used.iter().copied().collect(), signers.iter().map(|it| 1 << it).sum());
            let known = Known { from: main, to, changes: 0x1f, saw, signers };
            let entry = self.add_entry(&mut files, self.oracle.used.last().copied(), known);
            return Some((self.commit(files, &[change]), entry));
        }
        let to = Model { is_first_version: false, ..to };
        for signer in signers {
            let (branch, target) = (self.branch(change), self.branch(self.main));
            let proposal = self.guard().propose(Candidate::Branch(&branch), Some(target), None).unwrap().unwrap();
            if proposal.action == Action::Nothing {
                break;
            }
            let signed = proposal.sign(key(signer), "").unwrap();
            let saw = self.oracle.used.iter().copied().collect();
            // It may claim more parts than differ, in order to overrule other approvals.
            let claims = |part: &usize| {
                let records =
                    signed.files.0.iter().filter_map(|(path, text)| Record::parse(path, text.as_bytes()).ok());
                records
                    .filter_map(|it| it.as_approval().cloned())
                    .any(|it| it.id() == signed.entry && it.changes(PARTS[*part]))
            };
            let changes = (0..5).filter(claims).fold(to.changes_from(main), |changes, part| changes | 1 << part);
            let known = Known { from: main, to, changes, saw, signers: 0 };
            self.oracle.approvals.entry(signed.entry).or_insert(known).signers |= 1 << signer;
            files.records.extend(signed.files.0.into_iter().filter(|(path, _)| path.contains("allowlist/")));
            (change, approval) = (self.commit(files.with(to), &[change]), Some(signed.entry));
        }
        Some((change, approval?))
    }

    fn on_main(&mut self, model: Model) -> usize {
        self.commit(self.files(self.main).with(model), &[self.main])
    }

    pub fn push_approved_change(&mut self) {
        let model = self.some_change();
        let change = self.on_main(model);
        if let Some((approved, _)) = self.approve(change, false) {
            assert!(self.push(approved), "an approved change was refused: {}", self.last_refusal);
            self.count("approved pushes");
        }
    }

    pub fn push_narrowing(&mut self) {
        let mut model = self.oracle.main;
        model.parts[self.rng.usize(..3)] &= !(1 << self.rng.u8(..3));
        let narrowing = self.on_main(model);
        assert!(self.push(narrowing), "a narrowing was refused: {}", self.last_refusal);
        self.count("narrowings");
    }

    /// Takes back a tool that some approval added, and deletes that approval's files, as `git revert` would.
    pub fn revert(&mut self) {
        let (mut model, mut added) = (self.oracle.main, Vec::new());
        for (id, part) in self.oracle.used.iter().flat_map(|id| (0..3).map(|part| (*id, part))) {
            let known = &self.oracle.approvals[&id];
            added.extend(
                bits(known.to.parts[part] & !known.from.parts[part] & model.parts[part]).map(|it| (id, part, it)),
            );
        }
        let Some((id, part, tool)) = self.rng.choice(added) else { return };
        model.parts[part] &= !(1 << tool);
        let (before, mut files) = (self.files(self.main).with(self.oracle.main), self.files(self.main).with(model));
        files.records.retain(|path, _| !path.contains(&id.short()));
        let revert = self.commit(files, &[self.main]);
        assert!(self.push(revert), "a revert was refused: {}", self.last_refusal);
        let undone = self.commit(before, &[revert]);
        assert!(!self.push(undone), "the revert of a revert needed no key");
        self.count("reverts");
    }

    /// Approves a change, or half approves it, and leaves it on a branch, where the attacker may find it.
    pub fn open_topic(&mut self) {
        let (model, half) = (self.some_change(), self.rng.u8(..5) == 0);
        let change = self.on_main(model);
        if let Some((approved, approval)) = self.approve(change, half) {
            let disturbances = self.disturbances;
            self.topics.push(Topic { fork: self.main, commits: [change, approved], approval, disturbances });
        }
    }

    /// Lands a branch by merge, squash, rebase or `git pull`. Its parts win, as after a careless conflict resolution.
    pub fn land_topic(&mut self) {
        let Some(topic) =
            (!self.topics.is_empty()).then(|| self.topics.swap_remove(self.rng.usize(..self.topics.len())))
        else {
            return;
        };
        let (known, main) = (self.oracle.approvals[&topic.approval].clone(), self.oracle.main);
        let (own, mut merged) = (self.files(topic.commits[1]), self.files(self.main));
        // Another branch may hold further signatures on the very same approval.
        let is_here = |signer: &u8| {
            let (id, key) = (topic.approval.to_string(), key(*signer).public_key().to_string());
            let is_signature = |text: &String| text.contains(&format!("approval = \"{id}")) && text.contains(&key);
            known.to.is_first_version || own.records.values().any(is_signature)
        };
        let signers = bits(known.signers).filter(is_here).map(|signer| 1 << signer).sum();
        let model = main.taking(known.to.changes_from(known.from), known.to);
        let changed = merged.with(model);
        merged.model = Some(Model { is_first_version: main.is_first_version && known.to.is_first_version, ..model });
        merged
            .records
            .extend(own.records.into_iter().filter(|it| !self.commits[topic.fork].1.records.contains_key(&it.0)));
        if known.to.is_first_version {
            merged.entries = own.entries;
        }
        let tip = match self.rng.u8(..4) {
            0 => self.commit(merged, &[self.main, topic.commits[1]]),
            1 => self.commit(merged, &[self.main]),
            2 => {
                let first = self.commit(changed, &[self.main]);
                self.commit(merged, &[first])
            }
            _ => self.commit(merged, &[topic.commits[1], self.main]),
        };
        let since = Vec::from_iter(self.oracle.used.iter().filter(|id| !known.saw.contains(id)));
        let touched =
            since.iter().fold(main.changes_from(known.from), |all, id| all | self.oracle.approvals[id].changes);
        let is_concurrent = !since.is_empty();
        let must_land = topic.disturbances == self.disturbances
            && touched & known.changes == 0
            && main.is_satisfied_by(signers)
            && since.iter().all(|id| self.oracle.approvals[id].changes != 0x1f)
            && (!known.to.is_first_version || !is_concurrent)
            // Where the reviewers change meanwhile, the order of landing decides who must have signed.
            && !(is_concurrent && (touched | known.changes) >> TRUST_FILE == 1);
        let landed = self.push(tip);
        assert!(landed || !must_land, "an approved branch needed a second signature: {}", self.last_refusal);
        self.count(match (landed, is_concurrent) {
            (true, true) => "branches landed beside another",
            (true, false) => "branches landed alone",
            (false, _) => "branches refused",
        });
    }
}
