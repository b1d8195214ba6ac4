//! Looks through a commit's ancestors for the contents that an approval names only by digest.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use foldhash::HashSet;

use crate::canonical::Digest;
use crate::git::Id;
use crate::problem::Result;

use super::parts::Part;
use super::{Loader, State};

/// What a search does after it has seen a state.
pub enum Next {
    Parents,
    /// Go on elsewhere, and leave this commit's parents out.
    Skip,
    Stop,
}

impl Loader<'_> {
    /// Shows `visit` the state of `start` and of each ancestor that has a trust file, nearest first.
    ///
    /// Nothing is remembered from one search to the next: a content that only another branch has must never count.
    pub(super) fn search(
        &mut self,
        start: Id,
        mut visit: impl FnMut(&mut Self, &Arc<State>) -> Result<Next>,
    ) -> Result<()> {
        let (mut waiting, mut seen) = (VecDeque::from([start]), HashSet::default());
        while let Some(id) = waiting.pop_front() {
            let commit = self.repo.commit(id)?;
            let state = if self.has_trust_file(commit.tree)? { Some(self.tree(commit.tree)?) } else { None };
            match state.map_or(Ok(Next::Parents), |state| visit(self, &state))? {
                Next::Parents => waiting.extend(commit.parents.iter().filter(|parent| seen.insert(**parent))),
                Next::Skip => {}
                Next::Stop => break,
            }
        }
        Ok(())
    }

    /// `state`, with each of the `wanted` parts given the content of that digest, or removed where it has none.
    /// None if neither `start` nor an ancestor has one of those contents.
    pub(super) fn with_contents(
        &mut self,
        state: &Arc<State>,
        mut wanted: BTreeMap<&str, Option<Digest>>,
        start: Id,
    ) -> Result<Option<Arc<State>>> {
        let mut found = Vec::<(&str, Option<Part>)>::new();
        wanted.retain(|name, digest| state.digest_of(name) != *digest);
        if !wanted.is_empty() {
            self.search(start, |_, earlier| {
                let here = wanted.extract_if(.., |name, digest| digest.is_none() || earlier.digest_of(name) == *digest);
                found
                    .extend(here.map(|(name, digest)| (name, digest.and_then(|_| earlier.parts().get(name).cloned()))));
                Ok(if wanted.is_empty() { Next::Stop } else { Next::Parents })
            })?;
        }
        let found = found.iter().map(|(name, part)| (*name, part.as_ref()));
        wanted.is_empty().then(|| self.with_parts(state, found)).transpose()
    }

    /// The state with this digest, as its own trust file's version reads it, in `start` or an ancestor.
    pub(super) fn find_state(&mut self, digest: Digest, start: Id) -> Result<Option<Arc<State>>> {
        let mut found = None;
        self.search(start, |_, earlier| {
            found = Some(earlier.as_declared()).filter(|state| state.digest() == Some(digest)).cloned();
            Ok(if found.is_some() { Next::Stop } else { Next::Parents })
        })?;
        Ok(found)
    }
}
