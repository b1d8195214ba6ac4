//! The members that `status` adds to a report's JSON.

use serde::Serialize;

use crate::capability::{Capability, Evidence, Reach, Route};
use crate::git::HookHealth;
use crate::policy::{Call, Within};
use crate::review::AgentStatus;

use super::words::{Brought, Words};

#[derive(Serialize)]
pub(super) struct Members {
    agents: Vec<Agent>,
    protection: Protection,
}

#[derive(Serialize)]
struct Agent {
    agent: &'static str,
    project: String,
    context: Option<Within>,
    files: Vec<String>,
    capabilities: Vec<Answer>,
}

#[derive(Serialize)]
struct Answer {
    name: Capability,
    #[serde(flatten)]
    plainest: Way,
    /// The other rules that give it, or may.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    others: Vec<Way>,
}

#[derive(Serialize)]
struct Way {
    decision: Reach,
    witness: Option<Call>,
    rule: Option<String>,
    path: Option<String>,
    line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    route: Option<Route>,
    #[serde(skip_serializing_if = "Option::is_none")]
    since: Option<Brought>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Protection {
    protected: bool,
    trust_file: bool,
    pin: bool,
    hook: HookHealth,
}

impl Members {
    pub fn of(words: &mut Words<'_>) -> Self {
        let (agents, own) = (&words.status.agents, &words.status.protection);
        let protection =
            Protection { protected: own.is_whole(), trust_file: own.has_trust_file, pin: own.has_pin, hook: own.hook };
        Self { agents: agents.iter().map(|agent| Agent::of(words, agent)).collect(), protection }
    }
}

impl Agent {
    fn of(words: &mut Words<'_>, status: &AgentStatus) -> Self {
        let (survey, own_file) = (&status.survey, status.project.and(status.files.last()));
        // A skill's project has its own list, and whatever runs any program is listed for that.
        let is_listed = |it: &&Evidence| {
            it.route != Route::AnyProgram
                && own_file.is_none_or(|own| it.location().is_some_and(|at| *at.path == **own))
        };
        let answers = survey.answers().map(|answer| Answer {
            name: answer.capability,
            plainest: Way::of(words, answer),
            others: survey.giving(answer.capability).skip(1).filter(is_listed).map(|it| Way::of(words, it)).collect(),
        });
        let context = survey.context.clone();
        let (agent, project, files) = (context.agent, context.project, status.files.clone());
        Self { agent, project, context: context.within, files, capabilities: answers.collect() }
    }
}

impl Way {
    fn of(words: &mut Words<'_>, evidence: &Evidence) -> Self {
        // A witness replays with the decision beside it, which no call does for `unknown`.
        let witness = evidence.witness.as_ref().filter(|_| evidence.reach != Reach::Unknown);
        let is_granted = evidence.reach >= Reach::Unknown;
        Self {
            decision: evidence.reach,
            witness: witness.map(|call| words.call(call)),
            rule: evidence.source.as_ref().map(|source| words.hide(&source.id)),
            path: evidence.location().map(|location| location.path.to_string()),
            line: evidence.location().map(|location| location.line()),
            route: is_granted.then_some(evidence.route),
            since: evidence.location().filter(|_| is_granted).and_then(|location| words.since(location)),
        }
    }
}
