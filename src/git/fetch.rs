//! Completing the shallow checkout of a CI job.

use crate::problem::{Problem, Result};

use super::{Id, Repo};

impl Repo {
    /// Makes `git` send `header` to `server`, in place of any that the checkout has stored. It is written nowhere.
    pub fn send_header(&mut self, server: &str, header: &str) {
        let key = format!("http.{}/.extraheader", server.trim_end_matches('/'));
        let taken: usize = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0);
        // An empty value clears the list: GitHub refuses a request with two such headers.
        for (index, value) in (taken..).zip(["", header]) {
            self.environment.push((format!("GIT_CONFIG_KEY_{index}"), key.clone()));
            self.environment.push((format!("GIT_CONFIG_VALUE_{index}"), value.to_owned()));
        }
        self.environment.push(("GIT_CONFIG_COUNT".to_owned(), (taken + 2).to_string()));
    }

    /// Fetches all ancestors of `commits`, and the remote's default branch. Open the repository anew afterwards.
    pub fn fetch_history(&self, remote: &str, commits: &[Id], default_branch: Option<&str>) -> Result<()> {
        let shallow = self.git.is_shallow();
        let tracking = default_branch.map(|name| (name, format!("refs/remotes/{remote}/{name}")));
        let mut wanted = Vec::from_iter(commits.iter().filter(|id| shallow || !self.has(**id)).map(Id::to_string));
        if let Some((name, tracking)) = &tracking {
            if shallow || self.reference(tracking)?.is_none() {
                wanted.push(format!("+refs/heads/{name}:{tracking}"));
            }
            self.run(&["symbolic-ref", &format!("refs/remotes/{remote}/HEAD"), tracking])?;
        }
        if wanted.is_empty() {
            return Ok(());
        }
        let mut fetch = vec!["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", "--refmap="];
        fetch.extend(shallow.then_some("--unshallow"));
        fetch.extend(["--", remote].into_iter().chain(wanted.iter().map(String::as_str)));
        let remedy = "give the job `contents: read`; after a force push, the overwritten commit must still be there";
        Ok(self.run(&fetch).map(drop).map_err(|error| Problem::new(error.to_string()).remedy(remedy))?)
    }
}
