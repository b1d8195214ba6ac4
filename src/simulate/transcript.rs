//! Reads recorded traffic: JSON-RPC lines, or the requests in an audit bundle such as the broker's log.

use std::io::{self, BufRead};

use serde_json::{Map, Value};

use crate::audit::{BUNDLE_VERSION, Opening, read_bundle};
use crate::formats::registry::Refusal;
use crate::problem::{Problem, Result};
use crate::redact::REDACTED;
use crate::rpc::{Line, LineReader, MAX_LINE_BYTES, Message, Messages};

/// One recorded message.
pub struct Step<'a> {
    /// The line of the file; in a bundle, the entry's place, counted from 1.
    pub line: u32,
    pub message: Message,
    /// The server that it was sent to, if known.
    pub server: Option<&'a str>,
    /// Whether the broker found the tool changed. No replay could find that out again.
    pub tool_changed: bool,
    /// Only on the first entry of a broker's log.
    pub opening: Option<Opening>,
}

impl From<Message> for Step<'_> {
    fn from(message: Message) -> Self {
        Self { line: 0, message, server: None, tool_changed: false, opening: None }
    }
}

/// Hands each message of the file at `path` to `each`. With a `server`, the tool `NAME` is called `SERVER.NAME`.
///
/// Returns whether any of it looked like JSON.
pub fn read_transcript(
    path: &str,
    mut input: impl BufRead,
    server: Option<&str>,
    mut each: impl FnMut(Step<'_>) -> Result<()>,
) -> Result<bool> {
    let unreadable = |cause: io::Error| Problem::io("read", path.as_ref(), &cause).remedy("check the path");
    let start = input.fill_buf().map_err(unreadable)?;
    // Read as UTF-8, such a file is all errors, with its secrets spelled so that redaction misses them.
    if matches!(start, [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{', 0, ..] | [0, b'{', ..]) {
        return Err(Problem::new("the file is not UTF-8 text")
            .in_file(path)
            .at_line(1)
            .remedy("save it as UTF-8")
            .into());
    }
    if opens_a_bundle(start) {
        let mut stopped = Ok(());
        let read = read_bundle(input, |entry| {
            stopped = replay_entry(entry, server, &mut each);
            stopped.is_ok()
        });
        stopped?;
        let broken =
            |message| Problem::new(message).in_file(path).remedy("replay a log that `verify --bundle` accepts");
        return read.map_err(unreadable)?.map(|_| true).map_err(|fault| broken(fault.message).into());
    }
    // Each line would be an error, and redaction would not see a name on one line and its value on the next.
    if matches!(start, [b'[' | b'{', b'\n', b' ' | b'\t', ..] | [b'[' | b'{', b'\r', b'\n', b' ' | b'\t', ..]) {
        let problem = Problem::new("the JSON is spread over several lines").in_file(path).at_line(1);
        return Err(problem.remedy("put each message on one line, as `jq -c` does").into());
    }
    let (mut lines, mut in_private_key) = (LineReader::new(input, MAX_LINE_BYTES), false);
    let mut any_json = false;
    while let Some((line, mut text)) = lines.read().map_err(unreadable)? {
        any_json = any_json || starts_like_json(text);
        // The body of a key that was pasted in shows nothing of itself, line by line.
        if let Line::Whole(bytes) = text {
            in_private_key &= bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte));
            text = if in_private_key { Line::Whole(REDACTED.as_bytes()) } else { text };
            in_private_key |= bytes.ends_with(b"PRIVATE KEY-----") || bytes.starts_with(b"Private-Lines: ");
        }
        for message in Messages::read(text, server) {
            each(Step { line, server, ..message.into() })?;
        }
    }
    Ok(any_json)
}

/// TOML's `[table]` and `{ key = … }` do not, nor does a string by itself.
fn starts_like_json(line: Line<'_>) -> bool {
    let Line::Whole(line) = line else { return true };
    let first_of = |wanted: fn(&u8) -> bool| line.iter().copied().find(wanted);
    match line.first() {
        Some(b'{') => first_of(|byte| b"\":=".contains(byte)) != Some(b'='),
        Some(b'[') if !first_of(|byte| !b"[ \t".contains(byte)).is_some_and(|byte| byte.is_ascii_alphabetic()) => true,
        Some(b'"') => false,
        _ => crate::canonical::parse(line).is_ok(),
    }
}

fn opens_a_bundle(start: &[u8]) -> bool {
    let opening = format!(r#"{{"version":"{BUNDLE_VERSION}""#);
    start.iter().copied().filter(u8::is_ascii_graphic).take(opening.len()).eq(opening.bytes())
}

fn replay_entry(
    mut entry: Map<String, Value>,
    server: Option<&str>,
    each: &mut impl FnMut(Step<'_>) -> Result<()>,
) -> Result<()> {
    let request = entry.remove("request").unwrap_or_default();
    let entry = Value::Object(entry);
    let decision = &entry["decision"];
    let recorded = || decision["tool"].as_str()?.strip_suffix(request["params"]["name"].as_str()?)?.strip_suffix('.');
    let server = recorded().or(server);
    let line = entry["index"].as_u64().and_then(|index| u32::try_from(index + 1).ok()).unwrap_or(u32::MAX);
    let tool_changed = decision["reasonCodes"][0] == Refusal::Changed.code();
    let opening = (line == 1).then(|| Opening::from_message(&request)).flatten();
    each(Step { line, message: Message::new(request, server), server, tool_changed, opening })
}
