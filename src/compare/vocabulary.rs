//! The arguments that a question involves, and how they are related.
//!
//! The prover may always treat two arguments as unrelated: that only admits more. But it would then see
//! differences that no call shows wherever one argument is inside another, or where a group of arguments
//! shares a member with another argument. Such a group is *opened*: a [`Choice`] says which member it
//! stands for, and a call's decision is the strictest over all choices.

use std::cell::RefCell;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::solver::Model;
use crate::policy::{Argument, Atom, Condition, Dialect, Fact, Flag, Flags, ReadAsSet, Reading, with_consequences};

/// Past this many choices, no group is opened.
const MAX_CHOICES: usize = 512;

pub struct Vocabulary {
    roles: BTreeMap<Argument, ReadAsSet>,
    /// Each open group, with as many of its members as could make a difference.
    groups: Vec<(Argument, Vec<Argument>)>,
    /// What holds of every call.
    pub axioms: Vec<Condition>,
    dialect: &'static Dialect,
    /// What the dialect says follows from each atom that has come up.
    consequences: RefCell<HashMap<Atom, Condition>>,
}

/// For each open group, the member that it stands for, or `None` where no member has a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice(Vec<Option<Argument>>);

impl Vocabulary {
    pub fn new<'a>(dialect: &'static Dialect, tested: impl IntoIterator<Item = (&'a Argument, ReadAsSet)>) -> Self {
        let mut roles = BTreeMap::<Argument, ReadAsSet>::new();
        for (argument, more) in tested {
            *roles.entry(argument.clone()).or_default() |= more;
        }
        let mut users = BTreeMap::<&str, Vec<&Argument>>::new();
        for argument in roles.keys() {
            argument.names().iter().for_each(|name| users.entry(name).or_default().push(argument));
        }
        let is_open = |group: &&Argument| {
            group.names().len() > 1 && group.names().iter().any(|name| users[name.as_str()].len() > 1)
        };
        // Members of just the same groups are interchangeable, and each group uses one at a time.
        let is_needed = |name: &&String| {
            let own = &users[name.as_str()];
            let alike = own[0].names().iter().filter(|other| users[other.as_str()] == *own);
            let (usual, others): (Vec<&String>, Vec<&String>) = alike.partition(|other| *other == own[0].usual_name());
            usual.into_iter().chain(others).take(own.len()).any(|kept| kept == *name)
        };
        let members = |group: &Argument| {
            let mut names: Vec<&String> = group.names().iter().filter(is_needed).collect();
            names.sort_by_key(|name| *name != group.usual_name());
            names.into_iter().map(|name| Argument::named(name)).collect::<Vec<_>>()
        };
        let mut groups: Vec<_> = roles.keys().filter(is_open).map(|group| (group.clone(), members(group))).collect();
        if groups.iter().map(|(_, members)| members.len() + 1).fold(1, usize::saturating_mul) > MAX_CHOICES {
            groups.clear();
        }
        for (group, members) in &groups {
            let shared = roles[group];
            members.iter().for_each(|member| *roles.entry(member.clone()).or_default() |= shared);
        }
        let axioms = roles.keys().flat_map(|child| {
            parents(child)
                .filter(|(parent, _)| roles.contains_key(parent))
                .map(|(parent, indexed)| nesting(&parent, child, indexed))
        });
        Self { axioms: axioms.collect(), roles, groups, dialect, consequences: RefCell::default() }
    }

    pub fn roles(&self, argument: &Argument) -> ReadAsSet {
        self.roles.get(argument).copied().unwrap_or_default()
    }

    pub fn has_choices(&self) -> bool {
        !self.groups.is_empty()
    }

    pub fn choices(&self) -> Vec<Choice> {
        self.choices_where(|_, _| true)
    }

    /// Whether each group that only the wider side has stands for the member that the stricter side's does,
    /// where it can. The wider side must allow every member, so no difference is lost by looking only there.
    pub fn follows(&self, choice: &Choice, stricter: &[&Argument]) -> bool {
        let picks = || self.groups.iter().zip(&choice.0);
        picks().filter(|((group, _), _)| !stricter.contains(&group)).all(|((_, members), own)| {
            let mut led =
                picks().filter(|((group, _), _)| stricter.contains(&group)).filter_map(|(_, member)| member.as_ref());
            led.find(|member| members.contains(member)).is_none_or(|member| own.as_ref() == Some(member))
        })
    }

    /// The choices that `model` makes possible.
    pub fn choices_in(&self, model: &Model) -> Vec<Choice> {
        self.choices_where(|members, member| model.satisfies(&possible(members, member)))
    }

    fn choices_where(&self, keep: impl Fn(&[Argument], Option<&Argument>) -> bool) -> Vec<Choice> {
        self.groups.iter().fold(vec![Choice(Vec::new())], |choices, (_, members)| {
            let options: Vec<_> =
                members.iter().map(Some).chain([None]).filter(|member| keep(members, *member)).collect();
            let extended = |choice: &Choice, member: &Option<&Argument>| {
                Choice(choice.0.iter().cloned().chain([member.cloned()]).collect())
            };
            choices.iter().flat_map(|choice| options.iter().map(move |member| extended(choice, member))).collect()
        })
    }

    /// When a call makes the choice possible.
    pub fn allows(&self, choice: &Choice) -> Condition {
        Condition::all(
            self.groups.iter().zip(&choice.0).map(|((_, members), member)| possible(members, member.as_ref())),
        )
    }

    /// The condition as the solver needs it: with each open group replaced by what it stands for, and with what follows
    /// from it about the other views of the same values.
    pub fn apply(&self, choice: &Choice, condition: &Condition) -> Condition {
        with_consequences(&self.with_members(choice, condition), &|atom| match atom.argument.is_tool() {
            true => Condition::ALWAYS,
            false => {
                let mut known = self.consequences.borrow_mut();
                known.entry(atom.clone()).or_insert_with(|| (self.dialect.hints.consequences)(atom)).clone()
            }
        })
    }

    fn with_members(&self, choice: &Choice, condition: &Condition) -> Condition {
        if self.groups.is_empty() {
            return condition.clone();
        }
        condition.map(&|atom: &Atom| match self
            .groups
            .iter()
            .zip(&choice.0)
            .find(|((group, _), _)| *group == atom.argument)
        {
            None => Condition::Holds(atom.clone()),
            Some(((_, members), member)) => match atom.fact {
                Fact::Is(flag @ (Flag::Present | Flag::MaybePresent)) => {
                    Condition::any(members.iter().map(|member| member.is(flag)))
                }
                _ => member.as_ref().map_or(Condition::NEVER, |member| member.has(atom.fact.clone())),
            },
        })
    }

    /// Whether [`Self::apply`] turns a test of `own`'s views into one of `other`'s.
    pub fn stands_for(&self, choice: &Choice, own: &Argument, other: &Argument) -> bool {
        let member = self.groups.iter().zip(&choice.0).find(|((group, _), _)| group == own);
        member.map_or(Some(own), |(_, member)| member.as_ref()) == Some(other)
    }

    /// What each open group reads as in `model`.
    pub fn readings(&self, choice: &Choice, model: &Model) -> Vec<(&Argument, Reading<'static>)> {
        let each = self.groups.iter().zip(&choice.0).map(|((group, members), member)| {
            let mut reading = member
                .as_ref()
                .and_then(|member| model.reading(member))
                .cloned()
                .unwrap_or(Reading::flagged(Flags::NONE));
            for flag in [Flag::Present, Flag::MaybePresent] {
                reading.flags.set(flag, members.iter().any(|member| model.satisfies(&member.is(flag))));
            }
            (group, reading)
        });
        each.collect()
    }
}

fn possible(members: &[Argument], member: Option<&Argument>) -> Condition {
    member.map_or_else(
        || Condition::all(members.iter().map(|member| !member.is(Flag::Valued))),
        |member| member.is(Flag::Valued),
    )
}

/// Each argument that `child` is inside, and whether the way down from it passes an index.
fn parents(child: &Argument) -> impl Iterator<Item = (Argument, bool)> {
    let name = if let [name] = child.names() { name.as_str() } else { "" };
    name.match_indices('.').map(move |(dot, _)| {
        (
            Argument::named(&name[..dot]),
            name[dot + 1..].split('.').any(|key| key.bytes().all(|byte| byte.is_ascii_digit())),
        )
    })
}

fn nesting(parent: &Argument, child: &Argument, indexed: bool) -> Condition {
    if indexed {
        // An index sees the list whole, while the parent is any one of its elements.
        return Condition::any([!child.is(Flag::MaybePresent), parent.is(Flag::MaybePresent)]);
    }
    let object =
        Condition::all([Flag::Present, Flag::NotText, Flag::NotNumber, Flag::NotBoolean].map(|flag| parent.is(flag)));
    let unreachable = Condition::all([child.is(Flag::MaybePresent), !child.is(Flag::Present)]);
    Condition::any([
        Condition::all([!parent.is(Flag::Valued), !child.is(Flag::MaybePresent)]),
        object,
        Condition::all([parent.is(Flag::Valued), unreachable]),
    ])
}
