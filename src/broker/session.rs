//! One client's connection: the commit that it follows, its counts and its log, and the server behind it.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use serde_json::{Value, json};

use crate::audit::{AuditEntry, Opening};
use crate::canonical::Digest;
use crate::policy::Usage;
use crate::problem::Result;
use crate::redact::Redactor;
use crate::trust::random_bytes;

use super::grant;
use super::launch::{self, Launch};
use super::log::Log;
use super::settings::BrokerSettings;
use super::terms::{Broker, Terms};
use super::threads::lock;
use super::upstream::Upstream;
use super::wire::{Asker, Client, INTERNAL_ERROR, Outgoing};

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
    /// The ids of this connection's calls that wait for a grant.
    pub waiting: VecDeque<String>,
    /// Whether the client shook hands, and so takes notifications that it has not subscribed to.
    pub greeted: bool,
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
            (self.upstream, self.changed) = (None, BTreeSet::new());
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
    pub fn start_server(&mut self) -> Result<()> {
        if !self.upstream.as_ref().is_some_and(Upstream::is_running) {
            let Broker { home, project, authority, server: name, say, .. } = self.broker;
            self.upstream = None;
            let settings = BrokerSettings::read(home)?;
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

    pub fn compare_tools(&mut self) -> Result<()> {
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
