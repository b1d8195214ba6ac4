//! `log`: who changed which decisions, and when.

use serde::Serialize;

use crate::git::{Commit, Repo, Revisions};
use crate::policy::Tools;
use crate::problem::Result;
use crate::report::Secrets;
use crate::report::log::LogEntry;
use crate::review::Historian;
use crate::text::{counted, inert};

use super::Answer;
use super::console::{Console, TextOrJson};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  git trustline log
  git trustline log v1.0..main --brief
  git trustline log --tool 'github.*'")]
pub struct Log {
    /// A commit and its ancestors, `A..B` or `A...B` [default: HEAD]
    #[arg(value_name = "RANGE")]
    range: Option<String>,
    /// Only decisions on this tool; `*` stands for any text
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Stop after this many commits
    #[arg(short = 'n', long, value_name = "COUNT")]
    max_count: Option<usize>,
    /// Show each merge with all that it brought, and not the merged commits
    #[arg(long)]
    first_parent: bool,
    /// Count each commit's changes, and do not list them
    #[arg(long)]
    brief: bool,
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

#[derive(Serialize)]
struct Listing {
    version: &'static str,
    commits: Vec<LogEntry>,
}

impl Log {
    pub fn run(self, console: &mut Console) -> Result<Answer> {
        let repo = Repo::from_env()?;
        let mut historian = Historian::new(&repo, self.tool.as_deref().map(Tools::check).transpose()?);
        let (mut listing, mut listed, mut examined) =
            (Listing { version: "trustline.log/v1", commits: Vec::new() }, 0, 0);
        let mut secrets = Secrets::default();
        for commit in self.commits(&repo)?.iter().rev() {
            if self.max_count == Some(listed) {
                break;
            }
            examined += 1;
            let Some(logged) = historian.examine(commit, !self.first_parent)? else { continue };
            listed += 1;
            match self.format {
                TextOrJson::Text => console.print(&LogEntry::new(&logged, &mut secrets).text(self.brief))?,
                TextOrJson::Json => listing.commits.push(LogEntry::new(&logged, &mut secrets)),
            }
        }
        let what = self
            .tool
            .as_ref()
            .map_or("what agents may do".to_owned(), |tool| format!("a decision on `{}`", inert(tool)));
        let gap = if self.brief && listed > 0 { "\n" } else { "" };
        match self.format {
            TextOrJson::Text => {
                console.print(&format!("{gap}{listed} of {} changed {what}.\n", counted(examined, "commit")))?
            }
            TextOrJson::Json => console.json(&listing)?,
        }
        Ok(Answer::Fine)
    }

    /// Oldest first.
    fn commits(&self, repo: &Repo) -> Result<Vec<Commit>> {
        let since = |other, tip| match self.first_parent {
            true => repo.line_since(other, tip),
            false => repo.commits_since(Option::as_slice(&other), tip),
        };
        match self.range.as_deref().map(Revisions::parse) {
            None => repo.head()?.map_or(Ok(Vec::new()), |head| since(None, head)),
            Some(Revisions::One(tip)) => since(None, repo.resolve(tip)?),
            Some(Revisions::Range(old, new)) => since(Some(repo.resolve(old)?), repo.resolve(new)?),
            Some(Revisions::SinceMergeBase(one, other)) => {
                let (one, other) = (repo.resolve(one)?, repo.resolve(other)?);
                Ok([since(Some(other), one)?, since(Some(one), other)?].concat())
            }
        }
    }
}
