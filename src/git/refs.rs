//! Names for commits: revisions, ranges and branches.

use std::path::PathBuf;

use crate::problem::{Problem, Result};

use super::objects::damaged;
use super::{Id, Repo, failed};

/// `REV`, `A..B` or `A...B`, as typed. A side that is left out is `HEAD`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Revisions<'a> {
    One(&'a str),
    Range(&'a str, &'a str),
    SinceMergeBase(&'a str, &'a str),
}

impl<'a> Revisions<'a> {
    pub fn parse(text: &'a str) -> Self {
        let side = |side: &'a str| if side.is_empty() { "HEAD" } else { side };
        match (text.split_once("..."), text.split_once("..")) {
            (Some((from, to)), _) => Self::SinceMergeBase(side(from), side(to)),
            (None, Some((from, to))) => Self::Range(side(from), side(to)),
            (None, None) => Self::One(text),
        }
    }
}

/// A commit, and what to call it in a message: `origin/main`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Branch {
    pub name: String,
    pub tip: Id,
}

impl Repo {
    /// The commit that a revision names.
    pub fn resolve(&self, revision: &str) -> Result<Id> {
        let unknown = || Problem::new(format!("`{revision}` names no commit"));
        // A full name needs none of the guessing.
        let full_name =
            (revision == "HEAD" || revision.starts_with("refs/")).then(|| self.git.refname_to_id(revision).ok());
        let object =
            full_name.flatten().map_or_else(|| self.git.revparse_single(revision), |id| self.git.find_object(id, None));
        match object.and_then(|object| object.peel_to_commit()) {
            Ok(commit) => Ok(commit.id()),
            Err(_) if revision == "HEAD" && self.head()?.is_none() => {
                Err(Problem::new("this branch has no commits yet").remedy("commit first").into())
            }
            Err(_) if self.git.is_shallow() => {
                Err(unknown().remedy("this clone is shallow: run `git fetch --unshallow`").into())
            }
            Err(_) => Err(unknown().remedy("check the spelling, or run `git fetch`").into()),
        }
    }

    /// The old side of a push; none for the zeros that stand for a new ref.
    pub fn resolve_old(&self, revision: &str) -> Result<Option<Branch>> {
        if revision.len() >= 40 && revision.bytes().all(|digit| digit == b'0') {
            return Ok(None);
        }
        let name = self.parse_id(revision.as_bytes()).map_or_else(|| revision.to_owned(), super::short);
        Ok(Some(Branch { name, tip: self.resolve(revision)? }))
    }

    /// The commit that is checked out; none before the first commit.
    pub fn head(&self) -> Result<Option<Id>> {
        self.reference("HEAD")
    }

    /// The commit that an unfinished merge is bringing in.
    pub fn merging(&self) -> Option<Id> {
        let heads = std::fs::read(self.git.path().join("MERGE_HEAD")).ok()?;
        self.parse_id(heads.split(u8::is_ascii_whitespace).next()?)
    }

    /// Files of which one changes whenever `HEAD`, or a branch given by its full name, moves. None if that is not known.
    pub fn files_of_reference(&self, name: &str) -> Option<Vec<PathBuf>> {
        let (mut files, mut name) = (Vec::new(), name.to_owned());
        if name == "HEAD" {
            files.push(self.git.path().join("HEAD"));
            name = self.git.find_reference("HEAD").ok()?.symbolic_target().ok()??.to_owned();
        }
        let common = self.git.commondir();
        let is_plain = ["refs/heads/", "refs/remotes/"].iter().any(|kind| name.starts_with(kind))
            && self.git.find_reference(&name).is_ok_and(|reference| reference.target().is_some())
            && !common.join("reftable").exists();
        is_plain.then_some(())?;
        // Where a ref has a file of its own, that counts.
        let own = common.join(name);
        files.extend((!own.is_file()).then(|| common.join("packed-refs")).into_iter().chain([own]));
        Some(files)
    }

    /// What the ref with this full name points at.
    pub fn reference(&self, name: &str) -> Result<Option<Id>> {
        match self.git.refname_to_id(name) {
            Ok(id) => Ok(Some(id)),
            Err(cause) if matches!(cause.code(), git2::ErrorCode::NotFound | git2::ErrorCode::InvalidSpec) => Ok(None),
            Err(cause) => Err(failed(&format!("read `{name}`"))(cause).into()),
        }
    }

    /// The commit behind any number of tags; none if they lead to a file or a tree.
    pub fn peel(&self, id: Id) -> Result<Option<Id>> {
        let mut object = self.git.find_object(id, None).map_err(|cause| damaged(id, cause.message()))?;
        while let Some(tag) = object.as_tag() {
            object = tag.target().map_err(|cause| damaged(id, cause.message()))?;
        }
        Ok(object.as_commit().map(git2::Commit::id))
    }

    /// The commits of the refs whose full names start with `prefix`.
    pub fn tips(&self, prefix: &str) -> Result<Vec<Id>> {
        let references = self.git.references_glob(&format!("{prefix}*")).map_err(failed("list refs"))?;
        Ok(references.filter_map(|reference| Some(reference.ok()?.peel_to_commit().ok()?.id())).collect())
    }

    /// Whether `git replace` makes Git show other objects than those that were committed.
    pub fn has_replacements(&self) -> bool {
        self.git.references_glob("refs/replace/*").is_ok_and(|mut references| references.next().is_some())
    }

    /// The name of the branch that is checked out, or that a bare repository offers to clones.
    pub fn current_branch(&self) -> Option<String> {
        self.pointed_at("HEAD", "refs/heads/")
    }

    /// The remote that the current branch follows, else `origin`, else the only one.
    pub fn usual_remote(&self) -> Result<Option<String>> {
        let remotes = self.git.remotes().map_err(failed("list remotes"))?;
        let remotes: Vec<String> = remotes.iter_bytes().map(|name| String::from_utf8_lossy(name).into()).collect();
        let followed = self.current_branch().map(|branch| self.setting(&format!("branch.{branch}.remote")));
        let only = remotes.first().filter(|_| remotes.len() == 1).cloned();
        let candidates = [followed.transpose()?.flatten(), Some("origin".to_owned()), only];
        Ok(candidates.into_iter().flatten().find(|name| remotes.contains(name)))
    }

    /// The name of the default branch of `remote`, or of this repository as a server; else `main` and `master`.
    pub fn default_names(&self, remote: Option<&str>) -> Vec<String> {
        let known = match remote {
            Some(remote) => self.pointed_at(&format!("refs/remotes/{remote}/HEAD"), &format!("refs/remotes/{remote}/")),
            None => self.current_branch().filter(|_| self.git.is_bare()),
        };
        let usual = ["main", "master"];
        // A server's HEAD often names the one of these that is not in use: creating it must not free the other.
        let settled = known.as_deref().is_some_and(|name| {
            matches!(self.branch(remote, name), Ok(Some(_))) && (remote.is_some() || !usual.contains(&name))
        });
        known.into_iter().chain(usual.into_iter().filter(|_| !settled).map(str::to_owned)).collect()
    }

    /// A branch of `remote` as last fetched, or a local one.
    pub fn branch(&self, remote: Option<&str>, name: &str) -> Result<Option<Branch>> {
        let (prefix, name) = match remote {
            Some(remote) => ("refs/remotes/", format!("{remote}/{name}")),
            None => ("refs/heads/", name.to_owned()),
        };
        Ok(self.reference(&format!("{prefix}{name}"))?.map(|tip| Branch { name, tip }))
    }

    /// The default branch of `remote` as last fetched, or the local one.
    pub fn default_branch_of(&self, remote: Option<&str>) -> Result<Option<Branch>> {
        self.default_names(remote).iter().find_map(|name| self.branch(remote, name).transpose()).transpose()
    }

    /// Where changes land: the usual remote's default branch, or the local one until that has been pushed.
    pub fn default_branch(&self) -> Result<Option<Branch>> {
        match self.default_branch_of(self.usual_remote()?.as_deref())? {
            Some(branch) => Ok(Some(branch)),
            None => self.default_branch_of(None),
        }
    }

    /// The full name of each symbolic ref, with that of the ref which a push to it would move.
    pub fn symbolic_refs(&self) -> Result<Vec<(String, String)>> {
        let mut found = Vec::new();
        for reference in self.git.references().map_err(failed("list refs"))? {
            let reference = reference.map_err(failed("list refs"))?;
            if reference.symbolic_target_bytes().is_some() {
                let name = String::from_utf8_lossy(reference.name_bytes()).into_owned();
                // Git itself follows fewer links than this.
                let chain = std::iter::successors(Some(name.clone()), |name| self.pointed_at(name, "")).take(10);
                found.extend(chain.last().map(|target| (name, target)));
            }
        }
        Ok(found)
    }

    fn pointed_at(&self, name: &str, prefix: &str) -> Option<String> {
        let reference = self.git.find_reference(name).ok()?;
        std::str::from_utf8(reference.symbolic_target_bytes()?).ok()?.strip_prefix(prefix).map(str::to_owned)
    }
}
