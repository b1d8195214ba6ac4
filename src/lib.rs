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
