//! The broker under an account of its own: callers connect to a socket, and the kernel says who they are.

use std::fs;
use std::io::{self, BufRead as _, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::fs::{FileTypeExt as _, PermissionsExt as _};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use serde_json::Value;

use crate::problem::{Problem, Result};
use crate::text::inert;

use super::client::Client;
use super::pipes::{self, copy};
use super::serve::{SHARED_USER, admit};
use super::session::Session;
use super::settings::BrokerSettings;
use super::terms::Broker;
use super::wire::NOT_ADMITTED;

const MOST_CONNECTIONS: usize = 64;

/// Serves each admitted caller on a thread, with a server of its own, until the process is ended.
pub fn listen(broker: &Broker, path: &Path) -> Result<()> {
    let failed =
        |cause| Problem::io("listen on", path, &cause).remedy("use a short path in a directory that the broker owns");
    let is_socket = fs::symlink_metadata(path).is_ok_and(|metadata| metadata.file_type().is_socket());
    if is_socket && UnixStream::connect(path).is_err() {
        fs::remove_file(path).map_err(failed)?;
    }
    let listener = UnixListener::bind(path).map_err(failed)?;
    // Anyone may knock: the uid decides.
    fs::set_permissions(path, fs::Permissions::from_mode(0o666)).map_err(failed)?;
    if BrokerSettings::read(&broker.home)?.allow_uids.is_empty() {
        let settings = BrokerSettings::path(&broker.home);
        (broker.say)(&inert(&format!("warning: nobody is admitted until `{}` has `allow_uids`", settings.display())));
    }
    (broker.say)(&inert(&format!("listening on {}", path.display())));
    let open = AtomicUsize::new(0);
    std::thread::scope(|scope| {
        for stream in listener.incoming().flatten() {
            let (open, is_full) = (&open, open.load(Ordering::SeqCst) >= MOST_CONNECTIONS);
            match session(broker, &stream, is_full) {
                Ok(session) => {
                    open.fetch_add(1, Ordering::SeqCst);
                    scope.spawn(move || {
                        session
                            .run(BufReader::new(&stream))
                            .unwrap_or_else(|error| (broker.say)(&format!("error: {error}")));
                        let _ = stream.shutdown(Shutdown::Both);
                        open.fetch_sub(1, Ordering::SeqCst);
                    });
                }
                Err(error) => {
                    (broker.say)(&format!("refused a connection: {error}"));
                    let why = if is_full {
                        "the broker has too many connections"
                    } else {
                        "the broker does not admit this user"
                    };
                    let _ = client(&stream).inspect(|client| client.fail(&Value::Null, NOT_ADMITTED, why));
                }
            }
        }
    });
    Ok(())
}

fn session<'b>(broker: &'b Broker, stream: &UnixStream, is_full: bool) -> Result<Session<'b>> {
    let unusable = |cause| Problem::new(format!("cannot use the connection: {cause}"));
    let uid = peer_uid(stream).map_err(unusable)?;
    admit(broker, uid)?;
    if is_full {
        return Err(Problem::new(format!("{MOST_CONNECTIONS} connections are open already")).into());
    }
    if uid == nix::unistd::geteuid().as_raw() {
        (broker.say)(SHARED_USER);
    }
    Session::new(broker, client(stream).map_err(unusable)?, Some(uid))
}

fn client(stream: &UnixStream) -> io::Result<Client> {
    Ok(Client::new(pipes::duplicate(stream)?, pipes::duplicate(stream)?))
}

#[cfg(any(target_os = "linux", target_os = "android"))]
fn peer_uid(stream: &UnixStream) -> io::Result<u32> {
    Ok(nix::sys::socket::getsockopt(stream, nix::sys::socket::sockopt::PeerCredentials)?.uid())
}

#[cfg(not(any(target_os = "linux", target_os = "android")))]
fn peer_uid(stream: &UnixStream) -> io::Result<u32> {
    Ok(nix::unistd::getpeereid(stream)?.0.as_raw())
}

/// The agent's end: copies `input` to the broker at `path`, and its answers to `output`.
pub fn connect(path: &Path, mut input: impl Read + Send + 'static, mut output: impl Write) -> Result<()> {
    let failed = |cause| Problem::io("connect to", path, &cause).remedy("start the broker with `--listen`");
    let stream = UnixStream::connect(path).map_err(failed)?;
    let (mut requests, finished) = (stream.try_clone().map_err(failed)?, Arc::new(AtomicBool::new(false)));
    let input_ended = finished.clone();
    std::thread::spawn(move || {
        input_ended.store(copy(&mut input, &mut requests).is_ok(), Ordering::SeqCst);
        requests.shutdown(Shutdown::Write)
    });
    let (mut answers, mut line, mut last) = (BufReader::with_capacity(1 << 16, stream), Vec::new(), Vec::new());
    while answers.read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
        if output.write_all(&line).and_then(|()| output.flush()).is_err() {
            return Ok(());
        }
        last = std::mem::take(&mut line);
    }
    let last: Value = serde_json::from_slice(&last).unwrap_or_default();
    let why = match last["error"]["message"].as_str().filter(|_| last["error"]["code"] == NOT_ADMITTED) {
        Some(refusal) => refusal,
        None if finished.load(Ordering::SeqCst) => return Ok(()),
        None => "the broker closed the connection",
    };
    Err(Problem::new(why).remedy("ask the broker's operator, who can see why").into())
}
