//! Files as an agent finds them in a checkout: through links, and under any spelling that its system accepts.

use std::collections::VecDeque;
use std::rc::Rc;

use foldhash::HashMap;

use super::Named;
use super::folding::folded;
use crate::git::{File, FileKind, Repo};
use crate::policy::Pattern;
use crate::policy::path::segment_glob;
use crate::policy::pattern::Case;
use crate::problem::{Problem, Result};
use crate::review::source::{FileSource, Files};

/// No system follows more links on the way to one file.
const MAX_LINKS: usize = 40;
/// Links to directories that hold links can make a few files look like billions.
const MAX_PATHS: usize = 200_000;

/// What a path leads to.
enum Found {
    /// With the path at which it is committed.
    File(String, File),
    Directory(String),
    /// A submodule, or a link that leads to nothing in this repository. The path is that of the first link on the way.
    Elsewhere(String, File),
    Nothing,
}

/// Looks files up, and remembers every path that an answer depended on.
pub struct Lookup<'l, 'a, 'r> {
    pub repo: &'l Repo,
    pub source: &'l mut FileSource<'a, 'r>,
    pub named: Named,
    /// For each file that was reached through a link, the path at which it is committed.
    pub targets: HashMap<String, String>,
    /// The names in each directory, by their folded spelling.
    listings: HashMap<String, Rc<HashMap<String, Vec<String>>>>,
}

impl<'l, 'a, 'r> Lookup<'l, 'a, 'r> {
    pub fn new(repo: &'l Repo, source: &'l mut FileSource<'a, 'r>) -> Self {
        Self { repo, source, named: Named::default(), targets: HashMap::default(), listings: HashMap::default() }
    }

    /// The file at `path`, and each that another system would check out in its place. Where the way leaves the
    /// repository, the link stands for the file.
    pub fn file(&mut self, path: &str) -> Result<Files> {
        self.named.add_file(path);
        let mut files = Files::new();
        for spelling in self.spellings(path)? {
            let found = self.follow(&spelling)?;
            files.extend(self.as_file(&spelling, found));
        }
        Ok(files)
    }

    /// The file at `path`, or all the files beneath it, each under its path from there.
    pub fn tree(&mut self, path: &str) -> Result<Files> {
        self.named.add_tree(path);
        let (mut files, mut seen) = (Files::new(), 0);
        let mut pending = Vec::from_iter(self.spellings(path)?.into_iter().map(|path| (path, Vec::<String>::new())));
        while let Some((path, mut around)) = pending.pop() {
            match self.follow(&path)? {
                // A link to a directory that we are already in shows nothing new.
                Found::Directory(real) if around.contains(&real) => {}
                Found::Directory(real) => {
                    self.named.add_tree(&real);
                    let inside = self.source.files(&real)?;
                    around.push(real.clone());
                    seen += inside.len();
                    for (inner, file) in inside {
                        let shown = joined(&path, inner[real.len()..].trim_start_matches('/'));
                        match file.kind.is_link() {
                            true => pending.push((shown, around.clone())),
                            false => files.extend(self.as_file(&shown, Found::File(inner, file))),
                        }
                    }
                }
                found => files.extend(self.as_file(&path, found)),
            }
            if seen > MAX_PATHS {
                let problem = Problem::new(format!("this leads to more than {MAX_PATHS} files")).in_file(path);
                return Err(problem.remedy("name a smaller directory, or remove the links in it").into());
            }
        }
        Ok(files)
    }

    /// The files that match `glob`, in which `*` stays within a name and `**` does not. Letter case is ignored.
    pub fn matching(&mut self, glob: &str) -> Result<Files> {
        let names: Vec<&str> = glob.split('/').collect();
        let plain = names.iter().take_while(|name| !name.contains(['*', '?', '['])).count();
        // A name such as `[id].ts` may well be meant as it stands.
        let mut files = self.file(glob)?;
        if let Some(pattern) = segment_glob(&names, Case::Any).ok().filter(|_| plain < names.len()).map(Pattern::new) {
            let beneath = self.tree(&names[..plain].join("/"))?.into_iter();
            files.extend(beneath.filter(|(path, _)| pattern.matches(&format!("{path}/"))));
        }
        Ok(files)
    }

    fn as_file(&mut self, path: &str, found: Found) -> Option<(String, File)> {
        match found {
            Found::File(real, file) => {
                self.targets.extend((real != path).then(|| (path.to_owned(), real)));
                Some((path.to_owned(), file))
            }
            Found::Elsewhere(link, file) => Some((link, file)),
            Found::Directory(_) | Found::Nothing => None,
        }
    }

    /// The paths that are there, and that fold as `path` does.
    fn spellings(&mut self, path: &str) -> Result<Vec<String>> {
        let (mut found, mut names) = (vec![String::new()], path.split('/').filter(|name| !name.is_empty()));
        while let Some(name) = names.next().filter(|_| !found.is_empty()) {
            let mut longer = Vec::new();
            for start in found {
                match self.follow(&start)? {
                    Found::Directory(real) => {
                        longer.extend(self.alike(&real, name)?.iter().map(|it| joined(&start, it)))
                    }
                    Found::Elsewhere(..) => longer.push(joined(&start, name)),
                    Found::File(..) | Found::Nothing => {}
                }
            }
            found = longer;
        }
        Ok(found)
    }

    /// The names in a directory that fold as `name` does.
    fn alike(&mut self, directory: &str, name: &str) -> Result<Vec<String>> {
        if !self.listings.contains_key(directory) {
            let mut listing = HashMap::<String, Vec<String>>::default();
            for name in self.source.names(directory)? {
                listing.entry(folded(&name)).or_default().push(name);
            }
            self.listings.insert(directory.to_owned(), listing.into());
        }
        Ok(self.listings[directory].get(&folded(name)).cloned().unwrap_or_default())
    }

    /// Goes along `path` one name at a time, since a `..` after a link climbs from where that leads.
    fn follow(&mut self, path: &str) -> Result<Found> {
        let mut ahead: VecDeque<String> = path.split('/').map(str::to_owned).collect();
        let (mut real, mut links) = (String::new(), Vec::<(String, File)>::new());
        let elsewhere = |links: &[(String, File)]| match (links.first(), links.last()) {
            (Some((first, _)), Some((_, last))) => Found::Elsewhere(first.clone(), *last),
            _ => Found::Nothing,
        };
        while let Some(name) = ahead.pop_front() {
            match name.as_str() {
                "" | "." => continue,
                ".." if real.is_empty() => return Ok(elsewhere(&links)),
                ".." => {
                    real.truncate(real.rfind('/').unwrap_or(0));
                    continue;
                }
                _ => {}
            }
            if !links.is_empty() {
                self.named.add_file(&joined(&real, &name));
            }
            let alike = self.alike(&real, &name)?;
            let Some(name) = alike.iter().find(|it| **it == name).or(alike.first()) else {
                return Ok(elsewhere(&links));
            };
            let next = joined(&real, name);
            let Some((_, file)) = self.source.file(&next)? else {
                real = next;
                continue;
            };
            if !file.kind.is_link() {
                return Ok(if ahead.is_empty() { Found::File(next, file) } else { elsewhere(&links) });
            }
            self.named.add_file(&next);
            links.push((next, file));
            let target = (file.kind == FileKind::Symlink && links.len() <= MAX_LINKS)
                .then(|| self.repo.with_blob(file.id, |bytes| String::from_utf8_lossy(bytes).into_owned()));
            match target.transpose()?.filter(|target| !target.starts_with('/')) {
                Some(target) => target.rsplit('/').for_each(|name| ahead.push_front(name.to_owned())),
                None => return Ok(elsewhere(&links)),
            }
        }
        Ok(Found::Directory(real))
    }
}

pub fn joined(directory: &str, name: &str) -> String {
    if directory.is_empty() { name.to_owned() } else { format!("{directory}/{name}") }
}
