//! Telling that files have not changed, without reading them.

use std::fs::Metadata;
use std::io;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

/// Files as they were at one moment.
pub(super) struct Stamps(Vec<(PathBuf, Option<Stamp>)>);

#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    /// Set by the system at every change, and by no program.
    changed: Duration,
    file: (u64, u64),
    length: u64,
}

impl Stamps {
    /// None if a change could go unnoticed: file times move in ticks, so one right after another may look the same.
    pub fn take(paths: Vec<PathBuf>) -> Option<Self> {
        let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).ok()?;
        let is_settled = |stamp: &Stamp| {
            let tick =
                if stamp.changed.subsec_nanos() == 0 { Duration::from_secs(3) } else { Duration::from_millis(50) };
            stamp.changed + tick < now
        };
        let stamped = paths.into_iter().map(|path| {
            let stamp = Stamp::of(path.metadata())?;
            stamp.as_ref().is_none_or(is_settled).then_some((path, stamp))
        });
        stamped.collect::<Option<_>>().map(Self)
    }

    pub fn still_hold(&self) -> bool {
        self.0.iter().all(|(path, stamp)| Stamp::of(path.metadata()) == Some(*stamp))
    }
}

impl Stamp {
    /// `Some(None)` for a file that is not there.
    fn of(metadata: io::Result<Metadata>) -> Option<Option<Self>> {
        match metadata {
            Err(cause) => (cause.kind() == io::ErrorKind::NotFound).then_some(None),
            #[cfg(unix)]
            Ok(metadata) => {
                use std::os::unix::fs::MetadataExt as _;
                let changed = Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?);
                Some(Some(Self { changed, file: (metadata.dev(), metadata.ino()), length: metadata.len() }))
            }
            #[cfg(not(unix))]
            Ok(_) => None,
        }
    }
}
