//! `pin`: shows or sets the root of trust.

use serde_json::json;

use crate::git::Repo;
use crate::problem::Result;
use crate::review::{Loader, Walker, no_pin};

use super::Answer;
use super::console::{Console, TextOrJson};
use super::trust_options::{PIN_SETTING, configured_pin, parse_pin};

#[derive(clap::Args)]
#[command(after_help = "Get the hash from a reviewer, not from the repository that it is meant to check.

Examples:
  git trustline pin
  git trustline pin HASH")]
pub struct Pin {
    /// The hash of an approval
    hash: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

impl Pin {
    pub fn run(self, console: &mut Console) -> Result<Answer> {
        let repo = Repo::from_env()?;
        let pin = match &self.hash {
            Some(hash) => parse_pin(hash)?,
            None => match configured_pin(&repo)? {
                Some(pin) => pin,
                None => return Err(no_pin(Walker::new(&repo, None)?.ledger(repo.head()?)?.root()).into()),
            },
        };
        if self.hash.is_some() {
            repo.set(PIN_SETTING, &pin.to_string())?;
            if Loader::new(&repo).working_tree_holds(pin).is_ok_and(|holds| !holds) {
                console.say("warning: the allowlist that is checked out has no entry with this hash");
            }
        }
        match self.format {
            TextOrJson::Json => console.json(&json!({ "pin": pin }))?,
            TextOrJson::Text => console.print(&format!("{pin}\n"))?,
        }
        Ok(Answer::Fine)
    }
}
