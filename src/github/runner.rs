//! What a job's runner tells a step, and the files through which a step answers.

use std::fs::OpenOptions;
use std::io::Write as _;
use std::path::Path;

use base64::Engine as _;

use crate::git::Repo;
use crate::problem::{Problem, Result};

use super::Api;

/// The value of `GITHUB_NAME`, unless it is empty.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(format!("GITHUB_{name}")).ok().filter(|value| !value.is_empty())
}

/// Adds to the job summary, where there is one. `markdown` is told how many bytes the step has written already.
pub fn add_summary(markdown: impl FnOnce(usize) -> String) -> Result<()> {
    append("STEP_SUMMARY", markdown)
}

/// Sets the step's outputs. The values are the tool's own words and digests, of one line each.
pub fn set_outputs(outputs: &[(&str, String)]) -> Result<()> {
    append("OUTPUT", |_| outputs.iter().map(|(name, value)| format!("{name}={value}\n")).collect())
}

fn append(name: &str, text: impl FnOnce(usize) -> String) -> Result<()> {
    let Some(path) = variable(name) else { return Ok(()) };
    let written = OpenOptions::new().create(true).append(true).open(&path).and_then(|mut file| {
        let held = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
        file.write_all(text(held).as_bytes())
    });
    Ok(written.map_err(|cause| Problem::io("write", Path::new(&path), &cause))?)
}

/// The repository in the workspace. Git shows the job's token to GitHub, and to no other server.
pub fn workspace() -> Result<Repo> {
    let unchecked = |error: crate::problem::Error| error.problems()[0].clone().remedy("run `actions/checkout` first");
    let mut repo = Repo::from_env().map_err(unchecked)?;
    if let Some((server, token)) = variable("SERVER_URL").zip(variable("TOKEN")) {
        let credentials = base64::engine::general_purpose::STANDARD.encode(format!("x-access-token:{token}"));
        repo.send_header(&server, &format!("Authorization: Basic {credentials}"));
    }
    Ok(repo)
}

/// The API, if the step has a token for it.
pub fn api() -> Option<Api> {
    Some(Api { root: variable("API_URL")?, repository: variable("REPOSITORY")?, token: variable("TOKEN")? })
}

/// The page of this run, which has the job summary.
pub fn run_page() -> Option<String> {
    Some(format!("{}/{}/actions/runs/{}", variable("SERVER_URL")?, variable("REPOSITORY")?, variable("RUN_ID")?))
}
