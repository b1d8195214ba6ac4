//! The options that several commands share: which key signs, which pin is trusted, and which commits are meant.

use std::path::PathBuf;

use crate::canonical::Digest;
use crate::git::{Branch, Id, Repo, Revisions};
use crate::problem::{Problem, Result};
use crate::trust::{KeySource, Signer};

pub const KEY_SETTING: &str = "trustline.key";
pub const PIN_SETTING: &str = "trustline.pin";

#[derive(clap::Args)]
pub struct KeyOption {
    /// An OpenSSH Ed25519 key; its .pub file for ssh-agent or a FIDO token; `-` for stdin [default: trustline.key, user.signingkey, the key that `init` made]
    // Hyphens are let through so that a pasted private key is refused by us, and not echoed by the parser.
    #[arg(long, value_name = "FILE", allow_hyphen_values = true)]
    pub key: Option<String>,
}

impl KeyOption {
    /// The key that was chosen for this tool, by the option or the setting.
    pub fn named(&self, repo: &Repo) -> Result<Option<KeySource>> {
        let named = self.key.clone().map_or_else(|| repo.setting(KEY_SETTING), |key| Ok(Some(key)))?;
        named.as_deref().map(KeySource::parse).transpose()
    }

    /// The keys to try, in order: the named one alone, or else the defaults that exist.
    fn candidates(&self, repo: &Repo) -> Result<Vec<KeySource>> {
        if let Some(named) = self.named(repo)? {
            return Ok(vec![named]);
        }
        // It may well be the id of a GPG key, which is no use here.
        let for_commits = repo.setting("user.signingkey")?.and_then(|key| KeySource::parse(&key).ok());
        let defaults = for_commits.into_iter().chain(own_key_path().map(KeySource::File));
        Ok(defaults.filter(|source| !matches!(source, KeySource::File(path) if !path.is_file())).collect())
    }

    /// Fails if there is no key to try. It reads none, so it asks for no passphrase and drains no pipe.
    pub fn require(&self, repo: &Repo) -> Result<()> {
        if let KeySource::File(path) = self.candidates(repo)?.first().ok_or_else(no_key)? {
            path.metadata().map_err(|cause| Problem::io("read", path, &cause).remedy("check the key's path"))?;
        }
        Ok(())
    }

    /// The first key that opens, and where it is.
    pub fn open(&self, repo: &Repo) -> Result<(Signer, KeySource)> {
        let mut failure = no_key().into();
        for source in self.candidates(repo)? {
            match Signer::open(&source, repo.work_tree()) {
                Ok(signer) => return Ok((signer, source)),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    pub fn signer(&self, repo: &Repo) -> Result<Signer> {
        Ok(self.open(repo)?.0)
    }
}

fn no_key() -> Problem {
    Problem::new("no signing key is set").remedy(format!("pass `--key FILE`, or run `git config {KEY_SETTING} FILE`"))
}

/// Where `init` makes a key if it finds none.
pub fn own_key_path() -> Result<PathBuf> {
    let settings = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let homeless = || Problem::new("there is no home directory to keep a key in").remedy("pass `--key FILE`");
    let settings = settings.or_else(|| Some(std::env::home_dir()?.join(".config"))).ok_or_else(homeless)?;
    Ok(settings.join("trustline").join("id_ed25519"))
}

#[derive(clap::Args)]
pub struct PinOption {
    /// The hash of the approval that trust starts from [default: trustline.pin]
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

    /// Like [`Self::commits`], where an empty range must not pass for an answer. `typed` is how the user wrote it.
    pub fn some_commits(&self, repo: &Repo, typed: &str) -> Result<Vec<Id>> {
        let empty = || Problem::new(format!("there are no commits in `{typed}`, so nothing was verified"));
        let commits = Some(self.commits(repo)?).filter(|commits| !commits.is_empty());
        Ok(commits.ok_or_else(|| empty().remedy("put the older commit first"))?)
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
