//! The one function that gives a call its decision.

use std::collections::BTreeMap;

use smallvec::{SmallVec, smallvec};

use super::elements::{MISSING, Splitter};
use super::index::{Plan, Set};
use super::{Argument, Atom, Call, Directories, Effect, Level, Origin, Policy, Quota, Reading, Rule};
use crate::location::Location;

/// Whether somebody has approved the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approval {
    /// A call that needs approval gets [`Effect::Approval`].
    Missing,
    /// A call that needs approval is allowed. A deny still holds.
    Given,
}

/// How many allowed calls each quota of one policy has counted.
#[derive(Clone, Debug, Default)]
pub struct Usage(Vec<u64>);

impl Usage {
    /// Counts the call if it was allowed.
    pub fn record(&mut self, decision: &Decision<'_>) {
        self.record_times(decision, 1);
    }

    /// Counts the call as if it had been allowed this many times.
    pub(crate) fn record_times(&mut self, decision: &Decision<'_>, times: u64) {
        for &quota in decision.quotas.iter().filter(|_| decision.effect == Effect::Allow) {
            self.0.resize(self.0.len().max(quota + 1), 0);
            self.0[quota] = self.0[quota].saturating_add(times);
        }
    }

    /// The counts for `new`, carried over from the quotas of `old` that have the same id or the same tools.
    #[must_use]
    pub(crate) fn carried_over(&self, old: &Policy, new: &Policy) -> Self {
        let carried = |quota: &Quota| {
            let counts = old.quotas().iter().zip(&self.0);
            let same = counts.filter(|(old, _)| old.id == quota.id || old.tools.condition == quota.tools.condition);
            same.map(|(_, count)| *count).max().unwrap_or(0)
        };
        Self(new.quotas().iter().map(carried).collect())
    }

    /// The count of the quota at this place in [`Policy::quotas`].
    pub(crate) fn count(&self, quota: usize) -> u64 {
        self.0.get(quota).copied().unwrap_or(0)
    }
}

/// From a count for each of [`Policy::quotas`].
impl FromIterator<u64> for Usage {
    fn from_iter<I: IntoIterator<Item = u64>>(counts: I) -> Self {
        Self(counts.into_iter().collect())
    }
}

/// One cause of a decision.
#[derive(Clone, Copy, Debug)]
pub enum Reason<'p> {
    Rule(&'p Rule),
    /// The quota is used up.
    Quota(&'p Quota),
    /// The call has more than 10,000 combinations of tested elements.
    TooManyCombinations,
}

impl<'p> Reason<'p> {
    pub fn code(self) -> &'static str {
        match self {
            Self::Rule(rule) => rule.code,
            Self::Quota(_) => "quota-exceeded",
            Self::TooManyCombinations => "too-many-combinations",
        }
    }

    pub fn id(self) -> Option<String> {
        match self {
            Self::Rule(rule) => Some(rule.full_id()),
            Self::Quota(quota) => Some(quota.id.to_string()),
            Self::TooManyCombinations => None,
        }
    }

    /// Where it stands, unless it is built in.
    pub fn location(self) -> Option<&'p Location> {
        match self {
            Self::Rule(rule) => rule.location.as_ref(),
            Self::Quota(quota) => Some(&quota.location),
            Self::TooManyCombinations => None,
        }
    }
}

/// What a policy says of one call, and why.
#[derive(Clone, Debug)]
pub struct Decision<'p> {
    /// Only [`Effect::Allow`] lets the call go ahead.
    pub effect: Effect,
    /// The matches of the winning kind, in order of precedence; none if the default decided.
    pub(crate) reasons: SmallVec<[Reason<'p>; 2]>,
    /// The highest count among the matching quotas before the call, or 0.
    pub quota_before: u64,
    /// The same after the call.
    pub quota_after: u64,
    quotas: SmallVec<[usize; 4]>,
}

impl Decision<'_> {
    /// Why, in stable words such as `path-deny`; sorted and distinct.
    pub fn reason_codes(&self) -> Vec<&'static str> {
        match (self.reasons.is_empty(), self.effect) {
            (true, Effect::DefaultDeny) => vec!["no-allow-rule"],
            (true, _) => vec!["default"],
            (false, _) => sorted(self.reasons.iter().map(|reason| reason.code())),
        }
    }

    /// The rules and quotas that decided; sorted and distinct.
    pub fn rule_ids(&self) -> Vec<String> {
        sorted(self.reasons.iter().filter_map(|reason| reason.id()))
    }
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.collect();
    items.sort_unstable();
    items.dedup();
    items
}

/// Decides a call. It reads nothing but its parameters, and always answers.
pub fn decide<'p>(policy: &'p Policy, call: &Call, at: &Directories, used: &Usage, approval: Approval) -> Decision<'p> {
    let plan = policy.index().plan(&Reading::of_tool(&call.tool));
    let mut splitter = Splitter::new(policy.dialect(), at);
    let mut outcome = Judge { policy, plan: &plan, approval }.call(call, &mut splitter);
    for implied in (policy.dialect().implied)(call, splitter.paths.take()) {
        let plan = policy.index().plan(&Reading::of_tool(&implied.call.tool));
        let other =
            Judge { policy, plan: &plan, approval }.call(&implied.call, &mut Splitter::new(policy.dialect(), at));
        if !implied.denials_only || other.effect.level() == Level::Denied {
            outcome.join(other);
        }
    }

    let spent = plan.quotas.iter().filter(|quota| used.count(**quota) >= policy.quotas()[**quota].limit);
    let spent: SmallVec<[_; 2]> = spent.map(|quota| Reason::Quota(&policy.quotas()[*quota])).collect();
    let effect = if spent.is_empty() && !outcome.overflowed { outcome.effect } else { Effect::Deny };
    let rules =
        outcome.rules.iter().filter(|_| effect == outcome.effect).map(|number| Reason::Rule(policy.numbered(*number)));
    let reasons = rules.chain(outcome.overflowed.then_some(Reason::TooManyCombinations)).chain(spent).collect();

    let highest = plan.quotas.iter().map(|quota| used.count(*quota)).max();
    let quota_after = highest.map_or(0, |count| count + u64::from(effect == Effect::Allow));
    Decision { effect, reasons, quota_before: highest.unwrap_or(0), quota_after, quotas: plan.quotas }
}

/// The numbers of all the rules and brakes that match one combination of readings, in rising order.
/// An argument without a reading is missing.
pub fn matching<'r>(
    policy: &Policy,
    tool: &Reading<'_>,
    reading_of: &dyn Fn(&Argument) -> Option<&'r Reading<'r>>,
) -> SmallVec<[usize; 4]> {
    let index = policy.index();
    let plan = index.plan(tool);
    let mut possible = index.untriggered_rules.clone();
    for (argument, _) in &plan.tested {
        if let Some(reading) = reading_of(index.argument(*argument)) {
            index.trigger(*argument, reading, &mut possible);
        }
    }
    let atom_holds = |atom: &Atom| reading_of(&atom.argument).is_some_and(|reading| reading.holds(&atom.fact));
    possible.within(&plan.rules).filter(|number| policy.numbered(*number).when.holds(&atom_holds)).collect()
}

/// What the rules say, before quotas.
struct Outcome {
    effect: Effect,
    /// Sorted and distinct.
    rules: SmallVec<[usize; 4]>,
    overflowed: bool,
}

impl Outcome {
    fn of(effect: Effect) -> Self {
        Self { effect, rules: SmallVec::new(), overflowed: false }
    }

    /// Keeps the stricter of the two, or both where they agree.
    fn join(&mut self, other: Self) {
        self.overflowed |= other.overflowed;
        if other.effect.rank() < self.effect.rank() {
            (self.effect, self.rules) = (other.effect, other.rules);
        } else if other.effect == self.effect {
            for rule in other.rules {
                if let Err(place) = self.rules.binary_search(&rule) {
                    self.rules.insert(place, rule);
                }
            }
        }
    }
}

struct Judge<'a> {
    policy: &'a Policy,
    plan: &'a Plan,
    approval: Approval,
}

impl Judge<'_> {
    fn call<'a>(&self, call: &'a Call, splitter: &mut Splitter<'a, '_>) -> Outcome {
        let index = self.policy.index();
        let tested: SmallVec<[_; 4]> =
            self.plan.tested.iter().map(|(number, roles)| (index.argument(*number), *roles)).collect();
        let Some(rows) = splitter.combinations(&call.arguments, &tested) else {
            return Outcome { overflowed: true, ..Outcome::of(Effect::Deny) };
        };
        let readings = splitter.readings();
        // An element is searched once, however many combinations it is part of.
        let mut searched = BTreeMap::<(u32, u32), Set>::new();
        let mut outcome = Outcome::of(Effect::Allow);
        for row in &rows {
            let mut possible = index.untriggered_rules.clone();
            for &(argument, reading) in row.iter().filter(|(_, reading)| *reading != MISSING) {
                let trigger = |set: &mut Set| {
                    index.trigger(self.plan.tested[argument as usize].0, &readings[reading as usize], set)
                };
                if rows.len() == 1 {
                    trigger(&mut possible);
                } else {
                    possible.unite(searched.entry((argument, reading)).or_insert_with(|| {
                        let mut own = index.untriggered_rules.clone();
                        trigger(&mut own);
                        own
                    }));
                }
            }
            outcome.join(self.combination(&possible, &|atom: &Atom| {
                let argument = tested.iter().position(|(argument, _)| **argument == atom.argument);
                argument.is_some_and(|argument| readings[row[argument].1 as usize].holds(&atom.fact))
            }));
        }
        outcome
    }

    fn combination(&self, possible: &Set, atom_holds: &impl Fn(&Atom) -> bool) -> Outcome {
        let met = |effect| {
            if (effect, self.approval) == (Effect::Approval, Approval::Given) { Effect::Allow } else { effect }
        };
        let first_brake = self.policy.rules().len();
        let mut outcome = Outcome::of(met(self.policy.default_effect()));
        for number in possible.within(&self.plan.rules) {
            let rule = self.policy.numbered(number);
            if number >= first_brake {
                let is_listed = || outcome.rules.iter().any(|listed| self.policy.numbered(*listed).is_twin_of(rule));
                // An approval that is both a rule and a brake is named once. It has already had its effect.
                let adds_something = rule.origin != Origin::Written || !is_listed();
                if outcome.effect.level() > Level::Denied && adds_something && rule.when.holds(atom_holds) {
                    outcome.join(Outcome { rules: smallvec![number], ..Outcome::of(met(Effect::Approval)) });
                }
            } else if (outcome.rules.is_empty() || met(rule.effect) == outcome.effect) && rule.when.holds(atom_holds) {
                outcome.effect = met(rule.effect);
                outcome.rules.push(number);
            }
        }
        outcome
    }
}
