//! Changes to what a file says besides decisions.

use super::{Comparison, Verdict};
use crate::formats::{Document, Setting, SettingKind};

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
            (_, Some(Unmodelled)) | (Some(Unmodelled), None) => (Verdict::Unproven, None),
            (Some(Extension), None) => (Verdict::Unproven, Some("it may have held a program back")),
            (Some(Hook), None) => (Verdict::Widened, Some("it may have stopped some calls")),
            (Some(Program | Grant), None) | (None, Some(Safeguard)) => (Verdict::Narrowed, None),
            _ => (Verdict::Widened, None),
        };
        Self { old: old.cloned(), new: new.cloned(), verdict, why }
    }

    /// Whether it bears on which programs run, so that even a narrowing is for a reviewer to see.
    pub fn runs_a_program(&self) -> bool {
        let mut kinds = self.old.iter().chain(&self.new).map(|setting| setting.kind);
        kinds.any(|kind| matches!(kind, SettingKind::Program | SettingKind::Hook | SettingKind::Extension))
    }
}

/// Settings pair up by content first, and what is left by name.
pub(super) fn compare(old: &[Setting], new: &[Setting]) -> Vec<SettingChange> {
    let mut gone: Vec<&Setting> = old.iter().collect();
    let mut take =
        |wanted: &dyn Fn(&Setting) -> bool| gone.iter().position(|old| wanted(old)).map(|place| gone.remove(place));
    let same = |a: &Setting, b: &Setting| a.name == b.name && a.kind == b.kind && a.value == b.value;
    let arrived: Vec<&Setting> = new.iter().filter(|new| take(&|old| same(old, new)).is_none()).collect();

    let mut changes: Vec<_> =
        arrived.into_iter().map(|new| SettingChange::new(take(&|old| old.name == new.name), Some(new))).collect();
    changes.extend(gone.into_iter().map(|old| SettingChange::new(Some(old), None)));
    changes
}

impl Comparison {
    /// Adds the changes to parts that the agent merges with the same parts of one of `others`.
    ///
    /// Restating a default changes nothing in a file on its own, and yet it overrides a neighbour's deny.
    #[must_use]
    pub fn beside<'a>(mut self, old: &Document, new: &Document, others: impl Iterator<Item = &'a Document>) -> Self {
        let neighbours = others.filter(|other| !other.merged.is_empty() && other.is_neighbour_of(new));
        let theirs = std::cell::LazyCell::new(|| Vec::from_iter(neighbours.flat_map(|other| &other.merged)));
        let contested = |change: &SettingChange| {
            change.old.iter().chain(&change.new).any(|own| theirs.iter().any(|their| their.name == own.name))
        };
        let why = Some("the agent merges it with another file of this repository");
        let changes = compare(&old.merged, &new.merged).into_iter().filter(contested);
        self.settings.extend(changes.map(|change| SettingChange { why, ..change }));
        self
    }
}
