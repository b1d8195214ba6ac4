//! Review and audit the permissions of AI agents inside Git.
//!
//! The modules are listed from the bottom up: each depends only on those before it.

// Declared one by one, since rustfmt would sort an unbroken list.
pub mod problem;

pub mod text;

pub mod canonical;

pub mod policy;

pub mod formats;

pub mod compare;

pub mod simulate;

pub mod trust;

pub mod git;

pub mod review;

pub mod report;

pub mod github;

pub mod broker;

pub mod cli;

pub use canonical::Digest;
pub use compare::{Change, Comparison, Direction, Verdict, Witness, compare};
pub use formats::Document;
pub use policy::{Approval, Call, Decision, Directories, Effect, Policy, Usage, decide};
pub use problem::{Error, Problem, Result};

/// What this project's own tests and fuzz targets reach into. It can change in any release.
#[doc(hidden)]
pub mod internals {
    pub use crate::canonical::parse as parse_json;
    pub use crate::formats::registry::Server;
    pub use crate::policy::shell;
    pub use crate::review::Statement;
    pub use crate::simulate::{Fixture, Suite, starter, verify_bundle};
    pub use crate::trust::{Allowlist, Envelope, PayloadType, Settings};
}
