//! One agent's files together: what a change to some of them does to the combined policy.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use git_trustline::internals::{Comparison, Stack, Verdict, by_path, compare_in_place};
use git_trustline::{Approval, Call, Directories, Document, Policy, Usage, decide};
use serde_json::{Value, json};

use super::file;

/// A repository's files, as their texts by path.
pub type Texts = BTreeMap<&'static str, String>;
type Files = BTreeMap<String, Arc<Document>>;

fn read(texts: &Texts) -> Files {
    texts.iter().map(|(path, text)| ((*path).to_owned(), Arc::new(file(path, text)))).collect()
}

/// The combined policy, for an agent that starts in `directory`, of the vendor that reads a file at `usual_path`.
fn combined(files: &Files, usual_path: &str, directory: &str) -> Policy {
    let vendor = by_path(usual_path).unwrap().vendor.unwrap();
    Stack::new(vendor, directory, files.values().map(Arc::as_ref)).combine().policy
}

/// Compares, and checks that each witness gets the claimed decisions under the combined policies.
#[track_caller]
pub fn compared_together(old: &Texts, new: &Texts) -> Vec<Comparison> {
    let mut paths: Vec<&str> = old.keys().chain(new.keys()).copied().filter(|it| old.get(it) != new.get(it)).collect();
    paths.sort_unstable();
    paths.dedup();
    let sides = [old, new].map(read);
    let absent: Vec<Document> = paths.iter().map(|path| Document::absent(path, by_path(path).unwrap())).collect();
    let changed =
        absent.iter().map(|absent| sides.each_ref().map(|side| side.get(&absent.path).map_or(absent, |it| it)));
    let comparisons = compare_in_place(sides.each_ref(), &changed.collect::<Vec<_>>(), &Vec::new);
    for change in comparisons.iter().flat_map(|comparison| &comparison.changes) {
        let project = &change.context.as_ref().unwrap().project;
        let effects = sides.each_ref().map(|side| change.witness.replay(&combined(side, paths[0], project)).effect);
        assert_eq!(effects, [change.from, change.to], "{old:#?} to {new:#?}: {}", change.witness.call);
    }
    comparisons
}

#[track_caller]
pub fn verdict_together(old: &Texts, new: &Texts) -> Verdict {
    Verdict::of_all(compared_together(old, new).iter().map(Comparison::verdict))
}

/// Holds the verdict on each of many random changes against `decide`, on every one of `calls` in every directory.
///
/// `draw` gives a file's text. `edit` makes a small change to one, which is where a wrong "no wider" would hide.
pub fn check_random_sets(
    paths: &[&'static str],
    calls: &[Call],
    draw: &dyn Fn(&mut Rng) -> String,
    edit: &dyn Fn(&mut Rng, &str) -> String,
) {
    check_random_mixed_sets(paths, calls, &|rng, _| draw(rng), &|rng, _, text| edit(rng, text));
}

/// The same for files of several formats, so `draw` and `edit` are given the path too.
pub fn check_random_mixed_sets(
    paths: &[&'static str],
    calls: &[Call],
    draw: &dyn Fn(&mut Rng, &str) -> String,
    edit: &dyn Fn(&mut Rng, &str, &str) -> String,
) {
    let seeds: u64 = std::env::var("SEEDS").map_or(150, |seeds| seeds.parse().unwrap());
    let (mut safe, mut unproven) = (0, 0);
    for seed in 0..seeds {
        let rng = &mut Rng::with_seed(seed);
        let mut old: Texts = paths.iter().map(|path| (*path, draw(rng, path))).collect();
        old.retain(|_, _| rng.bool());
        let mut new = old.clone();
        for _ in 0..rng.usize(1..=2) {
            let path = paths[rng.usize(..paths.len())];
            match new.remove(path) {
                Some(_) if rng.usize(..6) == 0 => None,
                Some(text) => new.insert(path, edit(rng, path, &text)),
                None => new.insert(path, draw(rng, path)),
            };
        }
        let verdict = verdict_together(&old, &new);
        (safe, unproven) =
            (safe + u64::from(verdict.is_no_wider()), unproven + u64::from(verdict == Verdict::Unproven));
        let sides = [&old, &new].map(read);
        for directory in ["", "pkg/"] {
            let policies = sides.each_ref().map(|side| combined(side, paths[0], directory));
            for call in calls {
                let [before, after] = policies.each_ref().map(|policy| {
                    decide(policy, call, &Directories::default(), &Usage::default(), Approval::Missing).effect.level()
                });
                let is_true = match verdict {
                    Verdict::Equivalent => after == before,
                    Verdict::Narrowed => after <= before,
                    _ => true,
                };
                assert!(is_true, "seed {seed}: {verdict}, but not for {call} in `{directory}`: {old:#?} to {new:#?}");
            }
        }
    }
    // A prover that gave up, or called everything wider, would pass the checks above.
    assert!(safe * 6 >= seeds && unproven * 20 <= seeds, "{safe} safe and {unproven} unproven of {seeds}");
}

const SHARED: &str = ".claude/settings.json";
const LOCAL: &str = ".claude/settings.local.json";
const NESTED: &str = "pkg/.claude/settings.json";

fn claude_files(files: &[(&'static str, Value)]) -> Texts {
    files.iter().map(|(path, permissions)| (*path, json!({ "permissions": permissions }).to_string())).collect()
}

#[test]
fn a_mode_in_one_file_meets_a_directory_in_another() {
    let shared = (SHARED, json!({"additionalDirectories": ["/srv/data"]}));
    let local = (LOCAL, json!({"defaultMode": "acceptEdits", "deny": ["Bash", "Edit(/**)"]}));
    let found = compared_together(&claude_files(std::slice::from_ref(&shared)), &claude_files(&[shared, local]));
    let is_edit_there = |call: String| call.starts_with("Write") && call.contains("/srv/data");
    assert!(found[0].changes.iter().any(|change| is_edit_there(change.witness.call.to_string())), "{found:#?}");
}

#[test]
fn a_file_that_restates_the_default_still_overrides_another() {
    for (path, mode) in [(SHARED, "default"), (SHARED, "auto"), (NESTED, "default")] {
        let strict = (path, json!({"defaultMode": "dontAsk"}));
        let old = claude_files(std::slice::from_ref(&strict));
        let new = claude_files(&[strict, (LOCAL, json!({"defaultMode": mode}))]);
        assert!(matches!(verdict_together(&old, &new), Verdict::Widened | Verdict::Mixed), "{mode} over {path}");
    }
    let shared = (SHARED, json!({"enableAllProjectMcpServers": true}).to_string());
    let local = |text: &str| Texts::from([shared.clone(), (LOCAL, text.to_owned())]);
    assert_eq!(verdict_together(&local(r#"{"enableAllProjectMcpServers": false}"#), &local("{}")), Verdict::Widened);
}

#[test]
fn what_another_file_hides_today_still_counts_but_has_no_witness() {
    let (allow, deny) = (json!({"allow": ["Bash(make *)"]}), json!({"deny": ["Bash(make *)"]}));
    for (old, new) in [
        (vec![(SHARED, allow.clone())], vec![(SHARED, allow.clone()), (LOCAL, allow.clone())]),
        (vec![(SHARED, deny.clone())], vec![(SHARED, deny.clone()), (LOCAL, allow.clone())]),
        (vec![(SHARED, deny.clone()), (LOCAL, deny.clone())], vec![(SHARED, deny.clone())]),
    ] {
        let [found] = &compared_together(&claude_files(&old), &claude_files(&new))[..] else { panic!("{new:?}") };
        assert_eq!((found.verdict(), found.changes.len()), (Verdict::Widened, 0), "{new:?}");
    }
}

#[test]
fn verdicts_on_random_sets_of_claude_files_hold() {
    const RULES: [&str; 26] = [
        "Bash",
        "Bash(npm *)",
        "Bash(npm test)",
        "Bash(npm run:*)",
        "Bash(rm *)",
        "Bash(cat *)",
        "Read",
        "Read(*)",
        "Read(.env)",
        "Read(/.env)",
        "Read(//srv/data/**)",
        "Edit",
        "Write",
        "Edit(src/**)",
        "Edit(/src/a.rs)",
        "Edit(//srv/**)",
        "Edit(.claude/**)",
        "Grep",
        "WebFetch",
        "WebFetch(domain:a.example)",
        "WebFetch(domain:*.example)",
        "mcp__docs",
        "mcp__docs__find",
        "Agent",
        "Agent(Explore)",
        "Skill(deploy)",
    ];
    let change = |rng: &mut Rng, settings: &mut Value| {
        let (key, choices): (&str, &[&str]) = match rng.usize(..10) {
            0 | 1 => {
                let mode = rng.choice(["default", "acceptEdits", "plan", "dontAsk", "auto"]).unwrap();
                return settings["permissions"]["defaultMode"] = mode.into();
            }
            2 => ("additionalDirectories", &["/srv/data", "/srv", "~/notes"]),
            _ => (rng.choice(["allow", "ask", "deny"]).unwrap(), &RULES),
        };
        let mut list = settings["permissions"][key].as_array().cloned().unwrap_or_default();
        if list.is_empty() || rng.bool() {
            list.push(choices[rng.usize(..choices.len())].into());
        } else {
            list.remove(rng.usize(..list.len()));
        }
        settings["permissions"][key] = list.into();
    };
    let draw = |rng: &mut Rng| {
        let mut settings = json!({"permissions": {}});
        (0..rng.usize(1..8)).for_each(|_| change(rng, &mut settings));
        settings.to_string()
    };
    let edit = |rng: &mut Rng, text: &str| {
        let mut settings = serde_json::from_str(text).unwrap();
        change(rng, &mut settings);
        settings.to_string()
    };

    let paths =
        [".env", "sub/.env", "src/a.rs", "lib/src/b", ".claude/x", "/srv/data/a", "/srv/b", "~/notes/a", "/etc/a"];
    let mut calls = Vec::new();
    for path in paths {
        calls.extend(["Read", "Write", "Edit"].map(|tool| Call::with(tool, "file_path", path)));
        calls.extend([Call::with("Grep", "path", path), Call::with("NotebookEdit", "notebook_path", path)]);
        calls.extend(["cat", "rm", "echo x >"].map(|start| Call::with("Bash", "command", &format!("{start} {path}"))));
    }
    let lines = ["npm test", "npm run x", "npm test && rm a", "ls", "curl a", "timeout 5 npm test", "npm $X"];
    calls.extend(lines.map(|line| Call::with("Bash", "command", line)));
    calls.extend(
        ["a.example", "b.example", "react.dev"].map(|host| Call::with("WebFetch", "url", &format!("https://{host}/"))),
    );
    calls.extend(["mcp__docs__find", "mcp__docs__drop", "mcp__web__get"].map(|tool| Call::with(tool, "query", "x")));
    calls.extend(["Explore", "Plan"].map(|name| Call::with("Agent", "subagent_type", name)));
    calls.push(Call::with("Skill", "skill", "deploy"));
    check_random_sets(&[SHARED, LOCAL, NESTED], &calls, &draw, &edit);
}
