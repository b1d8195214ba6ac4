//! What a change to one file amounts to.

use std::fmt;
use std::hash::Hash;

use foldhash::HashSet;
use serde::Serialize;

use super::SettingChange;
use crate::compare::{Change, DecisionChanges, Direction, Doubt};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Equivalent,
    Narrowed,
    Widened,
    Mixed,
    /// No widening was found, and none was ruled out.
    Unproven,
}

impl Verdict {
    /// The verdict on several changes together. A widening that was found outweighs one that is only possible.
    pub fn of_all(verdicts: impl IntoIterator<Item = Self>) -> Self {
        let verdicts: Vec<Self> = verdicts.into_iter().collect();
        let found = |verdict| verdicts.contains(&verdict) || verdicts.contains(&Self::Mixed);
        match (found(Self::Widened), found(Self::Narrowed)) {
            (true, true) => Self::Mixed,
            (true, false) => Self::Widened,
            _ if verdicts.contains(&Self::Unproven) => Self::Unproven,
            (false, true) => Self::Narrowed,
            (false, false) => Self::Equivalent,
        }
    }

    /// Whether it is proved that nothing became wider.
    pub fn is_no_wider(self) -> bool {
        matches!(self, Self::Equivalent | Self::Narrowed)
    }
}

impl From<Direction> for Verdict {
    fn from(direction: Direction) -> Self {
        if direction == Direction::Wider { Self::Widened } else { Self::Narrowed }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Everything that differs between two versions of a file.
#[derive(Clone, Debug, Default)]
pub struct Comparison {
    /// Widenings first, each kind in the order of the file.
    pub changes: Vec<Change>,
    /// Where there may be more changes.
    pub doubts: Vec<Doubt>,
    pub settings: Vec<SettingChange>,
}

impl Comparison {
    pub(super) fn of(DecisionChanges { changes, doubts }: DecisionChanges, settings: Vec<SettingChange>) -> Self {
        Self { changes, doubts, settings }
    }

    /// Adds what `other` has found, leaving out what this one already tells of.
    pub(crate) fn absorb(&mut self, mut other: Self) {
        fn told(change: &Change) -> impl Eq + Hash + use<> {
            let within = change.context.as_ref().and_then(|context| context.within.as_ref()).map(ToString::to_string);
            let cause = change.cause.as_ref().map(|cause| (cause.side, cause.id.clone(), cause.location.clone()));
            (change.from, change.to, cause, within)
        }
        let known: HashSet<_> = self.changes.iter().map(told).collect();
        other.changes.retain(|change| !known.contains(&told(change)));
        other.doubts.retain(|doubt| !self.doubts.contains(doubt));
        let known: HashSet<_> = self.settings.iter().map(SettingChange::identity).collect();
        other.settings.retain(|change| !known.contains(&change.identity()));
        self.changes.extend(other.changes);
        self.doubts.extend(other.doubts);
        self.settings.extend(other.settings);
    }

    /// Leaves out the text of a rule where a change of decision, in the same direction, already cites that rule.
    #[must_use]
    pub(super) fn without_repeats(mut self) -> Self {
        let cited = self.changes.iter().filter_map(|change| {
            let cause = change.cause.as_ref()?;
            Some((Verdict::from(change.direction()), &*cause.id, cause.location.as_ref()?))
        });
        let cited: HashSet<_> = cited.collect();
        // Nor is an empty list worth a line beside another change that goes the same way.
        let is_empty = |change: &SettingChange| {
            change.sides().all(|side| side.value.as_array().is_some_and(Vec::is_empty) && side.extent.is_some())
        };
        let others: HashSet<Verdict> = self.settings.iter().filter(|it| !is_empty(it)).map(|it| it.verdict).collect();
        self.settings.retain(|change| !is_empty(change) || !others.contains(&change.verdict));
        self.settings.retain(|change| {
            let is_only_text = change.sides().all(|side| side.value.is_null() || side.value.is_boolean());
            !is_only_text
                || !change.sides().any(|side| cited.contains(&(change.verdict, side.key.last(), &side.location)))
        });
        self
    }

    pub fn verdict(&self) -> Verdict {
        let changes = self.changes.iter().map(|change| change.direction().into());
        let known: Vec<Verdict> = changes.chain(self.settings.iter().map(|setting| setting.verdict)).collect();
        // Once one narrowing is known, whether there are others does not change the verdict.
        let narrowed = known.contains(&Verdict::Narrowed);
        let doubts = self.doubts.iter().filter(|doubt| doubt.direction == Direction::Wider || !narrowed);
        Verdict::of_all(known.into_iter().chain(doubts.map(|_| Verdict::Unproven)))
    }
}
