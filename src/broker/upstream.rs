//! A running MCP server, as the broker's only way to speak to it.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::problem::{Problem, Result};

use super::exchange::{Exchange, Waiter};
use super::launch::Launch;
use super::process;
use super::settings::BrokerSettings;
use super::threads::{Say, lock};
use super::wire::{self, Asker, Client, HANDSHAKE_VERSIONS, Outgoing, STATELESS_VERSION};

/// How long a server has to exit once its input is closed.
const GRACE: Duration = Duration::from_secs(2);
const MOST_PAGES: usize = 1000;

/// Dropping it waits for the answers that are still owed, and ends the server.
pub(super) struct Upstream {
    exchange: Arc<Exchange>,
    stateless: bool,
    stderr: JoinHandle<()>,
    /// What the server said about itself.
    pub instructions: Option<String>,
    _scratch: Option<TempDir>,
}

impl Upstream {
    /// Starts the server and agrees on a protocol with it. Answers to forwarded requests go to `client`.
    pub fn start(name: &str, mut launch: Launch, settings: &BrokerSettings, client: Client, say: Say) -> Result<Self> {
        let unstartable = |cause: &dyn std::fmt::Display| {
            Problem::new(format!("cannot start the server `{name}`: {cause}")).remedy("check its command, and `PATH`")
        };
        let mut child = process::start(&mut launch.command).map_err(|cause| unstartable(&cause))?;
        let streams = child.stdout.take().zip(child.stderr.take());
        let (stdout, stderr) = streams.ok_or_else(|| unstartable(&"it has no output"))?;
        let exchange = Arc::new(Exchange {
            name: name.to_owned(),
            client,
            secrets: launch.secrets,
            say,
            input: Mutex::new(child.stdin.take()),
            child: Mutex::new(child),
            owed: Mutex::default(),
            settled: std::sync::Condvar::new(),
            tools_stale: true.into(),
        });
        let (listener, watcher, relay) = (exchange.clone(), exchange.clone(), exchange.clone());
        let (max_bytes, timeout) = (settings.max_result_bytes, settings.timeout);
        std::thread::spawn(move || listener.listen(stdout, max_bytes));
        std::thread::spawn(move || watcher.watch(timeout));
        let stderr = std::thread::spawn(move || relay.relay(stderr));
        let mut upstream = Self { exchange, stateless: false, stderr, instructions: None, _scratch: launch.scratch };
        let introduction = upstream.greet()?;
        upstream.instructions = introduction["instructions"].as_str().map(str::to_owned);
        Ok(upstream)
    }

    /// Tries the handshake first: some older servers exit on a method that they do not know.
    fn greet(&mut self) -> Result<Value> {
        let [.., newest] = HANDSHAKE_VERSIONS;
        let hello = json!({"protocolVersion": newest, "capabilities": {}, "clientInfo": wire::identity()});
        let mut response = self.ask("initialize", hello)?;
        if HANDSHAKE_VERSIONS.iter().any(|version| response["result"]["protocolVersion"] == *version) {
            self.exchange.send(&Outgoing::notification("notifications/initialized", &json!({})));
            return Ok(response["result"].take());
        }
        self.stateless = true;
        let introduction = self.result_of("server/discover", json!({}))?;
        if !introduction["supportedVersions"]
            .as_array()
            .is_some_and(|versions| versions.contains(&STATELESS_VERSION.into()))
        {
            let problem = Problem::new(format!(
                "the server `{}` speaks no version of MCP that the broker does",
                self.exchange.name
            ));
            return Err(problem.remedy("upgrade the server, or git-trustline").into());
        }
        if introduction["capabilities"]["tools"]["listChanged"] == true {
            self.request("subscriptions/listen", json!({"notifications": {"toolsListChanged": true}}), None);
        }
        Ok(introduction)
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
            let mut page = self.result_of("tools/list", params)?;
            let Value::Array(listed) = page["tools"].take() else { break };
            tools.extend(listed);
            match page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()) {
                Some(cursor) => params = json!({"cursor": cursor}),
                None => return Ok(tools),
            }
        }
        Err(Problem::new(format!("the list of tools of the server `{}` is malformed or endless", self.exchange.name))
            .into())
    }

    /// Sends a request whose answer goes to the client.
    pub fn forward(&self, asker: Asker, method: &str, params: Value) {
        self.request(method, params, Some(Waiter::Client(asker)));
    }

    /// Tells the server that the client's request `id` is no longer wanted, and forgets it.
    pub fn cancel(&self, id: &Value) {
        let is_it =
            |_: &u64, (waiter, _): &mut (Waiter, Instant)| matches!(waiter, Waiter::Client(asker) if asker.id == *id);
        let cancelled = lock(&self.exchange.owed).requests.extract_if(.., is_it).next();
        if let Some((id, _)) = cancelled {
            self.exchange.send(&Outgoing::notification("notifications/cancelled", &json!({"requestId": id})));
        }
    }

    /// Whether a retry's `requestState` and `inputResponses` mean anything to the server.
    pub fn is_stateless(&self) -> bool {
        self.stateless
    }

    fn request(&self, method: &str, mut params: Value, waiter: Option<Waiter>) {
        let asker = if let Some(Waiter::Client(asker)) = &waiter { Some(asker) } else { None };
        let wants_progress = asker.is_some_and(|asker| asker.progress_token.is_some());
        if self.stateless {
            params["_meta"] = wire::stateless_meta(asker);
        }
        let Some(id) = self.exchange.expect(waiter) else { return };
        if wants_progress {
            params["_meta"]["progressToken"] = id.into();
        }
        self.exchange.send(&Outgoing::request(id, method, &params));
    }

    fn ask(&self, method: &str, params: Value) -> Result<Value> {
        let (sender, answer) = mpsc::channel();
        self.request(method, params, Some(Waiter::Broker(sender)));
        let response = answer.recv().unwrap_or_else(|cause| Err(cause.to_string()));
        Ok(response.map_err(|why| Problem::new(why).remedy("see what it wrote to stderr"))?)
    }

    fn result_of(&self, method: &str, params: Value) -> Result<Value> {
        let mut response = self.ask(method, params)?;
        if response["result"].is_object() {
            return Ok(response["result"].take());
        }
        let said = self.exchange.scrubbed(response["error"]["message"].take());
        Err(Problem::new(format!("the server `{}` refused `{method}`: {said}", self.exchange.name)).into())
    }
}

impl Drop for Upstream {
    fn drop(&mut self) {
        self.exchange.settle();
        lock(&self.exchange.input).take();
        process::end(&mut lock(&self.exchange.child), GRACE);
        self.exchange.close("has exited");
        // Its last words may say why it failed, but a process that it left behind may hold the pipe open.
        let started = Instant::now();
        while !self.stderr.is_finished() && started.elapsed() < GRACE {
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}
