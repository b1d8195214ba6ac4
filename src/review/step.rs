//! One step of trust: from a trusted state to the next.

use std::sync::Arc;

use foldhash::HashMap;

use crate::canonical::Digest;
use crate::finding::{Cause, Finding};
use crate::problem::Problem;
use crate::text::counted;
use crate::trust::{ALLOWLIST_PATH, Allowlist, SignatureChecks, TRUST_PATH, TrustFile};

use super::{Snapshot, State, StateDiff};

/// A state that a walk has trusted, and through `before` all that it trusted earlier. Only a step makes one.
pub struct Trusted {
    pub state: Arc<State>,
    pub allowlist: Arc<Allowlist>,
    pub settings: Arc<TrustFile>,
    pub digest: Digest,
    before: Option<Arc<Self>>,
    /// At the start of a walk from a later pin, the baseline of the pinned entry. The pin vouches that it was
    /// trusted, and the next approval names it too if both were made before either landed.
    vouched: Option<Digest>,
}

impl Trusted {
    /// The same, as the start of a fresh walk: approvals made against earlier states no longer count.
    pub fn afresh(&self) -> Arc<Self> {
        let Self { state, allowlist, settings, digest, .. } = self;
        Arc::new(Self {
            state: state.clone(),
            allowlist: allowlist.clone(),
            settings: settings.clone(),
            digest: *digest,
            before: None,
            vouched: None,
        })
    }

    pub fn same_as(&self, other: &Self) -> bool {
        self.digest == other.digest && self.allowlist == other.allowlist
    }

    fn has_passed(&self, digest: Digest) -> bool {
        let mut passed = std::iter::successors(Some(self), |trusted| trusted.before.as_deref());
        passed.any(|trusted| trusted.digest == digest || trusted.vouched == Some(digest))
    }
}

/// One link at a time: dropping a long history by recursion would overflow the stack.
impl Drop for Trusted {
    fn drop(&mut self) {
        let mut next = self.before.take();
        while let Some(mut trusted) = next.and_then(Arc::into_inner) {
            next = trusted.before.take();
        }
    }
}

/// Why a step cannot be taken.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    NoTrustFile,
    InvalidState,
    InvalidAllowlist(Problem),
    NotPinned,
    OtherRoot,
    Rewritten,
    Unlinked { entry: usize },
    Unsigned { entry: usize, lacking: usize, from: Vec<String> },
    NotProvedNarrower,
    AlwaysApprove,
    OtherState,
    Stale,
}

/// Takes steps, and remembers the signatures and proofs that it has checked.
#[derive(Default)]
pub struct Stepper {
    pub signatures: SignatureChecks,
    no_wider: HashMap<(Digest, Digest), bool>,
}

impl Stepper {
    /// Steps to `to` from a trusted state or, before there is one, from the pin.
    pub fn step(
        &mut self,
        from: Option<&Arc<Trusted>>,
        pin: Option<Digest>,
        to: &Snapshot,
    ) -> Result<Arc<Trusted>, Refusal> {
        // An invalid file may be the trust file under a wrong name.
        require(to.state.has_trust_file() || !to.state.problems.is_empty(), Refusal::NoTrustFile)?;
        let (digest, settings) = to.state.digest().zip(to.state.settings.clone()).ok_or(Refusal::InvalidState)?;
        let allowlist = to.allowlist.clone().map_err(|error| Refusal::InvalidAllowlist(error.problems()[0].clone()))?;
        let pinned = allowlist.entries.iter().skip(1).find(|entry| from.is_none() && Some(entry.hash()) == pin);
        let vouched = pinned.map(|entry| entry.approval().baseline);
        let next = Trusted { state: to.state.clone(), allowlist, settings, digest, before: from.cloned(), vouched };
        let list = &next.allowlist;
        match from {
            None => require(pin.is_some_and(|pin| list.holds(pin)), Refusal::NotPinned)?,
            Some(from) => {
                require(list.root().is_none() || list.root() == from.allowlist.root(), Refusal::OtherRoot)?;
                require(list.starts_with(&from.allowlist), Refusal::Rewritten)?;
            }
        }
        self.require_signed(list)?;
        match from {
            Some(from) if list.entries.len() == from.allowlist.entries.len() => self.require_no_wider(from, &next)?,
            _ => {
                let newest = list.newest().ok_or(Refusal::NotPinned)?.approval();
                require(newest.state == digest && newest.quorum == next.settings.quorum(), Refusal::OtherState)?;
                require(from.is_none_or(|from| from.has_passed(newest.baseline)), Refusal::Stale)?;
            }
        }
        Ok(Arc::new(next))
    }

    fn require_signed(&mut self, list: &Allowlist) -> Result<(), Refusal> {
        let index = list.signed_len(&mut self.signatures);
        let Some(first_bad) = list.entries.get(index) else { return Ok(()) };
        let quorum = list.quorum_for(index).ok_or(Refusal::Unlinked { entry: index + 1 })?;
        let signers = first_bad.signers(quorum);
        let from = quorum.reviewers.iter().filter(|(_, key)| !signers.contains(key)).map(|(name, _)| name.clone());
        Err(Refusal::Unsigned { entry: index + 1, lacking: quorum.threshold - signers.len(), from: from.collect() })
    }

    fn require_no_wider(&mut self, from: &Trusted, to: &Trusted) -> Result<(), Refusal> {
        if from.digest == to.digest {
            return Ok(());
        }
        require(!from.settings.always_approve, Refusal::AlwaysApprove)?;
        let prove = || !StateDiff::between(&from.state, &to.state).needs_approval();
        require(*self.no_wider.entry((from.digest, to.digest)).or_insert_with(prove), Refusal::NotProvedNarrower)
    }
}

fn require(holds: bool, otherwise: Refusal) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(otherwise) }
}

/// The usual remedy. `base` is the target, where `approve` would not take that by itself.
pub fn approve_remedy(base: Option<&str>) -> String {
    let option = base.map(|base| format!(" --base {base}")).unwrap_or_default();
    format!("have a reviewer run `git trustline approve{option}`, and commit the allowlist")
}

impl Refusal {
    /// The refusal as an `unapproved` finding.
    pub fn finding(&self) -> Finding {
        let in_allowlist = |message: &str| Problem::new(message).in_file(ALLOWLIST_PATH).remedy(approve_remedy(None));
        let (cause, problem) = match self {
            Self::NoTrustFile => (
                Cause::NoTrustFile,
                Problem::new("the trust file is gone").in_file(TRUST_PATH).remedy("restore `.trustline/`, and commit it"),
            ),
            Self::InvalidState => (
                Cause::InvalidState,
                Problem::new("a state with an invalid file cannot be trusted").remedy("correct the file, and commit it"),
            ),
            Self::InvalidAllowlist(problem) => (Cause::InvalidAllowlist, problem.clone().remedy(approve_remedy(None))),
            Self::NotPinned => (
                Cause::NotPinned,
                in_allowlist("the allowlist does not hold the pinned entry")
                    .remedy("get the right pin from a reviewer, and run `git trustline pin HASH`"),
            ),
            Self::OtherRoot => (
                Cause::OtherRoot,
                in_allowlist("the allowlist starts from another root, as after a new `init`").remedy(
                    "restore `.trustline/`; if the reviewers' keys were lost, run `git trustline pin HASH` with the new pin",
                ),
            ),
            Self::Rewritten => (Cause::Rewritten, in_allowlist("entries of the trusted allowlist are missing")),
            Self::Unlinked { entry } => {
                (Cause::Unlinked, in_allowlist(&format!("entry {entry} does not follow from the one before it")))
            }
            Self::Unsigned { entry, lacking, from } => {
                let (lacking, from) = (counted(*lacking, "more signature"), from.join("`, `"));
                (Cause::Unsigned, in_allowlist(&format!("entry {entry} needs {lacking}, from `{from}`")))
            }
            Self::NotProvedNarrower => {
                (Cause::NeedsApproval, Problem::new("the change is not a proved narrowing, and nobody has approved it").remedy(approve_remedy(None)))
            }
            Self::AlwaysApprove => {
                (Cause::NeedsApproval, Problem::new("every change needs approval here, and this one has none").remedy(approve_remedy(None)))
            }
            Self::OtherState => (Cause::OtherState, in_allowlist("the newest approval is of another state than this one")),
            Self::Stale => (Cause::Stale, in_allowlist("the approval is stale: it was made against a state that has since changed")),
        };
        Finding::because(cause, problem)
    }
}
