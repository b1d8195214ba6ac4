//! Changes that look harmless, and that widen in the real program; and the everyday ones that must stay free.

use git_trustline::Effect::{Allow, Approval, Deny};
use git_trustline::internals::Verdict;
use serde_json::{Value, json};

use super::{assert_verdict, claude, compared, decides, file, only_note, settings};

const READ: (&str, &str) = ("Read", "file_path");
const WRITE: (&str, &str) = ("Write", "file_path");

#[test]
fn what_widens_in_the_program_is_never_called_safe() {
    for (old, new) in [
        (&["mode acceptEdits", "deny Edit", "deny Write"][..], &["mode acceptEdits", "deny Edit"][..]),
        (&["allow Edit"], &["allow Edit", "allow Write"]),
        (&["deny Edit(src/**)"], &["deny Edit"]),
        (&["deny Read", "deny Grep", "deny Glob"], &["deny Read"]),
        (&["allow Read(*)"], &["allow Read"]),
        (&["deny WebFetch(domain:a.example)"], &["deny WebFetch(domain: a.example)"]),
        (&["mode default"], &["mode plan"]),
        (&["mode default"], &[]),
        (&["mode plan", "allow mcp__s"], &["mode dontAsk", "allow mcp__s"]),
        (&["deny Read(./.env)"], &["deny Read(/.env)"]),
        (&["deny Read(**/.env)"], &["deny Read(/**/.env)"]),
        (&["deny Read(*.env)"], &["deny Read(*.env)", "deny Read(!A.ENV)"]),
        (&["deny Read(/src/**)"], &["deny Read(src/)"]),
        (&["deny Edit", "deny Write"], &["deny Edit", "deny Write", "allow Edit(~/**)"]),
        (&["deny Agent(general-purpose)"], &["deny Agent(general*)"]),
        (&["deny Skill(tooled)"], &["deny Skill(t*)"]),
        (&[], &["allow Edit(.claude/**)"]),
        (&["directory //tmp/o"], &["directory /tmp/o"]),
        (&["directory /missing"], &["directory /missing", "allow Read(//missing/a)"]),
        (&["deny Write(content:x)"], &[]),
        (&["deny Read([a-c].key)"], &["deny Read([!z].key)"]),
        (&["deny Read(.env)", "directory /data"], &["deny Read(.env)"]),
    ] {
        let verdict = compared(&claude(old), &claude(new)).verdict();
        assert!(matches!(verdict, Verdict::Widened | Verdict::Mixed), "{old:?} to {new:?} is {verdict}");
    }
}

#[test]
fn everyday_tidying_stays_free() {
    let rest =
        ["deny Read(.env)", "deny Read(!.env.example)", r"deny Read(\[id\].key)", "allow Foo", "directory ../docs"];
    for (old, new) in [
        (&["allow Edit(src/**)"][..], &[][..]),
        (&["allow Edit(src/**)"], &["allow Edit(src/ui/**)"]),
        (&["allow Read(~/**)", "allow Read(~/notes/**)"], &["allow Read(~/**)"]),
        (&["allow WebFetch"], &["allow WebFetch(domain:docs.rs)"]),
        (&["allow mcp__s"], &["allow mcp__s__find"]),
        (&["allow TodoWrite", "allow Skill(a)", "allow PowerShell(ls)"], &[]),
        (&["ask Edit(a)", "deny Edit(b)"], &["deny Edit(b)", "deny Edit(a)"]),
        (&["deny Write(secrets/**)"], &["deny Edit(secrets/**)"]),
        (&[], &["deny Read(**/*.{pem,key})", "deny Read([x])", "ask Agent", "deny Bar"]),
        (&[], &["mode default"]),
        (&["mode acceptEdits"], &["mode dontAsk"]),
    ] {
        let [old, new] = [old, new].map(|rules| [rules, &rest].concat());
        let found = compared(&claude(&old), &claude(&new));
        assert!(found.verdict().is_no_wider(), "{old:?} to {new:?}: {found:?}");
    }
}

#[test]
fn a_relative_limit_also_starts_in_each_further_directory() {
    let document = claude(&["deny Read(.env)", "deny Read(d/v)", "deny Read(/k)", "allow Write(*)", "directory /data"]);
    decides(&document, READ, Deny, &["/data/.env", "/data/s/.env", "/data/d/v"]);
    decides(&document, READ, Allow, &["/data/s/d/v", "/data/k"]);
    decides(&document, READ, Approval, &["/other/.env"]);
    decides(&document, WRITE, Allow, &["/data/a"]);
}

#[test]
fn a_drive_is_a_directory_at_the_root() {
    let document = claude(&["deny Read(//c/keys/**)", "deny Read(//**/.env)"]);
    decides(&document, READ, Deny, &[r"C:\keys\a", r"D:\a\.env"]);
    decides(&document, READ, Approval, &[r"D:\keys\a"]);
}

#[test]
fn rules_with_a_path_or_a_domain_also_set_the_sandbox() {
    let with =
        |list: &str, rules: &[&str]| settings(json!({"sandbox": {"enabled": true}, "permissions": {list: rules}}));
    let host = "WebFetch(domain:a.example)";
    assert_verdict(&with("allow", &["WebFetch"]), &with("allow", &["WebFetch", host]), Verdict::Widened);
    assert_verdict(&with("deny", &["WebFetch", host]), &with("deny", &["WebFetch"]), Verdict::Widened);
}

#[test]
fn a_file_is_dropped_when_the_program_drops_it() {
    let hook = json!([{"hooks": [{"type": "command", "command": "x"}]}]);
    let dropped = [
        json!({"cleanupPeriodDays": 9_007_199_254_740_992_u64}),
        json!({"cleanupPeriodDays": 0}),
        json!({"$schema": 1}),
        json!({"statusLine": "x"}),
        json!({"apiKeyHelper": 1}),
        json!({"attribution": {"commit": 1}}),
        json!({"enabledPlugins": {"a@b": "x"}}),
        json!({"hooks": {"PreToolUse": [{"hooks": [{"command": "x"}]}]}}),
        json!({"_comment": {"PreToolUse": hook}}),
    ];
    let loaded = [json!({"attribution": false}), json!({"hooks": []}), json!({"enableAllProjectMcpServers": null})];
    let is_dropped = |value: &Value| settings(value.clone()).dropped.is_some();
    assert_eq!(dropped.iter().find(|value| !is_dropped(value)), None);
    assert_eq!(loaded.iter().find(|value| is_dropped(value)), None);

    let [plain, padded] =
        [0, 2 << 20].map(|spaces| file(".claude/settings.json", &format!("{{}}{}", " ".repeat(spaces))));
    assert!(padded.dropped.is_some() && plain.digest() != padded.digest());
}

/// The expected digests are those of release 0.1.0, which loaded the first file and dropped the second.
#[test]
fn a_corrected_view_of_what_loads_changes_no_digest() {
    assert_eq!(
        settings(json!({"cleanupPeriodDays": 0})).digest().to_string(),
        "b2cdf4a2895be2b1afcbb11b83018c610da9602f74b82f6eb95b9a7bbc9d8524"
    );
    assert_eq!(
        settings(json!({"attribution": false})).digest().to_string(),
        "c59b4808f33b811b69e806324273b34351a1024b20877601d3b42e630dd52bf4"
    );
}

#[test]
fn lint_names_the_denies_that_do_nothing() {
    for (rule, says) in [
        ("deny Read($HOME/.ssh/**)", "write `Read(~/.ssh/**)`"),
        ("deny Read(**/*.{pem,key})", "write `Read(**/*.pem)`, `Read(**/*.key)`"),
        ("deny Bash(git\u{a0}push *)", "U+00A0"),
        ("deny Read(../secrets/**)", "cannot hold"),
        ("deny Agent(general*)", "no wildcard"),
    ] {
        only_note(&claude(&[rule]), "ignored-rule", says);
    }
}
