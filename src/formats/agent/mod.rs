//! What the readers of agents' own files share.
//!
//! Each reads a file as its vendor does, weaknesses included. What becomes no rule becomes a [`Setting`],
//! unless it is known to be harmless: nothing that a file says is passed over in silence.

mod advice;
mod file;
mod named_files;

use std::sync::Arc;

use serde_json::Value;

pub use advice::ShellRules;
pub use file::{Stop, boolean, check_count, check_length, entries, list, must_be, read_json, refused, table, texts};

use super::tree::{Entry, Kind, Node};
use super::{Content, Note, Pooled, Setting, SettingKind};
use crate::policy::pattern::{Case, Expr};
use crate::policy::{Argument, Condition, Dialect, Effect, Origin, Pattern, Policy, Rule, Tools, View};

/// The lint code of a rule that its vendor accepts, and that does nothing.
pub const IGNORED_RULE: &str = "ignored-rule";

/// The directories that agents keep their files in, within a project.
const DIRECTORIES: [&str; 6] = [".claude", ".codex", ".cursor", ".gemini", ".opencode", ".vscode"];

/// Directories within those, whose files count whatever their names.
pub const CODEX_RULES: &str = ".codex/rules";
pub const PROGRAM_DIRECTORIES: [&str; 5] =
    [".gemini/policies", ".opencode/plugin", ".opencode/plugins", ".opencode/tool", ".opencode/tools"];

/// Whether the last segments of `path` are one of `endings`. Case is ignored, as macOS and Windows do.
pub fn ends_in(path: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| {
        let split = path.len().checked_sub(ending.len()).and_then(|at| path.split_at_checked(at));
        split.is_some_and(|(head, tail)| tail.eq_ignore_ascii_case(ending) && (head.is_empty() || head.ends_with('/')))
    })
}

/// Whether `path` is a file right inside one of `directories`, with one of `extensions`.
pub fn lies_in(path: &str, directories: &[&str], extensions: &[&str]) -> bool {
    path.rsplit_once('/').is_some_and(|(directory, name)| {
        ends_in(directory, directories) && name.rsplit_once('.').is_some_and(|(_, last)| ends_in(last, extensions))
    })
}

pub fn is_directory(path: &str) -> bool {
    ends_in(path, &DIRECTORIES) || ends_in(path, &[CODEX_RULES]) || ends_in(path, &PROGRAM_DIRECTORIES)
}

/// The directory in which the agent that reads `path` works: empty, or ending in `/`.
pub fn project_of(path: &str) -> &str {
    let parents = || path.rmatch_indices('/').map(|(at, _)| &path[..at]);
    let own = parents().take(2).find(|parent| ends_in(parent, &DIRECTORIES)).unwrap_or(path);
    &own[..own.rfind('/').map_or(0, |at| at + 1)]
}

/// What a reader collects besides rules.
#[derive(Default)]
pub struct Draft<'p> {
    project: &'p str,
    pub settings: Vec<Setting>,
    pub notes: Vec<Note>,
    pub pooled: Vec<Pooled>,
    pub shell: ShellRules,
    merged: Vec<Setting>,
}

impl<'p> Draft<'p> {
    pub fn new(path: &'p str) -> Self {
        Self { project: project_of(path), ..Self::default() }
    }

    /// A setting that names no file.
    pub fn setting(&mut self, kind: SettingKind, name: String, line: u32, value: Value) {
        self.settings.push(Setting { name, kind, value, line, files: Vec::new() });
    }

    /// A setting whose text may name files of the repository.
    pub fn program(&mut self, kind: SettingKind, name: String, line: u32, value: Value) {
        let files = named_files::in_value(&value, self.project);
        self.settings.push(Setting { name, kind, value, line, files });
    }

    /// A key that the reader does not know. It may well be a newer way to run a program.
    pub fn unknown(&mut self, within: &str, entry: &Entry<'_>) {
        let name = format!("setting `{within}{}`", entry.key);
        self.program(SettingKind::Unmodelled, name, entry.line, entry.value.to_value());
    }

    /// See [`super::Document::merged`].
    pub fn merged(&mut self, name: String, line: u32, value: Value) {
        self.merged.push(Setting { name, kind: SettingKind::Unmodelled, value, line, files: Vec::new() });
    }

    /// A rule whose meaning the model does not cover. No decision counts on it, but a change to it shows.
    pub fn outside_the_model(&mut self, list: &str, id: &str, effect: Effect, line: u32) {
        let kind = if effect == Effect::Allow { SettingKind::Grant } else { SettingKind::Safeguard };
        self.setting(kind, format!("{list} rule `{id}`"), line, Value::Null);
    }

    /// A note on the rule called `id`; `what` completes a sentence that starts with the rule.
    pub fn note(&mut self, code: &'static str, id: &str, line: u32, what: &str, remedy: impl Into<String>) {
        let note = Note::new(code, line, format!("`{id}` {what}"), remedy);
        self.notes.push(Note { rule: Some(id.into()), ..note });
    }

    pub fn finish(self, policy: Policy, declared: Value) -> Content {
        let mut content = Content::new(policy, move || declared);
        (content.settings, content.notes, content.shell) = (self.settings, self.notes, self.shell);
        (content.pooled, content.merged) = (self.pooled, self.merged);
        content
    }

    fn note_repeated_keys(&mut self, node: &Node<'_>) {
        match &node.kind {
            Kind::List(items) => items.iter().for_each(|item| self.note_repeated_keys(item)),
            Kind::Table(entries) => {
                let last: foldhash::HashMap<&str, &Entry<'_>> = entries.iter().map(|e| (&*e.key, e)).collect();
                for entry in entries {
                    match last.get(&*entry.key).filter(|last| !std::ptr::eq(**last, entry)) {
                        Some(last) => {
                            let message = format!("this `{}` is discarded for the one on line {}", last.key, last.line);
                            self.notes.push(Note::new("duplicate-key", entry.line, message, "join the two"));
                        }
                        None => self.note_repeated_keys(&entry.value),
                    }
                }
            }
            _ => {}
        }
    }
}

/// Stands for text that is too long, or too likely to hold secrets, to be shown.
pub fn fingerprint(text: &str) -> Value {
    format!("sha256:{}", crate::canonical::Digest::of(&[text.as_bytes()])).into()
}

/// The policy of a file that decides no call.
pub fn no_decisions(name: &str) -> Policy {
    Policy::new(name, Dialect::STRICT, Vec::new(), Effect::Approval)
}

/// A rule that stands on `line` of the file.
pub fn written(id: impl Into<Arc<str>>, line: u32, effect: Effect, tools: Tools, when: Condition) -> Rule {
    let code = ["rule-allow", "rule-approval", "rule-deny"][(effect as usize).min(2)];
    Rule { id: id.into(), origin: Origin::Written, line, code, effect, tools, when }
}

/// A rule that the vendor has in every policy.
pub fn built_in(id: &str, effect: Effect, tools: Tools, when: Condition) -> Rule {
    Rule { origin: Origin::BuiltIn, code: "built-in", ..written(id, 0, effect, tools, when) }
}

/// The tools that match one of `globs`, in which only `*` is special. They make one pattern, so that the
/// diff tells of a change to them once.
pub fn tools(globs: &[&str]) -> Tools {
    let condition =
        if globs == ["*"] { Condition::ALWAYS } else { matches(&Argument::tool(), View::Text, one_of(globs)) };
    Tools { globs: globs.iter().map(|glob| (*glob).to_owned()).collect(), condition }
}

pub fn matches(argument: &Argument, view: View, expr: Expr) -> Condition {
    argument.matches(view, Pattern::new(expr))
}

pub fn wildcard(glob: &str) -> Expr {
    Expr::wildcard(glob, Case::Exact)
}

/// Any of `globs`, in which only `*` is special.
pub fn one_of(globs: &[&str]) -> Expr {
    Expr::either(globs.iter().map(|glob| wildcard(glob)))
}

/// `command`, alone or with arguments.
pub fn with_arguments(command: Expr) -> Expr {
    Expr::sequence([command, wildcard(" *").optional()])
}

/// The words after a command's name that are not options.
pub fn operands<'w>(words: &[&'w str]) -> impl Iterator<Item = &'w str> {
    words.iter().skip(1).copied().filter(|word| !word.is_empty() && !word.starts_with('-'))
}
