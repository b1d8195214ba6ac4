//! "Is there a call that meets this condition and gets these decisions?"

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::Witness;
use super::budget::{Bounded, Effort};
use super::solver::{Critic, Model, Review, solve};
use super::values::{Mode, Style, Values};
use super::vocabulary::{Choice, Vocabulary};
use super::witness;
use crate::policy::{Argument, Condition, Dialect, Directories, Level, Policy, Reading, Roles, Rule, matching};

pub const OUT_OF_STEPS: &str = "the search ran out of steps";

pub struct Question<'a> {
    /// All of these hold of the call.
    pub conditions: Vec<Condition>,
    pub decisions: Vec<Expected<'a>>,
    /// The ways to read grouped arguments that are worth trying, if not all are.
    pub choices: Option<Rc<[Choice]>>,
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

    fn counts(&self, rule: &Rule) -> bool {
        self.without.is_none_or(|without| !without(rule))
    }

    /// Why the level is not in `levels`, if it is not, given the numbers of the rules that match.
    /// Rules that are `ruled_out` are known not to match any solution.
    fn objection(
        &self,
        matched: &[usize],
        levels: &RangeInclusive<Level>,
        ruled_out: &dyn Fn(&Rule) -> bool,
    ) -> Option<Condition> {
        let (rules, caps) = (self.policy.rules(), self.policy.caps());
        let mut matched = matched.iter().copied().filter(|number| self.counts(self.policy.numbered(*number)));
        let winner = matched.clone().next().filter(|number| *number < rules.len());
        let cap = matched.find(|number| *number >= rules.len());
        let level = match winner.map_or(self.default, |number| rules[number].effect.level()) {
            Level::Allowed if cap.is_some() => Level::Approval,
            level => level,
        };
        if levels.contains(&level) {
            return None;
        }
        let stops = winner.map(|number| !rules[number].condition());
        if let Some(cap) = cap.filter(|_| *levels.start() == Level::Allowed) {
            return Some(!self.policy.numbered(cap).condition());
        }
        // Either the winner stops matching, or an earlier rule that would do takes over. An allow does for
        // an approval under a cap, so then a cap must come to match first.
        let capping_would_do = *levels.end() == Level::Approval;
        let would_do = |rule: &&Rule| match rule.effect.level() {
            Level::Allowed if capping_would_do => cap.is_some(),
            level => levels.contains(&level),
        };
        let earlier = rules[..winner.unwrap_or(rules.len())].iter().filter(would_do);
        let ways = earlier.chain(caps.iter().filter(|_| capping_would_do && cap.is_none()));
        Some(Condition::any(
            stops.into_iter().chain(ways.filter(|rule| self.counts(rule) && !ruled_out(rule)).map(Rule::condition)),
        ))
    }

    /// The rules that must not match: those that would not do, and that no rule which would do precedes.
    fn blockers(&self) -> impl Iterator<Item = &'a Rule> {
        let would_do = |rule: &Rule| {
            let level = rule.effect.level();
            self.levels.contains(&level) || level == Level::Allowed && self.levels.contains(&Level::Approval)
        };
        self.policy.rules().iter().filter(|rule| self.counts(rule)).take_while(move |rule| !would_do(rule))
    }
}

/// The blockers of each policy for each range of levels, by content, kept from one question to the next.
///
/// Two versions of a policy share most rules. One that must not match on one side is no way out on the other.
#[derive(Default)]
struct Blockers(RefCell<HashMap<(*const Policy, RangeInclusive<Level>), Contents>>);

/// Rules by their tools and their condition.
type Contents = HashSet<[Condition; 2]>;

impl Blockers {
    fn include(&self, expected: &Expected<'_>, rule: &Rule) -> bool {
        let content = |rule: &Rule| [rule.tools.condition.clone(), rule.when.clone()];
        let mut known = self.0.borrow_mut();
        let key = (std::ptr::from_ref(expected.policy), expected.levels.clone());
        expected.without.is_none()
            && known.entry(key).or_insert_with(|| expected.blockers().map(content).collect()).contains(&content(rule))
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
    blockers: Blockers,
    default_directories: Rc<Directories>,
}

impl Prover {
    /// `more` are conditions that questions will use, besides those in the policies.
    pub fn new(dialect: &'static Dialect, policies: &[&Policy], more: &[&Condition]) -> Self {
        let mut tested: Vec<(&Argument, Roles)> = policies.iter().flat_map(|policy| policy.tested()).collect();
        for condition in more {
            condition.for_each_atom(&mut |atom| tested.push((&atom.argument, atom.fact.role().into())));
        }
        Self {
            values: Values::new(dialect),
            vocabulary: Vocabulary::new(tested),
            blockers: Blockers::default(),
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
        self.search(question, &Mode::Sketch, &|_| true)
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
            if self.search(question, &Mode::Example(style, at.clone()), &accept).ok()?.is_some() {
                break;
            }
        }
        found.into_inner()
    }

    fn search(
        &mut self,
        question: &Question<'_>,
        mode: &Mode,
        accept: &dyn Fn(&Model) -> bool,
    ) -> Bounded<Option<Model>> {
        let vocabulary = &self.vocabulary;
        for choice in question.choices.clone().unwrap_or_else(|| vocabulary.choices().into()).iter() {
            let conditions = question.conditions.iter().map(|condition| vocabulary.apply(choice, condition));
            let goal: Vec<Condition> =
                conditions.chain([vocabulary.allows(choice)]).chain(vocabulary.axioms.iter().cloned()).collect();
            let critic =
                Decisions { expected: &question.decisions, vocabulary, blockers: &self.blockers, choice, accept };
            if let Some(model) = solve(&mut self.values, &critic, mode, &goal)? {
                return Ok(Some(model));
            }
        }
        Ok(None)
    }
}

/// Holds a model to the expected decisions.
struct Decisions<'a> {
    expected: &'a [Expected<'a>],
    vocabulary: &'a Vocabulary,
    blockers: &'a Blockers,
    choice: &'a Choice,
    accept: &'a dyn Fn(&Model) -> bool,
}

impl Decisions<'_> {
    fn objection(
        &self,
        expected: &Expected<'_>,
        levels: &RangeInclusive<Level>,
        choice: &Choice,
        model: &Model,
    ) -> Option<Condition> {
        let groups = self.vocabulary.readings(choice, model);
        let reading_of = |argument: &Argument| -> Option<&Reading<'_>> {
            groups
                .iter()
                .find(|(group, _)| *group == argument)
                .map(|(_, reading)| reading)
                .or_else(|| model.reading(argument))
        };
        let matched = matching(expected.policy, model.reading(&Argument::tool())?, &reading_of);
        let others = self.expected.iter().filter(|other| choice == self.choice && !std::ptr::eq(*other, expected));
        let ruled_out = |rule: &Rule| others.clone().any(|other| self.blockers.include(other, rule));
        Some(self.vocabulary.apply(choice, &expected.objection(&matched, levels, &ruled_out)?))
    }
}

impl Critic for Decisions<'_> {
    fn review(&self, model: &Model) -> Review {
        let own =
            self.expected.iter().find_map(|expected| self.objection(expected, &expected.levels, self.choice, model));
        let elsewhere = || {
            let others = self.vocabulary.choices_in(model).into_iter().filter(|other| other != self.choice);
            others.into_iter().find_map(|other| {
                let mut throughout = self.expected.iter().filter(|expected| expected.throughout);
                let objection = throughout.find_map(|expected| {
                    self.objection(expected, &(*expected.levels.start()..=Level::Allowed), &other, model)
                })?;
                Some(Condition::any([!self.vocabulary.allows(&other), objection]))
            })
        };
        match own.or_else(elsewhere) {
            Some(objection) => Review::Needs(objection),
            None if (self.accept)(model) => Review::Accepted,
            None => Review::Rejected,
        }
    }

    fn all_objections(&self) -> Vec<Condition> {
        let blockers = self.expected.iter().flat_map(Expected::blockers);
        blockers.map(|rule| self.vocabulary.apply(self.choice, &!rule.condition())).collect()
    }

    fn roles(&self, argument: &Argument) -> Roles {
        self.vocabulary.roles(argument)
    }
}
