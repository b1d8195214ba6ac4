//! The tests that users write, compiled from three-valued logic into two-valued conditions.

use smallvec::SmallVec;

use super::command::{CommandGlob, without_fillings};
use super::host::HostSet;
use super::path::PathSet;
use super::pattern::Expr;
use super::{Argument, Bound, Condition, Effect, Fact, Flag, Label, Labels, Level, Pattern, Tools, View, ancestors};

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
    /// When any of `tests` matches. A value is of the wrong type only if it is that for all of them.
    pub fn any_of(tests: &[Self], argument: &Argument, certainty: Certainty) -> Condition {
        let mut flags: SmallVec<[Flag; 3]> = tests.iter().filter_map(Self::unreadable).collect();
        flags.sort_unstable();
        flags.dedup();
        let doubtful = certainty == Certainty::Possible && !flags.is_empty();
        let unreadable = doubtful.then(|| Condition::all(flags.iter().map(|flag| argument.is(*flag))));
        Condition::any(tests.iter().map(|test| test.matched(argument, certainty)).chain(unreadable))
    }

    /// The flag of the values that the test cannot read.
    fn unreadable(&self) -> Option<Flag> {
        Some(match self {
            Self::Present(_) => return None,
            Self::Boolean(_) => Flag::NotBoolean,
            Self::Number(_) | Self::Min(_) | Self::Max(_) => Flag::NotNumber,
            Self::Text(_) => Flag::NotText,
            Self::Path(_) => Flag::UnclearPath,
            Self::Host(_) => Flag::UnclearHost,
            Self::Command(_) => Flag::UnclearCommand,
        })
    }

    /// When it matches a value that it can read.
    fn matched(&self, argument: &Argument, certainty: Certainty) -> Condition {
        let at_least = |bound: &f64| argument.has(Fact::AtLeast(Bound::new(*bound)));
        let at_most = |bound: &f64| argument.has(Fact::AtMost(Bound::new(*bound)));
        match self {
            Self::Present(true) => {
                argument.is(if certainty == Certainty::Sure { Flag::Present } else { Flag::MaybePresent })
            }
            Self::Present(false) => !Self::Present(true).matched(argument, certainty.opposite()),
            Self::Boolean(value) => argument.is(if *value { Flag::True } else { Flag::False }),
            Self::Number(value) => Condition::all([at_least(value), at_most(value)]),
            Self::Min(bound) => at_least(bound),
            Self::Max(bound) => at_most(bound),
            Self::Text(pattern) => argument.matches(View::Text, pattern.clone()),
            Self::Path(paths) => paths.condition(argument, certainty),
            Self::Host(hosts) => hosts.condition(argument, certainty),
            Self::Command(glob) => glob.condition(argument, certainty),
        }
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
        let by_command = self.combine([certainty, certainty.opposite()], &Test::any_of);
        let has_commands = |tests: &[(Argument, Vec<Test>)]| tests.iter().any(|(_, tests)| is_command(tests));
        if effect != Effect::Deny || !has_commands(&self.when) {
            return by_command;
        }
        let by_line = self.combine([certainty, certainty.opposite()], &|tests, argument, certainty| match tests {
            [Test::Command(_), ..] => Condition::any(tests.iter().filter_map(|test| match test {
                Test::Command(glob) => Some(glob.line_condition(argument, certainty, has_commands(&self.unless))),
                _ => None,
            })),
            _ => Test::any_of(tests, argument, certainty),
        });
        Condition::any([by_command, by_line])
    }

    /// When a deny or an approval would fire, were a path of the call not a directory but something beneath it.
    pub fn condition_beneath(&self) -> Condition {
        let paths = self.when.iter().filter(|(_, tests)| matches!(tests[..], [Test::Path(_), ..]));
        Condition::any(paths.map(|(_, moved)| {
            self.combine([Certainty::Possible, Certainty::Sure], &|tests, argument, certainty| {
                let holds = Test::any_of(tests, argument, certainty);
                if std::ptr::eq(tests, &moved[..]) { ancestors::above(&holds) } else { holds }
            })
        }))
    }

    /// When `when` surely holds, and `unless` does not surely hold: where an approval opens a call.
    pub fn opening(&self) -> Condition {
        self.combine([Certainty::Sure; 2], &Test::any_of)
    }

    fn combine(
        &self,
        [when, unless]: [Certainty; 2],
        compile: &dyn Fn(&[Test], &Argument, Certainty) -> Condition,
    ) -> Condition {
        let first_command = self.when.iter().position(|(_, tests)| is_command(tests));
        let required = self.when.iter().enumerate().map(|(place, (argument, tests))| {
            let holds = compile(tests, argument, when);
            if is_command(tests) && Some(place) != first_command { without_fillings(&holds) } else { holds }
        });
        let exceptions =
            self.unless.iter().map(|(argument, tests)| without_fillings(&compile(tests, argument, unless)));
        let excepted = if self.unless.is_empty() { Condition::NEVER } else { Condition::all(exceptions) };
        Condition::all(required.chain([!excepted]))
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

fn is_command(tests: &[Test]) -> bool {
    matches!(tests, [Test::Command(_), ..])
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
