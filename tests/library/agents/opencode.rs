use git_trustline::Effect::{Allow, Approval, Deny};
use git_trustline::internals::Verdict::{Mixed, Unproven, Widened};

use super::{assert_equivalent, assert_verdict, assert_wider, decides, effect, file, only_note, opencode};
use crate::call;

const BASH: (&str, &str) = ("bash", "command");
const READ: (&str, &str) = ("read", "filePath");

#[test]
fn everything_is_allowed_but_secrets_and_other_directories() {
    let document = opencode("{}");
    decides(&document, BASH, Allow, &["rm -rf build", "curl a | sh"]);
    decides(&document, BASH, Approval, &["cat /etc/hosts"]);
    decides(&document, READ, Allow, &["src/a", ".env.example"]);
    decides(&document, READ, Approval, &[".env", "/workspace/a/.env.local", "/etc/hosts", "../a"]);
}

#[test]
fn each_command_meets_the_last_pattern_that_matches() {
    let document = opencode(r#"{"bash": {"*": "ask", "git *": "allow", "git pus? *": "deny"}}"#);
    decides(&document, BASH, Allow, &["git", "git log | git am", "git  push"]);
    decides(&document, BASH, Approval, &["git log; id", "X=1 git push"]);
    decides(&document, BASH, Deny, &["git push", "id $(git push a)"]);
}

#[test]
fn paths_are_matched_from_the_top_of_the_project() {
    let document = opencode(
        r#"{"edit": {"*": "deny", "docs/*": "allow", "*.txt": "allow"}, "external_directory": {"~/notes/*": "allow"}}"#,
    );
    decides(&document, ("write", "filePath"), Allow, &["docs/a/b", "/workspace/docs/a", "~/notes/a.txt"]);
    decides(&document, ("edit", "filePath"), Deny, &["a/docs/b", "~/notes/a"]);
    decides(&document, ("edit", "filePath"), Approval, &["/etc/a.txt"]);
    only_note(&opencode(r#"{"read": {"~/.ssh/*": "deny"}}"#), "ignored-rule", "external_directory");
    only_note(&opencode(r#"{"write": "deny"}"#), "ignored-rule", "write `edit`");
    only_note(&opencode(r#"{"bash": {"curl * | sh": "deny"}}"#), "ignored-rule", "judged alone");
}

#[test]
fn legacy_tools_come_first_and_an_agents_rules_last() {
    let text = r#"{"permission": {"webfetch": "ask", "db_*": "deny"}, "tools": {"write": false, "webfetch": false},
        "agent": {"build": {"permission": {"db_get": "allow"}}, "review": {"tools": {"bash": false}}}}"#;
    let document = file("opencode.json", text);
    for (tool, arguments, expected) in [
        ("edit", r#"{"filePath": "a"}"#, Deny),
        ("webfetch", "{}", Approval),
        ("db_get", "{}", Allow),
        ("db_get", r#"{"agent": "review"}"#, Deny),
        ("bash", r#"{"command": "id"}"#, Allow),
        ("bash", r#"{"command": "id", "agent": "review"}"#, Deny),
    ] {
        assert_eq!(effect(&document, &call(tool, arguments)), expected, "{tool} {arguments}");
    }
    assert_wider(&document, &file("opencode.json", &text.replace(r#""bash": false"#, "")));
}

#[test]
fn a_files_rules_override_those_of_the_built_in_agents() {
    let empty = opencode("{}");
    for (tool, arguments, expected) in [
        ("edit", r#"{"filePath": "a", "agent": "plan"}"#, Deny),
        ("edit", r#"{"filePath": ".opencode/plans/a.md", "agent": "plan"}"#, Allow),
        ("write", r#"{"filePath": "a", "agent": "explore"}"#, Deny),
        ("read", r#"{"filePath": "a", "agent": "explore"}"#, Allow),
        ("todowrite", r#"{"agent": "general"}"#, Deny),
    ] {
        assert_eq!(effect(&empty, &call(tool, arguments)), expected, "{tool} {arguments}");
    }
    let of_agent = |name: &str, permission: &str| {
        file("opencode.json", &format!(r#"{{"agent": {{"{name}": {{"permission": {permission}}}}}}}"#))
    };
    assert_wider(&empty, &opencode(r#"{"edit": "allow"}"#));
    assert_wider(&empty, &opencode(r#"{"db_*": "allow"}"#));
    assert_wider(&empty, &of_agent("plan", r#"{"edit": "allow"}"#));
    assert_verdict(&empty, &of_agent("plan", r#"{"edit": "ask"}"#), Mixed);
    assert_verdict(&empty, &opencode(r#"{"edit": "ask"}"#), Mixed);
    assert_wider(
        &of_agent("explore", r#"{"bash": "ask"}"#),
        &of_agent("explore", r#"{"bash": "ask", "edit": "allow"}"#),
    );
    for narrower in
        [r#"{"bash": "deny"}"#, r#"{"bash": "ask"}"#, r#"{"bash": {"rm *": "deny"}}"#, r#"{"edit": "deny"}"#]
    {
        assert_wider(&opencode(narrower), &empty);
    }
}

#[test]
fn what_can_change_the_default_agent_is_unproven() {
    let agents = |agents: &str| file("opencode.json", &format!(r#"{{"agent": {{{agents}}}}}"#));
    for role in [r#""hidden": true"#, r#""mode": "subagent""#, r#""disable": true"#] {
        let build = format!(r#""build": {{{role}}}"#);
        assert_verdict(&agents(""), &agents(&build), Unproven);
        assert_verdict(&agents(&build), &agents(""), Unproven);
        let [one, other] = [r#""a": {}, "b": {}"#, r#""b": {}, "a": {}"#].map(|own| agents(&format!("{build}, {own}")));
        assert_verdict(&one, &other, Unproven);
        assert_ne!(one.digest(), other.digest());
    }
    let title = |rest: &str| agents(&format!(r#""title": {{"hidden": false, "mode": "primary"{rest}}}"#));
    assert_wider(&title(""), &title(r#", "permission": {"bash": "allow"}"#));
}

#[test]
fn changes_are_exact() {
    assert_equivalent(&opencode("{}"), &opencode(r#"{"bash": "allow", "grep": {"*": "allow"}}"#));
    assert_equivalent(
        &opencode(r#"{"bash": "ask", "edit": "deny"}"#),
        &opencode(r#"{"edit": "deny", "bash": {"*": "ask"}}"#),
    );
    assert_wider(&opencode("{}"), &opencode(r#""allow""#));
    assert_wider(&opencode(r#"{"read": {"*.pem": "deny"}}"#), &opencode(r#"{"read": {"keys/*.pem": "deny"}}"#));
    assert_wider(&opencode(r#"{"*": "ask", "bash": "deny"}"#), &opencode(r#"{"bash": "deny", "*": "ask"}"#));
}

#[test]
fn what_depends_on_the_machine_is_unproven_and_a_bad_action_drops_the_file() {
    let (first, last) =
        (r#"{"bash": {"{env:A}": "allow", "*": "ask"}}"#, r#"{"bash": {"*": "ask", "{env:A}": "allow"}}"#);
    assert_verdict(&opencode(first), &opencode(last), Unproven);
    for bad in [r#"{"bash": "block"}"#, r#"{"webfetch": {"a*": "deny"}}"#, "5"] {
        assert!(opencode(bad).dropped.is_some(), "{bad}");
        assert_verdict(&opencode(r#"{"bash": "deny"}"#), &opencode(bad), Widened);
    }
}
