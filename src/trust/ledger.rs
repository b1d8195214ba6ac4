//! The approvals that have landed on one line of history, as of one commit.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::canonical::Digest;

use super::{PartDigests, Quorum, ReviewerSignature, Scope, StateApproval, TRUST_PART, TrustVersion};

/// An approval that has landed. Only a [`Pool`](super::Pool) makes one.
pub struct Landed {
    pub approval: Arc<StateApproval>,
    /// The valid signatures that it had then, each with its reviewer's name.
    pub signatures: Vec<(String, Arc<ReviewerSignature>)>,
    /// How many approvals landed before it.
    pub number: usize,
    /// The length of the longest chain of parents from it to the root, both included.
    pub generation: usize,
    /// The approvals that landed before it and that its signers had not seen, each with its number.
    pub(super) unseen: Vec<(usize, Arc<StateApproval>)>,
    /// The number of the last approval of the trust file that it saw, or its own.
    pub(super) trust_number: usize,
    pub(super) before: Option<Arc<Self>>,
}

impl Landed {
    /// Whether the approval with this number is this one, or one that its signers saw.
    pub(super) fn saw(&self, number: usize) -> bool {
        number <= self.number && !self.unseen.iter().any(|(unseen, _)| *unseen == number)
    }
}

/// One link at a time: dropping a long history by recursion would overflow the stack.
impl Drop for Landed {
    fn drop(&mut self) {
        let mut next = self.before.take();
        while let Some(mut landed) = next.and_then(Arc::into_inner) {
            next = landed.before.take();
        }
    }
}

/// Cheap to copy: ledgers of one line share all that they have in common.
#[derive(Clone, Default)]
pub struct Ledger(Option<Arc<Summary>>);

struct Summary {
    root: Arc<StateApproval>,
    /// The last approval of the trust file.
    trust: Arc<StateApproval>,
    /// The approvals that no other has seen, in the order of landing.
    heads: Vec<Arc<Landed>>,
    is_pinned: bool,
}

impl Ledger {
    /// This ledger with one more approval. `is_pinned` says whether the pin has landed by now.
    pub(super) fn with(&self, landed: Arc<Landed>, is_pinned: bool) -> Self {
        let (own, earlier) = (&landed.approval, self.0.as_deref());
        let root = earlier.map_or(own, |earlier| &earlier.root).clone();
        let trust = earlier.filter(|_| !own.changes(TRUST_PART)).map_or(own, |earlier| &earlier.trust).clone();
        let mut heads = Vec::from_iter(self.heads().iter().filter(|head| !landed.saw(head.number)).cloned());
        heads.push(landed);
        Self(Some(Arc::new(Summary { root, trust, heads, is_pinned })))
    }

    pub fn count(&self) -> usize {
        self.heads().last().map_or(0, |newest| newest.number + 1)
    }

    pub fn newest_first(&self) -> impl Iterator<Item = &Arc<Landed>> {
        std::iter::successors(self.heads().last(), |landed| landed.before.as_ref())
    }

    /// The approvals that landed after the first `count`, oldest first.
    pub fn after(&self, count: usize) -> Vec<&Arc<Landed>> {
        let mut later = Vec::from_iter(self.newest_first().take_while(|landed| landed.number >= count));
        later.reverse();
        later
    }

    /// The approvals that this ledger has and `other` lacks, oldest first.
    pub fn beyond(&self, other: &Self) -> Vec<&Arc<Landed>> {
        let known: foldhash::HashSet<Digest> = other.newest_first().map(|landed| landed.approval.id()).collect();
        self.after(0).into_iter().filter(|landed| !known.contains(&landed.approval.id())).collect()
    }

    /// The hashes of `parents` and of all that they saw, as far as they have landed.
    pub fn seen_from(&self, parents: &BTreeSet<Digest>) -> BTreeSet<Digest> {
        let mut seen = parents.clone();
        for landed in self.newest_first() {
            if seen.contains(&landed.approval.id()) {
                seen.extend(&landed.approval.terms().parents);
            }
        }
        seen
    }

    /// The newest approvals: those that no other has seen.
    pub fn heads(&self) -> &[Arc<Landed>] {
        self.0.as_ref().map_or(&[], |summary| &summary.heads)
    }

    /// Whether the pinned approval has landed or, with no pin, any root has.
    pub fn is_pinned(&self) -> bool {
        self.0.as_ref().is_some_and(|summary| summary.is_pinned)
    }

    /// The hash of the first approval, which is the usual pin.
    pub fn root(&self) -> Option<Digest> {
        Some(self.0.as_ref()?.root.id())
    }

    /// The random id that tells this repository's statements from any other's.
    pub fn repository(&self) -> Option<Digest> {
        self.0.as_ref()?.root.terms().repository
    }

    /// Who must sign the next approval.
    pub fn quorum(&self) -> Option<&Quorum> {
        Some(&self.0.as_ref()?.trust.terms().quorum)
    }

    /// The version that the trust file must have. It only ever moves up.
    pub fn version(&self) -> Option<TrustVersion> {
        self.heads().iter().map(|head| head.approval.version()).max()
    }

    /// The approvals that landed, before or after `landed`, without its signers having seen them.
    pub(super) fn unseen_by<'a>(&'a self, landed: &'a Landed) -> impl Iterator<Item = (usize, &'a Arc<StateApproval>)> {
        let later = self.after(landed.number + 1).into_iter().map(|later| (later.number, &later.approval));
        landed.unseen.iter().map(|(number, approval)| (*number, approval)).chain(later)
    }

    /// The states that the newest approvals vouch for, one for each of them. A commit must be no wider than any.
    ///
    /// An approval has no say on a part that was changed by one which it had not seen. That part is filled in
    /// from an approval that did see the change.
    pub fn ceilings(&self) -> BTreeSet<PartDigests> {
        let mut views = Vec::new();
        for head in self.heads() {
            if let Scope::Parts { after, .. } = &head.approval.terms().scope {
                views.push((after, Vec::from_iter(self.unseen_by(head).map(|(_, approval)| approval))));
            }
        }
        let has_say = |unseen: &[&Arc<StateApproval>], part: &str| !unseen.iter().any(|other| other.changes(part));
        let names: BTreeSet<&String> = views.iter().flat_map(|(after, _)| after.keys()).collect();
        let ceiling = |own| {
            let digests = names.iter().filter_map(|&part| {
                let (after, _) = [own].into_iter().chain(&views).find(|(_, unseen)| has_say(unseen, part))?;
                Some((part.clone(), *after.get(part)?))
            });
            digests.collect()
        };
        views.iter().map(ceiling).collect()
    }
}
