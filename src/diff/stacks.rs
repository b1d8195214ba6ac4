//! Changed files among the other files of their agents.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Comparison, SettingChange, companies, examples, settings};
use crate::compare::{Change, Citation, compare_policies};
use crate::cores;
use crate::formats::{Company, Document, Stack, Vendor};
use crate::location::Location;
use crate::policy::{Call, Context};

type Files = BTreeMap<String, Arc<Document>>;

/// Compares the two versions of each `changed` file, among the `old` and the `new` files of the whole repository.
///
/// A witness holds under the combined policy of its [`Change::context`]. What only several changed files bring about
/// together is told of once, under the file of the rule that causes it or else under the first of them.
pub fn compare_in_place(
    [old, new]: [&Files; 2],
    changed: &[[&Document; 2]],
    known: &(dyn Fn() -> Vec<Call> + Sync),
) -> Vec<Comparison> {
    let [old, new] = [old, new].map(Projects::new);
    let mut directories = BTreeMap::new();
    for (vendor, project) in changed.iter().filter_map(|[_, file]| file.format.vendor.zip(file.agent_and_project())) {
        let beneath = old.beneath(project).chain(new.beneath(project));
        directories.extend(beneath.map(|(agent, directory)| ((agent, directory), vendor)));
    }
    let places: BTreeMap<&str, usize> = changed.iter().enumerate().map(|(at, [_, file])| (&*file.path, at)).collect();
    let stacks = directories.into_iter().filter_map(|((_, directory), vendor)| {
        Stacks::of([old.stack(vendor, directory), new.stack(vendor, directory)], &places)
    });
    let together = cores::map(&Vec::from_iter(stacks), |stacks| (stacks.changed.clone(), stacks.compare()));

    let mut shares: Vec<Option<Comparison>> = changed.iter().map(|_| None).collect();
    for (members, found) in together {
        let place_of = |location: Option<&Location>| {
            location.and_then(|location| places.get(&*location.path)).copied().unwrap_or(members[0])
        };
        for member in &members {
            shares[*member].get_or_insert_default();
        }
        share_out(found, &place_of, &mut shares);
    }
    let known = std::sync::LazyLock::new(known);
    cores::map(&Vec::from_iter(changed.iter().zip(shares)), |([old, new], share)| match share {
        Some(share) => and_alone(share.clone(), old, new),
        None => super::compare(old, new, if new.format.is_trustline() { &known } else { &[] }),
    })
}

/// The files that are layers, by their agent and project.
struct Projects<'d>(BTreeMap<(&'static str, &'d str), Vec<&'d Document>>);

impl<'d> Projects<'d> {
    fn new(files: &'d Files) -> Self {
        let mut projects = BTreeMap::<_, Vec<_>>::new();
        for (file, project) in files.values().filter_map(|file| Some((file, file.agent_and_project()?))) {
            projects.entry(project).or_default().push(&**file);
        }
        Self(projects)
    }

    /// The agent's projects at and beneath `top`.
    fn beneath(&self, (agent, top): (&'static str, &'d str)) -> impl Iterator<Item = (&'static str, &'d str)> {
        let from_top = self.0.range((agent, top)..).map(|(project, _)| *project);
        from_top.take_while(move |(other, directory)| *other == agent && directory.starts_with(top))
    }

    fn stack(&self, vendor: &'static Vendor, directory: &'d str) -> Stack<'d> {
        let above = [0].into_iter().chain(directory.match_indices('/').map(|(at, _)| at + 1));
        let files = above.filter_map(|end| self.0.get(&(vendor.name, &directory[..end]))).flatten();
        Stack::new(vendor, directory, files.copied())
    }
}

/// What an agent loads in one directory, before and after.
struct Stacks<'d> {
    sides: [Stack<'d>; 2],
    /// The places of its changed files, the nearest file first.
    changed: Vec<usize>,
}

impl<'d> Stacks<'d> {
    /// `None` if nothing in the stacks changed.
    fn of(sides: [Stack<'d>; 2], places: &BTreeMap<&str, usize>) -> Option<Self> {
        let paths: BTreeSet<&str> = sides.iter().flat_map(|side| &side.files).map(|file| &*file.path).collect();
        let mut changed: Vec<(&str, usize)> =
            paths.iter().filter_map(|path| Some((*path, *places.get(path)?))).collect();
        changed.sort_by_key(|(path, _)| !path.starts_with(sides[1].directory));
        let changed = Vec::from_iter(changed.into_iter().map(|(_, place)| place));
        (!changed.is_empty()).then_some(Self { sides, changed })
    }

    fn compare(&self) -> Comparison {
        let [old, new] = self.sides.each_ref().map(Stack::combine);
        let decisions = compare_policies(&old.policy, &new.policy, &|_, _| false);
        let mut found = Comparison::of(decisions, settings::compare(&old.settings, &new.settings));
        let [before, after] = &self.sides;
        examples::make_readable(&mut found.changes, [&old.policy, &new.policy], [&before.files, &after.files], &[]);
        let context = Context { agent: after.vendor.name, project: after.directory.to_owned() };
        found.changes.iter_mut().for_each(|change| change.context = Some(context.clone()));
        companies::compare(after.vendor, [before.companies(), after.companies()], &mut found);
        found
    }
}

/// Gives each finding to the file that `place_of` its location, unless another directory has shown the same.
fn share_out(found: Comparison, place_of: &dyn Fn(Option<&Location>) -> usize, shares: &mut [Option<Comparison>]) {
    let cited = |rule: &Option<Citation>| place_of(rule.as_ref().and_then(|rule| rule.location.as_ref()));
    let earlier: Vec<usize> = shares.iter().map(|share| share.as_ref().map_or(0, |it| it.changes.len())).collect();
    for change in found.changes {
        let place = cited(&change.cause);
        let changes = &mut shares[place].get_or_insert_default().changes;
        let is_same = |known: &Change| (known.from, known.to, &known.cause) == (change.from, change.to, &change.cause);
        if !changes[..earlier[place]].iter().any(is_same) {
            changes.push(change);
        }
    }
    for doubt in found.doubts {
        let doubts = &mut shares[cited(&doubt.rule)].get_or_insert_default().doubts;
        doubts.extend((!doubts.contains(&doubt)).then_some(doubt));
    }
    for change in found.settings {
        let place = place_of(change.sides().next().map(|side| &side.location));
        add_setting(&mut shares[place].get_or_insert_default().settings, change);
    }
}

fn add_setting(known: &mut Vec<SettingChange>, change: SettingChange) {
    if !known.iter().any(|known| (&known.old, &known.new, known.verdict) == (&change.old, &change.new, change.verdict))
    {
        known.push(change);
    }
}

/// Adds what the file's change amounts to by itself. Another file may hide that today, but it can go, and the agent
/// can be started where that file does not load.
fn and_alone(mut found: Comparison, old: &Document, new: &Document) -> Comparison {
    let together = std::mem::replace(&mut found.settings, settings::compare(&old.settings, &new.settings));
    together.into_iter().for_each(|change| add_setting(&mut found.settings, change));
    let Some(vendor) = new.format.vendor else { return found };
    let companies = |file: &Document| {
        let alone = Company { policy: Some(file.policy.clone()), why: "another file hides that today, but may go" };
        Stack::alone(file).iter().flat_map(Stack::companies).chain([alone]).collect()
    };
    companies::compare(vendor, [companies(old), companies(new)], &mut found);
    found.changes.sort_by_key(Change::place);
    found
}
