//! Transcripts, fixtures, redaction and the audit chain. Nothing here executes a call.
//!
//! Bytes become [`Line`]s, a line becomes [`Message`]s, a [`Replay`] turns each into a redacted [`Entry`],
//! and an [`Audit`] chains the entries. The broker takes the same steps with live traffic.

mod audit;
mod entry;
mod fixture;
mod lines;
mod meter;
mod opening;
mod packs;
mod redact;
mod replay;
mod rpc;
mod transcript;
mod verify;

pub use audit::{Allowed, Audit, Chain, write_strings};
pub use entry::{Entry, Judged, Ruling, Treatment};
pub use fixture::{Expect, Fixture, How, Outcome, Status, Suite, cases_text};
pub use lines::{Line, LineReader, MAX_LINE_BYTES};
pub use opening::Opening;
pub use packs::{attack_packs, known_calls};
#[cfg(test)]
pub use redact::without;
pub use redact::{Redactor, replace_text};
pub use replay::Replay;
pub use rpc::{Fault, Message, Messages, TOOLS_CALL, ToolCall};
pub use transcript::read_transcript;
pub use verify::verify_bundle;

/// The policy that `init` writes where it finds none.
pub mod starter {
    pub const POLICY_PATH: &str = ".trustline/policies/agent.toml";
    pub const POLICY: &str = include_str!("../../fixtures/starter.toml");
}
