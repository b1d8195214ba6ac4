//! Offline verification: trusted from the pin, signed by an attester, and all that was signed still adds up.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use serde::Serialize;

use crate::audit::{Chain, verify_bundle};
use crate::canonical::Digest;
use crate::finding::{Code, Finding, Severity};
use crate::git::{Id, Notes, Repo, short};
use crate::problem::{Problem, Result};
use crate::trust::{Envelope, KeyRole, PayloadType, PublicKey, TrustFile};

use super::refusal::Refusal;
use super::statement::{ENGINE, Statement};
use super::step::Trusted;
use super::{ApprovalSummary, Predicate, SignedChain, StateDiff, Walker};

#[derive(Serialize)]
pub struct VerifyReport {
    pub ok: bool,
    pub findings: Vec<Finding>,
    /// Oldest first.
    pub commits: Vec<Verified>,
}

/// The answer for one commit.
#[derive(Clone, Serialize)]
pub struct Verified {
    pub commit: String,
    pub ok: bool,
    /// None unless the commit is trusted.
    pub state: Option<Digest>,
    /// The names of those whose attestations hold.
    pub attesters: Vec<String>,
    /// The approvals that it rests on.
    pub approvals: Vec<ApprovalSummary>,
}

/// A line of a note that one of the commit's attesters signed about that commit.
#[derive(Serialize)]
pub struct Attestation {
    pub attester: String,
    pub key: PublicKey,
    pub commit: String,
    pub state: Digest,
    #[serde(flatten)]
    pub predicate: Predicate,
    /// The line itself.
    #[serde(skip)]
    pub envelope: String,
}

impl Attestation {
    /// The attestations in the note of `commit`, and what is wrong with each other line.
    pub fn read(repo: &Repo, notes: &Notes, commit: Id, settings: &TrustFile) -> Result<(Vec<Self>, Vec<Finding>)> {
        let (mut attestations, mut faults) = (Vec::new(), Vec::new());
        for line in notes.lines(repo, commit)? {
            match Self::open(&line, commit, settings) {
                Ok(attestation) => attestations.push(attestation),
                Err((code, cause)) => faults.push(fault(code, &format!("a line of the note does not count: {cause}"))),
            }
        }
        attestations.sort_by(|a, b| a.predicate.time.cmp(&b.predicate.time));
        Ok((attestations, faults))
    }

    fn open(line: &[u8], commit: Id, settings: &TrustFile) -> Result<Self, (Code, String)> {
        let envelope = Envelope::parse(PayloadType::Attestation, line)
            .map_err(|problem| (Code::NoteMalformed, problem.message))?;
        let opened = envelope.open(settings.keys_with(KeyRole::Attester));
        let (key, json) =
            opened.ok_or((Code::NoteUnsigned, "it was edited, or signed by no attester of this commit".into()))?;
        let statement =
            Statement::from_json(&json).ok_or((Code::NoteMalformed, "it is not our kind of statement".into()))?;
        if !statement.is_about(commit) {
            return Err((Code::NoteMisplaced, format!("it is about commit {}", statement.commit)));
        }
        let Statement { commit, state, predicate } = statement;
        Ok(Self { attester: settings.name_of(key), key, commit, state, predicate, envelope: envelope.to_line() })
    }
}

/// A note, sorted out.
#[derive(Default)]
pub(super) struct Examined {
    pub good: Vec<Attestation>,
    faults: Vec<Finding>,
    /// What is worth knowing about the good ones.
    notices: Vec<Finding>,
}

/// Checks notes, and each bundle and each state's replay only once.
pub(super) struct Auditor {
    notes: Notes,
    bundles: HashMap<Digest, Result<Chain, (Code, String)>>,
    replays: HashMap<Digest, Vec<SignedChain>>,
}

impl Auditor {
    pub fn new(repo: &Repo) -> Result<Self> {
        Ok(Self { notes: repo.notes()?, bundles: HashMap::default(), replays: HashMap::default() })
    }

    pub fn examine(&mut self, walker: &mut Walker<'_>, commit: Id, trusted: &Trusted) -> Result<Examined> {
        let (attestations, faults) = Attestation::read(walker.repo, &self.notes, commit, &trusted.settings)?;
        let mut examined = Examined { faults, ..Examined::default() };
        for attestation in attestations {
            let predicate = &attestation.predicate;
            if Some(predicate.repository) != trusted.ledger.repository() || attestation.state != trusted.digest {
                examined.faults.push(fault(Code::NoteMisplaced, "an attestation is of another repository or state"));
            } else if let Some(broken) = self.broken_bundle(walker.repo, &predicate.chains)? {
                examined.faults.push(broken);
            } else if self.reproduces(walker, predicate, trusted)? {
                examined.good.push(attestation);
            } else if predicate.engine == ENGINE {
                examined
                    .faults
                    .push(fault(Code::ReplayDiffers, "replaying the fixtures does not give what was signed"));
            } else {
                // Models and redaction improve, and an upgrade must not void what an attester signed before it.
                examined.notices.push(replayed_differently(&predicate.engine));
                examined.good.push(attestation);
            }
        }
        Ok(examined)
    }

    fn broken_bundle(&mut self, repo: &Repo, chains: &[SignedChain]) -> Result<Option<Finding>> {
        for SignedChain { policy, bundle, chain } in chains {
            let stored = match self.bundles.entry(*bundle) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(slot) => {
                    let check = |bytes: &[u8]| match verify_bundle(bytes) {
                        Ok(Ok(chain)) if Digest::of(&[bytes]) == *bundle => Ok(chain),
                        Ok(Err(broken)) => Err((broken.code, format!("is broken: {}", broken.message))),
                        _ => Err((Code::BundleAltered, "is not the one that was signed".to_owned())),
                    };
                    let checked =
                        self.notes.file(repo, *bundle)?.map(|blob| repo.with_blob(blob, check)).transpose()?;
                    slot.insert(checked.unwrap_or_else(|| Err((Code::BundleMissing, "is missing".to_owned()))))
                }
            };
            let (code, cause) = match stored {
                Ok(found) if found == chain => continue,
                Ok(_) => (Code::BundleAltered, "does not end as was signed"),
                Err((code, cause)) => (*code, cause.as_str()),
            };
            return Ok(Some(fault(code, &format!("the audit bundle of `{policy}` {cause}"))));
        }
        Ok(None)
    }

    fn reproduces(&mut self, walker: &mut Walker<'_>, predicate: &Predicate, trusted: &Trusted) -> Result<bool> {
        if let Entry::Vacant(slot) = self.replays.entry(trusted.digest) {
            slot.insert(SignedChain::replay(&trusted.state)?.into_iter().map(|(chain, _)| chain).collect());
        }
        let old = match predicate.base.as_ref().map(|base| walker.repo.parse_id(base.as_bytes())) {
            Some(Some(base)) => walker.loader.commit(base)?.as_declared().clone(),
            Some(None) => return Ok(false),
            None => Default::default(),
        };
        Ok(self.replays[&trusted.digest] == predicate.chains
            && Finding::all_clear(&trusted.state.hazards_beyond(predicate.base.as_ref().map(|_| &*old)))
            && old.digest().is_some()
            && StateDiff::between(&old, &trusted.state).verdict().to_string() == predicate.verdict)
    }
}

impl Walker<'_> {
    /// Verifies `commits`, which lie on one first-parent line, oldest first. The walker must have a pin.
    pub fn verify(&mut self, commits: &[Id], tick: &mut dyn FnMut()) -> Result<VerifyReport> {
        let newest = self.ledger(commits.last().copied())?;
        if self.pin.is_none() {
            return Err(no_pin(newest.root()).into());
        }
        let mut auditor = Auditor::new(self.repo)?;
        let mut report = VerifyReport { ok: true, findings: Vec::new(), commits: Vec::new() };
        for &commit in commits {
            tick();
            let position = self.walk(Some(commit))?;
            let mut examined = match position.trusted() {
                Some(trusted) => auditor.examine(self, commit, trusted)?,
                None => self.examine_untrusted(&auditor, commit)?,
            };
            let ok = !examined.good.is_empty();
            if ok {
                examined.faults.iter_mut().for_each(|fault| (fault.severity, fault.remedy) = (Severity::Warning, None));
            } else if examined.faults.is_empty() {
                examined.faults.push(fault(Code::Unattested, "the commit has no attestation"));
            }
            examined.faults.append(&mut examined.notices);
            examined.faults.extend(position.trusted().and_then(|trusted| trusted.fully_read.unwatched()));
            examined.faults.dedup();
            report.ok &= ok;
            report.findings.extend(examined.faults.into_iter().map(|fault| fault.in_commit(commit)));
            let mut attesters: Vec<String> = examined.good.into_iter().map(|good| good.attester).collect();
            attesters.sort();
            attesters.dedup();
            let state = position.trusted().map(|trusted| trusted.digest);
            report.commits.push(Verified {
                commit: commit.to_string(),
                ok,
                state,
                attesters,
                approvals: self.approvals_behind(commit)?,
            });
        }
        if self.repo.has_replacements() {
            let problem =
                Problem::new("`git replace` may show you other files than the committed ones, which were verified");
            report.findings.push(Finding::new(Code::Replaced, problem.remedy("see `git replace --list`")));
        }
        Ok(report)
    }

    /// Names the step at fault. An earlier release, with another model of some agent, may have trusted it.
    fn examine_untrusted(&mut self, auditor: &Auditor, commit: Id) -> Result<Examined> {
        let position = self.walk(Some(commit))?;
        let (Some(refusal), Some(fault)) = (self.refusal(commit)?, &position.fault) else {
            let finding =
                Finding::new(Code::Unapproved, Problem::new("the commit is from before the first trust file"));
            return Ok(Examined { faults: vec![finding], ..Examined::default() });
        };
        let mut finding = refusal.finding();
        if let Some(last) = position.baseline() {
            finding.message = format!("untrusted since {}: {}", short(fault.since), finding.message);
            let (attestations, _) = Attestation::read(self.repo, &auditor.notes, fault.since, &last.settings)?;
            let engine = attestations.into_iter().map(|it| it.predicate.engine).find(|engine| engine != ENGINE);
            if let Some(engine) =
                engine.filter(|_| matches!(refusal, Refusal::NotProvedNarrower | Refusal::InvalidState))
            {
                finding.message += &format!("; {engine} judged it differently, and attested it");
            }
        }
        Ok(Examined { faults: vec![finding], ..Examined::default() })
    }
}

fn fault(code: Code, message: &str) -> Finding {
    let remedy = "fetch the notes with `git trustline sync`, or have an attester run `git trustline attest`";
    Finding::new(code, Problem::new(message).remedy(remedy))
}

fn replayed_differently(engine: &str) -> Finding {
    let message =
        format!("{engine} signed this, and {ENGINE} replays it differently; its signature, digests and chains hold");
    Finding::new(Code::ReplayDiffers, Problem::new(message)).lowered_to(Severity::Notice)
}

/// What to say when there is no pin, and the history's first entry is `root`.
pub fn no_pin(root: Option<Digest>) -> Problem {
    match root {
        Some(root) => Problem::new(format!("no pin is set; this history's own root is {root}"))
            .remedy(format!("confirm that hash with a reviewer, then run `git trustline pin {root}`")),
        None => Problem::new("no pin is set, and this history has no allowlist")
            .remedy("run `git trustline init`, and commit"),
    }
}
