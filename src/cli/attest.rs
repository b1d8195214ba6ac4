//! `attest`: signs audit bundles into the notes.

use serde_json::json;

use crate::finding::Finding;
use crate::git::{NOTES_REF, Repo};
use crate::problem::Result;
use crate::review::Walker;
use crate::text::counted;

use super::console::{Console, TextOrJson};
use super::trust_options::{KeyOption, PinOption, Span};
use super::{Answer, progress};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  git trustline attest && git trustline sync
  git trustline attest v1.0..main --key - < attester_key")]
pub struct Attest {
    /// A commit, or the first-parent commits from A to B
    #[arg(value_name = "REV|A..B", default_value = "HEAD")]
    revisions: String,
    #[command(flatten)]
    key: KeyOption,
    #[command(flatten)]
    pin: PinOption,
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

impl Attest {
    pub fn run(self, console: &mut Console) -> Result<Answer> {
        let repo = Repo::from_env()?;
        let mut walker = Walker::new(&repo, self.pin.pin(&repo)?)?;
        let span = Span::resolve(&repo, &self.revisions)?;
        let (signer, commits) = (self.key.signer(&repo)?, span.commits(&repo)?);
        let checked = match &span {
            Span::One(commit) => walker.check_merge(None, *commit)?,
            Span::Move(old, new) => walker.check_move(old.as_ref(), *new)?,
        };
        let mut findings = checked.findings;
        walker.point_to_uncommitted_approval(checked.tip, &mut findings);
        let passed = if Finding::all_clear(&findings) { commits.as_slice() } else { &[] };
        let done = walker.attest(passed, &signer, &mut progress::ticker(commits.len()))?;
        findings.extend(done.findings);
        let ok = Finding::all_clear(&findings);
        if self.format == TextOrJson::Json {
            console.report(
                self.format,
                "",
                &json!({"ok": ok, "findings": findings, "signed": done.signed, "already": done.already}),
            )?;
            return Ok(Answer::fine_if(ok));
        }
        console.findings(&findings);
        console.print(&match (ok, done.signed.len(), done.already.len()) {
            (false, ..) => "Nothing was attested.\n".to_owned(),
            (_, 0, 0) => "There are no commits in that range.\n".to_owned(),
            (_, 0, already) => {
                format!("Nothing to add: this key has attested {} already.\n", counted(already, "commit"))
            }
            (_, signed, _) => {
                format!("Attested {} in {NOTES_REF}. `git trustline sync` publishes it.\n", counted(signed, "commit"))
            }
        })?;
        Ok(Answer::fine_if(ok))
    }
}
