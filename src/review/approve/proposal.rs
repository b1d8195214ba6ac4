//! An approval that is ready to be signed, and the files that signing it gives.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use crate::canonical::Digest;
use crate::finding::{Code, Finding};
use crate::git::{Edits, Id, Repo};
use crate::problem::{Problem, Result};
use crate::review::{Approver, Loader, State, StateDiff};
use crate::trust::{Quorum, Record, ReviewerSignature, Signer, StateApproval, TRUST_PART, TRUST_PATH};

pub struct Proposal {
    /// All that differs from the baseline.
    pub diff: StateDiff,
    /// The files that are watched from now on, because the trust file's version moves up.
    pub now_watched: Option<StateDiff>,
    /// What the baseline was taken from; none if nothing is trusted yet.
    pub against: Option<String>,
    pub action: Action,
    /// Warnings for the reviewer.
    pub findings: Vec<Finding>,
    pub(super) approval: Arc<StateApproval>,
    pub(super) generation: usize,
    /// Who may sign it.
    pub(super) reviewers: Quorum,
    /// Who has.
    pub(super) signatures: Vec<(String, Arc<ReviewerSignature>)>,
    /// The approval's file, and those of any others that it needs and that the change lacks.
    pub(super) missing: Writes,
    /// What must be put right even if nothing needs signing.
    pub repairs: Writes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// The state is trusted as it is.
    Nothing,
    Sign,
    /// Another reviewer has signed this very approval.
    CoSign,
}

/// What signing achieved.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Signed {
    pub entry: Digest,
    pub signer: String,
    /// How many more signatures the approval needs, and who can give them.
    pub lacking: usize,
    pub others: Vec<String>,
    /// Whether it takes a reviewer away, whom an older pin still lets fork the history.
    pub removes_reviewer: bool,
    pub files: Writes,
}

impl Signed {
    /// Counts the signatures anew, from a later proposal for the same branch.
    pub fn recount(&mut self, now: &Proposal) {
        if now.action == Action::Nothing || now.approval.id() == self.entry {
            let signed = if now.action == Action::Nothing { now.reviewers.threshold } else { now.signatures.len() };
            self.lacking = now.reviewers.threshold.saturating_sub(signed);
            self.others.retain(|other| now.signatures.iter().all(|(name, _)| name != other));
        }
    }
}

impl Proposal {
    /// Those who have signed it so far.
    pub fn approvers(&self) -> Vec<Approver> {
        self.signatures.iter().map(Approver::of).collect()
    }

    /// Why this key cannot sign.
    pub fn refuses(&self, signer: &Signer) -> Option<Finding> {
        let names: Vec<&str> = self.reviewers.reviewers.keys().map(String::as_str).collect();
        let problem = Problem::new(format!("the key {} is not a reviewer's", signer.public_key().fingerprint()));
        let remedy =
            format!("sign with the key of `{}`: a new key counts once it has been approved", names.join("` or `"));
        (!self.reviewers.includes(&signer.public_key()))
            .then(|| Finding::new(Code::NotAReviewer, problem.remedy(remedy)))
    }

    /// Signs. Nothing is written yet. A reviewer who has signed before does so again only to give another reason.
    pub fn sign(&self, signer: &Signer, reason: &str) -> Result<Signed> {
        let (key, mut files) = (signer.public_key(), self.missing.clone());
        files.0.extend(self.repairs.0.clone());
        let earlier = self.signatures.iter().find(|(_, signature)| signature.key() == key);
        if earlier.is_none_or(|(_, earlier)| !reason.is_empty() && earlier.reason() != reason) {
            let signature = ReviewerSignature::sign(self.approval.id(), signer, reason)?;
            files.add_record(&Record::Signature(signature.into()), self.generation);
        }
        let signers = Vec::from_iter(self.signatures.iter().map(|(_, it)| it.key().holder()).chain([key.holder()]));
        let (signed, others): (Vec<_>, Vec<_>) =
            self.reviewers.distinct().partition(|(_, it)| signers.contains(&it.holder()));
        let own_names = self.reviewers.reviewers.iter().filter(|(_, it)| **it == key).map(|(name, _)| name.as_str());
        let stays = |key| self.approval.terms().quorum.includes(key);
        Ok(Signed {
            entry: self.approval.id(),
            signer: Vec::from_iter(own_names).join(", "),
            lacking: self.reviewers.threshold.saturating_sub(signed.len()),
            others: others.into_iter().map(|(name, _)| name.clone()).collect(),
            removes_reviewer: self.approval.changes(TRUST_PART) && !self.reviewers.reviewers.values().all(stays),
            files,
        })
    }
}

/// Files to write, each with its text. It serializes as their paths.
#[derive(Clone, Default)]
pub struct Writes(pub BTreeMap<String, String>);

impl Writes {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn add(&mut self, path: String, text: String) {
        self.0.insert(path, text);
    }

    pub(in crate::review) fn add_record(&mut self, record: &Record, generation: usize) {
        self.0.extend(record.to_text().map(|text| (record.path(generation), text)));
    }

    /// Writes them to the working tree. The trust file sorts last, so a run that is cut short can be repeated.
    pub fn write(&self, repo: &Repo) -> Result<()> {
        self.0.iter().try_for_each(|(path, text)| repo.write_file(path, text))
    }

    /// Stages them, since `git commit -a` passes over new files.
    pub fn stage(&self, repo: &Repo) -> Result<()> {
        repo.stage(&Vec::from_iter(self.0.keys().map(String::as_str)))
    }

    /// Whether they can go on top of `now`, though they were made for `reviewed`: the state is still the same.
    pub fn still_apply(&self, repo: &Repo, reviewed: Id, now: Id) -> Result<bool> {
        let mut loader = Loader::new(repo);
        let [reviewed, now] = [loader.commit(reviewed)?, loader.commit(now)?];
        let text = |state: &State| state.text_of(repo, TRUST_PATH);
        let keeps_trust_file = match self.0.get(TRUST_PATH) {
            Some(upgraded) => text(&now)? == *upgraded || text(&now)? == text(&reviewed)?,
            None => true,
        };
        Ok(now.problems.is_empty() && now.part_digests() == reviewed.part_digests() && keeps_trust_file)
    }

    /// Commits them on top of `parent`, which stays as it is if it has them all. No ref moves.
    pub fn commit(&self, repo: &Repo, parent: Id, message: &str) -> Result<Id> {
        let edits = self.0.iter().map(|(path, text)| Ok((path.clone(), Some(repo.store(text)?))));
        let before = repo.commit(parent)?.tree;
        let tree = repo.edited(Some(before), &edits.collect::<Result<Edits>>()?)?;
        if tree == before { Ok(parent) } else { repo.commit_as_user(tree, parent, message) }
    }
}

impl Serialize for Writes {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.keys())
    }
}
