//! A temporary directory that does not stay for good when its process is killed.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tempfile::TempDir;

/// How many random characters follow the prefix in a directory's name.
const RANDOM_CHARACTERS: usize = 6;

/// It is removed when it is dropped. Until then it is locked, so one that is not locked was left behind.
pub struct Scratch {
    directory: TempDir,
    _lock: Option<File>,
}

impl Scratch {
    /// Makes a directory in `parent`, and removes those with the same `prefix` that were left behind. Where directories
    /// cannot be locked, none is removed.
    pub fn new_in(parent: &Path, prefix: &str) -> io::Result<Self> {
        for entry in fs::read_dir(parent)?.flatten() {
            let name = entry.file_name();
            let random = name.to_str().and_then(|name| name.strip_prefix(prefix)).unwrap_or_default();
            let is_ours = random.len() == RANDOM_CHARACTERS && entry.file_type().is_ok_and(|kind| kind.is_dir());
            if is_ours
                && let Ok(left) = File::open(entry.path())
                && left.try_lock().is_ok()
            {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        loop {
            let directory = tempfile::Builder::new().prefix(prefix).rand_bytes(RANDOM_CHARACTERS).tempdir_in(parent)?;
            let lock = File::open(directory.path()).and_then(|open| open.lock().map(|()| open)).ok();
            // Another process may have removed it before it was locked.
            if directory.path().exists() {
                return Ok(Self { directory, _lock: lock });
            }
        }
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_left_behind_is_removed() {
        let parent = tempfile::tempdir().unwrap();
        let [left, other] = [".part-abc123", ".part-of-the-users"].map(|name| parent.path().join(name));
        for directory in [&left, &other] {
            fs::create_dir_all(directory.join("inner")).unwrap();
        }
        let in_use = Scratch::new_in(parent.path(), ".part-").unwrap();
        let _next = Scratch::new_in(parent.path(), ".part-").unwrap();
        assert_eq!([left.exists(), other.exists(), in_use.path().exists()], [false, true, true]);
    }
}
