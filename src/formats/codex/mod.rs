//! Codex's files, as version 0.177.4 reads them.
//!
//! [`rules`] reads a file of rules for commands: [`starlark`] splits it into tokens, [`calls`] finds the literal
//! calls among them, and [`validity`] tells whether Codex loads it. [`combine`] puts several files together. Where no
//! rule matches, Codex's sandbox and approval settings decide, which the model calls `approval`.

pub mod step;

mod calls;
mod combine;
mod dialect;
mod executables;
mod patterns;
mod rules;
mod starlark;
mod validity;

use serde_json::Value;

use super::{Content, Format, Vendor, agent};

use combine::CodexLayer;

pub static VENDOR: Vendor = Vendor::of::<CodexLayer>("codex", ["allow", "prompt", "forbidden"]);

pub static FORMAT: Format = Format {
    name: "codex",
    is_at: |path| agent::lies_in(path, &[agent::CODEX_RULES], &["rules"]),
    vendor: Some(&VENDOR),
    examples: &[(TOOL, r#"{"command": "PROGRAM"}"#)],
    digest_tag: "trustline.codex-digest/v1",
    read: rules::read,
    absent: |_| Content::of_layer(None::<CodexLayer>, Value::Null),
};

const PROGRAM: &str = "Codex";

/// What examples call the tool. Rules hold for a `command` of any tool.
const TOOL: &str = "shell";
