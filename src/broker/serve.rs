//! Serves one client: admits it, and answers or routes each of its messages.

use std::io::{self, BufRead};

use serde_json::{Value, json};

use crate::audit::AuditEntry;
use crate::problem::{Problem, Result};
use crate::rpc::{Fault, Line, LineReader, MAX_LINE_BYTES, Message, Messages, lenient};

use super::client::Client;
use super::pipes;
use super::session::Session;
use super::settings::BrokerSettings;
use super::terms::Broker;
use super::wire::{self, Asker, INTERNAL_ERROR, NOT_ADMITTED};

pub(super) const SHARED_USER: &str =
    "note: the client runs as the same user, so the broker guards against mistakes and is no boundary; see `--listen`";

impl Broker {
    /// Serves the one client that started this process, until it closes stdin.
    pub fn serve(&self) -> Result<()> {
        (self.say)(SHARED_USER);
        pipes::widen(&io::stdout());
        let duplicates = pipes::duplicate(&io::stdin()).and_then(|input| Ok((input, pipes::duplicate(&io::stdout())?)));
        let (input, output) =
            duplicates.map_err(|cause| Problem::new(format!("cannot use stdin and stdout: {cause}")))?;
        Session::new(self, Client::new(input, output), None)?.run(io::stdin().lock())
    }
}

/// Refuses a uid that the settings, as they are now, do not list.
pub(super) fn admit(broker: &Broker, uid: u32) -> Result<()> {
    if BrokerSettings::read(&broker.home)?.allow_uids.contains(&uid.into()) {
        return Ok(());
    }
    let remedy = format!("to admit it, add it to `allow_uids` in `{}`", BrokerSettings::path(&broker.home).display());
    Err(Problem::new(format!("uid {uid} is not admitted")).remedy(remedy).into())
}

/// The id to answer with. A request that cannot be parsed gets its own too, or the client would wait for it in vain.
fn reply_id(message: &Message, line: Line<'_>) -> Value {
    let id = match (message.id(), message, line) {
        (None, Message::Invalid(..), Line::Whole(line)) => {
            lenient::id_of_damaged(&String::from_utf8_lossy(line), &["method"])
        }
        (id, ..) => id.filter(|id| id.is_string() || id.is_number()).cloned(),
    };
    id.unwrap_or_default()
}

impl Session<'_> {
    /// Serves until the client has no more to say. An error means that the broker cannot go on safely.
    pub fn run(mut self, input: impl BufRead) -> Result<()> {
        let (served, client) = (self.serve(input), self.client.clone());
        client.note_end_of_input();
        // The server is ended first, since a client may take its time over the last answers.
        drop(self);
        client.flush();
        served
    }

    fn serve(&mut self, input: impl BufRead) -> Result<()> {
        let (mut lines, mut is_first) = (LineReader::new(input, MAX_LINE_BYTES), true);
        while let Ok(Some((_, line))) = lines.read() {
            if std::mem::take(&mut is_first) {
                self.client.note_first_message();
            } else if self.client.is_deaf() {
                return Err(Problem::new("the client no longer reads its answers").into());
            }
            let message = self.read(line);
            let id = reply_id(&message, line);
            // Why is for the operator: it may name files that the agent has no business knowing of.
            let stop = |client: &Client, code, message| client.fail(&id, code, message);
            let admitted = self.caller.map_or(Ok(()), |uid| admit(self.broker, uid));
            admitted.inspect_err(|_| stop(&self.client, NOT_ADMITTED, "the broker no longer admits this user"))?;
            let handled = self.follow().and_then(|()| self.handle(message, &id));
            handled.inspect_err(|_| {
                stop(&self.client, INTERNAL_ERROR, "the broker has stopped; its operator can see why")
            })?;
        }
        Ok(())
    }

    /// A call counts only as a request of its own. Any other is logged as text, so that a replay refuses it too.
    fn read(&self, line: Line<'_>) -> Message {
        let cause = match Messages::read(line, Some(&self.broker.server)) {
            Messages::One(Message::Call(call)) if call.id().is_none_or(Value::is_null) => "a tool call needs an id",
            Messages::One(message) => return message,
            Messages::Batch(_) => "the broker takes no batches",
        };
        Message::raw(line, Fault { code: Fault::INVALID_REQUEST, cause: cause.to_owned() })
    }

    fn handle(&mut self, message: Message, id: &Value) -> Result<()> {
        match message {
            Message::Call(call) => self.call(call),
            Message::Other(message) => self.other(message),
            Message::Invalid(message, fault) => {
                let (code, text) = (fault.code, format!("{}: {}", fault.title(), fault.cause));
                self.record(&AuditEntry::unjudged(message, Some(fault), &self.redactor))?;
                self.client.fail(id, code, &text);
                Ok(())
            }
        }
    }

    fn other(&mut self, message: Value) -> Result<()> {
        let (method, params) = (message["method"].as_str().unwrap_or_default(), &message["params"]);
        let id = message.get("id").filter(|_| !method.is_empty());
        let server = self.terms.server.clone();
        let own_answer = match method {
            "initialize" => Some(wire::introduction(&server, Some(params))),
            "server/discover" => Some(wire::introduction(&server, None)),
            "ping" | "logging/setLevel" => Some(json!({})),
            "tools/list" => Some(self.tools()),
            _ => None,
        };
        let is_refused = id.is_some() && own_answer.is_none() && !server.methods.iter().any(|listed| listed == method);
        let fault = is_refused
            .then(|| Fault { code: Fault::METHOD_NOT_FOUND, cause: "the registry does not list it".to_owned() });
        self.record(&AuditEntry::unjudged(message.clone(), fault, &self.redactor))?;

        let Some(id) = id else {
            let cancelled = self.upstream.as_ref().filter(|_| method == "notifications/cancelled");
            cancelled.inspect(|upstream| upstream.cancel(&params["requestId"]));
            return Ok(());
        };
        self.greeted |= method == "initialize";
        match (Asker::new(id, method, params.get("_meta")), own_answer) {
            (Err(error), _) => self.client.error(id, &error),
            (Ok(asker), Some(result)) => self.client.result(&asker, &result.to_string()),
            _ if is_refused => {
                self.client.fail(id, Fault::METHOD_NOT_FOUND, "method not found: the registry does not list it")
            }
            (Ok(asker), None) => {
                let mut params = params.as_object().cloned().unwrap_or_default();
                params.retain(|key, _| key != "_meta" && key != "task");
                let started = self.start_server(&asker);
                self.forward(started, asker, method, params.into());
            }
        }
        Ok(())
    }

    /// The pinned definitions, without those that the server has changed.
    fn tools(&mut self) -> Value {
        // If the server cannot say, it is ended, and the next call compares afresh.
        let _ = self.compare_tools();
        let server = &self.terms.server;
        let pinned = server.tools.iter().filter(|(name, _)| !self.changed.contains(&server.full_name(name)));
        json!({"tools": pinned.map(|(_, tool)| tool.as_listed()).collect::<Value>()})
    }
}
