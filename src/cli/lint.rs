//! `lint`: rules that do nothing, or more than they seem to.

use std::path::{Path, PathBuf};

use crate::finding::{Finding, Severity};
use crate::formats;
use crate::git::Repo;
use crate::input::read_file;
use crate::problem::{Problem, Result};
use crate::report::Report;
use crate::review::{Loader, lint};

use super::Answer;
use super::console::Console;
use super::policy_file::{FormatOption, registry_for};
use super::report_format::ReportFormat;

#[derive(clap::Args)]
#[command(after_help = "Exits 1 if it finds an error or a warning; notes alone give 0. It needs no `init`.

Examples:
  git trustline lint
  git trustline lint --as claude ~/Downloads/settings.json
  git trustline lint --ignore untested-deny --format sarif")]
pub struct Lint {
    /// Policy files [default: all in the working tree]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    read_as: FormatOption,
    /// Leave out the findings with these codes
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    ignore: Vec<String>,
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

impl Lint {
    pub fn run(self, console: &mut Console) -> Result<Answer> {
        if self.files.is_empty() && self.read_as.format()?.is_some() {
            return Err(Problem::new("`--as` is the format of the files that you name").remedy("name a file").into());
        }
        let by_file = match self.files.is_empty() {
            true => working_tree()?,
            false => self.files.iter().map(|file| self.named(file)).collect::<Result<_>>()?,
        };
        let mut findings = by_file.concat();
        findings.retain(|finding| !self.ignore.iter().any(|code| code == finding.code.name()));
        let answer = Answer::fine_if(findings.iter().all(|finding| finding.severity == Severity::Notice));
        self.format.print(console, &Report::of_lint(findings, by_file.len()))?;
        Ok(answer)
    }

    fn named(&self, file: &Path) -> Result<Vec<Finding>> {
        let (registry, bytes) = (registry_for(file)?, read_file(file)?);
        let mut document = formats::load_read(file, &bytes, self.read_as.format()?, &registry.labels())?;
        let shown = document.path.clone();
        // Fixtures know a policy by its path from the top of its repository.
        let mut state = None;
        if let Some((repo, path)) = document.format.is_trustline().then(|| repository_of(file)).flatten() {
            let found = Loader::new(&repo).working_tree()?;
            if found.problems.is_empty() && found.policies.contains_key(&path) {
                (state, document.path) = (Some(found), path);
            }
        }
        let findings = lint(&document, &String::from_utf8_lossy(&bytes), &registry, state.as_deref());
        Ok(findings.into_iter().map(|finding| Finding { path: Some(shown.clone()), ..finding }).collect())
    }
}

fn working_tree() -> Result<Vec<Vec<Finding>>> {
    let repo = Repo::from_env()?;
    let state = Loader::new(&repo).working_tree()?;
    state.require_valid()?;
    let registry = state.registry();
    let files = state.policies.iter().map(|(path, document)| Ok((document, state.text_of(&repo, path)?)));
    let files = files.collect::<Result<Vec<_>>>()?;
    let mut by_file = crate::cores::map(&files, |(document, text)| lint(document, text, &registry, Some(&state)));
    if let Some(last) = by_file.last_mut() {
        last.extend(state.idle_fixtures());
    }
    Ok(by_file)
}

/// The repository that holds `file`, and the file's path in it.
fn repository_of(file: &Path) -> Option<(Repo, String)> {
    let file = file.canonicalize().ok()?;
    let repo = Repo::open(file.parent()?).ok()?;
    let inside = file.strip_prefix(repo.work_tree()?.canonicalize().ok()?).ok()?;
    let path = inside.to_str()?.replace(std::path::MAIN_SEPARATOR, "/");
    Some((repo, path))
}
