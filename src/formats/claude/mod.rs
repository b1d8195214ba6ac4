//! Claude Code's project settings, as the version in `facts.toml` was seen to read them.
//!
//! [`validity`] tells whether the program loads a file at all. [`layer`] reads one that it does, with [`rule`] for each
//! entry of `allow`, `ask` and `deny`, and [`settings`] for the keys that are not permissions. [`combine`] puts the
//! layers of several files in order of precedence, and [`companies`] says what a safe verdict must hold beside.
//! [`markdown`] reads skills, commands and subagents, and [`plugins`] finds more of those. [`step`] is a run in a
//! workflow.

mod bash;
mod combine;
mod commands;
mod companies;
mod directories;
mod facts;
mod hosts;
mod layer;
mod markdown;
mod paths;
mod plugins;
mod rule;
mod settings;
mod step;
mod tool_list;
mod validity;
mod withheld;

use serde_json::{Value, json};

use super::agent::{self, Collector};
use super::tree::{Node, Syntax};
use super::{Content, Format, Input, Vendor};
use crate::problem::Result;

pub use markdown::{SKILL, SUBAGENT};
pub use plugins::{MANIFEST as PLUGIN, at as plugin_at};
pub use step::{Launch, UNKNOWN};

use facts::FACTS;
use layer::{ClaudeLayer, ClaudeSource};

pub static VENDOR: Vendor = Vendor::of::<ClaudeLayer>("claude", ["allow", "ask", "deny"]);

pub static FORMAT: Format = Format {
    name: "claude",
    is_at: |path| agent::ends_in(path, &[SHARED, LOCAL]),
    vendor: Some(&VENDOR),
    examples: &[
        ("Bash", r#"{"command": "PROGRAM"}"#),
        ("Monitor", r#"{"command": "PROGRAM", "description": "task", "timeout_ms": 60000}"#),
        ("Read", r#"{"file_path": "/etc/passwd"}"#),
        ("Read", r#"{"file_path": "README.md"}"#),
        ("Write", r#"{"file_path": "notes.txt", "content": "text"}"#),
        ("Write", r#"{"file_path": "/tmp/notes.txt", "content": "text"}"#),
        ("Edit", r#"{"file_path": "notes.txt", "old_string": "", "new_string": "text"}"#),
        ("Edit", r#"{"file_path": "/tmp/notes.txt", "old_string": "", "new_string": "text"}"#),
        ("WebFetch", r#"{"url": "https://example.com/", "prompt": "summarise"}"#),
        ("WebSearch", r#"{"query": "text"}"#),
        ("Grep", r#"{"path": "/etc", "pattern": "text"}"#),
        ("Grep", r#"{"path": ".", "pattern": "text"}"#),
        ("Glob", r#"{"path": "/etc", "pattern": "*"}"#),
        ("Glob", r#"{"path": ".", "pattern": "*"}"#),
        ("NotebookEdit", r#"{"notebook_path": "notes.ipynb", "new_source": "text"}"#),
        ("Agent", r#"{"subagent_type": "general-purpose", "description": "task", "prompt": "text"}"#),
        ("Skill", r#"{"skill": "name"}"#),
    ],
    digest_tag: "trustline.claude-digest/v1",
    read,
    absent: |_| Content::of_layer(None::<ClaudeLayer>, Value::Null),
};

const SHARED: &str = ".claude/settings.json";
const LOCAL: &str = ".claude/settings.local.json";
const PROGRAM: &str = "Claude Code";

fn read(input: &Input<'_>) -> Result<Content> {
    agent::read_json(input, (&FORMAT, PROGRAM), Syntax::Json, |mut collector: Collector, root| {
        let layer = ClaudeLayer::read(ClaudeSource::Settings, &mut collector, root)?;
        let size = input.bytes.len();
        let Err(problem) = validity::check(root, size) else {
            let mut content = collector.finish(Content::of_layer(Some(layer), declared(root, size)));
            let enabled = root.get("enabledPlugins").map(Node::to_value);
            content.includes.extend(enabled.and_then(|enabled| plugins::enabled_in(&enabled, input.project)));
            return Ok(content);
        };
        let mut content = agent::dropped(input.path, (&FORMAT, PROGRAM), problem, declared(root, size));
        // Another version may load the file, so the programs that it names stay watched.
        let named = collector.settings.into_iter().flat_map(|setting| setting.files);
        content.settings[0].files.extend(named.filter(|_| is_digested_as_loaded(root)));
        Ok(content)
    })
}

/// What the digest covers. It is fixed by `trustline.claude-digest/v1`, whatever we learn about the program later.
fn declared(root: &Node<'_>, size: usize) -> Value {
    // Padding is layout, but this much of it costs the file, which must not keep the digest of one that loads.
    let is_loaded = is_digested_as_loaded(root) && validity::check_size(size).is_ok();
    if is_loaded { root.to_value() } else { json!(["refused", [root.to_value()]]) }
}

fn is_digested_as_loaded(root: &Node<'_>) -> bool {
    FACTS.digested_shape.check("", root).is_ok()
}
