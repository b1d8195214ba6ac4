//! Permissions that do less than they seem to.

use foldhash::HashSet;

use super::Version;
use super::permissions::{Permission, Permissions, name_in_version_2};
use super::rules::{EDITORS, Reach, Reader, subjects};
use crate::finding::{Code, Repair};
use crate::formats::agent::Collector;
use crate::policy::Effect;

/// With no arguments these do what a limit is meant to stop: they run their input, or print secrets.
const WHOLE_IN_THEMSELVES: &str = "bash sh zsh fish env printenv set export history halt reboot poweroff";
/// Their scripts often have a colon in their names.
const SCRIPT_RUNNERS: &str = "run yarn pnpm bun rake rails task just mise composer artisan nx turbo gradle ./gradlew";
/// These are commands of the runners themselves.
const NO_SCRIPTS: &str = "add dlx exec install publish remove run";

pub fn take(collector: &mut Collector, permissions: &Permissions) {
    let patterns: HashSet<&str> = permissions.all().map(|permission| &*permission.pattern).collect();
    let joined = permissions.joined().in_order();
    let of_version_1 = joined.iter().map(|permission| (permission, Version::One));
    for (permission, version) in of_version_1.chain(permissions.listed.iter().flatten().map(|it| (it, Version::Two))) {
        let (Permission { id, effect, pattern, .. }, Some(location)) = (permission, &permission.location) else {
            continue;
        };
        let mut said = misnamed(permission, version);
        for (subject, reach) in (Reader { version, directory: "" }).reaches(permission) {
            let is_shell = subject.tools[0] == "bash";
            match reach {
                Reach::Calls(_) if is_shell && pattern != "*" => {
                    collector.remarks.shell.add("bash", (id, *effect, location.clone()), pattern);
                    said = said.or_else(|| too_literal(permission, &patterns));
                }
                Reach::Nothing(why, remedy) => {
                    let is_meant = subject.name == permission.tool;
                    said = said.or(is_meant.then(|| (format!("does not match: {why}"), remedy.to_owned(), None)));
                    // Earlier releases have matched other spellings of a path.
                    if !is_shell {
                        collector.compare_as_text(super::VENDOR.rule_word(*effect), id, *effect, location.span);
                    }
                }
                Reach::Calls(_) | Reach::Unknown => {}
            }
        }
        if pattern.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
            let what = "has a no-break space or the like, which does not match a plain one";
            said =
                Some((what.to_owned(), "retype the space".to_owned(), Some(pattern.replace(char::is_whitespace, " "))));
        }
        if let Some((what, remedy, meant)) = said {
            collector.report_rule(Code::IgnoredRule, id, location.span, &what, remedy);
            // Only in version 1 is a rule one member, with the words to be changed as its key.
            collector.propose(Repair::of_dead_rule(*effect, meant.filter(|_| version == Version::One)));
        }
    }
}

/// What is wrong with a rule, the remedy, and the key that was meant if that is clear.
type Note = Option<(String, String, Option<String>)>;

fn misnamed(Permission { tool, pattern, id, .. }: &Permission, version: Version) -> Note {
    // The key of a rule with a pattern is that pattern, and not the tool.
    let (is_the_key, tool) = (pattern == "*" && **id == **tool, &**tool);
    let names = subjects(version).map(|subject| subject.name);
    let in_another_case = names.into_iter().find(|name| name.eq_ignore_ascii_case(tool));
    let (meant, program) = match (version, tool) {
        _ if in_another_case.is_some() => (in_another_case?, "opencode"),
        (Version::One, "shell") => ("bash", "opencode 1"),
        (Version::One, "subagent") => ("task", "opencode 1"),
        (Version::One, _) if EDITORS.contains(&tool) => ("edit", "opencode 1"),
        (Version::One, _) => return None,
        (Version::Two, _) => (name_in_version_2(tool), "opencode 2"),
    };
    let what = format!("does nothing in {program}, which asks for that tool as `{meant}`");
    (meant != tool).then(|| (what, format!("write `{meant}`"), is_the_key.then(|| meant.to_owned())))
}

/// A pattern must match the whole command, and `:*` has no meaning of its own. `patterns` are those beside it.
fn too_literal(Permission { pattern, effect, .. }: &Permission, patterns: &HashSet<&str>) -> Note {
    let is_among = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    let command = pattern.strip_suffix(":*").unwrap_or(pattern);
    let words: Vec<&str> = command.split(' ').collect();
    if [" *", "*"].iter().any(|ending| patterns.contains(&*format!("{command}{ending}"))) {
        return None;
    }
    let what = match words[..] {
        [.., runner, last] if command != pattern && is_among(SCRIPT_RUNNERS, runner) && !is_among(NO_SCRIPTS, last) => {
            return None;
        }
        _ if command != pattern && !command.contains("//") => {
            format!("does not match `{command}`: the colon is literal")
        }
        _ if *effect == Effect::Allow || is_among(WHOLE_IN_THEMSELVES, command) => return None,
        [_] | [_, _] if command.chars().all(|c| c.is_ascii_alphanumeric() || " -_".contains(c)) => {
            format!("matches only `{command}` with no further arguments")
        }
        _ => return None,
    };
    Some((what, format!("write `{command} *`"), Some(format!("{command} *"))))
}
