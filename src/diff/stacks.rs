//! Changed files among the other files of their agents.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use super::{Comparison, companies, examples, overlays, settings};
use crate::compare::{Change, Citation, compare_policies};
use crate::cores;
use crate::formats::{Company, Compared, Document, Projects, Stack};
use crate::location::Location;
use crate::policy::Call;

type Files = BTreeMap<String, Arc<Document>>;

/// Compares the two versions of each `changed` file, among the `old` and the `new` files of the whole repository.
///
/// A witness holds under the combined policy of its [`Change::context`]. What only several changed files bring about
/// together is told of once, under the file of the rule that causes it or else under the nearest of them.
pub fn compare_in_place(
    [old, new]: [&Files; 2],
    changed: &[[&Document; 2]],
    known: &(dyn Fn() -> Vec<Call> + Sync),
) -> Vec<Comparison> {
    let projects = [old, new].map(|files| Projects::new(files.values().map(Arc::as_ref)));
    let mut directories = BTreeMap::new();
    for (vendor, project) in changed.iter().filter_map(|[_, file]| file.format.vendor.zip(file.agent_and_project())) {
        directories.extend(projects.iter().flat_map(|side| side.beneath(project)).map(|beneath| (beneath, vendor)));
    }
    let places: BTreeMap<&str, usize> = changed.iter().enumerate().map(|(at, [_, file])| (&*file.path, at)).collect();
    let affected = directories.into_iter().filter_map(|((_, directory), vendor)| {
        Affected::of(projects.each_ref().map(|side| side.stack(vendor, directory)), &places)
    });
    let affected: Vec<Affected<'_>> = affected.collect();

    let mut shares: Vec<Share> = changed.iter().map(|_| Share::default()).collect();
    let found = cores::map(&affected, |affected| compare_stacks(&affected.stacks, &|_| true));
    for (affected, found) in affected.iter().zip(found) {
        affected.share_out(found, &places, &mut shares);
    }
    let known = LazyLock::new(known);
    cores::map(&Vec::from_iter(changed.iter().zip(shares)), |([old, new], share)| {
        let mut found = match new.format.vendor {
            Some(_) => share.and_alone(old, new),
            None => super::compare_whole(old, new, if new.format.is_trustline() { &known } else { &[] }),
        };
        overlays::compare([old, new], Some(&projects), &mut found);
        found.without_repeats()
    })
}

/// Compares two stacks of one agent in one directory. Only the rules of files that it `concerns` are looked at.
pub(super) fn compare_stacks(stacks @ [old, new]: &[Stack<'_>; 2], concerns: &dyn Fn(&str) -> bool) -> Comparison {
    let is_settled = |_, rule: &Citation| rule.location.as_ref().is_some_and(|location| !concerns(&location.path));
    let [Compared { combined: before, companies: of_old }, Compared { combined: after, companies: of_new }] =
        Stack::compared(stacks);
    let decisions = compare_policies(&before.policy, &after.policy, &is_settled);
    let mut found = Comparison::of(decisions, settings::compare(&before.settings, &after.settings));
    found.settings.retain(|change| change.sides().any(|side| concerns(&side.location.path)));
    let (files, examples) = ([old, new].map(Stack::documents), new.vendor.examples().collect());
    examples::make_readable(&mut found.changes, [&before.policy, &after.policy], [&files[0], &files[1]], examples, &[]);
    let context = if new.overlay.is_some() { new } else { old }.context();
    found.changes.iter_mut().for_each(|change| change.context = Some(context.clone()));
    companies::compare(new.vendor, [of_old, of_new], concerns, &mut found);
    found
}

/// What an agent loads in one directory, before and after a change to some of it.
struct Affected<'d> {
    stacks: [Stack<'d>; 2],
    /// The places of its changed files, the nearest file first.
    changed: Vec<usize>,
    /// Whether it is one file at the top of the repository, which says no more here than it does alone.
    is_alone: bool,
}

impl<'d> Affected<'d> {
    fn of(stacks: [Stack<'d>; 2], places: &BTreeMap<&str, usize>) -> Option<Self> {
        let directory = stacks[1].directory;
        let paths: BTreeSet<&str> = stacks.iter().flat_map(|side| &side.files).map(|file| &*file.path).collect();
        let mut changed = Vec::from_iter(paths.iter().filter_map(|path| Some((*path, *places.get(path)?))));
        changed.sort_by_key(|(path, _)| !path.starts_with(directory));
        let changed = Vec::from_iter(changed.into_iter().map(|(_, place)| place));
        (!changed.is_empty()).then_some(Self { stacks, changed, is_alone: paths.len() == 1 && directory.is_empty() })
    }

    /// Gives each finding to the changed file that it is about, unless another directory has shown the same.
    fn share_out(&self, found: Comparison, places: &BTreeMap<&str, usize>, shares: &mut [Share]) {
        let owner = |location: Option<&Location>| {
            location.and_then(|location| places.get(&*location.path)).copied().unwrap_or(self.changed[0])
        };
        let cited = |rule: &Option<Citation>| owner(rule.as_ref().and_then(|rule| rule.location.as_ref()));
        let mut parts = BTreeMap::<usize, Comparison>::new();
        for change in found.changes {
            parts.entry(cited(&change.cause)).or_default().changes.push(change);
        }
        for doubt in found.doubts {
            parts.entry(cited(&doubt.rule)).or_default().doubts.push(doubt);
        }
        for change in found.settings {
            let place = owner(change.sides().next().map(|side| &side.location));
            parts.entry(place).or_default().settings.push(change);
        }
        parts.into_iter().for_each(|(place, part)| shares[place].found.absorb(part));
        shares[self.changed[0]].was_compared_alone |= self.is_alone;
    }
}

/// What the stacks that hold one changed file have shown of it.
#[derive(Default)]
struct Share {
    found: Comparison,
    was_compared_alone: bool,
}

impl Share {
    /// Adds what the file's change amounts to by itself. Another file may hide that today, but it can go, and the
    /// agent can be started where that file does not load.
    fn and_alone(&self, old: &Document, new: &Document) -> Comparison {
        let mut found =
            Comparison { settings: settings::compare(&old.settings, &new.settings), ..Comparison::default() };
        found.absorb(self.found.clone());
        if let Some(alone) = Stack::alone(old).zip(Stack::alone(new)).filter(|_| !self.was_compared_alone) {
            compare_hidden(&alone.into(), &mut found);
        }
        found.changes.sort_by_key(Change::place);
        found
    }
}

/// Adds what two stacks of one file each would show, and the repository's other files hide.
pub(super) fn compare_hidden(alone: &[Stack<'_>; 2], found: &mut Comparison) {
    let companies = Stack::compared(alone).map(|side| {
        let why = "another file of this repository hides that today, but it may go";
        [Company { policy: Some(side.combined.policy), why }].into_iter().chain(side.companies).collect()
    });
    companies::compare(alone[1].vendor, companies, &|_| true, found);
}
