//! The places that files have in a state. Those outside `.trustline/` depend on the [`Watch`](super::watch::Watch).

use crate::fixtures::Fixture;
use crate::formats::{self, Format};
use crate::trust::{ALLOWLIST_DIRECTORY, FIRST_ALLOWLIST_PATH, TRUST_PATH};

pub const DIRECTORY: &str = ".trustline";

/// What a file is, going by its path alone.
#[derive(Clone, Copy)]
pub enum Place {
    Trust,
    Allowlist,
    Policy(&'static Format),
    Fixture,
    Server,
    /// Trusted by its hash alone.
    Artifact,
    /// A `.gitattributes`, which counts only if it rewrites a file that does.
    Attributes,
    /// Among agents' files, and harmless unless it is a link.
    AgentDirectory,
    /// In `.trustline/`, and none of the above.
    Unknown,
}

impl Place {
    /// Whether a plain file here is no part of the state, unless another file names it.
    pub fn is_vacant(self) -> bool {
        matches!(self, Self::AgentDirectory | Self::Allowlist)
    }
}

/// Whether `path` is in `.trustline/`. Another letter case is the same directory on macOS and Windows.
pub fn is_ours(path: &str) -> bool {
    path.split('/').next().is_some_and(|top| top.eq_ignore_ascii_case(DIRECTORY))
}

/// The place of a file in `.trustline/`. None for one that is no part of the state, unless another file names it.
pub fn place_within(path: &str) -> Option<Place> {
    let folder = path.strip_prefix(".trustline/").and_then(|inside| inside.split_once('/')).map(|(folder, _)| folder);
    Some(match (path, folder) {
        (TRUST_PATH, _) => Place::Trust,
        _ if is_inert(path) => return None,
        _ if is_in_allowlist(path) => Place::Allowlist,
        (_, Some("policies")) if path.ends_with(".toml") || path.ends_with(".json") => {
            Place::Policy(&formats::TRUSTLINE)
        }
        (_, Some("fixtures")) if Fixture::reads(path) => Place::Fixture,
        (_, Some("tools")) if path.ends_with(".toml") && path.matches('/').count() == 2 => Place::Server,
        _ => Place::Unknown,
    })
}

/// Whether `path` is a file of the allowlist, in either format.
pub fn is_in_allowlist(path: &str) -> bool {
    path == FIRST_ALLOWLIST_PATH || is_record(path)
}

/// Whether `path` may hold an approval or a signature. What is there is otherwise ignored, so it must not be
/// anything that an agent would load.
pub fn is_record(path: &str) -> bool {
    let inside = path.strip_prefix(ALLOWLIST_DIRECTORY).filter(|inside| inside.starts_with('/'));
    inside.is_some_and(|inside| !inside.contains("/.") && !is_inert(path) && formats::by_path(path).is_none())
}

/// If only its letter case keeps a file from a place: the path as far as the first wrong name, and as it should be.
pub fn miscased(path: &str) -> Option<(&str, String)> {
    // The first two names and the extension are fixed; the rest is the user's.
    let own = path.match_indices('/').nth(1).map_or(path.len(), |(at, _)| at);
    let extension = path.rfind('.').filter(|at| *at > own).unwrap_or(path.len());
    let mut meant = path.to_owned();
    meant[..own].make_ascii_lowercase();
    meant[extension..].make_ascii_lowercase();
    let wrong = path.bytes().zip(meant.bytes()).position(|(written, meant)| written != meant)?;
    let end = path[wrong..].find('/').map_or(path.len(), |length| wrong + length);
    (!matches!(place_within(&meant), Some(Place::Unknown))).then(|| (&path[..end], meant[..end].to_owned()))
}

/// A README, or the empty file that makes Git keep a directory.
pub fn is_inert(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    matches!(name.as_str(), "readme" | "readme.md" | "readme.txt" | "readme.rst" | "readme.adoc" | ".gitkeep")
}
