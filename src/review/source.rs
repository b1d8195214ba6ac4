//! Where a state's files come from, and reading no version of one twice.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;

use crate::git::{Checkout, File, FileKind, Id, Repo, Trees};
use crate::input::MAX_FILE_BYTES;
use crate::problem::{Problem, Result};

pub type Files = BTreeMap<String, File>;

/// Where to look for the files that other files name.
pub enum FileSource<'a, 'r> {
    Tree(&'a mut Trees<'r>, Id),
    Checkout(&'a Checkout<'r>),
    /// These files and no others.
    Listed(&'a Files),
}

impl FileSource<'_, '_> {
    /// The file at `path`, or the link that stands in the way to it.
    pub fn file(&mut self, path: &str) -> Result<Option<(String, File)>> {
        match self {
            Self::Tree(trees, root) => trees.file(*root, path),
            Self::Listed(files) => Ok(files.get(path).map(|file| (path.to_owned(), *file))),
            Self::Checkout(checkout) => {
                for (end, _) in path.match_indices('/') {
                    if let Some(link) = checkout.file(&path[..end])?.filter(|file| file.kind.is_link()) {
                        return Ok(Some((path[..end].to_owned(), link)));
                    }
                }
                Ok(checkout.file(path)?.map(|file| (path.to_owned(), file)))
            }
        }
    }

    /// The file at `path`, or all the files beneath it. The empty path is the top.
    pub fn files(&mut self, path: &str) -> Result<Files> {
        let mut files: Files = self.file(path)?.into_iter().collect();
        let start = as_directory(path);
        match self {
            Self::Tree(trees, root) => {
                if let Some(directory) = trees.directory(*root, path)? {
                    trees.diff(None, directory, &mut |name, file| {
                        files.extend(file.map(|file| (format!("{start}{name}"), file)))
                    })?;
                }
            }
            Self::Listed(all) => {
                let beneath = all.range(start.clone()..).take_while(|(inside, _)| inside.starts_with(&start));
                files.extend(beneath.map(|(inside, file)| (inside.clone(), *file)));
            }
            Self::Checkout(checkout) => {
                for inside in checkout.paths_from(&start).take_while(|inside| inside.starts_with(&start)) {
                    files.extend(checkout.file(inside)?.map(|file| (inside.to_owned(), file)));
                }
            }
        }
        Ok(files)
    }

    /// The names of the files and directories right inside `directory`.
    pub fn names(&mut self, directory: &str) -> Result<BTreeSet<String>> {
        match self {
            Self::Tree(trees, root) => trees.names(*root, directory),
            Self::Listed(all) => Ok(names_in(directory, |from| Some(all.range(from.to_owned()..).next()?.0.as_str()))),
            Self::Checkout(checkout) => Ok(names_in(directory, |from| checkout.paths_from(from).next())),
        }
    }

    /// Whether the files were picked from other states, where they have been found to count.
    pub fn is_listed(&self) -> bool {
        matches!(self, Self::Listed(_))
    }

    /// What a list of files has under a name that is no path.
    pub fn listed(&self, name: &str) -> Option<File> {
        if let Self::Listed(files) = self { files.get(name).copied() } else { None }
    }
}

fn as_directory(path: &str) -> String {
    if path.is_empty() { String::new() } else { format!("{path}/") }
}

/// `first_from` gives the first of a sorted set of paths that is not before some text. It is asked once for each name.
fn names_in<'p>(directory: &str, first_from: impl Fn(&str) -> Option<&'p str>) -> BTreeSet<String> {
    let (start, mut names) = (as_directory(directory), BTreeSet::new());
    let mut from = start.clone();
    while let Some(inside) = first_from(&from).and_then(|path| path.strip_prefix(&start)) {
        // `0` comes right after `/`, so this skips all that is in a directory.
        let (name, after) = inside.split_once('/').map_or((inside, '\0'), |(name, _)| (name, '0'));
        from = format!("{start}{name}{after}");
        names.insert(name.to_owned());
    }
    names
}

/// What each version of each file turned out to be. One of more than `LIMIT` bytes is not even loaded.
pub struct Parsed<T, const LIMIT: usize = MAX_FILE_BYTES>(HashMap<(String, Id), Result<Arc<T>>>);

impl<T, const LIMIT: usize> Default for Parsed<T, LIMIT> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<T, const LIMIT: usize> Parsed<T, LIMIT> {
    /// The outer error is a failure to read the file; the inner one is what is wrong with it.
    pub fn get(
        &mut self,
        repo: &Repo,
        (path, file): (&str, File),
        parse: impl FnOnce(&[u8]) -> Result<T>,
    ) -> Result<Result<Arc<T>>> {
        let key = (path.to_owned(), file.id);
        if let Some(known) = self.0.get(&key).filter(|_| !file.kind.is_link()) {
            return Ok(known.clone());
        }
        let parsed = unless_unreadable(repo, (path, file), LIMIT, parse)?.map(Arc::new);
        self.0.extend((!file.kind.is_link() && !file.id.is_zero()).then(|| (key, parsed.clone())));
        Ok(parsed)
    }
}

/// Parses a file, unless it is a link or has more than `limit` bytes. The errors are as for [`Parsed::get`].
pub fn unless_unreadable<T>(
    repo: &Repo,
    (path, file): (&str, File),
    limit: usize,
    parse: impl FnOnce(&[u8]) -> Result<T>,
) -> Result<Result<T>> {
    let refuse = |message: &str, remedy| Ok(Err(Problem::new(message).in_file(path).remedy(remedy).into()));
    if file.kind.is_link() {
        let kind = if file.kind == FileKind::Symlink { "symlink" } else { "submodule" };
        return refuse(
            &format!("this is a {kind}, so its content cannot be reviewed"),
            "commit the files themselves here",
        );
    }
    if file.id.is_zero() || repo.blob_size(file.id)? > limit {
        return refuse(&format!("the file is larger than {} MiB", limit >> 20), "make it smaller");
    }
    repo.with_blob(file.id, parse)
}
