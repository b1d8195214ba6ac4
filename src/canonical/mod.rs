//! Strict JSON in, RFC 8785 out, and SHA-256 digests of the result.

mod digest;
mod number;
mod parse;
mod write;

pub use digest::Digest;
pub use number::Number;
pub use parse::{MAX_DEPTH, Strict, parse};
pub use write::{to_string, write, write_str, write_unchanged, write_unrounded};
