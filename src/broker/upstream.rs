//! A running MCP server, as the broker's only way to speak to it.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use serde_json::{Value, json};

use crate::problem::{Problem, Result};
use crate::scratch::Scratch;

use super::client::{Client, LAST_ANSWERS};
use super::exchange::Exchange;
use super::launch::Launch;
use super::outbox::{MOST_QUEUED_BYTES, Outbox};
use super::owed::{Stage, Waiter};
use super::process::{Processes, Streams};
use super::remarks::Remarks;
use super::settings::BrokerSettings;
use super::threads::{Say, happens_within, lock};
use super::wire::{self, Asker, HANDSHAKE_VERSIONS, Outgoing, STATELESS_VERSION};

/// How long a server may ignore `server/discover` before it is also offered the handshake.
const DISCOVERY: Duration = Duration::from_secs(2);
const MOST_PAGES: usize = 1000;

/// Which generation of the protocol a server is offered first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Greeting {
    /// The safe one: some older servers exit on a method that they do not know.
    Handshake,
    /// For a client that has no handshake either. Only then can the server ask it for input.
    Discovery,
}

/// Dropping it waits for the answers that are still owed, and ends the server.
pub(super) struct Upstream {
    exchange: Arc<Exchange>,
    stateless: bool,
    remarks: JoinHandle<()>,
    /// What the server said about itself.
    pub instructions: Option<String>,
    _scratch: Option<Scratch>,
}

type Answer = std::result::Result<Value, String>;

impl Upstream {
    /// Starts the server, which has to be greeted next. Answers to forwarded requests go to `client`.
    pub fn start(name: &str, mut launch: Launch, settings: &BrokerSettings, client: Client, say: Say) -> Result<Self> {
        let (processes, Streams { input, output, stderr }) =
            Processes::start(&mut launch.command).map_err(|cause| {
                Problem::new(format!("cannot start the server `{name}`: {cause}"))
                    .remedy("check its command, and `PATH`")
            })?;
        let (strays, remarks) = Remarks::start(name, &launch.secrets, say);
        let exchange = Arc::new(Exchange {
            name: name.to_owned(),
            client,
            secrets: launch.secrets,
            processes,
            input: Outbox::new(input),
            owed: Mutex::default(),
            settled: std::sync::Condvar::new(),
            tools_stale: true.into(),
        });
        let (listener, watcher, relay) = (exchange.clone(), exchange.clone(), strays.clone());
        let (max_bytes, timeout) = (settings.max_result_bytes, settings.timeout);
        std::thread::spawn(move || listener.listen(output, max_bytes, &strays));
        std::thread::spawn(move || watcher.watch(timeout));
        std::thread::spawn(move || relay.relay(stderr));
        Ok(Self { exchange, stateless: false, remarks, instructions: None, _scratch: launch.scratch })
    }

    /// Agrees on a protocol. The other generation is offered when the server refuses the first, or ignores a discovery.
    pub fn greet(mut self, first: Greeting) -> Result<Self> {
        let (sender, answers) = mpsc::channel();
        let second = if first == Greeting::Handshake { Greeting::Discovery } else { Greeting::Handshake };
        let mut offered = vec![self.offer(first, sender.clone())];
        let early = answers.recv_timeout(if first == Greeting::Discovery { DISCOVERY } else { Duration::MAX }).ok();
        if !early.as_ref().is_some_and(|answer| answer.as_ref().is_ok_and(|answer| spoken(answer).is_some())) {
            offered.push(self.offer(second, sender.clone()));
        }
        drop(sender);
        let agreed =
            early.into_iter().chain(answers).find(|answer| answer.as_ref().map_or(true, |it| spoken(it).is_some()));
        let unknown = || {
            Problem::new(format!("the server `{}` speaks no version of MCP that the broker does", self.exchange.name))
                .remedy("upgrade the server, or git-trustline")
        };
        let answer = agreed.ok_or_else(unknown)?.map_err(unanswered)?;
        offered.into_iter().flatten().for_each(|id| drop(lock(&self.exchange.owed).remove(id)));

        let introduction = &answer["result"];
        self.stateless = spoken(&answer) == Some(Greeting::Discovery);
        self.instructions = introduction["instructions"].as_str().map(str::to_owned);
        if !self.stateless {
            self.exchange.send(Outgoing::notification("notifications/initialized", "{}"));
        } else if introduction["capabilities"]["tools"]["listChanged"] == true {
            self.request("subscriptions/listen", json!({"notifications": {"toolsListChanged": true}}), None);
        }
        Ok(self)
    }

    fn offer(&self, greeting: Greeting, sender: mpsc::Sender<Answer>) -> Option<u64> {
        let [.., newest] = HANDSHAKE_VERSIONS;
        let (method, params) = match greeting {
            Greeting::Handshake => {
                ("initialize", json!({"protocolVersion": newest, "capabilities": {}, "clientInfo": wire::identity()}))
            }
            Greeting::Discovery => ("server/discover", json!({"_meta": wire::stateless_meta(None)})),
        };
        self.request(method, params, Some(Waiter::Broker(sender)))
    }

    pub fn is_running(&self) -> bool {
        lock(&self.exchange.owed).closed.is_none()
    }

    /// Every definition that the server offers, unless they are as they were when last asked for.
    pub fn tools_if_changed(&self) -> Result<Option<Vec<Value>>> {
        if !self.exchange.tools_stale.swap(false, Ordering::SeqCst) {
            return Ok(None);
        }
        self.tools().map(Some).inspect_err(|_| self.exchange.close("did not list its tools"))
    }

    pub fn tools(&self) -> Result<Vec<Value>> {
        let (mut tools, mut params) = (Vec::new(), json!({}));
        for _ in 0..MOST_PAGES {
            let is_after_empty_cursor = params["cursor"] == "";
            let mut answer = self.ask("tools/list", params)?;
            let listed = answer["result"].get_mut("tools").and_then(Value::as_array_mut).map(std::mem::take);
            // An empty cursor is a cursor. But some servers mean the end by it, and then refuse it or start again.
            let is_known = |tool: &Value| tools.iter().any(|known: &Value| known["name"] == tool["name"]);
            if is_after_empty_cursor && listed.iter().flatten().all(is_known) {
                return Ok(tools);
            } else if let Some(said) = answer["refusal"].as_str() {
                let name = &self.exchange.name;
                return Err(Problem::new(format!("the server `{name}` refused `tools/list`: {said}")).into());
            }
            let Some(listed) = listed else { break };
            tools.extend(listed);
            match answer["result"]["nextCursor"].as_str() {
                Some(cursor) => params = json!({"cursor": cursor}),
                None => return Ok(tools),
            }
        }
        Err(Problem::new(format!("the list of tools of the server `{}` is malformed or endless", self.exchange.name))
            .into())
    }

    /// Sends a request whose answer goes to the client. If `params` ask for a task, that answer is the task's result.
    pub fn forward(&self, asker: Asker, method: &str, params: Value) {
        // This bounds the memory. It cannot deadlock, since the server's output is read all the while.
        self.exchange.input.drain_to(MOST_QUEUED_BYTES / 2);
        let stage = if params.get("task").is_some() { Stage::NewTask } else { Stage::Result };
        self.request(method, params, Some(Waiter::Client(asker, stage)));
    }

    /// Tells the server that the client's request `id` is no longer wanted, and forgets it.
    pub fn cancel(&self, id: &Value) {
        let ours = lock(&self.exchange.owed).id_for(id);
        ours.inspect(|id| self.exchange.cancel(*id, None));
    }

    /// Whether a retry's `requestState` and `inputResponses` mean anything to the server.
    pub fn is_stateless(&self) -> bool {
        self.stateless
    }

    fn request(&self, method: &str, mut params: Value, waiter: Option<Waiter>) -> Option<u64> {
        let asker = if let Some(Waiter::Client(asker, _)) = &waiter { Some(asker) } else { None };
        let wants_progress = asker.is_some_and(|asker| asker.progress_token.is_some());
        if self.stateless {
            params["_meta"] = wire::stateless_meta(asker);
        }
        let id = self.exchange.expect(waiter)?;
        if wants_progress {
            params["_meta"]["progressToken"] = id.into();
        }
        self.exchange.send(Outgoing::request(&id.into(), method, &params));
        Some(id)
    }

    fn ask(&self, method: &str, params: Value) -> Result<Value> {
        let (sender, answer) = mpsc::channel();
        self.request(method, params, Some(Waiter::Broker(sender)));
        Ok(answer.recv().unwrap_or_else(|cause| Err(cause.to_string())).map_err(unanswered)?)
    }
}

/// The greeting that an answer accepts, if it names a version that the broker speaks.
fn spoken(answer: &Value) -> Option<Greeting> {
    let introduction = &answer["result"];
    if HANDSHAKE_VERSIONS.iter().any(|version| introduction["protocolVersion"] == *version) {
        return Some(Greeting::Handshake);
    }
    introduction["supportedVersions"].as_array()?.contains(&STATELESS_VERSION.into()).then_some(Greeting::Discovery)
}

fn unanswered(why: String) -> Problem {
    Problem::new(why).remedy("see what it wrote to stderr")
}

impl Drop for Upstream {
    fn drop(&mut self) {
        let exchange = &self.exchange;
        exchange.settle();
        exchange.input.close();
        happens_within(LAST_ANSWERS, || exchange.processes.have_ended());
        exchange.close("has exited");
        // Its last words may say why it failed.
        happens_within(2 * LAST_ANSWERS, || exchange.processes.have_ended() && self.remarks.is_finished());
    }
}
