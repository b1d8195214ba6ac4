//! Exact comparison: what a change to a policy does, over all calls.

mod outcome;
mod settings;

pub use outcome::{
    Change, Citation, Comparison, Direction, Doubt, EarlierCalls, Proof, QuotaChange, Side, Verdict, Witness,
};
pub use settings::SettingChange;

use crate::formats::Document;
use crate::policy::{Call, Guard, Policy};

/// Compares two versions of a file. `known` are calls to real tools, whose names make witnesses easier to read.
pub fn compare(old: &Document, new: &Document, _known: &[Call]) -> Comparison {
    let mut comparison =
        Comparison { settings: settings::compare(&old.settings, &new.settings), ..Comparison::default() };
    if old.digest() != new.digest() {
        comparison.doubts.push(Doubt { direction: Direction::Wider, rule: None, reason: "the policies differ" });
    }
    comparison
}

/// Proves that no call that the guard matches gets a wider decision than it allows.
pub fn prove_guard(_policy: &Policy, _guard: &Guard) -> Proof {
    Proof::Unproven
}
