//! `log`: which commits it lists, and what it holds them to.

use crate::support::Dir;
use crate::team::{POLICY, allowing};

/// `SUBJECT VERDICT` for each commit.
fn log(dir: &Dir, arguments: &str) -> Vec<String> {
    let listing = dir.sh(&format!("git trustline log --format json {arguments}")).ok().json();
    let commits = listing["commits"].as_array().unwrap().iter();
    commits.map(|it| format!("{} {}", it["subject"].as_str().unwrap(), it["verdict"].as_str().unwrap())).collect()
}

#[test]
fn only_commits_that_changed_a_decision_are_listed() {
    let dir = Dir::repository();
    assert!(log(&dir, "").is_empty());
    dir.allow("a b").commit("add");
    dir.innocent("code");
    dir.allow("b a").commit("reorder");
    let last = dir.allow("a").commit("drop");
    assert_eq!(log(&dir, ""), ["drop narrowed", "add widened"]);
    assert_eq!(log(&dir, "HEAD~3..HEAD"), ["drop narrowed"]);
    assert_eq!(log(&dir, "-n 1 HEAD~"), ["add widened"]);

    let newest = &dir.sh("git trustline log --format json").ok().json()["commits"][0];
    assert_eq!(newest["digest"], dir.sh("git trustline digest --format json").ok().json()["state"]);
    assert_eq!([&newest["commit"], &newest["author"]], [&last, "Test"]);
    dir.trustline(&["log"]).ok().says("no longer allowed by `b`").says("2 of 4 commits changed what agents may do.");
}

#[test]
fn one_tool_is_followed_through_rules_that_name_others_too() {
    let dir = Dir::repository();
    for (subject, tools) in [("a", r#""app.a""#), ("b", r#""app.a", "app.b""#), ("all", r#""app.*""#)] {
        dir.write(POLICY, allowing("a").replace(r#""app.a""#, tools)).commit(subject);
    }
    assert_eq!(log(&dir, "--tool app.a"), ["a widened"]);
    assert_eq!(log(&dir, "--tool app.b"), ["b widened"]);
    assert_eq!(log(&dir, "--tool app.c*"), ["all widened"]);
    assert!(log(&dir, "--tool other").is_empty());
}

#[test]
fn an_agents_tool_can_be_followed_too() {
    let dir = Dir::repository();
    let allow =
        |rules: &str| dir.write(".claude/settings.json", format!(r#"{{"permissions": {{"allow": [{rules}]}}}}"#));
    allow(r#""Bash(make)""#).commit("make");
    allow(r#""Bash(make)", "Edit(src/**)""#).commit("edit");
    // A redirection may write where an `Edit` rule allows.
    assert_eq!(log(&dir, "--tool Bash"), ["edit widened", "make widened"]);
    assert_eq!(log(&dir, "--tool Edit"), ["edit widened"]);
    assert_eq!(log(&dir, "--tool Write"), ["edit widened"]);
}

#[test]
fn a_merge_answers_only_for_what_it_did_besides_merging() {
    let dir = Dir::repository();
    dir.allow("a").commit("base");
    dir.sh("git checkout -qb topic").ok();
    dir.allow("a b").commit("open");
    dir.allow("a").commit("close");
    dir.write(".trustline/policies/second.toml", allowing("x")).commit("second");
    dir.sh("git checkout -q main").ok();
    dir.allow("a c").commit("ours");
    dir.sh("git tag ours && git merge -q -m merge topic").ok();
    assert_eq!(log(&dir, "ours..main"), ["second widened", "close narrowed", "open widened"]);
    assert_eq!(log(&dir, "--first-parent ours..main"), ["merge widened"]);

    dir.allow("a c smuggled").sh("git commit -qa --amend --no-edit").ok();
    let output = dir.sh("git trustline log -n 1").ok().says("merge").says("app.smuggled").stdout;
    assert!(!output.contains("app.x"), "{output}");
}

#[test]
fn an_invalid_commit_hides_nothing() {
    let dir = Dir::repository();
    dir.allow("a").commit("add");
    dir.allow("a b").append(POLICY, "nonsense").commit("break");
    dir.innocent("code");
    dir.allow("a b").commit("mend");
    assert_eq!(log(&dir, ""), ["mend widened", "break unproven", "add widened"]);
    assert!(!dir.sh("git trustline log -n 1").ok().says("app.b").stdout.contains("app.a"));
}

#[test]
fn a_shallow_history_is_no_answer() {
    let dir = Dir::team();
    dir.innocent("code");
    dir.push().ok();
    dir.fresh_clone("shallow", "--depth 1 --no-local").trustline(&["log"]).exits(2).says("--unshallow");
}
