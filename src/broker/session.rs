//! One client's connection: admits the caller, follows the accepted commit, and logs and routes each message.

use std::collections::{BTreeSet, VecDeque};
use std::io::BufRead;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::audit::{AuditEntry, Opening};
use crate::canonical::Digest;
use crate::policy::Usage;
use crate::problem::{Problem, Result};
use crate::redact::Redactor;
use crate::rpc::{Fault, Line, LineReader, MAX_LINE_BYTES, Message, Messages};
use crate::trust::random_bytes;

use super::launch::{self, Launch};
use super::log::Log;
use super::settings::Settings;
use super::upstream::Upstream;
use super::wire::{self, Asker, Client, INTERNAL_ERROR, NOT_ADMITTED, Outgoing};
use super::{Broker, Terms, grant, lock};

pub(super) struct Session<'b> {
    pub broker: &'b Broker,
    pub client: Client,
    /// The caller's uid, if it came through the socket.
    caller: Option<u32>,
    pub connection: Digest,
    pub terms: Terms,
    pub used: Usage,
    pub redactor: Redactor,
    /// The spellings of each credential that has been read.
    secrets: Vec<String>,
    /// One for each state, since a bundle has one policy.
    log: Option<Log>,
    logs_started: u32,
    /// Started at the first authorised request, and again after it has failed.
    pub upstream: Option<Upstream>,
    /// The full names of pinned tools that the running server defines otherwise, or not at all.
    pub changed: BTreeSet<String>,
    /// The ids of this connection's calls that wait for a grant.
    pub waiting: VecDeque<String>,
    /// Whether the client shook hands, and so takes notifications that it has not subscribed to.
    greeted: bool,
}

/// Refuses a uid that the settings, as they are now, do not list.
pub(super) fn admit(broker: &Broker, uid: u32) -> Result<()> {
    if Settings::read(&broker.home)?.allow_uids.contains(&uid.into()) {
        return Ok(());
    }
    let remedy = format!("to admit it, add it to `allow_uids` in `{}`", Settings::path(&broker.home).display());
    Err(Problem::new(format!("uid {uid} is not admitted")).remedy(remedy).into())
}

impl<'b> Session<'b> {
    pub fn new(broker: &'b Broker, client: Client, caller: Option<u32>) -> Result<Self> {
        let terms = broker.terms(lock(&broker.authority).accepted().clone());
        Ok(Self {
            broker,
            client,
            caller,
            connection: Digest::of(&[&random_bytes()?]),
            redactor: Redactor::new(&terms.document.policy.redact_keys),
            terms,
            used: Usage::default(),
            secrets: Vec::new(),
            log: None,
            logs_started: 0,
            upstream: None,
            changed: BTreeSet::new(),
            waiting: VecDeque::new(),
            greeted: false,
        })
    }

    /// Serves until the client has no more to say. An error means that the broker cannot go on safely.
    pub fn run(mut self, input: impl BufRead) -> Result<()> {
        let mut lines = LineReader::new(input, MAX_LINE_BYTES);
        while let Ok(Some((_, line))) = lines.read() {
            let message = self.read(line);
            let id = message.id().cloned().unwrap_or_default();
            // Why is for the operator: it may name files that the agent has no business knowing of.
            let stop = |client: &Client, code, message| client.fail(&id, code, message);
            let admitted = self.caller.map_or(Ok(()), |uid| admit(self.broker, uid));
            admitted.inspect_err(|_| stop(&self.client, NOT_ADMITTED, "the broker no longer admits this user"))?;
            let handled = self.follow().and_then(|()| self.handle(message));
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

    /// Moves to the commit that the broker accepts now.
    fn follow(&mut self) -> Result<()> {
        let accepted = lock(&self.broker.authority).current()?;
        if Arc::ptr_eq(&accepted, &self.terms.accepted) || accepted.digest == self.terms.accepted.digest {
            self.terms.accepted = accepted;
            return Ok(());
        }
        let old = std::mem::replace(&mut self.terms, self.broker.terms(accepted));
        self.used = self.used.carried_over(&old.document.policy, &self.terms.document.policy);
        (self.log, self.redactor) = (None, self.new_redactor());
        if old.server != self.terms.server || old.accepted.state.artifacts != self.terms.accepted.state.artifacts {
            (self.upstream, self.changed) = (None, BTreeSet::new());
            self.announce_tools();
        }
        Ok(())
    }

    fn new_redactor(&self) -> Redactor {
        Redactor::new(&self.terms.document.policy.redact_keys).also_hiding(&self.secrets)
    }

    fn handle(&mut self, message: Message) -> Result<()> {
        match message {
            Message::Call(call) => self.call(call),
            Message::Other(message) => self.other(message),
            Message::Invalid(message, fault) => {
                let id = message.get("id").filter(|id| id.is_string() || id.is_number()).cloned().unwrap_or_default();
                let (code, text) = (fault.code, format!("{}: {}", fault.title(), fault.cause));
                self.record(&AuditEntry::unjudged(message, Some(fault), &self.redactor))?;
                self.client.fail(&id, code, &text);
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
            (Ok(asker), Some(result)) => self.client.result(&asker, result),
            _ if is_refused => {
                self.client.fail(id, Fault::METHOD_NOT_FOUND, "method not found: the registry does not list it")
            }
            (Ok(asker), None) => {
                let mut params = params.as_object().cloned().unwrap_or_default();
                params.remove("_meta");
                let started = self.start_server();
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
        json!({"tools": pinned.map(|(_, tool)| tool.definition.clone()).collect::<Value>()})
    }

    /// Writes to the log, which it first opens if the state is new.
    pub fn record(&mut self, entry: &AuditEntry) -> Result<()> {
        let log = match &mut self.log {
            Some(log) => log,
            None => {
                self.logs_started += 1;
                self.log.insert(self.new_log()?)
            }
        };
        log.append(entry)
    }

    fn new_log(&self) -> Result<Log> {
        let (Terms { accepted, document, .. }, server) = (&self.terms, &self.broker.server);
        let time: String = crate::trust::now().chars().filter(char::is_ascii_alphanumeric).collect();
        let name = format!("{time}-{server}-{}-{}", self.connection.short(), self.logs_started);
        let mut log = Log::create(&self.broker.home, &name, document)?;
        let about = json!({
            "server": server, "commit": accepted.commit.to_string(), "state": accepted.digest,
            "connection": self.connection, "uid": self.caller, "time": crate::trust::now(),
        });
        let opening = Opening::new(&self.broker.directories, &document.policy, &self.used).into_message(about);
        log.append(&AuditEntry::unjudged(opening, None, &Redactor::default()))?;
        Ok(log)
    }

    /// Makes sure that the server runs and that its definitions have been compared. This is what reads credentials.
    pub fn start_server(&mut self) -> Result<()> {
        if !self.upstream.as_ref().is_some_and(Upstream::is_running) {
            let Broker { home, project, authority, server: name, say, .. } = self.broker;
            self.upstream = None;
            let settings = Settings::read(home)?;
            let scratch = launch::export(home, lock(authority).repo(), &self.terms.accepted)?;
            let launch = Launch::trusted(&self.terms.server, project, scratch, &settings)?;
            let unseen: Vec<String> =
                launch.secrets.iter().filter(|new| !self.secrets.contains(new)).cloned().collect();
            self.secrets.extend(unseen);
            self.redactor = self.new_redactor();
            self.upstream = Some(Upstream::start(name, launch, &settings, self.client.clone(), *say)?);
        }
        self.compare_tools()
    }

    fn compare_tools(&mut self) -> Result<()> {
        let Some(live) = self.upstream.as_ref().map(Upstream::tools_if_changed).transpose()?.flatten() else {
            return Ok(());
        };
        let server = &self.terms.server;
        let changed = server.tools.iter().filter(|(name, tool)| {
            let mut offered = live.iter().filter(|definition| definition["name"] == **name).peekable();
            offered.peek().is_none() || !offered.all(|definition| tool.is_defined_as(definition))
        });
        let changed: BTreeSet<String> = changed.map(|(name, _)| server.full_name(name)).collect();
        for tool in changed.difference(&self.changed) {
            let remedy = "to see how, run `git trustline tools register` again";
            (self.broker.say)(&crate::text::inert(&format!(
                "warning: the server has changed `{tool}`, which is now denied; {remedy}"
            )));
        }
        if changed != std::mem::replace(&mut self.changed, changed.clone()) {
            self.announce_tools();
        }
        Ok(())
    }

    fn announce_tools(&self) {
        if self.greeted {
            self.client.send(&Outgoing::notification("notifications/tools/list_changed", &json!({})));
        }
    }

    /// Sends a request that is in the log, if the server has `started`.
    pub fn forward(&self, started: Result<()>, asker: Asker, method: &str, params: Value) {
        match (started, &self.upstream) {
            (Ok(()), Some(upstream)) => upstream.forward(asker, method, params),
            (started, _) => {
                started.err().inspect(|error| (self.broker.say)(&format!("error: {error}")));
                self.client.fail(
                    &asker.id,
                    INTERNAL_ERROR,
                    "the server is not available; the broker's operator can see why",
                );
            }
        }
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.waiting.iter().for_each(|id| grant::withdraw(&self.broker.home, id));
    }
}
