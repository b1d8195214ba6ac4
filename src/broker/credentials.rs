//! Credentials: read only to start a server, and scrubbed from everything that comes back.

use std::io::Read as _;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::formats::registry::Server;
use crate::input::{self, MAX_FILE_BYTES};
use crate::problem::{Problem, Result};

use super::home::{self, is_within};
use super::threads::happens_within;

/// A part of a credential, or an encoding of one, that is shorter than this could be any text.
const SHORTEST_FRAGMENT: usize = 8;

const RESERVED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Where a credential comes from and who gets it. It never holds the value.
#[derive(Clone, Debug)]
pub(super) struct Credential {
    pub server: String,
    /// A change to the registry cannot hand the credential to another program.
    pub server_command: Vec<String>,
    pub variable: String,
    pub source: CredentialSource,
}

#[derive(Clone, Debug)]
pub(super) enum CredentialSource {
    File(PathBuf),
    Command(Vec<String>),
}

impl Credential {
    pub fn require_bound_to(&self, server: &Server) -> Result<()> {
        if self.server_command == server.command {
            return Ok(());
        }
        let problem = Problem::new(format!("`{}` is bound to another command than the registry's", self.variable));
        Err(problem
            .remedy("if the new command should have it, update `server_command` in the broker's settings")
            .into())
    }

    /// Reads the value. `program` sets up the command that prints it. No error repeats any of its output.
    pub fn read(&self, project: &Path, timeout: Duration, program: impl Fn(&str) -> Command) -> Result<String> {
        let is_editable = |path: &Path| path.is_absolute() && path.is_file() && is_within(path, project);
        let in_project = match &self.source {
            CredentialSource::File(path) => is_editable(path),
            CredentialSource::Command(words) => words.iter().any(|word| is_editable(Path::new(word))),
        };
        if in_project {
            let problem = Problem::new(format!("`{}` comes from a file inside the repository", self.variable));
            return Err(problem.remedy("move that to the broker's directory").into());
        }
        let bytes = match &self.source {
            CredentialSource::File(path) => {
                home::require_closed(path, 0o077, "others can read", "600")?;
                input::read_file(path)?
            }
            CredentialSource::Command(words) => {
                let output = words.split_first().and_then(|(first, rest)| output(program(first).args(rest), timeout));
                let failed = || Problem::new(format!("the command for `{}` failed or hung", self.variable));
                output.ok_or_else(|| failed().remedy("run it yourself, as the broker's user, to see why"))?
            }
        };
        let value = input::decode(&self.variable, &bytes)?.trim().to_owned();
        if value.is_empty() || value.contains('\0') {
            return Err(Problem::new(format!("`{}` is empty, or not text", self.variable))
                .remedy("store it again")
                .into());
        }
        Ok(value)
    }
}

fn output(command: &mut Command, timeout: Duration) -> Option<Vec<u8>> {
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let (stdout, (sender, printed)) = (child.stdout.take()?, mpsc::channel());
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        sender.send(stdout.take(MAX_FILE_BYTES as u64).read_to_end(&mut bytes).map(|_| bytes).ok()).ok()
    });
    let bytes = printed.recv_timeout(timeout).ok().flatten();
    if bytes.is_none() || !happens_within(timeout, || !matches!(child.try_wait(), Ok(None))) {
        let _ = child.kill();
    }
    child.wait().ok().filter(ExitStatus::success).and(bytes)
}

/// The ways in which a server is likely to repeat `value` by mistake, longest first.
pub(super) fn spellings(value: &str) -> Vec<String> {
    let quoted = serde_json::Value::from(value).to_string();
    let mut all =
        vec![quoted[1..quoted.len() - 1].to_owned(), utf8_percent_encode(value, RESERVED_IN_URLS).to_string()];
    all.extend(value.lines().map(|line| line.trim().to_owned()));
    // Inside a longer Base64 text, such as a Basic header, the value starts at one of three offsets.
    for bytes in (0..3).filter_map(|skipped| value.as_bytes().get(skipped..)) {
        all.extend([STANDARD_NO_PAD, URL_SAFE_NO_PAD].map(|engine| engine.encode(&bytes[..bytes.len() / 3 * 3])));
    }
    all.retain(|spelling| spelling.len() >= SHORTEST_FRAGMENT);
    all.push(value.to_owned());
    all.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
    all.dedup();
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encoded_copies_are_scrubbed_too() {
        let value = "some\"made/up+value";
        for echo in [
            serde_json::json!({"a": value}).to_string(),
            "?q=some%22made%2Fup%2Bvalue".to_owned(),
            STANDARD_NO_PAD.encode(format!("a:{value}")),
            STANDARD_NO_PAD.encode(format!("ab:{value}")),
            STANDARD_NO_PAD.encode(format!("abc:{value}")),
        ] {
            assert!(spellings(value).iter().any(|spelling| echo.contains(spelling)), "{echo}");
        }
    }
}
