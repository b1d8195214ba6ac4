//! The notes ref: a set of lines per commit, and files named by their SHA-256. Uniting two only adds to them.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write as _;
use std::time::{Duration, Instant};

use git2::ObjectType;

use crate::canonical::Digest;
use crate::problem::{Problem, Result};

use super::{Id, MAX_BLOB_BYTES, Repo, Trees, failed};

/// Where attestations are kept.
pub const NOTES_REF: &str = "refs/notes/trustline";

/// `git notes` keeps entries that are not named like objects, so files can live beside the notes.
const FILES: &str = "bundles";

/// Room for thousands of attestations of one commit.
const MAX_NOTE_BYTES: usize = 4 << 20;

const UNWRITABLE: &str = "check that you may write to the repository, or use a clone of your own";

/// How long to keep trying while other programs move or lock the ref.
const PATIENCE: Duration = Duration::from_secs(20);

/// The content of one commit of the notes ref, or additions to it.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Notes {
    /// A commit can have a note at each level of fan-out.
    notes: BTreeMap<Id, BTreeSet<Id>>,
    files: BTreeMap<Digest, Id>,
}

impl Notes {
    /// The lines of a commit's note, each once, in order.
    pub fn lines(&self, repo: &Repo, commit: Id) -> Result<BTreeSet<Vec<u8>>> {
        let mut lines = BTreeSet::new();
        for blob in self.notes.get(&commit).into_iter().flatten() {
            require_small_note(commit, repo.blob_size(*blob)?)?;
            repo.with_blob(*blob, |note| {
                let trimmed = note.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
                lines.extend(trimmed.filter(|line| !line.is_empty()).map(<[u8]>::to_vec));
            })?;
        }
        Ok(lines)
    }

    /// The commits that have a note.
    pub fn commits(&self) -> Vec<Id> {
        self.notes.keys().copied().collect()
    }

    /// Each stored file's name and blob.
    pub fn files(&self) -> impl Iterator<Item = (Digest, Id)> {
        self.files.iter().map(|(digest, blob)| (*digest, *blob))
    }

    /// What is stored under `digest`. The caller checks that it has that digest.
    pub fn file(&self, repo: &Repo, digest: Digest) -> Result<Option<Id>> {
        let Some(&blob) = self.files.get(&digest) else { return Ok(None) };
        if repo.blob_size(blob)? > MAX_BLOB_BYTES {
            let message = format!("the stored bundle `{FILES}/{digest}` is larger than {} MiB", MAX_BLOB_BYTES >> 20);
            let remedy = format!("no attester wrote it: move `{NOTES_REF}` back to before it, here and on the remote");
            return Err(Problem::new(message).remedy(remedy).into());
        }
        Ok(Some(blob))
    }

    /// Adds a line to the note of each of these commits.
    pub fn add_lines(&mut self, repo: &Repo, lines: Vec<(Id, String)>) -> Result<()> {
        let (commits, notes): (Vec<Id>, Vec<String>) = lines.into_iter().map(|(id, line)| (id, line + "\n")).unzip();
        commits.iter().zip(&notes).try_for_each(|(commit, note)| require_small_note(*commit, note.len()))?;
        for (commit, blob) in commits.into_iter().zip(repo.write_blobs(&notes)?) {
            self.notes.entry(commit).or_default().insert(blob);
        }
        Ok(())
    }

    pub fn add_file(&mut self, repo: &Repo, content: &[u8]) -> Result<()> {
        if content.len() > MAX_BLOB_BYTES {
            let problem = Problem::new(format!("an audit bundle would be larger than {} MiB", MAX_BLOB_BYTES >> 20));
            return Err(problem.remedy("keep fewer or shorter transcripts among the fixtures").into());
        }
        self.files.insert(Digest::of(&[content]), repo.write(ObjectType::Blob, content)?);
        Ok(())
    }

    /// Makes `lines` the whole note of `commit`. With none, it has no note.
    pub fn set_lines<'a>(&mut self, repo: &Repo, commit: Id, lines: impl IntoIterator<Item = &'a [u8]>) -> Result<()> {
        let note = Vec::from_iter(lines.into_iter().flat_map(|line| [line, b"\n"])).concat();
        require_small_note(commit, note.len())?;
        if note.is_empty() {
            self.notes.remove(&commit);
        } else {
            self.notes.insert(commit, [repo.write(ObjectType::Blob, &note)?].into());
        }
        Ok(())
    }

    pub fn remove_file(&mut self, digest: Digest) {
        self.files.remove(&digest);
    }

    /// Whether each file of `other` has one of its name here.
    pub(super) fn has_files_of(&self, other: &Self) -> bool {
        other.files.keys().all(|digest| self.files.contains_key(digest))
    }

    /// How many commits have a note here that differs from theirs in `earlier`.
    pub(super) fn changed_since(&self, earlier: &Self) -> usize {
        self.notes.iter().filter(|(commit, blobs)| earlier.notes.get(commit) != Some(blobs)).count()
    }

    /// Fails if anything here that `other` lacks is too large to read, so that it spreads no further.
    pub(super) fn require_small_beyond(&self, repo: &Repo, other: &Self) -> Result<()> {
        for (commit, blobs) in self.notes.iter().filter(|(commit, blobs)| other.notes.get(commit) != Some(blobs)) {
            blobs.iter().try_for_each(|blob| require_small_note(*commit, repo.blob_size(*blob)?))?;
        }
        let mut files = self.files.iter().filter(|(digest, blob)| other.files.get(digest) != Some(blob));
        files.try_for_each(|(digest, _)| self.file(repo, *digest).map(drop))
    }

    /// Adds everything in `other`, leaving one blob per note.
    fn unite(&mut self, repo: &Repo, other: &Self) -> Result<()> {
        for (commit, blobs) in &other.notes {
            self.notes.entry(*commit).or_default().extend(blobs);
        }
        let split: Vec<Id> = self.notes.iter().filter(|(_, blobs)| blobs.len() > 1).map(|(id, _)| *id).collect();
        for commit in split {
            let lines = self.lines(repo, commit)?;
            self.set_lines(repo, commit, lines.iter().map(Vec::as_slice))?;
        }
        for (digest, blob) in &other.files {
            let kept = self.files.entry(*digest).or_insert(*blob);
            // Of two files under one name, at most one is what the name says.
            if kept != blob && repo.with_blob(*blob, |content| Digest::of(&[content]))? == *digest {
                *kept = *blob;
            }
        }
        Ok(())
    }

    /// Writes the tree, fanned out by the first byte so that one more note rewrites little.
    fn write(&self, repo: &Repo) -> Result<Id> {
        let entry = |mode: &str, name: &str, id: &Id| [format!("{mode} {name}\0").as_bytes(), id.as_bytes()].concat();
        let mut directories = BTreeMap::<String, Vec<u8>>::new();
        for (commit, blob) in self.notes.iter().filter_map(|(commit, blobs)| Some((commit, blobs.first()?))) {
            let hex = commit.to_string();
            directories.entry(hex[..2].to_owned()).or_default().extend(entry("100644", &hex[2..], blob));
        }
        for (digest, blob) in &self.files {
            directories.entry(FILES.to_owned()).or_default().extend(entry("100644", &digest.to_string(), blob));
        }
        let mut root = Vec::new();
        for (name, tree) in &directories {
            root.extend(entry("40000", name, &repo.write(ObjectType::Tree, tree)?));
        }
        repo.write(ObjectType::Tree, &root)
    }
}

fn require_small_note(commit: Id, bytes: usize) -> Result<()> {
    if bytes <= MAX_NOTE_BYTES {
        return Ok(());
    }
    let commit = super::short(commit);
    let problem = Problem::new(format!("the note of {commit} is larger than {} MiB", MAX_NOTE_BYTES >> 20));
    let remedy = format!(
        "where it is, here or on the remote, run `git notes --ref trustline remove {commit}`; then attest again"
    );
    Err(problem.remedy(remedy).into())
}

impl Repo {
    /// The notes as they are now.
    pub fn notes(&self) -> Result<Notes> {
        self.notes_at(self.reference(NOTES_REF)?)
    }

    /// Adds to the notes. Nothing that another process writes meanwhile is lost.
    pub fn add_notes(&self, additions: &Notes) -> Result<()> {
        self.unite_notes(additions, None).map(drop)
    }

    pub(super) fn notes_at(&self, commit: Option<Id>) -> Result<Notes> {
        let mut found = Notes::default();
        let Some(commit) = commit else { return Ok(found) };
        Trees::new(self).diff(None, self.commit(commit)?.tree, &mut |path, file| {
            let Some(file) = file.filter(|file| !file.kind.is_link()) else { return };
            if let Some((FILES, name)) = path.split_once('/') {
                found.files.extend(name.parse().map(|digest| (digest, file.id)));
            } else if let Some(commit) = self.parse_id(path.replace('/', "").as_bytes()) {
                found.notes.entry(commit).or_default().insert(file.id);
            }
        })?;
        Ok(found)
    }

    /// Moves the ref, by compare-and-swap, to a commit that has `additions` too and descends from `theirs`.
    pub(super) fn unite_notes(&self, additions: &Notes, theirs: Option<Id>) -> Result<Option<Id>> {
        let turn = Turn::wait(self)?;
        let started = Instant::now();
        loop {
            let ours = self.reference(NOTES_REF)?;
            let Some(united) = self.united(ours, additions, theirs)?.filter(|id| Some(*id) != ours) else {
                return Ok(ours);
            };
            let moved = turn.moving_the_ref(|| match ours {
                Some(ours) => self.git.reference_matching(NOTES_REF, united, true, ours, "trustline"),
                None => self.git.reference(NOTES_REF, united, false, "trustline"),
            });
            match moved {
                Ok(_) => return Ok(Some(united)),
                Err(_) if started.elapsed() < PATIENCE => std::thread::sleep(Duration::from_millis(20)),
                Err(cause) => {
                    let remedy = match cause.code() {
                        git2::ErrorCode::Locked => {
                            "if no other Git process is running, delete the lock file and try again"
                        }
                        _ => UNWRITABLE,
                    };
                    return Err(failed(&format!("update `{NOTES_REF}`"))(cause).remedy(remedy).into());
                }
            }
        }
    }

    fn united(&self, ours: Option<Id>, additions: &Notes, theirs: Option<Id>) -> Result<Option<Id>> {
        let before = self.notes_at(ours)?;
        let mut after = before.clone();
        after.unite(self, additions)?;
        let parents = match (ours, theirs) {
            // With nothing of ours to add, follow the remote: a reader then never needs to push.
            (_, Some(_)) if after == *additions => return Ok(theirs),
            (Some(ours), Some(theirs)) if !self.contains(ours, theirs)? => vec![ours, theirs],
            _ if after == before => return Ok(ours),
            _ => ours.or(theirs).into_iter().collect(),
        };
        self.commit_notes(&after, &parents).map(Some)
    }

    /// Writes a commit that holds `notes`, and moves no ref.
    pub(super) fn commit_notes(&self, notes: &Notes, parents: &[Id]) -> Result<Id> {
        let parents: String = parents.iter().map(|parent| format!("parent {parent}\n")).collect();
        // The signatures inside say who wrote what, and CI often has no Git identity.
        let identity = format!("git trustline <> {} +0000", chrono::Utc::now().timestamp());
        let tree = notes.write(self)?;
        let commit = format!("tree {tree}\n{parents}author {identity}\ncommitter {identity}\n\nAdd attestations\n");
        self.write(ObjectType::Commit, commit.as_bytes())
    }

    /// Moves the ref from `old` to `new`. If another process has moved it since, it stays, so that nothing is lost.
    pub(super) fn replace_notes(&self, old: Id, new: Id) -> Result<()> {
        let turn = Turn::wait(self)?;
        if self.reference(NOTES_REF)? == Some(old) {
            let moved = turn.moving_the_ref(|| self.git.reference_matching(NOTES_REF, new, true, old, "trustline"));
            moved.map_err(failed(&format!("update `{NOTES_REF}`")))?;
        }
        Ok(())
    }
}

/// This process's turn to write notes. The system ends it when the process dies, unlike Git's lock files.
struct Turn(std::fs::File);

impl Turn {
    fn wait(repo: &Repo) -> Result<Self> {
        let path = repo.private_file("notes-turn");
        let unusable = |cause| Problem::io("lock", &path, &cause).remedy(UNWRITABLE);
        let file = std::fs::File::options().create(true).truncate(false).write(true).open(&path).map_err(unusable)?;
        file.lock().map_err(unusable)?;
        if file.metadata().map_err(unusable)?.len() > 0 {
            // The last writer died while moving the ref. A live process lets go of Git's lock within a moment.
            let locks = [format!("{NOTES_REF}.lock"), "reftable/tables.list.lock".to_owned()];
            for lock in locks.map(|name| repo.git.commondir().join(name)) {
                let made = || lock.metadata().and_then(|metadata| metadata.modified()).ok();
                let Some(first_seen) = made() else { continue };
                std::thread::sleep(Duration::from_secs(1));
                if made() == Some(first_seen) {
                    std::fs::remove_file(&lock).map_err(|cause| Problem::io("remove", &lock, &cause))?;
                }
            }
            file.set_len(0).map_err(unusable)?;
        }
        Ok(Self(file))
    }

    /// Leaves a mark for as long as `update` runs. Without the mark, only the recovery above is lost.
    fn moving_the_ref<T>(&self, update: impl FnOnce() -> T) -> T {
        let _ = (&self.0).write_all(b"moving");
        let result = update();
        let _ = self.0.set_len(0);
        result
    }
}
