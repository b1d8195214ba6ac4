//! The two requests to ssh-agent that signing needs.

use std::io::{self, Read, Write};

use super::PublicKey;

const LIST_KEYS: u8 = 11;
const KEYS: u8 = 12;
const SIGN: u8 = 13;
const SIGNATURE: u8 = 14;
const MAX_REPLY: u32 = 256 << 10;

/// Whether an agent is running and has this key.
pub fn holds(key: &PublicKey) -> bool {
    let (Ok(reply), Ok(wanted)) = (request(&[LIST_KEYS]), key.openssh().to_bytes()) else { return false };
    let Some(mut rest) = reply.strip_prefix(&[KEYS]).and_then(|reply| reply.get(4..)) else { return false };
    // Keys alternate with their comments.
    std::iter::from_fn(|| take_field(&mut rest)).step_by(2).any(|key| key == wanted)
}

/// The signature's 64 bytes, followed by the flags and the counter that a FIDO token adds.
pub fn sign(key: &PublicKey, message: &[u8]) -> io::Result<Vec<u8>> {
    let key = key.openssh().to_bytes().map_err(io::Error::other)?;
    let no_flags = [0; 4];
    let reply = request(&[&[SIGN][..], &field(&key)?, &field(message)?, &no_flags].concat())?;
    let signature = || {
        let mut algorithm_and_bytes = take_field(&mut reply.strip_prefix(&[SIGNATURE])?)?;
        take_field(&mut algorithm_and_bytes)?;
        Some([take_field(&mut algorithm_and_bytes)?, algorithm_and_bytes].concat())
    };
    signature().ok_or_else(|| io::Error::other("it refused"))
}

fn request(body: &[u8]) -> io::Result<Vec<u8>> {
    let mut agent = connect()?;
    agent.write_all(&field(body)?)?;
    let mut length = [0; 4];
    agent.read_exact(&mut length)?;
    let mut reply = Vec::new();
    agent.take(u32::from_be_bytes(length).min(MAX_REPLY).into()).read_to_end(&mut reply)?;
    Ok(reply)
}

fn field(bytes: &[u8]) -> io::Result<Vec<u8>> {
    Ok([&u32::try_from(bytes.len()).map_err(io::Error::other)?.to_be_bytes(), bytes].concat())
}

fn take_field<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (length, after) = rest.split_first_chunk()?;
    let (field, after) = after.split_at_checked(u32::from_be_bytes(*length).try_into().ok()?)?;
    *rest = after;
    Some(field)
}

#[cfg(unix)]
fn connect() -> io::Result<impl Read + Write> {
    std::os::unix::net::UnixStream::connect(std::env::var_os("SSH_AUTH_SOCK").ok_or(io::ErrorKind::NotFound)?)
}

#[cfg(not(unix))]
fn connect() -> io::Result<impl Read + Write> {
    std::fs::File::options().read(true).write(true).open(r"\\.\pipe\openssh-ssh-agent")
}
