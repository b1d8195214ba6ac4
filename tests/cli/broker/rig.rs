//! A repository with an approved policy and a registered server, and a client that speaks to its broker.

use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc;
use std::thread::JoinHandle;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{BINARY, Dir, Run};

use super::server::Server;

pub const POLICY_PATH: &str = ".trustline/policies/agent.toml";
pub const POLICY: &str = r#"version = "trustline.policy/v2"
name = "agent"
quota = [{ id = "few-reads", tools = ["fx.read"], limit = 3 }]

[[rule]]
id = "read-docs"
effect = "allow"
tools = ["fx.read"]
when.path.under = ["docs"]

[[rule]]
id = "act"
effect = "allow"
tools = ["fx.act", "fx.later"]

[[rule]]
id = "ask-first"
effect = "approval"
tools = ["fx.deploy", "fx.wipe"]

[[rule]]
id = "never-wipe"
effect = "deny"
tools = ["fx.wipe"]
"#;

/// Only a broken broker ever makes a test wait this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Rig {
    pub repo: Dir,
    /// The broker's own directory.
    pub state: Dir,
    pub key: String,
    pub server: Server,
}

pub fn text(path: PathBuf) -> String {
    path.into_os_string().into_string().unwrap()
}

impl Rig {
    pub fn new() -> Self {
        Self::with(|rig| drop(rig.register().ok()))
    }

    /// `prepare` registers the server. What it leaves in the working tree is approved and committed.
    pub fn with(prepare: impl FnOnce(&Self)) -> Self {
        let repo = Dir::repository();
        let key = text(repo.beside("keys").path.join("key"));
        let rig = Self { state: repo.beside("state"), key, repo, server: Server::start() };
        rig.state.restrict("", 0o700);
        rig.repo.trustline(&["key", "generate", &rig.key]).ok();
        rig.repo.write(POLICY_PATH, POLICY).trustline(&["init", "--key", &rig.key]).ok();
        // These tests choose what the policy lets through.
        std::fs::remove_dir_all(rig.repo.path.join(".trustline/fixtures")).unwrap();
        prepare(&rig);
        rig.approve();
        let mut state = rig.server.state();
        (state.starts, state.received) = Default::default();
        drop(state);
        rig
    }

    pub fn register(&self) -> Run {
        let [program, port] = self.server.command();
        self.repo.trustline(&["tools", "register", "fx", "--", &program, &port])
    }

    /// Approves the working tree and commits it.
    pub fn approve(&self) -> String {
        self.repo.trustline(&["approve", "--yes", "--key", &self.key]).ok();
        self.repo.commit("approved")
    }

    /// A command on the broker's directory.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.repo.command(BINARY);
        command.args(arguments).arg("--state-dir").arg(&self.state.path);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments), b"")
    }

    pub fn connect(&self) -> Client {
        Client::of(&mut self.command(&["broker", "fx"]))
    }

    /// Writes a file in the broker's directory that only its owner can read.
    pub fn store(&self, name: &str, content: &str) {
        self.state.write(name, content).restrict(name, 0o600);
    }

    pub fn logs(&self) -> Vec<String> {
        self.run(&["broker", "--logs"]).ok().stdout.lines().map(str::to_owned).collect()
    }

    /// The parameters of each call that reached the server.
    pub fn calls(&self) -> Vec<Value> {
        self.server.received("tools/call")
    }
}

impl Dir {
    #[cfg_attr(not(unix), expect(unused_variables, reason = "only Unix has modes"))]
    pub fn restrict(&self, name: &str, mode: u32) {
        #[cfg(unix)]
        std::fs::set_permissions(self.path.join(name), std::os::unix::fs::PermissionsExt::from_mode(mode)).unwrap();
    }
}

pub struct Client {
    child: Child,
    input: Option<ChildStdin>,
    lines: mpsc::Receiver<String>,
    stderr: Option<JoinHandle<String>>,
    /// All that the broker has sent.
    pub heard: String,
}

pub fn request(id: impl Into<Value>, method: &str, params: &Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

pub fn call(id: impl Into<Value>, tool: &str, arguments: &Value) -> Value {
    request(id, "tools/call", &json!({"name": tool, "arguments": arguments}))
}

/// A refusal's first reason code, another result's text, or an error's message.
pub fn gist(response: &Value) -> String {
    let places = ["/result/_meta/trustline~1decision/reasonCodes/0", "/result/content/0/text", "/error/message"];
    places.iter().find_map(|place| response.pointer(place)?.as_str()).unwrap_or_else(|| panic!("{response}")).to_owned()
}

impl Client {
    pub fn of(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (stdout, mut stderr) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            BufReader::new(stdout).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        let stderr = std::thread::spawn(move || {
            let mut text = String::new();
            stderr.read_to_string(&mut text).unwrap();
            text
        });
        Self { input: child.stdin.take(), child, lines, stderr: Some(stderr), heard: String::new() }
    }

    pub fn send(&mut self, line: impl std::fmt::Display) -> &mut Self {
        // A broker that has rightly closed the connection is noticed by what it answered.
        let _ = self.input.as_mut().unwrap().write_all(format!("{line}\n").as_bytes());
        self
    }

    /// The next message, notifications included.
    #[track_caller]
    pub fn next(&mut self) -> Value {
        let Ok(line) = self.lines.recv_timeout(PATIENCE) else {
            let _ = self.child.kill();
            panic!("no answer\n{}", self.stderr.take().unwrap().join().unwrap());
        };
        self.heard += &line;
        serde_json::from_str(&line).unwrap()
    }

    #[track_caller]
    pub fn response(&mut self) -> Value {
        loop {
            let message = self.next();
            if message.get("id").is_some() {
                return message;
            }
        }
    }

    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(request(1, method, &params)).response()
    }

    /// The [`gist`] of the answer to a call.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> String {
        gist(&self.send(call(1, tool, &arguments)).response())
    }

    #[track_caller]
    pub fn read(&mut self, path: &str) -> String {
        self.call("read", json!({"path": path}))
    }

    #[track_caller]
    pub fn act(&mut self, how: &str) -> String {
        self.call("act", json!({"how": how}))
    }

    pub fn tool_names(&mut self) -> Vec<String> {
        let listed = self.ask("tools/list", json!({}));
        listed["result"]["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| tool["name"].as_str().unwrap().to_owned())
            .collect()
    }

    /// Waits for the answer to a call, and gives all its text.
    #[track_caller]
    pub fn text_of(&mut self, tool: &str, arguments: Value) -> String {
        self.send(call(1, tool, &arguments)).response()["result"]["content"][0]["text"].as_str().unwrap().to_owned()
    }

    /// Hangs up, and gives what the broker still sent.
    pub fn finish(mut self) -> Run {
        self.input = None;
        let status = self.child.wait().unwrap().code();
        Run { status, stdout: self.lines.iter().collect(), stderr: self.stderr.take().unwrap().join().unwrap() }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
