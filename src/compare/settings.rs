//! Changes to what a file says besides decisions.

use super::Verdict;
use crate::formats::{Setting, SettingKind};

/// A setting that was added, removed or changed.
#[derive(Clone, Debug)]
pub struct SettingChange {
    pub old: Option<Setting>,
    pub new: Option<Setting>,
    /// Narrowed, widened or unproven.
    pub verdict: Verdict,
}

/// Settings pair up by content first, and what is left by name.
pub(super) fn compare(old: &[Setting], new: &[Setting]) -> Vec<SettingChange> {
    let mut gone: Vec<&Setting> = old.iter().collect();
    let mut take =
        |wanted: &dyn Fn(&Setting) -> bool| gone.iter().position(|old| wanted(old)).map(|place| gone.remove(place));
    let same = |a: &Setting, b: &Setting| a.name == b.name && a.kind == b.kind && a.value == b.value;
    let arrived: Vec<&Setting> = new.iter().filter(|new| take(&|old| same(old, new)).is_none()).collect();

    let mut changes = Vec::new();
    for new in arrived {
        let verdict = if new.kind == SettingKind::Unmodelled { Verdict::Unproven } else { Verdict::Widened };
        changes.push(SettingChange {
            old: take(&|old| old.name == new.name).cloned(),
            new: Some(new.clone()),
            verdict,
        });
    }
    changes.extend(gone.into_iter().map(|old| {
        let verdict = match old.kind {
            SettingKind::Program => Verdict::Narrowed,
            SettingKind::Hook => Verdict::Widened,
            SettingKind::Unmodelled => Verdict::Unproven,
        };
        SettingChange { old: Some(old.clone()), new: None, verdict }
    }));
    changes
}
