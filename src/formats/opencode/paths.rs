//! What opencode's patterns match of a call's `filePath`.
//!
//! Version 1 gives `read` and `edit` the path from the top of the Git work tree, which stands for the project here.
//! Version 2 gives them the path from where it was started, or the absolute one of a file outside.

use std::collections::BTreeSet;

use super::Version;
use super::rules::{Reach, Reader};
use crate::formats::agent::matches;
use crate::policy::path::{Anchor, Form, NAME, SEPARATOR};
use crate::policy::pattern::{Case, Class, Expr};
use crate::policy::{Argument, Condition, View};

pub fn in_project() -> Condition {
    path_is(Anchor::Project.followed_by(Expr::anything()))
}

/// What follows `~` or `$HOME`, if opencode would put the home directory in its place.
pub fn after_home(pattern: &str) -> Option<&str> {
    pattern.strip_prefix("$HOME").or(pattern.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')))
}

/// For `read` and `edit`.
pub fn files(pattern: &str, Reader { version, directory }: Reader<'_>) -> Reach {
    let whole = |glob: &str| Expr::sequence([segments(glob), Expr::One(SEPARATOR)]);
    let is_absolute = pattern.starts_with('/') || after_home(pattern).is_some();
    if pattern.starts_with("../") {
        return Reach::Unknown;
    }
    if pattern.starts_with("./") || is_absolute && version == Version::One {
        return Reach::Nothing(
            "the pattern meets a path from the top of the work tree, such as `src/a` or `../b`",
            "start it with a name or `*`, or use `external_directory`",
        );
    }
    // What is left of the pattern for the paths that start with `prefix`.
    let after = |anchor: Anchor, prefix: &str| {
        let rests: BTreeSet<&str> = spellings(pattern).flat_map(|glob| remainders(glob, prefix)).collect();
        Condition::any(rests.into_iter().filter(|it| !it.is_empty()).map(|it| path_is(anchor.followed_by(whole(it)))))
    };
    let from_top = if is_absolute { Condition::NEVER } else { after(Anchor::Project, "") };
    let inside = match after(Anchor::Project, directory) {
        // A relative path in a call starts where the agent did.
        relative if version == Version::One && relative != from_top => {
            let is_relative =
                path_is(Expr::sequence([Expr::text(&Form::Relative.letter().to_string()), Expr::anything()]));
            Condition::any([Condition::all([!is_relative.clone(), from_top]), Condition::all([is_relative, relative])])
        }
        _ => from_top,
    };
    let outside = match version {
        Version::One => after(Anchor::Anywhere, "../"),
        Version::Two => match absolute(pattern, &|glob| Some(whole(glob))) {
            Reach::Calls(outside) => outside,
            Reach::Nothing(..) => Condition::NEVER,
            Reach::Unknown => return Reach::Unknown,
        },
    };
    Reach::Calls(Condition::any([inside, Condition::all([outside, !in_project()])]))
}

/// For `external_directory`, which meets the file's directory with `/*` after it, and never its name.
pub fn outside(pattern: &str) -> Reach {
    let name = Expr::sequence([Expr::One(NAME), Expr::Many(NAME), Expr::One(SEPARATOR)]);
    absolute(pattern, &|glob| Some(Expr::sequence([directories(glob)?, name.clone()])))
}

/// `views` gives what follows the anchor for the rest of the pattern, or `None` if that can match nothing.
fn absolute(pattern: &str, views: &dyn Fn(&str) -> Option<Expr>) -> Reach {
    let has_drive = pattern.as_bytes().get(1) == Some(&b':');
    let (start, rest) = match after_home(pattern) {
        Some(rest) if !rest.is_empty() && !rest.starts_with('/') => return Reach::Unknown,
        Some(rest) => (Anchor::Home.followed_by(Expr::text("")), rest.get(1..).unwrap_or_default()),
        None if pattern.starts_with('/') => (Anchor::Absolute(None).followed_by(Expr::text("")), &pattern[1..]),
        // The view opens with a letter, which is no part of the path.
        None if pattern.starts_with(['*', '?']) || has_drive => (Expr::One(Class::ANY), pattern),
        None => return Reach::Nothing("the pattern meets an absolute path", "start it with `/`, `~/` or `*`"),
    };
    match spellings(rest).filter_map(views).collect::<Vec<_>>() {
        none if none.is_empty() => Reach::Nothing(
            "the pattern meets a file's directory followed by `/*`, and never its name",
            "end it with `/*`",
        ),
        choices => Reach::Calls(path_is(Expr::sequence([start, Expr::either(choices)]))),
    }
}

/// The directories, each with its last separator, that `glob` matches once a `*` is put after them.
fn directories(glob: &str) -> Option<Expr> {
    let start = glob.trim_end_matches('*');
    let up_to_a_separator = |start: &str| match start.strip_suffix(['/', '?']) {
        Some(rest) => Some(Expr::sequence([segments(rest), Expr::One(SEPARATOR)])),
        None => start.is_empty().then(|| Expr::text("")),
    };
    let beneath = |start: &str| {
        let deeper = Expr::sequence([segments(start), Expr::anything(), Expr::One(SEPARATOR)]);
        Expr::either(up_to_a_separator(start.trim_end_matches('*')).into_iter().chain([deeper]))
    };
    // A final `?` can match that `*` itself.
    let by_mark = start
        .strip_suffix('?')
        .and_then(|it| if it.ends_with('*') { Some(beneath(it)) } else { up_to_a_separator(it) });
    let choices = Vec::from_iter((start != glob).then(|| beneath(start)).into_iter().chain(by_mark));
    (!choices.is_empty()).then(|| Expr::either(choices))
}

/// A final ` *` may be left out.
fn spellings(glob: &str) -> impl Iterator<Item = &str> {
    [glob].into_iter().chain(glob.strip_suffix(" *"))
}

/// The ends of `glob` that can be left once it has matched `prefix`.
fn remainders<'g>(glob: &'g str, prefix: &str) -> BTreeSet<&'g str> {
    let step = |rest: &'g str, next: char| {
        let mut after_stars = rest.trim_start_matches('*').chars();
        let taken =
            after_stars.next().is_some_and(|first| first == '?' || first == next).then_some(after_stars.as_str());
        rest.starts_with('*').then_some(rest).into_iter().chain(taken)
    };
    prefix.chars().fold(BTreeSet::from([glob]), |rests, next| rests.into_iter().flat_map(|it| step(it, next)).collect())
}

/// A glob over a path's view, in which a separator is not always `/`.
fn segments(glob: &str) -> Expr {
    Expr::with_holes(glob, Case::Exact, |c| match c {
        '*' => Some(Expr::anything()),
        '?' => Some(Expr::One(Class::ANY)),
        '/' => Some(Expr::One(SEPARATOR)),
        _ => None,
    })
}

fn path_is(views: Expr) -> Condition {
    matches(&Argument::named("filePath"), View::Path, views)
}
