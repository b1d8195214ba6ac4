//! Trees, and the files that differ between two of them.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::rc::Rc;

use foldhash::HashMap;
use git2::ObjectType;

use crate::problem::{Problem, Result};

use super::objects::damaged;
use super::{Id, Repo};

/// Trees can name each other over and over, so a few objects can spell more paths than any checkout could hold.
const MAX_PATHS: usize = 20_000_000;
const MAX_DEPTH: usize = 512;

/// Anything in a tree but a directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct File {
    pub kind: FileKind,
    pub id: Id,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FileKind {
    Plain,
    Executable,
    Symlink,
    Submodule,
}

impl FileKind {
    /// None for a directory. Like Git, takes any mode that it does not know for a submodule.
    pub(super) fn of_mode(octal: &[u8]) -> Option<Self> {
        let mode = octal.iter().fold(0_u32, |mode, digit| mode << 3 | u32::from(digit & 7));
        match mode & 0o170_000 {
            0o040_000 => None,
            0o100_000 if mode & 0o100 == 0 => Some(Self::Plain),
            0o100_000 => Some(Self::Executable),
            0o120_000 => Some(Self::Symlink),
            _ => Some(Self::Submodule),
        }
    }

    /// Whether the content is somewhere else.
    pub fn is_link(self) -> bool {
        matches!(self, Self::Symlink | Self::Submodule)
    }
}

/// Appends a path from Git. Bytes that are not UTF-8 are spelt with a NUL, so no two paths get the same text.
pub(super) fn push_path(path: &mut String, bytes: &[u8]) {
    for chunk in bytes.utf8_chunks() {
        path.push_str(chunk.valid());
        path.extend(chunk.invalid().iter().map(|byte| format!("\0{byte:02x}")));
    }
}

#[derive(Default)]
struct Tree {
    bytes: Vec<u8>,
    id_len: usize,
    /// Whether the entries were stored in order.
    sorted: bool,
    /// In Git's order, each name once.
    entries: Rc<[TreeEntry]>,
}

#[derive(Clone, Copy)]
struct TreeEntry {
    name_start: usize,
    name_end: usize,
    kind: Option<FileKind>,
}

impl Tree {
    fn parse(bytes: &[u8], id_len: usize) -> Option<Self> {
        let mut tree = Self { bytes: bytes.to_vec(), id_len, sorted: true, entries: Rc::default() };
        let mut entries = Vec::with_capacity(bytes.len() / (id_len + 8));
        let mut at = 0;
        while at < bytes.len() {
            let name_start = at + bytes[at..].iter().position(|byte| *byte == b' ')? + 1;
            let name_end = name_start + bytes[name_start..].iter().position(|byte| matches!(byte, 0 | b'/'))?;
            entries.push(TreeEntry { name_start, name_end, kind: FileKind::of_mode(&bytes[at..name_start - 1]) });
            at = name_end + 1 + id_len;
            if bytes[name_end] != 0 || at > bytes.len() || matches!(&bytes[name_start..name_end], b"" | b"." | b"..") {
                return None;
            }
        }
        let ascending = |entries: &[TreeEntry]| entries.is_sorted_by(|a, b| tree.order(*a, &tree, *b).is_lt());
        let sorted = ascending(&entries);
        if !sorted {
            entries.sort_by(|a, b| tree.order(*a, &tree, *b));
            // With a name given twice, a checkout and a reviewer could each get a different file.
            ascending(&entries).then_some(())?;
        }
        (tree.entries, tree.sorted) = (entries.into(), sorted);
        Some(tree)
    }

    /// Most commits only edit files, so that a directory differs from its last version in nothing but ids.
    fn with_other_ids(&self, bytes: &[u8]) -> Option<Self> {
        let start = |at: usize| at.checked_sub(1).map_or(0, |before| self.entries[before].name_end + 1 + self.id_len);
        let mut from = 0;
        (bytes.len() == self.bytes.len()).then_some(())?;
        while let Some(offset) = first_difference(&self.bytes, bytes, from) {
            let at = self.entries.partition_point(|entry| entry.name_end < offset);
            from = Some(start(at)).filter(|end_of_id| self.sorted && offset < *end_of_id)?;
        }
        Some(Self { bytes: bytes.to_vec(), entries: self.entries.clone(), ..*self })
    }

    /// Of the entries that this tree shares with `other`, those from the first to the last with another id.
    fn differing(&self, other: &Self) -> &[TreeEntry] {
        let first = first_difference(&self.bytes, &other.bytes, 0).unwrap_or(self.bytes.len());
        let last = last_difference(&self.bytes, &other.bytes).unwrap_or(first);
        let after = |offset| self.entries.partition_point(|entry| entry.name_end < offset);
        &self.entries[after(first).saturating_sub(1)..after(last)]
    }

    fn name(&self, entry: TreeEntry) -> &[u8] {
        &self.bytes[entry.name_start..entry.name_end]
    }

    fn name_and_id(&self, entry: TreeEntry) -> &[u8] {
        &self.bytes[entry.name_start..=entry.name_end + self.id_len]
    }

    fn id(&self, entry: TreeEntry) -> Id {
        Id::from_bytes(&self.bytes[entry.name_end + 1..][..self.id_len]).unwrap_or(Id::ZERO_SHA1)
    }

    /// Git sorts a directory as if its name ended in a slash.
    fn order(&self, entry: TreeEntry, other: &Self, other_entry: TreeEntry) -> Ordering {
        let slash = |entry: TreeEntry| entry.kind.is_none().then_some(&b'/');
        let (ours, theirs) = (self.name(entry), other.name(other_entry));
        let shared = ours.len().min(theirs.len());
        let next = |name: &[u8], entry| name.get(shared).or(slash(entry)).copied();
        ours[..shared].cmp(&theirs[..shared]).then_with(|| next(ours, entry).cmp(&next(theirs, other_entry)))
    }

    fn find(&self, name: &str, directory: bool) -> Option<TreeEntry> {
        let wanted = |entry: &TreeEntry| entry.kind.is_none() == directory && self.name(*entry) == name.as_bytes();
        self.entries.iter().copied().find(wanted)
    }
}

/// So many bytes are compared at once, with no call.
const STRIDE: usize = 32;

/// The first offset from `from` on at which two texts of one length differ.
fn first_difference(one: &[u8], other: &[u8], from: usize) -> Option<usize> {
    let [ones, others] = [one, other].map(|text| text[from..].as_chunks::<STRIDE>().0);
    let start = from + STRIDE * ones.iter().zip(others).take_while(|(a, b)| a == b).count();
    Some(start + one[start..].iter().zip(&other[start..]).position(|(a, b)| a != b)?)
}

fn last_difference(one: &[u8], other: &[u8]) -> Option<usize> {
    let [ones, others] = [one, other].map(|text| text.as_rchunks::<STRIDE>().1);
    let end = one.len() - STRIDE * ones.iter().zip(others).rev().take_while(|(a, b)| a == b).count();
    one[..end].iter().zip(&other[..end]).rposition(|(a, b)| a != b)
}

/// Reads trees, and keeps the last version of each directory: the next commit mostly needs the same ones.
pub struct Trees<'r> {
    repo: &'r Repo,
    latest: HashMap<String, (Id, Rc<Tree>)>,
    paths_left: usize,
}

impl<'r> Trees<'r> {
    pub fn new(repo: &'r Repo) -> Self {
        Self { repo, latest: HashMap::default(), paths_left: 0 }
    }

    /// Calls `changed` with each path that differs, and what `new` has there. No tree counts as an empty one.
    pub fn diff(&mut self, old: Option<Id>, new: Id, changed: &mut dyn FnMut(&str, Option<File>)) -> Result<()> {
        self.paths_left = MAX_PATHS;
        self.descend(&mut String::new(), 0, [old, Some(new)], changed)
    }

    /// The file at `path`, or the link that stands in the way to it, with its own path.
    pub fn file(&mut self, root: Id, path: &str) -> Result<Option<(String, File)>> {
        let (mut id, mut start) = (root, 0);
        for name in path.split('/') {
            let tree = self.tree(&path[..start], Some(id))?;
            let end = start + name.len();
            if let Some(entry @ TreeEntry { kind: Some(kind), .. }) = tree.find(name, false)
                && (end == path.len() || kind.is_link())
            {
                return Ok(Some((path[..end].to_owned(), File { kind, id: tree.id(entry) })));
            }
            let Some(directory) = tree.find(name, true) else { break };
            (id, start) = (tree.id(directory), end + 1);
        }
        Ok(None)
    }

    /// The id of the directory at `path`.
    pub fn directory(&mut self, root: Id, path: &str) -> Result<Option<Id>> {
        let (mut id, mut start) = (root, 0);
        for name in path.split('/').filter(|_| !path.is_empty()) {
            let tree = self.tree(&path[..start], Some(id))?;
            let Some(directory) = tree.find(name, true) else { return Ok(None) };
            (id, start) = (tree.id(directory), start + name.len() + 1);
        }
        Ok(Some(id))
    }

    /// The names of the files and directories right inside the directory at `path`.
    pub fn names(&mut self, root: Id, path: &str) -> Result<BTreeSet<String>> {
        let id = self.directory(root, path)?;
        let tree = self.tree(&if path.is_empty() { String::new() } else { format!("{path}/") }, id)?;
        let name = |entry: &TreeEntry| {
            let mut name = String::new();
            push_path(&mut name, tree.name(*entry));
            name
        };
        Ok(tree.entries.iter().map(name).collect())
    }

    fn tree(&mut self, directory: &str, id: Option<Id>) -> Result<Rc<Tree>> {
        let Some(id) = id else { return Ok(Rc::default()) };
        let slot = self.latest.get_mut(directory);
        if let Some((_, tree)) = slot.as_deref().filter(|(known, _)| *known == id) {
            return Ok(tree.clone());
        }
        let tree = self.repo.read(id, ObjectType::Tree, |bytes| {
            let edited = slot.as_deref().and_then(|(_, last)| last.with_other_ids(bytes));
            edited.or_else(|| Tree::parse(bytes, self.repo.id_len()))
        })?;
        let tree = Rc::new(tree.ok_or_else(|| damaged(id, "it is not a well-formed tree"))?);
        match slot {
            Some(slot) => *slot = (id, tree.clone()),
            None => drop(self.latest.insert(directory.to_owned(), (id, tree.clone()))),
        }
        Ok(tree)
    }

    fn descend(
        &mut self,
        path: &mut String,
        depth: usize,
        [old, new]: [Option<Id>; 2],
        changed: &mut dyn FnMut(&str, Option<File>),
    ) -> Result<()> {
        if old == new {
            return Ok(());
        }
        // Reading one replaces the other as the directory's latest, so start with the one that is at hand.
        let (old, new) = if self.latest.get(path.as_str()).map(|(id, _)| *id) == new {
            let new = self.tree(path, new)?;
            (self.tree(path, old)?, new)
        } else {
            (self.tree(path, old)?, self.tree(path, new)?)
        };
        let left = self.paths_left.checked_sub(old.entries.len().max(new.entries.len())).filter(|_| depth < MAX_DEPTH);
        self.paths_left = left.ok_or_else(|| {
            Problem::new(format!("a commit has over {MAX_PATHS} files, or directories nested {MAX_DEPTH} deep"))
                .remedy("drop that commit from the branch")
        })?;
        let mut span = (&old.entries[..], &new.entries[..]);
        if Rc::ptr_eq(&old.entries, &new.entries) {
            span.0 = old.differing(&new);
            span.1 = span.0;
        }
        let (mut olds, mut news) = (span.0.iter().copied().peekable(), span.1.iter().copied().peekable());
        let directory_len = path.len();
        loop {
            let order = match (olds.peek(), news.peek()) {
                (Some(a), Some(b)) if a.kind == b.kind && old.name_and_id(*a) == new.name_and_id(*b) => {
                    olds.next();
                    news.next();
                    continue;
                }
                (Some(a), Some(b)) => old.order(*a, &new, *b),
                (Some(_), None) => Ordering::Less,
                (None, _) => Ordering::Greater,
            };
            let (was, is) = (olds.next_if(|_| order.is_le()), news.next_if(|_| order.is_ge()));
            let Some((tree, entry)) = is.map(|entry| (&new, entry)).or(was.map(|entry| (&old, entry))) else {
                return Ok(());
            };
            push_path(path, tree.name(entry));
            let ids = [was.map(|entry| old.id(entry)), is.map(|entry| new.id(entry))];
            if let Some(kind) = entry.kind {
                changed(path, ids[1].map(|id| File { kind, id }));
            } else {
                path.push('/');
                self.descend(path, depth + 1, ids, changed)?;
            }
            path.truncate(directory_len);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(entries: &[&str]) -> Option<Vec<String>> {
        let bytes: Vec<u8> = entries.iter().flat_map(|entry| [entry.as_bytes(), &[0], &[7; 20]].concat()).collect();
        let tree = Tree::parse(&bytes, 20)?;
        Some(tree.entries.iter().map(|entry| String::from_utf8_lossy(tree.name(*entry)).into_owned()).collect())
    }

    #[test]
    fn a_tree_out_of_order_is_read_in_order() {
        assert_eq!(parse(&["40000 a", "100644 a.b", "100644 A"]).unwrap(), ["A", "a.b", "a"]);
    }

    #[test]
    fn a_tree_that_could_hide_a_file_is_refused() {
        for entries in [&["100644 a", "100644 b", "100755 a"][..], &["100644 a/b"], &["40000 ."], &["40000 .."]] {
            assert_eq!(parse(entries), None, "{entries:?}");
        }
    }
}
