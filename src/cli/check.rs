//! `check`: the gate, as for a protected ref.

use crate::git::Repo;
use crate::problem::Result;
use crate::report::Report;
use crate::review::Walker;

use super::Answer;
use super::console::Console;
use super::report_format::ReportFormat;
use super::require::RequireOption;
use super::trust_options::{PinOption, Span};

#[derive(clap::Args)]
#[command(after_help = "Exits 0 if the change may land, 1 if not, 2 if that could not be told.

Examples:
  git trustline check                     HEAD, merged into the default branch
  git trustline check origin/main..main   that push")]
pub struct Check {
    /// A commit, as a pull request to the default branch; or a push from A to B [default: HEAD]
    #[arg(value_name = "REV|A..B")]
    revisions: Option<String>,
    #[command(flatten)]
    pin: PinOption,
    #[command(flatten)]
    require: RequireOption,
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

impl Check {
    pub fn run(self, console: &mut Console) -> Result<Answer> {
        let repo = Repo::from_env()?;
        let required = self.require.load(&repo)?;
        let mut walker = Walker::new(&repo, self.pin.pin(&repo)?)?;
        let mut report = match Span::resolve(&repo, self.revisions.as_deref().unwrap_or("HEAD"))? {
            Span::One(change) => walker.check_merge(repo.default_branch()?.as_ref(), change)?,
            Span::Move(old, new) => walker.check_move(old.as_ref(), new)?,
        };
        walker.require(&required, &mut report)?;
        walker.point_to_uncommitted_approval(report.tip, &mut report.findings);
        if self.revisions.is_none() {
            report.findings.extend(walker.uncommitted_changes(report.tip));
        }
        self.format.print(console, &Report::of_check(&report))?;
        Ok(Answer::fine_if(report.ok()))
    }
}
