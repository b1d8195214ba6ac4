//! Edits to agents' own files that make nothing wider, and so need no approval.
//!
//! All work is done on a [`Draft`], which takes an edit only if the prover finds it no wider. [`repairs`] proposes
//! edits for what `lint` finds. The [`Plan`] that comes of it has touched no file until it is [written](Plan::write).

mod draft;
mod repairs;
mod saved;

use std::ops::Range;

use serde::Serialize;

use crate::finding::Finding;
use crate::git::Repo;
use crate::problem::Result;
use crate::review::State;

use draft::Draft;
use saved::Saved;

/// One edit can bring out the need for another. A real file is at rest after two or three rounds.
const MAX_ROUNDS: usize = 20;

/// What `fix` would do to the working tree.
pub struct Plan {
    pub files: Vec<FixedFile>,
    /// What is still wrong afterwards.
    pub left: Vec<Finding>,
}

pub struct FixedFile {
    pub path: String,
    pub steps: Vec<Step>,
    /// How many rules it has before, and afterwards.
    pub rules: [usize; 2],
    /// Its text before and afterwards, with LF line ends.
    pub texts: [String; 2],
    /// The lines that differ in those.
    pub hunks: Vec<[Range<usize>; 2]>,
    saved: Saved,
}

/// One thing that was done to a file. Its text holds the user's words, and is not yet safe to print.
#[derive(Clone, Debug, Serialize)]
pub struct Step {
    pub action: Action,
    /// A sentence that starts with the rule, and says why.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Removed,
    Repaired,
    Moved,
    #[allow(dead_code, reason = "it awaits guards")]
    Added,
}

impl Plan {
    /// `state` is that of the working tree, and is valid.
    pub fn new(repo: &Repo, state: &State) -> Result<Self> {
        let mut draft = Draft::new(repo, state)?;
        let mut left = Vec::new();
        for _ in 0..MAX_ROUNDS {
            let earlier = draft.revision();
            left = repairs::make(&mut draft);
            if draft.revision() == earlier {
                break;
            }
        }
        Ok(Self { files: draft.finish()?, left })
    }

    pub fn meets_guards(&self) -> bool {
        true
    }

    /// Replaces each file, whole or not at all. It writes none if one has changed since it was read.
    pub fn write(&self, repo: &Repo) -> Result<()> {
        self.files.iter().try_for_each(|file| file.saved.require_unchanged(repo))?;
        self.files.iter().try_for_each(|file| file.saved.write(repo, &file.texts[1], &file.hunks))
    }
}
