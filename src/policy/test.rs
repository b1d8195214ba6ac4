//! The tests that users write, compiled from three-valued logic into two-valued conditions.

use super::command::CommandGlob;
use super::host::HostSet;
use super::path::PathSet;
use super::pattern::Expr;
use super::{Argument, Bound, Condition, Effect, Fact, Flag, Label, Labels, Level, Pattern, Tools, View};

/// Which of a test's three answers count as a match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Certainty {
    /// Only yes.
    Sure,
    /// Yes or unclear.
    Possible,
}

impl Certainty {
    /// What a test must fail to reach for its negation to reach `self`.
    fn opposite(self) -> Self {
        if self == Self::Sure { Self::Possible } else { Self::Sure }
    }
}

/// One test with one value.
#[derive(Clone, Debug)]
pub enum Test {
    Present(bool),
    Boolean(bool),
    Number(f64),
    Min(f64),
    Max(f64),
    /// `equals` with text, `contains`, `glob` and `regex`.
    Text(Pattern),
    Path(PathSet),
    Host(HostSet),
    Command(CommandGlob),
}

impl Test {
    pub fn condition(&self, argument: &Argument, certainty: Certainty) -> Condition {
        let sure = certainty == Certainty::Sure;
        let at_least = |bound: &f64| argument.has(Fact::AtLeast(Bound::new(*bound)));
        let at_most = |bound: &f64| argument.has(Fact::AtMost(Bound::new(*bound)));
        let (matched, unreadable) = match self {
            Self::Present(true) => return argument.is(if sure { Flag::Present } else { Flag::MaybePresent }),
            Self::Present(false) => return !Self::Present(true).condition(argument, certainty.opposite()),
            Self::Boolean(value) => (argument.is(if *value { Flag::True } else { Flag::False }), Flag::NotBoolean),
            Self::Number(value) => (Condition::all([at_least(value), at_most(value)]), Flag::NotNumber),
            Self::Min(bound) => (at_least(bound), Flag::NotNumber),
            Self::Max(bound) => (at_most(bound), Flag::NotNumber),
            Self::Text(pattern) => (argument.matches(View::Text, pattern.clone()), Flag::NotText),
            Self::Path(paths) => (paths.condition(argument, certainty), Flag::UnclearPath),
            Self::Host(hosts) => (hosts.condition(argument, certainty), Flag::UnclearHost),
            Self::Command(glob) => (glob.condition(argument, certainty), Flag::UnclearCommand),
        };
        if sure { matched } else { Condition::any([matched, argument.is(unreadable)]) }
    }
}

/// The calls that a rule or a guard is about, as the user wrote them.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub tools: Vec<String>,
    pub labels: Vec<Label>,
    /// Each entry must hold, and holds if any of its tests does.
    pub when: Vec<(Argument, Vec<Test>)>,
    pub unless: Vec<(Argument, Vec<Test>)>,
}

impl Selection {
    /// The tools whose names and labels match, each with the certainty that is given for it.
    pub fn tools(&self, by_name: Certainty, by_label: Certainty, registered: &Labels) -> Tools {
        let globs: Vec<&str> = self.tools.iter().map(String::as_str).collect();
        let named = if globs.is_empty() { Tools::all() } else { Tools::matching(&globs, by_name) };
        if self.labels.is_empty() {
            return named;
        }
        let labelled = |wanted: bool| {
            let tools =
                registered.iter().filter(|(_, label)| label.is_definite() && self.labels.contains(label) == wanted);
            Condition::any(tools.map(|(tool, _)| Argument::tool().matches(View::Text, Pattern::new(Expr::text(tool)))))
        };
        let labelled = if by_label == Certainty::Sure { labelled(true) } else { !labelled(false) };
        Tools { condition: Condition::all([named.condition, labelled]), ..named }
    }

    /// When the arguments make a rule with this effect match.
    pub fn condition(&self, effect: Effect) -> Condition {
        let certainty = effect.certainty();
        let by_command = self.combine(certainty, &|test, argument, certainty| test.condition(argument, certainty));
        if effect != Effect::Deny || !self.when.iter().any(|(_, tests)| matches!(tests[..], [Test::Command(_), ..])) {
            return by_command;
        }
        let by_line = self.combine(certainty, &|test, argument, certainty| match test {
            Test::Command(glob) => glob.line_condition(argument, certainty),
            _ => test.condition(argument, certainty),
        });
        Condition::any([by_command, by_line])
    }

    fn combine(&self, certainty: Certainty, compile: &dyn Fn(&Test, &Argument, Certainty) -> Condition) -> Condition {
        let all =
            |tests: &[(Argument, Vec<Test>)], certainty| {
                Condition::all(tests.iter().map(|(argument, tests)| {
                    Condition::any(tests.iter().map(|test| compile(test, argument, certainty)))
                }))
            };
        let excepted = if self.unless.is_empty() { Condition::NEVER } else { all(&self.unless, certainty.opposite()) };
        Condition::all([all(&self.when, certainty), !excepted])
    }

    /// The arguments with a test of the kind that `wanted` picks.
    pub fn arguments(&self, wanted: fn(&Test) -> bool) -> impl Iterator<Item = &Argument> {
        self.when
            .iter()
            .chain(&self.unless)
            .filter(move |(_, tests)| tests.iter().any(wanted))
            .map(|(argument, _)| argument)
    }
}

/// A promise about every call that a selection matches with yes.
#[derive(Clone, Debug)]
pub struct Guard {
    pub calls: Condition,
    /// The widest decision that keeps the promise.
    pub at_most: Level,
}

impl Guard {
    pub fn new(selection: &Selection, registered: &Labels, at_most: Level) -> Self {
        let tools = selection.tools(Certainty::Sure, Certainty::Sure, registered).condition;
        // A path that climbs is not surely anywhere.
        let straight =
            selection.arguments(|test| matches!(test, Test::Path(_))).map(|argument| !argument.is(Flag::Traversal));
        Self { calls: Condition::all([tools, selection.condition(Effect::Allow)].into_iter().chain(straight)), at_most }
    }
}
