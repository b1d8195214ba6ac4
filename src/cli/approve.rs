//! `approve`: shows what changed, asks, and signs.

use std::io::IsTerminal as _;

use crate::git::Repo;
use crate::problem::{Problem, Result};
use crate::report;
use crate::review::{Action, Signed, Walker};
use crate::text::{counted, inert};
use crate::trust::ALLOWLIST_PATH;

use super::Answer;
use super::console::Console;
use super::trust_options::{KeyOption, PinOption};

/// Review the working tree's state, and sign it into the allowlist
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git trustline approve -m 'the agent may read the API docs'
  git trustline approve --base origin/release/2")]
pub struct Approve {
    #[command(flatten)]
    key: KeyOption,
    /// Why, for the record
    #[arg(short = 'm', long = "message", value_name = "REASON", default_value = "", hide_default_value = true)]
    reason: String,
    /// Sign without asking; needs --key
    #[arg(long, requires = "key")]
    yes: bool,
    /// The branch that the change will land on [default: the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    #[command(flatten)]
    pin: PinOption,
}

impl Approve {
    pub fn run(self, console: &mut Console) -> Result<Answer> {
        let repo = Repo::from_env()?;
        let target = self.base.as_deref().map(|base| repo.resolve_old(base)).transpose()?.flatten();
        let proposal = match Walker::new(&repo, self.pin.pin(&repo)?)?.propose(target)? {
            Ok(proposal) => proposal,
            Err(refusals) => {
                console.findings(&refusals);
                console.say("Nothing was signed.");
                return Ok(Answer::No);
            }
        };
        if proposal.action == Action::Nothing {
            let tidied = format!("Mended {ALLOWLIST_PATH}; commit it. The state needs no new signature.\n");
            console.print(if proposal.tidy(&repo)? {
                &tidied
            } else {
                "Nothing to approve: this state is trusted.\n"
            })?;
            return Ok(Answer::Fine);
        }
        let against = proposal
            .against
            .as_deref()
            .map_or("an empty state".to_owned(), |name| format!("the last trusted state of {}", inert(name)));
        console.print(&format!("Against {against}:\n\n{}", report::changes_text(&proposal.diff)))?;
        console.findings(&proposal.findings);
        if proposal.action == Action::CoSign {
            console
                .print(&format!("You would co-sign an approval with the reason \"{}\".\n", inert(proposal.reason())))?;
        }
        if !self.yes && !std::io::stdin().is_terminal() {
            let problem = Problem::new("approving needs a person's answer, and there is no terminal to ask on");
            return Err(problem.remedy("run it in a terminal, or pass `--yes --key FILE`").into());
        }
        let signer = self.key.signer(&repo)?;
        if let Some(refusal) = proposal.refuses(&signer) {
            console.findings(&[refusal]);
            return Ok(Answer::No);
        }
        if !self.yes && !console.confirm("Approve this state?") {
            console.say("Nothing was signed.");
            return Ok(Answer::No);
        }
        console.print(&outcome(&proposal.sign(&repo, &signer, &self.reason)?))?;
        Ok(Answer::Fine)
    }
}

fn outcome(Signed { entry, signer, lacking, others, removes_reviewer }: &Signed) -> String {
    let signer = inert(signer);
    if *lacking > 0 {
        let (lacking, others) = (counted(*lacking, "more signature"), others.join("`, `"));
        return format!(
            "Signed by `{signer}`. It needs {lacking}, from `{}`: commit {ALLOWLIST_PATH}, and have them run `git trustline approve`.\n",
            inert(&others)
        );
    }
    let repin = format!("A reviewer is gone. Once this has landed, run everywhere: git trustline pin {entry}\n");
    format!(
        "Approved by `{signer}`. Commit {ALLOWLIST_PATH} with the change.\n{}",
        if *removes_reviewer { &repin } else { "" }
    )
}
