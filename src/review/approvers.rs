//! Who approved a change, and why.

use std::sync::Arc;

use serde::Serialize;

use crate::canonical::Digest;
use crate::git::{Commit, Id};
use crate::problem::Result;
use crate::redact::Redactor;
use crate::trust::{Landed, ReviewerSignature, Scope};

use super::Walker;

/// An approval that has landed. Its texts are redacted, and not yet safe to print.
#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalSummary {
    /// The hash, which also works as a pin.
    pub entry: Digest,
    pub landed_in: String,
    /// The parts that it changes; none for an entry of the first format, which names only a whole state.
    pub parts: Option<Vec<String>>,
    pub approvers: Vec<Approver>,
}

/// One valid signature of a reviewer.
#[derive(Clone, PartialEq, Serialize)]
pub struct Approver {
    /// As the trust file had it when the approval landed.
    pub name: String,
    pub fingerprint: String,
    pub reason: String,
    /// By the reviewer's clock.
    pub time: String,
}

impl Approver {
    pub(super) fn of((name, signature): &(String, Arc<ReviewerSignature>)) -> Self {
        Self {
            name: name.clone(),
            fingerprint: signature.key().fingerprint(),
            reason: Redactor::default().text(signature.reason()).into_owned(),
            time: signature.time().to_owned(),
        }
    }
}

impl Walker<'_> {
    /// The approvals that a trusted commit rests on: those that landed since the trusted commit before it, or else
    /// the newest earlier ones. None for a commit that is not trusted.
    pub fn approvals_behind(&mut self, commit: Id) -> Result<Vec<ApprovalSummary>> {
        let Some(trusted) = self.walk(Some(commit))?.trusted().cloned() else { return Ok(Vec::new()) };
        let index = self.line.reach(&mut self.loader, commit)?;
        let before = index.checked_sub(1).map_or(0, |parent| self.line.stops()[parent].ledger.count());
        let mut landed = trusted.ledger.after(before);
        landed.extend(trusted.ledger.heads().iter().filter(|head| head.number < before));
        landed.sort_by_key(|landed| landed.number);
        Ok(landed.into_iter().map(|landed| self.summary(landed)).collect())
    }

    /// The approvals under which the change that `commit` made has become part of a trusted commit of `tip`.
    /// None for a change that needed no approval, has none, or was taken back before the approval.
    pub fn approvals_of(&mut self, tip: Id, commit: &Commit) -> Result<Vec<ApprovalSummary>> {
        let end = self.line.reach(&mut self.loader, tip)?;
        let Some(arrival) = self.line.arrival_of(commit.id).filter(|index| *index <= end) else {
            return Ok(Vec::new());
        };
        let mut first_trusted = None;
        for index in arrival..=end {
            first_trusted = self
                .walk(Some(self.line.stops()[index].commit.id))?
                .last
                .filter(|(id, _)| self.line.arrival_of(*id).is_some_and(|trusted| trusted >= arrival));
            if first_trusted.is_some() {
                break;
            }
        }
        let Some((trusted_commit, trusted)) = first_trusted else { return Ok(Vec::new()) };
        let before = self.walk(arrival.checked_sub(1).map(|parent| self.line.stops()[parent].commit.id))?;
        let mut landed = trusted.ledger.after(before.baseline().map_or(0, |baseline| baseline.ledger.count()));

        let state = self.loader.tree(commit.tree)?;
        let parent = commit.parents.first().map(|parent| self.loader.commit(*parent)).transpose()?.unwrap_or_default();
        let changed = state.parts_that_differ(&parent);
        landed.retain(|landed| changed.iter().any(|part| landed.approval.changes(part)));
        let names_it = |landed: &&Arc<Landed>| {
            let mut own = changed.iter().filter(|part| landed.approval.changes(part));
            landed.approval.version() == crate::trust::TrustVersion::NEWEST
                && own.all(|part| landed.approval.digest_of(part) == state.digest_of(part))
        };
        if landed.iter().any(names_it) {
            landed.retain(names_it);
        } else if !landed.is_empty() {
            let as_made = self.loader.with_parts_of(&trusted.fully_read, &state, changed.iter().copied())?;
            if !self.narrowings.is_no_wider(&mut self.loader, &as_made, &trusted.fully_read, trusted_commit)? {
                landed.clear();
            }
        }
        Ok(landed.into_iter().map(|landed| self.summary(landed)).collect())
    }

    /// The line must be that of the ledger which holds `landed`.
    pub(super) fn summary(&self, landed: &Landed) -> ApprovalSummary {
        ApprovalSummary {
            entry: landed.approval.id(),
            landed_in: self.line.stops()[self.line.landing_of(landed.number)].commit.id.to_string(),
            parts: match &landed.approval.terms().scope {
                Scope::Parts { changes, .. } => Some(changes.keys().cloned().collect()),
                Scope::WholeState { .. } => None,
            },
            approvers: landed.signatures.iter().map(Approver::of).collect(),
        }
    }
}
