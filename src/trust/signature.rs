//! One reviewer's signature on one approval, with that reviewer's reason.

use std::sync::OnceLock;

use serde_json::json;

use crate::canonical::{self, Digest};
use crate::problem::Result;

use super::{PayloadType, PublicKey, Signer};

/// A signature as it was found, which may be false. Only those of reviewers are ever checked.
#[derive(Debug)]
pub struct ReviewerSignature {
    pub(super) claim: Claim,
    pub(super) key: PublicKey,
    pub(super) bytes: Vec<u8>,
    /// What the signature must cover.
    message: Vec<u8>,
    valid: OnceLock<bool>,
}

/// What a reviewer says by signing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Claim {
    pub approval: Digest,
    pub reason: String,
    pub time: String,
}

impl Claim {
    fn payload(&self) -> Vec<u8> {
        canonical::to_string(&json!({"approval": self.approval, "reason": self.reason, "time": self.time})).into_bytes()
    }
}

impl ReviewerSignature {
    pub fn sign(approval: Digest, signer: &Signer, reason: &str) -> Result<Self> {
        let claim = Claim { approval, reason: reason.to_owned(), time: super::now() };
        let bytes = signer.sign(PayloadType::Approval, &claim.payload())?;
        Ok(Self::found(claim, signer.public_key(), bytes))
    }

    pub(super) fn found(claim: Claim, key: PublicKey, bytes: Vec<u8>) -> Self {
        Self::covering(PayloadType::Approval.message(&claim.payload()), claim, key, bytes)
    }

    /// The caller vouches that `message` holds all of `claim`.
    pub(super) fn covering(message: Vec<u8>, claim: Claim, key: PublicKey, bytes: Vec<u8>) -> Self {
        Self { claim, key, bytes, message, valid: OnceLock::new() }
    }

    pub fn is_valid(&self) -> bool {
        *self.valid.get_or_init(|| self.key.signed(&self.message, &self.bytes))
    }

    pub fn approval(&self) -> Digest {
        self.claim.approval
    }

    pub fn key(&self) -> PublicKey {
        self.key
    }

    pub fn reason(&self) -> &str {
        &self.claim.reason
    }

    /// By the signer's clock.
    pub fn time(&self) -> &str {
        &self.claim.time
    }
}
