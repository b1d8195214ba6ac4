//! Moving or deleting a directory does the same to all that is beneath it, so a rule for those paths reaches it.

use super::path::{self, Anchor, NAME, SEPARATOR};
use super::pattern::{Case, Expr};
use super::{Argument, Atom, Condition, Directories, Fact, Flag, Label, Labels, Pattern, Reading, Tools, View};

/// The names of tools that move or delete. The first covers `remove` too.
const NAMES: [&str; 15] = [
    "*move*",
    "*rename*",
    "*delete*",
    "*unlink*",
    "*rmdir*",
    "*trash*",
    "*erase*",
    "*purge*",
    "*destroy*",
    "rm",
    "*.rm",
    "*_rm",
    "mv",
    "*.mv",
    "*_mv",
];

/// Those of `tools` that move or delete, by their names or by the registry. `None` if there can be none.
pub fn movers(tools: &Tools, registered: &Labels) -> Option<Tools> {
    static BY_NAME: std::sync::LazyLock<Pattern> =
        std::sync::LazyLock::new(|| Pattern::new(Expr::either(NAMES.map(|name| Expr::wildcard(name, Case::Any)))));
    let labelled = registered.iter().filter(|(tool, label)| **label == Label::Delete && tools.include(tool));
    let patterns: Vec<Pattern> = labelled.map(|(tool, _)| Pattern::new(Expr::text(tool))).collect();
    let may_be_named = |glob: &String| glob.contains('*') || BY_NAME.matches(glob);
    let by_name = tools.globs.iter().any(may_be_named).then(|| BY_NAME.clone());
    let moves =
        Condition::any(by_name.into_iter().chain(patterns).map(|names| Argument::tool().matches(View::Text, names)));
    (moves != Condition::NEVER)
        .then(|| Tools { condition: Condition::all([tools.condition.clone(), moves]), ..tools.clone() })
}

/// The directories above the paths that a test of paths possibly matches.
pub fn above(test: &Condition) -> Condition {
    let mut found = Vec::new();
    test.for_each_atom(&mut |atom| {
        let Fact::Matches(view, pattern) = &atom.fact else { return };
        let ways =
            if let Expr::Either(ways) = pattern.expr() { &ways[..] } else { std::slice::from_ref(pattern.expr()) };
        for directory in ways.iter().flat_map(|way| directories(&atom.argument, *view, way.pieces())) {
            found.extend((!found.contains(&directory)).then_some(directory));
        }
    });
    Condition::any(found)
}

/// One condition for each directory on the way to a pattern's paths, up to the first `**` after its start.
fn directories(argument: &Argument, view: View, pieces: &[Expr]) -> Vec<Condition> {
    let ends_segment =
        |piece: &Expr| matches!(piece, Expr::One(class) if class.without(&SEPARATOR).ranges().is_empty());
    let up_to = |end: usize| argument.matches(view, Pattern::new(Expr::sequence(pieces[..=end].iter().cloned())));
    let Some(start) = pieces.iter().position(ends_segment) else { return Vec::new() };
    let anchor = match path::after_mark(view, pieces) {
        Some((Anchor::Home, _)) => argument.is(Flag::HoldsHome),
        Some(_) => argument.is(Flag::HoldsProject),
        // A pattern that may start anywhere matches just as well after a move.
        None if pieces[..start].iter().any(Expr::is_anything) => Condition::NEVER,
        None => Condition::all([up_to(start), argument.is(Flag::HoldsProject)]),
    };
    let named = (start + 1..pieces.len())
        .take_while(|at| !pieces[*at].is_anything() && !matches!(pieces[*at], Expr::Repeat(..)));
    let is_above = |at: &usize| ends_segment(&pieces[*at]) && !pieces[at + 1..].iter().all(Expr::is_anything);
    // The nearest directory is the best example.
    let mut found: Vec<Condition> = [anchor].into_iter().chain(named.filter(is_above).map(up_to)).collect();
    found.reverse();
    found
}

/// Notes whether the path is the project directory or home, or lies above one.
pub(super) fn read(at: &Directories, reading: &mut Reading<'_>) {
    for (flag, directory) in [(Flag::HoldsProject, at.root()), (Flag::HoldsHome, at.home())] {
        let holds = |view: &str| {
            let mut own = directory.split(['/', '\\']).filter(|segment| !matches!(*segment, "" | "."));
            let mut segments = view[1..].split(|c| SEPARATOR.contains(c)).filter(|segment| !segment.is_empty());
            view.len() <= directory.len() + 2
                && segments.all(|segment| own.next().is_some_and(|own| own.eq_ignore_ascii_case(segment)))
        };
        let is_so = [View::Path, View::FoldedPath].into_iter().filter_map(|view| reading.view(view)).any(holds);
        reading.flags.set(flag, is_so);
    }
}

/// A path that holds a directory is not also beneath it, however it is read.
pub(super) fn consequences(atom: &Atom) -> Condition {
    let anchor = match atom.fact {
        Fact::Is(Flag::HoldsProject) => Anchor::Project,
        Fact::Is(Flag::HoldsHome) => Anchor::Home,
        _ => return Condition::ALWAYS,
    };
    let beneath = Pattern::new(anchor.followed_by(Expr::sequence([Expr::One(NAME), Expr::anything()])));
    let is_not_beneath = |view| {
        Condition::all([
            atom.argument.matches(view, Pattern::anything()),
            !atom.argument.matches(view, beneath.clone()),
        ])
    };
    Condition::any([View::Path, View::FoldedPath].map(is_not_beneath))
}
