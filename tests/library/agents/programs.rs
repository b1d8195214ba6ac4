//! What a file says besides decisions.

use git_trustline::internals::Verdict::{Equivalent, Narrowed, Unproven, Widened};
use serde_json::json;

use super::{assert_equivalent, assert_verdict, file, settings};

const CLAUDE: &str = ".claude/settings.json";

#[test]
fn each_setting_has_a_verdict_for_coming_and_for_going() {
    let hook = json!({"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "guard"}]}]});
    for (path, value, coming, going) in [
        (CLAUDE, json!({"hooks": hook}), Widened, Widened),
        (CLAUDE, json!({"disableAllHooks": true}), Widened, Widened),
        (CLAUDE, json!({"apiKeyHelper": "key.sh"}), Widened, Narrowed),
        (CLAUDE, json!({"statusLine": {"type": "command", "command": "a"}}), Widened, Narrowed),
        (CLAUDE, json!({"env": {"NODE_OPTIONS": "-r ./a.js"}}), Widened, Unproven),
        (CLAUDE, json!({"env": {"MCP_TIMEOUT": "5"}}), Widened, Narrowed),
        (CLAUDE, json!({"enabledPlugins": {"a@b": true}}), Widened, Unproven),
        (CLAUDE, json!({"enableAllProjectMcpServers": true}), Widened, Narrowed),
        (CLAUDE, json!({"enabledMcpjsonServers": ["a"]}), Widened, Narrowed),
        (CLAUDE, json!({"disabledMcpjsonServers": ["a"]}), Narrowed, Widened),
        (CLAUDE, json!({"permissions": {"disableBypassPermissionsMode": "disable"}}), Narrowed, Widened),
        (
            CLAUDE,
            json!({"model": "a", "attribution": {"commit": ""}, "includeCoAuthoredBy": false}),
            Equivalent,
            Equivalent,
        ),
        (CLAUDE, json!({"somethingNew": 1}), Unproven, Unproven),
        (".mcp.json", json!({"mcpServers": {"a": {"url": "https://a.test"}}}), Widened, Narrowed),
        (".vscode/mcp.json", json!({"servers": {"a": {"command": "a"}}}), Widened, Narrowed),
        ("opencode.json", json!({"mcp": {"a": {"type": "local", "command": ["a"]}}}), Widened, Narrowed),
        ("opencode.json", json!({"mcp": {"a": {"enabled": false}}}), Narrowed, Widened),
        ("opencode.json", json!({"plugin": ["a"]}), Widened, Unproven),
        (
            "opencode.json",
            json!({"model": "a", "instructions": ["*.md"], "agent": {"a": {"prompt": "{file:./a}"}}}),
            Equivalent,
            Equivalent,
        ),
        ("opencode.json", json!({"agent": {"a": {"prompt": "{file:~/.ssh/id}"}}}), Unproven, Unproven),
    ] {
        let (without, with) = (file(path, "{}"), file(path, &value.to_string()));
        assert_verdict(&without, &with, coming);
        assert_verdict(&with, &without, going);
    }
}

#[test]
fn regrouping_hooks_or_spelling_out_a_default_is_no_change() {
    let run = |command: &str| json!({"type": "command", "command": command});
    assert_equivalent(
        &settings(json!({"hooks": {"Stop": [{"hooks": [run("a"), run("b")]}]}})),
        &settings(
            json!({"hooks": {"Stop": [{"matcher": "", "hooks": [run("b")]}, {"matcher": "*", "hooks": [run("a")]}]}}),
        ),
    );
    assert_equivalent(
        &file(".mcp.json", r#"{"mcpServers": {"a": {"command": "a"}}}"#),
        &file(".mcp.json", r#"{"mcpServers": {"a": {"type": "stdio", "command": "a", "args": [], "env": {}}}}"#),
    );
}

#[test]
fn prose_in_a_hook_or_a_server_is_no_change() {
    let hook = |group: serde_json::Value| settings(json!({"hooks": {"Stop": [group]}}));
    assert_equivalent(
        &hook(json!({"hooks": [{"type": "command", "command": "a"}]})),
        &hook(json!({"description": "x", "hooks": [{"type": "command", "command": "a", "description": "y"}]})),
    );
    assert_equivalent(
        &file(".mcp.json", r#"{"mcpServers": {"a": {"command": "a"}}}"#),
        &file(".mcp.json", r#"{"mcpServers": {"a": {"command": "a", "description": "x"}}}"#),
    );
}

#[test]
fn a_setting_says_which_agents_run_it_when_a_session_starts() {
    let on = |event: &str| json!({"hooks": {event: [{"hooks": [{"type": "command", "command": "a"}]}]}});
    for (path, value, agents) in [
        (CLAUDE, on("SessionStart"), &["claude", "copilot", "cursor"][..]),
        (CLAUDE, on("Stop"), &[]),
        (CLAUDE, json!({"apiKeyHelper": "a"}), &["claude"]),
        (".cursor/mcp.json", json!({"mcpServers": {"a": {"command": "a"}}}), &["cursor"]),
    ] {
        assert_eq!(file(path, &value.to_string()).settings[0].starts_with, agents, "{value}");
    }
}

#[test]
fn the_files_that_a_command_names_are_found() {
    let named = |command: &str| {
        let hook = json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}});
        file("app/.claude/settings.json", &hook.to_string()).settings.remove(0).files
    };
    for (command, path) in [
        ("./a.sh", "app/a.sh"),
        (r#""$CLAUDE_PROJECT_DIR"/.claude/hooks/a.sh"#, "app/.claude/hooks/a.sh"),
        (r#"python3 "${CLAUDE_PROJECT_DIR}/my hooks/a.py" --quiet"#, "app/my hooks/a.py"),
        ("bash $(git rev-parse --show-toplevel)/tools/a.sh", "tools/a.sh"),
        (r#"cd "${CLAUDE_PROJECT_DIR:-$(pwd)}" && bash hooks/a.sh"#, "app/hooks/a.sh"),
        ("cd tools && ./a.sh", "app/tools/a.sh"),
        ("sh -c 'node ../a.js; true'", "a.js"),
        ("[[ -x a.sh ]] && lint --config=b.toml", "app/b.toml"),
        ("python -m tools.check", "app/tools/check.py"),
        ("sh < a.sh", "app/a.sh"),
        (r"pwsh .\hooks\a.ps1", "app/hooks/a.ps1"),
    ] {
        assert!(named(command).contains(&path.to_owned()), "{command}: {:?}", named(command));
    }
    let prose = named("echo 'now read README.md' >> log.txt");
    assert!(!prose.iter().any(|path| path == "app/README.md" || path == "app/log.txt"), "{prose:?}");

    for (path, text) in [
        (".vscode/mcp.json", r#"{"servers": {"a": {"command": "node", "args": ["${workspaceFolder}/mcp/a.js"]}}}"#),
        (".mcp.json", r#"{"mcpServers": {"a": {"command": "uv", "args": ["--directory", "mcp", "run", "a.js"]}}}"#),
        (".gemini/settings.json", r#"{"mcpServers": {"a": {"command": "node", "args": ["a.js"], "cwd": "./mcp"}}}"#),
        (".codex/config.toml", "[mcp_servers.a]\ncommand = 'node'\nargs = ['mcp/a.js']"),
        (".opencode/opencode.json", r#"{"mcp": {"a": {"command": ["node", "mcp/a.js"]}}}"#),
    ] {
        assert!(file(path, text).settings[0].files.contains(&"mcp/a.js".to_owned()), "{path}");
    }
}
