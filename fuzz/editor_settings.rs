//! The files of Gemini, Cursor, Copilot and other editors. The first byte picks the format.
#![no_main]

use git_trustline::{Approval, Call, Directories, Document, Usage, decide};

const PATHS: [&str; 15] = [
    ".agents/skills/a/SKILL.md",
    ".cursor/cli.json",
    ".cursor/environment.json",
    ".cursor/hooks.json",
    ".cursor/permissions.json",
    ".cursor/sandbox.json",
    ".gemini/agents/a.md",
    ".gemini/commands/a.toml",
    ".gemini/policies/a.toml",
    ".gemini/settings.json",
    ".github/agents/a.md",
    ".github/copilot/settings.json",
    ".github/mcp.json",
    ".kiro/agents/a.md",
    ".vscode/settings.json",
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [format, file @ ..] = bytes else { return };
    let Ok(document) = Document::read(PATHS[usize::from(*format) % PATHS.len()], file) else { return };
    document.digest();
    for line in String::from_utf8_lossy(file).split(['"', '(']).take(20) {
        for tool in ["run_shell_command", "Shell", "shell"] {
            let call = Call::with(tool, "command", line);
            decide(&document.policy, &call, &Directories::default(), &Usage::default(), Approval::Missing);
        }
    }
});
