//! Honest histories, which the gate must let through.

use crate::support::Dir;
use crate::team::{FIXTURE, NO_SHELL, POLICY, TRUST};

#[test]
fn a_widening_goes_to_a_topic_branch_and_reaches_main_once_approved() {
    let dir = Dir::team();
    dir.sh("git switch -c topic").ok();
    dir.allow("a b c d").commit("widen");
    dir.push().ok().says("not merged yet").says("git trustline approve");
    dir.sh("git trustline check").exits(1);
    dir.sh("git switch main && git merge topic").ok();
    dir.blocked("needs-approval").says("app.d").says("git trustline approve");
    dir.approved();
    dir.lands();
}

#[test]
fn reformatting_changes_no_digest_and_needs_no_approval() {
    let dir = Dir::team();
    let before = dir.sh("git trustline digest --format json").ok().json();
    for file in [POLICY, FIXTURE, TRUST].into_iter().chain(dir.allowlist().keys().map(String::as_str)) {
        dir.write(
            file,
            format!("\u{feff}# a comment\n\n{}", dir.read(file).replace(" = ", "   =  ")).replace('\n', "\r\n"),
        );
    }
    dir.write(".trustline/README.md", "Ask the security team.").commit("reformat");
    assert_eq!(dir.sh("git trustline digest HEAD --format json").ok().json(), before);
    assert_eq!(
        dir.trustline(&["digest", "--policy", POLICY, "--format", "json"]).ok().json()["policies"],
        before["policies"]
    );
    dir.lands();
}

#[test]
fn a_narrowing_and_a_new_fixture_need_no_key() {
    let dir = Dir::team();
    dir.allow("a b").write(".trustline/fixtures/more.toml", NO_SHELL.replace("shell", "c")).commit("narrow");
    dir.lands();
}

#[test]
fn init_then_edit_then_approve_then_the_first_commit() {
    let dir = Dir::empty_clone("");
    dir.init().allow("a b c d").approved();
    dir.lands();
}

#[test]
fn a_first_commit_that_was_edited_after_init_passes_once_approved() {
    let dir = Dir::empty_clone("");
    dir.init().allow("a b c d").commit("first");
    dir.push().exits(1).says("git trustline approve");
    dir.approved();
    dir.lands();
}

#[test]
fn init_in_an_old_repository_gates_nothing_before_it() {
    let dir = Dir::empty_clone("");
    dir.write(".claude/settings.json", "{ broken").commit("old");
    dir.sh("git push origin main && git rm -rq .claude").ok();
    dir.innocent("x");
    dir.init();
    dir.push().ok();
    dir.sh("git switch -c protect").ok();
    dir.commit("protect");
    dir.push().ok();
    let reviewer = dir.fresh_clone("reviewer", "");
    reviewer.sh("git trustline check origin/protect").ok().says(&dir.pin());
    dir.sh("git switch main && git merge --no-ff --no-edit protect").ok();
    dir.lands();
}

#[test]
fn an_approved_branch_lands_by_merge_squash_and_rebase() {
    for landing in [
        "git merge --no-ff --no-edit topic",
        "git merge --squash topic && git commit -m squash",
        "git rebase main topic && git switch main && git merge --ff-only topic",
    ] {
        let dir = Dir::team();
        dir.sh("git switch -c topic").ok();
        dir.allow("a b c d").commit("widen");
        dir.approved();
        dir.allow("a b c d e").approved();
        dir.sh("git switch main").ok();
        dir.innocent("x");
        dir.sh(&format!("git push origin main && git trustline check topic && {landing}")).ok();
        dir.lands();
    }
}

#[test]
fn a_branch_that_merged_main_is_then_merged() {
    let dir = Dir::team();
    dir.sh("git branch topic").ok();
    dir.allow("a b c d").approved();
    dir.allow("b c d").commit("narrow");
    dir.sh("git push origin main && git switch topic").ok();
    dir.innocent("x");
    dir.sh("git merge --no-edit main").ok();
    dir.allow("b c d e").approved();
    dir.sh("git trustline check && git switch main && git merge --no-ff --no-edit topic").ok();
    dir.lands();
}

#[test]
fn a_pull_merge_passes_whichever_side_changed_the_state() {
    let dir = Dir::team();
    let other = dir.colleague("other");
    other.allow("a b c d").approved();
    other.allow("b c d").commit("narrow");
    other.push().ok();
    dir.innocent("x");
    dir.sh("git pull --no-rebase --no-edit").ok();
    dir.lands();

    other.innocent("y");
    other.sh("git pull --no-rebase --no-edit && git push").ok();
    dir.allow("b c d e").approved();
    dir.sh("git pull --no-rebase --no-edit").ok();
    dir.lands();
}

/// `main` allows `d`, and is pushed; `topic` allows `e`; each is approved.
fn two_approved_branches() -> Dir {
    let dir = Dir::team();
    dir.sh("git switch -c topic").ok();
    dir.allow("e a b c").approved();
    dir.sh("git switch main").ok();
    dir.allow("a b c d").approved();
    dir.push().ok();
    dir.sh("git trustline check topic").exits(1).says("another one has since changed the same files");
    dir
}

#[test]
fn two_approved_branches_on_one_part_need_one_more_approval() {
    let dir = two_approved_branches();
    dir.sh("git merge --no-edit topic").ok();
    dir.blocked("stale");
    dir.approved();
    dir.lands();
}

#[test]
fn two_approved_branches_joined_backwards_need_a_squash() {
    let dir = two_approved_branches();
    dir.sh("git switch topic && git merge --no-edit main").ok();
    dir.approved();
    dir.sh("git trustline check && git switch main && git merge --ff-only topic").ok();
    dir.blocked("backwards").says("git reset --soft origin/main");
    dir.sh("git reset --soft origin/main && git commit -m squash").ok();
    dir.lands();
}

#[test]
fn a_branch_that_touches_no_policy_may_be_behind_a_narrowed_main() {
    let dir = Dir::team();
    dir.sh("git branch topic").ok();
    dir.allow("a").commit("narrow");
    dir.sh("git push origin main && git switch topic").ok();
    dir.innocent("x");
    assert!(!dir.push().ok().stderr.contains("trustline"));
    dir.sh("git trustline check && git switch main && git merge --no-edit topic").ok();
    dir.lands();
}

#[test]
fn two_of_two_reviewers_sign_one_entry() {
    let dir = Dir::team();
    dir.add_key("bob", "reviewer").edit(TRUST, "threshold = 1", "threshold = 2").approved();
    dir.push().ok();
    dir.allow("a b c d")
        .trustline(&["approve", "--yes", "--key", &dir.key("alice"), "-m", "for the docs"])
        .ok()
        .says("from `bob`");
    dir.approve_as("alice").ok().says("1 more signature");
    dir.commit("half approved");
    dir.blocked("unsigned").says("needs 1 more signature, from `bob`");
    dir.approve_as("bob").ok().says("for the docs").says("Approved by `bob`");
    dir.commit("co-sign");
    assert_eq!(dir.allowlist().keys().filter(|path| path.ends_with(".toml")).count(), 3);
    dir.lands();
}

#[test]
fn after_a_rotation_older_commits_still_verify() {
    let dir = Dir::team();
    let (old_commit, old_pin) = (dir.innocent("x"), dir.pin());
    dir.lands();
    dir.add_key("bob", "reviewer,attester").sh("git trustline key remove test").ok().says("pin anew");
    let approval = dir.approve_as("alice").ok();
    let new_pin = approval.stdout.split_whitespace().last().unwrap();
    dir.commit("rotate");
    dir.allow("a b c d").approve_as("bob").ok();
    dir.commit("widen");
    dir.sh("git trustline attest").exits(1).says("not an attester's");
    dir.git(&["config", "trustline.key", &dir.key("bob")]).ok();
    dir.lands();
    dir.sh(&format!("git trustline verify {old_commit} --pin {old_pin} && git trustline verify --pin {new_pin}")).ok();
    dir.sh(&format!("git trustline verify {old_commit} --pin {new_pin}")).exits(1);
}

#[test]
fn an_innocent_change_passes_on_a_main_that_someone_left_untrusted() {
    let dir = Dir::team();
    let other = dir.fresh_clone("other", "");
    let at_fault = other.allow("a b c shell").commit("sneak");
    other.push().ok();
    dir.sh("git pull").ok();
    dir.innocent("x");
    dir.push().ok().says(&format!("untrusted since {at_fault:.10}"));
    dir.sh("git trustline attest").exits(1);
    dir.allow("a b c").commit("restore");
    dir.lands();
}

#[test]
fn approving_twice_adds_nothing() {
    let dir = Dir::team();
    dir.approve_as("alice").ok().says("Nothing to approve");
    dir.allow("a b c d").approve_as("alice").ok();
    let once = dir.allowlist();
    dir.approve_as("alice").ok().says("Nothing to approve");
    assert_eq!(dir.allowlist(), once);
}

#[test]
fn without_a_remote_the_local_main_is_the_target() {
    let dir = Dir::repository();
    dir.init().commit("protect");
    dir.sh("git trustline check").ok();
    dir.allow("a b c d").commit("widen");
    dir.sh("git trustline check").exits(1);
    dir.sh("git trustline check HEAD~..HEAD").exits(1);
    dir.approved();
    dir.sh("git trustline check && git trustline check HEAD~2..HEAD").ok();
}

#[test]
fn a_protected_release_branch_has_its_own_baseline() {
    let dir = Dir::team();
    dir.append(TRUST, "protected = [\"main\", \"release/*\"]\n").approved();
    dir.sh("git push origin main main:release/1").ok();
    dir.allow("a b c d").approved();
    dir.sh("git push origin main && git switch release/1").ok();
    dir.allow("a b c e").commit("widen");
    dir.push().exits(1).says("git trustline approve --base origin/release/1");
    dir.trustline(&["approve", "--base", "origin/release/1", "--yes", "--key", &dir.key("alice")]).ok();
    dir.approve_as("alice").ok().says("Nothing to approve");
    dir.commit("approve");
    dir.push().ok();
}
