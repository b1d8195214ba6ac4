//! `grant`: lists the calls that wait for approval, shows one in full, and signs it.

use std::io::IsTerminal as _;

use serde_json::{Value, json};

use crate::broker::{Authority, FirstStart, LIFETIME, Waiting, waiting};
use crate::policy::Call;
use crate::problem::{Problem, Result};
use crate::redact::Redactor;
use crate::text::{counted, inert};

use super::Answer;
use super::broker::{StateDirectory, say};
use super::console::{Console, TextOrJson};
use super::trust_options::KeyOption;

const LONGEST_SUMMARY: usize = 80;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  git trustline grant         (lists the calls that wait)
  git trustline grant ID      (shows one, asks, and signs)")]
pub struct Grant {
    /// The id in the broker's refusal, or in the list
    id: Option<String>,
    #[command(flatten)]
    key: KeyOption,
    /// Sign without asking; needs --key
    #[arg(long, requires_all = ["key", "id"])]
    yes: bool,
    /// How long the agent has to make the call again
    #[arg(long, value_name = "SECONDS", default_value_t = LIFETIME, value_parser = 1..=LIFETIME)]
    lifetime: i64,
    #[command(flatten)]
    state: StateDirectory,
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

impl Grant {
    pub fn run(self, console: &mut Console) -> Result<Answer> {
        let home = self.state.open()?;
        let calls = waiting(&home, say)?;
        let Some(id) = &self.id else { return self.list(console, &calls).map(|()| Answer::Fine) };
        let gone = || {
            Problem::new(format!("no call `{id}` is waiting")).remedy("run `git trustline grant` to see those that are")
        };
        let call = calls.iter().find(|call| call.request.id() == *id).ok_or_else(gone)?;
        match self.format {
            TextOrJson::Json => console.json(&described(call))?,
            TextOrJson::Text => console.print(&in_full(call))?,
        }
        if !self.yes && !std::io::stdin().is_terminal() {
            let problem = Problem::new("a grant needs a person's answer, and there is no terminal to ask on");
            return Err(problem.remedy("run it in a terminal, or pass `--yes --key FILE`").into());
        }
        let authority = Authority::open(&home, &FirstStart::default(), say)?;
        let signer = self.key.signer(authority.repo())?;
        if !self.yes && !console.confirm("Let this call through, once?") {
            console.say("Nothing was signed.");
            return Ok(Answer::No);
        }
        call.request.grant(&home, authority.accepted(), &signer, self.lifetime)?;
        console.say(&format!(
            "Granted. The agent has {} to make the very same call again.",
            counted(self.lifetime, "second")
        ));
        Ok(Answer::Fine)
    }

    fn list(&self, console: &mut Console, calls: &[Waiting]) -> Result<()> {
        if self.format == TextOrJson::Json {
            return console.json(&json!({"waiting": calls.iter().map(described).collect::<Value>()}));
        }
        let lines = calls.iter().map(|Waiting { request, .. }| {
            let call = Call { tool: request.tool.clone(), arguments: request.arguments.clone() };
            let call = Redactor::default().call(&call).to_string();
            let shown = &call[..call.floor_char_boundary(LONGEST_SUMMARY)];
            format!("{}  {}{}\n", request.id(), inert(shown), if shown.len() < call.len() { "…" } else { "" })
        });
        console.print(&lines.collect::<String>())?;
        console.say(if calls.is_empty() {
            "No call is waiting."
        } else {
            "To see one in full and sign it: git trustline grant ID"
        });
        Ok(())
    }
}

fn described(Waiting { request, rules, since }: &Waiting) -> Value {
    json!({
        "id": request.id(), "tool": request.tool, "arguments": request.arguments, "rules": rules, "since": since,
        "connection": request.connection, "state": request.state,
    })
}

/// Nothing is redacted or cut: whatever the operator cannot see, the agent could use.
fn in_full(Waiting { request, rules, .. }: &Waiting) -> String {
    let call = format!("{} {:#}", inert(&request.tool), Value::from(request.arguments.clone()));
    let call: String = call.lines().flat_map(|line| [inert(line), "\n".into()]).collect();
    let (state, connection) = (request.state.short(), request.connection.short());
    format!("{call}held by `{}`; state {state}, connection {connection}\n", inert(&rules.join("`, `")))
}
