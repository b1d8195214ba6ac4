//! One step of trust: from the last trusted commit to the next.

use std::sync::Arc;

use crate::canonical::Digest;
use crate::git::Id;
use crate::problem::Result;
use crate::trust::{Ledger, Scope, TrustFile};

use super::refusal::Refusal;
use super::{State, Walker};

/// A commit's state that a walk has trusted. Only a step makes one.
pub struct Trusted {
    /// As the version of its trust file reads it.
    pub state: Arc<State>,
    /// The same commit with all that this release watches. New changes are judged against this.
    pub fully_read: Arc<State>,
    pub settings: Arc<TrustFile>,
    pub digest: Digest,
    /// The approvals that had landed by then.
    pub ledger: Ledger,
}

/// Why a step cannot be taken.
#[derive(Clone)]
pub struct Refused {
    pub refusal: Refusal,
    /// The state that it had to be no wider than, where that is the reason.
    pub ceiling: Option<Arc<State>>,
}

impl From<Refusal> for Refused {
    fn from(refusal: Refusal) -> Self {
        Self { refusal, ceiling: None }
    }
}

impl Walker<'_> {
    /// Steps to `commit`, which holds `found` and by which the approvals of `ledger` have landed.
    pub(super) fn step(
        &mut self,
        from: Option<&Arc<Trusted>>,
        (commit, found): (Id, &Arc<State>),
        ledger: &Ledger,
    ) -> Result<Result<Arc<Trusted>, Refused>> {
        let next = match admit(found, ledger) {
            Ok(next) => next,
            Err(refusal) => return Ok(Err(refusal.into())),
        };
        // An approval vouches for all that its signers saw, so once one has landed the earlier steps no longer matter.
        let (ceilings, refusal) = match from.filter(|from| from.ledger.count() == ledger.count()) {
            Some(from) if from.settings.always_approve => (vec![from.state.clone()], Refusal::AlwaysApprove),
            Some(from) => (vec![from.state.clone()], Refusal::NotProvedNarrower),
            None => match self.approved_states(commit, &next)? {
                Some(approved) => (approved, Refusal::WiderThanApproved),
                None => return Ok(Err(Refusal::ApprovedContentMissing.into())),
            },
        };
        for ceiling in ceilings {
            if !self.narrowings.is_no_wider(&mut self.loader, &next.state, &ceiling, commit)? {
                return Ok(Err(Refused { refusal, ceiling: Some(ceiling) }));
            }
        }
        // No digest covers the version, and an approval states its reviewers apart from the trust file's digest.
        if Some(next.settings.version) != ledger.version() {
            return Ok(Err(Refusal::OtherVersion.into()));
        }
        if Some(&next.settings.quorum()) != ledger.quorum() {
            return Ok(Err(Refusal::WiderThanApproved.into()));
        }
        Ok(Ok(Arc::new(next)))
    }

    /// The states that the newest approvals vouch for. None if `commit` and its ancestors lack one of their contents.
    fn approved_states(&mut self, commit: Id, next: &Trusted) -> Result<Option<Vec<Arc<State>>>> {
        let mut states = Vec::new();
        for head in next.ledger.heads() {
            if let Scope::WholeState { state, .. } = head.approval.terms().scope {
                states.push(self.loader.find_state(state, commit)?);
            }
        }
        for ceiling in next.ledger.ceilings() {
            let names = ceiling.keys().chain(next.fully_read.parts().keys());
            let wanted = names.map(|name| (name.as_str(), ceiling.get(name).copied())).collect();
            states.push(self.loader.with_contents(&next.fully_read, wanted, commit)?);
        }
        Ok(states.into_iter().collect())
    }
}

/// What must hold of any trusted commit, whatever came before it.
fn admit(found: &Arc<State>, ledger: &Ledger) -> Result<Trusted, Refusal> {
    let state = found.as_declared().clone();
    // An invalid file may be the trust file under a wrong name.
    if !state.has_trust_file() && state.problems.is_empty() {
        return Err(Refusal::NoTrustFile);
    }
    let (digest, settings) = state.digest().zip(state.settings.clone()).ok_or(Refusal::InvalidState)?;
    if !ledger.is_pinned() {
        return Err(Refusal::NotPinned);
    }
    if Some(settings.version) < ledger.version() {
        return Err(Refusal::OtherVersion);
    }
    Ok(Trusted { state, fully_read: found.clone(), settings, digest, ledger: ledger.clone() })
}
