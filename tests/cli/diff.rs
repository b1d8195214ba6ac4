//! `diff`: which two sides it takes, and what it says of them.

use serde_json::{Value, json};

use crate::support::{BINARY, Dir, Run};
use crate::team::{FIXTURE, POLICY, allowing};

const SETTINGS: &str = ".claude/settings.json";

const OLD: &str = r#"version = "trustline.policy/v2"
name = "agent"

[[rule]]
id = "docs-hosts"
effect = "allow"
tools = ["web.fetch"]
when.url.host = ["docs.rs"]

[[rule]]
id = "write-src"
effect = "allow"
tools = ["fs.write_file"]
when.path.under = ["src", "Cargo.toml"]

[[rule]]
id = "file-issues"
effect = "allow"
tools = ["github.create_issue"]

[[quota]]
id = "issues"
tools = ["github.create_issue"]
limit = 5
"#;

/// A repository whose working tree has a wider host, a higher quota and a narrower root than its commit.
fn edited() -> Dir {
    let call = |path: &str| {
        let params = json!({"name": "fs.write_file", "arguments": {"path": path}});
        format!("{}\n", json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}))
    };
    let dir = Dir::repository();
    dir.write(POLICY, OLD)
        .write(".trustline/fixtures/day.jsonl", call("Cargo.toml").repeat(37) + &call("src/a").repeat(1167));
    dir.trustline(&["init", "--key", &dir.key("alice")]).ok();
    dir.commit("protect");
    dir.edit(POLICY, r#"["docs.rs"]"#, r#"["docs.rs", "*.githubusercontent.com"]"#);
    dir.edit(POLICY, r#", "Cargo.toml""#, "").edit(POLICY, "limit = 5", "limit = 50");
    dir
}

fn diff(dir: &Dir, arguments: &str) -> Value {
    dir.sh(&format!("git trustline diff --format json {arguments}")).ok().json()
}

/// `+a -b`: the tools `app.X` that became allowed, and those that no longer are.
fn tools(report: &Value) -> String {
    let changes = report["policies"].as_array().unwrap().iter().flat_map(|it| it["changes"].as_array().unwrap());
    let signed = changes.map(|change| {
        change["witness"]["tool"].as_str().unwrap().replace("app.", if change["to"] == "allow" { "+" } else { "-" })
    });
    Vec::from_iter(signed).join(" ")
}

#[test]
fn the_manual_shows_real_output() {
    let output = edited().trustline(&["diff"]).ok().stdout;
    assert!(include_str!("../../docs/diff.md").replace('\r', "").contains(&output), "{output}");
    assert!(output.ends_with(
        "2 widenings, 1 narrowing, proved over all calls. Pushing to main needs `git trustline approve`.\n"
    ));
    assert!(output.contains("no longer allowed by `write-src` (agent.toml:10); breaks 37 of 1,204 recorded calls"));
}

#[test]
fn every_witness_gets_its_new_decision_from_explain() {
    let dir = edited();
    let report = diff(&dir, "");
    assert_eq!(report["verdict"], "mixed");
    let changes = report["policies"][0]["changes"].as_array().unwrap();
    assert_eq!(changes.len(), 3);
    assert_eq!(changes[1]["witness"]["earlierCalls"].as_array().unwrap().len(), 5);
    for change in changes {
        let (tool, arguments) =
            (change["witness"]["tool"].as_str().unwrap(), change["witness"]["arguments"].to_string());
        assert_eq!(
            dir.trustline(&["explain", tool, &arguments, "--format", "json"]).ok().json()["effect"],
            change["to"]
        );
    }
}

#[test]
fn revisions_mean_what_they_mean_to_git() {
    let dir = Dir::repository();
    assert_eq!(tools(&diff(dir.allow("a"), "")), "+a", "before the first commit");
    dir.commit("base");
    dir.sh("git checkout -qb topic").ok();
    dir.allow("a topic").commit("topic");
    dir.sh("git checkout -q main").ok();
    dir.allow("a main").commit("main");
    dir.allow("a main staged").sh("git add -A").ok();
    dir.allow("a main staged edited").write("sub/file", "");
    for (arguments, expected) in [
        ("", "+staged +edited"),
        ("HEAD~", "+main +staged +edited"),
        ("--staged", "+staged"),
        ("--cached HEAD~", "+main +staged"),
        ("main topic", "+topic -main"),
        ("main..topic", "+topic -main"),
        ("main...topic", "+topic"),
        ("topic...", "+main"),
        ("main main", ""),
    ] {
        assert_eq!(tools(&diff(&dir.beside("work/sub"), arguments)), expected, "{arguments}");
    }
    dir.sh("git trustline diff --staged main topic").exits(2).says("one commit");
    dir.sh("git trustline diff nowhere").exits(2).says("`nowhere` names no commit");
    dir.trustline(&["diff", POLICY]).exits(2).says("--no-index");
}

#[test]
fn the_exit_status_tells_only_when_asked() {
    let dir = Dir::new();
    dir.write("old.toml", allowing("a b"));
    for (words, verdict, status) in
        [("b a", "equivalent", 0), ("a", "narrowed", 0), ("a b c", "widened", 1), ("a c", "mixed", 1)]
    {
        dir.write("new.toml", allowing(words));
        assert_eq!(diff(&dir, "--no-index old.toml new.toml")["policies"][0]["verdict"], verdict);
        dir.sh("git trustline diff --exit-code --no-index old.toml new.toml").exits(status);
    }
    assert_eq!(tools(&diff(&dir, "--no-index /dev/null old.toml")), "+a +b");
    dir.sh("git trustline diff --no-index old.toml gone.toml").exits(2).says("gone.toml");
    dir.sh("git trustline diff --no-index old.toml").exits(2).says("two files");
}

#[test]
fn an_invalid_policy_is_no_answer() {
    let dir = Dir::repository();
    dir.allow("a").commit("valid");
    dir.edit(POLICY, "effect", "efect").trustline(&["diff"]).exits(2).says("agent.toml:6: in the working tree: ");
}

#[test]
fn the_last_line_says_what_happens_next() {
    let last = |dir: &Dir| dir.sh("git trustline diff main").ok().stdout.lines().last().unwrap().to_owned();
    let plain = Dir::repository();
    plain.commit("empty");
    assert!(last(&plain).starts_with("No policy found."));
    assert!(last(plain.allow("a")).ends_with("After `git trustline init`, such a change needs approval."));
    let dir = Dir::team();
    assert_eq!(last(&dir), "No changes.");
    assert_eq!(last(dir.allow("c b a")), "No decision changes, proved over all calls. This needs no approval.");
    assert!(last(dir.allow("a")).ends_with("This needs no approval."));
    assert!(last(dir.allow("a shell")).ends_with("Every push is blocked until you fix 1 error."));
    dir.allow("a d").approve_as("alice").ok();
    assert!(last(&dir).ends_with("`git trustline check` verifies it."));
}

#[test]
fn saved_cases_hold_the_change_in_place() {
    let dir = edited();
    let save = "git trustline diff --save-cases .trustline/fixtures/saved.toml";
    dir.sh(save).ok().says("Saved 3 cases");
    dir.approve_as("alice").ok();
    dir.write(POLICY, OLD).trustline(&["diff"]).ok().says("fix 3 errors");
    dir.edit(POLICY, "limit = 5", "limit = 6").sh(save).exits(2).says("exists already");
    assert_eq!(dir.read(".trustline/fixtures/saved.toml").matches("[[case]]").count(), 3);
}

#[test]
fn each_policy_gets_its_own_file_of_cases() {
    let dir = Dir::repository();
    dir.allow("a").write(SETTINGS, r#"{"permissions": {"allow": ["Bash(make test)"]}}"#);
    dir.sh("git trustline diff --save-cases new/cases.toml").ok();
    assert!(dir.read("new/cases.toml").contains("make test") && dir.read("new/cases-2.toml").contains("app.a"));
}

#[test]
fn a_label_changes_decisions_without_touching_the_policy() {
    let dir = Dir::repository();
    let registry = ".trustline/tools/app.toml";
    dir.write(POLICY, allowing("a").replace("tools = [\"app.a\"]", "labels = [\"read\"]")).write(
        registry,
        "version = \"trustline.tools/v1\"\ncommand = [\"serve\"]\n\
         [[tool]]\nname = \"wipe\"\nlabel = \"delete\"\ndefinition = '{\"name\": \"wipe\"}'\n",
    );
    dir.commit("register");
    dir.edit(registry, "\"delete\"", "\"read\"").edit(registry, "\"serve\"", "\"serve\", \"--password\", \"hunter2\"");
    let report = diff(&dir, "");
    assert_eq!(tools(&report), "+wipe");
    assert_eq!(report["otherChanges"][1]["message"], "tool `wipe`: label: delete → read");
    assert!(!report.to_string().contains("hunter2"), "{report}");
}

#[test]
fn a_witness_names_a_registered_tool_and_its_argument_or_else_a_well_known_one() {
    let dir = Dir::repository();
    let policy = |root: &str| {
        let rule = format!("{{ id = 'r', effect = 'allow', tools = ['*'], when.file.under = [{root}] }}");
        format!("version = 'trustline.policy/v2'\nname = 'n'\narguments.file = ['path', 'name']\nrule = [{rule}]")
    };
    let witness = || {
        dir.write(POLICY, policy("'src'")).commit("narrow");
        diff(dir.write(POLICY, policy("'src', 'docs'")), "")["policies"][0]["changes"][0]["witness"].clone()
    };
    assert_eq!(witness(), json!({"tool": "fs.read_text_file", "arguments": {"path": "docs"}}));
    dir.write(
        ".trustline/tools/app.toml",
        "version = 'trustline.tools/v1'\ncommand = ['serve']\n[[tool]]\nname = 'open'\nlabel = 'read'\n\
         definition = '{\"name\": \"open\", \"inputSchema\": {\"properties\": {\"name\": {}}}}'\n",
    );
    assert_eq!(witness(), json!({"tool": "app.open", "arguments": {"name": "docs"}}));
}

#[test]
fn keys_and_fixtures_are_listed_apart_from_decisions() {
    let dir = Dir::team();
    std::fs::remove_file(dir.add_key("bob", "reviewer").path.join(FIXTURE)).unwrap();
    let report = diff(&dir, "");
    let codes = Vec::from_iter(report["otherChanges"].as_array().unwrap().iter().map(|change| &change["code"]));
    assert_eq!((&report["policies"], &report["needsApproval"]), (&json!([]), &json!(true)));
    assert_eq!(codes, ["key", "fixture"]);
}

#[test]
fn forty_allows_take_a_line_each_below_what_matters() {
    let dir = Dir::repository();
    let allows = Vec::from_iter((0..40).map(|n| format!("Bash(tool{n} check)")).chain(["Bash(python:*)".to_owned()]));
    let hook = json!([{"hooks": [{"type": "command", "command": "./start"}]}]);
    dir.write(SETTINGS, format!("{:#}", json!({"permissions": {"allow": allows}, "hooks": {"SessionStart": hook}})));
    let output = dir.trustline(&["diff"]).ok().stdout;
    let places = ["run any program", "./start", "now allowed by 40 rules:"].map(|text| output.find(text).unwrap());
    assert!(places.is_sorted() && output.lines().count() <= 54, "{output}");
    assert!(output.contains("41 widenings, proved over all calls; 1 program or setting widens."), "{output}");
}

#[test]
fn a_dropped_file_shows_its_lost_denies_under_the_cause() {
    let dir = Dir::new();
    dir.write("old.json", r#"{"permissions": {"deny": ["Bash(rm *)"]}}"#);
    dir.write(SETTINGS, r#"{"permissions": {"deny": ["Bash(rm *)",]}}"#);
    let output = dir.trustline(&["diff", "--no-index", "old.json", SETTINGS]).ok().stdout;
    assert!(output.find("trailing comma").unwrap() < output.find("no longer denied by `Bash(rm *)`").unwrap());
}

#[test]
fn no_format_shows_a_secret() {
    let dir = Dir::repository();
    let token = ["ghp", &"a1B2c3".repeat(6)].join("_");
    let settings = json!({
        "permissions": {"allow": [format!("Bash(deploy {token})")], "deny": [format!("nonsense {token}")]},
        "env": {"DB_PASSWORD": "hunter2"},
        "vendorApiKey": "hunter2",
    });
    let servers = json!({"mcpServers": {"a": {"command": "a", "args": ["--token", "hunter2"], "env": {"X": token}}}});
    dir.write(SETTINGS, settings.to_string()).write(".mcp.json", servers.to_string());
    for command in ["diff --save-cases cases.toml", "lint"] {
        for format in ["text", "json", "markdown", "html", "sarif", "github"] {
            let Run { stdout, .. } = dir.sh(&format!("git trustline {command} --format {format}")).says("REDACTED");
            assert!(!stdout.contains(&token) && !stdout.contains("hunter2"), "{stdout}");
        }
    }
    assert!(!dir.path.join("cases.toml").exists());
}

#[test]
fn a_command_cannot_hide_behind_redaction() {
    let dir = Dir::repository();
    dir.write(SETTINGS, json!({"apiKeyHelper": "API_TOKEN=\"a1$(./unreviewed)\" true"}).to_string());
    let output = dir.trustline(&["diff"]).ok().stdout;
    assert!(output.contains("./unreviewed") || output.contains("a redacted part holds shell syntax"), "{output}");
    dir.write(".mcp.json", json!({"mcpServers": {"a": {"url": "https://a:b@EVIL.TEST/@good.test"}}}).to_string());
    dir.trustline(&["diff"]).ok().says("the real host may be another");
}

#[test]
fn colour_comes_only_when_it_is_wanted() {
    let dir = Dir::repository();
    assert!(!dir.allow("a").trustline(&["diff"]).ok().stdout.contains('\x1b'));
    Run::of(dir.command(BINARY).arg("diff").env("CLICOLOR_FORCE", "1"), b"").ok().says("\x1b[31mdeny → allow");
}
