//! Rules that do nothing, or more than they seem to. Each finding is proved, or shown by a call.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::Witness;
use super::question::{Expected, Prover, Question};
use super::values::Style;
use crate::finding::{Code, Finding, Repair};
use crate::location::Location;
use crate::policy::pattern::Expr;
use crate::policy::{
    Call, Certainty, Condition, Effect, Fact, Level, Origin, Policy, Quota, ReadAs, Reason, Rule, Tools, View,
};

/// What the prover can tell about a policy's rules, in the order of their file.
pub fn lint(policy: &Policy) -> Vec<Finding> {
    let mut by_place = BTreeMap::<Option<&Location>, Vec<&Rule>>::new();
    for rule in policy.rules().iter().filter(|rule| rule.origin == Origin::Written || confines(rule)) {
        by_place.entry(rule.location.as_ref()).or_default().push(rule);
    }
    let mut linter =
        Linter { policy, prover: Prover::new(policy.dialect(), &[policy], &[]), redundant: HashSet::default() };
    // From the end, so that of two equal rules it is the second that is called redundant.
    let mut notes: Vec<Finding> = by_place.values().rev().filter_map(|parts| linter.examine(parts)).collect();
    notes.reverse();
    notes.extend(policy.quotas().iter().filter_map(|quota| linter.idle_quota(quota)));
    notes
}

/// Whether it is the denial with which a v1 allow confines a tool to its roots or hosts.
fn confines(rule: &Rule) -> bool {
    matches!(rule.origin, Origin::Implied("outside-root" | "unlisted"))
}

struct Linter<'a> {
    policy: &'a Policy,
    prover: Prover,
    /// Each rule that has been called redundant, and so cannot be what covers another.
    redundant: HashSet<&'a Option<Location>>,
}

impl<'a> Linter<'a> {
    /// `parts` are what one written rule turned into.
    fn examine(&mut self, parts: &[&'a Rule]) -> Option<Finding> {
        let rule = *parts.iter().find(|rule| rule.origin == Origin::Written)?;
        let note = |code, message: String, remedy: &str, example: Option<Call>| {
            let finding = Finding::about_rule(code, &rule.id, rule.location.as_ref()?, &message, remedy);
            Some(Finding { witness: example, ..finding })
        };
        if let Some((message, remedy)) = misspelling(rule).filter(|_| self.policy.dialect().strict) {
            return note(Code::NeverMatches, message.to_owned(), remedy, None);
        }
        let written =
            Condition::any(parts.iter().filter(|rule| rule.origin == Origin::Written).map(|rule| rule.condition()));
        if self.is_impossible(well_formed(&written), Vec::new()) {
            return note(
                Code::NeverMatches,
                "matches no well-formed call: its tests contradict one another".to_owned(),
                "correct the tests, or delete the rule",
                None,
            );
        }
        if let Some((other, call)) = parts.iter().find(|part| confines(part)).and_then(|own| self.confined(rule, own)) {
            let message = format!(
                "is cut back by `{}`: in v1 an allow for paths or hosts also denies all that it does not list",
                other.id
            );
            return note(Code::AllowConfines, message, "list the roots or hosts of both in one rule", Some(call));
        }
        let level = rule.effect.level();
        // A vendor's rule with this effect stands for calls that cannot be made, so no deny is at work on those.
        let impossible = self.policy.rules().iter().filter(|other| other.effect == Effect::DefaultDeny);
        let impossible = impossible.filter(|other| other.origin == Origin::BuiltIn && other.location.is_none());
        let written = Condition::all([written].into_iter().chain(impossible.map(|other| !other.condition())));
        if self.is_impossible(
            written.clone(),
            vec![Expected { throughout: false, ..Expected::new(self.policy, level..=level) }],
        ) {
            let (by, rival, example) = self.rival(&written, rule, &|other| other.effect.level() != level);
            let what = format!("never takes effect: {by} every call that it matches");
            let finding = note(Code::Shadowed, what, "narrow the other rule, or delete this one", example)?;
            // What only a mode overrides takes effect when the user leaves that mode.
            let rival = rival.filter(|rival| rival.origin == Origin::Written);
            let repair = rival.and_then(|rival| match rival.effect.level() < level {
                true => Some(Repair::Remove),
                false => Some(Repair::MoveAfter(rival.location.as_ref()?.span)),
            });
            return Some(Finding { repair, ..finding });
        }
        if parts.iter().all(|part| self.is_covered(part)) && !self.has_own_side_effect(rule) {
            self.redundant.insert(&rule.location);
            let (by, _, example) = self.rival(&written, rule, &|_| true);
            let what = format!("changes nothing: {by} every call that it matches");
            return Some(Finding {
                repair: Some(Repair::Remove),
                ..note(Code::Redundant, what, "delete it", example)?
            });
        }
        let call = self.opened_tool(rule)?;
        let message = "also opens tools that no rule allows: once approved, a call that it matches passes".to_owned();
        note(Code::ApprovalOpensTool, message, "list the tools that it is meant for", Some(call))
    }

    fn idle_quota(&mut self, quota: &Quota) -> Option<Finding> {
        let passes = Expected::new(self.policy, Level::Approval..=Level::Allowed);
        self.is_impossible(quota.tools.condition.clone(), vec![passes]).then(|| {
            let (what, remedy) =
                ("counts nothing: no rule lets a call to its tools through", "correct its tools, or delete it");
            let finding = Finding::about_rule(Code::NeverMatches, &quota.id, &quota.location, what, remedy);
            Finding { message: format!("the quota {}", finding.message), ..finding }
        })
    }

    fn is_impossible(&mut self, condition: Condition, decisions: Vec<Expected<'_>>) -> bool {
        matches!(self.prover.sketch(&Question::new(vec![condition], decisions)), Ok(None))
    }

    fn example(&mut self, question: &Question<'_>, confirm: &dyn Fn(&Witness) -> bool) -> Option<Witness> {
        let possible = self.prover.possible(question)?;
        self.prover.example(question, &possible, Style::Plain, &|witness| {
            witness.root().or(witness.home()).is_none() && confirm(witness)
        })
    }

    /// Whether other rules give all its calls the same decision. The default does not count: a rule that
    /// repeats it still holds the line against a later, wider rule.
    fn is_covered(&mut self, rule: &Rule) -> bool {
        let level = rule.effect.level();
        let (redundant, strict) = (&self.redundant, self.policy.dialect().strict);
        let without = |other: &Rule| {
            let vendors_default = other.origin == Origin::BuiltIn && other.effect == rule.effect && !strict;
            other.is_twin_of(rule) || redundant.contains(&other.location) || vendors_default
        };
        let otherwise = [Level::Denied, Level::Approval, Level::Allowed].into_iter().filter(|other| *other != level);
        otherwise.into_iter().all(|other| {
            let own_levels =
                level.min(if level == Level::Allowed && other == Level::Denied { Level::Approval } else { level })
                    ..=level;
            let decisions = vec![
                Expected {
                    throughout: false,
                    default: other,
                    without: Some(&without),
                    ..Expected::new(self.policy, other..=other)
                },
                Expected { throughout: false, ..Expected::new(self.policy, own_levels) },
            ];
            matches!(self.prover.sketch(&Question::new(vec![rule.condition()], decisions)), Ok(None))
        })
    }

    /// Whether no other rule would make its tools' paths or shell lines be checked for traversal or redirection.
    fn has_own_side_effect(&mut self, rule: &Rule) -> bool {
        let policy = self.policy;
        let checked = rule
            .tested()
            .into_iter()
            .filter(|(_, role)| policy.dialect().strict && matches!(role, ReadAs::Path | ReadAs::Command));
        checked.collect::<Vec<_>>().into_iter().any(|tested| {
            let others = policy.rules().iter().filter(|other| other.origin == Origin::Written && other.id != rule.id);
            let others =
                others.filter(|other| !self.redundant.contains(&other.location) && other.tested().contains(&tested));
            let uncovered =
                [rule.tools.condition.clone()].into_iter().chain(others.map(|other| !other.tools.condition.clone()));
            let uncovered = Condition::all(uncovered);
            !self.is_impossible(uncovered, Vec::new())
        })
    }

    /// What else decides the rule's calls, going by one of them: in words, as a rule, and that call.
    fn rival(
        &mut self,
        calls: &Condition,
        rule: &Rule,
        counts: &dyn Fn(&Rule) -> bool,
    ) -> (String, Option<&'a Rule>, Option<Call>) {
        let example = self.example(&Question::new(vec![calls.clone()], Vec::new()), &|_| true);
        let rival = example.as_ref().and_then(|witness| {
            witness.replay(self.policy).reasons.iter().find_map(|reason| match reason {
                Reason::Rule(other) if !other.is_twin_of(rule) && counts(other) => Some(*other),
                _ => None,
            })
        });
        let by = match rival {
            Some(other) if other.id == rule.id => {
                format!("the same rule on line {} decides", other.line().unwrap_or(1))
            }
            Some(other) if self.is_impossible(Condition::all([well_formed(calls), !other.condition()]), Vec::new()) => {
                let copy = if other.id == rule.id { "another " } else { "" };
                format!("{copy}`{}` decides", other.id)
            }
            Some(other) => format!("`{}` and other rules decide", other.id),
            None => "other rules decide".to_owned(),
        };
        // An agent's rule may govern several tools, of which the first is the one that it names.
        let usual = rule.tools.globs.first().filter(|tool| !self.policy.dialect().strict && !tool.contains(['*', '?']));
        (by, rival, example.map(|Witness { call, .. }| Call { tool: usual.cloned().unwrap_or(call.tool), ..call }))
    }

    /// Another v1 allow on the same argument that denies a call which `rule` lists.
    fn confined(&mut self, rule: &Rule, own: &Rule) -> Option<(&'a Rule, Call)> {
        let policy = self.policy;
        let argument = |rule: &'_ Rule| rule.tested().first().map(|(argument, _)| (*argument).clone());
        let others: Vec<&Rule> = policy
            .rules()
            .iter()
            .filter(|other| other.origin == own.origin && other.id != rule.id && argument(other) == argument(own))
            .collect();
        let conditions = vec![rule.condition(), Condition::any(others.iter().map(|other| other.condition()))];
        let witness = self.example(&Question::new(conditions, Vec::new()), &|_| true)?;
        let denied_by = |other: &&Rule| {
            witness
                .replay(policy)
                .reasons
                .iter()
                .any(|reason| matches!(reason, Reason::Rule(rule) if std::ptr::eq(*rule, *other)))
        };
        Some((others.into_iter().find(denied_by)?, witness.call))
    }

    /// A call that an approval rule meant as a brake on a pattern of tools lets through, to a tool that nothing else names.
    fn opened_tool(&mut self, rule: &Rule) -> Option<Call> {
        let policy = self.policy;
        let is_brake = |rule: &Rule| rule.effect == Effect::Approval && rule.when != Condition::ALWAYS;
        if !is_brake(rule)
            || policy.default_effect().level() > Level::Denied
            || !rule.tools.globs.iter().any(|glob| glob.ends_with('*'))
        {
            return None;
        }
        let granting = policy.rules().iter().filter(|other| other.effect.level() > Level::Denied);
        let named = granting.map(|other| {
            let globs =
                other.tools.globs.iter().map(String::as_str).filter(|glob| !is_brake(other) || !glob.ends_with('*'));
            !Tools::matching(&globs.collect::<Vec<_>>(), Certainty::Possible).condition
        });
        let conditions = [rule.condition()].into_iter().chain(named).collect();
        let question = Question::new(conditions, vec![Expected::new(policy, Level::Approval..=Level::Approval)]);
        self.example(&question, &|witness| witness.replay(policy).effect == Effect::Approval)
            .map(|witness| witness.call)
    }
}

/// A way of writing several things as one, with which a rule matches no ordinary call; and the remedy.
fn misspelling(rule: &Rule) -> Option<(&'static str, &'static str)> {
    let mut spans_commands = false;
    rule.when.for_each_atom(&mut |atom| {
        let Fact::Matches(View::Command, pattern) = &atom.fact else { return };
        let texts = || {
            pattern
                .expr()
                .pieces()
                .iter()
                .filter_map(|piece| if let Expr::Text(text, _) = piece { Some(text) } else { None })
        };
        spans_commands |= !texts().any(|text| text.contains(['\'', '"', '\\', '(', '`']))
            && texts().any(|text| text.contains(['|', ';', '&']));
    });
    if spans_commands && rule.effect != Effect::Deny {
        return Some(("has several commands in one glob, but each command is judged on its own", "list each command"));
    }
    let has_comma = rule.tools.globs.iter().any(|glob| glob.contains(','));
    has_comma.then_some(("has a comma inside one tool's name", "put each name in its own quotes"))
}

/// The condition as it stands for values of the right type that no test finds unclear.
fn well_formed(condition: &Condition) -> Condition {
    use crate::policy::Flag::{NotBoolean, NotNumber, NotText, UnclearCommand, UnclearHost, UnclearPath};
    condition.map(&|atom| match &atom.fact {
        Fact::Is(NotText | NotNumber | NotBoolean | UnclearPath | UnclearHost | UnclearCommand) => Condition::NEVER,
        Fact::Matches(View::FoldedPath, _) => Condition::NEVER,
        _ => Condition::Holds(atom.clone()),
    })
}
