//! `verify`: checks commits, or one audit bundle, offline.

use std::fmt::Write as _;
use std::fs::File;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::audit::verify_bundle;
use crate::finding::Finding;
use crate::git::Repo;
use crate::problem::{Problem, Result};
use crate::report;
use crate::review::{VerifyReport, Walker};
use crate::text::{counted, grouped, inert};

use super::console::{Console, TextOrJson};
use super::trust_options::{PinOption, Span};
use super::{Answer, progress};

#[derive(clap::Args)]
#[command(after_help = "Exits 0 if all holds, 1 if not, 2 if that could not be told.

Examples:
  git trustline sync && git trustline verify --pin HASH
  git trustline verify v1.0..main
  git trustline verify --bundle audit.json")]
pub struct Verify {
    /// A commit, or the first-parent commits from A to B
    #[arg(value_name = "REV|A..B", default_value = "HEAD")]
    revisions: String,
    /// Check the hash chain of one audit bundle instead; needs no repository
    #[arg(long, value_name = "FILE", conflicts_with_all = ["revisions", "pin"])]
    bundle: Option<PathBuf>,
    #[command(flatten)]
    pin: PinOption,
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

impl Verify {
    pub fn run(self, console: &mut Console) -> Result<Answer> {
        if let Some(path) = &self.bundle {
            return self.bundle(console, path);
        }
        let repo = Repo::from_env()?;
        let mut walker = Walker::new(&repo, self.pin.pin(&repo)?)?;
        let commits = Span::resolve(&repo, &self.revisions)?.some_commits(&repo, &self.revisions)?;
        let report = walker.verify(&commits, &mut progress::ticker(commits.len()))?;
        match self.format {
            TextOrJson::Json => console.json(&report)?,
            TextOrJson::Text => console.print(&text(&report))?,
        }
        Ok(Answer::fine_if(report.ok))
    }

    fn bundle(&self, console: &mut Console, path: &Path) -> Result<Answer> {
        let unreadable = |cause| Problem::io("read", path, &cause).remedy("check the path and its permissions");
        let verified = File::open(path).and_then(verify_bundle).map_err(unreadable)?;
        if verified.as_ref().is_err_and(|broken| !broken.is_bundle) {
            let problem = Problem::new("this is not an audit bundle of a version that this release reads");
            let remedy = "name an `audit.json` from `simulate` or `show --out`, or a broker's log";
            return Err(problem.in_file(path.to_string_lossy()).remedy(remedy).into());
        }
        let findings = Vec::from_iter(verified.as_ref().err().map(|broken| {
            let problem = Problem::new(&broken.message).in_file(path.to_string_lossy());
            Finding::new(broken.code, problem.remedy("get the bundle again from where it was made"))
        }));
        match (self.format, &verified) {
            (TextOrJson::Json, _) => {
                console.json(&json!({"ok": verified.is_ok(), "findings": findings, "chain": verified.as_ref().ok()}))?;
            }
            (TextOrJson::Text, Err(_)) => console.print(&report::findings_text(&findings))?,
            (TextOrJson::Text, Ok(chain)) => console.print(&format!(
                "The chain is whole: {}, ending in {}\nOnly a signature over that hash shows that no entry was cut from its end.\n",
                counted(chain.length, "entry"),
                chain.last_hash
            ))?,
        }
        Ok(Answer::fine_if(verified.is_ok()))
    }
}

fn text(report: &VerifyReport) -> String {
    let mut text = String::new();
    let mut findings = report.findings.iter().peekable();
    let mut distinct: Vec<Finding> = Vec::new();
    let mut named = Vec::new();
    for verified in &report.commits {
        let own: Vec<&Finding> =
            std::iter::from_fn(|| findings.next_if(|f| f.commit.as_ref() == Some(&verified.commit))).collect();
        let status = match verified.state.filter(|_| verified.ok) {
            Some(state) => format!("verified  state {}, attested by {}", state.short(), verified.attesters.join(", ")),
            None => format!("FAILED    {}", own.first().map_or("", |finding| finding.code.name())),
        };
        let _ = writeln!(text, "{:.10}  {}", verified.commit, inert(&status));
        for approval in verified.approvals.iter().filter(|approval| !named.contains(&approval.entry)) {
            let _ = writeln!(text, "{:10}  approved by {}", "", inert(&report::approvers_text(&approval.approvers)));
        }
        if verified.state.is_some() {
            named = verified.approvals.iter().map(|approval| approval.entry).collect();
        }
        // A thousand commits that fail alike get one explanation.
        for finding in own.into_iter().map(|finding| Finding { commit: None, ..finding.clone() }) {
            if !distinct.contains(&finding) {
                distinct.push(finding);
            }
        }
    }
    distinct.extend(findings.cloned());
    text += &report::findings_text(&distinct);
    if report.commits.len() > 1 {
        let good = report.commits.iter().filter(|verified| verified.ok).count() as u64;
        let _ = writeln!(text, "Verified {} of {}.", grouped(good), counted(report.commits.len(), "commit"));
    }
    text
}
