//! A repository that release 0.1.0 made, in the hands of this release. `stored/make-upgrade.sh` tells its story.

use crate::support::Dir;
use crate::team::{FIRST_ALLOWLIST, TRUST};

const CLAUDE: &str = ".claude/settings.json";
const UNCONFINED: &str = r#"{"type": "insecure_none"}"#;
const SANDBOX: &str = ".cursor/sandbox.json";
const PIN: &str = include_str!("stored/upgrade.pin");

/// A clone whose `main` is at `revision`, as is that of its `origin`. The repository's one key is alice's.
fn stored(revision: &str) -> Dir {
    restored(include_bytes!("stored/upgrade.bundle"), PIN, revision)
}

fn restored(bundle: &[u8], pin: &str, revision: &str) -> Dir {
    let dir = Dir::empty_clone("");
    dir.write("../upgrade.bundle", bundle);
    let key = ssh_key::PrivateKey::from(ssh_key::private::Ed25519Keypair::from_seed(&[1; 32]));
    key.write_openssh_file(dir.beside("keys").path.join("alice"), ssh_key::LineEnding::LF).unwrap();
    dir.git(&["config", "trustline.key", &dir.key("alice")]).ok();
    dir.sh("git fetch -q ../upgrade.bundle main:stored refs/tags/*:refs/tags/* refs/notes/*:refs/notes/*").ok();
    dir.sh(&format!("git reset --hard {revision} && git push -u origin main")).ok();
    dir.sh(&format!("git trustline pin {pin} && git trustline hook install")).ok();
    dir
}

#[test]
fn every_commit_verifies_but_the_step_that_the_corrected_model_doubts() {
    let dir = stored("stored");
    let doubted = dir.sh("git rev-parse doubted").ok().stdout;
    let commits = dir.sh("git rev-list --first-parent main").ok().stdout;
    for commit in commits.lines() {
        let run = dir.trustline(&["verify", commit]).exits(i32::from(commit == doubted.trim()));
        assert_eq!(run.stdout.contains("0.1.0 judged it differently"), commit == doubted.trim());
    }
    let run = dir.sh(&format!("git trustline verify {}..main", "0".repeat(40))).exits(1).says("Verified 5 of 6");
    run.says("for the linter").says("does not watch");
}

#[test]
fn an_ordinary_push_passes_and_one_approval_moves_the_format_up_under_the_old_pin() {
    let dir = stored("stored");
    dir.innocent("x");
    dir.lands();
    let entries = dir.read(FIRST_ALLOWLIST);
    dir.approve_as("alice").ok().says("Watched from now on").says("SKILL.md").says("server hooks and the Action first");
    dir.sh("git commit -a -m upgrade").ok();
    dir.lands();
    assert!(dir.read(TRUST).contains("trustline.trust/v2") && dir.read(FIRST_ALLOWLIST) == entries);
    assert_eq!(dir.pin(), PIN.trim());
    assert!(!dir.sh("git trustline verify").ok().stdout.contains("does not watch"));
    dir.sh("git trustline verify stored").ok();
    dir.approve_as("alice").ok().says("Nothing to approve");

    dir.edit(TRUST, "trust/v2", "trust/v1").commit("go back");
    dir.blocked("other-version");
}

#[test]
fn a_doubted_step_that_no_approval_saw_is_named_and_one_approval_mends_it() {
    let dir = stored("doubted");
    let doubted = dir.sh("git rev-parse doubted").ok().stdout;
    dir.innocent("x");
    dir.push().ok().says(&format!("untrusted since {doubted:.10}"));
    dir.sh("git trustline verify").exits(1).says(&format!("untrusted since {doubted:.10}"));
    dir.approve_as("alice").ok().says("Write");
    dir.commit("mend");
    dir.lands();
}

#[test]
fn a_file_that_the_old_version_did_not_watch_is_gated_at_once() {
    let dir = stored("stored");
    dir.write(SANDBOX, UNCONFINED).commit("open the network");
    dir.blocked("needs-approval").says(SANDBOX);
    dir.approved();
    dir.lands();
}

#[test]
fn two_first_approvals_that_both_move_the_version_do_not_conflict() {
    for landing in ["git merge --no-ff --no-edit one", "git merge --squash one && git commit -m one"] {
        let dir = stored("stored");
        dir.sh("git switch -c one").ok();
        dir.edit(CLAUDE, "make lint", "make check").commit("check");
        dir.sh("git switch main").ok();
        dir.approve_branch("one", "alice", &[]).ok();
        dir.write(SANDBOX, UNCONFINED).approved();
        dir.sh(&format!("git push && git trustline check one && {landing}")).ok();
        dir.lands();
    }
}

#[test]
fn an_old_entry_is_held_back_until_its_state_or_a_newer_approval_follows_it() {
    for with_state in [false, true] {
        let dir = stored("stored~2");
        dir.sh(&format!("git checkout stored~ -- {}", if with_state { "." } else { FIRST_ALLOWLIST })).ok();
        dir.edit(CLAUDE, "make lint", "make check");
        if with_state {
            dir.sh("git commit -m entry").ok();
        }
        dir.approved();
        dir.sh("git reset --soft origin/main && git commit -m squash").ok();
        dir.lands();
        assert_eq!(dir.sh("git trustline show").ok().stdout.contains("for the history"), with_state);
    }
}

#[test]
fn an_approval_of_the_old_release_still_lands() {
    let dir = stored("stored~2");
    dir.sh("git merge --ff-only stored").ok();
    dir.lands();
}

#[test]
fn a_case_or_a_file_that_only_the_corrected_model_faults_blocks_nobody() {
    let dir = restored(include_bytes!("stored/corrected.bundle"), include_str!("stored/corrected.pin"), "stored");
    dir.trustline(&["check"]).ok().says("reads an SSH key").says("Codex refuses the whole file");
    dir.sh("git trustline verify && git trustline attest").ok().says("reads an SSH key");
    dir.sh("git init -q --bare ../mirror && git push ../mirror main").ok();
    dir.innocent("x");
    dir.lands();
    dir.edit(CLAUDE, "make test", "make check").commit("another allow");
    dir.sh("git push origin HEAD:refs/heads/topic").ok();
    dir.approve_as("alice").ok().says("failed before this change too");
    dir.commit("approve");
    dir.lands();

    // What a change itself breaks is as unsafe as ever.
    dir.edit(CLAUDE, "make check", "sudo:*").approve_as("alice").exits(1).says("becomes root");
    dir.sh("git checkout .").ok();
    dir.edit(".codex/rules/a.rules", "forbidden", "prompt").approve_as("alice").exits(1).says("refuses the whole file");
}
