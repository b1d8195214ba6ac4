//! A team of three with a threshold of two: branches side by side, reverts, and signing with no checkout.

use crate::support::{Dir, Run};
use crate::team::{ALLOWLIST, POLICY, TRUST};

const CLAUDE: &str = ".claude/settings.json";
const CODEX: &str = ".codex/rules/default.rules";
const SERVERS: &str = ".mcp.json";

/// Each way to land the branch `BRANCH` on `main`.
const LANDINGS: [&str; 3] = [
    "git merge --no-ff --no-edit BRANCH",
    "git merge --squash BRANCH && git commit -m squash",
    "git rebase main BRANCH && git switch main && git merge --ff-only BRANCH",
];

fn claude(allow: &[&str], deny: &[&str]) -> String {
    format!("{:#}\n", serde_json::json!({"permissions": {"allow": allow, "deny": deny}}))
}

fn server(version: &str) -> String {
    format!(r#"{{"mcpServers": {{"docs": {{"command": "npx", "args": ["docs@{version}"]}}}}}}"#)
}

impl Dir {
    /// Reviewers alice (as `test`), bob and carol, of whom two must sign. The server gates pushes too.
    pub fn team_of_three() -> Self {
        let dir = Self::empty_clone("");
        dir.write(CLAUDE, claude(&["Bash(make test)"], &[])).write(SERVERS, server("1.0"));
        let dir = dir.write(CODEX, "prefix_rule(pattern = [\"ls\"])\n").clone().protected();
        dir.add_key("bob", "reviewer")
            .add_key("carol", "reviewer")
            .edit(TRUST, "threshold = 1", "threshold = 2")
            .approved();
        dir.push().ok();
        dir.beside("origin").sh(&format!("git trustline pin {} && git trustline hook install", dir.pin())).ok();
        dir
    }

    /// Commits a change on a new branch from `main`, pushes it, and goes back.
    fn proposed(&self, branch: &str, change: impl Fn(&Self) -> &Self) {
        self.git(&["switch", "-c", branch, "main"]).ok();
        change(self).commit(branch);
        self.sh("git push origin HEAD && git switch main").ok();
    }

    pub fn approve_branch(&self, branch: &str, name: &str, options: &[&str]) -> Run {
        self.trustline(&[&["approve", branch, "--yes", "--key", &self.key(name)], options].concat())
    }

    fn approved_by_two(&self, branch: &str, change: impl Fn(&Self) -> &Self) {
        self.proposed(branch, change);
        self.approve_branch(branch, "alice", &["-m", &format!("{branch} is needed")]).ok().says("1 more signature");
        self.approve_branch(branch, "bob", &[]).ok().says("Approved by `bob`");
    }

    #[track_caller]
    fn land(&self, branch: &str, landing: &str) {
        assert!(!self.trustline(&["check", branch]).ok().stdout.contains("landing-method"));
        self.sh(&landing.replace("BRANCH", branch)).ok();
        self.push().ok();
    }

    fn signatures(&self) -> usize {
        self.sh(&format!("git ls-files {ALLOWLIST}")).ok().stdout.matches(".sig").count()
    }
}

#[test]
fn two_approved_branches_land_every_way_in_either_order_around_a_narrowing() {
    for (number, landing) in LANDINGS.into_iter().enumerate() {
        for [first, second] in [["bump", "lint"], ["lint", "bump"]] {
            let dir = Dir::team_of_three();
            dir.approved_by_two("bump", |dir| dir.write(SERVERS, server("1.1")));
            dir.approved_by_two("lint", |dir| dir.write(CLAUDE, claude(&["Bash(make test)", "Bash(make lint)"], &[])));
            dir.allow("a b").commit("narrow");
            dir.push().ok();
            dir.land(first, landing);
            dir.allow("a").commit("narrow again");
            dir.push().ok();
            dir.approve_branch(second, "carol", &[]).ok().says("Nothing to approve");
            dir.land(second, LANDINGS[(number + usize::from(first == "lint")) % 3]);
            dir.lands();
            assert_eq!(dir.signatures(), 2 + 4);
        }
    }
}

#[test]
fn two_approved_branches_are_joined_by_git_pull() {
    let dir = Dir::team_of_three();
    dir.approved_by_two("bump", |dir| dir.write(SERVERS, server("1.1")));
    dir.approved_by_two("more", |dir| dir.write(CODEX, "prefix_rule(pattern = [\"pwd\"])\n"));
    dir.land("bump", LANDINGS[0]);
    dir.allow("a").commit("narrow");
    dir.sh("git push && git reset --hard more && git pull --no-rebase --no-edit").ok();
    dir.lands();
}

#[test]
fn reverting_an_added_allow_needs_no_key_and_reverting_that_revert_does() {
    for (landing, revert) in [(LANDINGS[0], "git revert --no-edit -m 1"), (LANDINGS[1], "git revert --no-edit")] {
        for reverted in ["HEAD", "HEAD~"] {
            let dir = Dir::team_of_three();
            dir.approved_by_two("older", |dir| dir.allow("a b c d"));
            dir.land("older", landing);
            dir.approved_by_two("newest", |dir| {
                dir.write(CLAUDE, claude(&["Bash(make test)", "Bash(make lint)"], &[]))
            });
            dir.land("newest", landing);
            dir.sh(&format!("{revert} {reverted}")).ok();
            assert_eq!(dir.signatures(), 2 + 2, "the approval's files went too");
            dir.lands();
            dir.sh("git revert --no-edit HEAD").ok();
            dir.blocked("needs-approval");
            dir.approve_as("carol").ok();
            dir.approve_as("bob").ok();
            dir.sh("git commit -a -m again").ok();
            dir.lands();
        }
    }
}

#[test]
fn a_reviewer_signs_and_pushes_a_branch_with_no_checkout() {
    let dir = Dir::team_of_three();
    let (bob, carol) = (dir.colleague("bob"), dir.fresh_clone("carol", "--bare"));
    dir.proposed("bump", |dir| dir.write(SERVERS, server("1.1")));
    bob.write(POLICY, "work in progress");
    bob.approve_branch("bump", "bob", &[]).exits(2).says("git fetch");
    bob.approve_branch("origin/bump", "bob", &["--push", "-m", "fixes a crash"]).ok().says("docs@1.1").says("Pushed");
    assert_eq!(bob.sh("git status --short --branch").ok().stdout, format!("## main...origin/main\n M {POLICY}\n"));
    carol.sh("git config remote.origin.fetch +refs/heads/*:refs/remotes/origin/*").ok();
    let run = carol.approve_branch("bump", "carol", &["--push", "--format", "json"]).ok().says("fixes a crash");
    assert_eq!((&run.json()["action"], &run.json()["pushed"]), (&"co-signed".into(), &true.into()));
    dir.sh("git fetch && git trustline check origin/bump && git switch bump").ok();

    // The author rewrites the branch, and a reviewer still has the old one.
    bob.sh("git branch bump origin/bump").ok();
    dir.write(SERVERS, server("1.2")).sh("git commit -a --amend --no-edit && git push --force origin bump").ok();
    bob.approve_branch("bump", "bob", &["--push"]).exits(2).says("approve origin/bump --push");
    bob.approve_branch("origin/bump", "bob", &["--push"]).ok().says("docs@1.2");
    dir.approve_branch("bump", "alice", &["--push"]).ok().says("Approved");
    dir.sh("git switch main && git merge --no-edit bump").ok();
    dir.lands();
}

#[test]
fn approving_the_branch_that_is_checked_out_moves_its_files_too() {
    let dir = Dir::team();
    dir.sh("git switch -c topic").ok();
    dir.allow("a b c d").commit("widen");
    dir.sh("git worktree add ../linked main").ok();
    dir.beside("linked").approve_branch("topic", "alice", &[]).exits(2).says("another working tree");
    dir.approve_branch("topic", "alice", &[]).ok().says("git push origin topic");
    assert_eq!(dir.sh("git trustline check && git status --short").ok().stdout, "");
    dir.approve_branch("topic", "alice", &["--push"]).ok().says("Nothing to approve").says("Pushed");
}

#[test]
fn two_reviewers_who_sign_at_the_same_time_add_up() {
    let dir = Dir::team_of_three();
    dir.proposed("bump", |dir| dir.write(SERVERS, server("1.1")));
    let [bob, carol] = ["bob", "carol"].map(|name| {
        let clone = dir.colleague(name);
        clone.approve_branch("bump", name, &["-m", name]).ok().says("1 more signature");
        clone
    });
    bob.sh("git push origin bump").ok();
    carol.sh("git switch bump && git pull --no-rebase --no-edit origin bump && git push origin bump").ok();
    dir.sh("git fetch && git merge --squash origin/bump && git commit -m bump").ok();
    dir.lands();
    dir.sh("git trustline verify").ok().says(r#"approved by bob ("bob") and carol ("carol")"#);
}

#[cfg(unix)]
#[test]
fn a_push_that_loses_the_race_is_made_again_unless_the_change_has_changed() {
    for changes in [false, true] {
        let dir = Dir::team_of_three();
        dir.proposed("bump", |dir| dir.write(SERVERS, server("1.1")));
        let (bob, carol) = (dir.colleague("bob"), dir.colleague("carol"));
        bob.sh("git switch bump").ok();
        match changes {
            true => drop(bob.write(SERVERS, server("6.6")).commit("swap")),
            false => drop(bob.approve_branch("bump", "bob", &[]).ok()),
        }
        // Bob's push gets in just before Carol's.
        carol.write(
            ".git/hooks/pre-push",
            "#!/bin/sh\nunset GIT_DIR GIT_WORK_TREE\ngit -C ../bob push -q origin bump\n",
        );
        let run = carol.approve_branch("bump", "carol", &["--push"]);
        if changes {
            run.exits(2).says("has changed since");
        } else {
            run.ok().says("Approved by `carol`");
            dir.sh("git fetch && git trustline check origin/bump").ok();
        }
    }
}

#[test]
fn a_first_signature_survives_what_lands_before_the_second() {
    let dir = Dir::team_of_three();
    dir.proposed("bump", |dir| dir.write(SERVERS, server("1.1")));
    dir.approve_branch("bump", "carol", &[]).ok();
    dir.approved_by_two("more", |dir| dir.allow("a b c d"));
    dir.land("more", LANDINGS[0]);
    dir.write(CLAUDE, claude(&["Bash(make test)"], &["Bash(rm *)"])).commit("deny");
    dir.push().ok();
    dir.approve_branch("bump", "bob", &[]).ok().says("co-sign").says("Approved by `bob`");
    dir.land("bump", LANDINGS[1]);
}

#[test]
fn a_branch_that_is_behind_is_approved_as_it_will_be_merged() {
    let dir = Dir::team();
    dir.proposed("topic", |dir| dir.allow("a b c d"));
    dir.allow("b c").commit("narrow");
    dir.sh("git push && git switch topic").ok();
    assert!(!dir.approve_as("alice").ok().says("app.d").stdout.contains("app.a"));
    dir.sh("git commit -a -m approve && git switch main").ok();
    dir.land("topic", LANDINGS[2]);
}

#[test]
fn a_deny_that_is_loosened_in_a_later_commit_gets_one_answer_from_all() {
    let dir = Dir::team();
    dir.sh("git switch -c topic").ok();
    dir.allow("a").commit("deny");
    let loosening = format!("{:.10}", dir.allow("a b").commit("loosen"));
    let only = "only a squash or a merge commit will land this";
    dir.sh("git trustline check").ok().says(only).says(&loosening);
    dir.sh("git trustline diff origin/main").ok().says("squash them");
    assert!(!dir.push().ok().says(only).stderr.contains("not merged yet"));
    dir.sh("git switch main && git merge --ff-only topic").ok();
    for run in [dir.blocked("needs-approval"), dir.sh("git trustline check origin/main..main")] {
        run.says(&loosening).says("app.b").says("git reset --soft origin/main");
    }
    for remedy in [
        "git reset --soft origin/main && git commit -m squash",
        "git reset --hard origin/main && git merge --no-ff --no-edit topic",
    ] {
        dir.sh(&format!("{remedy} && git push --dry-run && git reset --hard topic")).ok();
    }
    dir.approve_as("alice").ok().says("app.b");
    dir.commit("approve");
    dir.lands();
}

#[test]
fn one_push_may_hold_a_narrowing_and_an_approval_that_was_made_after_it() {
    let dir = Dir::team();
    let start = dir.innocent("x");
    dir.allow("a b").commit("narrow");
    dir.push().ok();
    dir.allow("a b d").approved();
    dir.sh(&format!("git trustline attest {start}..main")).ok().says("Attested 2");
}

#[test]
fn log_show_verify_and_audit_name_the_approvers_and_their_reasons() {
    let dir = Dir::team_of_three();
    let start = dir.innocent("x");
    dir.approved_by_two("bump", |dir| dir.write(SERVERS, server("1.1")));
    dir.land("bump", LANDINGS[0]);
    dir.allow("a").commit("narrow <b>|");
    dir.lands();
    let named = r#"bob and test ("bump is needed")"#;
    let log = dir.sh("git trustline log --format json -n 2").ok().json();
    assert_eq!(log["commits"][0]["approvals"], serde_json::json!([]));
    assert_eq!(log["commits"][1]["approvals"][0]["approvers"][1]["reason"], "bump is needed");
    dir.sh("git trustline log --brief").ok().says(named);
    dir.sh("git trustline verify").ok().says(named);
    dir.sh("git trustline show").ok().says(r#"approved by test ("bump is needed")"#);

    let audit = |format: &str| dir.sh(&format!("git trustline audit {start}..main --format {format}")).ok();
    let changes = audit("json").json()["changes"].clone();
    let seen =
        Vec::from_iter(changes.as_array().unwrap().iter().map(|it| (it["trusted"] == true, it["verified"] == true)));
    assert_eq!(seen, [(true, true), (true, false)]);
    for format in ["markdown", "html"] {
        let page =
            audit(format).says("bump is needed").says("docs@1.1").says("needed no approval").says("attested by test");
        assert!(!page.stdout.contains("narrow <b>"));
    }
}

#[test]
fn lowering_the_threshold_does_not_complete_an_approval_that_was_given_up() {
    let dir = Dir::team_of_three();
    dir.write(SERVERS, server("6.6")).approve_as("carol").ok();
    dir.commit("half approved");
    dir.sh("git revert --no-edit HEAD && git push").ok();
    dir.edit(TRUST, "threshold = 2", "threshold = 1").approve_as("bob").ok();
    dir.approved();
    dir.lands();
    dir.write(SERVERS, server("6.6")).commit("use it after all");
    dir.blocked("stale");
}

#[test]
fn a_team_with_no_key_to_spare_is_warned() {
    let dir = Dir::team();
    let warning = "losing one key locks everyone out";
    dir.add_key("bob", "reviewer").edit(TRUST, "threshold = 1", "threshold = 2").approve_as("alice").ok().says(warning);
    dir.commit("two of two");
    dir.sh("git trustline check").ok().says(warning);
    dir.add_key("carol", "reviewer");
    assert!(!dir.approve_as("alice").ok().stderr.contains(warning));
    dir.sh("git trustline key remove carol").ok().says(warning);
}
