//! Skills, subagents and steps of workflows, which count by what they add to their project's policy.
//!
//! They are compared only when their own file changes. What a change to the project does within one of them is
//! already found by comparing the project in company: an overlay is one more file that allows something.

use std::collections::BTreeMap;

use super::Comparison;
use super::stacks::{compare_hidden, compare_stacks};
use crate::compare::Direction;
use crate::formats::{Document, Overlay, Projects, Stack};
use crate::policy::Within;

/// Adds the changes to the overlays of a file. Outside a repository there are no `projects`.
pub(super) fn compare<'d>(files: [&'d Document; 2], projects: Option<&[Projects<'d>; 2]>, found: &mut Comparison) {
    let mut pairs = BTreeMap::<_, (&Overlay, [Option<&Overlay>; 2])>::new();
    for (side, file) in files.into_iter().enumerate() {
        for overlay in file.overlays() {
            // Two files that are compared on their own may have any names, and so may the one overlay of each.
            let name =
                Some(&overlay.within).filter(|_| projects.is_some() || files.iter().any(|it| it.overlays().len() > 1));
            pairs.entry((overlay.vendor.name, name)).or_insert((overlay, [None; 2])).1[side] = Some(overlay);
        }
    }
    for (Overlay { vendor, project, within, .. }, overlays) in pairs.into_values() {
        let on_top_of = |side: usize, stack: Stack<'d>| match overlays[side] {
            Some(overlay) => stack.within(files[side], overlay),
            None => stack,
        };
        let alone = [0, 1].map(|side| on_top_of(side, Stack::new(vendor, "", [])));
        let in_place = projects.map(|sides| [0, 1].map(|side| on_top_of(side, sides[side].stack(vendor, project))));
        let stacks = in_place.as_ref().unwrap_or(&alone);
        let mut own = compare_stacks(stacks, &|path| files.iter().any(|file| file.path == path));
        if stacks.iter().any(|stack| !stack.files.is_empty()) {
            compare_hidden(&alone, &mut own);
        }
        // A step can deny what its project allows. But no agent runs in one that is not there, so a new step takes
        // nothing away, and one that is gone frees nothing.
        if let (Within::Step(_), Some(side)) = (within, overlays.iter().position(Option::is_none)) {
            let direction = [Direction::Wider, Direction::Narrower][side];
            own.changes.retain(|change| change.direction() == direction);
            own.doubts.retain(|doubt| doubt.direction == direction);
            own.settings.retain(|change| change.verdict.is_no_wider() == (direction == Direction::Narrower));
        }
        if projects.is_none() {
            own.changes.iter_mut().for_each(|change| change.context = None);
        }
        found.absorb(own);
    }
}
