//! The options that several commands share: which key signs, which pin is trusted, and which commits are meant.

use crate::canonical::Digest;
use crate::git::{Branch, Id, Repo, Revisions};
use crate::problem::{Problem, Result};
use crate::trust::{KeySource, Signer};

pub const KEY_SETTING: &str = "trustline.key";
pub const PIN_SETTING: &str = "trustline.pin";

#[derive(clap::Args)]
pub struct KeyOption {
    /// An OpenSSH Ed25519 key; its .pub file for ssh-agent; `-` for stdin [default: trustline.key, user.signingkey]
    // Hyphens are let through so that a pasted private key is refused by us, and not echoed by the parser.
    #[arg(long, value_name = "FILE", allow_hyphen_values = true)]
    pub key: Option<String>,
}

impl KeyOption {
    /// The key that was named, or else configured.
    pub fn source(&self, repo: &Repo) -> Result<Option<KeySource>> {
        if let Some(key) = self.key.clone().map_or_else(|| repo.setting(KEY_SETTING), |key| Ok(Some(key)))? {
            return KeySource::parse(&key).map(Some);
        }
        // It may well be the id of a GPG key, which is no use here.
        let for_commits = repo.setting("user.signingkey")?.and_then(|key| KeySource::parse(&key).ok());
        Ok(for_commits.filter(|source| !matches!(source, KeySource::File(path) if !path.is_file())))
    }

    pub fn signer(&self, repo: &Repo) -> Result<Signer> {
        let none = || {
            Problem::new("no signing key is set")
                .remedy(format!("pass `--key FILE`, or run `git config {KEY_SETTING} FILE`"))
        };
        Signer::open(&self.source(repo)?.ok_or_else(none)?, repo.work_tree())
    }
}

#[derive(clap::Args)]
pub struct PinOption {
    /// The hash of the allowlist entry that trust starts from [default: trustline.pin]
    #[arg(long, value_name = "HASH")]
    pin: Option<String>,
}

impl PinOption {
    pub fn pin(&self, repo: &Repo) -> Result<Option<Digest>> {
        self.pin.as_deref().map_or_else(|| configured_pin(repo), |pin| parse_pin(pin).map(Some))
    }
}

pub fn configured_pin(repo: &Repo) -> Result<Option<Digest>> {
    repo.setting(PIN_SETTING)?.as_deref().map(parse_pin).transpose()
}

pub fn parse_pin(text: &str) -> Result<Digest> {
    let invalid = |_| {
        Problem::new(format!("`{text}` is not a pin"))
            .remedy("give all 64 hex digits that `git trustline pin` shows a reviewer")
    };
    Ok(text.trim().to_ascii_lowercase().parse().map_err(invalid)?)
}

/// One commit, or a ref's move from one commit (none if the ref is new) to another.
pub enum Span {
    One(Id),
    Move(Option<Branch>, Id),
}

impl Span {
    pub fn resolve(repo: &Repo, revisions: &str) -> Result<Self> {
        match Revisions::parse(revisions) {
            Revisions::One(revision) => Ok(Self::One(repo.resolve(revision)?)),
            Revisions::Range(old, new) => Ok(Self::Move(repo.resolve_old(old)?, repo.resolve(new)?)),
            Revisions::SinceMergeBase(old, new) => {
                Err(Problem::new("this command takes no `A...B`").remedy(format!("write `{old}..{new}`")).into())
            }
        }
    }

    /// Its commits along the first-parent line, oldest first.
    pub fn commits(&self, repo: &Repo) -> Result<Vec<Id>> {
        match self {
            Self::One(commit) => Ok(vec![*commit]),
            Self::Move(old, new) => {
                let line = repo.line_since(old.as_ref().map(|old| old.tip), *new)?;
                Ok(line.iter().map(|commit| commit.id).collect())
            }
        }
    }
}
