//! The calls that a permission is about.

use super::Version;
use super::paths;
use super::permissions::Permission;
use super::text::is_substituted;
use crate::formats::agent::{self, matches, with_arguments};
use crate::policy::pattern::Expr;
use crate::policy::{Argument, Condition, Effect, Pattern, Rule, Tools, View};

pub const EXTERNAL: &str = "external_directory";

/// The tools that ask under the name `edit`.
pub const EDITORS: [&str; 5] = ["edit", "write", "apply_patch", "patch", "multiedit"];

/// A name under which opencode asks with something for a pattern to match.
pub struct Subject {
    pub name: &'static str,
    /// The tools that ask so.
    pub tools: &'static [&'static str],
    argument: &'static str,
}

const fn subject(tools: &'static [&'static str], argument: &'static str) -> Subject {
    Subject { name: tools[0], tools, argument }
}

/// Under version 2, a call may still have the tool's name of version 1.
pub const fn subjects(version: Version) -> [Subject; 10] {
    let is_first = matches!(version, Version::One);
    [
        if is_first {
            subject(&["bash"], "command")
        } else {
            Subject { name: "shell", ..subject(&["bash", "shell"], "command") }
        },
        subject(&["read"], "filePath"),
        subject(&EDITORS, "filePath"),
        subject(&[EXTERNAL], "filePath"),
        subject(&["glob"], "pattern"),
        subject(&["grep"], "pattern"),
        if is_first {
            subject(&["task"], "subagent_type")
        } else {
            Subject { name: "subagent", ..subject(&["task", "subagent"], "subagent_type") }
        },
        subject(&["skill"], "name"),
        subject(&["webfetch"], "url"),
        subject(&["websearch"], "query"),
    ]
}

/// What a pattern matches of one subject.
pub enum Reach {
    Calls(Condition),
    /// Why it matches nothing, and what to write instead.
    Nothing(&'static str, &'static str),
    /// It depends on the machine.
    Unknown,
}

/// One version of opencode, started in one directory.
#[derive(Clone, Copy)]
pub struct Reader<'d> {
    pub version: Version,
    pub directory: &'d str,
}

impl Reader<'_> {
    /// In the order of the `permissions`.
    pub fn rules(self, permissions: &[Permission]) -> Vec<Rule> {
        permissions.iter().flat_map(|permission| self.rules_of(permission)).collect()
    }

    /// Whether we leave some of the permission out, so that it may override any rule before it unseen.
    pub fn is_unknown(self, permission: &Permission) -> bool {
        is_substituted(&permission.id) || self.reaches(permission).iter().any(|(_, it)| matches!(it, Reach::Unknown))
    }

    /// What the pattern matches of each subject that the permission names.
    pub fn reaches(self, permission: &Permission) -> Vec<(Subject, Reach)> {
        let (names, pattern) = (Pattern::new(glob(&permission.tool)), permission.pattern.replace('\\', "/"));
        let named = subjects(self.version).into_iter().filter(|subject| names.matches(subject.name));
        let reach = |subject: &Subject| {
            let argument = Argument::named(subject.argument);
            match subject.tools[0] {
                _ if is_everything(&pattern) => Reach::Calls(Condition::ALWAYS),
                EXTERNAL => paths::outside(&pattern),
                "read" | "edit" => paths::files(&pattern, self),
                _ if self.version == Version::One && paths::after_home(&pattern).is_some() => Reach::Unknown,
                "bash" if super::dialect::spans_commands(&pattern) => {
                    Reach::Nothing("each command of a line is judged alone", "write a rule for one command")
                }
                "bash" => Reach::Calls(matches(&argument, View::Command, glob(&pattern))),
                _ => Reach::Calls(matches(&argument, View::Text, glob(&pattern))),
            }
        };
        named.map(|subject| (reach(&subject), subject)).map(|(reach, subject)| (subject, reach)).collect()
    }

    fn rules_of(self, permission: &Permission) -> Vec<Rule> {
        let Permission { id, effect, .. } = permission;
        let rule = |tools, when| match &permission.location {
            Some(location) => agent::written(id.clone(), location, *effect, tools, when),
            None => agent::built_in(id, *effect, tools, when),
        };
        if is_substituted(id) {
            return Vec::new();
        }
        if is_everything(&permission.pattern) {
            return vec![rule(self.tools(&permission.tool), Condition::ALWAYS)];
        }
        let known = self.reaches(permission).into_iter().filter_map(|(subject, reach)| match reach {
            Reach::Calls(when) => Some(rule(agent::tools(subject.tools), when)),
            Reach::Nothing(..) | Reach::Unknown => None,
        });
        // Other tools, those of MCP servers among them, offer the text `*`.
        let is_subject = subjects(self.version).iter().any(|subject| subject.tools.contains(&&*permission.tool));
        let others = (!is_subject && Pattern::new(glob(&permission.pattern)).matches("*"))
            .then(|| rule(self.without_subjects(self.tools(&permission.tool)), Condition::ALWAYS));
        known.chain(others).collect()
    }

    pub fn without_subjects(self, tools: Tools) -> Tools {
        let subjects = agent::tools(&subjects(self.version).map(|subject| subject.tools).concat());
        Tools { condition: Condition::all([tools.condition, !subjects.condition]), ..tools }
    }

    /// The tools that ask under a name which `written` matches.
    fn tools(self, written: &str) -> Tools {
        let names = Pattern::new(glob(written));
        if names.expr().is_anything() {
            return Tools::all();
        }
        let shared = subjects(self.version).into_iter().filter(|subject| subject.tools.len() > 1);
        let (inside, outside): (Vec<_>, Vec<_>) = shared.partition(|subject| names.matches(subject.name));
        let also = inside.iter().map(|subject| agent::one_of(subject.tools));
        let named =
            matches(&Argument::tool(), View::Text, Expr::either([names.expr().clone()].into_iter().chain(also)));
        let but = outside.iter().filter(|subject| subject.tools.iter().any(|tool| names.matches(tool)));
        let condition = Condition::all([named].into_iter().chain(but.map(|it| !agent::tools(it.tools).condition)));
        let usual = inside.iter().find(|subject| subject.name == written).map_or(written, |subject| subject.tools[0]);
        Tools { globs: [usual.to_owned()].into(), condition }
    }
}

/// opencode does not ask whether a path of the project is outside it.
pub fn inside() -> Rule {
    agent::built_in("the project", Effect::Allow, agent::tools(&[EXTERNAL]), paths::in_project())
}

fn is_everything(pattern: &str) -> bool {
    !pattern.is_empty() && pattern.chars().all(|c| c == '*')
}

/// `*` is any text and `?` any character. A final ` *` may be left out.
fn glob(pattern: &str) -> Expr {
    pattern.strip_suffix(" *").map_or_else(|| Expr::glob(pattern), |prefix| with_arguments(Expr::glob(prefix)))
}
