//! Claude Code's project settings, as the documentation of version 2.1.292 describes them.
//!
//! Any deny wins, then any ask, then any allow, and then the mode decides.

mod bash;
mod paths;
mod permissions;
mod rule;
mod settings;

use serde_json::Value;

use super::agent;
use super::tree::Syntax;
use super::{Content, Format, Source};
use crate::problem::Result;

use permissions::Permissions;

pub static FORMAT: Format = Format {
    name: "claude",
    is_at: |path| agent::ends_in(path, &[".claude/settings.json", ".claude/settings.local.json"]),
    decides: true,
    examples: &[
        ("Bash", "command", "PROGRAM"),
        ("Read", "file_path", "/etc/passwd"),
        ("Read", "file_path", "src/main"),
        ("Edit", "file_path", "src/main"),
        ("Edit", "file_path", "/etc/hosts"),
        ("Write", "file_path", "src/main"),
        ("WebFetch", "url", "https://example.com/"),
        ("WebSearch", "query", "text"),
        ("Grep", "path", "/etc"),
        ("Glob", "path", "/etc"),
        ("Agent", "subagent_type", "general-purpose"),
        ("Skill", "skill", "name"),
    ],
    digest_tag: "trustline.claude-digest/v1",
    read,
    absent,
};

fn absent(_: &str) -> Content {
    Content::new(Permissions::default().policy(), || Value::Null)
}

fn read(source: &Source<'_>) -> Result<Content> {
    agent::read_json(source, (&FORMAT, "Claude Code"), Syntax::Json, |mut draft, root| {
        let mut permissions = Permissions::default();
        for entry in agent::entries(root) {
            match &*entry.key {
                "permissions" => permissions.read(&mut draft, entry)?,
                "sandbox" => permissions.read_sandbox(&mut draft, entry)?,
                _ => settings::read(&mut draft, entry)?,
            }
        }
        draft.pooled = permissions.pooled();
        let overridden = permissions.overridden();
        let mut content = draft.finish(permissions.policy(), root.to_value());
        content.overridden = overridden;
        Ok(content)
    })
}
