//! The rule model and the prover, through the library.
#![expect(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod agents;
mod capabilities;
mod comparison;
mod decisions;
mod findings;
mod loading;
mod random_pairs;
mod starter;

use git_trustline::internals::{self, Labels};
use git_trustline::{Call, Document, Result};

fn try_load(path: &str, text: &str) -> Result<Document> {
    internals::load(path, text.as_bytes(), &internals::TRUSTLINE, &Labels::new())
}

/// A v2 policy from one rule a line: `EFFECT TOOLS [TOML keys]`, or `quota TOOLS LIMIT`.
/// Rules are called `r1`, `r2` and so on, and a line that starts with `arguments` is copied.
fn v2(rules: &str) -> Document {
    let (mut head, mut lists) = (String::new(), [String::new(), String::new()]);
    for (number, line) in (1..).zip(rules.lines().map(str::trim).filter(|line| !line.is_empty())) {
        let mut words = line.splitn(3, ' ');
        let (kind, tools, rest) = (words.next().unwrap(), words.next().unwrap(), words.next().unwrap_or_default());
        let start = format!("{{ id = 'r{number}', tools = {:?},", tools.split(',').collect::<Vec<_>>());
        match kind {
            "quota" => lists[1] += &format!("{start} limit = {rest} }},\n"),
            "allow" | "approval" | "deny" => lists[0] += &format!("{start} effect = '{kind}', {rest} }},\n"),
            _ => head += &format!("{line}\n"),
        }
    }
    let text = format!(
        "version = 'trustline.policy/v2'\nname = 'test'\n{head}rule = [\n{}]\nquota = [\n{}]\n",
        lists[0], lists[1]
    );
    try_load("p.toml", &text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// A v1 policy from its lists, as TOML.
fn v1(lists: &str) -> Document {
    let tool_rules = if lists.contains("toolRules") { "" } else { "toolRules = []" };
    let text = format!("version = 'trustline.policy/v1'\nname = 'test'\ndefaultEffect = 'deny'\n{tool_rules}\n{lists}");
    try_load("p.toml", &text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn call(tool: &str, arguments: &str) -> Call {
    let arguments = git_trustline::internals::parse_json(arguments.as_bytes()).unwrap();
    Call { tool: tool.to_owned(), arguments: arguments.as_object().unwrap().clone() }
}
