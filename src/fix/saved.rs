//! A file as it lies in the working tree, with its byte-order mark and its own line ends.

use std::io::ErrorKind;
use std::ops::Range;

use crate::git::Repo;
use crate::input;
use crate::problem::{Problem, Result};

const MARK: &str = "\u{feff}";

#[derive(Clone)]
pub struct Saved {
    /// Where its content really is, from the top of the repository. Several links may lead to one file.
    pub real_path: String,
    /// `None` if there is no such file yet.
    content: Option<String>,
}

impl Saved {
    /// `None` if it is no text, or lies outside the working tree.
    pub fn read(repo: &Repo, path: &str) -> Result<Option<Self>> {
        let top = repo.require_work_tree()?;
        let (top, target) = (top.canonicalize().unwrap_or_else(|_| top.to_owned()), top.join(path));
        let existing = target.ancestors().find(|above| above.symlink_metadata().is_ok());
        let real = existing.and_then(|above| {
            let mut real = above.canonicalize().ok()?;
            real.extend(target.strip_prefix(above).ok()?);
            Some(real.strip_prefix(&top).ok()?.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"))
        });
        let Some(real_path) = real.filter(|path| !path.split('/').any(|name| name.eq_ignore_ascii_case(".git"))) else {
            return Ok(None);
        };
        Ok(match target.metadata() {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Some(Self { real_path, content: None }),
            Ok(found) if !found.is_file() => None,
            _ => String::from_utf8(input::read_file(&target)?).ok().map(|it| Self { real_path, content: Some(it) }),
        })
    }

    pub fn exists(&self) -> bool {
        self.content.is_some()
    }

    pub fn content(&self) -> &str {
        self.content.as_deref().unwrap_or_default()
    }

    /// The content as readers see it.
    pub fn text(&self) -> Result<String> {
        Ok(input::decode(&self.real_path, self.content().as_bytes())?.into_owned())
    }

    pub fn require_unchanged(&self, repo: &Repo) -> Result<()> {
        let refuse =
            |message: &str, remedy: &str| Err(Problem::new(message).in_file(&self.real_path).remedy(remedy).into());
        if Self::read(repo, &self.real_path)?.is_none_or(|now| now.content != self.content) {
            return refuse("the file has changed since it was read, so nothing was written", "run `fix` again");
        }
        match repo.require_work_tree()?.join(&self.real_path).metadata() {
            Ok(found) if found.permissions().readonly() => {
                refuse("the file is read-only, so nothing was written", "make it writable")
            }
            _ => Ok(()),
        }
    }

    pub fn write(&self, repo: &Repo, text: &str, hunks: &[[Range<usize>; 2]]) -> Result<()> {
        repo.write_file(&self.real_path, &self.with_changes(text, hunks))
    }

    /// The content with the lines of `text` that `hunks` name. A new line ends as the one does that it replaces or follows.
    pub fn with_changes(&self, text: &str, hunks: &[[Range<usize>; 2]]) -> String {
        let (mark, body) = self.content().split_at(if self.content().starts_with(MARK) { MARK.len() } else { 0 });
        let [old, new] = [body, text].map(|text| Vec::from_iter(text.split_inclusive('\n')));
        let (mut content, mut done) = (mark.to_owned(), 0);
        for [removed, added] in hunks {
            content.extend(old[done..removed.start].iter().copied());
            let model = old[..removed.end.max(1).min(old.len())].iter().rfind(|line| line.ends_with('\n'));
            let line_end = if model.is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" };
            content.extend(new[added.clone()].iter().map(|line| line.replace('\n', line_end)));
            done = removed.end;
        }
        content + &old[done..].concat()
    }
}
