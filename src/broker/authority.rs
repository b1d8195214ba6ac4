//! Which commit the broker obeys. It moves only through the gate, from the last commit that it accepted.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::canonical::Digest;
use crate::git::{Branch, Id, Repo, short};
use crate::problem::{Problem, Result};
use crate::report::Secrets;
use crate::review::{CheckReport, State, Walker};
use crate::text::inert;
use crate::trust::{KeyRole, PublicKey, TrustFile};

use super::home::{self, Home};
use super::stamps::Stamps;
use super::threads::Say;
use super::walks::Walks;

const VERSION: &str = "trustline.broker-memory/v1";

/// What the broker is told on its first start. After that it keeps its own.
#[derive(Clone, Debug, Default)]
pub struct FirstStart {
    /// The repository's setting, if none.
    pub pin: Option<Digest>,
    /// `HEAD`, if none.
    pub reference: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Memory {
    version: String,
    project: PathBuf,
    pin: Digest,
    #[serde(rename = "ref")]
    reference: String,
    commit: String,
}

/// A trusted, safe commit. Only the gate makes one.
pub struct Accepted {
    pub commit: Id,
    pub state: Arc<State>,
    pub digest: Digest,
    /// The id in the allowlist's first entry.
    pub repository: Digest,
    settings: Arc<TrustFile>,
}

impl Accepted {
    pub(super) fn keys_with(&self, role: KeyRole) -> impl Iterator<Item = PublicKey> {
        self.settings.keys_with(role)
    }

    pub(super) fn name_of(&self, key: PublicKey) -> String {
        self.settings.name_of(key)
    }

    /// Refuses a key whose signature nobody would accept.
    pub(super) fn require_role(&self, key: PublicKey, role: KeyRole) -> Result<()> {
        if self.keys_with(role).any(|known| known == key) {
            return Ok(());
        }
        let problem = Problem::new(format!("the key `{}` does not have the role `{}`", self.name_of(key), role.name()));
        Err(problem.remedy("use another key, or have this one added with `git trustline key add`").into())
    }
}

/// The broker's memory, and the repository that it follows.
pub struct Authority {
    home: Home,
    repo: Repo,
    walks: Walks,
    memory: Memory,
    accepted: Arc<Accepted>,
    /// The memory's text and the ref's commit when they were last looked at.
    seen: Option<(Option<Vec<u8>>, Option<Id>)>,
    /// Of the files that those were read from, from before they were read.
    stamps: Option<Stamps>,
    say: Say,
}

impl Authority {
    /// Recalls the last accepted commit or, on a first start, finds one from the pin. It stores nothing.
    pub fn open(home: &Home, first: &FirstStart, say: Say) -> Result<Self> {
        let recalled = home::read(&path(home))?.map(|bytes| parse(home, &bytes)).transpose()?;
        let project = recalled.as_ref().map_or_else(home::project, |memory| Ok(memory.project.clone()))?;
        let repo = Repo::open(&project)?.without_fetching();
        let mut walks = Walks::new(&project);
        let memory = recalled.map_or_else(|| first_memory(&repo, &mut walks, project, first), Ok)?;
        let differs = first.pin.is_some_and(|pin| pin != memory.pin)
            || first.reference.as_ref().is_some_and(|reference| *reference != memory.reference)
            || home::project().is_ok_and(|here| here != memory.project);
        if differs {
            let (project, path) = (memory.project.display(), path(home));
            let kept = format!("`{}` in `{project}` with the pin {}", memory.reference, memory.pin.short());
            say(&inert(&format!("warning: the broker keeps to {kept}; delete `{}` to start afresh", path.display())));
        }
        let accepted = recall(&repo, &mut walks, &memory, home)?;
        Ok(Self { home: home.clone(), repo, walks, memory, accepted, seen: None, stamps: None, say })
    }

    pub fn accepted(&self) -> &Arc<Accepted> {
        &self.accepted
    }

    pub(super) fn project(&self) -> &Path {
        &self.memory.project
    }

    pub fn repo(&self) -> &Repo {
        &self.repo
    }

    /// The commit to obey now. Brokers that share a directory move together, and none moves back.
    pub(super) fn current(&mut self) -> Result<Arc<Accepted>> {
        if !self.stamps.as_ref().is_some_and(Stamps::still_hold) {
            self.stamps = None;
            let files = |this: &Self| this.repo.files_of_reference(&this.memory.reference);
            let before = files(self);
            let stamps = before.clone().and_then(|files| Stamps::take([files, vec![path(&self.home)]].concat()));
            self.catch_up()?;
            let is_resolved = matches!(self.seen, Some((_, Some(_))));
            self.stamps = stamps.filter(|_| is_resolved && files(self) == before);
        }
        Ok(self.accepted.clone())
    }

    fn catch_up(&mut self) -> Result<()> {
        let tip = self.repo.resolve(&self.memory.reference);
        let now = (home::read(&path(&self.home))?, tip.as_ref().ok().copied());
        if self.seen.as_ref() == Some(&now) {
            return Ok(());
        }
        let _lock = self.home.lock()?;
        let stored = home::read(&path(&self.home))?;
        if let Some(memory) = stored.as_ref().map(|bytes| parse(&self.home, bytes)).transpose()?
            && memory != self.memory
        {
            (self.accepted, self.memory) = (recall(&self.repo, &mut self.walks, &memory, &self.home)?, memory);
        }
        if let Err(error) = tip.and_then(|tip| self.advance(tip)) {
            let reason = &error.problems()[0];
            (self.say)(&format!("warning: the broker stays with commit {}: {reason}", short(self.accepted.commit)));
        }
        let text =
            format!("{:#}\n", serde_json::to_value(&self.memory).map_err(|cause| Problem::new(cause.to_string()))?);
        if stored.as_deref() != Some(text.as_bytes()) {
            home::write(&path(&self.home), &text)?;
        }
        self.seen = Some((Some(text.into_bytes()), now.1));
        Ok(())
    }

    /// Takes the last trusted commit on the line of `tip`, so that an unapproved commit cannot hide a narrowing beneath it.
    fn advance(&mut self, tip: Id) -> Result<()> {
        if tip == self.accepted.commit {
            return Ok(());
        }
        let (pin, from) = (self.memory.pin, self.accepted.commit);
        let (baseline, why_not_tip) = last_trusted(&mut self.walks, pin, tip)?;
        if let Some(commit) = baseline.filter(|commit| *commit != from) {
            self.accepted = self.walks.ask(pin, move |walker| {
                let report = walker.check_move(Some(&Branch { name: short(from), tip: from }), commit)?;
                accept(walker, report)
            })??;
            self.memory.commit = commit.to_string();
        }
        if baseline == Some(tip) { Ok(()) } else { Err(why_not_tip.into()) }
    }
}

fn path(home: &Home) -> PathBuf {
    home.path("memory.json")
}

fn forget(home: &Home) -> String {
    format!("delete `{}`, and start the broker with `--pin` on a commit that you have checked", path(home).display())
}

fn parse(home: &Home, bytes: &[u8]) -> Result<Memory> {
    let memory = serde_json::from_slice(bytes).ok().filter(|memory: &Memory| memory.version == VERSION);
    Ok(memory
        .ok_or_else(|| Problem::new("the broker's memory is damaged, or from a later release").remedy(forget(home)))?)
}

fn first_memory(repo: &Repo, walks: &mut Walks, project: PathBuf, first: &FirstStart) -> Result<Memory> {
    let unpinned =
        || Problem::new("the broker has no pin").remedy("pass `--pin HASH`, or run `git trustline pin HASH`");
    let pin = match first.pin {
        Some(pin) => pin,
        None => repo.setting("trustline.pin")?.ok_or_else(unpinned)?.parse()?,
    };
    let reference = first.reference.clone().unwrap_or_else(|| "HEAD".to_owned());
    let (baseline, why_not) = last_trusted(walks, pin, repo.resolve(&reference)?)?;
    let commit = baseline.ok_or(why_not)?.to_string();
    Ok(Memory { version: VERSION.to_owned(), project, pin, reference, commit })
}

fn recall(repo: &Repo, walks: &mut Walks, memory: &Memory, home: &Home) -> Result<Arc<Accepted>> {
    let gone = || Problem::new(format!("the last accepted commit, {}, is gone", memory.commit));
    let commit = repo.parse_id(memory.commit.as_bytes()).filter(|commit| repo.has(*commit));
    let commit = commit.ok_or_else(|| gone().remedy(format!("fetch it, or {}", forget(home))))?;
    Ok(walks
        .ask(memory.pin, move |walker| walker.check_merge(None, commit).and_then(|report| accept(walker, report)))??)
}

/// The last trusted commit on the line of `tip`, and what to say if that is not `tip` itself.
fn last_trusted(walks: &mut Walks, pin: Digest, tip: Id) -> Result<(Option<Id>, Problem)> {
    walks.ask(pin, move |walker| walker.check_merge(None, tip).map(|report| (report.baseline, refusal(&report))))
}

/// The inner error is the gate's refusal, and the outer one a failure to read the repository.
fn accept(walker: &mut Walker<'_>, report: CheckReport) -> Result<Result<Arc<Accepted>, Problem>> {
    let state = report.state.as_declared().clone();
    let passed = report.ok() && report.trusted && !state.fails_its_own_fixtures();
    let repository = walker.ledger(Some(report.tip))?.repository();
    match (passed, state.digest(), state.settings.clone(), repository) {
        (true, Some(digest), Some(settings), Some(repository)) => {
            Ok(Ok(Arc::new(Accepted { commit: report.tip, state, digest, repository, settings })))
        }
        _ => Ok(Err(refusal(&report))),
    }
}

fn refusal(report: &CheckReport) -> Problem {
    let mut finding =
        report.findings.iter().cloned().chain(report.state.hazards()).min_by_key(|finding| finding.severity);
    finding.iter_mut().for_each(|finding| Secrets::default().finding(finding));
    let (why, remedy) = finding.map(|finding| (finding.message, finding.remedy)).unwrap_or_default();
    Problem { remedy, ..Problem::new(format!("commit {} does not pass the gate: {why}", short(report.tip))) }
}
