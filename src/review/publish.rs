//! What `sync` may send: every attestation, unless its audit bundle holds a credential.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use foldhash::HashMap;
use serde::Serialize;
use serde_json::Value;

use crate::audit::bundle_holds_credential;
use crate::canonical::{self, Digest};
use crate::finding::{Code, Finding};
use crate::git::{Id, Notes, Repo, Synced, short};
use crate::problem::{Problem, Result};

use super::Statement;

/// What to do about an attestation whose bundle holds a credential.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leaks {
    /// Send nothing while the remote would get one that it does not have yet.
    HoldBack,
    /// Remove each one, here and on the remote, together with the history of the notes.
    Purge,
}

/// What `sync` did.
#[derive(Serialize)]
pub struct Published {
    #[serde(flatten)]
    pub synced: Synced,
    /// The commits that lost an attestation to a purge.
    pub purged: Vec<String>,
    /// Why nothing was sent.
    pub findings: Vec<Finding>,
}

/// Exchanges notes with `remote`, and sends no credential.
pub fn publish(repo: &Repo, remote: &str, leaks: Leaks) -> Result<Published> {
    let mut screen = Screen { repo, leaks, examined: HashMap::default(), affected: BTreeMap::new() };
    let synced = repo.sync_notes(remote, |united, theirs| screen.fit_to_send(united, theirs))?;
    let (mut purged, mut findings) = (Vec::new(), Vec::new());
    match leaks {
        Leaks::Purge => purged.extend(screen.affected.keys().map(Id::to_string)),
        Leaks::HoldBack => findings.extend(screen.affected.iter().map(|(commit, paths)| held_back(*commit, paths))),
    }
    Ok(Published { synced, purged, findings })
}

struct Screen<'r> {
    repo: &'r Repo,
    leaks: Leaks,
    /// Whether each stored bundle holds a credential. A push that loses a race asks again.
    examined: HashMap<Id, bool>,
    /// The commits whose attestations cannot be sent, each with the files at fault.
    affected: BTreeMap<Id, BTreeSet<String>>,
}

impl Screen<'_> {
    /// `notes` without the bundles that hold a credential and the lines that name them. None if nothing may be sent.
    fn fit_to_send(&mut self, mut notes: Notes, theirs: &Notes) -> Result<Option<Notes>> {
        self.affected.clear();
        let leaking = self.leaking_bundles(&notes, theirs)?;
        if leaking.is_empty() {
            return Ok(Some(notes));
        }
        for commit in notes.commits() {
            let lines = notes.lines(self.repo, commit)?;
            let claims = Vec::from_iter(lines.iter().map(|line| Claim::of(line, &leaking)));
            // An attestation that its signer has since made again, with no credential, is not missed.
            let is_replaced = |old: &Claim| claims.iter().any(|new| new.paths.is_empty() && new.key == old.key);
            for claim in claims.iter().filter(|claim| !claim.paths.is_empty() && !is_replaced(claim)) {
                self.affected.entry(commit).or_default().extend(claim.paths.iter().cloned());
            }
            let kept = Vec::from_iter(claims.iter().filter(|claim| claim.paths.is_empty()).map(|claim| claim.line));
            if kept.len() < lines.len() {
                notes.set_lines(self.repo, commit, kept)?;
            }
        }
        leaking.into_iter().for_each(|bundle| notes.remove_file(bundle));
        Ok((self.leaks == Leaks::Purge || self.affected.is_empty()).then_some(notes))
    }

    fn leaking_bundles(&mut self, notes: &Notes, theirs: &Notes) -> Result<BTreeSet<Digest>> {
        let already_out: BTreeSet<_> = theirs.files().filter(|_| self.leaks == Leaks::HoldBack).collect();
        let mut leaking = BTreeSet::new();
        for (digest, blob) in notes.files().filter(|file| !already_out.contains(file)) {
            if !self.examined.contains_key(&blob) {
                self.examined.insert(blob, self.repo.with_blob(blob, bundle_holds_credential)?);
            }
            leaking.extend(self.examined[&blob].then_some(digest));
        }
        Ok(leaking)
    }
}

/// What a line of a note says of itself. No signature is checked, since this only decides what is left out.
struct Claim<'a> {
    line: &'a [u8],
    key: Value,
    /// The files whose bundles hold a credential.
    paths: Vec<String>,
}

impl<'a> Claim<'a> {
    fn of(line: &'a [u8], leaking: &BTreeSet<Digest>) -> Self {
        let envelope = canonical::parse(line).unwrap_or_default();
        let payload = envelope["payload"].as_str().and_then(|payload| STANDARD.decode(payload).ok());
        let statement = payload.and_then(|payload| Statement::from_json(&canonical::parse(&payload).ok()?));
        let chains = statement.into_iter().flat_map(|statement| statement.predicate.chains);
        let paths = chains.filter(|chain| leaking.contains(&chain.bundle)).map(|chain| chain.policy).collect();
        Self { line, key: envelope["signatures"][0]["keyid"].clone(), paths }
    }
}

fn held_back(commit: Id, paths: &BTreeSet<String>) -> Finding {
    let paths = Vec::from_iter(paths.iter().map(String::as_str)).join("`, `");
    let message = format!("the attestation of {} holds a credential, in its audit of `{paths}`", short(commit));
    let remedy = "replace it by running `git trustline attest COMMIT` with the same key, \
        or remove every such attestation with `git trustline sync --purge`";
    Finding::new(Code::Secret, Problem::new(message).remedy(remedy)).in_commit(commit)
}
