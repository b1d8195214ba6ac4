//! Values read as shell lines, and the globs that `command` matches against them.
//!
//! A dialect reads a line into [`Part`]s, each of which is judged on its own. The rest of this folder is the dialect of
//! our own formats.

mod chains;
mod glob;
pub(super) mod hints;
pub(super) mod holes;
mod runs;
mod split;

use std::borrow::Cow;

use smallvec::{SmallVec, smallvec};

pub(super) use glob::without_fillings;
pub use glob::{CommandGlob, PLAIN};
pub use hints::plain_start;
pub use holes::OPERATORS;
pub use runs::{Run, literal_runs};
pub(super) use split::split;

use super::{Flag, Flags, View};

/// A shell line, split.
#[derive(Debug)]
pub struct Line<'a> {
    pub whole: Cow<'a, str>,
    /// Never empty.
    pub parts: SmallVec<[Part<'a>; 1]>,
    /// The paths that [`super::Dialect::implied`] makes further calls of.
    pub paths: Vec<String>,
}

/// One command of a line, or one of several ways to look at it.
#[derive(Clone, Debug)]
pub struct Part<'a> {
    pub flags: Flags,
    /// It starts with [`View::Command`].
    pub views: SmallVec<[(View, Cow<'a, str>); 2]>,
    /// The path of a file that the command reads or writes, if the part is about that. It is then the part's text and path.
    pub file: Option<String>,
}

impl<'a> Line<'a> {
    /// With no parts, the line is one empty command.
    pub fn new(whole: impl Into<Cow<'a, str>>, parts: impl IntoIterator<Item = Part<'a>>) -> Self {
        let mut parts: SmallVec<_> = parts.into_iter().collect();
        if parts.is_empty() {
            parts.push(Part::new(""));
        }
        Self { whole: whole.into(), parts, paths: Vec::new() }
    }

    /// A line that is one command, with nothing to it but its text.
    #[inline]
    pub fn single(text: &'a str) -> Self {
        Self { whole: text.into(), parts: smallvec![Part::new(text)], paths: Vec::new() }
    }

    /// Sets a flag of every part.
    #[must_use]
    pub fn flagged(mut self, flag: Flag, on: bool) -> Self {
        self.parts.iter_mut().for_each(|part| part.flags.set(flag, on));
        self
    }
}

impl<'a> Part<'a> {
    #[inline]
    pub fn new(command: impl Into<Cow<'a, str>>) -> Self {
        Self { flags: Flags::NONE, views: smallvec![(View::Command, command.into())], file: None }
    }

    pub fn command(&self) -> &str {
        self.views.first().map_or("", |(_, text)| text)
    }

    /// Adds a view, if there is a text for it.
    #[must_use]
    pub fn with(mut self, view: View, text: Option<impl Into<Cow<'a, str>>>) -> Self {
        self.views.extend(text.map(|text| (view, text.into())));
        self
    }
}
