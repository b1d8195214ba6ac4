//! Cuts a diff down to what `log` was asked about.

use std::collections::BTreeSet;

use crate::capability::Capability;
use crate::compare::{Change, compare_policies};
use crate::diff::{Comparison, Verdict};
use crate::formats::Projects;
use crate::policy::pattern::Expr;
use crate::policy::{Argument, Certainty, Condition, Effect, Origin, Pattern, Policy, Rule, Tools, View};
use crate::problem::{Problem, Result};

use super::powers::stacks_in;
use super::{PolicyDiff, StateDiff, Subject};

pub enum Focus {
    /// A glob over the names of tools.
    Tool(String),
    /// The first words of a shell command, and the commands that begin with them.
    Command(String, Pattern),
    Capability(Capability),
}

impl Focus {
    pub fn tool(glob: &str) -> Result<Self> {
        Ok(Self::Tool(Tools::check(glob)?.to_owned()))
    }

    pub fn command(words: &str) -> Result<Self> {
        let words = Vec::from_iter(words.trim_end().trim_end_matches(" *").split_whitespace()).join(" ");
        if words.is_empty() {
            return Err(Problem::new("`--command` is empty").remedy("name a program, such as `curl`").into());
        }
        let commands = Pattern::checked(Expr::sequence([Expr::glob(&words), Expr::glob(" *").optional()]))?;
        Ok(Self::Command(words, commands))
    }

    /// Leaves in `diff` only the changes that bear on the question.
    pub(super) fn narrow(&self, diff: &mut StateDiff) {
        let narrowed: Vec<Comparison> = match self {
            Self::Capability(capability) => about_capability(*capability, diff),
            Self::Tool(_) | Self::Command(..) => {
                let projects = diff.documents().map(Projects::new);
                diff.policies.iter().map(|policy| self.compare_anew(policy, &projects)).collect()
            }
        };
        let is_about_programs = matches!(self, Self::Capability(Capability::RunAtStart));
        diff.others.retain(|change| is_about_programs && change.subject == Subject::Artifact);
        diff.policies.iter_mut().zip(narrowed).for_each(|(policy, comparison)| policy.comparison = comparison);
        diff.policies.retain(|policy| policy.comparison.verdict() != Verdict::Equivalent);
    }

    /// Compares over the calls in question only: a rule that covers them may have changed just for others.
    fn compare_anew(&self, policy: &PolicyDiff, projects: &[Projects<'_>; 2]) -> Comparison {
        let Comparison { changes, doubts, settings } = &policy.comparison;
        let mut contexts = BTreeSet::from_iter(changes.iter().map(|change| change.context.as_ref()));
        contexts.extend((contexts.is_empty() && !doubts.is_empty()).then_some(None));
        let causes: foldhash::HashSet<_> = changes.iter().filter_map(place_of_cause).collect();
        // A rule that counts only beside files that we cannot see shows in no call, so its text has to tell.
        let named = settings.iter().filter(|change| change.sides().any(|side| self.is_named_in(side.key.last())));
        let mut found = Comparison { settings: named.cloned().collect(), ..Comparison::default() };
        for context in contexts {
            let stacks = context.and_then(|context| stacks_in(projects, context));
            let vendor = stacks.as_ref().map(|[_, new]| new.vendor).or(policy.new.format.vendor);
            let shells = vendor.map(|vendor| vendor.toolbox().shells.iter().map(|it| (it.tool, it.argument)).collect());
            let fences = self.fences(&shells.unwrap_or_else(|| vec![("*", "command")]));
            let [old, new] = match stacks {
                Some(stacks) => stacks.map(|stack| fenced(&stack.combine().policy, &fences)),
                None => [&policy.old, &policy.new].map(|file| fenced(&file.policy, &fences)),
            };
            let decisions = compare_policies(&old, &new, &|_, _| false);
            // Another changed file of the same agent answers for its own rules.
            let is_own = |change: &Change| place_of_cause(change).is_none_or(|place| causes.contains(&place));
            let mut changes = Vec::from_iter(decisions.changes.into_iter().filter(is_own));
            changes.iter_mut().for_each(|change| change.context = context.cloned());
            found.absorb(Comparison { changes, doubts: decisions.doubts, settings: Vec::new() });
        }
        found
    }

    fn is_named_in(&self, rule: &str) -> bool {
        matches!(self, Self::Tool(glob) | Self::Command(glob, _) if glob.split('*').all(|part| rule.contains(part)))
    }

    /// Rules that deny every call that is not in question. `shells` are tools, each with the argument that it runs.
    fn fences(&self, shells: &[(&str, &'static str)]) -> Vec<Rule> {
        let named = |tools: &[&str]| Tools::matching(tools, Certainty::Sure);
        let all_but =
            |tools: &[&str]| fence(Tools { condition: !named(tools).condition, ..Tools::all() }, Condition::ALWAYS);
        match self {
            Self::Tool(glob) => vec![all_but(&[glob])],
            Self::Command(_, commands) => {
                let others = |argument| !Argument::named(argument).matches(View::Command, commands.clone());
                let of_shells = shells.iter().map(|(tool, argument)| fence(named(&[tool]), others(*argument)));
                of_shells.chain([all_but(&Vec::from_iter(shells.iter().map(|(tool, _)| *tool)))]).collect()
            }
            Self::Capability(_) => Vec::new(),
        }
    }
}

fn place_of_cause(change: &Change) -> Option<&str> {
    Some(&change.cause.as_ref()?.location.as_ref()?.path)
}

/// For each policy, the changes that give or take away `capability`. Whoever can run any program has them all.
fn about_capability(capability: Capability, diff: &StateDiff) -> Vec<Comparison> {
    let powers = diff.powers();
    let bears = |change: &&Change| {
        let given = powers.harm(change).capabilities;
        given.contains(&capability)
            || capability != Capability::RunAtStart && given.contains(&Capability::RunAnyProgram)
    };
    let shifts = Vec::from_iter(powers.shifts().into_iter().filter(|shift| shift.after.capability == capability));
    let shifted = shifts.iter().flat_map(|shift| [shift.before, shift.after]).filter_map(|side| side.location());
    let shifted: foldhash::HashSet<_> = shifted.collect();
    let kept = diff.policies.iter().map(|PolicyDiff { comparison, .. }| {
        let settings = comparison.settings.iter().filter(|setting| {
            capability == Capability::RunAtStart && setting.runs_a_program()
                || setting.sides().any(|side| shifted.contains(&side.location))
        });
        let changes = comparison.changes.iter().filter(|change| {
            bears(change) || change.cause.iter().filter_map(|it| it.location.as_ref()).any(|it| shifted.contains(it))
        });
        Comparison { changes: changes.cloned().collect(), doubts: Vec::new(), settings: settings.cloned().collect() }
    });
    kept.collect()
}

fn fence(tools: Tools, when: Condition) -> Rule {
    let (origin, effect) = (Origin::BuiltIn, Effect::Deny);
    Rule { id: "other-calls".into(), origin, location: None, code: "tool-deny", effect, tools, when }
}

fn fenced(policy: &Policy, fences: &[Rule]) -> Policy {
    Policy::new(&policy.name, policy.dialect(), [fences, policy.rules()].concat(), policy.default_effect())
        .with_brakes(policy.brakes().to_vec())
        .with_quotas(policy.quotas().to_vec())
}
