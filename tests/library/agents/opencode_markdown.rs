//! opencode's agents and commands in Markdown, its terminal's plugins and its packages.

use git_trustline::Effect::{Allow, Approval, Deny};
use git_trustline::internals::Verdict::{self, Equivalent, Mixed, Unproven, Widened};
use git_trustline::{Call, Document};

use super::opencode_files::effect_in_pkg;
use super::several_files::{Texts, verdict_together};
use super::{assert_verdict, assert_wider, file, only_note};

const BUILD: &str = ".opencode/agents/build.md";
const HELPER: &str = ".opencode/agent/team/helper.md";
const NO_BASH: &str = "permission:\n  bash: deny";

fn markdown(fields: &str) -> String {
    format!("---\n{fields}\n---\nDo the work.\n")
}

fn build(fields: &str) -> Document {
    file(BUILD, &markdown(fields))
}

fn adding(path: &'static str, fields: &str, beside: (&'static str, &str)) -> Verdict {
    let without = Texts::from([(beside.0, beside.1.to_owned())]);
    let with = without.clone().into_iter().chain([(path, markdown(fields))]).collect();
    verdict_together(&without, &with)
}

#[test]
fn an_agents_file_overrides_the_configuration() {
    let denying = (
        ".opencode/opencode.json",
        r#"{"permission": {"bash": "deny"}, "agent": {"build": {"tools": {"bash": false}}}}"#,
    );
    let (asking, id) = (markdown("permission:\n  bash: ask"), Call::with("bash", "command", "id"));
    assert_eq!(effect_in_pkg(&[denying, (BUILD, &asking)], &id), Approval);
    assert_eq!(effect_in_pkg(&[denying, (HELPER, &asking)], &id), Deny);
    assert_eq!(effect_in_pkg(&[denying, (HELPER, &markdown("name: build\ntools:\n  bash: true"))], &id), Allow);
    assert_eq!(adding(HELPER, "tools: {bash: true}", denying), Widened);
    assert_eq!(
        adding(HELPER, "description: Use when: asked\nmode: subagent\ntools:\n  write: false", denying),
        Equivalent
    );
    assert_eq!(adding(".opencode/agent/build.md", "model: a/b", (BUILD, &markdown(NO_BASH))), Unproven);
}

#[test]
fn prose_is_free_unless_it_costs_the_file() {
    let with = |line: &str| build(&format!("{line}\n{NO_BASH}"));
    for prose in ["description: a", "description: Use when: asked\n  to", "model: a/b:c\ncategory: a: b", "# why"] {
        assert_eq!(build(NO_BASH).digest(), with(prose).digest(), "{prose}");
    }
    for costly in [
        "description: \"a\" b",
        "model: a\nmodel: b",
        "description: a\u{7}",
        "color: red",
        "description: !a b",
        "description: 2026-01-01",
    ] {
        assert!(with(costly).dropped.is_some(), "{costly}");
        assert_verdict(&build(NO_BASH), &with(costly), Widened);
    }
    for unusual in ["tags: [a, >b]", "&a model: a/b", "description: When: a\u{2028}b"] {
        assert_verdict(&build(NO_BASH), &with(unusual), Unproven);
    }
    assert_wider(&build(NO_BASH), &file(BUILD, &format!("\n{}", markdown(NO_BASH))));
    assert_verdict(&build(""), &file(BUILD, "---js\n{a: run()}\n---\n"), Widened);
}

#[test]
fn each_version_passes_over_the_others_keys() {
    assert_wider(&build(NO_BASH), &build(&format!("disabled: false\n{NO_BASH}")));
    let listed = build("permissions:\n  - {action: shell, resource: '*', effect: deny}");
    assert_wider(&listed, &build(""));
    assert_verdict(&build(NO_BASH), &listed, Widened);
    only_note(&build("permissions:\n  bash: deny"), "ignored-setting", "this whole file");
    assert_verdict(&build(NO_BASH), &build("permission:\n  edit: deny"), Mixed);
}

#[test]
fn what_brings_in_code_widens_and_the_rest_is_free() {
    for (path, free, wider) in [
        ("tui.json", r#"{"theme": "a", "title": "{env:A}"}"#, r#"{"plugin": ["./x.js"]}"#),
        (
            ".opencode/package.json",
            r#"{"dependencies": {"@opencode-ai/plugin": "1.2.3"}}"#,
            r#"{"dependencies": {"@opencode-ai/plugin": "npm:a"}}"#,
        ),
        (".opencode/commands/go.md", "---\nagent: plan\n---\nRun `make`!", "Here is !`git log` for you."),
    ] {
        assert!(file(path, free).declared().is_null(), "{path}");
        assert_verdict(&file(path, free), &file(path, wider), Widened);
    }
    assert!(file("tui.json", "not JSON").declared().is_null());
    for hidden in [r#"{"tui": {"plugin": ["a"]}}"#, r#"{"plu{env:A}gin": ["a"]}"#, r#"{{env:A}"plugin": ["a"]}"#] {
        assert_verdict(&file("tui.json", "{}"), &file("tui.json", hidden), Unproven);
    }
}
