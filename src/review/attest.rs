//! Signing what was checked about each commit into its note.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use serde::Serialize;

use crate::audit::{bundle_holds_credential, policy_holds_credential};
use crate::canonical::Digest;
use crate::finding::{Code, Finding, Severity};
use crate::git::{Id, Notes, short};
use crate::problem::{Problem, Result};
use crate::trust::{self, Envelope, KeyRole, PayloadType, Signer};

use super::statement::{ENGINE, Statement};
use super::verify::Auditor;
use super::{Predicate, SignedChain, State, StateDiff, Walker};

/// What `attest` did.
#[derive(Default, Serialize)]
pub struct Attested {
    pub signed: Vec<String>,
    /// Commits that this key had attested before.
    pub already: Vec<String>,
    pub findings: Vec<Finding>,
}

/// The audits of one state's policies.
struct Audits {
    chains: Vec<SignedChain>,
    /// The bundles that have not been stored yet.
    bundles: Vec<Vec<u8>>,
    /// Why they cannot be published.
    leaks: Vec<Finding>,
}

impl Audits {
    fn of(state: &State) -> Result<Self> {
        let (chains, bundles): (Vec<_>, Vec<_>) = SignedChain::replay(state)?.into_iter().unzip();
        let leaks = state.policies.iter().zip(&bundles).filter_map(|((path, policy), bundle)| {
            let problem = if policy_holds_credential(policy) {
                Problem::new("the policy holds a credential, which its attestation would publish")
                    .remedy("revoke it, take it out of the policy, and commit; `git trustline lint` shows its line")
            } else if bundle_holds_credential(bundle) {
                Problem::new("a fixture holds a credential, which this policy's attestation would publish")
                    .remedy("revoke it, take it out of the fixture, and commit")
            } else {
                return None;
            };
            Some(Finding::new(Code::Secret, problem.in_file(path)))
        });
        Ok(Self { leaks: leaks.collect(), chains, bundles })
    }
}

impl Walker<'_> {
    /// Attests each of `commits` that is trusted and safe. Unless the last one is, nothing is written.
    pub fn attest(&mut self, commits: &[Id], signer: &Signer, tick: &mut dyn FnMut()) -> Result<Attested> {
        let (mut auditor, mut additions, mut done) = (Auditor::new(self.repo)?, Notes::default(), Attested::default());
        let mut audits = foldhash::HashMap::<Digest, Audits>::default();
        let mut lines = Vec::new();
        self.walk(commits.last().copied())?;
        for &commit in commits {
            tick();
            let is_last = commits.last() == Some(&commit);
            let position = self.walk(Some(commit))?;
            let faults = position.at.as_ref().map(|at| self.faults_of(commit, at)).transpose()?.unwrap_or_default();
            let (mut obstacles, warnings): (Vec<_>, Vec<_>) =
                faults.into_iter().partition(|it| it.severity == Severity::Error);
            done.findings.extend(warnings.into_iter().filter(|_| is_last));
            obstacles.extend(self.refusal(commit)?.map(|refusal| refusal.finding()));
            if let Some(trusted) = position.trusted().filter(|_| obstacles.is_empty()) {
                if let Entry::Vacant(slot) = audits.entry(trusted.digest) {
                    slot.insert(Audits::of(&trusted.state)?);
                }
                obstacles.clone_from(&audits[&trusted.digest].leaks);
            }
            let attester = |trusted: &&Arc<_>| is_attester(trusted, signer);
            let Some(trusted) = position.trusted().filter(attester).filter(|_| obstacles.is_empty()) else {
                if obstacles.is_empty() {
                    obstacles.push(not_an_attester(signer));
                }
                if is_last {
                    return Ok(Attested { findings: obstacles, ..Attested::default() });
                }
                let problem = Problem::new(format!("passed over {}: {}", short(commit), obstacles[0].message));
                let notice = Finding::new(Code::PassedOver, problem).in_commit(commit);
                done.findings.extend(position.at.is_some().then_some(notice));
                continue;
            };
            let earlier = auditor.examine(self, commit, trusted)?.good;
            if earlier.iter().any(|good| good.key == signer.public_key() && good.predicate.engine == ENGINE) {
                done.already.push(commit.to_string());
                continue;
            }
            let Some(audits) = audits.get_mut(&trusted.digest) else { continue };
            audits.bundles.drain(..).try_for_each(|bundle| additions.add_file(self.repo, &bundle))?;
            let base = self.walk(self.repo.commit(commit)?.parents.first().copied())?.last;
            let old = base.as_ref().map(|(_, base)| base.state.clone()).unwrap_or_default();
            let predicate = Predicate {
                repository: trusted.ledger.repository().ok_or_else(|| Problem::new("the allowlist has no root"))?,
                base: base.map(|(base, _)| base.to_string()),
                verdict: StateDiff::between(&old, &trusted.state).verdict().to_string(),
                chains: audits.chains.clone(),
                engine: ENGINE.to_owned(),
                time: trust::now(),
            };
            let statement = Statement { commit: commit.to_string(), state: trusted.digest, predicate };
            let envelope = Envelope::seal(PayloadType::Attestation, &statement.to_json(), signer)?;
            lines.push((commit, envelope.to_line()));
            done.signed.push(statement.commit);
        }
        if !done.signed.is_empty() {
            additions.add_lines(self.repo, lines)?;
            self.repo.add_notes(&additions)?;
        }
        Ok(done)
    }
}

fn is_attester(trusted: &super::step::Trusted, signer: &Signer) -> bool {
    trusted.settings.keys_with(KeyRole::Attester).any(|key| key == signer.public_key())
}

fn not_an_attester(signer: &Signer) -> Finding {
    let problem =
        Problem::new(format!("the key {} is not an attester's in this commit", signer.public_key().fingerprint()));
    let remedy = "use another key, or have this one approved: `git trustline key add NAME FILE.pub --role attester`";
    Finding::new(Code::NotAnAttester, problem.remedy(remedy))
}
