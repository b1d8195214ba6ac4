//! Keys, signatures, and the two files that say whom and what a repository trusts.

mod agent;
mod allowlist;
mod entry;
mod envelope;
mod key;
mod signer;
mod trust_file;

pub use allowlist::{ALLOWLIST_PATH, Allowlist, SignatureChecks};
pub use entry::{AllowlistEntry, Quorum, StateApproval};
pub use envelope::{Envelope, PayloadType};
pub use key::PublicKey;
pub use signer::{KeySource, Signer};
pub use trust_file::{KeyRole, Member, TRUST_PATH, TrustFile};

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
