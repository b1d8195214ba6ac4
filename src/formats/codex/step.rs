//! A run of Codex in a workflow.

use super::combine::CodexLayer;
use crate::formats::Overlay;
use crate::location::Location;
use crate::policy::Within;

/// From the strictest to the most open.
pub const SANDBOXES: [&str; 3] = ["read-only", "workspace-write", "danger-full-access"];

/// The step called `name`. It decides by its project's rules, and its sandbox is compared as a setting.
pub fn overlay(name: &str, _sandbox: Option<(&str, Location)>) -> Overlay {
    Overlay::new("", Within::Step(name.to_owned()), CodexLayer::default())
}
