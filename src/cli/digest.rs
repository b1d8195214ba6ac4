//! `digest`: the hashes that approvals name.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::git::Repo;
use crate::problem::Result;
use crate::review::Loader;
use crate::text::inert;

use super::Answer;
use super::console::{Console, TextOrJson};
use super::policy_file::FormatOption;

#[derive(clap::Args)]
#[command(after_help = "Layout, comments and line ends do not change a digest.

Examples:
  git trustline digest main
  git trustline digest --policy agent.toml")]
pub struct Digest {
    /// A commit [default: the working tree]
    #[arg(value_name = "REV")]
    revision: Option<String>,
    /// One policy file, which needs no repository
    #[arg(long, value_name = "FILE", conflicts_with = "revision")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    read_as: FormatOption,
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

impl Digest {
    pub fn run(self, console: &mut Console) -> Result<Answer> {
        let (state, policies) = if let Some(path) = &self.policy {
            let (document, _) = self.read_as.load(path)?;
            (None, vec![(document.path.clone(), document.digest())])
        } else {
            let repo = Repo::from_env()?;
            let mut loader = Loader::new(&repo);
            let found = match &self.revision {
                None if repo.work_tree().is_some() => loader.working_tree()?,
                revision => loader.commit(repo.resolve(revision.as_deref().unwrap_or("HEAD"))?)?,
            };
            let policies = found.as_declared().policies.iter().map(|(path, policy)| (path.clone(), policy.digest()));
            (Some(found.as_declared().require_valid()?), policies.collect())
        };
        match self.format {
            TextOrJson::Json => {
                let policies: Value =
                    policies.iter().map(|(path, digest)| json!({"path": path, "digest": digest})).collect();
                console.json(&json!({"state": state, "policies": policies}))?;
            }
            TextOrJson::Text => {
                let rows = state.map(|digest| ("state".to_owned(), digest)).into_iter().chain(policies);
                console
                    .print(&rows.map(|(name, digest)| format!("{digest}  {}\n", inert(&name))).collect::<String>())?;
            }
        }
        Ok(Answer::Fine)
    }
}
