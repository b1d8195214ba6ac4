//! Every report in every format, on one small history.
//!
//! After a change to what is printed, run `INSTA_UPDATE=always cargo test snapshots` and read the diff.

use regex_automata::meta::Regex;
use serde_json::json;

use crate::support::{Dir, Run};
use crate::team::{FIXTURE, POLICY};

const FORMATS: [&str; 6] = ["text", "json", "markdown", "html", "sarif", "github"];

const BEFORE: &str = r#"version = "trustline.policy/v2"
name = "agent"
quota = [{ id = "issues", tools = ["tracker.create"], limit = 5 }]

[[rule]]
id = "read"
effect = "allow"
tools = ["fs.read"]
when.path.under = ["docs"]

[[rule]]
id = "tracker"
effect = "allow"
tools = ["tracker.create", "tracker.close"]

[[rule]]
id = "no-shell"
effect = "deny"
tools = ["shell.run"]
"#;

const CASES: &str = r#"[[case]]
name = "reads the docs"
tool = "fs.read"
arguments = { path = "docs/a.md" }
expect = "allow"

[[case]]
name = "reads no source"
tool = "fs.read"
arguments = { path = "src/main.rs" }
expect = "deny"
"#;

fn servers(token: &str) -> String {
    let server = json!({"command": "tracker-mcp", "env": {"TEAM": token, "TOKEN": "${TRACKER_TOKEN}"}});
    format!("{:#}\n", json!({"mcpServers": {"tracker": server}}))
}

/// A protected `main`, and on top of it a commit that widens, narrows, breaks a fixture and changes a secret.
fn history() -> Dir {
    let dir = Dir::empty_clone("");
    let tokens = ["Zq8xT4", "mW9kLp"].map(|part| part.repeat(4));
    dir.write(POLICY, BEFORE).write(".mcp.json", servers(&tokens[0]));
    dir.trustline(&["init", "--key", &dir.key("alice")]).ok();
    dir.commit("Protect");
    // The attack packs have tests of their own, and would bury the rest.
    std::fs::remove_dir_all(dir.path.join(".trustline/fixtures")).unwrap();
    dir.write(FIXTURE, CASES).approved();
    dir.sh("git push -q -u origin main").ok();

    dir.edit(POLICY, r#"["docs"]"#, r#"["docs", "src"]"#).edit(POLICY, "limit = 5", "limit = 50");
    dir.edit(POLICY, r#", "tracker.close""#, "");
    dir.append(POLICY, "\n[[rule]]\nid = \"shell\"\neffect = \"allow\"\ntools = [\"shell.run\"]\n");
    dir.write(".mcp.json", servers(&tokens[1]));
    dir.write(".claude/settings.json", r#"{"permissions": {"allow": ["Bash(make test)"]}}"#);
    dir.commit("Let the agent read the source");
    dir
}

/// What differs from run to run, or from release to release, or is only style.
fn scrubbed(run: &Run) -> String {
    let replacements = [
        (r"(?s)<style>.*</style>", "<style>…</style>"),
        (r"\b[0-9a-f]{64}\b", "DIGEST"),
        (r"\b[0-9a-f]{40}\b", "COMMIT"),
        (r"\b[0-9a-f]{12}\b", "DIGEST"),
        (r"\b[0-9a-f]{10}\b", "COMMIT"),
        (r"[0-9]{4}-[0-9]{2}-[0-9]{2}(T[0-9:]+Z)?", "DATE"),
        (concat!("\"", env!("CARGO_PKG_VERSION"), "\""), "\"VERSION\""),
    ];
    let text = format!("exit status {}\n{}{}", run.status.unwrap(), run.stdout, run.stderr);
    replacements.iter().fold(text, |text, (pattern, replacement)| {
        let pattern = Regex::new(pattern).unwrap();
        Vec::from_iter(pattern.split(&text).map(|span| &text[span.range()])).join(replacement)
    })
}

fn assert_snapshots(command: &str, formats: &[&str]) {
    let (dir, name) = (history(), command.split(' ').next().unwrap());
    for format in formats {
        let run = dir.sh(&format!("git trustline {command} --format {format}"));
        insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(format!("{name}-{format}"), scrubbed(&run));
        });
    }
}

#[test]
fn diff() {
    assert_snapshots("diff origin/main main", &FORMATS);
}

#[test]
fn log() {
    assert_snapshots("log origin/main..main", &["text", "json"]);
}

#[test]
fn status() {
    assert_snapshots("status", &FORMATS);
}

#[test]
fn lint() {
    assert_snapshots("lint", &FORMATS);
}

#[test]
fn check() {
    assert_snapshots("check origin/main..main", &FORMATS);
}
