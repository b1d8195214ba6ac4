//! Reading a long history on every core.
//!
//! Commits can only be read one after another, but what each changed can be found out meanwhile. A survey is only
//! a head start: what it leaves out or fails to read, its user reads again in the ordinary way.

use std::path::Path;
use std::sync::{Mutex, mpsc};

use foldhash::HashMap;

use crate::problem::Result;

use super::{Commit, File, Id, Repo, Trees};

/// A history shorter than this is not worth a thread.
const BATCH: usize = 1000;
const MAX_THREADS: usize = 8;
/// Larger changes are not kept, which bounds the memory for each commit.
const MAX_CHANGES: usize = 32;

type Changes = Vec<(String, Option<File>)>;

/// What is known of some commits' trees.
#[derive(Default)]
pub struct Survey(HashMap<Id, Seen>);

enum Seen {
    Unmarked,
    Changed { from: Id, changes: Changes },
}

impl Survey {
    /// Whether `tree` is known not to hold the marker.
    pub fn is_unmarked(&self, tree: Id) -> bool {
        matches!(self.0.get(&tree), Some(Seen::Unmarked))
    }

    /// What [`Trees::diff`] would report, if that is known.
    pub fn changes(&self, old: Option<Id>, new: Id) -> Option<&Changes> {
        match self.0.get(&new)? {
            Seen::Changed { from, changes } if Some(*from) == old => Some(changes),
            _ => None,
        }
    }
}

impl Repo {
    /// Like [`Self::line`], with a survey of what changed in each commit that holds the file `marker`.
    pub fn surveyed_line(&self, tip: Id, known: impl FnMut(Id) -> bool, marker: &str) -> Result<(Vec<Commit>, Survey)> {
        let (sender, batches) = mpsc::channel::<Vec<Id>>();
        let (batches, survey, directory) = (Mutex::new(batches), Mutex::new(Survey::default()), self.git.path());
        let work = || {
            while let Some(trees) = batches.lock().ok().and_then(|batches| batches.recv().ok()) {
                let mut seen = Vec::with_capacity(trees.len());
                let _ = survey_batch(directory, &trees, marker, &mut seen);
                let _ = survey.lock().map(|mut survey| survey.0.extend(seen));
            }
        };
        let line = std::thread::scope(|scope| -> Result<Vec<Commit>> {
            let mut line = Vec::new();
            for commit in self.first_parents(tip, known) {
                line.push(commit?);
                if line.len() == BATCH {
                    let cores = std::thread::available_parallelism().map_or(1, usize::from);
                    (1..cores.min(MAX_THREADS))
                        .for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, work)));
                }
                if line.len() % BATCH == 0 {
                    let batch = &line[line.len().saturating_sub(BATCH + 1)..];
                    let _ = sender.send(batch.iter().map(|commit| commit.tree).collect());
                }
            }
            drop(sender);
            work();
            line.reverse();
            Ok(line)
        })?;
        Ok((line, survey.into_inner().unwrap_or_default()))
    }
}

/// `trees` are newest first, which is also the order in which packs are quickest to read.
fn survey_batch(directory: &Path, trees: &[Id], marker: &str, seen: &mut Vec<(Id, Seen)>) -> Result<()> {
    let repo = Repo::opened(git2::Repository::open(directory))?.without_fetching();
    let mut reader = Trees::new(&repo);
    for (&tree, &parent) in trees.iter().zip(&trees[1..]) {
        if reader.file(tree, marker)?.is_none() {
            seen.push((tree, Seen::Unmarked));
            continue;
        }
        let mut changes = Changes::new();
        reader.diff(Some(parent), tree, &mut |path, file| {
            changes.extend((changes.len() <= MAX_CHANGES).then(|| (path.to_owned(), file)));
        })?;
        seen.extend((changes.len() <= MAX_CHANGES).then_some((tree, Seen::Changed { from: parent, changes })));
    }
    Ok(())
}
