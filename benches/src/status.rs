//! `status`, as a whole process, against the least that a Git command costs.

use std::fmt::Write as _;

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::measure::{heading, in_turns, once};
use crate::scratch::Scratch;

const COMMANDS: &str = "git status,git diff,git log,git add,git commit,git checkout,git push,gh pr view,gh pr merge,\
    gh issue list,npm test,npm run lint,npx tsc,uv run pytest,cargo build,cargo test,go vet,make check,docker ps,\
    docker compose up,ls,cat,grep,find,jq,sed,mkdir,curl,node,./scripts/check.sh";
const FILES: usize = 500;
/// The settings grow in this many steps, which are spread over the history.
const REVISIONS: usize = 5;

/// A name, and how many rules, skills and commits it has.
const REPOSITORIES: [(&str, usize, usize, usize); 4] = [
    ("usual", 40, 5, 500),
    ("many rules", 400, 5, 500),
    ("many skills", 40, 300, 500),
    ("long history", 40, 5, 20_000),
];

fn rule(random: &mut Rng, number: usize) -> String {
    let commands = Vec::from_iter(COMMANDS.split(','));
    match commands.get(number) {
        Some(command) => format!("Bash({command}:*)"),
        None => format!("Bash({} task{number}:*)", commands[random.usize(..commands.len())]),
    }
}

/// The history as `git fast-import` takes it. The first commit has the oldest rule, so all of it must be read.
fn history(random: &mut Rng, (rules, skills, commits): (usize, usize, usize)) -> String {
    let allows = Vec::from_iter((0..rules).map(|number| rule(random, number)));
    let mut stream = String::new();
    for commit in 0..commits {
        let _ = writeln!(stream, "commit refs/heads/main\ncommitter A <a@example.invalid> {commit} +0000\ndata 0");
        let mut write =
            |path: &str, text: &str| _ = writeln!(stream, "M 644 inline {path}\ndata {}\n{text}", text.len());
        let touched = if commit == 0 { 0..FILES } else { commit % FILES..commit % FILES + 1 };
        touched.for_each(|file| write(&format!("src/part{}/file{file}.txt", file % 20), &commit.to_string()));
        if commit % (commits / REVISIONS) == 0 {
            let so_far = &allows[..rules * (commit / (commits / REVISIONS) + 1) / REVISIONS];
            let settings =
                json!({"permissions": {"allow": so_far, "deny": ["Read(.env)", "Bash(git push --force:*)"]}});
            write(".claude/settings.json", &format!("{settings:#}"));
        }
        if commit == 0 {
            write(
                ".mcp.json",
                &json!({"mcpServers": {"docs": {"command": "npx", "args": ["-y", "docs"]}}}).to_string(),
            );
            for skill in 0..skills {
                let text = format!("---\ndescription: A task\nallowed-tools: {}\n---\nDo it.", rule(random, skill));
                write(&format!(".claude/skills/task{skill}/SKILL.md"), &text);
            }
        }
    }
    stream
}

pub fn run(scratch: &Scratch, seed: u64) -> Result<()> {
    heading(&["Repository", "Rules", "Skills", "Commits", "`status`", "`git rev-parse HEAD`", "Times as long"]);
    for (name, rules, skills, commits) in REPOSITORIES {
        let repo = scratch.beside(&name.replace(' ', "-"))?;
        repo.run("git init -q")?;
        repo.feed("git fast-import --quiet", &history(&mut Rng::with_seed(seed), (rules, skills, commits)))?;
        repo.run("git reset -q --hard")?;
        repo.run("git gc -q")?;
        let report: Value = serde_json::from_str(&repo.run("trustline status --format json")?)?;
        let any_program = &report["agents"][0]["capabilities"][0];
        ensure!(any_program["decision"] == "allow" && any_program["since"]["commit"].is_string(), "{any_program}");
        ensure!(report["agents"].as_array().is_some_and(|all| all.len() == skills + 1), "a skill is missing");
        let [ours, git] =
            in_turns([&mut || once(|| repo.run("trustline status")), &mut || once(|| repo.run("git rev-parse HEAD"))])?;
        println!("| {name} | {rules} | {skills} | {commits} | {ours} | {git} | {:.1} |", ours / git);
    }
    Ok(())
}
