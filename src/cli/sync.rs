//! `sync`: exchanges attestations with a remote.

use crate::git::Repo;
use crate::problem::{Problem, Result};
use crate::review::{Leaks, publish};
use crate::text::{counted, grouped};

use super::Answer;
use super::console::{Console, TextOrJson};

#[derive(clap::Args)]
#[command(after_help = "Exits 1, and sends nothing, if the remote would get an attestation that holds a credential.

Examples:
  git trustline sync
  git trustline sync upstream")]
pub struct Sync {
    /// A remote's name or URL [default: the current branch's, or origin]
    remote: Option<String>,
    /// Remove every attestation that holds a credential, here and on the remote, by a forced push of the notes
    #[arg(long)]
    purge: bool,
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

impl Sync {
    pub fn run(self, console: &mut Console) -> Result<Answer> {
        let repo = Repo::from_env()?;
        let none =
            || Problem::new("there is no remote to sync with").remedy("name one, or run `git remote add origin URL`");
        let remote = self.remote.map_or_else(|| repo.usual_remote(), |remote| Ok(Some(remote)))?.ok_or_else(none)?;
        let done = publish(&repo, &remote, if self.purge { Leaks::Purge } else { Leaks::HoldBack })?;
        let answer = Answer::fine_if(done.findings.is_empty());
        if self.format == TextOrJson::Json {
            console.json(&done)?;
            return Ok(answer);
        }
        console.findings(&done.findings);
        // The remote is not named, since a URL can hold a token.
        let (received, sent) = (counted(done.synced.received, "commit"), grouped(done.synced.sent as u64));
        console.print(&format!("Received notes for {received}, and sent notes for {sent}.\n"))?;
        if self.purge {
            console.print(&purged(&done.purged))?;
        }
        Ok(answer)
    }
}

fn purged(commits: &[String]) -> String {
    if commits.is_empty() {
        return "No attestation holds a credential.\n".to_owned();
    }
    let list: String = commits.iter().map(|commit| format!("  {commit}\n")).collect();
    format!(
        "Removed the attestations of {} that held a credential:\n{list}\
         Revoke the credentials, since other clones may have them. Then run `git trustline attest` again.\n",
        counted(commits.len(), "commit")
    )
}
