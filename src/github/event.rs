//! The event that started a workflow, as the change that the gate has to judge.
//!
//! Commits are taken from the event by id. Whatever is checked out plays no part.

use std::path::Path;

use serde_json::Value;

use crate::git::{Branch, Id, Repo};
use crate::problem::{Problem, Result};
use crate::review::{CheckReport, Update, Walker, check_pushed};
use crate::{canonical, input};

use super::runner::variable;

pub struct Event {
    kind: Kind,
    /// The full name of the ref that the change is for.
    target: String,
    default_branch: Option<String>,
}

enum Kind {
    PullRequest { number: u64, head: Id, merge: Id },
    MergeGroup { base: Id, head: Id },
    Push { before: Option<Id>, after: Option<Id> },
}

impl Event {
    /// The remote that `actions/checkout` sets up.
    pub const REMOTE: &str = "origin";

    /// Reads the runner's event. A workflow cannot set GitHub's variables, so `TRUSTLINE_EVENT_*` may stand in.
    pub fn from_env(repo: &Repo) -> Result<Self> {
        let given = |name: &str| {
            let missing = || {
                Problem::new(format!("`GITHUB_{name}` is not set"))
                    .remedy("outside GitHub Actions, run `git trustline check`")
            };
            std::env::var(format!("TRUSTLINE_{name}")).ok().or_else(|| variable(name)).ok_or_else(missing)
        };
        let (name, path) = (given("EVENT_NAME")?, given("EVENT_PATH")?);
        let invalid = |message: String| Problem::new(message).in_file(&path);
        let payload: Value = canonical::parse(&input::read_file(Path::new(&path))?)
            .map_err(|cause| invalid(format!("the event is not valid JSON: {cause}")))?;
        let lacks = |pointer: &str| invalid(format!("the event has no valid `{pointer}`"));
        let text = |pointer: &str| payload.pointer(pointer).and_then(Value::as_str).ok_or_else(|| lacks(pointer));
        let id = |pointer: &str| repo.parse_id(text(pointer)?.as_bytes()).ok_or_else(|| lacks(pointer));
        let unless_zero = |id: Id| Some(id).filter(|id| !id.is_zero());

        let (kind, target) = match name.as_str() {
            "pull_request" => {
                let number = payload["pull_request"]["number"].as_u64().ok_or_else(|| lacks("/pull_request/number"))?;
                let merge = variable("SHA").and_then(|hex| repo.parse_id(hex.as_bytes()));
                let merge = merge.ok_or_else(|| Problem::new("`GITHUB_SHA` is not a commit's id"))?;
                let target = format!("refs/heads/{}", text("/pull_request/base/ref")?);
                (Kind::PullRequest { number, head: id("/pull_request/head/sha")?, merge }, target)
            }
            "merge_group" => {
                let kind = Kind::MergeGroup { base: id("/merge_group/base_sha")?, head: id("/merge_group/head_sha")? };
                (kind, text("/merge_group/base_ref")?.to_owned())
            }
            "push" => {
                let kind = Kind::Push { before: unless_zero(id("/before")?), after: unless_zero(id("/after")?) };
                (kind, text("/ref")?.to_owned())
            }
            _ => {
                let problem = Problem::new(format!("a `{name}` event holds no change to check"));
                return Err(problem.remedy("run the action on `pull_request`, `merge_group` and `push`").into());
            }
        };
        Ok(Self { kind, target, default_branch: text("/repository/default_branch").ok().map(str::to_owned) })
    }

    /// Fetches the whole history of the event's commits, and of the default branch.
    pub fn fetch(&self, repo: &Repo) -> Result<()> {
        let commits = match self.kind {
            Kind::PullRequest { merge, .. } => vec![merge],
            Kind::MergeGroup { base, head } => vec![base, head],
            // After a force push no ref leads to `before`, and it is the baseline all the same.
            Kind::Push { before, after } => before.into_iter().chain(after).collect(),
        };
        repo.fetch_history(Self::REMOTE, &commits, self.default_branch.as_deref())
    }

    /// The gate's answer, and whether the change has landed on a protected ref.
    ///
    /// None for a push that leaves nothing to check, such as that of a deleted topic branch.
    pub fn check(&self, repo: &Repo, walker: &mut Walker<'_>) -> Result<Option<(CheckReport, bool)>> {
        let name = format!("{}/{}", Self::REMOTE, self.target.strip_prefix("refs/heads/").unwrap_or(&self.target));
        match self.kind {
            Kind::PullRequest { head, merge, .. } => {
                // The event's own `base.sha` can be older than what GitHub merged into.
                let tip = match repo.commit(merge)?.parents[..] {
                    [base, merged] if merged == head => base,
                    _ => {
                        let problem = Problem::new("`GITHUB_SHA` is not the merge of this pull request's last commit");
                        return Err(problem.remedy("push to the pull request, or close and reopen it").into());
                    }
                };
                walker.check_pull_request(&Branch { name, tip }, merge).map(|check| Some((check, false)))
            }
            Kind::MergeGroup { base, head } => {
                walker.check_move(Some(&Branch { name, tip: base }), head).map(|check| Some((check, false)))
            }
            Kind::Push { before, after } => {
                check_pushed(walker, Self::REMOTE, &Update { name: self.target.clone(), old: before, new: after })
            }
        }
    }

    /// The number of the pull request.
    pub fn pull_request(&self) -> Option<u64> {
        if let Kind::PullRequest { number, .. } = self.kind { Some(number) } else { None }
    }
}
