//! Rules that do nothing, or more than they seem to: what a file shows alone, and what the registry and fixtures add.

use std::collections::BTreeSet;

use crate::finding::{Code, Finding};
use crate::fixtures::Suite;
use crate::formats::registry::Registry;
use crate::formats::{Document, Stack};
use crate::git::{File, Repo};
use crate::policy::{Effect, Origin, Policy, Rule};
use crate::problem::{Problem, Result};
use crate::text::closest;

use super::State;
use super::trial::{Documents, confirm_redundant};

/// Everything to say about one policy, in the order of its `text`. `state` is the one that it belongs to, if any.
pub fn lint(document: &Document, text: &str, registry: &Registry, state: Option<&State>) -> Vec<Finding> {
    if !document.format.is_trustline() {
        return lint_agent_file(document, text, state.map_or(&Documents::new(), |state| &state.policies));
    }
    let mut findings = [document.findings(), &crate::compare::lint(&document.policy)].concat();
    findings.extend(unknown_arguments(&document.policy, registry));
    let tested = state.filter(|state| state.has_trust_file() || !state.fixtures.is_empty());
    findings.extend(tested.map(|state| untested_denies(document, &state.suite(), &findings)).unwrap_or_default());
    finished(findings, document, text)
}

/// The same for an agent's own file, among the `others` of its repository. Its tools are in no registry, and its
/// denies are not what fixtures are written from.
pub fn lint_agent_file(document: &Document, text: &str, others: &Documents) -> Vec<Finding> {
    let mut findings = document.findings().to_vec();
    findings.extend(own_policies(document).iter().flat_map(crate::compare::lint));
    confirm_redundant(&mut findings, document, text, others);
    finished(findings, document, text)
}

/// What a file decides by itself. A workflow has a policy for each step that starts an agent.
pub fn own_policies(document: &Document) -> Vec<Policy> {
    let overlays = document.overlays().iter().filter(|_| !document.decides());
    let overlays =
        overlays.map(|overlay| Stack::new(overlay.vendor, "", []).within(document, overlay).combine().policy);
    document.decides().then(|| document.policy.clone()).into_iter().chain(overlays).collect()
}

fn finished(mut findings: Vec<Finding>, document: &Document, text: &str) -> Vec<Finding> {
    let order = |it: &Finding| (it.line, it.code.name(), it.message.clone(), it.rule.clone());
    findings.sort_by_cached_key(order);
    findings.dedup_by(|a, b| order(a) == order(b));
    findings.extend(super::credentials::findings(&document.path, text));
    findings.sort_by_key(|finding| finding.line);
    findings
}

fn written(policy: &Policy) -> impl Iterator<Item = &Rule> {
    policy.rules().iter().filter(|rule| rule.origin == Origin::Written)
}

/// Says nothing of a rule that may also be meant for a server that is not registered.
fn unknown_arguments(policy: &Policy, registry: &Registry) -> Vec<Finding> {
    let tools: Vec<_> = registry.tools().collect();
    let is_confined = |rule: &Rule| {
        let registered = |glob: &String| glob.split_once('.').is_some_and(|(name, _)| registry.server(name).is_some());
        rule.tools.globs.iter().all(registered)
    };
    let only_registered_run = written(policy).filter(|rule| rule.effect != Effect::Deny).all(is_confined);
    let mut findings = Vec::new();
    for rule in written(policy).filter(|rule| !tools.is_empty() && (only_registered_run || is_confined(rule))) {
        let selected = Vec::from_iter(tools.iter().filter(|(name, _)| rule.tools.include(name)));
        let declared: BTreeSet<&str> =
            selected.iter().flat_map(|(_, tool)| tool.arguments()).map(|(name, _)| name.as_str()).collect();
        for (argument, _) in rule.tested().into_iter().filter(|(argument, _)| !argument.is_tool()) {
            let names = argument.names();
            let outermost = || names.iter().map(|name| name.split('.').next().unwrap_or(name));
            if selected.is_empty()
                || outermost().chain(names.iter().map(String::as_str)).any(|name| declared.contains(name))
            {
                continue;
            }
            let remedy = match outermost().find_map(|name| closest(name, declared.iter().copied())) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None if declared.is_empty() => "its tools take no arguments".to_owned(),
                None => format!("they have `{}`", Vec::from_iter(declared.iter().copied().take(12)).join("`, `")),
            };
            let what = format!("tests `{}`, which none of its registered tools has", names.join("` or `"));
            findings.extend(
                rule.location.iter().map(|at| Finding::about_rule(Code::UnknownArgument, &rule.id, at, &what, &remedy)),
            );
        }
    }
    findings
}

/// A rule that has a finding already gets no second one, and fixtures that fail as it is can notice nothing.
fn untested_denies(document: &Document, suite: &Suite<'_>, noted: &[Finding]) -> Vec<Finding> {
    let noted: BTreeSet<Option<u32>> = noted.iter().map(|note| note.line).collect();
    let denies = written(&document.policy).filter(|rule| rule.effect == Effect::Deny && !noted.contains(&rule.line()));
    let denies: Vec<&Rule> = denies.collect();
    let mut pending = Vec::from_iter(suite.is_met_by(document, &document.policy).then_some(&denies[..]));
    let mut findings = Vec::new();
    // If no fixture misses a whole group of denies, none misses any one of them.
    while let Some(group) = pending.pop() {
        let ids: BTreeSet<&str> = group.iter().map(|rule| &*rule.id).collect();
        let without = document.policy.keeping(|rule| rule.origin == Origin::BuiltIn || !ids.contains(&*rule.id));
        if suite.is_met_by(document, &without) {
            let remedy = "add a case or a guard that only this rule blocks";
            findings.extend(group.iter().map(|rule| {
                let message = format!("no fixture would fail if `{}` were deleted", rule.id);
                let problem = Problem { line: rule.line(), ..Problem::new(message) };
                Finding::new(Code::UntestedDeny, problem.in_file(&document.path).remedy(remedy))
            }));
        } else if group.len() > 1 {
            pending.extend(<[_; 2]>::from(group.split_at(group.len() / 2)));
        }
    }
    findings
}

impl State {
    /// Expectations that are passed over, which a misspelt name would otherwise hide, and those that stop nothing.
    pub fn idle_fixtures(&self) -> Vec<Finding> {
        let findings = self.suite().unknown_policies().into_iter().map(|(name, path, line)| {
            let problem =
                Problem::new(format!("no policy is called `{name}`, so what is expected of it is never checked"));
            Finding::new(
                Code::UnknownPolicy,
                problem.in_file(path).at_line(line).remedy("correct the name, or delete those cases and guards"),
            )
        });
        findings.chain(self.suite().needlessly_accepted(&self.outcomes())).collect()
    }

    /// The text of one of the state's files; empty if it has none at `path`.
    pub fn text_of(&self, repo: &Repo, path: &str) -> Result<String> {
        let read = |file: &File| repo.with_blob(file.id, |bytes| String::from_utf8_lossy(bytes).into_owned());
        self.files.get(path).map_or(Ok(String::new()), read)
    }
}
