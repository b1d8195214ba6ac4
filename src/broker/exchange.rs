//! The requests that a server still owes an answer to, and the threads that wait on it.
//!
//! The server sees only ids that the broker gave out, so it can answer nothing that it was not asked.

use std::collections::BTreeMap;
use std::io::{BufReader, Read};
use std::process::{Child, ChildStdin};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::redact::Redactor;
use crate::rpc::{Fault, Line, LineReader, Message, Messages};
use crate::text::{grouped, inert};

use super::process;
use super::threads::{Say, lock};
use super::wire::{Asker, Client, INTERNAL_ERROR, Outgoing};

const TICK: Duration = Duration::from_millis(100);
const LONGEST_STDERR_LINE: usize = 1 << 16;

/// Who gets an answer.
pub(super) enum Waiter {
    Client(Asker),
    /// The broker itself. It gets the whole response, or why there is none.
    Broker(mpsc::Sender<Result<Value, String>>),
}

#[derive(Default)]
pub(super) struct Owed {
    /// Each with the time of its last sign of life.
    pub requests: BTreeMap<u64, (Waiter, Instant)>,
    pub last_id: u64,
    /// Why the server is no longer spoken to.
    pub closed: Option<String>,
    /// Whether anyone waits for [`Exchange::settled`]. Signalling it costs a system call.
    is_awaited: bool,
}

pub(super) struct Exchange {
    pub name: String,
    pub client: Client,
    pub secrets: Vec<String>,
    pub say: Say,
    pub child: Mutex<Child>,
    pub input: Mutex<Option<ChildStdin>>,
    pub owed: Mutex<Owed>,
    /// Signalled whenever nothing is owed any more.
    pub settled: Condvar,
    /// Whether the live definitions have to be compared with the pinned ones before the next call.
    pub tools_stale: AtomicBool,
}

impl Exchange {
    /// Gives out an id for a request, unless the server is gone.
    pub fn expect(&self, waiter: Option<Waiter>) -> Option<u64> {
        let mut owed = lock(&self.owed);
        if let Some(why) = owed.closed.clone() {
            drop(owed);
            waiter.into_iter().for_each(|waiter| self.abandon(&waiter, &why));
            return None;
        }
        owed.last_id += 1;
        let id = owed.last_id;
        owed.requests.extend(waiter.map(|waiter| (id, (waiter, Instant::now()))));
        Some(id)
    }

    /// Blocks while the server does not read, until [`Self::watch`] ends it.
    pub fn send(&self, message: &Outgoing) {
        let sent = lock(&self.input).as_mut().map(|input| message.write_to(input));
        if sent.is_some_and(|sent| sent.is_err()) {
            self.close("has exited");
        }
    }

    /// Ends the server, and answers all that it owed with an error. `why` completes "the server …".
    pub fn close(&self, why: &str) {
        let why = format!("the server `{}` {why}", self.name);
        let mut owed = lock(&self.owed);
        if owed.closed.is_some() {
            return;
        }
        owed.closed = Some(why.clone());
        process::end(&mut lock(&self.child), Duration::ZERO);
        for (waiter, _) in std::mem::take(&mut owed.requests).values() {
            self.abandon(waiter, &why);
        }
        self.settled.notify_all();
    }

    fn abandon(&self, waiter: &Waiter, why: &str) {
        match waiter {
            Waiter::Client(asker) => self.client.fail(&asker.id, INTERNAL_ERROR, why),
            Waiter::Broker(sender) => drop(sender.send(Err(why.to_owned()))),
        }
    }

    /// Waits until each request has its answer or its error.
    pub fn settle(&self) {
        let mut owed = lock(&self.owed);
        owed.is_awaited = true;
        drop(self.settled.wait_while(owed, |owed| !owed.requests.is_empty()).unwrap_or_else(PoisonError::into_inner));
    }

    /// Ends the server once a request has gone without a sign of life for `timeout`.
    pub fn watch(&self, timeout: Duration) {
        let mut blocked_since = None;
        while lock(&self.owed).closed.is_none() {
            // A write can block with nothing owed: a cancellation, or an answer to the server's own request.
            blocked_since = self.input.try_lock().is_err().then(|| blocked_since.unwrap_or_else(Instant::now));
            let oldest = lock(&self.owed).requests.values().map(|(_, since)| *since).chain(blocked_since).min();
            if oldest.is_some_and(|since| since.elapsed() > timeout) {
                self.close(&format!("did not answer within {} s", timeout.as_secs()));
            }
            std::thread::sleep(TICK);
        }
    }

    /// Passes on the server's answers until it exits or breaks the protocol.
    pub fn listen(&self, output: impl Read, max_bytes: usize) {
        // Once glibc has freed a block this large, it keeps that much between results and need not map it again.
        drop(std::hint::black_box(Vec::<u8>::with_capacity(4 << 20)));
        let mut lines = LineReader::new(BufReader::with_capacity(process::PIPE_BYTES, output), max_bytes);
        let why = loop {
            let understood = match lines.read() {
                Ok(Some((_, Line::TooLong))) => {
                    break format!("sent more than {} bytes at once", grouped(max_bytes as u64));
                }
                Ok(Some((_, line))) => match Messages::read(line, None) {
                    Messages::One(Message::Other(message)) => self.receive(message),
                    _ => None,
                },
                Ok(None) | Err(_) => break "has exited".to_owned(),
            };
            if understood.is_none() {
                break "sent a malformed message".to_owned();
            }
        };
        self.close(&why);
    }

    /// None if the message breaks the protocol.
    fn receive(&self, mut message: Value) -> Option<()> {
        match (message["method"].as_str(), message.get("id")) {
            (None, _) => return self.answer(message),
            (Some("ping"), Some(id)) => self.send(&Outgoing::result(id, &json!({}))),
            (Some(_), Some(id)) => {
                let error = json!({"code": Fault::METHOD_NOT_FOUND, "message": "the broker passes on no request to the client"});
                self.send(&Outgoing::error(id, &error));
            }
            (Some("notifications/tools/list_changed"), None) => self.tools_stale.store(true, Ordering::SeqCst),
            (Some("notifications/progress"), None) => self.progress(message["params"].take()),
            (Some(_), None) => {}
        }
        Some(())
    }

    fn answer(&self, mut response: Value) -> Option<()> {
        let error = &response["error"];
        let is_sound = response["result"].is_object() || (error["code"].is_i64() && error["message"].is_string());
        let mut owed = lock(&self.owed);
        let id = response["id"].as_u64().filter(|id| is_sound && (1..=owed.last_id).contains(id))?;
        // The lock is held while the answer goes out, so that the connection cannot close ahead of it.
        match owed.requests.remove(&id) {
            Some((Waiter::Broker(sender), _)) => drop(sender.send(Ok(response))),
            Some((Waiter::Client(asker), _)) if error.is_object() => {
                self.client.error(&asker.id, &self.scrubbed(response["error"].take()));
            }
            Some((Waiter::Client(asker), _)) => self.client.result(&asker, self.scrubbed(response["result"].take())),
            // It was cancelled.
            None => {}
        }
        if owed.is_awaited && owed.requests.is_empty() {
            self.settled.notify_all();
        }
        Some(())
    }

    fn progress(&self, params: Value) {
        let mut owed = lock(&self.owed);
        if let Some((Waiter::Client(asker), since)) =
            params["progressToken"].as_u64().and_then(|id| owed.requests.get_mut(&id))
            && let Some(token) = &asker.progress_token
        {
            *since = Instant::now();
            let mut params = self.scrubbed(params);
            params["progressToken"] = token.clone();
            self.client.send(&Outgoing::notification("notifications/progress", &params));
        }
    }

    pub fn scrubbed(&self, mut value: Value) -> Value {
        crate::redact::replace_text(&mut value, &self.secrets);
        value
    }

    /// Repeats the server's stderr line by line, so that no credential can be split across two writes.
    pub fn relay(&self, stderr: impl Read) {
        let mut lines = LineReader::new(BufReader::new(stderr), LONGEST_STDERR_LINE);
        let redactor = Redactor::default().also_hiding(&self.secrets);
        while let Ok(Some((_, line))) = lines.read() {
            let text = match line {
                Line::Whole(bytes) => String::from_utf8_lossy(bytes),
                Line::TooLong => "(a very long line)".into(),
            };
            (self.say)(&inert(&format!("{}: {}", self.name, redactor.text(&text))));
        }
    }
}
