//! One client's connection: the commit that it follows, its counts and its log, and the server behind it.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::audit::{AuditEntry, Opening};
use crate::canonical::Digest;
use crate::policy::Usage;
use crate::problem::{Problem, Result};
use crate::redact::Redactor;
use crate::trust::random_bytes;

use super::client::Client;
use super::grant::WaitingRoom;
use super::launch::{self, Launch};
use super::log::Log;
use super::settings::BrokerSettings;
use super::terms::{Broker, Terms};
use super::threads::lock;
use super::upstream::{Greeting, Upstream};
use super::wire::{Asker, INTERNAL_ERROR, Outgoing};

pub(super) struct Session<'b> {
    pub broker: &'b Broker,
    pub client: Client,
    /// The caller's uid, if it came through the socket.
    pub caller: Option<u32>,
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
    /// Whether the server has turned out to work only after a handshake, whatever the client speaks.
    needs_handshake: bool,
    pub waiting: WaitingRoom,
    /// Whether the client shook hands, and so takes notifications that it has not subscribed to.
    pub greeted: bool,
}

impl<'b> Session<'b> {
    pub fn new(broker: &'b Broker, client: Client, caller: Option<u32>) -> Result<Self> {
        let terms = broker.terms(lock(&broker.authority).accepted().clone());
        let connection = Digest::of(&[&random_bytes()?]);
        Ok(Self {
            broker,
            client,
            caller,
            connection,
            redactor: Redactor::new(&terms.document.policy.redact_keys),
            terms,
            used: Usage::default(),
            secrets: Vec::new(),
            log: None,
            logs_started: 0,
            upstream: None,
            changed: BTreeSet::new(),
            needs_handshake: false,
            waiting: WaitingRoom::new(&broker.home, connection),
            greeted: false,
        })
    }

    /// Moves to the commit that the broker accepts now.
    pub fn follow(&mut self) -> Result<()> {
        let accepted = lock(&self.broker.authority).current()?;
        if Arc::ptr_eq(&accepted, &self.terms.accepted) || accepted.digest == self.terms.accepted.digest {
            self.terms.accepted = accepted;
            return Ok(());
        }
        let old = std::mem::replace(&mut self.terms, self.broker.terms(accepted));
        self.used = self.used.carried_over(&old.document.policy, &self.terms.document.policy);
        (self.log, self.redactor) = (None, self.new_redactor());
        if old.server != self.terms.server || old.accepted.state.artifacts != self.terms.accepted.state.artifacts {
            (self.upstream, self.changed, self.needs_handshake) = (None, BTreeSet::new(), false);
            self.announce_tools();
        }
        Ok(())
    }

    fn new_redactor(&self) -> Redactor {
        Redactor::new(&self.terms.document.policy.redact_keys).also_hiding(&self.secrets)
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
    pub fn start_server(&mut self, asker: &Asker) -> Result<()> {
        if self.upstream.as_ref().is_some_and(Upstream::is_running) {
            return self.compare_tools();
        }
        self.upstream = None;
        if asker.stateless && !self.needs_handshake {
            // An older server may exit at this greeting. One that speaks both generations was registered after a
            // handshake, and may define its tools otherwise without one.
            if let Ok(upstream) = self.launch()?.greet(Greeting::Discovery)
                && let Ok(Some(live)) = upstream.tools_if_changed()
                && (!upstream.is_stateless() || self.terms.server.tools_not_among(&live).is_empty())
            {
                self.upstream = Some(upstream);
                self.note_changes(&live);
                return Ok(());
            }
            self.needs_handshake = true;
        }
        self.upstream = Some(self.launch()?.greet(Greeting::Handshake)?);
        self.compare_tools()
    }

    fn launch(&mut self) -> Result<Upstream> {
        if self.client.is_long_gone() {
            return Err(Problem::new("the server is not started, since the client has closed the connection").into());
        }
        let Broker { home, project, authority, server: name, say, .. } = self.broker;
        let settings = BrokerSettings::read(home)?;
        let scratch = launch::export(home, lock(authority).repo(), &self.terms.accepted)?;
        let launch = Launch::trusted(&self.terms.server, project, scratch, &settings)?;
        let unseen: Vec<String> = launch.secrets.iter().filter(|new| !self.secrets.contains(new)).cloned().collect();
        self.secrets.extend(unseen);
        self.redactor = self.new_redactor();
        Upstream::start(name, launch, &settings, self.client.clone(), *say)
    }

    pub fn compare_tools(&mut self) -> Result<()> {
        if let Some(live) = self.upstream.as_ref().map(Upstream::tools_if_changed).transpose()?.flatten() {
            self.note_changes(&live);
        }
        Ok(())
    }

    fn note_changes(&mut self, live: &[Value]) {
        let changed = self.terms.server.tools_not_among(live);
        for tool in changed.difference(&self.changed) {
            let remedy = "to see how, run `git trustline tools register` again";
            (self.broker.say)(&crate::text::inert(&format!(
                "warning: the server has changed `{tool}`, which is now denied; {remedy}"
            )));
        }
        if changed != std::mem::replace(&mut self.changed, changed.clone()) {
            self.announce_tools();
        }
    }

    fn announce_tools(&self) {
        if self.greeted {
            self.client.send(Outgoing::notification("notifications/tools/list_changed", "{}"));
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
