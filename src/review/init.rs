//! The first trust file, fixtures and approval. All is worked out before anything is written.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::canonical::Digest;
use crate::fixtures::{attack_packs, starter};
use crate::git::{Checkout, Repo};
use crate::problem::{Error, Problem, Result};
use crate::trust::{
    self, ALLOWLIST_DIRECTORY, KeyRole, Member, Record, ReviewerSignature, Signer, StateApproval, TRUST_PATH, TrustFile,
};

use super::approve::Writes;
use super::layout::is_in_allowlist;
use super::{Loader, State};

/// What `init` will write.
pub struct Setup<'r> {
    repo: &'r Repo,
    loader: Loader<'r>,
    checkout: Checkout<'r>,
    /// Paths and contents of the starter policy and the attack packs.
    pub files: Vec<(String, String)>,
    /// The policies that were found, or the starter.
    pub policies: Vec<String>,
    /// By policy file, one line for each attack that gets through today. Not yet safe to print.
    pub accepted: BTreeMap<String, Vec<String>>,
}

impl<'r> Setup<'r> {
    pub fn plan(repo: &'r Repo) -> Result<Self> {
        let (files, policies, accepted) = Default::default();
        let mut setup =
            Self { repo, loader: Loader::new(repo), checkout: repo.working_tree()?, files, policies, accepted };
        if setup.checkout.file(TRUST_PATH)?.is_some() {
            let problem = Problem::new("this repository has a trust file already").in_file(TRUST_PATH);
            return Err(problem
                .remedy("to set up a clone, run `git trustline pin HASH` and `git trustline hook install`")
                .into());
        }
        let mut state = setup.safe_state()?;
        // A list of servers holds no decisions.
        if state.policies.values().all(|found| !found.format.is_trustline() && found.policy.rules().is_empty()) {
            setup.add(starter::POLICY_PATH, starter::POLICY)?;
            state = setup.safe_state()?;
        }
        setup.policies = state.policies.keys().cloned().collect();
        for pack in attack_packs(state.policies.values().map(Arc::as_ref), &state.registry())? {
            if !state.fixtures.contains_key(&pack.path) {
                setup.add(&pack.path, &pack.text)?;
                for attack in pack.accepted {
                    setup.accepted.entry(attack.policy.clone()).or_default().push(attack.summary());
                }
            }
        }
        let records = ["toml", "sig"].map(|extension| format!("{ALLOWLIST_DIRECTORY}/0001.{extension}"));
        let paths =
            [TRUST_PATH, &records[0], &records[1]].into_iter().chain(setup.files.iter().map(|(path, _)| path.as_str()));
        if let Some(path) = repo.first_ignored(&Vec::from_iter(paths)) {
            let problem = Problem::new(format!("Git ignores `{path}`, so it would never be committed"));
            return Err(problem.remedy(format!("remove the pattern that `git check-ignore -v {path}` shows")).into());
        }
        Ok(setup)
    }

    /// Writes everything, with `signer` in all three roles, and returns the pin.
    ///
    /// `prepare_clone` gets the pin before the trust file is written, which is what marks the set-up as finished.
    pub fn write<T>(
        &mut self,
        name: &str,
        signer: &Signer,
        prepare_clone: impl FnOnce(Digest) -> Result<T>,
    ) -> Result<(Digest, T)> {
        let mut template = TrustFile::template();
        // The gate would otherwise guard `main` and `master`, of which this repository has neither.
        if let (None, Some(branch)) = (self.repo.default_branch()?, self.repo.current_branch())
            && !self.repo.default_names(None).contains(&branch)
        {
            template += &format!("protected = {}\n", serde_json::json!([branch, "main", "master"]));
        }
        let member = Member { key: signer.public_key(), roles: KeyRole::ALL.into() };
        let trust_file = TrustFile::with_member(&template, name, Some(&member))?;
        self.checkout.pretend(TRUST_PATH, &trust_file)?;
        let state = self.safe_state()?;
        let (repository, quorum) =
            (Digest::of(&[&trust::random_bytes()?]), TrustFile::parse(trust_file.as_bytes())?.quorum());
        let root = StateApproval::root(repository, quorum, state.part_digests());
        let (pin, mut records) = (root.id(), Writes::default());
        records.add_record(&Record::Signature(ReviewerSignature::sign(pin, signer, "init")?.into()), 1);
        records.add_record(&Record::Approval(root.into()), 1);
        self.files.iter().try_for_each(|(path, content)| self.repo.write_file(path, content))?;
        // With no pin, an earlier root that lies beside the new one could be taken for it.
        self.checkout.paths().filter(|path| is_in_allowlist(path)).try_for_each(|path| self.repo.delete_file(path))?;
        records.write(self.repo)?;
        let prepared = prepare_clone(pin)?;
        // Last, so that an `init` that was cut short can be run again.
        self.repo.write_file(TRUST_PATH, &trust_file)?;
        Ok((pin, prepared))
    }

    fn add(&mut self, path: &str, content: &str) -> Result<()> {
        self.files.push((path.to_owned(), content.to_owned()));
        self.checkout.pretend(path, content)
    }

    fn safe_state(&mut self) -> Result<Arc<State>> {
        let state = self.loader.checkout(&self.checkout)?;
        let problems = state.hazards().into_iter().map(Problem::from);
        Error::unless_empty(problems.collect()).map(|()| state)
    }
}
