//! `simulate` and `verify --bundle`, against jq reprinting the file that each reads.

use std::process::Stdio;

use anyhow::{Result, ensure};
use fastrand::Rng;

use crate::measure::{heading, in_turns, once};
use crate::scratch::Scratch;
use crate::workload::{Policy, SHAPES, transcript};

const CALLS: usize = 100_000;

pub fn run(scratch: &Scratch, seed: u64) -> Result<()> {
    heading(&["Shape", "Command", "Time", "`jq -c .`", "Share of jq's time", "Memory"]);
    for shape in SHAPES {
        let mut random = Rng::with_seed(seed);
        let policy = Policy::draw(&mut random, shape, 1000);
        scratch.write("policy.toml", &policy.trustline())?;
        scratch.write("calls.jsonl", &transcript(&policy, &mut random, CALLS))?;

        let work = [
            ("simulate", "policy.toml calls.jsonl --out out", "calls.jsonl"),
            ("verify --bundle", "out/audit.json", "out/audit.json"),
        ];
        for (command, arguments, input) in work {
            let line = format!("trustline {command} {arguments}");
            let memory = scratch.peak_memory(&line)?;
            ensure!(
                scratch.run("jq .totals.lines out/report.json")? == CALLS.to_string(),
                "not every call was replayed"
            );
            let reprint =
                || Ok(ensure!(scratch.command(&format!("jq -c . {input}"))?.stdout(Stdio::null()).status()?.success()));
            let [ours, jq] = in_turns([&mut || once(|| scratch.run(&line)), &mut || once(reprint)])?;
            println!("| {shape:?} | `{command}` | {ours} | {jq} | {:.2} | {memory:.0} MiB |", ours / jq);
        }
    }
    Ok(())
}
