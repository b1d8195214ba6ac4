//! The kinds of repository that teams have, and the kinds in which no answer can be given.

use crate::support::Dir;
use crate::team::{POLICY, TRUST, allowing};

/// A widening is blocked, approved, pushed, attested and verified.
#[track_caller]
fn the_main_job_works(dir: &Dir) {
    dir.allow("a b c d").commit("widen");
    dir.push().exits(1).says("git trustline approve");
    dir.approved();
    dir.trustline(&["attest", "--key", &dir.key("alice")]).ok();
    dir.sh("git push origin HEAD && git trustline sync && git trustline verify && git fsck --strict").ok();
}

#[test]
fn sha256() {
    let dir = Dir::empty_clone("--object-format=sha256").protected();
    the_main_job_works(&dir);
    assert!(dir.sh("git notes --ref trustline show").ok().stdout.contains("payloadType"));
}

#[test]
fn reftable() {
    let dir = Dir::empty_clone("").protected();
    // Git before 2.45 has no such repositories; there, the clone is an ordinary one.
    let known = dir.sh("git init -h").stdout.contains("--ref-format");
    let clone = dir.fresh_clone("clone", if known { "--ref-format=reftable" } else { "" });
    clone.sh(&format!("git trustline pin {} && git trustline hook install", dir.pin())).ok();
    the_main_job_works(&clone);
}

#[test]
fn a_bare_clone_checks_and_verifies() {
    let dir = Dir::team();
    dir.lands();
    let bare = dir.fresh_clone("bare", "--bare");
    bare.sh(&format!(
        "git trustline sync && git trustline check && git trustline digest && git trustline verify --pin {}",
        dir.pin()
    ))
    .ok();
    bare.approve_as("alice").exits(2).says("no working tree");
}

#[test]
fn a_partial_clone_fetches_what_it_lacks() {
    for filter in ["blob:none", "tree:0"] {
        let dir = Dir::team();
        dir.allow("a b").commit("narrow");
        dir.lands();
        dir.beside("origin").sh("git config uploadpack.allowFilter true").ok();
        let clone = dir.fresh_clone("partial", &format!("--filter={filter}"));
        assert!(clone.sh("git rev-list --objects --missing=print HEAD").ok().stdout.contains('?'));
        clone.sh(&format!("git trustline pin {} && git trustline hook install && git trustline sync", dir.pin())).ok();
        clone.sh("git trustline verify").ok();
        the_main_job_works(&clone);
    }
}

#[test]
fn files_left_out_of_a_sparse_checkout_are_still_in_the_state() {
    let dir = Dir::team();
    dir.append(TRUST, "artifacts = [\"scripts\"]\n").write("scripts/hook.sh", "true").approved();
    dir.sh("git push && git sparse-checkout set --sparse-index .trustline").ok();
    assert!(!dir.path.join("scripts").exists());
    assert_eq!(dir.sh("git trustline digest").ok().stdout, dir.sh("git trustline digest HEAD").ok().stdout);
    the_main_job_works(&dir);
}

#[test]
fn a_linked_worktree_shares_pin_hook_and_notes() {
    let dir = Dir::team();
    dir.sh("git switch --detach && git worktree add ../linked main").ok();
    the_main_job_works(&dir.beside("linked"));
    dir.sh("git trustline verify main").ok();
}

#[test]
fn a_subdirectory_as_the_working_directory() {
    let dir = Dir::empty_clone("");
    let inside = dir.beside("work/src/deep");
    dir.allow("a");
    inside.sh("git trustline init && git add -A ../.. && git commit -m protect && git push origin main").ok();
    dir.allow("a b").commit("widen");
    inside.push().exits(1);
    let key = dir.beside("home").path.join(".config/trustline/id_ed25519");
    inside.trustline(&["approve", "--yes", "--key", key.to_str().unwrap()]).ok();
    inside.sh("git commit -am approve && git push origin main && git trustline attest && git trustline verify").ok();
}

#[test]
fn a_checkout_with_crlf_approves_what_will_be_committed() {
    let dir = Dir::team();
    dir.sh("git config core.autocrlf true").ok();
    dir.append(TRUST, "artifacts = [\"hook.sh\"]\n").write("hook.sh", "one\r\ntwo\r\n");
    dir.write(POLICY, allowing("a b c d").replace('\n', "\r\n")).approved();
    dir.lands();
}

#[test]
fn a_default_branch_of_another_name_is_protected() {
    let dir = Dir::empty_clone("-b trunk");
    dir.init().commit("protect");
    dir.push().ok();
    the_main_job_works(&dir);
}

#[test]
fn a_shallow_clone_gets_no_answer() {
    let dir = Dir::team();
    dir.innocent("x");
    dir.lands();
    let clone = dir.fresh_clone("shallow", "--depth 1");
    clone.sh(&format!("git trustline pin {} && git trustline hook install && git trustline sync", dir.pin())).ok();
    for command in ["check", "verify", "attest"] {
        clone.trustline(&[command]).exits(2).says("git fetch --unshallow");
    }
    clone.innocent("y");
    clone.push().exits(1).says("git fetch --unshallow");
    clone.sh("git fetch --unshallow && git trustline verify HEAD~ && git push").ok();
}

#[test]
fn grafts_get_no_answer() {
    let dir = Dir::team();
    let tip = dir.innocent("x");
    dir.write(".git/info/grafts", format!("{tip}\n")).sh("git trustline check").exits(2).says("delete").says("grafts");
    dir.push().exits(1);
    std::fs::remove_file(dir.path.join(".git/info/grafts")).unwrap();
    dir.lands();
}

#[test]
fn a_missing_or_swapped_object_gets_no_answer() {
    for object in [format!("HEAD~:{POLICY}"), "HEAD~:.trustline".to_owned(), "HEAD~".to_owned()] {
        let dir = Dir::team();
        dir.allow("a").commit("narrow");
        dir.lands();
        let file = |name: &str| {
            let id = dir.git(&["rev-parse", name]).ok().stdout;
            dir.path.join(".git/objects").join(&id[..2]).join(id[2..].trim())
        };
        let (lost, other) = (file(&object), file(&object.replace('~', "")));
        std::fs::remove_file(&lost).unwrap();
        std::fs::copy(other, &lost).unwrap();
        dir.sh("git trustline verify").exits(2).says("git fsck");
        std::fs::remove_file(&lost).unwrap();
        dir.sh("git trustline check").exits(2).says("git fetch --refetch");
        dir.sh("git trustline verify").exits(2).says("is missing");
        dir.sh("git fetch --refetch && git trustline verify").ok();
    }
}

#[test]
fn outside_a_repository_the_remedy_is_given() {
    Dir::new().trustline(&["check"]).exits(2).says("git init");
}

/// If this fails, a digest, a replay or a stored format has changed, and users' histories would no longer verify.
#[test]
fn a_repository_made_with_the_first_release_still_verifies() {
    let dir = Dir::new();
    dir.write("../v1.bundle", include_bytes!("stored/v1.bundle"));
    dir.sh("git clone -q -b main ../v1.bundle . && git trustline sync").ok();
    let (nothing, pin) = ("0".repeat(40), include_str!("stored/v1.pin"));
    dir.sh(&format!("git trustline verify {nothing}..main --pin {pin}")).ok().says("Verified 3 of 3 commits");
}
