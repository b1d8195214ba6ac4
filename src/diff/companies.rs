//! Changes that no call shows in this repository, but that count beside files which we cannot see.

use foldhash::HashSet;

use super::{Comparison, SettingChange, Verdict};
use crate::compare::Direction::Wider;
use crate::compare::{Citation, Direction, Side, compare_policies};
use crate::formats::{Company, Setting, SettingKind, Vendor};
use crate::location::{Location, Span};
use crate::policy::{Effect, Origin};

/// Compares the two versions in each company, and adds to `found` what it does not yet tell of. Only the rules of
/// files that it `concerns` are looked at.
pub(super) fn compare(
    vendor: &Vendor,
    [old, new]: [Vec<Company>; 2],
    concerns: &dyn Fn(&str) -> bool,
    found: &mut Comparison,
) {
    let mut told = Told::of(found);
    for (old, new) in old.iter().zip(&new) {
        let Some((before, after)) = old.policy.as_ref().zip(new.policy.as_ref()) else { continue };
        let further = compare_policies(before, after, &|direction, cause| {
            told.has(direction, Some(cause)) || cause.location.as_ref().is_some_and(|at| !concerns(&at.path))
        });
        // It does no harm to call a change narrower that only may be.
        let (wider, narrower): (Vec<_>, Vec<_>) = further.doubts.into_iter().partition(|it| it.direction == Wider);
        let shown = further.changes.into_iter().map(|change| (change.direction(), change.cause));
        for (direction, cause) in shown.chain(narrower.into_iter().map(|doubt| (doubt.direction, doubt.rule))) {
            if !told.has(direction, cause.as_ref()) {
                found.settings.push(unshown(vendor, cause.as_ref(), direction.into(), new.why));
                told.add(direction, cause.as_ref());
            }
        }
        found.doubts.extend(wider);
    }
    // Whether a rule that is told of also makes a difference here and now no longer bears on the verdict.
    let mut seen = HashSet::default();
    found.doubts.retain(|doubt| {
        let rule = doubt.rule.as_ref().map(|rule| (rule.side, rule.id.clone(), rule.location.clone()));
        !told.has(doubt.direction, doubt.rule.as_ref()) && seen.insert((doubt.direction, rule))
    });
}

/// The change as one to a setting. A rule that the user did not write comes from a mode or the like.
fn unshown(vendor: &Vendor, cause: Option<&Citation>, verdict: Verdict, why: &'static str) -> SettingChange {
    let nowhere = || Span::TOP.in_file(&"".into());
    let location = cause.and_then(|cause| cause.location.clone()).unwrap_or_else(nowhere);
    let setting = match cause.filter(|cause| cause.origin != Origin::BuiltIn) {
        Some(cause) => {
            let kind = if cause.effect == Effect::Allow { SettingKind::Grant } else { SettingKind::Safeguard };
            let list = vendor.rule_word(cause.effect);
            Setting::new(kind, &[list, &cause.id], location).called(&format!("{list} rule"))
        }
        None => {
            let way = if verdict == Verdict::Narrowed { "less" } else { "more" };
            let setting = Setting::new(SettingKind::Grant, &["built in", way], location);
            setting.labelled(format!("{} allows {way} by default", vendor.name))
        }
    };
    let (old, new) = match cause.filter(|cause| cause.origin != Origin::BuiltIn).map(|cause| cause.side) {
        Some(Side::Old) => (Some(setting), None),
        Some(Side::New) => (None, Some(setting)),
        None => (Some(setting.clone()), Some(setting)),
    };
    SettingChange { old, new, verdict, why: Some(why) }
}

/// What a comparison already tells of, in each direction.
#[derive(Default)]
struct Told {
    rules: HashSet<(Direction, Side, Location)>,
    directions: HashSet<Direction>,
}

impl Told {
    fn of(found: &Comparison) -> Self {
        let mut told = Self::default();
        for change in &found.changes {
            told.add(change.direction(), change.cause.as_ref());
            told.add(change.direction(), change.counterpart.as_ref());
        }
        // These are the rules that are compared as text, and what earlier companies have brought out.
        for change in found.settings.iter().filter(|change| change.verdict != Verdict::Unproven) {
            let direction = if change.verdict == Verdict::Narrowed { Direction::Narrower } else { Direction::Wider };
            let sides = [(Side::Old, &change.old), (Side::New, &change.new)].into_iter();
            told.rules.extend(sides.filter_map(|(side, it)| Some((direction, side, it.as_ref()?.location.clone()))));
            told.directions.extend(change.sides().any(|side| side.location.path.is_empty()).then_some(direction));
        }
        told
    }

    fn add(&mut self, direction: Direction, cause: Option<&Citation>) {
        self.directions.insert(direction);
        self.rules.extend(cause.and_then(|cause| Some((direction, cause.side, cause.location.clone()?))));
    }

    /// A vendor's own rules and its default are worth a mention only while nothing else goes their way. That they
    /// may allow less is worth none beside a widening.
    fn has(&self, direction: Direction, cause: Option<&Citation>) -> bool {
        match cause.filter(|cause| cause.origin != Origin::BuiltIn) {
            Some(Citation { side, location: Some(location), .. }) => {
                self.rules.contains(&(direction, *side, location.clone()))
            }
            _ => self.directions.contains(&direction) || self.directions.contains(&Direction::Wider),
        }
    }
}
