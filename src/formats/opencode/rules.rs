//! What opencode's patterns match, for each of its tools.

use super::dialect::{DIALECT, spans_commands};
use crate::finding::Code;
use crate::formats::SettingKind;
use crate::formats::agent::{self, Collector, matches, with_arguments};
use crate::location::Span;
use crate::policy::path::{Anchor, SEPARATOR};
use crate::policy::pattern::{Case, Class, Expr};
use crate::policy::{Argument, Condition, Effect, Pattern, Policy, Rule, Tools, View};

pub(super) const EXTERNAL: &str = "external_directory";

/// The tools that ask under the name `edit`.
pub(super) const EDITORS: [&str; 5] = ["edit", "write", "apply_patch", "patch", "multiedit"];

/// Each tool that has something for a pattern to match, and the argument that holds it.
const SUBJECTS: [(&str, &str); 10] = [
    ("bash", "command"),
    ("read", "filePath"),
    ("edit", "filePath"),
    (EXTERNAL, "filePath"),
    ("glob", "pattern"),
    ("grep", "pattern"),
    ("task", "subagent_type"),
    ("skill", "name"),
    ("webfetch", "url"),
    ("websearch", "query"),
];

/// `rules` are in opencode's order, in which the last match wins.
pub(super) fn policy(rules: impl DoubleEndedIterator<Item = Rule>) -> Policy {
    let inside = agent::built_in("the project", Effect::Allow, agent::tools(&[EXTERNAL]), in_project());
    let rules = rules.chain([inside]).rev().collect();
    Policy::new("opencode", &DIALECT, rules, Effect::Allow)
}

/// One pattern for one tool, or for each that a wildcard matches.
pub(super) struct Permission<'t> {
    pub tool: &'t str,
    pub pattern: &'t str,
    pub effect: Effect,
    pub span: Span,
}

impl Permission<'_> {
    pub fn id(&self) -> String {
        if self.pattern == "*" { self.tool.to_owned() } else { format!("{}: {}", self.tool, self.pattern) }
    }

    pub fn rules(&self, collector: &mut Collector) -> Vec<Rule> {
        let id = self.id();
        let location = collector.at(self.span);
        let rule = |tools, when| agent::written(id.as_str(), &location, self.effect, tools, when);
        if super::is_substituted(&id) {
            return self.unmodelled(collector).unwrap_or_default();
        }
        if let Some(meant) = self.misnamed() {
            let what = format!("does nothing: opencode asks for that tool as `{meant}`");
            collector.report_rule(Code::IgnoredRule, &id, self.span, &what, format!("write `{meant}`"));
        }
        let names = Pattern::new(glob(self.tool));
        if self.pattern.chars().all(|c| c == '*') && !self.pattern.is_empty() {
            return vec![rule(self.tools(&names), Condition::ALWAYS)];
        }
        let mut rules = Vec::new();
        for (tool, argument) in SUBJECTS.into_iter().filter(|(tool, _)| names.matches(tool)) {
            let tools = if tool == "edit" { agent::tools(&EDITORS) } else { agent::tools(&[tool]) };
            let Some(when) = self.condition(collector, tool, &Argument::named(argument)) else { continue };
            rules.push(rule(tools, when));
            if tool == "bash" {
                collector.remarks.shell.add(tool, (&id, self.effect, location.clone()), self.pattern);
            }
        }
        if !SUBJECTS.iter().any(|(tool, _)| *tool == self.tool) && self.misnamed().is_none() {
            // Other tools, those of MCP servers among them, offer the text `*`.
            let subjects = SUBJECTS.map(|(tool, _)| tool);
            let others = self.tools(&names);
            let condition =
                Condition::all([others.condition, !agent::tools(&[&subjects[..], &EDITORS].concat()).condition]);
            rules.extend(
                Pattern::new(glob(self.pattern))
                    .matches("*")
                    .then(|| rule(Tools { condition, ..others }, Condition::ALWAYS)),
            );
        }
        rules
    }

    /// The name under which opencode asks for the tool that this one is meant for.
    fn misnamed(&self) -> Option<&'static str> {
        let in_another_case =
            SUBJECTS.into_iter().find(|(tool, _)| *tool != self.tool && tool.eq_ignore_ascii_case(self.tool));
        EDITORS[1..].contains(&self.tool).then_some("edit").or(in_another_case.map(|(tool, _)| tool))
    }

    fn tools(&self, names: &Pattern) -> Tools {
        let (named, editors) = (Argument::tool().matches(View::Text, names.clone()), agent::tools(&EDITORS).condition);
        let condition = match names.matches("edit") {
            _ if names.expr().is_anything() => Condition::ALWAYS,
            true => {
                matches(&Argument::tool(), View::Text, Expr::either([names.expr().clone(), agent::one_of(&EDITORS)]))
            }
            false if EDITORS.iter().any(|editor| names.matches(editor)) => Condition::all([named, !editors]),
            false => named,
        };
        Tools { globs: [self.tool.to_owned()].into(), condition }
    }

    /// `None`, with a note, if the pattern is left out.
    fn condition(&self, collector: &mut Collector, tool: &str, argument: &Argument) -> Option<Condition> {
        let pattern = self.pattern.replace('\\', "/");
        let home = pattern
            .strip_prefix("$HOME")
            .or(pattern.strip_prefix('~'))
            .filter(|rest| rest.is_empty() || rest.starts_with('/'));
        let path = |anchor: Anchor, rest: &str| matches(argument, View::Path, anchor.followed_by(path_glob(rest)));
        let floating = || matches(argument, View::Path, path_glob(&pattern));
        let (why, remedy) = match (tool, home, pattern.strip_prefix('/')) {
            ("bash", ..) if spans_commands(&pattern) => {
                let what = "does nothing: each command of a line is judged alone";
                collector.report_rule(Code::IgnoredRule, &self.id(), self.span, what, "write a rule for one command");
                return None;
            }
            ("bash", None, _) => return Some(matches(argument, View::Command, glob(&pattern))),
            (EXTERNAL, Some(rest), _) => return Some(path(Anchor::Home, rest.trim_start_matches('/'))),
            (EXTERNAL, _, Some(rest)) => return Some(path(Anchor::Absolute(None), rest)),
            (EXTERNAL, ..) if pattern.starts_with('*') => return Some(floating()),
            ("read" | "edit", None, None) if pattern.starts_with('*') => {
                // From outside the project the path starts with `../`, which the wildcard takes.
                return Some(Condition::any([
                    path(Anchor::Project, &pattern),
                    Condition::all([floating(), !in_project()]),
                ]));
            }
            ("read" | "edit", None, None) if !pattern.starts_with("./") && !pattern.starts_with("../") => {
                return Some(path(Anchor::Project, &pattern));
            }
            ("read" | "edit", ..) if !pattern.starts_with("../") => (
                "the pattern meets a path from the project's top, such as `src/a` or `../b`",
                "start it with a name or `*`, or use `external_directory`",
            ),
            (EXTERNAL, ..) => ("the pattern meets an absolute path", "start it with `/`, `~/` or `*`"),
            ("bash" | "read" | "edit", ..) => return self.unmodelled(collector),
            _ => return Some(matches(argument, View::Text, glob(&pattern))),
        };
        if self.tool == tool {
            collector.report_rule(Code::IgnoredRule, &self.id(), self.span, &format!("does not match: {why}"), remedy);
        }
        // Other versions have matched absolute paths.
        collector.compare_as_text(self.effect.name(), &self.id(), self.effect, self.span);
        None
    }

    /// For a pattern that depends on the machine.
    fn unmodelled<T>(&self, collector: &mut Collector) -> Option<T> {
        let setting = collector.setting(SettingKind::Unmodelled, &["permission", &self.id()], self.span);
        collector.add(setting.called("order of the rules around"));
        None
    }
}

fn in_project() -> Condition {
    matches(&Argument::named("filePath"), View::Path, Anchor::Project.followed_by(Expr::anything()))
}

/// `*` is any text and `?` any character. A final ` *` may be left out.
fn glob(pattern: &str) -> Expr {
    pattern.strip_suffix(" *").map_or_else(|| Expr::glob(pattern), |prefix| with_arguments(Expr::glob(prefix)))
}

/// The same over the segments of a path's view, each of which ends in a separator.
fn path_glob(pattern: &str) -> Expr {
    let hole = |c| match c {
        '*' => Some(Expr::anything()),
        '?' => Some(Expr::One(Class::ANY)),
        '/' => Some(Expr::One(SEPARATOR)),
        _ => None,
    };
    Expr::sequence([Expr::with_holes(pattern, Case::Exact, hole), Expr::One(SEPARATOR)])
}
