//! From a list of files to a [`State`]. No version of a file is parsed twice.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use crate::canonical::Digest;
use crate::fixtures::Fixture;
use crate::formats::registry::Server;
use crate::formats::{self, Document, Format};
use crate::git::{Checkout, File, FileKind, Id, MAX_BLOB_BYTES, Repo, Trees};
use crate::input::MAX_FILE_BYTES;
use crate::policy::Labels;
use crate::problem::{Problem, Result};
use crate::trust::{FIRST_ALLOWLIST_PATH, TRUST_PATH, TrustFile};

use super::layout::{Place, is_in_allowlist, is_inert, is_within, miscased};
use super::watch::Watch;
use super::{Artifact, State};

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
    fn file(&mut self, path: &str) -> Result<Option<(String, File)>> {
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

    /// The file at `path`, or all the files beneath it.
    fn files(&mut self, path: &str) -> Result<Files> {
        let mut files: Files = self.file(path)?.into_iter().collect();
        match self {
            Self::Tree(trees, root) => {
                if let Some(directory) = trees.directory(*root, path)? {
                    trees.diff(None, directory, &mut |name, file| {
                        files.extend(file.map(|f| (format!("{path}/{name}"), f)))
                    })?;
                }
            }
            Self::Listed(all) => {
                files.extend(
                    all.iter().filter(|(inside, _)| is_within(inside, path)).map(|(it, file)| (it.clone(), *file)),
                );
            }
            Self::Checkout(checkout) => {
                for inside in checkout.paths().filter(|inside| is_within(inside, path)) {
                    files.extend(checkout.file(inside)?.map(|file| (inside.to_owned(), file)));
                }
            }
        }
        Ok(files)
    }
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

#[derive(Default)]
pub struct StateReader {
    settings: Parsed<TrustFile>,
    servers: Parsed<Server>,
    /// A policy's meaning depends on the labels and the format that it was read with.
    policies: BTreeMap<Labels, HashMap<&'static str, Parsed<Document>>>,
    fixtures: Parsed<Fixture>,
    hashes: Parsed<Digest, MAX_BLOB_BYTES>,
}

impl StateReader {
    /// Reads a state as `watch` has it. `placed` holds at least the files to which that gives a place.
    pub fn read(
        &mut self,
        repo: &Repo,
        watch: &Watch,
        placed: &Files,
        source: &mut FileSource<'_, '_>,
    ) -> Result<State> {
        let mut state = State::default();
        let mut policies = BTreeMap::<String, (File, &'static Format)>::new();
        for (path, &file) in placed {
            let at = (path.as_str(), file);
            match watch.place(path) {
                Some(Place::Trust) => state.settings = state.keep(at, self.settings.get(repo, at, TrustFile::parse)?),
                Some(Place::Policy(format)) => drop(policies.insert(path.clone(), (file, format))),
                Some(Place::Fixture) => {
                    let fixture = state.keep(at, self.fixtures.get(repo, at, |bytes| Fixture::load(path, bytes))?);
                    state.fixtures.extend(fixture.map(|fixture| (path.clone(), fixture)));
                }
                Some(Place::Server) => {
                    let server = state.keep(at, self.servers.get(repo, at, |bytes| Server::load(path, bytes))?);
                    state.servers.extend(server.map(|server| (path.clone(), server)));
                }
                Some(Place::Artifact) => self.hash(repo, at, &mut state)?,
                Some(Place::Unknown | Place::AgentDirectory) if file.kind.is_link() => {
                    self.hash(repo, at, &mut state)?
                }
                // `approve` would write through a link.
                Some(Place::Allowlist) if file.kind.is_link() => self.hash(repo, at, &mut state)?,
                Some(Place::Unknown) => {
                    state.files.insert(path.clone(), file);
                    // All the files of a misspelt directory have the one problem.
                    let problem = Some(misplaced(path)).filter(|problem| state.problems.last() != Some(problem));
                    state.problems.extend(problem);
                }
                Some(Place::Allowlist | Place::AgentDirectory) | None => {}
            }
        }
        let settings = state.settings.clone();
        for listed in settings.iter().flat_map(|settings| &settings.policies) {
            let files = state.listed(source, listed)?.into_iter().filter(|(path, _)| watch.place(path).is_none());
            policies
                .extend(files.filter(|(path, _)| !is_inert(path)).map(|(p, file)| (p, (file, &formats::TRUSTLINE))));
        }
        let labels = state.registry().labels();
        let documents = self.policies.entry(labels.clone()).or_default();
        for (path, (file, format)) in policies {
            let documents = documents.entry(format.name).or_default();
            let read = documents.get(repo, (&path, file), |bytes| formats::load(&path, bytes, format, &labels))?;
            let document = state.keep((&path, file), read);
            state.policies.extend(document.map(|document| (path, document)));
        }
        state.labels = labels;
        self.read_artifacts(repo, &mut state, source)?;
        Ok(state)
    }

    fn read_artifacts(&mut self, repo: &Repo, state: &mut State, source: &mut FileSource<'_, '_>) -> Result<()> {
        let programs = state.policies.values().flat_map(|policy| policy.named_files());
        // Any word of a server's command may be a file of the repository, or an option with one as its value.
        let words = state.servers.values().flat_map(|server| &server.command);
        let words =
            words.flat_map(|word| [word.as_str()].into_iter().chain(word.split_once('=').map(|(_, file)| file)));
        let words = words.map(|word| word.split('/').filter(|name| *name != ".").collect::<Vec<_>>().join("/"));
        state.named.files = programs.cloned().chain(words.filter(|word| !word.is_empty())).collect();
        let mut artifacts = Files::new();
        for path in &state.named.files {
            artifacts.extend(source.file(path)?);
        }
        for listed in state.settings.clone().iter().flat_map(|settings| &settings.artifacts) {
            artifacts.extend(state.listed(source, listed)?.into_iter().filter(|(path, _)| !is_in_allowlist(path)));
        }
        // The allowlist names the state's digests, so it cannot be part of it. But a script that hides there is.
        artifacts.remove(FIRST_ALLOWLIST_PATH);
        artifacts.iter().try_for_each(|(path, file)| self.hash(repo, (path, *file), state))
    }

    fn hash(&mut self, repo: &Repo, (path, file): (&str, File), state: &mut State) -> Result<()> {
        let sha256 = state.keep((path, file), self.hashes.get(repo, (path, file), |bytes| Ok(Digest::of(&[bytes])))?);
        let executable = file.kind == FileKind::Executable;
        state.artifacts.extend(sha256.map(|sha256| (path.to_owned(), Artifact { sha256: *sha256, executable })));
        Ok(())
    }
}

impl State {
    fn keep<T>(&mut self, (path, file): (&str, File), read: Result<Arc<T>>) -> Option<Arc<T>> {
        let first_time = self.files.insert(path.to_owned(), file).is_none();
        read.map_err(|error| self.problems.extend(error.into_problems().into_iter().filter(|_| first_time))).ok()
    }

    /// The files that the trust file means by `listed`. A misspelt path must not pass for protection.
    fn listed(&mut self, source: &mut FileSource<'_, '_>, listed: &str) -> Result<Files> {
        self.named.trees.insert(listed.to_owned());
        let files = source.files(listed)?;
        if files.is_empty() {
            let problem = Problem::new(format!("`{listed}` is listed, but is not in the repository"));
            self.problems.push(problem.in_file(TRUST_PATH).remedy("add it, or take it off the list"));
        }
        Ok(files)
    }
}

fn misplaced(path: &str) -> Problem {
    if let Some((written, meant)) = miscased(path) {
        let problem = Problem::new("this name is in the wrong letter case").in_file(written);
        return problem.remedy(format!("rename it to `{meant}` with `git mv`"));
    }
    Problem::new("this file has no place in `.trustline/`")
        .in_file(path)
        .remedy("move it out, or name it `policies/*.{toml,json}`, `fixtures/*.{toml,jsonl,txt}` or `tools/*.toml`")
}
