//! What a server says outside the protocol, on its way to the operator.

use std::io::{BufReader, Read};
use std::sync::mpsc;
use std::thread::JoinHandle;

use crate::redact::Redactor;
use crate::rpc::{Line, LineReader};
use crate::text::inert;

use super::threads::Say;

const LONGEST_LINE: usize = 1 << 16;
const MOST_QUEUED_LINES: usize = 256;
const LONGEST_STRAY_LINE_SHOWN: usize = 200;

enum Remark {
    Stderr(String),
    Stray(String),
}

/// Nobody may be reading the broker's stderr, so one thread does all the waiting for it.
#[derive(Clone)]
pub(super) struct Remarks(mpsc::SyncSender<Remark>);

impl Remarks {
    /// The thread ends when every clone has been dropped, and all has been said.
    pub fn start(server: &str, secrets: &[String], say: Say) -> (Self, JoinHandle<()>) {
        let (sender, remarks) = mpsc::sync_channel(MOST_QUEUED_LINES);
        let (server, redactor) = (server.to_owned(), Redactor::default().also_hiding(secrets));
        let worded = move |remark| match remark {
            Remark::Stderr(line) => format!("{server}: {}", redactor.text(&line)),
            Remark::Stray(line) => {
                let line = redactor.text(&line);
                let shown = &line[..line.floor_char_boundary(LONGEST_STRAY_LINE_SHOWN)];
                let cut = if shown.len() < line.len() { "…" } else { "" };
                format!("warning: dropped a stray line on the stdout of `{server}`: {shown}{cut}")
            }
        };
        (Self(sender), std::thread::spawn(move || remarks.into_iter().for_each(|it| say(&inert(&worded(it))))))
    }

    /// Repeats the server's stderr line by line, so that no credential can be split across two writes.
    pub fn relay(&self, stderr: impl Read) {
        let mut lines = LineReader::new(BufReader::new(stderr), LONGEST_LINE);
        while let Ok(Some((_, line))) = lines.read() {
            let _ = self.0.send(Remark::Stderr(text(line)));
        }
    }

    /// Reports a line on the server's stdout that is no message, unless that would mean waiting.
    pub fn stray(&self, line: &[u8]) {
        let line = if line.len() > LONGEST_LINE { Line::TooLong } else { Line::Whole(line) };
        let _ = self.0.try_send(Remark::Stray(text(line)));
    }
}

fn text(line: Line<'_>) -> String {
    match line {
        Line::Whole(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        Line::TooLong => "(a very long line)".to_owned(),
    }
}
