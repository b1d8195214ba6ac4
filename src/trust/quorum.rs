//! Who may approve, and how many of them must.

use std::collections::{BTreeMap, BTreeSet};

use crate::finding::{Code, Finding};
use crate::problem::Problem;
use crate::text::counted;

use super::{PublicKey, TRUST_PATH};

/// The reviewers by name, and the number of them that must sign an approval.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Quorum {
    pub reviewers: BTreeMap<String, PublicKey>,
    pub threshold: usize,
}

impl Quorum {
    /// Each reviewer once: one private key under two names counts by the first of them.
    pub fn distinct(&self) -> impl Iterator<Item = (&String, &PublicKey)> {
        let mut seen = BTreeSet::new();
        self.reviewers.iter().filter(move |(_, key)| seen.insert(key.holder()))
    }

    pub fn includes(&self, key: &PublicKey) -> bool {
        self.reviewers.values().any(|own| own == key)
    }

    /// An error if the reviewers are too few ever to approve again, and a warning if they have no key to spare.
    pub fn lockout(&self) -> Option<Finding> {
        let (threshold, count) = (self.threshold, self.distinct().count());
        let keys = counted(count, "distinct reviewer key");
        let (code, message) = match count.cmp(&threshold) {
            std::cmp::Ordering::Greater => return None,
            std::cmp::Ordering::Equal => (
                Code::NoSpareKey,
                format!("with a threshold of {threshold} and {keys}, losing one key locks everyone out"),
            ),
            std::cmp::Ordering::Less => {
                (Code::UnreachableThreshold, format!("a threshold of {threshold} cannot be reached with {keys}"))
            }
        };
        let remedy =
            if threshold > 1 { "add a reviewer, or lower `threshold`" } else { "add a reviewer, or a spare key" };
        Some(Finding::new(code, Problem::new(message).in_file(TRUST_PATH).remedy(remedy)))
    }
}
