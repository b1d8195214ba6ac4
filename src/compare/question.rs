//! "Is there a call that meets this condition and gets these decisions?"

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::rc::Rc;

use super::Witness;
use super::budget::{Bounded, Effort};
use super::critic::{Decisions, Indexes};
use super::solver::{Model, solve};
use super::values::{Sought, Style, Values};
use super::vocabulary::{Choice, Vocabulary};
use super::witness;
use crate::policy::{Argument, Condition, Dialect, Directories, Level, Policy, ReadAsSet, Rule};

pub const OUT_OF_STEPS: &str = "the search ran out of steps";

pub struct Question<'a> {
    /// All of these hold of the call.
    pub conditions: Vec<Condition>,
    pub decisions: Vec<Expected<'a>>,
    /// The ways to read grouped arguments that are worth trying, if not all are.
    pub choices: Option<Rc<[Choice]>>,
    /// What must hold besides, of a call that this rule matches.
    pub if_matched: Box<ConditionsFor<'a>>,
}

type ConditionsFor<'a> = dyn Fn(&Rule) -> Vec<Condition> + 'a;

impl<'a> Question<'a> {
    pub fn new(conditions: Vec<Condition>, decisions: Vec<Expected<'a>>) -> Self {
        Self { conditions, decisions, choices: None, if_matched: Box::new(|_| Vec::new()) }
    }
}

/// What the rules of one policy must say of the call. Quotas play no part.
pub struct Expected<'a> {
    pub policy: &'a Policy,
    /// The level for the combination that the question is about.
    pub levels: RangeInclusive<Level>,
    /// Whether no other combination of the call's grouped arguments may be stricter than that.
    pub throughout: bool,
    pub default: Level,
    /// Rules to do without.
    pub without: Option<&'a dyn Fn(&Rule) -> bool>,
}

impl<'a> Expected<'a> {
    pub fn new(policy: &'a Policy, levels: RangeInclusive<Level>) -> Self {
        let throughout = *levels.start() > Level::Denied;
        Self { policy, levels, throughout, default: policy.default_effect().level(), without: None }
    }
}

/// What a search for a real call came to.
pub enum Answer {
    /// It is proved that there is none.
    None,
    Found(Box<Witness>),
    Unknown,
}

/// A call may exist. Its directories are those of a sketch of it, if one was reached in time.
pub struct Possible {
    directories: Vec<Rc<Directories>>,
    pub doubt: &'static str,
}

/// Answers questions about the policies that it was made for.
pub struct Prover {
    values: Values,
    vocabulary: Vocabulary,
    indexes: Indexes,
    default_directories: Rc<Directories>,
}

impl Prover {
    /// `more` are conditions that questions will use, besides those in the policies.
    pub fn new(dialect: &'static Dialect, policies: &[&Policy], more: &[&Condition]) -> Self {
        let mut tested: Vec<(&Argument, ReadAsSet)> = policies.iter().flat_map(|policy| policy.tested()).collect();
        for condition in more {
            condition.for_each_atom(&mut |atom| tested.push((&atom.argument, atom.fact.read_as().into())));
        }
        Self {
            values: Values::new(dialect),
            vocabulary: Vocabulary::new(dialect, tested),
            indexes: Indexes::default(),
            default_directories: Rc::default(),
        }
    }

    pub fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    /// Counts work that is done outside a question.
    pub fn budget(&mut self) -> &mut super::budget::Budget {
        &mut self.values.budget
    }

    /// `confirm` has the last word on a call: the search may find ones that a replay does not bear out.
    pub fn ask(&mut self, question: &Question<'_>, confirm: &dyn Fn(&Witness) -> bool) -> Answer {
        let Some(possible) = self.possible(question) else { return Answer::None };
        let mut styles = [Style::Plain, Style::Compound, Style::Any].into_iter();
        let found = styles.find_map(|style| self.example(question, &possible, style, confirm));
        found.map_or(Answer::Unknown, |witness| Answer::Found(Box::new(witness)))
    }

    /// `None` is a proof that there is no such call.
    pub fn possible(&mut self, question: &Question<'_>) -> Option<Possible> {
        let default = vec![self.default_directories.clone()];
        match self.sketch(question) {
            Ok(None) => None,
            Ok(Some(model)) => Some(Possible {
                directories: default.into_iter().chain(witness::directories(&model).into_iter().map(Rc::new)).collect(),
                doubt: "a difference could not be ruled out, and no call was found that shows one",
            }),
            Err(_) => Some(Possible { directories: default, doubt: OUT_OF_STEPS }),
        }
    }

    pub fn sketch(&mut self, question: &Question<'_>) -> Bounded<Option<Model>> {
        self.values.budget.begin(Effort::Proof);
        self.search(question, &Sought::Sketch, &|_| true)
    }

    pub fn example(
        &mut self,
        question: &Question<'_>,
        possible: &Possible,
        style: Style,
        confirm: &dyn Fn(&Witness) -> bool,
    ) -> Option<Witness> {
        self.values.budget.begin(Effort::Example);
        let found = RefCell::new(None);
        for at in &possible.directories {
            let accept = |model: &Model| {
                *found.borrow_mut() = witness::calls(model)
                    .map(|call| Witness { call, earlier: Vec::new(), directories: (**at).clone() })
                    .find(confirm);
                found.borrow().is_some()
            };
            if self.search(question, &Sought::Example(style, at.clone()), &accept).ok()?.is_some() {
                break;
            }
        }
        found.into_inner()
    }

    fn search(
        &mut self,
        question: &Question<'_>,
        sought: &Sought,
        accept: &dyn Fn(&Model) -> bool,
    ) -> Bounded<Option<Model>> {
        let vocabulary = &self.vocabulary;
        for choice in question.choices.clone().unwrap_or_else(|| vocabulary.choices().into()).iter() {
            let conditions = question.conditions.iter().map(|condition| vocabulary.apply(choice, condition));
            let goal: Vec<Condition> =
                conditions.chain([vocabulary.allows(choice)]).chain(vocabulary.axioms.iter().cloned()).collect();
            let critic = Decisions { question, vocabulary, indexes: &self.indexes, choice, accept };
            if let Some(model) = solve(&mut self.values, &critic, sought, &goal)? {
                return Ok(Some(model));
            }
        }
        Ok(None)
    }
}
