//! `explain`: one decision, and the rules behind it.

use std::path::PathBuf;
use std::sync::Arc;

use anstyle::AnsiColor;
use serde_json::{Map, Value, json};

use crate::canonical;
use crate::formats::Document;
use crate::formats::registry::Registry;
use crate::git::Repo;
use crate::policy::{Approval, Call, Decision, Directories, Effect, Level, Origin, Reason, Role, Rule, Usage, decide};
use crate::problem::{Error, Problem, Result};
use crate::redact::Redactor;
use crate::review::Loader;
use crate::text::{closest, grouped, inert};

use super::Answer;
use super::console::{Console, TextOrJson};
use super::policy_file::PolicyOptions;

const MOST_CANDIDATES: usize = 10;

#[derive(clap::Args)]
#[command(after_help = "Exits 0 whatever the decision.

Examples:
  git trustline explain fs.read_text_file '{\"path\": \".env\"}'
  git trustline explain --policy .claude/settings.json Bash '{\"command\": \"git push\"}'")]
pub struct Explain {
    /// The tool's full name, such as fs.read_text_file
    tool: String,
    /// The call's arguments, as a JSON object
    #[arg(value_name = "ARGUMENTS_JSON", default_value = "{}")]
    arguments: String,
    /// The policy file [default: the working tree's policy for this tool]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Decide as if somebody had approved the call
    #[arg(long)]
    approved: bool,
    /// Decide as if the same call had been allowed this many times before
    #[arg(long, value_name = "CALLS", default_value_t = 0)]
    after: u64,
    #[command(flatten)]
    options: PolicyOptions,
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

impl Explain {
    pub fn run(self, console: &mut Console) -> Result<Answer> {
        let call = Call { tool: self.tool.clone(), arguments: arguments(&self.arguments)? };
        let (document, registry) = match &self.policy {
            Some(path) => self.options.load(path).map(|(document, registry)| (Arc::new(document), registry))?,
            None => policy_for(&call.tool)?,
        };
        if !document.format.decides {
            let problem = Problem::new("this file gives no call a decision").in_file(&document.path);
            return Err(problem.remedy("name a policy, or see what the file starts with `git trustline diff`").into());
        }
        let (policy, at, mut used) = (&document.policy, self.options.directories()?, Usage::default());
        used.record_times(&decide(policy, &call, &at, &used, Approval::Given), self.after);
        let decision =
            decide(policy, &call, &at, &used, if self.approved { Approval::Given } else { Approval::Missing });

        super::policy_file::warn_if_dropped(console, &document);
        let server = call.tool.split_once('.').and_then(|(server, _)| registry.server(server));
        let refusal = server.and_then(|server| server.refusal(&call));
        let shown = Redactor::new(&policy.redact_keys).call(&call);
        if self.format == TextOrJson::Json {
            let rules =
                decision.reasons.iter().map(|why| json!({"id": why.id(), "code": why.code(), "line": why.line()}));
            console.json(&json!({
                "effect": decision.effect, "tool": shown.tool, "policy": document.path, "rules": rules.collect::<Value>(),
                "reasonCodes": decision.reason_codes(), "matchedRuleIds": decision.rule_ids(),
                "quotaBefore": decision.quota_before, "quotaAfter": decision.quota_after,
                "registry": refusal.map(|refusal| refusal.code()),
            }))?;
        } else {
            let refusal =
                refusal.map(|refusal| format!("  The broker would deny it first: {}.\n", inert(&refusal.to_string())));
            console.print(&(text(&document, &shown, &decision, &at) + &refusal.unwrap_or_default()))?;
        }
        Ok(Answer::Fine)
    }
}

fn arguments(text: &str) -> Result<Map<String, Value>> {
    let fault = match canonical::parse(text.as_bytes()) {
        Ok(Value::Object(arguments)) => return Ok(arguments),
        Ok(_) => "the arguments are not a JSON object".to_owned(),
        Err(cause) => format!("the arguments are not valid JSON: {cause}"),
    };
    Err(Problem::new(fault).remedy(r#"write them in single quotes, as in '{"path": "README.md"}'"#).into())
}

/// Whether the user wrote the rule for this tool, rather than for all.
fn names(rule: &Rule, tool: &str) -> bool {
    rule.origin == Origin::Written && rule.tools.globs.iter().any(|glob| glob != "*") && rule.tools.include(tool)
}

/// The working tree's only policy, or else the only one with a rule for `tool`.
fn policy_for(tool: &str) -> Result<(Arc<Document>, Registry)> {
    let name_one = |problem: Problem| Error::from(problem.remedy("name one with `--policy FILE`"));
    let repo =
        Repo::from_env().map_err(|_| name_one(Problem::new("there is no repository here to find a policy in")))?;
    let state = Loader::new(&repo).working_tree()?.state.clone();
    state.require_valid()?;
    let all: Vec<&Arc<Document>> = state.policies.values().filter(|document| document.format.decides).collect();
    let mut fitting = all.clone();
    fitting.retain(|document| document.policy.rules().iter().any(|rule| names(rule, tool)));
    match if fitting.is_empty() { &all[..] } else { &fitting[..] } {
        [only] => Ok((Arc::clone(only), state.registry())),
        [] => Err(name_one(Problem::new("this repository has no policy"))),
        several => {
            let paths: Vec<&str> = several.iter().map(|document| document.path.as_str()).collect();
            Err(name_one(Problem::new(format!("several policies could be meant: `{}`", paths.join("`, `")))))
        }
    }
}

fn text(document: &Document, call: &Call, decision: &Decision<'_>, at: &Directories) -> String {
    let colour = match decision.effect.level() {
        Level::Allowed => AnsiColor::Green,
        Level::Approval => AnsiColor::Yellow,
        Level::Denied => AnsiColor::Red,
    };
    let style = colour.on_default().bold();
    let cite = |id: &str, line: Option<u32>| match line {
        Some(line) => format!("`{id}` ({}:{line})", document.path),
        None => format!("`{id}` (built in)"),
    };
    let mut lines: Vec<String> = Vec::new();
    for reason in &decision.reasons {
        lines.push(match reason {
            // Every rule that tests the command has this cap, and none of them is to blame.
            Reason::Rule(rule) if rule.code == "command-risky" => {
                "the line redirects to a file, or does not parse, so it needs approval".to_owned()
            }
            Reason::Rule(rule) => {
                format!(
                    "{} {}: {}",
                    verb(rule.effect, decision.effect),
                    cite(&rule.full_id(), reason.line()),
                    rule.code
                )
            }
            Reason::Quota(quota) => {
                format!("quota {} is used up after {} calls", cite(&quota.id, reason.line()), grouped(quota.limit))
            }
            Reason::TooManyCombinations => "its lists have too many combinations to judge".to_owned(),
        });
    }
    if decision.reasons.is_empty() {
        lines.push(format!("no rule of {} matches, so its default applies", document.path));
        let rules = document.policy.rules();
        let near = rules.iter().filter(|rule| rule.effect.level() > decision.effect.level() && names(rule, &call.tool));
        lines.extend(
            near.take(MOST_CANDIDATES).map(|rule| {
                format!("{} is for this tool, but not for these arguments", cite(&rule.id, Some(rule.line)))
            }),
        );
        let is_elsewhere =
            |value: &Value| value.as_str().is_some_and(|path| path.starts_with('/') && !path.starts_with(at.root()));
        if document.policy.tested().any(|(_, roles)| roles.has(Role::Path)) && call.arguments.values().any(is_elsewhere)
        {
            lines.push(format!("the project is taken to be {}; `--root DIR` changes that", at.root()));
        }
        let globs = rules.iter().flat_map(|rule| rule.tools.globs.iter().map(String::as_str));
        let meant = closest(&call.tool, globs).filter(|_| !rules.iter().any(|rule| names(rule, &call.tool)));
        lines.extend(meant.map(|meant| format!("no rule names this tool; the nearest is `{meant}`")));
    }
    let counting = document.policy.quotas().iter().filter(|quota| quota.tools.include(&call.tool));
    lines.extend(counting.filter(|_| decision.effect == Effect::Allow).map(|quota| {
        format!(
            "counts as call {} of {} under {}",
            grouped(decision.quota_after),
            grouped(quota.limit),
            cite(&quota.id, Some(quota.line))
        )
    }));
    lines.dedup();
    let mut text = format!("{style}{}{style:#}  {}\n", decision.effect, inert(&call.to_string()));
    text.extend(lines.iter().map(|line| format!("  {}\n", inert(line))));
    text
}

fn verb(rule: Effect, decision: Effect) -> &'static str {
    match rule.level() {
        Level::Allowed => "allowed by",
        Level::Approval if decision == Effect::Allow => "approved under",
        Level::Approval => "held for approval by",
        Level::Denied => "denied by",
    }
}
