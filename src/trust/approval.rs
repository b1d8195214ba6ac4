//! What reviewers approve: a state, as a change from the one that they saw before it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use crate::canonical::Digest;

use super::{Quorum, TRUST_PATH, TrustVersion};

/// The digest of each part of a state, by the part's name.
pub type PartDigests = BTreeMap<String, Digest>;

/// The name of the part that the trust file is.
pub const TRUST_PART: &str = TRUST_PATH;

/// All that an approval says.
///
/// It says nothing of who signs, when or why. So two reviewers who approve the same change at the same time write
/// the very same approval, and their signatures add up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Terms {
    /// A random id, in the first approval only.
    pub repository: Option<Digest>,
    /// The newest approvals that its signers saw; none in the first.
    pub parents: BTreeSet<Digest>,
    /// The reviewers of the approved state.
    pub quorum: Quorum,
    pub scope: Scope,
}

/// How an approval names the state that it approves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    Parts {
        /// Every part of the approved state.
        after: PartDigests,
        /// The parts that it changes, each with its old digest, or with none if it is new.
        changes: BTreeMap<String, Option<Digest>>,
    },
    /// An entry of the first allowlist format has one digest for all parts, so it counts as changing them all.
    WholeState { state: Digest, baseline: Digest },
}

/// An approval, which may have any number of signatures or none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StateApproval {
    id: Digest,
    terms: Terms,
}

impl StateApproval {
    /// The first approval of a repository.
    pub fn root(repository: Digest, quorum: Quorum, after: PartDigests) -> Self {
        let changes = after.keys().map(|part| (part.clone(), None)).collect();
        let scope = Scope::Parts { after, changes };
        Self::new(Terms { repository: Some(repository), parents: BTreeSet::new(), quorum, scope })
    }

    pub fn new(terms: Terms) -> Self {
        let (parts, changes) = match &terms.scope {
            Scope::Parts { after, changes } => (json!(after), json!(changes)),
            Scope::WholeState { state, baseline } => (json!(state), json!(baseline)),
        };
        let body = json!({
            "repository": terms.repository,
            "parents": terms.parents,
            "reviewers": terms.quorum.reviewers,
            "threshold": terms.quorum.threshold,
            "parts": parts,
            "changes": changes,
        });
        Self { id: Digest::tagged("trustline.entry/v2", &body), terms }
    }

    /// An entry of the first allowlist format, whose hash covers other fields.
    pub(super) fn with_id(id: Digest, terms: Terms) -> Self {
        Self { id, terms }
    }

    /// The hash that signatures, later approvals and pins name it by.
    pub fn id(&self) -> Digest {
        self.id
    }

    pub fn terms(&self) -> &Terms {
        &self.terms
    }

    /// The version of the trust file under which its digests were made.
    pub fn version(&self) -> TrustVersion {
        match self.terms.scope {
            Scope::Parts { .. } => TrustVersion::V2,
            Scope::WholeState { .. } => TrustVersion::V1,
        }
    }

    pub fn changes(&self, part: &str) -> bool {
        match &self.terms.scope {
            Scope::Parts { changes, .. } => changes.contains_key(part),
            Scope::WholeState { .. } => true,
        }
    }

    /// The digest that it gives a part. None if the part is absent, or it names only a whole state.
    pub fn digest_of(&self, part: &str) -> Option<Digest> {
        match &self.terms.scope {
            Scope::Parts { after, .. } => after.get(part).copied(),
            Scope::WholeState { .. } => None,
        }
    }

    /// Whether both change one part, so that whichever came second would undo the other.
    pub fn overlaps(&self, other: &Self) -> bool {
        match (&self.terms.scope, &other.terms.scope) {
            (Scope::Parts { changes, .. }, Scope::Parts { .. }) => changes.keys().any(|part| other.changes(part)),
            _ => true,
        }
    }
}
