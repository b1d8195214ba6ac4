//! The process between the broker and a server, which sees to it that nothing of the server outlives the broker.
//!
//! The keeper's stderr is a socket, the lifeline. Over it the keeper says whether the server has started, and repeats the
//! server's stderr. The broker writes nothing. When it closes its side, or dies in whatever way, the keeper ends the
//! server and all that the server has started.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read as _, Write as _};
use std::os::unix::process::CommandExt as _;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::wait::{WaitStatus, wait};
use nix::unistd::{self, Pid};

use super::pipes;
use super::threads::happens_within;

/// How long the server has between `SIGTERM` and `SIGKILL`.
const GRACE: Duration = Duration::from_millis(500);

/// Runs the program in `words` on this process's stdin and stdout, and returns once nothing of it is left.
pub fn keep(words: &[OsString]) -> io::Result<()> {
    let mut lifeline = pipes::duplicate(&io::stderr())?;
    let (mut from_broker, mut to_broker) = (lifeline.try_clone()?, lifeline.try_clone()?);
    let nothing = File::options().read(true).write(true).open("/dev/null")?;
    let mut server = match start(words) {
        Ok(server) => server,
        Err(cause) => return writeln!(lifeline, "{cause}"),
    };
    // From here on nothing may return early. A signal that is meant for every `git-trustline` must leave the keeper to
    // clear up, and only the server may hold its pipes open.
    let _ = SigSet::from_iter([Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP]).thread_block();
    let _ = unistd::dup2_stdin(&nothing).and(unistd::dup2_stdout(&nothing));
    let _ = writeln!(lifeline);

    let (leader, stderr) = (Pid::from_raw(server.id().cast_signed()), server.stderr.take());
    let relay = std::thread::spawn(move || stderr.map(|mut stderr| pipes::copy(&mut stderr, &mut to_broker)));
    let (on_hang_up, is_over) = mpsc::channel();
    let on_exit = on_hang_up.clone();
    std::thread::spawn(move || {
        let _ = from_broker.read(&mut [0]);
        on_hang_up.send(())
    });
    let reaper = std::thread::spawn(move || reap(leader, &on_exit));
    let _ = is_over.recv();

    let is_gone = || reaper.is_finished() && kill(group(leader), None).is_err();
    if !is_gone() {
        signal_all(leader, Signal::SIGTERM);
    }
    // A process may start another between the look at it and the signal.
    if !happens_within(GRACE, is_gone) {
        happens_within(GRACE * 2, || {
            signal_all(leader, Signal::SIGKILL);
            is_gone()
        });
    }
    happens_within(GRACE / 5, || relay.is_finished());
    Ok(())
}

fn start(words: &[OsString]) -> io::Result<Child> {
    // Orphans then become the keeper's children, even those that have left the server's process group.
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_child_subreaper(true);
    let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    Command::new(program).args(arguments).process_group(0).stderr(Stdio::piped()).spawn()
}

/// Collects the keeper's children, and reports when the server has failed or nothing of it is left. A launcher that
/// exits without a fault may have left the real server running.
fn reap(leader: Pid, is_over: &mpsc::Sender<()>) {
    while let Ok(status) = wait() {
        if status.pid() == Some(leader) && status != WaitStatus::Exited(leader, 0) {
            let _ = is_over.send(());
        }
    }
    if kill(group(leader), None).is_err() {
        let _ = is_over.send(());
    }
}

fn group(leader: Pid) -> Pid {
    Pid::from_raw(-leader.as_raw())
}

fn signal_all(leader: Pid, signal: Signal) {
    for process in descendants().filter(|found| !found.is_empty()).unwrap_or_else(|| vec![group(leader)]) {
        let _ = kill(process, signal);
    }
}

/// Every process below the keeper, where the system lists processes as Linux does.
fn descendants() -> Option<Vec<Pid>> {
    // In another namespace's list, the same numbers mean other processes.
    let own =
        fs::read_link("/proc/self").ok()?.to_str()?.parse().ok().filter(|own| Pid::from_raw(*own) == Pid::this())?;
    let mut children = BTreeMap::<i32, Vec<i32>>::new();
    for (process, parent) in fs::read_dir("/proc").ok()?.flatten().filter_map(|entry| with_parent(&entry)) {
        children.entry(parent).or_default().push(process);
    }
    let (mut found, mut next) = (children.remove(&own).unwrap_or_default(), 0);
    while let Some(process) = found.get(next) {
        found.extend(children.remove(process).unwrap_or_default());
        next += 1;
    }
    Some(found.into_iter().map(Pid::from_raw).collect())
}

fn with_parent(entry: &fs::DirEntry) -> Option<(i32, i32)> {
    let process = entry.file_name().to_str()?.parse().ok()?;
    let stat = fs::read(entry.path().join("stat")).ok()?;
    // The line is `ID (NAME) STATE PARENT …`, and a name can hold anything.
    let parent = String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()?;
    Some((process, parent))
}
