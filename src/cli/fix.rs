//! `fix`: edits to agents' own files that make nothing wider.

use crate::fix::Plan;
use crate::git::Repo;
use crate::problem::Result;
use crate::report::FixReport;
use crate::review::Loader;

use super::Answer;
use super::console::{Console, TextOrJson};
use super::require::RequireOption;

#[derive(clap::Args)]
#[command(
    after_help = "It edits agents' own files in the working tree, and keeps their layout and comments. It writes only
what is proved no wider, so the result needs no approval. Exits 1 if a guard still fails. It needs no `init`.

Examples:
  git trustline fix --dry-run
  git trustline fix --require ~/company/guards.toml"
)]
pub struct Fix {
    /// Show the edits, and write nothing
    #[arg(long, short = 'n')]
    dry_run: bool,
    #[command(flatten)]
    require: RequireOption,
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

impl Fix {
    pub fn run(self, console: &mut Console) -> Result<Answer> {
        let repo = Repo::from_env()?;
        let state = Loader::new(&repo).working_tree()?;
        state.require_valid()?;
        let plan = Plan::new(&repo, &state, &self.require.load(&repo)?)?;
        if !self.dry_run {
            plan.write(&repo)?;
        }
        let report = FixReport::new(&plan, !self.dry_run);
        match self.format {
            TextOrJson::Text => console.print(&report.text())?,
            TextOrJson::Json => console.json(&report)?,
        }
        Ok(Answer::fine_if(report.ok))
    }
}
