//! A scratch directory in which `git` and `git trustline` run, cut off from the user's settings.

use std::ffi::OsStr;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_git-trustline");

/// A directory inside a sandbox that is deleted when its last `Dir` is dropped.
#[derive(Clone)]
pub struct Dir {
    sandbox: Arc<TempDir>,
    pub path: PathBuf,
}

/// A finished process.
#[derive(Debug)]
pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Dir {
    /// An empty directory in a new sandbox.
    pub fn new() -> Self {
        let sandbox = Arc::new(TempDir::new().unwrap());
        let root = Self { path: sandbox.path().to_owned(), sandbox };
        root.beside("home")
            .write(".gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n");
        root.beside("work")
    }

    /// An empty repository in a new sandbox.
    pub fn repository() -> Self {
        let dir = Self::new();
        dir.git(&["init", "-q"]).ok();
        dir
    }

    /// Another directory of the same sandbox, created if need be.
    pub fn beside(&self, name: &str) -> Self {
        let path = self.sandbox.path().join(name);
        std::fs::create_dir_all(&path).unwrap();
        Self { sandbox: self.sandbox.clone(), path }
    }

    pub fn write(&self, file: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path.join(file);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    pub fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.path.join(file)).unwrap_or_else(|cause| panic!("{file}: {cause}"))
    }

    /// Commits the whole working tree and returns the commit's id.
    pub fn commit(&self, message: &str) -> String {
        self.git(&["add", "-A"]).ok();
        self.git(&["commit", "-q", "--allow-empty", "-m", message]).ok();
        self.git(&["rev-parse", "HEAD"]).ok().stdout.trim().to_owned()
    }

    /// A command that runs here, with the binary under test first on `PATH`.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        let inherited = ["GIT_", "GITHUB_", "SSH_", "XDG_", "CLICOLOR", "NO_COLOR", "PAGER"];
        for (name, _) in std::env::vars_os()
            .filter(|(name, _)| inherited.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)))
        {
            command.env_remove(name);
        }
        let search = std::env::var_os("PATH").unwrap();
        let search =
            std::iter::once(Path::new(BINARY).parent().unwrap().to_owned()).chain(std::env::split_paths(&search));
        let home = self.sandbox.path().join("home");
        command.current_dir(&self.path).env("PATH", std::env::join_paths(search).unwrap());
        command.env("HOME", &home).env("USERPROFILE", &home).env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    pub fn git(&self, arguments: &[&str]) -> Run {
        Run::of(self.command("git").args(arguments), b"")
    }

    pub fn trustline(&self, arguments: &[&str]) -> Run {
        Run::of(self.command(BINARY).args(arguments), b"")
    }
}

impl Run {
    /// Runs `command` to its end with `input` on stdin.
    pub fn of(command: &mut Command, input: &[u8]) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            // A process may rightly exit before it has read everything.
            scope.spawn(move || stdin.write_all(input).ok());
            child.wait_with_output().unwrap()
        });
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n--- stdout\n{}--- stderr\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Asserts that stdout or stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in\n--- stdout\n{}--- stderr\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|cause| panic!("{cause}:\n{}{}", self.stdout, self.stderr))
    }
}
