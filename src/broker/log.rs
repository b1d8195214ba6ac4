//! A connection's log: an audit bundle that is whole after every entry. A seal signs its length and last hash.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::audit::{Allowed, Audit, AuditEntry, Chain, verify_bundle};
use crate::finding::{Code, Finding};
use crate::formats::Document;
use crate::problem::{Problem, Result};
use crate::trust::{Envelope, KeyRole, PayloadType, Signer};

use super::authority::Accepted;
use super::home::{self, Home};

pub(super) struct Log {
    path: PathBuf,
    file: File,
    /// Locked while the log may still grow. A lock on the log itself would keep readers out on Windows.
    _open: File,
    audit: Audit,
    /// Where [`Audit::END`] starts. The next entry is written over it.
    end: u64,
}

impl Log {
    /// Starts the log called `name` for the policy in `document`.
    pub fn create(home: &Home, name: &str, document: &Document) -> Result<Self> {
        let path = home.folder("logs")?.join(format!("{name}.json"));
        let create = |path: &Path| home::private_file().create_new(true).open(path);
        let files = create(&open_marker(&path)).and_then(|open| open.lock().and_then(|()| Ok((create(&path)?, open))));
        let (file, open) = files.map_err(|cause| unwritable(&path, &cause))?;
        let (audit, opening) = Audit::start(document, Allowed::Forwarded);
        let mut log = Self { path, file, _open: open, audit, end: 0 };
        log.write(opening).inspect_err(|_| drop(std::fs::remove_file(&log.path)))?;
        Ok(log)
    }

    /// After an error the log must not be used again: the chain has an entry that the file lacks.
    pub fn append(&mut self, entry: &AuditEntry) -> Result<()> {
        let text = self.audit.append(entry).to_owned();
        self.write(text)
    }

    fn write(&mut self, text: String) -> Result<()> {
        let length = text.len() as u64;
        if let Err(cause) = self.write_at_end(&(text + Audit::END)) {
            // Putting the old end back needs no new space.
            let _ = self.write_at_end(Audit::END).and_then(|()| self.file.set_len(self.end + Audit::END.len() as u64));
            return Err(unwritable(&self.path, &cause).into());
        }
        self.end += length;
        Ok(())
    }

    fn write_at_end(&mut self, text: &str) -> io::Result<()> {
        #[cfg(unix)]
        return std::os::unix::fs::FileExt::write_all_at(&self.file, text.as_bytes(), self.end);
        #[cfg(not(unix))]
        io::Seek::seek(&mut self.file, io::SeekFrom::Start(self.end))
            .and_then(|_| io::Write::write_all(&mut self.file, text.as_bytes()))
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(open_marker(&self.path));
    }
}

fn open_marker(log: &Path) -> PathBuf {
    log.with_added_extension("open")
}

fn unwritable(path: &Path, cause: &io::Error) -> Problem {
    Problem::io("write the log", path, cause)
        .remedy("free some space: the broker forwards nothing that it has not logged")
}

/// Every log, oldest first.
pub fn logs(home: &Home) -> Result<Vec<PathBuf>> {
    home::files(&home.folder("logs")?)
}

/// Where the seal of the log at `path` is kept.
pub fn seal_path(path: &Path) -> PathBuf {
    path.with_added_extension("seal")
}

/// Signs the log at `path` as it is now, with an attester's key.
pub fn seal(path: &Path, accepted: &Accepted, signer: &Signer) -> Result<Chain> {
    accepted.require_role(signer.public_key(), KeyRole::Attester)?;
    let unreadable = |cause| Problem::io("read", path, &cause);
    let file = File::open(path).map_err(unreadable)?;
    let refuse = |message: &str, remedy| Problem::new(message).in_file(path.to_string_lossy()).remedy(remedy);
    if File::open(open_marker(path)).is_ok_and(|marker| marker.try_lock().is_err()) {
        return Err(refuse("the log's connection is still open", "seal it once that has ended").into());
    }
    let chain = verify_bundle(&file)
        .map_err(unreadable)?
        .map_err(|broken| refuse(&broken.message, "restore it from a copy"))?;
    // Sealing again must not cover up a tail that was cut since.
    if seal_path(path).exists() {
        return match verify(path, accepted)? {
            Ok(_) => Ok(chain),
            Err(finding) => Err(refuse(&finding.message, "find out why; to seal it anew, delete the seal").into()),
        };
    }
    let envelope = Envelope::seal(PayloadType::LogSeal, &statement(accepted, chain), signer)?;
    home::write(&seal_path(path), &(envelope.to_line() + "\n"))?;
    Ok(chain)
}

/// Checks the chain of the log at `path`, and that an attester sealed this very chain. Gives it and that attester's name.
pub fn verify(path: &Path, accepted: &Accepted) -> Result<Result<(Chain, String), Box<Finding>>> {
    let fails = |code, message: &str| {
        Ok(Err(Box::new(Finding::new(code, Problem::new(message).in_file(path.to_string_lossy())))))
    };
    let chain = match File::open(path).and_then(verify_bundle).map_err(|cause| Problem::io("read", path, &cause))? {
        Ok(chain) => chain,
        Err(broken) => return fails(broken.code, &broken.message),
    };
    let Some(seal) = home::read(&seal_path(path))? else {
        return fails(
            Code::LogUnsealed,
            "the chain is whole, but with no seal it cannot show that its tail was not cut",
        );
    };
    let envelope = Envelope::parse(PayloadType::LogSeal, seal.trim_ascii()).ok();
    match envelope.and_then(|envelope| envelope.open(accepted.keys_with(KeyRole::Attester))) {
        Some((key, signed)) if signed == statement(accepted, chain) => Ok(Ok((chain, accepted.name_of(key)))),
        Some(_) => {
            fails(Code::LogAltered, "the log is not the one that was sealed: entries were cut, added or replaced")
        }
        None => fails(Code::SealInvalid, "no attester of this repository signed the seal"),
    }
}

fn statement(accepted: &Accepted, chain: Chain) -> Value {
    json!({"repository": accepted.repository, "chain": chain})
}
