//! The workflow that `init --github` writes.

use serde_json::json;

use crate::canonical::Digest;
use crate::git::Repo;
use crate::input::read_file;
use crate::problem::{Problem, Result};
use crate::trust::{TRUST_PATH, TrustFile};

const PATH: &str = ".github/workflows/trustline.yml";
const TEMPLATE: &str = include_str!("workflow.yml");
const TEMPLATE_WITHOUT_KEYS: &str = include_str!("no_keys.yml");

/// By commit, since a repository can be set to refuse actions that are named by tag.
const CHECKOUT: &str = "actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2";

/// Where the workflow checks out the repository that has the required guards.
const GUARDS_DIRECTORY: &str = ".required-guards";

/// Stands for the action's address until the user gives one.
///
/// Nobody can register it and so get to run in the workflow: no account's name starts with an underscore.
const PLACEHOLDER: &str = "_OWNER_/_REPO_@_REF_";

/// A workflow that checks pull requests with a read-only view of the code, and can attest pushes.
pub struct Workflow<'a> {
    repo: &'a Repo,
    action: Option<&'a str>,
}

impl<'a> Workflow<'a> {
    /// Checks what can be checked before `init` writes anything. `action` is `OWNER/REPO@REF`.
    pub fn plan(repo: &'a Repo, action: Option<&'a str>) -> Result<Self> {
        if let Some(action) = action.filter(|action| !names_an_action(action)) {
            let problem = Problem::new(format!("`{action}` does not name an action"));
            return Err(problem.remedy("write `OWNER/REPO@REF`, best with a full commit id as REF").into());
        }
        if repo.require_work_tree()?.join(PATH).symlink_metadata().is_ok() {
            let problem = Problem::new("this workflow exists already").in_file(PATH);
            return Err(problem.remedy("delete it to get a new one").into());
        }
        Ok(Self { repo, action })
    }

    /// Writes it beside an existing trust file. Returns its path, and what is left for the user to do.
    pub fn write(&self, pin: Digest) -> Result<String> {
        let text = TEMPLATE.replace("$PIN", &pin.to_string());
        self.fill_and_write(&text.replace("$BRANCHES", &json!(self.branches()?).to_string()))
    }

    /// Writes one that needs no trust file. `guards` is `OWNER/REPO/PATH@REF`.
    pub fn write_without_keys(&self, guards: Option<&str>) -> Result<String> {
        if self.repo.require_work_tree()?.join(TRUST_PATH).exists() {
            let problem = Problem::new("this repository has keys, and its workflow needs the pin").in_file(TRUST_PATH);
            return Err(problem.remedy("run `git trustline init --github`").into());
        }
        let Some(guards) = guards else {
            return self.fill_and_write(&format!("{TEMPLATE_WITHOUT_KEYS}      - uses: $ACTION\n"));
        };
        let (place, revision) = guards.split_once('@').filter(|_| names_an_action(guards)).unwrap_or_default();
        let [owner, name, path] = place.splitn(3, '/').collect::<Vec<_>>()[..] else {
            let problem = Problem::new(format!("`{guards}` does not name a file in another repository"));
            return Err(problem.remedy("write `OWNER/REPO/PATH@REF`").into());
        };
        self.fill_and_write(&format!(
            r#"{TEMPLATE_WITHOUT_KEYS}      # If this repository is private, add a `token` that can read it.
      - uses: $CHECKOUT
        with:
          repository: "{owner}/{name}"
          ref: "{revision}"
          path: {GUARDS_DIRECTORY}
          persist-credentials: false
      - uses: $ACTION
        with:
          require: "{GUARDS_DIRECTORY}/{path}"
"#
        ))
    }

    fn fill_and_write(&self, template: &str) -> Result<String> {
        let marked = format!("{PLACEHOLDER} # PLACEHOLDER: where git trustline is published");
        let text = template.replace("$ACTION", self.action.unwrap_or(&marked)).replace("$CHECKOUT", CHECKOUT);
        self.repo.write_file(PATH, &text)?;
        Ok(match self.action {
            Some(_) => PATH.to_owned(),
            None => format!("{PATH}, with a placeholder: replace {PLACEHOLDER} with where the action is published"),
        })
    }

    /// The protected branches as GitHub's patterns, in which one `*` stops at a slash and `+` and `!` are special.
    fn branches(&self) -> Result<Vec<String>> {
        let settings = TrustFile::parse(&read_file(&self.repo.require_work_tree()?.join(TRUST_PATH))?)?;
        let listed = settings.protected.iter().flatten().filter_map(|name| name.strip_prefix("refs/heads/"));
        let mut names: Vec<String> = listed.map(str::to_owned).collect();
        if names.is_empty() {
            names = self.repo.default_names(self.repo.usual_remote()?.as_deref());
            names.dedup();
        }
        let pattern =
            |name: &String| name.replace("**", "*").replace('*', "**").replace('+', "\\+").replace('!', "\\!");
        Ok(names.iter().map(pattern).collect())
    }
}

/// Accepts only what needs no quoting in a workflow.
fn names_an_action(text: &str) -> bool {
    let plain = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    text.split_once('@')
        .is_some_and(|(place, revision)| place.contains('/') && place.split('/').chain(revision.split('/')).all(plain))
}

#[cfg(test)]
mod tests {
    use super::names_an_action;

    #[test]
    fn an_action_cannot_add_to_the_workflow() {
        for good in ["a/b@v1", "a-b/c.d/sub@release/1.0"] {
            assert!(names_an_action(good), "{good}");
        }
        for bad in ["a/b", "a@v1", "/b@v1", "a/b@", "a/b@v1\n      - run: x", "a/b@v1 # c", "a/b@${{x}}"] {
            assert!(!names_an_action(bad), "{bad}");
        }
    }
}
