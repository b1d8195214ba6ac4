//! Starting and ending a child, together with whatever it starts: `npx` and `uvx` are only launchers.

use std::io;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

pub(super) const PIPE_BYTES: usize = 256 << 10;

/// Starts `command` in a process group of its own, with all three streams piped.
pub(super) fn start(command: &mut Command) -> io::Result<Child> {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    child.stdout.iter().for_each(widen);
    Ok(child)
}

/// Lets a pipe take a large result in one go, where the system allows that.
#[cfg(target_os = "linux")]
pub fn widen(pipe: &impl std::os::fd::AsFd) {
    let _ = nix::fcntl::fcntl(pipe, nix::fcntl::F_SETPIPE_SZ(PIPE_BYTES as i32));
}

#[cfg(not(target_os = "linux"))]
pub fn widen<T>(_: &T) {}

/// Gives the child `grace` to exit, and then kills it and its group. None if it had to be killed.
pub(super) fn end(child: &mut Child, grace: Duration) -> Option<ExitStatus> {
    let started = Instant::now();
    loop {
        match child.try_wait() {
            Ok(Some(status)) => return Some(status),
            Ok(None) if started.elapsed() < grace => std::thread::sleep(Duration::from_millis(2)),
            _ => break,
        }
    }
    // The child has not been reaped, so its id cannot have gone to another group.
    #[cfg(unix)]
    let _ = nix::sys::signal::killpg(nix::unistd::Pid::from_raw(child.id().cast_signed()), nix::sys::signal::SIGKILL);
    let _ = child.kill().and_then(|()| child.wait());
    None
}
