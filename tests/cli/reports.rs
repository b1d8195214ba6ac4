//! The output formats of `check`: what they hold, and the limits that they keep.

use crate::support::{BINARY, Dir, Run};
use crate::team::POLICY;

/// A branch whose one commit allows these words.
fn proposing(words: &str) -> Dir {
    let dir = Dir::team();
    dir.sh("git checkout -qb topic").ok();
    dir.allow(words).commit("change");
    dir
}

#[test]
fn every_format_tells_the_change_the_attack_and_the_remedy_alike_each_time() {
    let dir = proposing("a b c d shell");
    for format in ["text", "json", "markdown", "html", "sarif", "github"] {
        let check = || dir.trustline(&["check", "--format", format]).exits(1);
        let first = check().says("app.d").says("no shell").says("tighten the policy");
        assert_eq!(first.stdout, check().stdout);
    }
}

#[test]
fn json_has_the_findings_the_diff_and_the_commits() {
    let dir = proposing("a b c d");
    let report = dir.sh("git trustline check --format json").exits(1).json();
    assert_eq!((&report["ok"], &report["findings"][0]["code"]), (&false.into(), &"unapproved".into()));
    assert_eq!([&report["verdict"], &report["policies"][0]["changes"][0]["rule"]], ["widened", "d"]);
    assert_eq!(report["commits"][0]["state"], dir.sh("git trustline digest --format json").ok().json()["state"]);
}

#[test]
fn a_page_has_the_verdict_then_changes_fixtures_and_commits() {
    let page = proposing("a b c d").sh("git trustline check --format html").exits(1).stdout;
    let places = ["<h1>Blocked", "<h2>Changes", "<h2>Fixtures", "<h2>Commits"].map(|text| page.find(text).unwrap());
    assert!(places.is_sorted());
}

#[test]
fn github_gets_annotations_at_the_rule_and_a_summary() {
    let dir = proposing("a b c shell");
    let summary = dir.beside("runner");
    summary.write("summary", "earlier\n");
    let mut command = dir.command(BINARY);
    command.args(["check", "--format", "github"]).env("GITHUB_STEP_SUMMARY", summary.path.join("summary"));
    Run::of(&mut command, b"")
        .exits(1)
        .says(&format!("::error file={POLICY},line=19,title=unsafe::"))
        .says(&format!("::warning file={POLICY},line=19,title=deny → allow::app.shell {{}}%0Anow allowed by `shell`"));
    assert!(summary.read("summary").starts_with("earlier\n### 🔴 Blocked: a fixture fails\n"));
}

#[test]
fn what_exceeds_githubs_limits_is_counted() {
    let dir = Dir::repository();
    dir.allow(&Vec::from_iter((0..700).map(|number| format!("t{number}"))).join(" "));
    let annotated = dir.sh("git trustline diff --format github").ok().says("691 more warnings left out").stdout;
    assert_eq!(annotated.lines().filter(|line| line.starts_with("::warning ")).count(), 10);

    let comment = dir.sh("git trustline diff --format markdown").ok().stdout;
    let shown = comment.matches("now allowed by").count();
    assert!(comment.len() <= 65_536 && comment.contains(&format!("**{} rows left out**", 700 - shown)), "{comment}");
    assert_eq!(comment.matches("<details>").count(), comment.matches("</details>").count());
}

#[test]
fn init_writes_the_workflow_or_nothing() {
    let (dir, workflow) = (Dir::repository(), ".github/workflows/trustline.yml");
    let init = |action: &str| dir.trustline(&["init", "--key", &dir.key("alice"), "--github", "--action", action]);
    init("a/b").exits(2).says("OWNER/REPO@REF");
    assert!(!dir.path.join(".trustline").exists());
    init("a/b@v1").ok().says(workflow);
    let text = dir.read(workflow);
    assert!(text.contains("- uses: a/b@v1\n") && text.contains(&dir.pin()) && text.contains("[\"main\""), "{text}");
    init("c/d@v1").exits(2).says("exists already");
    assert_eq!(dir.read(workflow), text);
}
