//! What a commit says about its agents, how that changed, and whether to trust it.
//!
//! [`Loader`] reads a [`State`] and [`StateDiff`] compares two. [`Walker`] decides, one step at a time, which
//! commits are trusted; the gate, approving, attesting and verifying are all questions put to it.

mod ancestors;
mod approve;
mod approvers;
mod artifact;
mod attest;
mod audit;
mod blame;
mod credentials;
mod diff;
mod freshness;
mod gate;
mod hazards;
mod init;
mod layout;
mod line;
mod lint;
mod load;
mod log;
mod merge;
mod narrowing;
mod objection;
mod outlook;
mod parts;
mod publish;
mod push;
mod quiet;
mod read;
mod records;
mod refusal;
mod replay;
mod source;
mod state;
mod statement;
mod status;
mod step;
mod trial;
mod uncommitted;
mod verify;
mod walk;
mod watch;

pub use approve::{Action, Candidate, Proposal, Signed, Writes};
pub use approvers::{ApprovalSummary, Approver};
pub use artifact::Artifact;
pub use audit::{AuditTrail, AuditedChange};
pub use diff::{How, OtherChange, PolicyDiff, StateDiff, Subject};
pub use gate::CheckReport;
pub use init::Setup;
pub use lint::{lint, lint_agent_file, own_policies};
pub use load::Loader;
pub use log::{Historian, Logged};
pub use narrowing::Width;
pub use outlook::{Outlook, Side};
pub use publish::{Leaks, publish};
pub use push::{Destination, Update, check_push, check_pushed};
pub use quiet::check_push_quickly;
pub use state::State;
pub use statement::{Predicate, SignedChain, Statement};
pub use status::{AgentStatus, Disagreements, Program, Protection, Since, Status};
pub use trial::{Documents, accepted_part, is_no_wider, read_version};
pub use verify::{Attestation, VerifyReport, no_pin};
pub use walk::Walker;
