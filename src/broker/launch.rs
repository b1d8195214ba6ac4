//! Sets up a server's command so that nothing an agent can edit decides which code runs.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::formats::registry::{Server, StartIn};
use crate::git::{FileKind, Repo};
use crate::problem::{Problem, Result};
use crate::scratch::Scratch;

use super::authority::Accepted;
use super::credentials::spellings;
use super::home::{self, Home, is_within};
use super::process::{self, Processes};
use super::settings::BrokerSettings;

/// In a command, the project's directory, for data that the server reads or writes there.
pub(super) const PROJECT: &str = "{project}";

/// What any program needs. `PATH` is passed too, without what an agent could write to.
const INHERITED: &[&str] = &[
    "HOME",
    "LANG",
    "LC_ALL",
    "TZ",
    "TMPDIR",
    "USERPROFILE",
    "SYSTEMROOT",
    "APPDATA",
    "LOCALAPPDATA",
    "PATHEXT",
    "COMSPEC",
    "PROGRAMFILES",
    "TEMP",
];

/// A server that is ready to start.
pub(super) struct Launch {
    pub command: Command,
    /// What to scrub from all that it sends.
    pub secrets: Vec<String>,
    /// Holds the trusted copy of its code for as long as it runs.
    pub scratch: Option<Scratch>,
}

/// Copies the accepted commit's artifacts to a new directory, under `code`, beside an empty one called `start`.
pub(super) fn export(home: &Home, repo: &Repo, accepted: &Accepted) -> Result<Scratch> {
    let folder = home.folder("running")?;
    let failed = |cause| Problem::io("write", &folder, &cause).remedy("free some space");
    let scratch = Scratch::new_in(&folder, ".tmp").map_err(failed)?;
    std::fs::create_dir(scratch.path().join("start")).map_err(failed)?;
    for (path, file) in accepted.state.whole_artifacts() {
        if !Path::new(path).components().all(|part| matches!(part, std::path::Component::Normal(_))) {
            return Err(Problem::new(format!("the artifact `{path}` cannot be copied")).into());
        }
        let copy = scratch.path().join("code").join(path);
        repo.with_blob(file.id, |bytes| write_read_only(&copy, bytes, file.kind == FileKind::Executable))?
            .map_err(failed)?;
    }
    Ok(scratch)
}

#[cfg_attr(not(unix), expect(unused_variables, reason = "only Unix has an executable bit"))]
fn write_read_only(path: &Path, bytes: &[u8], executable: bool) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    let mut options = home::private_file();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if executable { 0o500 } else { 0o400 });
    std::io::Write::write_all(&mut options.create_new(true).open(path)?, bytes)
}

impl Launch {
    /// The pinned command, on the code in `scratch`. Credentials are read last, once nothing else can fail.
    pub fn trusted(server: &Server, project: &Path, scratch: Scratch, settings: &BrokerSettings) -> Result<Self> {
        let (code, empty) = (scratch.path().join("code"), scratch.path().join("start"));
        let words = server.command.iter().enumerate().map(|(at, word)| resolved(word, at == 0, project, &code));
        let words = words.collect::<Result<Vec<_>>>()?;
        let search_path = search_path(project);
        let confined = |mut command: Command| {
            let names = INHERITED.iter().copied().chain(settings.pass_environment.iter().map(String::as_str));
            command.env_clear().envs(names.filter_map(|name| Some((name, std::env::var_os(name)?))));
            command.env("PATH", &search_path).current_dir(&empty);
            command
        };
        let mut command = confined(server_command(&words, &search_path)?);
        if server.start_in == StartIn::Project {
            command.current_dir(project);
        }
        let credentials: Vec<_> = settings.credentials.iter().filter(|one| one.server == server.name).collect();
        credentials.iter().try_for_each(|credential| credential.require_bound_to(server))?;
        let mut secrets = Vec::new();
        for credential in credentials {
            let program = |name: &str| confined(Command::new(process::program(name, &search_path)));
            let value = credential.read(project, settings.timeout, program)?;
            secrets.extend(spellings(&value));
            command.env(&credential.variable, value);
        }
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Ok(Self { command, secrets, scratch: Some(scratch) })
    }
}

/// The command that starts the program and arguments in `words` as a server.
pub(super) fn server_command(words: &[String], search_path: &OsStr) -> Result<Command> {
    let program = process::program(words.first().map_or("", String::as_str), search_path);
    let mut command = Processes::command(&program).map_err(|cause| Problem::io("start", &program, &cause))?;
    command.args(words.iter().skip(1));
    Ok(command)
}

/// An option with its `=`, if the word is one, and the rest.
pub(super) fn split_option(word: &str) -> (&str, &str) {
    word.split_at(word.find('=').map_or(0, |at| at + 1))
}

/// A word that names an artifact names its trusted copy. No other file of the working tree may be named.
fn resolved(word: &str, is_program: bool, project: &Path, code: &Path) -> Result<String> {
    if word.contains(PROJECT) && !is_program {
        return Ok(word.replace(PROJECT, &project.to_string_lossy()));
    }
    for (option, name) in [("", word), split_option(word)] {
        let is_inner = Path::new(name).is_relative() && !name.split(['/', '\\']).any(|part| part == "..");
        // A bare program name is looked up in `PATH`, whatever files there are.
        let is_path = !is_program || name.contains(['/', '\\']);
        if is_path && is_inner && code.join(name).is_file() {
            return Ok(format!("{option}{}", code.join(name).display()));
        }
        let in_tree = project.join(name);
        let is_editable = in_tree.is_file() && is_within(&in_tree, project);
        if is_path && (is_editable || (is_program && Path::new(word).is_relative())) {
            let problem = Problem::new(format!("the server's command names `{name}`, which no trusted commit holds"));
            let remedy =
                format!("commit it and have it approved, or install it elsewhere; for data, write `{PROJECT}/{name}`");
            return Err(problem.remedy(remedy).into());
        }
    }
    Ok(word.to_owned())
}

fn search_path(project: &Path) -> OsString {
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let safe = |directory: &PathBuf| directory.is_absolute() && !is_within(directory, project);
    std::env::join_paths(std::env::split_paths(&inherited).filter(safe)).unwrap_or_default()
}
