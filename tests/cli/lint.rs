//! `lint`: each finding fires where it should, and stays quiet where it should not.

use serde_json::json;

use crate::support::Dir;
use crate::team::{FIXTURE, POLICY, allowing};

/// `CODE:LINE` for each finding, all of which the manual must list.
fn lint(dir: &Dir, arguments: &str) -> Vec<String> {
    let report = dir.sh(&format!("git trustline lint --format json {arguments}")).json();
    let findings = report["findings"].as_array().unwrap().iter().map(|finding| {
        let code = finding["code"].as_str().unwrap();
        assert!(include_str!("../../docs/lint.md").contains(&format!("| `{code}` |")), "{code} is not documented");
        assert!(finding["path"].is_string() && finding["message"].is_string());
        format!("{code}:{}", finding["line"])
    });
    findings.collect()
}

/// Six lines; after `allowing` one word, the first is line 9.
fn rule(id: &str, effect: &str, tools: &str, test: &str) -> String {
    format!("\n[[rule]]\nid = \"{id}\"\neffect = \"{effect}\"\ntools = [\"{tools}\"]\n{test}\n")
}

#[test]
fn rules_that_do_nothing_or_too_much() {
    let dir = Dir::new();
    for (more, expected, status) in [
        (rule("fine", "deny", "app.a", "when.n.min = 5"), None, 0),
        (rule("never", "allow", "app.b", "when.n = { min = 5, max = 4 }"), Some("never-matches:9"), 1),
        (rule("all", "deny", "app.*", ""), Some("shadowed:4"), 1),
        (rule("part", "allow", "app.a", "when.n.min = 5"), Some("redundant:9"), 0),
        (rule("ask", "approval", "*", "when.n.min = 5"), Some("approval-opens-tool:9"), 1),
    ] {
        dir.write("p.toml", allowing("a") + &more);
        assert_eq!(lint(&dir, "p.toml").first().map(String::as_str), expected, "{more}");
        dir.trustline(&["lint", "p.toml"]).exits(status);
    }
    dir.sh("git trustline lint p.toml --ignore approval-opens-tool").ok().says("Nothing to report in 1 policy.");
    dir.write("p.toml", "name = 1").trustline(&["lint", "p.toml"]).exits(2);
    dir.trustline(&["lint", "gone.toml"]).exits(2);
}

#[test]
fn two_v1_path_allows_confine_each_other() {
    let root = |root| json!({"id": root, "effect": "allow", "tool": "read", "argument": "path", "roots": [root]});
    let policy = json!({
        "version": "trustline.policy/v1", "name": "p", "defaultEffect": "deny", "toolRules": [],
        "pathRules": [root("/a"), root("/b")],
    });
    assert!(lint(Dir::new().write("p.json", policy.to_string()), "p.json").contains(&"allow-confines:1".to_owned()));
}

#[test]
fn an_argument_is_unknown_only_where_every_tool_is_registered() {
    let dir = Dir::repository();
    let definition = json!({"name": "a", "inputSchema": {"properties": {"path": {}, "options": {}}}});
    let tool = format!("[[tool]]\nname = \"a\"\nlabel = \"read\"\ndefinition = '{definition}'\n");
    dir.write(".trustline/tools/app.toml", format!("version = \"trustline.tools/v1\"\ncommand = [\"serve\"]\n{tool}"));
    for (allowed, tools, argument, fires) in [
        ("app.a", "app.*", "paht", true),
        ("app.a", "*", "paht", true),
        ("app.a", "app.a", "path", false),
        ("app.a", "app.a", "\"options.force\"", false),
        ("unregistered.a", "*", "paht", false),
    ] {
        let deny = rule("no", "deny", tools, &format!("when.{argument}.equals = \"x\""));
        dir.write(POLICY, allowing("a").replace("app.a", allowed) + &deny);
        assert_eq!(lint(&dir, ""), Vec::from_iter(fires.then_some("unknown-argument:9")), "{deny}");
        assert_eq!(dir.trustline(&["lint", POLICY]).stdout.contains("did you mean `path`?"), fires);
    }
}

#[test]
fn a_deny_that_no_fixture_would_miss() {
    let dir = Dir::repository();
    let denies = ["x", "y", "z"].map(|value| rule(value, "deny", "app.a", &format!("when.v.equals = \"{value}\"")));
    assert!(lint(dir.write(POLICY, allowing("a") + &denies.concat()), "").is_empty(), "there are no fixtures yet");
    dir.write(FIXTURE, "[[case]]\nname = \"y\"\ntool = \"app.a\"\narguments = { v = \"y\" }\nexpect = \"deny\"\n");
    assert_eq!(lint(&dir, ""), ["untested-deny:9", "untested-deny:21"]);
    assert_eq!(lint(&dir.beside("work/.trustline"), "policies/agent.toml"), lint(&dir, ""));
}

#[test]
fn a_credential_is_found_and_its_look_alikes_are_not() {
    let dir = Dir::new();
    let server =
        |value: &str| format!("{:#}", json!({"mcpServers": {"a": {"command": "a", "env": {"API_TOKEN": value}}}}));
    for issued in [["ghp", &"a1B2c3".repeat(6)].join("_"), "9f8e7d6c".repeat(4)] {
        assert_eq!(lint(dir.write(".mcp.json", server(&issued)), ".mcp.json"), ["secret:6"]);
    }
    for harmless in
        ["${GITHUB_TOKEN_2024}", "${input:token}", "YOUR_API_TOKEN_GOES_HERE_1", &format!("ghp_{}", "x".repeat(36)), ""]
    {
        assert!(lint(dir.write(".mcp.json", server(harmless)), ".mcp.json").is_empty(), "{harmless}");
    }
    let patterns = "when.v.regex = ['ghp_[A-Za-z0-9]{36}', '-----BEGIN RSA PRIVATE KEY-----', 'password=\\w+']";
    assert!(lint(dir.write("p.toml", allowing("a") + &rule("no", "deny", "app.a", patterns)), "p.toml").is_empty());
}

#[test]
fn agents_files_need_no_init() {
    let dir = Dir::repository();
    dir.trustline(&["lint"]).ok().says("No policy found.");
    let settings = "{\"permissions\": {\n\"allow\": [\"Bash(python:*)\"],\n\"deny\": [\"Write(secrets/**)\"]\n}}";
    assert_eq!(lint(dir.write("web/.claude/settings.json", settings), ""), ["runs-any-program:2", "ignored-rule:3"]);
    assert_eq!(
        lint(dir.write("copy.json", settings.replace("]\n", "],\n")), "--as claude copy.json"),
        ["refused-file:3"]
    );
}

#[test]
fn a_case_that_is_only_for_a_misspelt_policy_is_pointed_out() {
    let dir = Dir::repository();
    dir.write(".trustline/policies/p.toml", "version = 'trustline.policy/v2'\nname = 'agent'\n");
    let case = |policy| format!("[[case]]\nname = 'n'\ntool = 't'\nexpect = 'deny'\nonly_for = '{policy}'\n");
    dir.write(".trustline/fixtures/f.toml", case("agent")).trustline(&["lint"]).ok();
    dir.write(".trustline/fixtures/f.toml", case("agnet")).trustline(&["lint"]).exits(1).says("unknown-policy");
}
