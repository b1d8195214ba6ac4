//! Opening the repository that `git` would open, where libgit2 alone would not.

use std::path::Path;
use std::process::Command;

use git2::{ErrorCode, Repository};

/// The repository of the working directory, or of a running hook.
pub(super) fn from_env() -> Result<Repository, git2::Error> {
    let git = Repository::open_from_env().or_else(|cause| if_git_trusts(Path::new("."), cause))?;
    // During a push, Git lists the repository's own objects in a variable. It quotes a path that has a colon in it,
    // which libgit2 does not understand.
    if let Some(quarantine) = std::env::var_os("GIT_QUARANTINE_PATH") {
        for objects in [git.commondir().join("objects"), quarantine.into()] {
            git.odb()?.add_disk_alternate(&objects.to_string_lossy())?;
        }
    }
    Ok(git)
}

/// The repository that holds `directory`.
pub(super) fn discover(directory: &Path) -> Result<Repository, git2::Error> {
    Repository::discover(directory).or_else(|cause| if_git_trusts(directory, cause))
}

/// libgit2 reads `safe.directory` only from files, so Git has the last word on a repository of another user.
fn if_git_trusts(directory: &Path, refusal: git2::Error) -> Result<Repository, git2::Error> {
    if refusal.code() != ErrorCode::Owner {
        return Err(refusal);
    }
    let ask = |question: &str| {
        let answer = Command::new("git").current_dir(directory).args(["rev-parse", question]).output().ok()?;
        let path = String::from_utf8(answer.stdout).ok().filter(|_| answer.status.success())?;
        Some(path.trim_end_matches(['\r', '\n']).to_owned())
    };
    let mut git = Repository::open_bare(ask("--absolute-git-dir").ok_or(refusal)?)?;
    let is_bare = ask("--is-bare-repository").is_some_and(|answer| answer == "true");
    if let Some(top) = ask("--show-toplevel").filter(|_| !is_bare) {
        git.set_workdir(Path::new(&top), false)?;
    }
    Ok(git)
}
