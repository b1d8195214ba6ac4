//! Reading a long history on every core.
//!
//! Commits can only be read one after another, but what each changed can be found out meanwhile. A survey is only
//! a head start: what it leaves out or fails to read, its user reads again in the ordinary way.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::{Mutex, mpsc};

use crate::problem::Result;

use super::{Commit, File, Id, Repo, Trees};

/// A history shorter than this is not worth a thread.
const BATCH: usize = 1000;
/// Larger changes are not kept, which bounds the memory for each commit.
const MAX_CHANGES: usize = 32;

/// What is known of the commits of one line. It speaks of one of them at a time.
#[derive(Default)]
pub struct Survey {
    /// By their numbers, from the tip.
    batches: BTreeMap<usize, Batch>,
    /// How many commits before the tip the current one is.
    age: usize,
}

struct Batch {
    /// Newest first, which is the order in which packs are quickest to read. The last is only there as a parent.
    trees: Vec<Id>,
    seen: Vec<Seen>,
    changes: Vec<(Range<usize>, Option<File>)>,
    paths: String,
}

enum Seen {
    Unmarked,
    Changed(Range<usize>),
    TooManyChanges,
}

impl Survey {
    /// Makes the commit current that is `age` before the tip.
    pub fn turn_to(&mut self, age: usize) {
        self.age = age;
    }

    /// Whether `tree` is the current commit's, and is known not to hold the marker.
    pub fn is_unmarked(&self, tree: Id) -> bool {
        matches!(self.current(tree), Some((_, Seen::Unmarked, _)))
    }

    /// What [`Trees::diff`] would report, if that is the current commit's change and is known.
    pub fn changes(&self, old: Option<Id>, new: Id) -> Option<impl Iterator<Item = (&str, Option<File>)>> {
        let (batch, Seen::Changed(changes), parent) = self.current(new)? else { return None };
        let changes = batch.changes[changes.clone()].iter().map(|(path, file)| (&batch.paths[path.clone()], *file));
        (Some(parent) == old).then_some(changes)
    }

    /// With the parent's tree.
    fn current(&self, tree: Id) -> Option<(&Batch, &Seen, Id)> {
        let (batch, at) = (self.batches.get(&(self.age / BATCH))?, self.age % BATCH);
        let seen = batch.seen.get(at).filter(|_| batch.trees[at] == tree)?;
        Some((batch, seen, batch.trees[at + 1]))
    }
}

impl Batch {
    fn of(commits: &[Commit]) -> Self {
        let trees = commits.iter().map(|commit| commit.tree).collect();
        Self { trees, seen: Vec::new(), changes: Vec::new(), paths: String::new() }
    }

    fn survey(&mut self, reader: &mut Trees<'_>, marker: &str) -> Result<()> {
        for (&tree, &parent) in self.trees.iter().zip(&self.trees[1..]) {
            if reader.file(tree, marker)?.is_none() {
                self.seen.push(Seen::Unmarked);
                continue;
            }
            let (first, mut count) = (self.changes.len(), 0);
            reader.diff(Some(parent), tree, &mut |path, file| {
                count += 1;
                if count <= MAX_CHANGES {
                    self.changes.push((self.paths.len()..self.paths.len() + path.len(), file));
                    self.paths.push_str(path);
                }
            })?;
            self.seen.push(if count <= MAX_CHANGES {
                Seen::Changed(first..first + count)
            } else {
                Seen::TooManyChanges
            });
        }
        Ok(())
    }
}

impl Repo {
    /// Like [`Self::line`], with a survey of what changed in each commit that holds the file `marker`.
    pub fn surveyed_line(&self, tip: Id, known: impl FnMut(Id) -> bool, marker: &str) -> Result<(Vec<Commit>, Survey)> {
        let (waiting, survey) = (Mutex::new(VecDeque::new()), Mutex::new(Survey::default()));
        let (bell, rings) = mpsc::channel();
        let (rings, directory) = (Mutex::new(rings), self.git.path());
        let work = |reader: &mut Trees<'_>, (number, mut batch): (usize, Batch)| {
            let _ = batch.survey(reader, marker);
            let _ = survey.lock().map(|mut survey| survey.batches.insert(number, batch));
        };
        let queue_last_batch = |line: &[Commit]| {
            let number = (line.len() - 2) / BATCH;
            let _ = waiting.lock().map(|mut waiting| waiting.push_back((number, Batch::of(&line[number * BATCH..]))));
        };
        let help = || {
            let Ok(repo) = Repo::opened(git2::Repository::open(directory)).map(Repo::without_fetching) else { return };
            let mut reader = Trees::new(&repo);
            while rings.lock().is_ok_and(|rings| rings.recv().is_ok()) {
                let next = waiting.lock().ok().and_then(|mut waiting| waiting.pop_front());
                next.into_iter().for_each(|batch| work(&mut reader, batch));
            }
        };
        let line = std::thread::scope(|scope| -> Result<Vec<Commit>> {
            let (mut line, mut threads, bell) = (Vec::new(), 1, bell);
            for commit in self.first_parents(tip, known) {
                line.push(commit?);
                if line.len() == BATCH + 1 {
                    threads = crate::cores::count();
                    (1..threads).for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, help)));
                }
                if line.len() > BATCH && line.len() % BATCH == 1 {
                    queue_last_batch(&line);
                    let _ = bell.send(());
                }
            }
            if line.len() > BATCH && line.len() % BATCH != 1 {
                queue_last_batch(&line);
            }
            drop(bell);
            // A stretch from the far end: batches that follow one another need many of the same directories.
            let share = |waiting: &mut VecDeque<_>| waiting.split_off(waiting.len() - waiting.len().div_ceil(threads));
            let mut reader = Trees::new(self);
            while let Some(own) =
                waiting.lock().ok().map(|mut waiting| share(&mut waiting)).filter(|own| !own.is_empty())
            {
                own.into_iter().for_each(|batch| work(&mut reader, batch));
            }
            line.reverse();
            Ok(line)
        })?;
        Ok((line, survey.into_inner().unwrap_or_default()))
    }
}
