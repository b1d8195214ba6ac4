//! The audit chain, which simulations, attestations and the broker's logs all write.
//!
//! A message and its [`Ruling`] become a redacted [`AuditEntry`], an [`Audit`] chains the entries into a bundle, and
//! [`verify_bundle`] checks one.

mod chain;
mod credentials;
mod entry;
mod meter;
mod opening;
mod verify;

pub use chain::{Allowed, Audit, BUNDLE_VERSION, Chain, write_strings};
pub use credentials::{bundle_holds_credential, policy_holds_credential};
pub use entry::{AuditEntry, Judged, Ruling, Treatment};
pub use opening::Opening;
pub use verify::{read_bundle, verify_bundle};
