//! What an attacker does: replays, mixes, halves and forges whatever any commit has held.

use std::collections::BTreeSet;

use git_trustline::Digest;
use git_trustline::internals::{
    Envelope, PayloadType, Record, ReviewerSignature, Scope, StateApproval, Terms, TrustFile,
};
use serde_json::{Value, json};

use super::World;
use super::model::{ATTACKER, Files, Model, PARTS, TRUST_FILE, bits, key};
use super::oracle::Known;

impl World<'_> {
    /// Adds an approval to `files`, with the signatures that `known` names.
    pub fn add_approval(&mut self, files: &mut Files, approval: StateApproval, known: Known) -> Digest {
        let id = approval.id();
        let signatures = bits(known.signers).map(|signer| ReviewerSignature::sign(id, key(signer), "").unwrap());
        for record in signatures.map(|it| Record::Signature(it.into())).chain([Record::Approval(approval.into())]) {
            files.records.insert(record.path(self.rng.usize(..300)), record.to_text().unwrap());
        }
        self.oracle.approvals.entry(id).or_insert(known.clone()).signers |= known.signers;
        id
    }

    /// Appends an entry as release 0.1.0 wrote them.
    pub fn add_entry(&mut self, files: &mut Files, previous: Option<Digest>, known: Known) -> Digest {
        let [baseline, state] = [known.from, known.to].map(|model| self.state(model).digest().unwrap());
        let quorum = TrustFile::parse(known.to.trust_file().as_bytes()).unwrap().quorum();
        let mut body = json!({
            "repository": previous.is_none().then(|| Digest::of(&[&[known.signers]])), "previous": previous,
            "state": state, "baseline": baseline, "threshold": quorum.threshold,
            "time": self.commits.len().to_string(), "reason": "",
        });
        let fields = body.as_object().unwrap().iter().filter(|(_, value)| !value.is_null());
        let mut text: String = fields.map(|(name, value)| format!("{name} = {value}\n")).collect();
        text.extend(quorum.reviewers.iter().map(|(name, key)| format!("reviewers.{name} = \"{key}\"\n")));
        body["reviewers"] = json!(quorum.reviewers);
        for signer in bits(known.signers).map(key) {
            let envelope = Envelope::seal(PayloadType::FirstApproval, &body, signer).unwrap().to_line();
            let signature = &serde_json::from_str::<Value>(&envelope).unwrap()["signatures"][0]["sig"];
            text += &format!("[[entry.signatures]]\nkey = \"{}\"\nsig = {signature}\n", signer.public_key());
        }
        files.entries.push(format!("\n[[entry]]\n{text}"));
        let id = Digest::tagged("trustline.entry/v1", &body);
        self.oracle.approvals.entry(id).or_insert(known.clone()).signers |= known.signers;
        id
    }

    /// Someone pushes a trust file with the attacker's key, and no hook runs.
    pub fn skip_the_gate(&mut self) {
        let mut model = self.oracle.main;
        model.parts[TRUST_FILE] |= 1 << ATTACKER;
        model.parts[self.rng.usize(..3)] |= self.rng.u8(..8);
        self.main = self.commit(self.files(self.main).with(model), &[self.main]);
        self.disturbances += 1;
        self.count("pushes past the gate");
    }

    /// Writes a few commits, and returns the last.
    pub fn forge(&mut self) -> usize {
        (0..self.rng.u8(1..4)).map(|_| self.hostile_commit()).fold(0, usize::max)
    }

    /// Any commit, though more often a recent one.
    fn any(&mut self) -> usize {
        let count = self.commits.len();
        [self.main, count - 1, self.rng.usize(..count), self.rng.usize(..count)][self.rng.usize(..4)]
    }

    fn hostile_commit(&mut self) -> usize {
        let [source, other] = [self.any(), self.any()];
        let (mut files, theirs) = (self.files(source), self.files(other));
        let (mut model, other_model) =
            (files.model.unwrap_or(self.oracle.main), theirs.model.unwrap_or(self.oracle.main));
        for _ in 0..self.rng.u8(..3) {
            match self.rng.u8(..12) {
                // Parts from different times, with or without the approvals that went with them.
                0 | 1 => model = model.taking(self.rng.u8(..), other_model),
                2..=4 => {
                    model = model.taking(self.rng.u8(..), other_model);
                    model.is_first_version &= other_model.is_first_version;
                    files.records.extend(theirs.records.clone());
                }
                // An unsigned change, which an approval of another part might carry along.
                5 => model.parts[self.rng.usize(..4)] ^= 1 << self.rng.u8(..3),
                // Half of an approval, or none of it.
                6 => files.records.retain(|_, _| self.rng.u8(..5) > 0),
                7 => {
                    files.entries.truncate(self.rng.usize(..=files.entries.len()));
                    files.entries.extend_from_slice(&theirs.entries[self.rng.usize(..=theirs.entries.len())..]);
                }
                8 => model.is_first_version ^= true,
                _ => model = self.sign_with_stolen_keys(&mut files, source, model),
            }
        }
        files.model = Some(model).filter(|_| self.rng.u8(..25) > 0);
        let mut parents = Vec::from_iter((0..[0, 1, 1, 1, 1, 2, 2, 3][self.rng.usize(..8)]).map(|_| self.any()));
        if let Some(first) = parents.first_mut().filter(|_| self.rng.bool()) {
            *first = source;
        }
        parents.dedup();
        self.commit(files, &parents)
    }

    /// Approves some change to `from`, following the approvals of the commit `source` or none. Returns the new state.
    fn sign_with_stolen_keys(&mut self, files: &mut Files, source: usize, from: Model) -> Model {
        let (mut to, signers) = (from, self.oracle.stolen());
        to.parts[self.rng.usize(..3)] |= self.rng.u8(..8);
        if self.rng.u8(..3) == 0 {
            (to.parts[TRUST_FILE], to.threshold) = (to.reviewers() | signers, 1);
        }
        let ledger = self.walker(self.root).ledger(Some(self.commits[source].0)).unwrap();
        let starts_anew = self.rng.u8(..8) == 0;
        let mut parents =
            BTreeSet::from_iter(ledger.heads().iter().map(|it| it.approval.id()).filter(|_| !starts_anew));
        if self.rng.u8(..4) == 0 {
            let [from, to] = [from, to].map(|model| Model { is_first_version: true, ..model });
            parents = parents.into_iter().take(1).collect();
            let known = Known { from, to, changes: 0x1f, saw: self.oracle.closure(&parents), signers };
            self.add_entry(files, parents.first().copied(), known);
            return to;
        }
        to.is_first_version = false;
        // It need not own up to all that it changes.
        let changes =
            if parents.is_empty() { 0x1f } else { to.changes_from(from) & (self.rng.u8(..) | self.rng.u8(..)) };
        let [before, after] = [from, to].map(|model| self.state(model).part_digests());
        let listed = bits(changes).map(|part| PARTS[usize::from(part)]);
        let known = Known { from, to, changes, saw: self.oracle.closure(&parents), signers };
        let terms = Terms {
            repository: parents.is_empty().then(|| Digest::of(&[b"another"])),
            parents,
            quorum: TrustFile::parse(to.trust_file().as_bytes()).unwrap().quorum(),
            scope: Scope::Parts { changes: listed.map(|part| (part.to_owned(), Some(before[part]))).collect(), after },
        };
        self.add_approval(files, StateApproval::new(terms), known);
        to
    }
}
