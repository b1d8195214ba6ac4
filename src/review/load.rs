//! The state and allowlist of a commit, the index or the working tree.

use std::sync::Arc;

use foldhash::HashMap;

use crate::git::{Checkout, Commit, File, Id, Repo, Survey, Trees};
use crate::input::MAX_FILE_BYTES;
use crate::problem::Result;
use crate::trust::{ALLOWLIST_PATH, Allowlist, TRUST_PATH};

use super::State;
use super::layout::place;
use super::read::{FileSource, Files, Parsed, StateReader};

/// A state, and the allowlist that lies beside it.
#[derive(Clone)]
pub struct Snapshot {
    pub state: Arc<State>,
    /// Empty if there is none.
    pub allowlist: Result<Arc<Allowlist>>,
}

impl Snapshot {
    /// Whether state and allowlist are both as they are in `other`.
    pub fn same_as(&self, other: &Self) -> bool {
        self.state.same_as(&other.state) && self.allowlist == other.allowlist
    }
}

/// Reads states. It looks only at what differs from the commit that it read last, so keep one for a whole history.
pub struct Loader<'r> {
    repo: &'r Repo,
    trees: Trees<'r>,
    pub(super) survey: Survey,
    /// The tree that was read last, and what it holds.
    current: Option<(Id, Arc<Snapshot>)>,
    /// The files of that tree which have a [`place`].
    placed: Files,
    by_tree: HashMap<Id, Arc<Snapshot>>,
    /// A state that comes back is the same value, and keeps its digest and its fixtures' results.
    states: HashMap<Files, Arc<State>>,
    reader: StateReader,
    allowlists: Parsed<Allowlist>,
    last_allowlist: (Vec<u8>, Allowlist),
}

impl<'r> Loader<'r> {
    pub fn new(repo: &'r Repo) -> Self {
        Self {
            repo,
            trees: Trees::new(repo),
            survey: Survey::default(),
            current: None,
            placed: Files::new(),
            by_tree: HashMap::default(),
            states: HashMap::default(),
            reader: StateReader::default(),
            allowlists: Parsed::default(),
            last_allowlist: Default::default(),
        }
    }

    /// An error means that Git could not supply a file. What is wrong inside files is in [`State::problems`].
    pub fn commit(&mut self, id: Id) -> Result<Arc<Snapshot>> {
        self.tree(self.repo.commit(id)?.tree)
    }

    pub fn tree(&mut self, tree: Id) -> Result<Arc<Snapshot>> {
        if let Some(known) = self.by_tree.get(&tree) {
            return Ok(known.clone());
        }
        // Taken, so that after an error the next call starts afresh.
        let (previous_tree, previous) = self.current.take().unzip();
        if previous.is_none() {
            self.placed.clear();
        }
        let mut changed = false;
        let mut note = |path: &str, file: Option<File>| {
            if place(path).is_some() {
                changed = true;
                self.placed.remove(path);
                self.placed.extend(file.map(|file| (path.to_owned(), file)));
            }
            changed = changed || previous.as_ref().is_some_and(|previous| previous.state.named.touches(path));
        };
        match self.survey.changes(previous_tree, tree) {
            Some(changes) => changes.for_each(|(path, file)| note(path, file)),
            None => self.trees.diff(previous_tree, tree, &mut note)?,
        }
        let snapshot = match previous.filter(|_| !changed) {
            Some(previous) => previous,
            None => {
                let state = self.reader.read(self.repo, &self.placed, &mut FileSource::Tree(&mut self.trees, tree))?;
                self.snapshot(state, &self.placed.clone())?
            }
        };
        self.current = Some((tree, snapshot.clone()));
        self.by_tree.insert(tree, snapshot.clone());
        Ok(snapshot)
    }

    /// Like [`Repo::line`], and gets ready to read those commits in order.
    pub(super) fn line(&mut self, tip: Id, known: impl FnMut(Id) -> bool) -> Result<Vec<Commit>> {
        let line;
        (line, self.survey) = self.repo.surveyed_line(tip, known, TRUST_PATH)?;
        self.by_tree.reserve(line.len());
        Ok(line)
    }

    /// What is staged.
    pub fn index(&mut self) -> Result<Arc<Snapshot>> {
        self.checkout(&self.repo.index()?)
    }

    /// What `git add -A` would stage.
    pub fn working_tree(&mut self) -> Result<Arc<Snapshot>> {
        self.checkout(&self.repo.working_tree()?)
    }

    pub(super) fn checkout(&mut self, checkout: &Checkout<'r>) -> Result<Arc<Snapshot>> {
        let mut placed = Files::new();
        for path in checkout.paths().filter(|path| place(path).is_some()) {
            placed.extend(checkout.file_up_to(path, MAX_FILE_BYTES)?.map(|file| (path.to_owned(), file)));
        }
        let state = self.reader.read(self.repo, &placed, &mut FileSource::Checkout(checkout))?;
        self.snapshot(state, &placed)
    }

    /// Reads two directories at most, where [`Self::tree`] must search them all.
    pub(super) fn has_trust_file(&mut self, tree: Id) -> Result<bool> {
        Ok(!self.survey.is_unmarked(tree) && self.trees.file(tree, TRUST_PATH)?.is_some())
    }

    fn snapshot(&mut self, state: State, placed: &Files) -> Result<Arc<Snapshot>> {
        let state = self.states.entry(state.files.clone()).or_insert_with(|| Arc::new(state)).clone();
        let parse = |bytes: &[u8]| {
            let (last_bytes, last) = &self.last_allowlist;
            let allowlist = last.parse_grown(last_bytes, bytes).map_or_else(|| Allowlist::parse(bytes), Ok)?;
            self.last_allowlist = (bytes.to_vec(), allowlist.clone());
            Ok(allowlist)
        };
        let allowlist = match placed.get(ALLOWLIST_PATH) {
            Some(file) => self.allowlists.get(self.repo, (ALLOWLIST_PATH, *file), parse)?,
            None => Ok(Arc::default()),
        };
        Ok(Arc::new(Snapshot { state, allowlist }))
    }
}
