//! The real binary on real files and repositories. One test program, so that it links once.
#![expect(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod broker;
mod support;
