//! The paths that a state's files name, whether or not anything is there.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::folding::folded;

/// A change at any other path that has no place cannot change the state. Each path is kept folded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Named {
    files: BTreeSet<String>,
    /// Each with all that lies beneath it. The empty path is the whole repository.
    trees: BTreeSet<String>,
}

impl Named {
    pub fn add_file(&mut self, path: &str) {
        self.files.insert(folded(path));
    }

    pub fn add_tree(&mut self, path: &str) {
        self.trees.insert(folded(path));
    }

    pub fn add_all(&mut self, other: &Self) {
        self.files.extend(other.files.iter().cloned());
        self.trees.extend(other.trees.iter().cloned());
    }

    /// Whether a change at `path` could change what the names lead to.
    pub fn touches(&self, path: &str) -> bool {
        if self.files.is_empty() && self.trees.is_empty() {
            return false;
        }
        let path = folded(path);
        let inside = format!("{path}/");
        let is_on_the_way = |named: &BTreeSet<String>| {
            named.contains(&path) || named.range(inside.clone()..).next().is_some_and(|it| it.starts_with(&inside))
        };
        let mut above = [""].into_iter().chain(path.match_indices('/').map(|(end, _)| &path[..end]));
        is_on_the_way(&self.files) || is_on_the_way(&self.trees) || above.any(|above| self.trees.contains(above))
    }
}
