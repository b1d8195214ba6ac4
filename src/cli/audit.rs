//! `audit`: a range of commits as one document for an auditor.

use crate::git::Repo;
use crate::problem::Result;
use crate::report::audit::AuditPage;
use crate::review::Walker;

use super::console::Console;
use super::trust_options::{PinOption, Span};
use super::{Answer, progress};

#[derive(clap::Args)]
#[command(after_help = "Exits 0 whatever it finds: `verify` gives the answer as an exit status.

Examples:
  git trustline sync && git trustline audit v1.0..main > audit.md
  git trustline audit --format html --pin HASH > audit.html")]
pub struct Audit {
    /// The first-parent commits from A to B, or all that lead to REV
    #[arg(value_name = "REV|A..B", default_value = "HEAD")]
    revisions: String,
    #[command(flatten)]
    pin: PinOption,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Markdown,
    Html,
    Json,
}

impl Audit {
    pub fn run(self, console: &mut Console) -> Result<Answer> {
        let repo = Repo::from_env()?;
        let mut walker = Walker::new(&repo, self.pin.pin(&repo)?)?;
        let span = match Span::resolve(&repo, &self.revisions)? {
            Span::One(tip) => Span::Move(None, tip),
            range => range,
        };
        let commits = span.some_commits(&repo, &self.revisions)?;
        let page = AuditPage::new(&walker.audit(&commits, &mut progress::ticker(commits.len()))?, &self.revisions);
        match self.format {
            Format::Markdown => console.print(&page.markdown())?,
            Format::Html => console.print(&page.html())?,
            Format::Json => console.json(&page)?,
        }
        Ok(Answer::Fine)
    }
}
