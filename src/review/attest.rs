//! Signing what was checked about each commit into its note.

use std::sync::Arc;

use serde::Serialize;

use crate::canonical::Digest;
use crate::cores;
use crate::finding::{Code, Finding};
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

/// A state's audit bundles, and what a statement says of them.
pub(super) fn replay(state: &State) -> Result<(Vec<SignedChain>, Vec<Vec<u8>>)> {
    let suite = state.suite();
    let replayed = cores::map(&Vec::from_iter(&state.policies), |&(path, policy)| {
        let bundle = suite.bundle(policy)?;
        Ok((
            SignedChain { policy: path.clone(), bundle: Digest::of(&[&bundle.bytes]), chain: bundle.chain },
            bundle.bytes,
        ))
    });
    replayed.into_iter().collect()
}

impl Walker<'_> {
    /// Attests each of `commits` that is trusted and safe. Unless the last one is, nothing is written.
    pub fn attest(&mut self, commits: &[Id], signer: &Signer, tick: &mut dyn FnMut()) -> Result<Attested> {
        let (mut auditor, mut additions, mut done) = (Auditor::new(self.repo)?, Notes::default(), Attested::default());
        let mut stored = foldhash::HashMap::<Digest, Vec<SignedChain>>::default();
        let mut lines = Vec::new();
        self.walk(commits.last().copied())?;
        for &commit in commits {
            tick();
            let is_last = commits.last() == Some(&commit);
            let position = self.walk(Some(commit))?;
            let mut obstacles = position.at.as_ref().map(|at| at.state.hazards()).unwrap_or_default();
            obstacles.extend(position.refusal().map(|refusal| refusal.finding()));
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
            if let std::collections::hash_map::Entry::Vacant(slot) = stored.entry(trusted.digest) {
                let (chains, bundles) = replay(&trusted.state)?;
                bundles.iter().try_for_each(|bundle| additions.add_file(self.repo, bundle))?;
                slot.insert(chains);
            }
            let base = self.walk(self.repo.commit(commit)?.parents.first().copied())?.last;
            let old = base.as_ref().map(|(_, base)| base.state.clone()).unwrap_or_default();
            let predicate = Predicate {
                repository: trusted.allowlist.repository().ok_or_else(|| Problem::new("the allowlist has no root"))?,
                base: base.map(|(base, _)| base.to_string()),
                verdict: StateDiff::between(&old, &trusted.state).verdict().to_string(),
                chains: stored[&trusted.digest].clone(),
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
