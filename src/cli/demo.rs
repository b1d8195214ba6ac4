//! `demo`: a short story, told by running the real commands in a throwaway repository.

use std::path::{Path, PathBuf};

use anstyle::Style;

use crate::fixtures::starter;
use crate::git::Scratch;
use crate::problem::{Problem, Result};
use crate::text::inert;

use super::Answer;
use super::console::Console;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

const GIT_SETTINGS: &str = "[user]\nname = Reviewer\nemail = reviewer@example.invalid\n[init]\ndefaultBranch = main\n";

#[derive(clap::Args)]
#[command(after_help = "Examples:
  git trustline demo
  git trustline demo /tmp/trustline-demo")]
pub struct Demo {
    /// A new or empty directory to build it in and keep [default: a temporary one]
    #[arg(value_name = "DIR")]
    directory: Option<PathBuf>,
}

impl Demo {
    pub fn run(self, console: &mut Console) -> Result<Answer> {
        let temporary = tempfile::tempdir().map_err(|cause| Problem::io("write to", &std::env::temp_dir(), &cause))?;
        let top = self.directory.as_deref().unwrap_or(temporary.path());
        if top.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Problem::new(format!("`{}` is not empty", top.display()))
                .remedy("name a new directory")
                .into());
        }
        let top = std::path::absolute(top).map_err(|cause| Problem::io("find", top, &cause))?;
        write(&top.join(".gitconfig"), GIT_SETTINGS)?;
        Stage { console, git: Scratch::new(&top)?, here: top.clone(), top: &top }.play()?;
        console.print(&match &self.directory {
            Some(kept) => format!("\nThe repositories are in {}.\n", inert(&kept.to_string_lossy())),
            None => {
                "\nIn a repository of your own, start with `git trustline diff` or `git trustline init`.\n".to_owned()
            }
        })?;
        Ok(Answer::Fine)
    }
}

struct Stage<'a> {
    console: &'a mut Console,
    git: Scratch,
    top: &'a Path,
    here: PathBuf,
}

impl Stage<'_> {
    fn play(&mut self) -> Result<()> {
        self.quietly(&["init --bare origin.git", "clone origin.git project"])?;
        self.here = self.top.join("project");
        self.narrate("A team protects its repository.")?;
        self.quietly(&["trustline key generate ../reviewer-key"])?;
        self.show("trustline init --key ../reviewer-key", true)?;
        self.quietly(&["add -A", "commit -m Protect", "push -u origin main"])?;

        self.narrate("Someone makes two small edits to the agent's policy. What can the agent do now?")?;
        let widened = starter::POLICY
            .replace("\"*.git_commit\"", "\"*.git_commit\", \"git.git_push\"")
            .replace("limit = 200", "limit = 500");
        write(&self.here.join(starter::POLICY_PATH), &widened)?;
        self.show("trustline diff", true)?;

        self.narrate("The change is committed, but it cannot reach main.")?;
        self.quietly(&["commit -a -m Widen"])?;
        self.show("push --quiet", false)?;

        self.narrate("A reviewer sees the same change, and signs it.")?;
        self.show("trustline approve -m releases --yes --key ../reviewer-key", true)?;
        self.quietly(&["commit -a --amend --no-edit"])?;
        self.show("push", true)?;

        self.narrate("The evidence is signed into a Git note.")?;
        self.show("trustline attest", true)?;
        self.show("trustline sync", true)?;

        self.narrate("An auditor, with a fresh clone and only the pin, verifies it offline.")?;
        let pin = self.git("trustline pin", true)?;
        self.quietly(&["clone ../origin.git ../auditor"])?;
        self.here = self.top.join("auditor");
        self.show("trustline sync", true)?;
        self.show(&format!("trustline verify --pin {}", pin.trim()), true)
    }

    fn narrate(&mut self, text: &str) -> Result<()> {
        self.console.print(&format!("\n{DIM}# {text}{DIM:#}\n"))
    }

    fn show(&mut self, command: &str, succeeds: bool) -> Result<()> {
        let output = self.git(command, succeeds)?;
        self.console.print(&format!("{BOLD}$ git {command}{BOLD:#}\n{output}"))
    }

    fn quietly(&self, commands: &[&str]) -> Result<()> {
        commands.iter().try_for_each(|command| self.git(command, true).map(drop))
    }

    fn git(&self, command: &str, succeeds: bool) -> Result<String> {
        match self.git.git(&self.here, &command.split(' ').collect::<Vec<_>>())? {
            (succeeded, output) if succeeded == succeeds => Ok(output),
            (_, output) => Err(Problem::new(format!("`git {command}` did not go as it should: {output}")).into()),
        }
    }
}

fn write(path: &Path, content: &str) -> Result<()> {
    let written = std::fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| std::fs::write(path, content));
    Ok(written.map_err(|cause| Problem::io("write", path, &cause))?)
}
