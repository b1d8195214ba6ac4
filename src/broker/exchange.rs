//! The traffic with one running server, as the threads that send, listen and watch share it.
//!
//! None of them waits for a write: whatever goes to the server or the client goes through an [`Outbox`].

use std::borrow::Cow;
use std::io::{BufReader, Read};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::rpc::lenient::{self, Members};
use crate::rpc::{Fault, Line, LineReader};
use crate::text::grouped;

use super::client::Client;
use super::outbox::Outbox;
use super::owed::{Late, Owed, Stage, Waiter};
use super::pipes::PIPE_BYTES;
use super::process::Processes;
use super::remarks::Remarks;
use super::threads::{lock, wait_while};
use super::wire::{INTERNAL_ERROR, Outgoing};

const TICK: Duration = Duration::from_millis(100);

pub(super) struct Exchange {
    pub name: String,
    pub client: Client,
    pub secrets: Vec<String>,
    pub processes: Processes,
    pub input: Outbox,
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
        let Some(why) = &owed.closed else { return Some(owed.add(waiter, Instant::now())) };
        waiter.into_iter().for_each(|waiter| self.abandon(&waiter, why));
        None
    }

    pub fn send(&self, message: Outgoing) {
        self.input.send(message.into_line());
    }

    /// Ends the server, and answers all that it owed with an error. `why` completes "the server …".
    pub fn close(&self, why: &str) {
        let (why, mut owed) = (self.blamed(why), lock(&self.owed));
        if owed.closed.is_none() {
            self.processes.end();
            owed.remove_all().for_each(|waiter| self.abandon(&waiter, &why));
            owed.closed = Some(why);
            self.settled.notify_all();
        }
    }

    fn blamed(&self, why: &str) -> String {
        format!("the server `{}` {why}", self.name)
    }

    fn abandon(&self, waiter: &Waiter, why: &str) {
        match waiter {
            Waiter::Client(asker, _) => self.client.fail(&asker.id, INTERNAL_ERROR, why),
            Waiter::Broker(sender) => drop(sender.send(Err(why.to_owned()))),
        }
    }

    /// Hands the waiter of `id`, if there still is one, to `conclude`. The lock is held meanwhile, so that the connection
    /// cannot close ahead of the answer.
    fn conclude(&self, id: u64, conclude: impl FnOnce(Waiter)) {
        let mut owed = lock(&self.owed);
        owed.remove(id).map(conclude);
        if owed.is_awaited && owed.is_empty() {
            self.settled.notify_all();
        }
    }

    /// Tells the server that the request `id` is no longer wanted. Its waiter gets an error if there is a `fault`.
    pub fn cancel(&self, id: u64, fault: Option<&str>) {
        self.conclude(id, |waiter| {
            self.send(match &waiter {
                Waiter::Client(_, Stage::ResultOfTask(task)) => {
                    Outgoing::request(&format!("{id}/cancel").into(), "tasks/cancel", &json!({"taskId": task}))
                }
                _ => Outgoing::notification("notifications/cancelled", &json!({"requestId": id}).to_string()),
            });
            fault.inspect(|why| self.abandon(&waiter, &self.blamed(why)));
        });
    }

    /// Waits until each request has its answer or its error.
    pub fn settle(&self) {
        let mut owed = lock(&self.owed);
        owed.is_awaited = true;
        drop(wait_while(&self.settled, owed, |owed| !owed.is_empty()));
    }

    /// Gives up on what has had no sign of life for `timeout`, and ends the server once the client has left.
    pub fn watch(&self, timeout: Duration) {
        let too_late = format!("did not answer within {} s", timeout.as_secs());
        let late = || lock(&self.owed).late(timeout, Instant::now());
        while lock(&self.owed).closed.is_none() {
            let has_stopped_reading = self.input.is_broken();
            // Meanwhile, the last answers of a server that has exited come in.
            std::thread::sleep(TICK);
            while let Some(late) = late() {
                match late {
                    Late::Request(id) => self.cancel(id, Some(&too_late)),
                    Late::Server => self.close(&too_late),
                }
            }
            if has_stopped_reading {
                self.close("has exited");
            } else if self.client.is_long_gone() {
                self.close("was ended, since the client has closed the connection");
            }
        }
    }

    /// Passes on the server's answers until it exits or sends too much.
    pub fn listen(&self, output: impl Read, max_bytes: usize, remarks: &Remarks) {
        // Once glibc has freed a block this large, it keeps that much between results and need not map it again.
        drop(std::hint::black_box(Vec::<u8>::with_capacity(4 << 20)));
        let mut lines = LineReader::new(BufReader::with_capacity(PIPE_BYTES, output), max_bytes);
        let why = loop {
            match lines.read() {
                Ok(Some((_, Line::Whole(line)))) => {
                    if self.receive(&lenient::mended(line)).is_none() {
                        remarks.stray(self.scrubbed(&String::from_utf8_lossy(line)).as_bytes());
                    }
                }
                Ok(Some((_, Line::TooLong))) => {
                    break format!("sent more than {} bytes at once", grouped(max_bytes as u64));
                }
                Ok(None) | Err(_) => break "has exited".to_owned(),
            }
        };
        self.close(&why);
    }

    /// None if the line is stray: no message, or an answer to nothing that was asked.
    fn receive(&self, line: &str) -> Option<()> {
        let Some(message) = Members::of(line) else {
            self.answer(&lenient::id_of_damaged(line, &["result", "error"])?, &Members::default());
            return None;
        };
        let id = message.value("id");
        match message.value("method").as_str() {
            _ if message.value("jsonrpc") != "2.0" => return None,
            None => return self.answer(&id, &message),
            Some("notifications/tools/list_changed") => self.tools_stale.store(true, Ordering::SeqCst),
            Some("notifications/progress") => self.progress(message.json("params")?)?,
            Some(_) if id.is_null() => {}
            Some("ping") => self.send(Outgoing::result(&id, "{}")),
            Some(_) => {
                let error = json!({"code": Fault::METHOD_NOT_FOUND, "message": "the broker passes on no request to the client"});
                self.send(Outgoing::error(&id, &error.to_string()));
            }
        }
        Some(())
    }

    fn answer(&self, id: &Value, response: &Members<'_>) -> Option<()> {
        let is_error = |json: &&str| {
            Members::of(json).is_some_and(|error| error.value("code").is_i64() && error.value("message").is_string())
        };
        let error = response.json("error").filter(is_error);
        let result = response.json("result").filter(|json| json.starts_with('{') && error.is_none());
        let mut owed = lock(&self.owed);
        let id = number_of(id).filter(|id| owed.was_given_out(*id))?;
        if let Some(Waiter::Client(_, stage @ Stage::NewTask)) = owed.heard_of(id, Instant::now())
            && let Some(task) = result.and_then(Members::of).and_then(|it| it.value("task").get("taskId").cloned())
        {
            self.send(Outgoing::request(&format!("{id}/result").into(), "tasks/result", &json!({"taskId": task})));
            *stage = Stage::ResultOfTask(task);
            return Some(());
        }
        drop(owed);
        self.conclude(id, |waiter| match (waiter, result, error) {
            (waiter, None, None) => self.abandon(&waiter, &self.blamed("sent a malformed answer")),
            (Waiter::Client(asker, _), Some(result), _) => self.client.result(&asker, &self.scrubbed(result)),
            (Waiter::Client(asker, _), _, Some(error)) => {
                self.client.send(Outgoing::error(&asker.id, &self.scrubbed(error)));
            }
            (Waiter::Broker(sender), ..) => {
                let said = error.and_then(|error| Some(Members::of(&self.scrubbed(error))?.value("message")));
                drop(sender.send(Ok(json!({"result": response.value("result"), "refusal": said}))));
            }
        });
        Some(())
    }

    fn progress(&self, params: &str) -> Option<()> {
        let id = number_of(&Members::of(params)?.value("progressToken"))?;
        let mut owed = lock(&self.owed);
        if let Some(Waiter::Client(asker, _)) = owed.heard_of(id, Instant::now())
            && let Some(token) = asker.progress_token.as_ref().filter(|_| !self.client.is_behind())
        {
            let (params, token) = (self.scrubbed(params), token.to_string());
            let mut params = Members::of(&params)?;
            params.set("progressToken", &token);
            self.client.send(Outgoing::notification("notifications/progress", &params.to_json()));
        }
        Some(())
    }

    fn scrubbed<'a>(&self, json: &'a str) -> Cow<'a, str> {
        if self.secrets.is_empty() {
            return json.into();
        }
        lenient::replace_texts(json, |text| crate::redact::without(text, &self.secrets)).into()
    }
}

/// The number that the broker gave a request. Some servers give it back as a string, which the official SDKs accept.
/// The requests about a call's task have the call's number, with a word after it.
fn number_of(id: &Value) -> Option<u64> {
    id.as_u64().or_else(|| id.as_str()?.split('/').next()?.parse().ok())
}
