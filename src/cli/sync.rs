//! `sync`: exchanges attestations with a remote.

use crate::git::Repo;
use crate::problem::{Problem, Result};
use crate::text::{counted, grouped};

use super::Answer;
use super::console::{Console, TextOrJson};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  git trustline sync
  git trustline sync upstream")]
pub struct Sync {
    /// A remote's name or URL [default: the current branch's, or origin]
    remote: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

impl Sync {
    pub fn run(self, console: &mut Console) -> Result<Answer> {
        let repo = Repo::from_env()?;
        let none =
            || Problem::new("there is no remote to sync with").remedy("name one, or run `git remote add origin URL`");
        let remote = self.remote.map_or_else(|| repo.usual_remote(), |remote| Ok(Some(remote)))?.ok_or_else(none)?;
        let synced = repo.sync_notes(&remote)?;
        // The remote is not named, since a URL can hold a token.
        let (received, sent) = (counted(synced.received, "commit"), grouped(synced.sent as u64));
        match self.format {
            TextOrJson::Json => console.json(&synced)?,
            TextOrJson::Text => {
                console.print(&format!("Received notes for {received}, and sent notes for {sent}.\n"))?
            }
        }
        Ok(Answer::Fine)
    }
}
