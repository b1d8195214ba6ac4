//! Transcripts, fixtures, redaction and the audit chain. Nothing here executes a call.

mod redact;

pub use redact::{REDACTED, Redacted, Redactor, replace_text, without};
