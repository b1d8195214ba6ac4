//! Reads the allowlist's records out of commits.

use std::sync::Arc;

use crate::git::{File, Id, Repo, Trees};
use crate::problem::{Problem, Result};
use crate::trust::{FIRST_ALLOWLIST_PATH, FirstAllowlist, Record};

use super::layout::{DIRECTORY, is_record};
use super::source::{Parsed, unless_unreadable};

/// Reads each version of a record's file once, so that its signature is checked once too.
pub struct RecordReader<'r> {
    repo: &'r Repo,
    /// Reads `.trustline/` as if it were the top of a tree.
    trees: Trees<'r>,
    parsed: Parsed<Record>,
    /// The version of the first allowlist that was read last.
    last_read: Option<(Id, Vec<u8>)>,
}

/// How one version of `.trustline/` differs from another.
#[derive(Default)]
pub struct Additions {
    pub records: Vec<Record>,
    /// Why other new files of the allowlist are ignored.
    pub unreadable: Vec<Problem>,
    /// If the file of the first allowlist format changed: what is there now.
    pub first_allowlist: Option<Option<File>>,
}

impl<'r> RecordReader<'r> {
    pub fn new(repo: &'r Repo) -> Self {
        Self { repo, trees: Trees::new(repo), parsed: Parsed::default(), last_read: None }
    }

    /// What `new` adds to `old`. Both are ids of `.trustline/`, or none where there is no such directory.
    pub fn additions(&mut self, old: Option<Id>, new: Option<Id>) -> Result<Additions> {
        let (mut additions, mut files) = (Additions::default(), Vec::new());
        let Some(new) = new else { return Ok(Additions { first_allowlist: old.map(|_| None), ..additions }) };
        self.trees.diff(old, new, &mut |name, file| match format!("{DIRECTORY}/{name}") {
            path if path == FIRST_ALLOWLIST_PATH => additions.first_allowlist = Some(file),
            path if is_record(&path) => files.extend(file.map(|file| (path, file))),
            _ => {}
        })?;
        for (path, file) in files {
            match self.record(&path, file)? {
                Ok(record) => additions.records.push(Record::clone(&record)),
                Err(error) => additions.unreadable.extend(error.into_problems().into_iter().take(1)),
            }
        }
        Ok(additions)
    }

    /// The inner error is what is wrong with the file.
    pub fn record(&mut self, path: &str, file: File) -> Result<Result<Arc<Record>>> {
        self.parsed.get(self.repo, (path, file), |bytes| Record::parse(path, bytes))
    }

    /// The entries of this version of the first allowlist. Those that the version `known` had may be left out.
    pub fn first_allowlist(&mut self, file: File, known: Option<Id>) -> Result<Result<FirstAllowlist>> {
        let earlier = self.last_read.take().filter(|(id, _)| Some(*id) == known);
        unless_unreadable(self.repo, (FIRST_ALLOWLIST_PATH, file), crate::input::MAX_FILE_BYTES, |bytes| {
            let appended = earlier.and_then(|(_, earlier)| FirstAllowlist::parse_appended(&earlier, bytes));
            let entries = appended.map_or_else(|| FirstAllowlist::parse(bytes), Ok)?;
            self.last_read = Some((file.id, bytes.to_vec()));
            Ok(entries)
        })
    }
}
