//! Starting and ending a server, together with whatever it starts: `npx` and `uvx` are only launchers.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Mutex;

use super::pipes;
use super::threads::lock;

/// A server's processes. On Unix they run under a [keeper](super::keeper), which is this program once more.
pub(super) struct Processes {
    child: Mutex<Child>,
    #[cfg(unix)]
    lifeline: std::os::unix::net::UnixStream,
}

pub(super) struct Streams {
    pub input: File,
    pub output: ChildStdout,
    pub stderr: Box<dyn Read + Send>,
}

impl Processes {
    /// A command for [`Self::start`], to which the server's arguments and environment can be added.
    #[cfg(unix)]
    pub fn command(program: &Path) -> io::Result<Command> {
        use std::os::unix::process::CommandExt as _;

        // This names the very program that is running, even if its file has been replaced since.
        let own = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let mut command = Command::new(own);
        // In a group of its own, the keeper survives a client that kills the broker's group.
        command.arg0(env!("CARGO_PKG_NAME")).args(["broker", "--keep", "--"]).arg(program).process_group(0);
        Ok(command)
    }

    #[cfg(not(unix))]
    pub fn command(program: &Path) -> io::Result<Command> {
        Ok(Command::new(program))
    }

    #[cfg(unix)]
    pub fn start(command: &mut Command) -> io::Result<(Self, Streams)> {
        use std::io::BufRead as _;

        let (lifeline, far_end) = std::os::unix::net::UnixStream::pair()?;
        let spawned = spawn(command.stderr(std::os::fd::OwnedFd::from(far_end)));
        // The command would otherwise keep the far end open.
        command.stderr(Stdio::null());
        let ((mut child, input, output), mut fault) = (spawned?, String::new());
        let mut stderr = io::BufReader::new(lifeline.try_clone()?);
        stderr.read_line(&mut fault)?;
        if fault != "\n" {
            drop((stderr, lifeline));
            child.wait()?;
            return Err(io::Error::other(fault.trim_end()));
        }
        Ok((Self { child: Mutex::new(child), lifeline }, Streams { input, output, stderr: Box::new(stderr) }))
    }

    #[cfg(not(unix))]
    pub fn start(command: &mut Command) -> io::Result<(Self, Streams)> {
        let (mut child, input, output) = spawn(command.stderr(Stdio::piped()))?;
        let stderr = Box::new(child.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?);
        Ok((Self { child: Mutex::new(child) }, Streams { input, output, stderr }))
    }

    pub fn have_ended(&self) -> bool {
        !matches!(lock(&self.child).try_wait(), Ok(None))
    }

    /// Has them all ended, without waiting for that.
    #[cfg(unix)]
    pub fn end(&self) {
        let _ = self.lifeline.shutdown(std::net::Shutdown::Write);
    }

    #[cfg(not(unix))]
    pub fn end(&self) {
        let mut child = lock(&self.child);
        if let (Ok(None), Some(system)) = (child.try_wait(), std::env::var_os("SYSTEMROOT")) {
            let mut taskkill = Command::new(Path::new(&system).join("System32").join("taskkill.exe"));
            let _ = taskkill.args(["/T", "/F", "/PID", &child.id().to_string()]).output();
        }
        let _ = child.kill();
    }
}

fn spawn(command: &mut Command) -> io::Result<(Child, File, ChildStdout)> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    pipes::widen(&output);
    Ok((child, pipes::duplicate(&input)?, output))
}

/// What to start for the program `name`. Windows looks only for `NAME.exe` by itself, and `npx` is `npx.cmd`.
pub(super) fn program(name: &str, search_path: &OsStr) -> PathBuf {
    let extensions: &[&str] = if cfg!(windows) { &["com", "exe", "bat", "cmd"] } else { &[] };
    with_extension(name, search_path, extensions).unwrap_or_else(|| name.into())
}

fn with_extension(name: &str, search_path: &OsStr, extensions: &[&str]) -> Option<PathBuf> {
    let places = match name.contains(['/', '\\']) {
        true => vec![PathBuf::from(name)],
        false => std::env::split_paths(search_path).filter(|it| it.is_absolute()).map(|it| it.join(name)).collect(),
    };
    let files =
        places.iter().flat_map(|place| extensions.iter().map(|extension| place.with_added_extension(extension)));
    files.into_iter().find(|file| file.is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_launcher_is_found_by_its_extension_and_not_as_the_shell_script_beside_it() {
        let (first, second) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        for file in [first.path().join("npx"), first.path().join("npx.cmd"), second.path().join("npx.exe")] {
            std::fs::write(file, "").unwrap();
        }
        let search_path = std::env::join_paths([first.path(), second.path()]).unwrap();
        let found = |name: &str| with_extension(name, &search_path, &["exe", "cmd"]);
        assert_eq!(found("npx"), Some(first.path().join("npx.cmd")));
        assert_eq!(found(second.path().join("npx").to_str().unwrap()), Some(second.path().join("npx.exe")));
        assert_eq!(found("uvx"), None);
    }
}
