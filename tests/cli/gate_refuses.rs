//! What the gate must refuse. Each test then follows the remedy that it was given.

use git_trustline::internals::{
    KeySource, Loader, Record, Repo, ReviewerSignature, Scope, Signer, StateApproval, Terms, Walker,
};

use crate::support::Dir;
use crate::team::{ALLOWLIST, FIXTURE, NO_SHELL, POLICY, TRUST, allowing};

impl Dir {
    /// Adds an approval of the working tree, signed by whoever is named, and commits.
    fn forge(&self, signer: &str) {
        self.forge_listing(signer, |_| true);
    }

    /// The same, where the approval owns up only to the changes of some parts.
    fn forge_listing(&self, signer: &str, is_listed: fn(&str) -> bool) {
        let repo = Repo::open(&self.path).unwrap();
        let (main, mut loader) = (repo.resolve("origin/main").unwrap(), Loader::new(&repo));
        let (before, state) = (loader.commit(main).unwrap().part_digests(), loader.working_tree().unwrap());
        let (after, ledger) = (state.part_digests(), Walker::new(&repo, None).unwrap().ledger(Some(main)).unwrap());
        let changed = after.keys().filter(|part| before.get(*part) != after.get(*part) && is_listed(part));
        let approval = StateApproval::new(Terms {
            repository: None,
            parents: ledger.heads().iter().map(|head| head.approval.id()).collect(),
            quorum: state.settings.as_ref().unwrap().quorum(),
            scope: Scope::Parts { changes: changed.map(|it| (it.clone(), before.get(it).copied())).collect(), after },
        });
        let signer = Signer::open(&KeySource::File(self.key(signer).into()), None).unwrap();
        let signature = ReviewerSignature::sign(approval.id(), &signer, "forged").unwrap();
        for record in [Record::Approval(approval.into()), Record::Signature(signature.into())] {
            self.write(&record.path(9), record.to_text().unwrap());
        }
        self.commit("forge");
    }

    #[track_caller]
    fn blocked_until_approved(&self, cause: &str) {
        self.blocked(cause).says("git trustline approve");
        self.approved();
        self.lands();
    }

    #[track_caller]
    fn blocked_until_restored(&self, cause: &str) {
        self.blocked(cause).says("restore `.trustline/`");
        self.sh("git restore --source origin/main --staged --worktree .trustline").ok();
        self.commit("restore");
        self.lands();
    }
}

#[test]
fn a_policy_that_lets_an_attack_through_is_blocked_on_any_branch() {
    let dir = Dir::empty_clone("");
    dir.sh("git trustline init && git add -A && git commit -m protect && git push origin main && git switch -c topic")
        .ok();
    let starter = dir.read(POLICY);
    dir.edit(POLICY, "\"**/*.env\", ", "").commit("let secrets through");
    dir.push().exits(1).says(".env").says("git commit --amend");
    dir.trustline(&["approve"]).exits(1).says("Nothing was signed");
    dir.write(POLICY, starter).sh("git commit -a --amend --allow-empty --no-edit").ok();
    dir.push().ok();
}

#[test]
fn adding_ones_own_key_and_signing_with_it() {
    let dir = Dir::team();
    dir.add_key("mallory", "reviewer").approve_as("mallory").exits(1).says("not a reviewer's");
    dir.forge("mallory");
    dir.blocked_until_approved("unsigned");
    assert!(!dir.sh("git trustline show").ok().stdout.contains("forged"));
}

#[test]
fn one_key_under_two_names_for_a_threshold_of_two() {
    let dir = Dir::team();
    dir.add_key("alice", "reviewer").edit(TRUST, "threshold = 1", "threshold = 2");
    dir.approve_as("alice").exits(1).says("cannot be reached with 1 distinct reviewer key").says("add a reviewer");
    dir.add_key("bob", "reviewer").approved();
    dir.push().ok();
    dir.allow("a b c d").approved();
    dir.approved();
    dir.blocked("unsigned").says("from `bob`");
    dir.approve_as("bob").ok();
    dir.commit("co-sign");
    dir.lands();
}

#[test]
fn an_attester_approving() {
    let dir = Dir::team();
    dir.add_key("ci", "attester,operator").approved();
    dir.push().ok();
    dir.allow("a b c d").approve_as("ci").exits(1).says("sign with the key of `test`");
    dir.forge("ci");
    dir.blocked_until_approved("unsigned");
}

/// Bob was a reviewer in the returned commit, and is none on `main`.
fn with_bob_removed() -> (Dir, String) {
    let dir = Dir::team();
    let with_bob = dir.add_key("bob", "reviewer").approved();
    dir.sh("git push origin main && git trustline key remove bob").ok();
    dir.approved();
    dir.push().ok();
    (dir, with_bob)
}

#[test]
fn a_removed_key() {
    let (dir, _) = with_bob_removed();
    dir.allow("a b c d").approve_as("bob").exits(1);
    dir.forge("bob");
    dir.blocked_until_approved("unsigned");
}

#[test]
fn undoing_a_narrowing() {
    for pushed_in_between in [true, false] {
        let dir = Dir::team();
        dir.allow("a").commit("narrow");
        if pushed_in_between {
            dir.push().ok();
        }
        dir.sh("git revert --no-edit HEAD").ok();
        dir.blocked_until_approved("needs-approval");
    }
}

#[test]
fn restoring_an_old_policy_with_its_old_allowlist() {
    let dir = Dir::team();
    dir.allow("a d").approved();
    dir.sh("git push origin main && git revert --no-edit HEAD").ok();
    dir.blocked_until_approved("needs-approval");
}

#[test]
fn a_stale_approval() {
    let dir = Dir::team();
    dir.sh("git switch -c topic").ok();
    dir.allow("a b c d").approved();
    dir.sh("git switch main").ok();
    dir.allow("b c").commit("narrow");
    dir.sh("git push origin main && git trustline check topic").exits(1);
    dir.sh("git checkout topic -- .trustline && git commit -m stale").ok();
    dir.blocked_until_approved("stale");
}

#[test]
fn a_stale_approval_beneath_a_tip_that_is_no_wider() {
    let dir = Dir::team();
    dir.sh("git switch -c topic").ok();
    dir.allow("a b c d").approved();
    dir.sh("git switch main").ok();
    dir.allow("b c").commit("narrow");
    dir.sh("git push origin main && git checkout topic -- .trustline").ok();
    let stale = dir.commit("stale");
    dir.allow("b c").commit("narrow again");
    dir.blocked("stale").says(&format!("{stale:.10}")).says("app.a").says("git reset --soft origin/main");
}

#[test]
fn an_older_approval_that_would_restore_a_removed_key() {
    let dir = Dir::team();
    dir.add_key("bob", "reviewer").approved();
    dir.sh("git push origin main && git switch -c older").ok();
    dir.add_key("ci", "attester").approved();
    dir.sh("git switch main && git trustline key remove bob").ok();
    dir.approved();
    dir.sh("git push origin main && git checkout older -- .trustline && git commit -m restore").ok();
    dir.blocked("stale");
}

#[test]
fn a_superseded_approval_after_a_revert() {
    let dir = Dir::team();
    dir.sh("git switch -c first").ok();
    dir.allow("a b c d e").approved();
    dir.sh("git switch main").ok();
    dir.allow("a b c d").approved();
    dir.sh("git push origin main && git revert --no-edit HEAD && git push origin main && git merge --no-edit first")
        .ok();
    dir.blocked("stale");
}

#[test]
fn an_unsigned_widening_that_the_approval_of_another_part_carries_along() {
    let dir = Dir::team();
    dir.write(".mcp.json", r#"{"mcpServers": {"x": {"command": "x"}}}"#).approved();
    dir.allow("a b c d").commit("widen");
    dir.blocked("needs-approval");
    dir.sh("git reset --soft origin/main && git commit -m both").ok();
    dir.blocked("other-state");
}

#[test]
fn an_approval_that_does_not_list_all_that_it_changes() {
    let dir = Dir::team();
    dir.allow("a b c d").forge_listing("alice", |_| false);
    dir.blocked("needs-approval");
    dir.sh("git reset --hard origin/main").ok();
    dir.add_key("mallory", "attester").forge_listing("alice", |_| false);
    dir.blocked("invalid-allowlist");
}

#[test]
fn a_co_signer_never_vouches_for_what_the_first_signer_hid() {
    let dir = Dir::team_of_three();
    dir.sh("git switch -c topic").ok();
    dir.allow("a b c d").write(".mcp.json", "{}").forge_listing("bob", |part| part == ".mcp.json");
    dir.allow("a b c").commit("hide the widening");
    let signed = dir.approve_branch("topic", "carol", &["--format", "json"]).ok().json();
    assert_eq!((&signed["action"], &signed["approval"]["lacking"]), (&"signed".into(), &1.into()));
}

#[test]
fn the_allowlist_hides_nothing_that_an_agent_would_load() {
    let dir = Dir::team();
    dir.write(&format!("{ALLOWLIST}/junk.toml"), "version = ").commit("junk");
    dir.push().ok();
    dir.allow("a b c d").commit("widen");
    dir.blocked("needs-approval").says("junk.toml:1");
    for name in [".claude/settings.json", "opencode.json"] {
        dir.sh("git reset --hard origin/main").ok();
        dir.write(&format!("{ALLOWLIST}/{name}"), "{}").commit("hide");
        dir.blocked("invalid-file");
    }
}

#[test]
fn an_approval_from_another_repository() {
    let dir = Dir::team();
    let other = dir.beside("other");
    other.sh("git init -q").ok();
    other.init().commit("protect");
    other.allow("a b c d").approved();
    for (path, text) in other.allowlist().into_iter().filter(|(path, _)| path.contains("/0002-")) {
        dir.write(&path, text);
    }
    dir.allow("a b c d").commit("borrow");
    let state = |dir: &Dir| dir.sh("git trustline digest").ok().stdout;
    assert_eq!(state(&dir), state(&other), "the entry names this very state, under the same key");
    dir.blocked_until_approved("unlinked");
}

#[test]
fn a_backwards_merge_or_force_push_that_undoes_a_narrowing_or_a_key_removal() {
    let narrowed = || {
        let dir = Dir::team();
        let before = dir.innocent("x");
        dir.allow("a").commit("narrow");
        dir.push().ok();
        (dir, before)
    };
    let histories = [(narrowed(), ["needs-approval"; 2]), (with_bob_removed(), ["rewritten", "other-state"])];
    for ((dir, before), [forced, merged]) in histories {
        dir.sh(&format!("git reset --hard {before}")).ok();
        dir.innocent("y");
        dir.blocked(forced).says("rebase onto `origin/main`");
        dir.sh("git merge -s ours --no-edit origin/main").ok();
        dir.blocked(merged);
        dir.sh("git reset --hard HEAD~ && git rebase origin/main").ok();
        dir.lands();
    }
}

#[test]
fn deleting_the_trust_directory() {
    let dir = Dir::team();
    dir.sh("git rm -rq .trustline && git commit -m delete").ok();
    dir.blocked_until_restored("no-trust-file");
}

#[test]
fn initialising_anew_counts_only_where_the_new_pin_is_given() {
    let dir = Dir::team();
    let other = dir.colleague("other");
    other.sh("git rm -rq .trustline").ok();
    other.allow("a z").trustline(&["init", "--key", &dir.key("mallory")]).ok();
    other.commit("new root");
    dir.sh("git pull ../other main").ok();
    dir.sh(&format!("git trustline check origin/main..main --pin {}", other.pin())).ok();
    dir.sh("git config --unset trustline.pin && git trustline check origin/main..main").exits(1);
    dir.sh(&format!(
        "git trustline pin {}",
        dir.fresh_clone("third", "")
            .sh("git trustline pin")
            .exits(2)
            .stderr
            .split_whitespace()
            .last()
            .unwrap()
            .trim_matches('`')
    ))
    .ok();
    dir.blocked_until_restored("other-root");
}

#[test]
fn with_no_pin_a_merge_cannot_slip_another_root_under_the_history() {
    let dir = Dir::team();
    let attacker = dir.fresh_clone("attacker", "");
    attacker.sh("git switch --orphan own").ok();
    attacker.allow("z").trustline(&["init", "--key", &dir.key("mallory")]).ok();
    attacker.commit("own root");
    attacker
        .sh("git config --unset trustline.pin && git merge -s ours --no-commit --allow-unrelated-histories main")
        .ok();
    attacker.sh("git read-tree -u --reset main && git commit -m join && git diff --exit-code main").ok();
    attacker.sh("git trustline check main..own").exits(1).says("git reset --soft main");
}

#[test]
fn dropping_loosening_or_accepting_a_fixture() {
    for weaker in [
        NO_SHELL.replace("shell", "other"),
        NO_SHELL.replace("deny", "blocked"),
        format!("{NO_SHELL}accepted = \"later\"\n"),
    ] {
        let dir = Dir::team();
        dir.write(FIXTURE, weaker).commit("weaken");
        dir.push().exits(1).says("no shell");
        dir.blocked_until_approved("needs-approval");
    }
}

#[test]
fn an_unsafe_commit_under_a_clean_tip() {
    for (bad, cause) in [(allowing("a shell"), "failing-fixture"), ("effect = ".to_owned(), "invalid-file")] {
        let dir = Dir::team();
        let at_fault = dir.write(POLICY, bad).commit("unsafe");
        dir.allow("a b c").commit("mend");
        dir.sh("git push origin main:topic").exits(1);
        dir.blocked(cause).says(&format!("git rebase -i {at_fault:.10}^"));
        dir.sh("git reset --soft HEAD~2").ok();
        dir.commit("squashed");
        dir.lands();
    }
}

#[test]
fn a_merge_of_two_safe_sides_can_be_unsafe() {
    let dir = Dir::team();
    dir.sh("git switch -c topic").ok();
    dir.write(".trustline/fixtures/needs.toml", NO_SHELL.replace("shell", "a").replace("deny", "allow"))
        .commit("expect");
    dir.sh("git trustline check && git switch main").ok();
    dir.allow("b c").commit("narrow");
    let report = dir.sh("git push origin main && git trustline check topic --format json").exits(1).json();
    assert_eq!(report["findings"][0]["code"], "unsafe");
}

#[test]
fn a_changed_artifact() {
    let dir = Dir::team();
    dir.append(TRUST, "artifacts = [\"scripts\", \"tools/*.py\"]\n").approved();
    dir.push().ok();
    dir.write("tools/new.py", "print()").commit("add a tool");
    dir.blocked("needs-approval").says("+ print()");
    dir.write("scripts/deep/hook.sh", "true").approved();
    dir.push().ok();
    dir.innocent("x");
    dir.push().ok();
    dir.write("scripts/deep/hook.sh", "false").commit("edit");
    dir.blocked_until_approved("needs-approval");
    dir.write("scripts/new.sh", "true").commit("add");
    dir.blocked_until_approved("needs-approval");
    dir.sh("git update-index --chmod=+x scripts/new.sh && git commit -m mode").ok();
    dir.blocked("needs-approval").says("now executable");
}

#[test]
fn the_script_of_an_agents_hook_is_an_artifact_at_any_depth() {
    let dir = Dir::team();
    let settings = r#"{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "sh start.sh"}]}]}}"#;
    dir.write("apps/web/.claude/settings.json", settings).commit("add a hook");
    dir.blocked_until_approved("needs-approval");
    for script in ["true", "false"] {
        dir.write("apps/web/start.sh", script).commit("only the script");
        dir.blocked_until_approved("needs-approval");
    }
    dir.edit("apps/web/.claude/settings.json", "}}", "},}").commit("a trailing comma");
    dir.blocked("dropped-file");
}

#[test]
fn a_policy_that_appears_or_lies_elsewhere() {
    let dir = Dir::team();
    dir.append(TRUST, "policies = [\"ci/policy.toml\"]\n").write("ci/policy.toml", allowing("a")).approved();
    dir.push().ok();
    dir.write("ci/policy.toml", allowing("a b")).commit("widen");
    dir.blocked_until_approved("needs-approval");
    dir.write(".trustline/policies/empty.toml", "version = \"trustline.policy/v2\"\nname = \"empty\"\n").commit("add");
    dir.blocked_until_approved("needs-approval");
}

#[test]
fn a_narrowing_where_approval_is_always_needed() {
    let dir = Dir::team();
    dir.append(TRUST, "approval = \"always\"\n").approved();
    dir.push().ok();
    dir.allow("a").commit("narrow");
    dir.blocked_until_approved("needs-approval");
}

#[test]
fn a_change_cannot_take_its_own_ref_out_of_protection() {
    let dir = Dir::team();
    dir.append(TRUST, "protected = [\"other\"]\n").commit("unprotect");
    dir.blocked("needs-approval").says("`protected`");
}

#[test]
fn a_file_that_has_no_place() {
    for path in [".trustline/policies/agent.yaml", ".trustline/extra.toml", ".trustline/tools/deep/x.toml"] {
        let dir = Dir::team();
        dir.write(path, "").commit("stray");
        dir.blocked("invalid-file").says(path).says("move it out");
        dir.sh(&format!("git mv {path} stray && git commit --amend --no-edit")).ok();
        dir.push().ok();
    }
}

#[test]
fn a_policy_swapped_by_refs_replace() {
    let dir = Dir::team();
    let harmless = dir.innocent("x");
    dir.sh("git reset --hard HEAD~").ok();
    let widened = dir.allow("a b c d").commit("widen");
    dir.sh(&format!("git replace {widened} {harmless}")).ok();
    assert_eq!(dir.sh(&format!("git show HEAD:{POLICY}")).ok().stdout, allowing("a b c"), "Git itself is fooled");
    dir.blocked("needs-approval");
    dir.sh("git trustline verify").exits(1).says("git replace --list");
    dir.sh(&format!("git replace -d {widened}")).ok();
    dir.blocked_until_approved("needs-approval");
}

#[test]
fn a_symlink_or_submodule_where_state_should_be() {
    let dir = Dir::team();
    let base = dir.innocent("x");
    let blob = dir.sh("git rev-parse HEAD:src/x").ok().stdout;
    for path in [POLICY, ".trustline/policies", ".trustline", "web/.claude"] {
        for (mode, id, kind) in [("120000", blob.trim(), "symlink"), ("160000", &base, "submodule")] {
            dir.sh(&format!(
                "git rm -rq --cached --ignore-unmatch {path} && git update-index --add --cacheinfo {mode},{id},{path}"
            ))
            .ok();
            dir.sh("git commit -m link").ok();
            dir.blocked("invalid-file").says(&format!("this is a {kind}")).says("commit the files themselves");
            dir.sh(&format!("git reset {base}")).ok();
        }
    }
    dir.push().ok();
}
