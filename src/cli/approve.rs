//! `approve`: shows what changed, asks, and signs.

use std::io::IsTerminal as _;

use serde_json::json;

use crate::finding::Finding;
use crate::git::Repo;
use crate::problem::{Problem, Result};
use crate::report;
use crate::review::{Action, Signed, Walker};
use crate::text::{counted, inert};
use crate::trust::ALLOWLIST_PATH;

use super::Answer;
use super::console::{Console, TextOrJson};
use super::trust_options::{KeyOption, PinOption};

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
    /// With `json`, what there is to review goes to stderr
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

impl Approve {
    pub fn run(self, console: &mut Console) -> Result<Answer> {
        let repo = Repo::from_env()?;
        let target = self.base.as_deref().map(|base| repo.resolve_old(base)).transpose()?.flatten();
        let proposal = match Walker::new(&repo, self.pin.pin(&repo)?)?.propose(target)? {
            Ok(proposal) => proposal,
            Err(refusals) => return self.refuse(console, &refusals),
        };
        console.findings(proposal.unreadable_allowlist().as_slice());
        if proposal.action == Action::Nothing {
            let (action, text) = match proposal.tidy(&repo)? {
                true => ("mended", format!("Mended {ALLOWLIST_PATH}; commit it. The state needs no new signature.\n")),
                false => ("none", "Nothing to approve: this state is trusted.\n".to_owned()),
            };
            console.report(self.format, &text, &json!({"ok": true, "action": action, "findings": []}))?;
            return Ok(Answer::Fine);
        }
        self.key.require(&repo)?;
        let against = proposal
            .against
            .as_deref()
            .map_or("an empty state".to_owned(), |name| format!("the last trusted state of {}", inert(name)));
        self.show(console, &format!("Against {against}:\n\n{}", report::changes_text(&proposal.diff)))?;
        console.findings(&proposal.findings);
        if proposal.action == Action::CoSign {
            let reason = inert(proposal.reason());
            self.show(console, &format!("You would co-sign an approval with the reason \"{reason}\".\n"))?;
        }
        if !self.yes && !std::io::stdin().is_terminal() {
            let problem = Problem::new("approving needs a person's answer, and there is no terminal to ask on");
            return Err(problem.remedy("run it in a terminal, or pass `--yes --key FILE`").into());
        }
        let signer = self.key.signer(&repo)?;
        if let Some(refusal) = proposal.refuses(&signer) {
            return self.refuse(console, &[refusal]);
        }
        if !self.yes && !console.confirm("Approve this state?") {
            return self.refuse(console, &[]);
        }
        let mut result = json!({
            "ok": true,
            "action": if proposal.action == Action::CoSign { "co-signed" } else { "signed" },
            "findings": proposal.findings,
            "state": proposal.diff.new.digest(),
            "verdict": proposal.diff.verdict().to_string(),
        });
        let signed = proposal.sign(&repo, &signer, &self.reason)?;
        result["approval"] = json!(signed);
        console.report(self.format, &outcome(&signed), &result)?;
        Ok(Answer::Fine)
    }

    /// The reviewer sees what is to be signed in any format.
    fn show(&self, console: &mut Console, text: &str) -> Result<()> {
        if self.format == TextOrJson::Text {
            return console.print(text);
        }
        text.lines().for_each(|line| console.say(line));
        Ok(())
    }

    fn refuse(&self, console: &mut Console, findings: &[Finding]) -> Result<Answer> {
        console.findings(findings);
        console.say("Nothing was signed.");
        console.report(self.format, "", &json!({"ok": false, "action": "none", "findings": findings}))?;
        Ok(Answer::No)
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
