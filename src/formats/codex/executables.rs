//! How a program that is given by its path finds the rules for its name, and whether a rule's examples hold.

use std::collections::BTreeMap;

use super::calls::{self, HOST_EXECUTABLE, PrefixRule, Program};
use crate::problem::Problem;

/// The paths that `host_executable` gives each name. The last call for a name counts, in whichever file it stands.
#[derive(Clone, Default)]
pub struct Executables(BTreeMap<String, Vec<String>>);

impl Executables {
    pub fn of(program: &Program) -> Self {
        let calls = program.other_calls.iter().filter(|(function, ..)| *function == HOST_EXECUTABLE);
        let listed = |(.., given): &(_, _, serde_json::Map<_, _>)| {
            Some((given.get("name")?.as_str()?.to_owned(), calls::words(given.get("paths")?)?))
        };
        Self(calls.filter_map(listed).collect())
    }

    pub fn override_with(&mut self, later: &Self) {
        self.0.extend(later.0.clone());
    }

    /// `None` if a program of this name may lie anywhere.
    pub fn paths(&self, name: &str) -> Option<impl Iterator<Item = String>> {
        Some(self.0.get(name)?.iter().map(|path| tidy(path)))
    }

    /// Fails as Codex does at the end of a file, with what that file and those before it have listed.
    pub fn check_examples(&self, rule: &PrefixRule) -> Result<(), Problem> {
        let finds = |path: &str, name: &str| {
            name_of(path) == name && self.paths(name).is_none_or(|mut paths| paths.any(|own| own == tidy(path)))
        };
        let Some((argv, must_match)) = failing_example(rule, &finds) else { return Ok(()) };
        let (verb, key) = if *must_match { ("does not match", "match") } else { ("matches", "not_match") };
        let problem = Problem::new(format!("the rule {verb} its `{key}` example `{}`", argv.join(" ")));
        let remedy = match self.0.contains_key(&name_of(&argv[0])) && argv[0].contains('/') {
            true => "correct the example, or the paths that `host_executable` lists for its program",
            false => "correct the example; a pattern matches every command that starts with it",
        };
        Err(problem.at_line(rule.span.line).remedy(remedy))
    }

    /// The same with no path tidied. `trustline.codex-digest/v1` covers the text of a file that fails this.
    pub fn examples_hold_as_written(&self, rule: &PrefixRule) -> bool {
        let finds = |path: &str, name: &str| {
            path.rsplit('/').next() == Some(name)
                && self.0.get(name).is_none_or(|paths| paths.iter().any(|own| own == path))
        };
        failing_example(rule, &finds).is_none()
    }

    /// The examples whose outcome a `host_executable` other than these could change.
    pub fn exposed_examples<'r>(&self, rule: &'r PrefixRule) -> impl Iterator<Item = &'r Vec<String>> {
        let by_name = |path: &str, name: &str| name_of(path) == name && !self.0.contains_key(name);
        let examples = rule.examples.iter().map(|(argv, _)| argv);
        examples.filter(move |argv| matches(rule, argv, &by_name) && !matches(rule, argv, &|_, _| false))
    }
}

/// Whether a path leads to the rules for a name.
type Finds<'f> = &'f dyn Fn(&str, &str) -> bool;

fn failing_example<'r>(rule: &'r PrefixRule, finds: Finds<'_>) -> Option<&'r (Vec<String>, bool)> {
    rule.examples.iter().find(|(argv, must_match)| matches(rule, argv, finds) != *must_match)
}

fn matches(rule: &PrefixRule, argv: &[String], finds: Finds<'_>) -> bool {
    let mut places = rule.pattern.iter().zip(argv).enumerate();
    argv.len() >= rule.pattern.len()
        && places.all(|(place, (choices, word))| {
            choices.iter().any(|choice| choice == word || place == 0 && finds(word, choice))
        })
}

/// The last segment of a path, once `.` and `..` are resolved. With none, it is a text that names no program.
pub fn name_of(path: &str) -> String {
    tidy(path).rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or("\0").to_owned()
}

/// The path without empty segments, `.` and `..`. No link is followed.
fn tidy(path: &str) -> String {
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            name => segments.push(name),
        }
    }
    format!("{}{}", if path.starts_with('/') { "/" } else { "" }, segments.join("/"))
}
