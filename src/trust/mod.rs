//! Keys, signatures, and the files that say whom and what a repository trusts.
//!
//! The [`TrustFile`] names the reviewers. The allowlist holds [`Record`]s, each an approval or one signature on it.
//! A [`Pool`] receives them commit by commit and decides which approvals land, and a [`Ledger`] lists those that did.

mod agent;
mod allowlist;
mod approval;
mod envelope;
mod first_allowlist;
mod key;
mod ledger;
mod pool;
mod quorum;
mod signature;
mod signer;
mod trust_file;

pub use allowlist::{ALLOWLIST_DIRECTORY, Record};
pub use approval::{PartDigests, Scope, StateApproval, TRUST_PART, Terms};
pub use envelope::{Envelope, PayloadType};
pub use first_allowlist::{FIRST_ALLOWLIST_PATH, FirstAllowlist};
pub use key::PublicKey;
pub use ledger::{Landed, Ledger};
pub use pool::{Obstacle, Pool};
pub use quorum::Quorum;
pub use signature::ReviewerSignature;
pub use signer::{KeySource, Signer};
pub use trust_file::{KeyRole, Member, TRUST_PATH, TrustFile, TrustVersion};

/// The present, to the second, as signed statements write it.
pub fn now() -> String {
    chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}

/// Fresh randomness from the system.
pub fn random_bytes() -> crate::problem::Result<[u8; 32]> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|cause| crate::problem::Problem::new(format!("the system gave no random numbers: {cause}")))?;
    Ok(bytes)
}
