//! The changes that quotas make, after the same history of calls that both sides allow.
//!
//! Tools fall into classes by the quotas that count them. A quota on the stricter side makes a difference
//! if some history uses it up without breaking any other quota, and leaves the wider side room for one
//! more of its calls. That is a small packing problem.

use super::budget::{Bounded, Budget, Effort};
use super::question::{Answer, Expected, OUT_OF_STEPS, Prover, Question};
use super::{Change, Citation, DecisionChanges, Direction, Doubt, EarlierCalls, QuotaChange, Side, Versions, Witness};
use crate::policy::{Approval, Condition, Effect, Level, Origin, Policy, Quota, Reason, Usage, decide};

/// The quotas of the stricter side that no quota of the wider side plainly covers.
pub fn suspects(versions: Versions<'_>, direction: Direction) -> Vec<&Quota> {
    let mut tightest = foldhash::HashMap::<&Condition, u64>::default();
    for quota in versions.of(direction.wider_side()).quotas() {
        tightest
            .entry(&quota.tools.condition)
            .and_modify(|limit| *limit = quota.limit.min(*limit))
            .or_insert(quota.limit);
    }
    let stricter = versions.of(direction.wider_side().other()).quotas().iter();
    stricter.filter(|quota| tightest.get(&quota.tools.condition).is_none_or(|limit| *limit > quota.limit)).collect()
}

/// That a call is to none of the tools whose quota is 0. Those are denied whatever the history.
pub fn outside_empty_ones(policy: &Policy) -> impl Iterator<Item = Condition> {
    policy.quotas().iter().filter(|quota| quota.limit == 0).map(|quota| !quota.tools.condition.clone())
}

pub fn examine(
    versions: Versions<'_>,
    prover: &mut Prover,
    suspect: &Quota,
    direction: Direction,
    found: &mut DecisionChanges,
) {
    let side = direction.wider_side().other();
    let (stricter, wider) = (versions.of(side), versions.of(side.other()));
    let cause = Citation {
        side,
        id: suspect.id.clone(),
        origin: Origin::Written,
        location: Some(suspect.location.clone()),
        effect: Effect::Deny,
    };
    let quotas: Vec<&Quota> = wider.quotas().iter().chain(stricter.quotas()).collect();
    let shown = match (Search { stricter, wider, quotas, suspect }).run(prover) {
        Ok(shown) => shown,
        Err(reason) => return found.doubts.push(Doubt { direction, rule: Some(cause), reason }),
    };

    let twin = |same: &dyn Fn(&Quota) -> bool| wider.quotas().iter().find(|quota| same(quota));
    let same_tools = |quota: &Quota| quota.tools.condition == suspect.tools.condition;
    let twin = twin(&|quota| quota.id == suspect.id).or_else(|| twin(&same_tools));
    let (old, new) = if side == Side::Old { (Some(suspect), twin) } else { (twin, Some(suspect)) };
    let limit = |quota: Option<&Quota>| quota.map(|quota| quota.limit);
    for (witness, last_call) in shown {
        let by_limit = |twin: &Quota| twin.limit > suspect.limit && twin.tools.include(&witness.call.tool);
        let quota = QuotaChange {
            old_limit: limit(old),
            new_limit: limit(new),
            new_line: new.map(|quota| quota.location.line()),
            by_tools: twin.is_some_and(|twin| !by_limit(twin)),
            calls: suspect.limit + 1..=last_call,
        };
        let [from, to] = [Side::Old, Side::New].map(|side| witness.replay(versions.of(side)).effect);
        let cause = Some(cause.clone());
        let (counterpart, context, tools, scope) = Default::default();
        found.changes.push(Change { from, to, witness, cause, counterpart, quota: Some(quota), context, tools, scope });
    }
}

/// Tools that the same quotas count, and that both sides' rules let through.
struct Class {
    /// By their places in [`Search::quotas`].
    quotas: Vec<usize>,
    example: Option<Witness>,
}

struct Search<'a> {
    stricter: &'a Policy,
    wider: &'a Policy,
    /// The wider side's, then the stricter side's.
    quotas: Vec<&'a Quota>,
    suspect: &'a Quota,
}

impl Search<'_> {
    /// Witnesses, each with the number of the last call that the wider side allows; or why it is not known.
    /// There is one for each set of new quotas that takes the suspect's place.
    fn run(&self, prover: &mut Prover) -> Result<Vec<(Witness, u64)>, &'static str> {
        let classes = self.classes(prover)?;
        prover.budget().begin(Effort::Example);
        let is_new = |number: &usize| {
            let quota = self.quotas[*number];
            !self
                .stricter
                .quotas()
                .iter()
                .any(|old| old.limit == quota.limit && old.tools.condition == quota.tools.condition)
        };
        let (mut shown, mut successors, mut doubt) = (Vec::new(), Vec::new(), None);
        for last in &classes {
            let on_wider_side = last.quotas.iter().copied().filter(|quota| *quota < self.wider.quotas().len());
            let new_ones: Vec<usize> = on_wider_side.clone().filter(is_new).collect();
            let mut room: Vec<u64> = self.quotas.iter().map(|quota| quota.limit).collect();
            if successors.contains(&new_ones) || on_wider_side.clone().any(|quota| room[quota] == 0) {
                continue;
            }
            on_wider_side.clone().for_each(|quota| room[quota] -= 1);
            // A history of the same call is the easiest to follow.
            let order: Vec<&Class> =
                [last].into_iter().chain(classes.iter().filter(|class| !std::ptr::eq(*class, last))).collect();
            let packed = pack(&order, &mut room, self.suspect.limit, prover.budget());
            match packed.map(|counts| counts.map(|counts| (self.witness(&order, &counts, last), counts))) {
                Ok(None) => {}
                Ok(Some((Some(witness), counts))) => {
                    let used = |quota| {
                        order
                            .iter()
                            .zip(&counts)
                            .filter(|(class, _)| class.quotas.contains(&quota))
                            .map(|(_, count)| count)
                            .sum::<u64>()
                    };
                    let more = on_wider_side.map(|quota| self.quotas[quota].limit - used(quota)).min();
                    shown.push((witness, more.map_or(u64::MAX, |more| self.suspect.limit + more)));
                    successors.push(new_ones);
                }
                Ok(Some((None, _))) => {
                    doubt = Some("a difference could not be ruled out, and no calls were found that show one")
                }
                Err(_) => doubt = Some(OUT_OF_STEPS),
            }
        }
        doubt.filter(|_| shown.is_empty()).map_or(Ok(shown), Err)
    }

    /// The classes within the suspect. One that counts against all that another does, and more, is not needed for
    /// the verdict, so only the first few of those are kept.
    fn classes(&self, prover: &mut Prover) -> Result<Vec<Class>, &'static str> {
        const MAX_CLASSES: usize = 256;
        let question = |conditions: Vec<Condition>, wider: Level| {
            Question::new(
                conditions,
                vec![
                    Expected::new(self.wider, wider..=Level::Allowed),
                    Expected::new(self.stricter, Level::Approval..=Level::Allowed),
                ],
            )
        };
        let counted_by =
            |quotas: &[usize]| Condition::all(quotas.iter().map(|quota| self.quotas[*quota].tools.condition.clone()));
        let exactly = |quotas: &[usize]| {
            let others =
                (0..self.quotas.len()).filter(|quota| !quotas.contains(quota)).map(|quota| !counted_by(&[quota]));
            Condition::all([counted_by(quotas)].into_iter().chain(others))
        };
        let (mut conditions, mut sets) = (vec![self.suspect.tools.condition.clone()], Vec::<Vec<usize>>::new());
        while let Some(model) =
            prover.sketch(&question(conditions.clone(), Level::Approval)).map_err(|_| OUT_OF_STEPS)?
        {
            let quotas: Vec<usize> =
                (0..self.quotas.len()).filter(|quota| model.satisfies(&self.quotas[*quota].tools.condition)).collect();
            conditions.push(if sets.len() < 8 { !exactly(&quotas) } else { !counted_by(&quotas) });
            sets.push(quotas);
            if conditions.len() > MAX_CLASSES {
                return Err(OUT_OF_STEPS);
            }
        }
        sets.sort_by_key(Vec::len);

        let passes =
            |witness: &Witness| [self.wider, self.stricter].into_iter().all(|policy| passes_rules(policy, witness));
        let classes = sets.into_iter().map(|quotas| {
            let example = [Level::Allowed, Level::Approval].into_iter().find_map(|level| {
                match prover.ask(&question(vec![exactly(&quotas)], level), &passes) {
                    Answer::Found(witness) => Some(*witness),
                    Answer::None | Answer::Unknown => None,
                }
            });
            Class { quotas, example }
        });
        Ok(classes.collect())
    }

    fn witness(&self, classes: &[&Class], counts: &[u64], last: &Class) -> Option<Witness> {
        let mut witness = last.example.clone()?;
        for (class, times) in classes.iter().zip(counts).filter(|(_, times)| **times > 0) {
            witness.earlier.push(EarlierCalls { call: class.example.as_ref()?.call.clone(), times: *times });
        }
        let sides = [self.stricter, self.wider];
        let [stricter, wider] = sides.map(|side| witness.replay(side).effect.level());
        (stricter < wider && sides.iter().all(|side| witness.has_history_in(side))).then_some(witness)
    }
}

/// Whether the rules let the call through once it is approved, whatever the quotas say.
fn passes_rules(policy: &Policy, witness: &Witness) -> bool {
    let decision = decide(policy, &witness.call, &witness.directories, &Usage::default(), Approval::Given);
    let by_quota = |reason: &Reason<'_>| matches!(reason, Reason::Quota(_));
    decision.effect == Effect::Allow || !decision.reasons.is_empty() && decision.reasons.iter().all(by_quota)
}

/// How many calls of each class make `wanted` in all, within each quota's `room`.
fn pack(classes: &[&Class], room: &mut [u64], wanted: u64, budget: &mut Budget) -> Bounded<Option<Vec<u64>>> {
    let Some((class, rest)) = classes.split_first().filter(|_| wanted > 0) else {
        return Ok((wanted == 0).then(Vec::new));
    };
    if lacks_room(classes, room, wanted, &mut Vec::new(), budget)? {
        return Ok(None);
    }
    let most = class.quotas.iter().map(|quota| room[*quota]).fold(wanted, u64::min);
    for count in (0..=most).rev() {
        budget.spend(20)?;
        class.quotas.iter().for_each(|quota| room[*quota] -= count);
        let packed = pack(rest, room, wanted - count, budget);
        class.quotas.iter().for_each(|quota| room[*quota] += count);
        if let Some(counts) = packed? {
            return Ok(Some([count].into_iter().chain(counts).collect()));
        }
    }
    Ok(None)
}

/// Whether some quotas besides `chosen` count the classes that those do not, with less than `wanted` room among them.
fn lacks_room(
    classes: &[&Class],
    room: &[u64],
    wanted: u64,
    chosen: &mut Vec<usize>,
    budget: &mut Budget,
) -> Bounded<bool> {
    budget.spend(10 * classes.len())?;
    let Some(open) = classes.iter().find(|class| !class.quotas.iter().any(|quota| chosen.contains(quota))) else {
        return Ok(true);
    };
    for &quota in open.quotas.iter().filter(|quota| room[**quota] < wanted) {
        chosen.push(quota);
        let is_full = lacks_room(classes, room, wanted - room[quota], chosen, budget)?;
        chosen.pop();
        if is_full {
            return Ok(true);
        }
    }
    Ok(false)
}
