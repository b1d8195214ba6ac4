//! The working tree's files with the edits so far, each of which was proved no wider.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::formats::Document;
use crate::formats::edit::{self, Edit};
use crate::git::{Repo, changed_lines};
use crate::policy::Origin;
use crate::problem::{Problem, Result};
use crate::review::{Documents, State, is_no_wider, own_policies, read_version};

use super::{FixedFile, Saved, Step};

pub struct Draft<'a> {
    pub state: &'a State,
    pub documents: Documents,
    /// The files that may be edited.
    files: BTreeMap<String, DraftFile>,
    revision: usize,
}

struct DraftFile {
    saved: Saved,
    text: String,
    steps: Vec<Step>,
}

/// A file with some edits that the draft can take.
pub struct Version {
    text: String,
    /// It has one for each path that leads to it.
    documents: Vec<Arc<Document>>,
}

impl<'a> Draft<'a> {
    pub fn new(repo: &Repo, state: &'a State) -> Result<Self> {
        let mut draft = Self { state, documents: state.policies.clone(), files: BTreeMap::new(), revision: 0 };
        // Any change to an artifact needs approval, whatever it means.
        let editable = state.policies.iter().filter(|(path, file)| {
            !file.format.is_trustline() && file.dropped.is_none() && !state.artifacts.contains_key(*path)
        });
        for (path, document) in editable {
            let Some(saved) = Saved::read(repo, path)?.filter(Saved::exists) else { continue };
            // Git's filters can make the file differ from what the state holds, and edits go by offsets.
            if saved.content() != state.text_of(repo, path)? {
                let same = read_version(document, saved.content()).filter(|own| own.digest() == document.digest());
                let Some(same) = same else { continue };
                draft.documents.insert(path.clone(), same);
            }
            draft.files.insert(path.clone(), DraftFile { text: saved.text()?, saved, steps: Vec::new() });
        }
        Ok(draft)
    }

    /// Goes up with every edit.
    pub fn revision(&self) -> usize {
        self.revision
    }

    /// `None` for a file that may not be edited.
    pub fn text(&self, path: &str) -> Option<&str> {
        self.files.get(path).map(|file| &*file.text)
    }

    /// The file after `edits`, if they can be made, make nothing wider, and break no case that passes now.
    pub fn try_edits(&self, path: &str, edits: &[Edit]) -> Option<Version> {
        let file = self.files.get(path)?;
        let text = edit::apply(path, &file.text, edits).filter(|text| *text != file.text)?;
        let same_file = self.files.iter().filter(|(_, other)| other.saved.real_path == file.saved.real_path);
        let documents = same_file.map(|(path, _)| read_version(self.documents.get(path)?, &text));
        let documents = documents.collect::<Option<Vec<_>>>()?;
        let suite = self.state.suite();
        let keeps_cases = |new: &Arc<Document>| suite.keeps_cases(&self.documents[&new.path], &new.policy);
        (documents.iter().all(keeps_cases) && is_no_wider(&self.documents, &documents))
            .then_some(Version { text, documents })
    }

    /// Takes a version that [`Self::try_edits`] has just made of the file at `path`.
    pub fn accept(&mut self, path: &str, version: Version, steps: impl IntoIterator<Item = Step>) {
        for document in version.documents {
            self.files.entry(document.path.clone()).and_modify(|file| file.text.clone_from(&version.text));
            self.documents.insert(document.path.clone(), document);
        }
        self.files.entry(path.to_owned()).and_modify(|file| file.steps.extend(steps));
        self.revision += 1;
    }

    /// The files that have changed.
    ///
    /// Steps that are each proved need not add up to a change that the prover can follow. So the very bytes that would
    /// be written are compared once more, with the state as it was.
    pub fn finish(self) -> Result<Vec<FixedFile>> {
        let (mut fixed, mut written, mut told) = (Vec::new(), Vec::new(), BTreeSet::new());
        let unproven = || Problem::new("the edits together cannot be proved no wider, so nothing was written");
        let unproven = || unproven().remedy("make the changes that `git trustline lint` suggests by hand");
        for (path, DraftFile { saved, text, steps }) in self.files {
            let texts = [saved.text()?, text];
            if texts[0] == texts[1] {
                continue;
            }
            let hunks = changed_lines(&texts[0], &texts[1])?;
            let document = read_version(&self.documents[&path], &saved.with_changes(&texts[1], &hunks));
            let document = document.ok_or_else(unproven)?;
            let rules = [self.state.policies.get(&path).map_or(0, |old| count_rules(old)), count_rules(&document)];
            written.push(document);
            if !steps.is_empty() && told.insert(saved.real_path.clone()) {
                fixed.push(FixedFile { path, steps, rules, texts, hunks, saved });
            }
        }
        Ok(is_no_wider(&self.state.policies, &written).then_some(fixed).ok_or_else(unproven)?)
    }
}

/// Those that do nothing count too.
fn count_rules(document: &Document) -> usize {
    let policies = own_policies(document);
    let written = policies.iter().flat_map(|policy| policy.rules()).filter(|rule| rule.origin == Origin::Written);
    let dead = document.findings().iter().map(|finding| &finding.rule);
    BTreeSet::from_iter(written.map(|rule| &rule.location).chain(dead).flatten()).len()
}
