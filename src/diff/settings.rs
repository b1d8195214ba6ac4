//! Changes to what a file says besides decisions.

use foldhash::HashMap;

use super::Verdict;
use crate::formats::{Setting, SettingKey, SettingKind};
use crate::location::Location;

/// A setting that was added, removed or changed.
#[derive(Clone, Debug)]
pub struct SettingChange {
    pub old: Option<Setting>,
    pub new: Option<Setting>,
    /// Narrowed, widened or unproven.
    pub verdict: Verdict,
    /// A clause that explains a verdict that is not evident.
    pub why: Option<&'static str>,
}

impl SettingChange {
    fn new(old: Option<&Setting>, new: Option<&Setting>) -> Self {
        use SettingKind::{Extension, Grant, Hook, Program, Safeguard, Unmodelled};
        let (verdict, why) = match (old.map(|old| old.kind), new.map(|new| new.kind)) {
            _ if old.zip(new).is_some_and(|(old, new)| new.is_within(old)) => (Verdict::Narrowed, None),
            (_, Some(Unmodelled)) | (Some(Unmodelled), None) => (Verdict::Unproven, None),
            (Some(Extension), None) => (Verdict::Unproven, Some("it may have held a program back")),
            (Some(Hook), None) => (Verdict::Widened, Some("it may have stopped some calls")),
            (Some(Program | Grant), None) | (None, Some(Safeguard)) => (Verdict::Narrowed, None),
            _ => (Verdict::Widened, None),
        };
        Self { old: old.cloned(), new: new.cloned(), verdict, why }
    }

    /// The new version, and then the old one.
    pub(crate) fn sides(&self) -> impl Iterator<Item = &Setting> {
        self.new.iter().chain(&self.old)
    }

    /// What makes it the same change when it is found a second time.
    pub(super) fn identity(&self) -> ([Option<(SettingKey, Location)>; 2], Verdict) {
        let side = |side: &Option<Setting>| side.as_ref().map(|it| (it.key.clone(), it.location.clone()));
        ([&self.old, &self.new].map(side), self.verdict)
    }

    /// Whether it bears on which programs run, so that even a narrowing is for a reviewer to see.
    pub fn runs_a_program(&self) -> bool {
        self.sides().any(|side| matches!(side.kind, SettingKind::Program | SettingKind::Hook | SettingKind::Extension))
    }
}

/// Settings with one key pair up by content first, and what is left of them in order.
pub(super) fn compare(old: &[Setting], new: &[Setting]) -> Vec<SettingChange> {
    let mut unpaired = HashMap::<&SettingKey, Vec<usize>>::default();
    for (place, setting) in old.iter().enumerate() {
        unpaired.entry(&setting.key).or_default().push(place);
    }
    let mut take = |key: &SettingKey, wanted: &dyn Fn(&Setting) -> bool| {
        let places = unpaired.get_mut(key)?;
        Some(&old[places.remove(places.iter().position(|place| wanted(&old[*place]))?)])
    };
    let is_same = |old: &Setting, new: &Setting| {
        old.kind == new.kind && (old.value == new.value || old.extent.is_some() && old.extent == new.extent)
    };
    let is_new = |new: &&Setting| take(&new.key, &|old| is_same(old, new)).is_none();
    let arrived: Vec<&Setting> = new.iter().filter(is_new).collect();
    let mut changes: Vec<_> =
        arrived.into_iter().map(|new| SettingChange::new(take(&new.key, &|_| true), Some(new))).collect();

    let mut gone: Vec<usize> = unpaired.into_values().flatten().collect();
    gone.sort_unstable();
    changes.extend(gone.into_iter().map(|place| SettingChange::new(Some(&old[place]), None)));
    changes
}
