//! A run of Codex in a workflow.

use super::combine::CodexLayer;
use super::switches::Switch;
use crate::formats::{Overlay, Setting, SettingKind};
use crate::location::Location;
use crate::policy::Within;

/// From the strictest to the most open.
pub const SANDBOXES: [&str; 3] = ["read-only", "workspace-write", "danger-full-access"];

/// The step called `name`, with the sandbox that it chooses in place of the project's.
pub fn overlay(name: &str, sandbox: Option<(&str, Location)>) -> Overlay {
    let mut layer = CodexLayer::default();
    if let Some((mode, location)) = sandbox {
        let name = "sandbox_mode";
        let is_off = Some(&mode) == SANDBOXES.last();
        let off = is_off.then(|| Setting::new(SettingKind::Grant, &[name], location.clone()).saying(mode));
        layer.switches.set(Switch {
            name: name.to_owned(),
            value: mode.into(),
            location,
            settings: Vec::from_iter(off),
        });
    }
    Overlay::new("", Within::Step(name.to_owned()), layer)
}
