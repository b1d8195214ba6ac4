//! Agents' own files: how each is read, and what a change to it amounts to.

mod claude;
mod claude_bash;
mod claude_markdown;
mod claude_measured;
mod codex;
mod codex_config;
mod editors;
mod gemini;
mod opencode;
mod opencode_files;
mod opencode_markdown;
mod programs;
mod several_files;
mod user_reports;
mod workflows;

use git_trustline::internals::{self, Comparison, Labels, Verdict, compare};
use git_trustline::{Approval, Call, Directories, Document, Effect, Usage, decide};
use serde_json::{Value, json};

/// Reads `text` in the format that is usual at `path`.
fn file(path: &str, text: &str) -> Document {
    let format = internals::by_path(path).unwrap_or_else(|| panic!("{path} has no format"));
    internals::load(path, text.as_bytes(), format, &Labels::new()).unwrap_or_else(|error| panic!("{error}"))
}

fn settings(value: Value) -> Document {
    file(".claude/settings.json", &format!("{value:#}"))
}

/// Claude Code's settings from rules such as `deny Bash(rm *)`, and `mode plan` or `directory ../docs`.
fn claude(rules: &[&str]) -> Document {
    let mut permissions = json!({ "allow": [], "ask": [], "deny": [], "additionalDirectories": [] });
    for (list, rule) in rules.iter().map(|rule| rule.split_once(' ').unwrap()) {
        match list {
            "mode" => permissions["defaultMode"] = rule.into(),
            "directory" => permissions["additionalDirectories"].as_array_mut().unwrap().push(rule.into()),
            _ => permissions[list].as_array_mut().unwrap().push(rule.into()),
        }
    }
    settings(json!({ "permissions": permissions }))
}

/// From the text of `permission`, since the order of its keys matters.
fn opencode(permission: &str) -> Document {
    file("opencode.json", &format!("{{\"permission\": {permission}}}"))
}

fn codex(text: &str) -> Document {
    file(".codex/rules/default.rules", text)
}

fn effect(document: &Document, call: &Call) -> Effect {
    decide(&document.policy, call, &Directories::default(), &Usage::default(), Approval::Missing).effect
}

/// Checks the decision on each value of one argument.
#[track_caller]
fn decides(document: &Document, (tool, argument): (&str, &str), expected: Effect, values: &[&str]) {
    for value in values {
        assert_eq!(effect(document, &Call::with(tool, argument, value)), expected, "{tool} {value:?}");
    }
}

/// Compares, and checks that each witness gets the decisions that are claimed for it.
#[track_caller]
fn compared(old: &Document, new: &Document) -> Comparison {
    let comparison = compare(old, new, &[]);
    for change in &comparison.changes {
        assert_eq!([old, new].map(|side| change.witness.replay(&side.policy).effect), [change.from, change.to]);
    }
    comparison
}

/// The call that shows each change.
#[track_caller]
fn witnesses(old: &Document, new: &Document) -> Vec<String> {
    compared(old, new).changes.iter().map(|change| change.witness.call.to_string()).collect()
}

#[track_caller]
fn assert_verdict(old: &Document, new: &Document, expected: Verdict) {
    let comparison = compared(old, new);
    assert_eq!(comparison.verdict(), expected, "{} to {}: {comparison:?}", old.declared(), new.declared());
}

/// Checks that `new` is wider than `old`, and `old` narrower than `new`.
#[track_caller]
fn assert_wider(old: &Document, new: &Document) {
    assert_verdict(old, new, Verdict::Widened);
    assert_verdict(new, old, Verdict::Narrowed);
}

#[track_caller]
fn assert_equivalent(old: &Document, new: &Document) {
    assert_verdict(old, new, Verdict::Equivalent);
    assert_verdict(new, old, Verdict::Equivalent);
}

/// Each note as `CODE: MESSAGE`.
fn notes(document: &Document) -> Vec<String> {
    document.findings().iter().map(|note| format!("{}: {}", note.code, note.message)).collect()
}

/// Checks that the only note has this code and says this, and returns its example.
#[track_caller]
fn only_note(document: &Document, code: &str, says: &str) -> Option<Call> {
    let [note] = document.findings() else { panic!("{:#?}", notes(document)) };
    let text = format!("{} {}", note.message, note.remedy.as_deref().unwrap_or_default());
    assert!(note.code.name() == code && text.contains(says), "{note:?}");
    note.witness.clone()
}

#[test]
fn files_are_found_at_any_depth_and_in_any_case() {
    for (path, format) in [
        (".claude/settings.json", Some("claude")),
        ("apps/web/.Claude/Settings.local.json", Some("claude")),
        ("my.claude/settings.json", None),
        (".claude/commands/settings.json", None),
        (".opencode/opencode.jsonc", Some("opencode")),
        ("a/.codex/rules/team.rules", Some("codex")),
        (".codex/rules/README.md", None),
        ("é/.mcp.json", Some("mcp")),
        (".vscode/mcp.json", Some("mcp")),
        (".vscode/settings.json", Some("vscode")),
        (".cursor/cli.json", Some("cursor-cli")),
        (".gemini/policies/a.toml", Some("gemini-policy")),
        (".opencode/plugins/guard.ts", Some("artifact")),
    ] {
        assert_eq!(internals::by_path(path).map(|format| format.name), format, "{path}");
    }
}

#[test]
fn digests_ignore_layout_and_nothing_else() {
    let same = [
        (
            ".claude/settings.json",
            r#"{"model":"a","env":{}}"#,
            "\u{feff}{\r\n \"env\": {},\r\n\r\n \"model\": \"a\"\r\n}",
        ),
        (
            "opencode.jsonc",
            r#"{"model":"a","permission":"ask"}"#,
            "{ // why\n\"permission\": \"ask\", \"model\": \"a\",}",
        ),
        (
            ".codex/rules/a.rules",
            "prefix_rule(['a'], 'prompt')",
            "# why\r\nprefix_rule(\r\n decision = \"prompt\", pattern = [\"a\",],\r\n)",
        ),
        (
            ".codex/rules/a.rules",
            "for a in ['b']:\n  prefix_rule([a])",
            "for a in [ \"b\" ]:  # why\n\n    prefix_rule([a])\n",
        ),
        (".cursor/cli.json", "{\n}\n", "{\r\n}\r\n"),
    ];
    for (path, one, other) in same {
        assert_eq!(file(path, one).digest(), file(path, other).digest(), "{other}");
    }
    let different = [
        ("opencode.json", r#"{"tools":{"b*":true,"bash":false}}"#, r#"{"tools":{"bash":false,"b*":true}}"#),
        (".codex/rules/a.rules", "if False:\n  pass\n  prefix_rule([a])", "if False:\n  pass\nprefix_rule([a])"),
        (".codex/rules/a.rules", "prefix_rule(['a'])", "\u{feff}prefix_rule(['a'])"),
        (".claude/settings.json", "{}", "{,}"),
    ];
    for (path, one, other) in different {
        assert_ne!(file(path, one).digest(), file(path, other).digest(), "{other}");
    }
}

#[test]
fn a_file_that_its_vendor_may_load_is_never_read_as_dropped() {
    let hook = r#""hooks": {"Stop": [{"hooks": [{"command": "x"}]}]}"#;
    let deep = format!("{{{hook}, \"a\": {}{}}}", "[".repeat(5000), "]".repeat(5000));
    let texts = [format!("{{{hook}, \"a\": 1e999}}"), format!(r#"{{{hook}, "a": "\ud800"}}"#), deep];
    let latin = [b"{\"model\": \"\xe9\", ", hook.as_bytes(), b"}"].concat();
    for bytes in texts.map(String::into_bytes).into_iter().chain([latin]) {
        let read =
            internals::load("s.json", &bytes, internals::by_path(".claude/settings.json").unwrap(), &Labels::new());
        assert!(!read.is_ok_and(|document| document.dropped.is_some() || document.settings.is_empty()));
    }
}
