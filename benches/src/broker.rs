//! A call through the broker, against the same call straight to the official filesystem server.

use std::io::{BufRead as _, BufReader, Write as _};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use anyhow::{Context as _, Result, ensure};
use git_trustline::Call;
use serde_json::{Value, json};

use crate::history::{KEY, protected};
use crate::measure::{heading, in_turns, once};
use crate::scratch::Scratch;
use crate::workload::line;

const SERVER: &str = "mcp-server-filesystem .";

struct Client {
    server: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    calls: usize,
}

impl Client {
    fn start(repository: &Scratch, command: &str) -> Result<Self> {
        let mut server =
            repository.command(command)?.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (input, output) = server.stdin.take().zip(server.stdout.take()).context("both are piped")?;
        let mut client = Self { server, input, output: BufReader::new(output), calls: 0 };
        let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "0"}});
        client.ask(&format!("{}\n", json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello})))?;
        client.input.write_all(b"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n")?;
        Ok(client)
    }

    fn ask(&mut self, request: &str) -> Result<String> {
        self.input.write_all(request.as_bytes())?;
        let mut answer = String::new();
        self.output.read_line(&mut answer)?;
        ensure!(answer.contains("\"result\""), "no result: {answer}");
        Ok(answer)
    }

    fn read(&mut self, path: &str) -> Result<String> {
        self.calls += 1;
        self.ask(&line(self.calls, &Call::with("read_text_file", "path", path)))
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // It has answered all that was asked, so how it ends is of no interest.
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

pub fn run(scratch: &Scratch, _: u64) -> Result<()> {
    let repository = protected(scratch, "served", 10)?;
    let files = [("small.md", 1), ("large.md", 100)];
    for (file, kilobytes) in files {
        repository.write(file, &"A line of ordinary text, fifty bytes long in all.\n".repeat(20 * kilobytes))?;
    }
    repository.run(&format!("trustline tools register fs -- {SERVER}"))?;
    repository.run(&format!("trustline approve --yes {KEY}"))?;
    repository.run("git add -A")?;
    repository.run("git commit -q -m register")?;

    let mut brokered = Client::start(&repository, "trustline broker fs --state-dir ../broker")?;
    let mut direct = Client::start(&repository, SERVER)?;
    heading(&["`read_text_file`", "Through the broker", "Direct", "Slower by"]);
    for (file, kilobytes) in files {
        let content =
            |answer: String| serde_json::from_str::<Value>(&answer).map(|answer| answer["result"]["content"].clone());
        // Both servers get the same warming up, which matters to Node's compiler.
        for _ in 0..500 {
            ensure!(content(brokered.read(file)?)? == content(direct.read(file)?)?, "the two answers differ");
        }
        let [ours, straight] = in_turns([&mut || once(|| brokered.read(file)), &mut || once(|| direct.read(file))])?;
        println!("| {kilobytes} kB | {ours} | {straight} | {:.0}% |", (ours / straight - 1.0) * 100.0);
    }
    Ok(())
}
