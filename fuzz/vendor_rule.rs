//! Agents' own files. The first byte picks the format.
#![no_main]

use git_trustline::{Approval, Call, Directories, Document, Usage, decide};

const PATHS: &[&str] = &[
    ".claude/settings.json",
    "opencode.jsonc",
    ".codex/rules/a.rules",
    ".mcp.json",
    ".codex/config.toml",
    ".codex/agents/a.toml",
    ".opencode/agents/build.md",
    ".opencode/commands/a.md",
    "tui.json",
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [format, file @ ..] = bytes else { return };
    let Ok(document) = Document::read(PATHS[usize::from(*format) % PATHS.len()], file) else { return };
    document.digest();
    for text in String::from_utf8_lossy(file).split(['"', '(']).take(20) {
        for (tool, argument) in [("Bash", "command"), ("bash", "command"), ("Read", "file_path"), ("WebFetch", "url")] {
            decide(
                &document.policy,
                &Call::with(tool, argument, text),
                &Directories::default(),
                &Usage::default(),
                Approval::Missing,
            );
        }
    }
});
