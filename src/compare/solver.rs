//! Finds values for all arguments that meet a condition and whatever else a critic asks for.
//!
//! The solver keeps a candidate value for each argument. While some requirement is false of those, it
//! splits on that requirement and finds new values. The critic's requirements are loaded only when a
//! candidate breaks them, so a question about one rule never looks at most of the others.

use std::rc::Rc;

use foldhash::HashMap;

use super::budget::{Bounded, OutOfSteps};
use super::strings::plainly_disjoint;
use super::values::{Candidate, Literal, Mode, Values, Wish, is_too_odd};
use crate::policy::pattern::{Case, Expr};
use crate::policy::{Argument, Atom, Condition, Fact, Reading, Roles};

/// Past this many splits within one another, a question counts as too hard. It bounds the stack.
const MAX_DEPTH: usize = 400;
/// Past this many objections in one question, the critic is asked for all of them at once.
const PATIENCE: usize = 8;

/// A value for the tool's name, and for each argument that is not missing.
#[derive(Clone, Debug, Default)]
pub struct Model(pub Vec<(Argument, Rc<Candidate>)>);

impl Model {
    pub fn reading(&self, argument: &Argument) -> Option<&Reading<'static>> {
        self.0.iter().find(|(known, _)| known == argument).map(|(_, candidate)| &candidate.reading)
    }

    pub fn satisfies(&self, condition: &Condition) -> bool {
        condition.holds(&|atom| self.reading(&atom.argument).is_some_and(|reading| reading.holds(&atom.fact)))
    }
}

pub enum Review {
    Accepted,
    /// Something that every solution meets and this model does not.
    Needs(Condition),
    /// It will not do, and nothing was learned.
    Rejected,
}

pub trait Critic {
    fn review(&self, model: &Model) -> Review;
    /// Things that every solution meets, for when objections one at a time are taking too long.
    fn all_objections(&self) -> Vec<Condition>;
    fn roles(&self, argument: &Argument) -> Roles;
}

pub fn solve(values: &mut Values, critic: &dyn Critic, mode: &Mode, goal: &[Condition]) -> Bounded<Option<Model>> {
    let (trail, known, open) = Default::default();
    let mut solver = Solver { values, critic, mode, trail, known, open, objections: 0 };
    solver.branch(goal, Model::default(), 0, false)
}

struct Solver<'a> {
    values: &'a mut Values,
    critic: &'a dyn Critic,
    mode: &'a Mode,
    /// The atoms that are assumed true or false, in order, and the same for looking up.
    trail: Vec<(Atom, bool)>,
    known: HashMap<Atom, bool>,
    /// Disjunctions that are assumed, but not yet split.
    open: Vec<Condition>,
    objections: usize,
}

impl Solver<'_> {
    /// Searches under further assumptions, and takes them back.
    fn branch(
        &mut self,
        assumptions: &[Condition],
        model: Model,
        depth: usize,
        loaded: bool,
    ) -> Bounded<Option<Model>> {
        if depth > MAX_DEPTH {
            return Err(OutOfSteps);
        }
        let (trail, open) = (self.trail.len(), self.open.len());
        let found = self.search(assumptions, model, depth, loaded);
        for (atom, _) in self.trail.drain(trail..) {
            self.known.remove(&atom);
        }
        self.open.truncate(open);
        found
    }

    fn search(
        &mut self,
        assumptions: &[Condition],
        mut model: Model,
        depth: usize,
        mut loaded: bool,
    ) -> Bounded<Option<Model>> {
        if !self.assume_all(assumptions, &mut model)? {
            return Ok(None);
        }
        let choices = loop {
            self.values.budget.spend(400 + 10 * self.open.len())?;
            let broken = self.open.iter().find(|condition| !model.satisfies(condition)).cloned();
            let needed = match broken.map_or_else(|| self.critic.review(&model), Review::Needs) {
                Review::Accepted => return Ok(Some(model)),
                Review::Rejected => return Ok(None),
                Review::Needs(condition) => condition,
            };
            self.objections += 1;
            let mut units = match self.simplify(&needed)? {
                Condition::Any(choices) => break choices,
                unit => vec![unit],
            };
            // Each further pattern would mean searching again with all those before it.
            if self.objections > PATIENCE && !loaded {
                loaded = true;
                for objection in self.critic.all_objections() {
                    units.extend(Some(self.simplify(&objection)?).filter(|unit| !matches!(unit, Condition::Any(_))));
                }
            }
            if !self.assume_all(&units, &mut model)? {
                return Ok(None);
            }
        };

        // Later choices exclude the earlier simple ones, so that no case is searched twice.
        let mut assumptions = Vec::new();
        for choice in choices.iter() {
            assumptions.push(choice.clone());
            if let Some(found) = self.branch(&assumptions, model.clone(), depth + 1, loaded)? {
                return Ok(Some(found));
            }
            assumptions.pop();
            if choices.len() <= 8 && matches!(choice, Condition::Holds(_) | Condition::Fails(_)) {
                assumptions.push(!choice.clone());
            }
        }
        Ok(None)
    }

    /// Assumes each condition and brings the model into line. False if they contradict what is assumed.
    fn assume_all(&mut self, conditions: &[Condition], model: &mut Model) -> Bounded<bool> {
        let start = self.trail.len();
        if !conditions.iter().all(|condition| self.assume(condition)) {
            self.values.budget.spend(30)?;
            return Ok(false);
        }
        let (tool, missing) = (Argument::tool(), Reading::default());
        let mut stale: Vec<&Argument> = model.reading(&tool).is_none().then_some(&tool).into_iter().collect();
        for (atom, wanted) in &self.trail[start..] {
            let holds = || model.reading(&atom.argument).unwrap_or(&missing).holds(&atom.fact);
            if !stale.contains(&&atom.argument) && holds() != *wanted {
                stale.push(&atom.argument);
            }
        }
        self.values.budget.spend(40 * (self.trail.len() - start))?;
        for argument in stale {
            let about = self.trail.iter().filter(|(atom, _)| atom.argument == *argument);
            let literals: Vec<Literal> = about.map(|(atom, wanted)| (atom.fact.clone(), *wanted)).collect();
            let wish = Wish { argument, roles: self.critic.roles(argument), literals: &literals };
            let Some(candidate) = self.values.find(wish, self.mode)? else { return Ok(false) };
            model.0.retain(|(known, _)| known != argument);
            model.0.push((argument.clone(), Rc::new(candidate)));
        }
        Ok(true)
    }

    fn assume(&mut self, condition: &Condition) -> bool {
        let (atom, wanted) = match condition {
            Condition::Constant(value) => return *value,
            Condition::All(parts) => return parts.iter().all(|part| self.assume(part)),
            Condition::Any(_) => {
                self.open.push(condition.clone());
                return true;
            }
            Condition::Holds(atom) => (atom, true),
            Condition::Fails(atom) => (atom, false),
        };
        if let Some(settled) = self.settled(atom) {
            return settled == wanted;
        }
        self.known.insert(atom.clone(), wanted);
        self.trail.push((atom.clone(), wanted));
        true
    }

    /// The atom's truth, where it follows at a glance from what is assumed.
    fn settled(&self, atom: &Atom) -> Option<bool> {
        if let Some(known) = self.known.get(atom) {
            return Some(*known);
        }
        if matches!(self.mode, Mode::Example(style, _) if is_too_odd(&atom.fact, *style))
            && matches!(atom.fact, Fact::Matches(..))
        {
            return Some(false);
        }
        let Fact::Matches(view, pattern) = &atom.fact else { return None };
        // The question's own assumptions come first, and are the ones that settle most.
        let assumed = self.trail.iter().take(12).filter(|(known, holds)| *holds && known.argument == atom.argument);
        assumed.into_iter().find_map(|(known, _)| match &known.fact {
            Fact::Matches(seen, other) if seen == view => match other.expr() {
                Expr::Text(text, Case::Exact) => Some(pattern.matches(text)),
                _ => plainly_disjoint(pattern, other).then_some(false),
            },
            _ => None,
        })
    }

    /// The condition without what is settled, and without the choices that are too odd for the example sought.
    fn simplify(&mut self, condition: &Condition) -> Bounded<Condition> {
        let mut atoms = 0;
        let simpler = self.simplified(condition, &mut atoms);
        self.values.budget.spend(30 * atoms)?;
        Ok(simpler)
    }

    fn simplified(&self, condition: &Condition, atoms: &mut usize) -> Condition {
        match condition {
            Condition::Constant(_) => condition.clone(),
            Condition::Holds(atom) | Condition::Fails(atom) => {
                *atoms += 1;
                let wanted = matches!(condition, Condition::Holds(_));
                let too_odd = wanted && matches!(self.mode, Mode::Example(style, _) if is_too_odd(&atom.fact, *style));
                let truth = self.settled(atom).or(too_odd.then_some(false));
                truth.map_or_else(|| condition.clone(), |truth| Condition::Constant(truth == wanted))
            }
            Condition::All(parts) => Condition::all(parts.iter().map(|part| self.simplified(part, atoms))),
            Condition::Any(parts) => Condition::any(parts.iter().map(|part| self.simplified(part, atoms))),
        }
    }
}
