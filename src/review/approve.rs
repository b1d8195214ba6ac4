//! Approving the working tree's state: what the reviewer must see, and the allowlist that results.

use std::sync::Arc;

use crate::canonical::Digest;
use crate::finding::{Code, Finding};
use crate::git::{Branch, Id, Repo};
use crate::problem::{Problem, Result};
use crate::trust::{self, ALLOWLIST_PATH, Allowlist, AllowlistEntry, Quorum, Signer, StateApproval, TRUST_PATH};

use super::push::is_protected;
use super::walk::Position;
use super::{Snapshot, State, StateDiff, Walker};

/// An approval that is ready to be signed.
pub struct Proposal {
    /// All that differs from the baseline.
    pub diff: StateDiff,
    /// What the baseline was taken from; none if nothing is trusted yet.
    pub against: Option<String>,
    pub action: Action,
    /// Warnings for the reviewer.
    pub findings: Vec<Finding>,
    /// The signed entries that stay.
    kept: Allowlist,
    /// The entry to sign.
    entry: AllowlistEntry,
    found: Arc<Snapshot>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// The state is trusted as it is.
    Nothing,
    Sign,
    /// Another reviewer has signed this very approval.
    CoSign,
}

/// What signing achieved.
#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Signed {
    pub entry: Digest,
    pub signer: String,
    /// How many more signatures the entry needs, and who can give them.
    pub lacking: usize,
    pub others: Vec<String>,
    /// Whether it takes a reviewer away, whom an older pin still lets fork the history.
    pub removes_reviewer: bool,
}

impl Walker<'_> {
    /// Prepares to approve the working tree against `target`, by default where this branch will land.
    /// The inner error is why it cannot be approved.
    pub fn propose(&mut self, target: Option<Branch>) -> Result<Result<Proposal, Vec<Finding>>> {
        let found = self.loader.working_tree()?;
        let state = &found.state;
        if !state.has_trust_file() && state.problems.is_empty() {
            let problem = Problem::new("there is no trust file").in_file(TRUST_PATH);
            return Err(problem.remedy("restore it, or run `git trustline init` if there never was one").into());
        }
        let mut refusals = state.hazards();
        refusals.extend(state.lockout().map(|problem| Finding::new(Code::UnreachableThreshold, problem)));
        let (Some(digest), Some(settings), []) = (state.digest(), &state.settings, refusals.as_slice()) else {
            return Ok(Err(refusals));
        };
        let head = self.repo.head()?;
        let at_head = self.walk(head)?;
        let target = target.map_or_else(|| self.landing_place(), |target| Ok(Some(target)))?;
        let at_target = self.walk(target.as_ref().map(|target| target.tip))?;
        let (against, baseline) = match (&target, at_target.baseline(), at_head.baseline()) {
            (Some(target), Some(baseline), _) => (Some(target.name.clone()), Some(baseline)),
            (_, _, baseline) => (baseline.map(|_| "HEAD".to_owned()), baseline),
        };
        let old = baseline.map_or_else(Arc::<State>::default, |trusted| trusted.state.clone());
        let old_digest = old.require_valid()?;

        let mut written = Vec::from_iter(at_head.baseline().map(|trusted| trusted.allowlist.clone()));
        written.extend(found.allowlist.clone());
        for commit in [head, self.repo.merging()].into_iter().flatten() {
            written.extend(self.loader.commit(commit)?.allowlist.clone());
        }
        let kept = self.signed_extension(baseline.map(|trusted| &*trusted.allowlist), &written)?;
        let approval = StateApproval {
            repository: None,
            previous: kept.newest().map(AllowlistEntry::hash),
            state: digest,
            baseline: old_digest,
            quorum: settings.quorum(),
            time: trust::now(),
            reason: String::new(),
        };
        let agrees = |other: &StateApproval| {
            (other.state, other.baseline, &other.quorum) == (digest, old_digest, &approval.quorum)
        };
        let next = written.iter().filter_map(|list| list.entries.get(kept.entries.len()));
        // Anyone can write an entry, with any reason and time: only one that a reviewer has signed is pending.
        let quorum = kept.newest().map(|entry| entry.approval().quorum.clone()).unwrap_or_default();
        let pending = next.filter(|entry| entry.approval().previous == approval.previous && agrees(entry.approval()));
        let pending =
            pending.max_by_key(|entry| entry.signers(&quorum).len()).filter(|e| !e.signers(&quorum).is_empty());

        let unchanged = baseline.is_some_and(|trusted| trusted.digest == digest && kept == *trusted.allowlist);
        let named = kept.newest().is_some_and(|entry| agrees(entry.approval()));
        let settled = (unchanged || named) && self.signing_again_is_futile(at_head.clone(), state, &kept, named);
        let (action, entry) = match pending {
            _ if settled => (Action::Nothing, AllowlistEntry::new(approval)),
            Some(pending) => (Action::CoSign, AllowlistEntry::clone(pending)),
            None => (Action::Sign, AllowlistEntry::new(approval)),
        };
        let mut findings = state.accepted_failures();
        findings.retain(|finding| !old.accepted_failures().iter().any(|known| known.message == finding.message));
        findings.extend(self.behind(target.filter(|_| at_target.last.is_some()), head)?);
        let diff = StateDiff::between(&old, state);
        Ok(Ok(Proposal { diff, against, action, findings, kept, entry, found: found.clone() }))
    }

    /// The remote's copy of this branch if the branch is protected, else the default branch.
    fn landing_place(&mut self) -> Result<Option<Branch>> {
        let (default, remote) = (self.repo.default_branch()?, self.repo.usual_remote()?);
        if let (Some(remote), Some(name)) = (remote.as_deref(), self.repo.current_branch())
            && let Some(pushed) = self.repo.branch(Some(remote), &name)?
            && let bases = [default.as_ref().map(|default| default.tip), Some(pushed.tip)]
            && is_protected(self, Some(remote), &format!("refs/heads/{name}"), bases, None)?
        {
            return Ok(Some(pushed));
        }
        Ok(default)
    }

    /// The baseline's allowlist, continued by the signed entries of each list in turn that extends it.
    fn signed_extension(&mut self, baseline: Option<&Allowlist>, lists: &[Arc<Allowlist>]) -> Result<Allowlist> {
        let mut kept = baseline.cloned().unwrap_or_default();
        for list in lists {
            let signed = Allowlist { entries: list.entries[..list.signed_len(&mut self.stepper.signatures)].to_vec() };
            if signed.starts_with(&kept) && (baseline.is_some() || self.pin.is_none_or(|pin| signed.holds(pin))) {
                kept.entries.extend_from_slice(&signed.entries[kept.entries.len()..]);
            }
        }
        if kept.entries.is_empty() {
            let problem =
                Problem::new("there is no signed allowlist, from the pin on, to add to").in_file(ALLOWLIST_PATH);
            return Err(problem
                .remedy("check `git trustline pin`; or delete the trust file and run `git trustline init`")
                .into());
        }
        Ok(kept)
    }

    /// An approval that the walk has used up, as when a later narrowing is undone, has to be given anew.
    fn signing_again_is_futile(
        &mut self,
        mut position: Position,
        state: &Arc<State>,
        kept: &Allowlist,
        named: bool,
    ) -> bool {
        let unused = position.baseline().is_none_or(|trusted| !trusted.allowlist.starts_with(kept));
        self.step(
            &mut position,
            Id::ZERO_SHA1,
            &Arc::new(Snapshot { state: state.clone(), allowlist: Ok(kept.clone().into()) }),
        );
        position.trusted().is_some() || (named && unused)
    }

    fn behind(&mut self, target: Option<Branch>, head: Option<Id>) -> Result<Option<Finding>> {
        let Some(Branch { name, tip }) = target else { return Ok(None) };
        for ours in [head, self.repo.merging()].into_iter().flatten() {
            if self.left_as_at_merge_base(tip, ours)? {
                return Ok(None);
            }
        }
        let problem =
            Problem::new(format!("`{name}` has changes to its state that this branch lacks, and this would undo them"));
        Ok(Some(Finding::new(Code::Behind, problem.remedy(format!("rebase onto `{name}` first")))))
    }
}

impl Proposal {
    /// The reason that the first signer gave.
    pub fn reason(&self) -> &str {
        &self.entry.approval().reason
    }

    /// A warning if the working tree's allowlist could not be read, and so will be written anew.
    pub fn unreadable_allowlist(&self) -> Option<Finding> {
        let problem = self.found.allowlist.as_ref().err()?.problems().first()?.clone();
        let problem = problem.remedy("approving writes it anew, from the committed entries");
        Some(Finding::new(Code::InvalidAllowlist, problem))
    }

    /// Why this key cannot sign.
    pub fn refuses(&self, signer: &Signer) -> Option<Finding> {
        let reviewers = self.quorum().reviewers;
        let names: Vec<&str> = reviewers.keys().map(String::as_str).collect();
        let problem = Problem::new(format!("the key {} is not a reviewer's", signer.public_key().fingerprint()));
        let remedy =
            format!("sign with the key of `{}`: a new key counts once it has been approved", names.join("` or `"));
        (!reviewers.values().any(|key| *key == signer.public_key()))
            .then(|| Finding::new(Code::NotAReviewer, problem.remedy(remedy)))
    }

    /// Signs and writes the allowlist. A co-signer keeps the first signer's reason.
    pub fn sign(mut self, repo: &Repo, signer: &Signer, reason: &str) -> Result<Signed> {
        let quorum = self.quorum();
        if self.action == Action::Sign {
            self.entry =
                AllowlistEntry::new(StateApproval { reason: reason.to_owned(), ..self.entry.approval().clone() });
        }
        self.entry.sign(signer)?;
        let signers = self.entry.signers(&quorum);
        let names = |signed: &dyn Fn(&trust::PublicKey) -> bool| -> Vec<String> {
            quorum.reviewers.iter().filter(|(_, key)| signed(key)).map(|(name, _)| name.clone()).collect()
        };
        let signed = Signed {
            entry: self.entry.hash(),
            signer: names(&|key| *key == signer.public_key()).join(", "),
            lacking: quorum.threshold.saturating_sub(signers.len()),
            others: names(&|key| !signers.contains(key)),
            removes_reviewer: !quorum.distinct_keys().is_subset(&self.entry.approval().quorum.distinct_keys()),
        };
        self.kept.entries.push(self.entry.into());
        repo.write_file(ALLOWLIST_PATH, &self.kept.to_text())?;
        Ok(signed)
    }

    /// Where nothing needs signing, drops conflict markers and entries that do not count. True if there were any.
    pub fn tidy(self, repo: &Repo) -> Result<bool> {
        let untidy = self.found.allowlist.as_deref() != Ok(&self.kept);
        if untidy {
            repo.write_file(ALLOWLIST_PATH, &self.kept.to_text())?;
        }
        Ok(untidy)
    }

    fn quorum(&self) -> Quorum {
        self.kept.newest().map(|entry| entry.approval().quorum.clone()).unwrap_or_default()
    }
}
