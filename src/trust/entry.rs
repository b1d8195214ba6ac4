//! One approval of one state, and the signatures on it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::json;

use crate::canonical::{self, Digest};
use crate::problem::Result;

use super::{PayloadType, PublicKey, Signer};

/// Who may approve, and how many of them must.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Quorum {
    pub reviewers: BTreeMap<String, PublicKey>,
    pub threshold: usize,
}

impl Quorum {
    /// One key under two names is one reviewer.
    pub fn distinct_keys(&self) -> BTreeSet<PublicKey> {
        self.reviewers.values().copied().collect()
    }

    pub fn is_reachable(&self) -> bool {
        self.distinct_keys().len() >= self.threshold
    }
}

/// What reviewers sign.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StateApproval {
    /// A random id, in the first entry only.
    pub repository: Option<Digest>,
    /// The hash of the entry before; none in the first.
    pub previous: Option<Digest>,
    pub state: Digest,
    /// The state that the reviewer saw this one against.
    pub baseline: Digest,
    /// That of the approved state: it must sign the next entry.
    pub quorum: Quorum,
    pub time: String,
    pub reason: String,
}

/// An approval with its signatures, which may be too few or false.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AllowlistEntry {
    approval: StateApproval,
    payload: String,
    hash: Digest,
    pub(super) signatures: BTreeMap<PublicKey, [u8; 64]>,
}

impl AllowlistEntry {
    /// An entry that nobody has signed yet.
    pub fn new(approval: StateApproval) -> Self {
        let body = json!({
            "repository": approval.repository,
            "previous": approval.previous,
            "state": approval.state,
            "baseline": approval.baseline,
            "reviewers": approval.quorum.reviewers,
            "threshold": approval.quorum.threshold,
            "time": approval.time,
            "reason": approval.reason,
        });
        let (payload, hash) = (canonical::to_string(&body), Digest::tagged("trustline.entry/v1", &body));
        Self { approval, payload, hash, signatures: BTreeMap::new() }
    }

    pub fn approval(&self) -> &StateApproval {
        &self.approval
    }

    /// Covers the approval and not the signatures, so co-signing does not change it.
    pub fn hash(&self) -> Digest {
        self.hash
    }

    pub fn sign(&mut self, signer: &Signer) -> Result<()> {
        self.signatures.insert(signer.public_key(), signer.sign(PayloadType::Approval, self.payload.as_bytes())?);
        Ok(())
    }

    /// The keys in `quorum` whose signatures are here and valid.
    pub fn signers(&self, quorum: &Quorum) -> BTreeSet<PublicKey> {
        let message = PayloadType::Approval.message(self.payload.as_bytes());
        let signed =
            |key: &PublicKey| self.signatures.get(key).is_some_and(|signature| key.signed(&message, signature));
        quorum.distinct_keys().into_iter().filter(signed).collect()
    }
}
