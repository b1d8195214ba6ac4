//! The files of the repository that hooks, servers and allowed commands start.

use std::collections::BTreeSet;

use serde_json::Value;

use super::lookup::Lookup;
use crate::formats::started::{Program, Started, UNKNOWN, endings};
use crate::git::File;
use crate::input::MAX_FILE_BYTES;
use crate::problem::Result;
use crate::review::artifact::ManifestEntry;
use crate::review::source::{Files, unless_unreadable};

/// Scripts of packages that run one another are followed this far.
const MAX_DEPTH: usize = 8;
/// Each directory that a command moves to multiplies the guesses.
const MAX_DIRECTORIES: usize = 16;

/// What was found of the programs of one setting.
#[derive(Default)]
pub struct Pinned {
    pub files: Files,
    /// Each entry of a manifest that says what is run, such as `package.json#scripts.guard`, with its text. The rest
    /// of such a file changes every day, and does not count.
    pub entries: Vec<(ManifestEntry, File, String)>,
    /// Whether it also starts something whose files cannot be worked out.
    pub is_incomplete: bool,
}

impl Pinned {
    pub fn add(&mut self, other: Self) {
        self.files.extend(other.files);
        self.entries.extend(other.entries);
    }
}

/// Finds programs for a setting that stands in the file at `path`.
pub struct Finder<'f, 'l, 'a, 'r> {
    lookup: &'f mut Lookup<'l, 'a, 'r>,
    /// What a variable at the start of a path may stand for: the top, the project, or any directory that holds the file.
    roots: BTreeSet<String>,
    found: Pinned,
}

impl<'f, 'l, 'a, 'r> Finder<'f, 'l, 'a, 'r> {
    pub fn find(
        lookup: &'f mut Lookup<'l, 'a, 'r>,
        (path, project): (&str, &str),
        started: &Started,
    ) -> Result<Pinned> {
        if started.programs.is_empty() {
            return Ok(Pinned::default());
        }
        let above = path.match_indices('/').map(|(end, _)| &path[..end]);
        let roots = above.chain(["", project.trim_end_matches('/')]).map(str::to_owned).collect();
        let mut finder = Self { lookup, roots, found: Pinned::default() };
        finder.all(started, project.trim_end_matches('/'), 0)?;
        Ok(finder.found)
    }

    fn all(&mut self, started: &Started, start: &str, depth: usize) -> Result<()> {
        let mut working = BTreeSet::from([start.to_owned()]);
        for directory in &started.directories {
            working.extend(
                self.paths(directory, &working).into_iter().take(MAX_DIRECTORIES.saturating_sub(working.len())),
            );
        }
        let mut modules = working.clone();
        // Packaging tools put `src` on the path unasked.
        let further = started.module_paths.iter().map(String::as_str).chain(["src"]);
        modules.extend(further.flat_map(|directory| self.paths(directory, &working)));
        for program in BTreeSet::from_iter(&started.programs) {
            match program {
                Program::File(guess) => self.files(&self.paths(guess, &working))?,
                Program::Source(guess) => self.paths(guess, &working).iter().try_for_each(|path| self.source(path))?,
                Program::Module(module) => self.module(module, &modules)?,
                Program::PackageScript(name) => {
                    working.iter().try_for_each(|it| self.package_script(it, name, depth))?
                }
                Program::Installed(name) => working.iter().try_for_each(|it| self.installed(it, name, &modules))?,
                Program::Unknown => self.found.is_incomplete = true,
            }
        }
        Ok(())
    }

    /// The paths from the top of the repository that a guess may mean. An unknown part within it becomes a wildcard.
    fn paths(&self, guess: &str, working: &BTreeSet<String>) -> BTreeSet<String> {
        let (starts, rest) = match guess.strip_prefix(UNKNOWN) {
            Some(rest) => (&self.roots, rest.trim_start_matches(UNKNOWN)),
            None if guess.starts_with(['/', '~']) || guess.contains("://") => return BTreeSet::new(),
            None => (working, guess),
        };
        starts.iter().filter_map(|start| normalised(&format!("{start}/{}", rest.replace(UNKNOWN, "*")))).collect()
    }

    fn files<'p>(&mut self, globs: impl IntoIterator<Item = &'p String>) -> Result<()> {
        for glob in globs {
            // With no directory in front, a wildcard would take in the project's own code.
            if glob.split('/').next().is_some_and(|first| first.contains('*')) {
                self.found.is_incomplete = true;
            } else {
                self.found.files.extend(self.lookup.matching(glob)?);
            }
        }
        Ok(())
    }

    fn source(&mut self, path: &str) -> Result<()> {
        let completed = endings().iter().filter(|ending| !path.is_empty() || ending.starts_with('/'));
        let completed = completed.filter_map(|ending| normalised(&format!("{path}{ending}")));
        self.files(&Vec::from_iter(completed.chain([path.to_owned()])))?;
        let main = self.entry(&format!("{path}/package.json"), &["main"])?;
        self.files(&main.and_then(|main| normalised(&format!("{path}/{main}"))))
    }

    fn module(&mut self, module: &str, directories: &BTreeSet<String>) -> Result<()> {
        let files = [".py", "/__init__.py", "/__main__.py"].map(|ending| format!("{module}{ending}"));
        // Python runs each package on the way to the module first.
        let packages = module.match_indices('/').map(|(end, _)| format!("{}/__init__.py", &module[..end]));
        let files = Vec::from_iter(files.into_iter().chain(packages));
        self.files(&Vec::from_iter(files.iter().flat_map(|file| self.paths(file, directories))))
    }

    fn package_script(&mut self, directory: &str, name: &str, depth: usize) -> Result<()> {
        self.found.is_incomplete |= depth == MAX_DEPTH;
        for name in ["pre", "", "post"].map(|stage| format!("{stage}{name}")).iter().filter(|_| depth < MAX_DEPTH) {
            if let Some(line) = self.entry(&format!("{directory}/package.json"), &["scripts", name])? {
                self.all(&Started::by_setting(&Value::String(line)), directory, depth + 1)?;
            } else if name == "start" {
                // That is what npm runs where the manifest has no such script.
                self.files(&normalised(&format!("{directory}/server.js")))?;
            }
        }
        Ok(())
    }

    fn installed(&mut self, directory: &str, name: &str, modules: &BTreeSet<String>) -> Result<()> {
        let Some(entry) = self.entry(&format!("{directory}/pyproject.toml"), &["project", "scripts", name])? else {
            return Ok(());
        };
        self.module(&entry.split(':').next().unwrap_or_default().trim().replace('.', "/"), modules)
    }

    /// Pins the text under `keys` in a manifest, and gives it unless that was done before. A manifest that we cannot
    /// read is pinned whole.
    fn entry(&mut self, manifest: &str, keys: &[&str]) -> Result<Option<String>> {
        let Some(manifest) = normalised(manifest) else { return Ok(None) };
        let mut files = self.lookup.file(&manifest)?;
        let entry = ManifestEntry { manifest, keys: keys.iter().map(|key| (*key).to_owned()).collect() };
        // A state that is put together from parts has the manifest only under the name of each entry.
        let file = self.lookup.source.listed(&entry.name()).or(files.remove(&entry.manifest));
        self.found.files.extend(files);
        let Some(file) = file.filter(|_| !self.found.entries.iter().any(|(known, ..)| *known == entry)) else {
            return Ok(None);
        };
        let Ok(text) =
            unless_unreadable(self.lookup.repo, (&entry.manifest, file), MAX_FILE_BYTES, |it| entry.read(it))?
        else {
            self.found.files.insert(entry.manifest, file);
            return Ok(None);
        };
        self.found.entries.extend(text.clone().map(|text| (entry, file, text)));
        Ok(text)
    }
}

/// Without `.`, `..` and empty names. `None` if it leaves the repository.
fn normalised(path: &str) -> Option<String> {
    let mut names = Vec::new();
    for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
        if name == ".." {
            names.pop()?;
        } else {
            names.push(name);
        }
    }
    Some(names.join("/"))
}
