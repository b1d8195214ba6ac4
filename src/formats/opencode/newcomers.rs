//! Agents that only one side of a change has.
//!
//! Where an agent does not exist its calls are denied, so by itself any new one would be a widening. It counts only
//! by the calls on which it goes further than every agent of the other side. The rest are denied on both sides.

use foldhash::HashSet;

use super::rules::subjects;
use super::session::{Agent, Session, named, no_such_agent, only_when};
use crate::formats::agent;
use crate::policy::{Condition, Effect, Policy, Rule, Tools};

/// This bounds the work of [`deciding`]. Past it, a new agent counts by all that it may do.
const MAX_PAIRS: usize = 4_000_000;

/// The policy of `session` as it is compared with that of `other`.
pub fn policy(session: &Session<'_>, other: &Session<'_>) -> Policy {
    let [own_names, other_names] = [session, other].map(|side| side.names().collect::<HashSet<&str>>());
    let newcomers: Vec<&Agent> = session.agents.iter().filter(|agent| !other_names.contains(&*agent.name)).collect();
    let is_affordable = || {
        let sides = newcomers.iter().map(|agent| (session, *agent)).chain(other.agents.iter().map(|it| (other, it)));
        sides.map(|(side, agent)| (side.common.len() + agent.own.len() + 30).pow(2)).sum::<usize>() <= MAX_PAIRS
    };
    if !is_affordable() {
        return session.policy();
    }
    let is_newcomer = named(newcomers.iter().map(|agent| &*agent.name));
    let mut on_top = Vec::new();
    for effect in [Effect::Allow, Effect::Approval].into_iter().filter(|_| !newcomers.is_empty()) {
        let mut seen = HashSet::default();
        let known = other.agents.iter().flat_map(|agent| deciding(other, agent, effect));
        let known = known.filter(|rule| seen.insert((rule.tools.condition.clone(), rule.when.clone())));
        on_top.extend(only_when(known.map(|rule| no_such_agent(rule.tools, rule.when)).collect(), &is_newcomer));
        for agent in &newcomers {
            let own = deciding(session, agent, effect).into_iter().map(|rule| cited(rule, agent));
            on_top.extend(only_when(own.collect(), &named([&*agent.name])));
        }
    }
    on_top.push(no_such_agent(Tools::all(), named(own_names.symmetric_difference(&other_names).copied())));
    session.policy_with(on_top, session.names().chain(other.names()))
}

/// What an agent has by default, or like every other, is put down to its definition.
fn cited(rule: Rule, agent: &Agent) -> Rule {
    let is_own = agent.own.iter().any(|own| own.location == rule.location);
    match &agent.location {
        Some(location) if !is_own => {
            let id = format!("agent: {}", agent.name);
            agent::written(id, location, rule.effect, rule.tools, rule.when)
        }
        _ => rule,
    }
}

/// The agent's rules that have this effect, each without the calls that a stronger and stricter rule takes from it.
/// Their order then no longer matters.
fn deciding(session: &Session<'_>, agent: &Agent, effect: Effect) -> Vec<Rule> {
    let mut rules = session.rules_of(agent);
    rules.push(agent::built_in("the default", Effect::Allow, Tools::all(), Condition::ALWAYS));
    rules.retain(|rule| rule.effect.level() <= effect.level());
    let mut found = Vec::new();
    for subject in subjects(session.reader.version) {
        let mut taken = Vec::new();
        for rule in rules.iter().filter(|rule| rule.tools.include(subject.tools[0])) {
            let when = || Condition::all([rule.when.clone()].into_iter().chain(taken.iter().cloned()));
            match rule.effect == effect {
                true => found.push(Rule { tools: agent::tools(subject.tools), when: when(), ..rule.clone() }),
                false => taken.push(!rule.when.clone()),
            }
            if rule.when == Condition::ALWAYS {
                break;
            }
        }
    }
    // For any other tool, a rule depends on nothing but the tool's name.
    let mut taken = Vec::new();
    for rule in rules.iter().filter(|rule| rule.when == Condition::ALWAYS) {
        let is_subject = |glob: &String| subjects(session.reader.version).iter().any(|it| it.tools.contains(&&**glob));
        if rule.effect != effect {
            taken.push(!rule.tools.condition.clone());
        } else if !rule.tools.globs.iter().all(is_subject) {
            let condition = Condition::all([rule.tools.condition.clone()].into_iter().chain(taken.iter().cloned()));
            let tools = session.reader.without_subjects(Tools { condition, ..rule.tools.clone() });
            found.push(Rule { tools, ..rule.clone() });
        }
    }
    found.retain(|rule| rule.when != Condition::NEVER && rule.tools.condition != Condition::NEVER);
    found
}
