//! Trees and commits that are made without the index or the working tree.

use std::collections::BTreeMap;

use git2::ObjectType;

use crate::problem::{Problem, Result};

use super::{Commit, File, FileKind, Id, Repo, failed};

/// What to put at each path; none to delete it.
pub type Edits = BTreeMap<String, Option<File>>;

impl Repo {
    /// A commit that exists only for [`Self::commit`] in this process, such as a merge that is being tried.
    pub fn imagine(&self, tree: Id, parents: &[Id]) -> Result<Id> {
        let id = self.id_of(ObjectType::Commit, format!("{}imagined", unsigned_commit(tree, parents)).as_bytes())?;
        self.imagined.borrow_mut().insert(id, Commit { id, tree, parents: parents.into() });
        Ok(id)
    }

    /// The nearest commit on the first-parent line of `commit` that is not imagined.
    pub fn stored_ancestor(&self, mut commit: Id) -> Id {
        while let Some(parent) = self.imagined.borrow().get(&commit).and_then(|it| it.parents.first()) {
            commit = *parent;
        }
        commit
    }

    /// A commit that is stored, so that Git can merge it, and that no ref leads to.
    pub fn draft(&self, tree: Id, parents: &[Id]) -> Result<Id> {
        self.write(ObjectType::Commit, unsigned_commit(tree, parents).as_bytes())
    }

    /// A commit in the user's name, signed if the user signs commits. No ref leads to it yet.
    pub fn commit_as_user(&self, tree: Id, parent: Id, message: &str) -> Result<Id> {
        let (tree, parent) = (tree.to_string(), parent.to_string());
        let signs = self.run_for_line(&["config", "--type=bool", "--default=false", "commit.gpgsign"])? == "true";
        let signing = if signs { "--gpg-sign" } else { "--no-gpg-sign" };
        let hex = self.run_for_line(&["commit-tree", signing, "-p", &parent, "-m", message, &tree])?;
        Ok(self.parse_id(hex.as_bytes()).ok_or_else(|| Problem::new("`git commit-tree` named no commit"))?)
    }

    /// Stores `content` as a plain file.
    pub fn store(&self, content: &str) -> Result<File> {
        Ok(File { kind: FileKind::Plain, id: self.write(ObjectType::Blob, content.as_bytes())? })
    }

    /// Stores `tree` with `edits` made to it. No tree counts as an empty one.
    pub fn edited(&self, tree: Option<Id>, edits: &Edits) -> Result<Id> {
        for file in edits.values().flatten() {
            if let Some(bytes) = self.unsaved.borrow().get(&file.id) {
                self.write(ObjectType::Blob, bytes)?;
            }
        }
        let edits = Vec::from_iter(edits.iter().map(|(path, file)| (path.as_str(), *file)));
        let written = self.edit_directory(tree, &edits).and_then(|builder| builder.write());
        Ok(written.map_err(failed("write a tree"))?)
    }

    fn edit_directory(
        &self,
        tree: Option<Id>,
        edits: &[(&str, Option<File>)],
    ) -> Result<git2::TreeBuilder<'_>, git2::Error> {
        let tree = tree.map(|id| self.git.find_tree(id)).transpose()?;
        let mut builder = self.git.treebuilder(tree.as_ref())?;
        let mut beneath = BTreeMap::<&str, Vec<_>>::new();
        for &(path, file) in edits {
            match (path.split_once('/'), file) {
                (Some((name, rest)), _) => beneath.entry(name).or_default().push((rest, file)),
                (None, Some(file)) => drop(builder.insert(path, file.id, file.kind.mode())?),
                (None, None) => builder.remove(path)?,
            }
        }
        for (name, edits) in beneath {
            let found = builder.get(name)?.filter(|entry| entry.kind() == Some(ObjectType::Tree)).map(|it| it.id());
            // A file has taken the directory's place.
            if found.is_none() && edits.iter().all(|(_, file)| file.is_none()) {
                continue;
            }
            match self.edit_directory(found, &edits)? {
                inner if inner.is_empty() => builder.remove(name)?,
                inner => drop(builder.insert(name, inner.write()?, git2::FileMode::Tree.into())?),
            }
        }
        Ok(builder)
    }
}

impl FileKind {
    fn mode(self) -> i32 {
        i32::from(match self {
            Self::Plain => git2::FileMode::Blob,
            Self::Executable => git2::FileMode::BlobExecutable,
            Self::Symlink => git2::FileMode::Link,
            Self::Submodule => git2::FileMode::Commit,
        })
    }
}

fn unsigned_commit(tree: Id, parents: &[Id]) -> String {
    let parents: String = parents.iter().map(|parent| format!("parent {parent}\n")).collect();
    let who = format!("git trustline <> {} +0000", *NOW);
    format!("tree {tree}\n{parents}author {who}\ncommitter {who}\n\nA draft\n")
}

/// Git searches a history by date, so a draft must not look older than its parents.
static NOW: std::sync::LazyLock<i64> = std::sync::LazyLock::new(|| chrono::Utc::now().timestamp());
