//! Replays recorded traffic against a policy. Nothing here executes a call.
//!
//! [`read_transcript`] gives the [`Step`]s of a file, and a [`Replay`] turns each into an entry of the audit chain.

mod replay;
mod transcript;

pub use replay::Replay;
pub use transcript::{Step, read_transcript};
