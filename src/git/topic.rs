//! Adding a commit to a branch that need not be checked out, and sending it.

use crate::problem::{Problem, Result};

use super::{Id, Repo};

/// A branch by its own name, wherever its newest commit is: here, or on a remote.
#[derive(Clone, Debug)]
pub struct Topic {
    pub name: String,
    pub remote: Option<String>,
    pub tip: Id,
    /// Whether the remote had `tip` when it was last fetched.
    pub is_pushed: bool,
    /// Where the local branch is, if there is one that leads to `tip`.
    pub local: Option<Id>,
}

impl Repo {
    /// Finds `NAME` or `REMOTE/NAME`. With `fetch`, it first fetches from the remote.
    pub fn topic(&self, given: &str, fetch: bool) -> Result<Topic> {
        let given = given.strip_prefix("refs/heads/").unwrap_or(given);
        let is_local = self.branch(None, given)?.is_some();
        let named = given.split_once('/').filter(|(remote, _)| !is_local && self.git.find_remote(remote).is_ok());
        let (remote, name) = match named {
            Some((remote, name)) => (Some(remote.to_owned()), name),
            None => {
                let followed = if is_local { self.setting(&format!("branch.{given}.remote"))? } else { None };
                (followed.filter(|remote| remote != ".").or(self.usual_remote()?), given)
            }
        };
        if fetch {
            let no_remote = || Problem::new("there is no remote to push to").remedy("leave out `--push`");
            self.run(&["fetch", "--quiet", "--no-tags", "--", remote.as_deref().ok_or_else(no_remote)?])?;
        }
        let local = self.branch(None, name)?.map(|branch| branch.tip);
        let pushed = remote.as_deref().map(|remote| self.branch(Some(remote), name)).transpose()?.flatten();
        let tip = match (local, &pushed) {
            (Some(local), Some(pushed)) if self.contains(pushed.tip, local)? => pushed.tip,
            (Some(local), Some(pushed)) if !self.contains(local, pushed.tip)? => {
                if named.is_some() && fetch {
                    return Ok(Topic { name: name.to_owned(), remote, tip: pushed.tip, is_pushed: true, local: None });
                }
                let problem = Problem::new(format!("`{name}` and `{}` have diverged", pushed.name));
                return Err(problem
                    .remedy(format!("merge or push them, or run `git trustline approve {} --push`", pushed.name))
                    .into());
            }
            (Some(local), _) => local,
            (None, Some(pushed)) => pushed.tip,
            (None, None) => {
                let problem = Problem::new(format!("there is no branch `{given}`"));
                return Err(problem.remedy("check the spelling, or run `git fetch`").into());
            }
        };
        let topic =
            Topic { name: name.to_owned(), remote, tip, is_pushed: pushed.is_some_and(|it| it.tip == tip), local };
        self.require_not_checked_out_elsewhere(&topic.name)?;
        Ok(topic)
    }

    /// Moves the local branch on to `commit`, creating it if need be. If it is checked out, its files follow.
    pub fn advance(&self, topic: &Topic, commit: Id) -> Result<()> {
        let (new, old) = (commit.to_string(), topic.local.map(|id| id.to_string()).unwrap_or_default());
        if self.is_checked_out(&topic.name) && topic.local.is_some() {
            return self.run(&["merge", "--quiet", "--ff-only", &new]).map(drop);
        }
        let name = format!("refs/heads/{}", topic.name);
        self.run(&["update-ref", "-m", "trustline approve", &name, &new, &old]).map(drop)
    }

    /// Pushes `commit` to the remote's branch, never by force.
    pub fn push(&self, topic: &Topic, commit: Id) -> Result<()> {
        let refspec = format!("{commit}:refs/heads/{}", topic.name);
        self.run(&["push", "--quiet", "--", topic.remote.as_deref().unwrap_or_default(), &refspec]).map(drop)
    }

    /// Stages files of the working tree, also those that are ignored or outside a sparse checkout.
    pub fn stage(&self, paths: &[&str]) -> Result<()> {
        // Few enough for any system's command line.
        paths.chunks(200).try_for_each(|paths| self.run(&[&["update-index", "--add", "--"], paths].concat()).map(drop))
    }

    fn is_checked_out(&self, name: &str) -> bool {
        self.work_tree().is_some() && self.current_branch().as_deref() == Some(name)
    }

    /// Moving the branch would leave that working tree's index behind, and its next commit would undo ours.
    fn require_not_checked_out_elsewhere(&self, name: &str) -> Result<()> {
        let listed = self.run_for_line(&["worktree", "list", "--porcelain"])?;
        if self.is_checked_out(name)
            || !listed.lines().any(|line| line.strip_prefix("branch refs/heads/") == Some(name))
        {
            return Ok(());
        }
        let problem = Problem::new(format!("`{name}` is checked out in another working tree"));
        Err(problem.remedy("run this there; `git worktree list` shows where").into())
    }
}
