//! Several of opencode's files together.

use fastrand::Rng;
use git_trustline::Effect::{self, Allow, Approval, Deny};
use git_trustline::internals::Verdict::{Mixed, Narrowed, Widened};
use git_trustline::internals::{Stack, Verdict, by_path};
use git_trustline::{Call, Directories, Document, Usage, decide};

use super::file;
use super::several_files::{Texts, check_random_sets, verdict_together};
use crate::call;

/// In the order in which version 1 loads them when it starts in `pkg`.
const PATHS: [&str; 5] =
    ["opencode.json", "opencode.jsonc", "pkg/opencode.json", "pkg/.opencode/opencode.json", ".opencode/opencode.json"];

pub fn effect_in_pkg(files: &[(&str, &str)], call: &Call) -> Effect {
    let files: Vec<Document> = files.iter().map(|(path, text)| file(path, text)).collect();
    let policy = Stack::new(by_path(PATHS[0]).unwrap().vendor.unwrap(), "pkg/", &files).combine().policy;
    decide(&policy, call, &Directories::default(), &Usage::default(), git_trustline::Approval::Missing).effect
}

/// The verdict on a change from `old` to `new` in the stronger file, beside one that says `weaker`.
fn verdict_over(weaker: &str, [old, new]: [&str; 2]) -> Verdict {
    let [old, new] = [old, new].map(|text| Texts::from([(PATHS[0], weaker.to_owned()), (PATHS[4], text.to_owned())]));
    verdict_together(&old, &new)
}

#[test]
fn each_file_overrides_those_before_it() {
    let [ask, deny] = ["ask", "deny"].map(|action| format!(r#"{{"permission": {{"bash": "{action}"}}}}"#));
    for pair in PATHS.windows(2) {
        assert_eq!(effect_in_pkg(&[(pair[1], &ask), (pair[0], &deny)], &Call::with("bash", "command", "id")), Approval);
    }
}

#[test]
fn a_key_keeps_the_place_that_the_first_file_gave_it() {
    let weaker = r#"{"permission": {"bash": {"rm *": "ask", "*": "allow"}}}"#;
    let rm = Call::with("bash", "command", "rm a");
    let with = |stronger| effect_in_pkg(&[(PATHS[0], weaker), (PATHS[4], stronger)], &rm);
    assert_eq!(with(r#"{"permission": {"bash": {"rm *": "deny"}}}"#), Allow);
    assert_eq!(with(r#"{"permission": {"bash": "deny"}}"#), Deny);
    // Patterns replace a bare action, so a new deny can lift every other.
    let added = ["{}", r#"{"permission": {"bash": {"rm *": "deny"}}}"#];
    assert_eq!(verdict_over(r#"{"permission": {"bash": "ask"}}"#, added), Mixed);
    assert_eq!(verdict_over(r#"{"permission": {"bash": {"*": "ask"}}}"#, added), Narrowed);
}

#[test]
fn patterns_start_at_the_top_of_the_work_tree() {
    let nested = [(PATHS[2], r#"{"permission": {"read": {"keys/*": "deny", "pkg/notes/*": "ask"}}}"#)];
    let reads = ["keys/a", "/workspace/keys/a", "notes/a", "/workspace/pkg/notes/a"];
    let effects = reads.map(|path| effect_in_pkg(&nested, &Call::with("read", "filePath", path)));
    assert_eq!(effects, [Allow, Deny, Approval, Approval]);
}

#[test]
fn programs_count_as_they_come_out_of_the_merge() {
    let server = r#"{"mcp": {"a": {"type": "local", "command": ["a"]}}}"#;
    let off = r#"{"mcp": {"a": {"type": "local", "command": ["b"], "enabled": false}}}"#;
    assert_eq!(verdict_over(server, [off, "{}"]), Widened);
    let commands = ["a", "b"].map(|name| format!(r#"{{"command": {{"go": {{"template": "!`{name}`"}}}}}}"#));
    assert_eq!(verdict_over(&commands[0], [&commands[1], "{}"]), Mixed);
    // Only a server has `enabled`, and a table of formatters turns on those that are built in.
    for hidden in [r#"{"command": {"go": {"template": "a", "enabled": false}}}"#, r#"{"formatter": {}}"#] {
        assert_eq!(verdict_over("{}", ["{}", hidden]), Widened);
    }
}

#[test]
fn verdicts_on_random_sets_of_opencode_files_hold() {
    const RULES: [(&str, &[&str]); 6] = [
        ("bash", &["", "*", "git *", "git push *", "rm *"]),
        ("edit", &["", "*", "src/*", "pkg/*", "*.md"]),
        ("read", &["", "*.env", "src/*"]),
        ("external_directory", &["", "/srv/*", "~/notes/*"]),
        ("db_*", &[""]),
        ("*", &[""]),
    ];
    // A file's first line is a comment that lists its rules, from which the rest is made.
    let draw_rule = |rng: &mut Rng| {
        let (tool, patterns) = rng.choice(RULES).unwrap();
        let agent = rng.choice(["", "", "", "build", "plan", "helper"]).unwrap();
        [agent, tool, patterns[rng.usize(..patterns.len())], rng.choice(["allow", "ask", "deny", "deny"]).unwrap()]
            .join("|")
    };
    let write = |rules: &[String]| {
        let rules: Vec<Vec<&str>> = rules.iter().map(|rule| rule.split('|').collect()).collect();
        let permission = |agent: &str| {
            let own = || rules.iter().filter(move |rule| rule[0] == agent);
            let tools = own().map(|rule| {
                let patterns = own().filter(|it| it[1] == rule[1] && !it[2].is_empty());
                let patterns = Vec::from_iter(patterns.map(|it| format!("{:?}: {:?}", it[2], it[3]))).join(", ");
                format!(
                    "{:?}: {}",
                    rule[1],
                    if rule[2].is_empty() { format!("{:?}", rule[3]) } else { format!("{{{patterns}}}") }
                )
            });
            format!(r#""permission": {{{}}}"#, Vec::from_iter(tools).join(", "))
        };
        let agents =
            rules.iter().filter(|rule| !rule[0].is_empty()).map(|it| format!("{:?}: {{{}}}", it[0], permission(it[0])));
        let listed = Vec::from_iter(rules.iter().map(|rule| rule.join("|"))).join(";");
        format!("//{listed}\n{{{}, \"agent\": {{{}}}}}", permission(""), Vec::from_iter(agents).join(", "))
    };
    let draw = |rng: &mut Rng| write(&Vec::from_iter((0..rng.usize(1..5)).map(|_| draw_rule(rng))));
    let edit = |rng: &mut Rng, text: &str| {
        let mut rules = Vec::from_iter(text[2..].lines().next().unwrap().split_terminator(';').map(str::to_owned));
        match rng.usize(..4) {
            0 if !rules.is_empty() => drop(rules.remove(rng.usize(..rules.len()))),
            1 => rules.reverse(),
            _ => rules.insert(rng.usize(..=rules.len()), draw_rule(rng)),
        }
        write(&rules)
    };
    let mut calls = Vec::new();
    for agent in ["", r#""agent": "plan","#, r#""agent": "explore","#, r#""agent": "general","#] {
        let mut add = |tool, key: &str, value: &str| calls.push(call(tool, &format!("{{{agent} {key:?}: {value:?}}}")));
        for path in [".env", "src/a.md", "pkg/a", "/workspace/src/a", "/srv/a/b.md", "~/notes/a", "/etc/a"] {
            ["read", "write"].into_iter().for_each(|tool| add(tool, "filePath", path));
        }
        ["git log", "git push a", "id && rm a", "cat /srv/a"].into_iter().for_each(|line| add("bash", "command", line));
        ["db_get", "webfetch"].into_iter().for_each(|tool| add(tool, "url", "https://a.example/"));
    }
    check_random_sets(&[PATHS[0], PATHS[2], PATHS[3], PATHS[4]], &calls, &draw, &edit);
}
