//! `simulate`: replays a transcript against a policy.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use crate::formats::registry::Server;
use crate::problem::{Problem, Result};
use crate::report::simulation::{FILES, Simulation, Summary};
use crate::simulate::{Replay, read_transcript};
use crate::text::{counted, grouped, inert};

use super::Answer;
use super::console::{Console, TextOrJson};
use super::policy_file::{PolicyOptions, warn_if_dropped};

const ERRORS_SHOWN: usize = 3;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  git trustline simulate .trustline/policies/agent.toml calls.jsonl --out report
  git trustline simulate agent.toml filesystem-traffic.jsonl --server fs")]
pub struct Simulate {
    /// The policy file
    policy: PathBuf,
    /// JSON-RPC messages, one a line, or a broker's log; `-` for stdin
    transcript: PathBuf,
    /// Where to write audit.json, report.json, report.md and index.html, in place of earlier ones
    #[arg(long, value_name = "DIR", default_value = "trustline-report")]
    out: PathBuf,
    /// Read one server's raw traffic: its tools become NAME.tool, under its registry if it has one
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    #[command(flatten)]
    options: PolicyOptions,
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

impl Simulate {
    pub fn run(self, console: &mut Console) -> Result<Answer> {
        let (document, registry) = self.options.load(&self.policy)?;
        let directories = self.options.directories()?;
        let server = self.server.as_deref().map(Server::check_name).transpose()?;
        let input = BufReader::with_capacity(1 << 16, self.open()?);
        self.check_inputs_survive()?;

        let mut replay = Replay::new(&document.policy, &directories).under(&registry);
        let mut simulation = Simulation::start(&document, &self.out)?;
        let (path, mut is_empty) = (self.transcript.to_string_lossy(), true);
        let any_json = read_transcript(&path, input, server, |step| {
            is_empty = false;
            simulation.add(step.line, &replay.step(step))
        })?;
        if is_empty || !any_json {
            let message =
                if is_empty { "the transcript is empty" } else { "this is no transcript: no line starts like JSON" };
            let remedy = "name the policy first, then a file with one JSON-RPC message a line";
            return Err(Problem::new(message).in_file(path).remedy(remedy).into());
        }
        let (overview, summary) = simulation.finish()?;

        warn_if_dropped(console, &document);
        self.warn(console, &summary);
        match self.format {
            TextOrJson::Json => console.json(&overview)?,
            TextOrJson::Text => console.print(&self.text(&summary))?,
        }
        Ok(Answer::Fine)
    }

    fn open(&self) -> Result<Box<dyn Read>> {
        if self.transcript == Path::new("-") {
            return Ok(Box::new(io::stdin()));
        }
        let unreadable =
            |cause| Problem::io("read", &self.transcript, &cause).remedy("check the path and its permissions");
        Ok(Box::new(File::open(&self.transcript).map_err(unreadable)?))
    }

    fn check_inputs_survive(&self) -> Result<()> {
        let outputs = FILES.map(|name| self.out.join(name).canonicalize().ok());
        let is_output = |input: &&&PathBuf| input.canonicalize().is_ok_and(|input| outputs.contains(&Some(input)));
        let Some(input) = [&self.policy, &self.transcript].iter().find(is_output).copied() else { return Ok(()) };
        let problem = Problem::new(format!("the results would replace `{}`", input.display()));
        Err(problem.remedy("choose another directory with `--out`").into())
    }

    fn warn(&self, console: &mut Console, summary: &Summary) {
        let path = self.transcript.to_string_lossy();
        // The members of a batch share their line, and often their fault.
        let mut seen = std::collections::HashSet::new();
        for (line, cause) in summary.protocol_errors().filter(|error| seen.insert(*error)).take(ERRORS_SHOWN) {
            console.say(&format!("warning: {}:{line}: {}", inert(&path), inert(cause)));
        }
    }

    fn text(&self, summary: &Summary) -> String {
        let totals = summary.totals;
        let mut parts = vec![
            format!("{} allowed", grouped(totals.allowed)),
            format!("{} held for approval", grouped(totals.approval_required)),
            format!("{} denied", grouped(totals.denied)),
        ];
        parts.extend((totals.protocol_errors > 0).then(|| counted(totals.protocol_errors, "protocol error")));
        parts.extend((totals.passthrough > 0).then(|| format!("{} passed through", grouped(totals.passthrough))));
        let (messages, out) = (counted(totals.lines, "message"), self.out.to_string_lossy());
        format!("{messages}: {}\nWrote {} to {}\n", parts.join(", "), FILES.join(", "), inert(&out))
    }
}
