//! Every other command, at a usual size and at ten times that. None should grow faster than its job.

use anyhow::Result;
use fastrand::Rng;
use serde_json::json;

use crate::history::{KEY, grow, protected};
use crate::measure::{Seconds, heading, median, once};
use crate::scratch::Scratch;
use crate::workload::{Policy, Rule, Shape, transcript};

type Times = Vec<(String, Seconds)>;

/// The median of three runs, each after `reset`.
fn time(times: &mut Times, place: &Scratch, job: &str, line: &str, reset: &dyn Fn() -> Result<()>) -> Result<()> {
    // Exit status 1 is an answer too.
    let answers = || {
        Ok(anyhow::ensure!(
            matches!(place.command(line)?.output()?.status.code(), Some(0 | 1)),
            "`{line}` gave no answer"
        ))
    };
    let runs = (0..3).map(|_| reset().and_then(|()| once(answers))).collect::<Result<_>>()?;
    let command: Vec<&str> = line.split(' ').skip(1).filter(|word| !KEY.contains(word) && word.len() < 40).collect();
    times.push((format!("`{}` | {job}", command.join(" ")), median(runs)));
    Ok(())
}

fn commits(times: &mut Times, scratch: &Scratch, scale: usize, seed: u64) -> Result<()> {
    const JOB: &str = "1,000 commits, a policy edit in every hundredth";
    const POLICY: &str = ".trustline/policies/agent.toml";
    let repository = protected(scratch, &format!("commits{scale}"), 500)?;
    repository.run("git tag start")?;
    let starter = std::fs::read_to_string(repository.path.join(POLICY))?;
    let narrowed = |commit: usize| {
        format!("{starter}\n[[quota]]\nid = \"all\"\ntools = [\"*\"]\nlimit = {}\n", 1_000_000 - commit)
    };
    grow(&repository, 1000 * scale, 500, seed, |commit| {
        commit.is_multiple_of(100).then(|| (POLICY, narrowed(commit)))
    })?;

    let as_it_is = || Ok(());
    let unattested = || repository.run("git update-ref -d refs/notes/trustline").map(drop);
    time(times, &repository, JOB, "trustline check start..main", &as_it_is)?;
    time(times, &repository, JOB, "trustline log", &as_it_is)?;
    time(times, &repository, JOB, &format!("trustline attest start..main {KEY}"), &unattested)?;
    time(times, &repository, JOB, "trustline verify start..main", &as_it_is)?;

    let remote = scratch.beside(&format!("remote{scale}"))?;
    repository.run(&format!("git remote add origin {}", remote.path.display()))?;
    let empty_remote = || {
        std::fs::remove_dir_all(&remote.path)?;
        scratch.run(&format!("git init -q --bare {}", remote.path.display())).map(drop)
    };
    time(times, &repository, "1,000 new notes", "trustline sync", &empty_remote)
}

fn approvals(times: &mut Times, scratch: &Scratch, scale: usize, _: u64) -> Result<()> {
    const JOB: &str = "100 approvals";
    let repository = protected(scratch, &format!("approvals{scale}"), 10)?;
    let add_server = |number: usize| {
        repository
            .write(".mcp.json", &json!({"mcpServers": {"docs": {"command": format!("docs-{number}")}}}).to_string())
    };
    let approve = format!("trustline approve --yes {KEY}");
    for number in 0..100 * scale {
        add_server(number)?;
        for line in [approve.as_str(), "git add -A", "git commit -q -m approve"] {
            repository.run(line)?;
        }
    }
    repository.run(&format!("trustline attest {KEY}"))?;
    repository.run("git repack -a -d -q")?;
    for line in ["check HEAD~..HEAD", "verify", "log --brief", "audit"] {
        time(times, &repository, JOB, &format!("trustline {line}"), &|| Ok(()))?;
    }
    time(times, &repository, JOB, &approve, &|| repository.run("git reset -q --hard").and_then(|_| add_server(0)))
}

fn files(times: &mut Times, scratch: &Scratch, scale: usize, seed: u64) -> Result<()> {
    let repository = protected(scratch, &format!("files{scale}"), 10_000 * scale)?;
    grow(&repository, 10, 10_000 * scale, seed, |_| None)?;
    repository.run("git repack -a -d -q")?;
    for line in ["diff", "diff --staged", "diff HEAD~ HEAD", "check HEAD~..HEAD", "digest", "lint"] {
        time(times, &repository, "10,000 files", &format!("trustline {line}"), &|| Ok(()))?;
    }
    Ok(())
}

fn projects(times: &mut Times, scratch: &Scratch, scale: usize, _: u64) -> Result<()> {
    const JOB: &str = "100 projects, each with Claude Code settings";
    let repository = scratch.beside(&format!("projects{scale}"))?;
    repository.run("git init -q")?;
    repository.run("git commit -q --allow-empty -m empty")?;
    for number in 0..100 * scale {
        let permissions = json!({"allow": [format!("Bash(make part{number}:*)")], "deny": ["Read(./.env)"]});
        repository
            .write(&format!("p{number}/.claude/settings.json"), &json!({"permissions": permissions}).to_string())?;
    }
    repository.run("git add -A")?;
    for line in ["diff", "lint"] {
        time(times, &repository, JOB, &format!("trustline {line}"), &|| Ok(()))?;
    }
    let unprotected = || repository.run("git clean -q -d -f .trustline").map(drop);
    time(times, &repository, JOB, &format!("trustline init {KEY}"), &unprotected)?;
    for line in ["git add -A", "git commit -q -m protect", &format!("trustline attest {KEY}")] {
        repository.run(line)?;
    }
    time(times, &repository, JOB, "trustline verify", &|| Ok(()))
}

fn rules(times: &mut Times, scratch: &Scratch, scale: usize, seed: u64) -> Result<()> {
    let (place, mut random) = (scratch.beside(&format!("rules{scale}"))?, Rng::with_seed(seed));
    let new = Policy::draw(&mut random, Shape::Mixed, 100 * scale);
    let is_allow = |rule: &Rule| matches!(rule, Rule::AllowPath { .. } | Rule::AllowHost { .. });
    place.write("old.toml", &Policy(new.0.iter().filter(|rule| !is_allow(rule)).cloned().collect()).trustline())?;
    place.write("new.toml", &new.trustline())?;
    place.write("shell.toml", &Policy::draw(&mut random, Shape::Shell, 100 * scale).trustline())?;
    place.write("calls.jsonl", &transcript(&new, &mut random, 10_000 * scale))?;
    place.write("other.toml", &Policy::draw(&mut random, Shape::Shell, 100 * scale).trustline())?;

    for format in ["text", "json", "markdown", "html", "sarif", "github"] {
        let line = format!("trustline diff --no-index old.toml new.toml --format {format}");
        time(times, &place, "100 rules, a third of them new", &line, &|| Ok(()))?;
    }
    time(times, &place, "100 rules, all replaced", "trustline diff --no-index shell.toml new.toml", &|| Ok(()))?;
    time(times, &place, "100 rules, all replaced", "trustline diff --no-index shell.toml other.toml", &|| Ok(()))?;
    for file in ["new.toml", "shell.toml"] {
        time(times, &place, "100 rules", &format!("trustline lint {file}"), &|| Ok(()))?;
    }
    time(times, &place, "10,000 calls, 100 rules", "trustline simulate new.toml calls.jsonl --out out", &|| Ok(()))
}

pub fn run(scratch: &Scratch, seed: u64) -> Result<()> {
    heading(&["Command", "Usual size", "Time", "At ten times the size", "Growth"]);
    for measure in [rules, files, projects, commits, approvals] {
        let (mut usual, mut large) = (Times::new(), Times::new());
        measure(&mut usual, scratch, 1, seed)?;
        measure(&mut large, scratch, 10, seed)?;
        for ((job, usual), (_, large)) in usual.into_iter().zip(large) {
            println!("| {job} | {usual} | {large} | {:.1} |", large / usual);
        }
    }
    Ok(())
}
