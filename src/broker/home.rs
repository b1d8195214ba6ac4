//! The broker's own directory, outside the repository and closed to other users.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use crate::canonical::Digest;
use crate::problem::{Problem, Result};

/// Where the broker keeps its memory, settings, grants and logs.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

/// The top of the repository around the working directory.
///
/// Git is not asked: its answer depends on `core.worktree`, which an agent can edit.
pub fn project() -> Result<PathBuf> {
    let here = std::env::current_dir().map_err(|cause| Problem::io("read", Path::new("."), &cause))?;
    let top = here.ancestors().find(|directory| directory.join(".git").exists());
    let outside = || Problem::new("this is not a Git repository").remedy("run this in the project's working tree");
    Ok(top.ok_or_else(outside)?.to_owned())
}

impl Home {
    /// Opens `directory`, or else the usual one for the project here, and creates it if need be.
    pub fn open(directory: Option<&Path>) -> Result<Self> {
        let directory = directory.map_or_else(usual_directory, |directory| Ok(directory.to_owned()))?;
        let unusable =
            |cause| Problem::io("use", &directory, &cause).remedy("name another directory with `--state-dir`");
        let absolute = std::path::absolute(&directory).map_err(unusable)?;
        let existing = absolute.ancestors().find_map(|path| path.canonicalize().ok()).unwrap_or_default();
        if project().is_ok_and(|project| project.canonicalize().is_ok_and(|project| existing.starts_with(project))) {
            let problem =
                Problem::new(format!("`{}` is inside the repository, where an agent can edit it", directory.display()));
            return Err(problem.remedy("name a directory outside it with `--state-dir`").into());
        }
        create_private(&absolute).map_err(unusable)?;
        require_closed(&absolute, 0o022, "others can write to", "700")?;
        Ok(Self(absolute))
    }

    pub(super) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.join(name)
    }

    /// A directory inside, created if need be.
    pub(super) fn folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.path(name);
        create_private(&folder).map_err(|cause| Problem::io("create", &folder, &cause))?;
        Ok(folder)
    }

    /// Waits until no other broker holds the lock, and holds it while the file lives.
    pub(super) fn lock(&self) -> Result<File> {
        locked(&self.path("lock"))
    }
}

/// The file at `path`, created if need be, and locked for as long as it is open.
pub(super) fn locked(path: &Path) -> Result<File> {
    let locked = private_file().create(true).open(path).and_then(|file| file.lock().map(|()| file));
    Ok(locked.map_err(|cause| Problem::io("lock", path, &cause))?)
}

fn usual_directory() -> Result<PathBuf> {
    let set = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let base = set("XDG_STATE_HOME").or_else(|| std::env::home_dir().map(|home| home.join(".local").join("state")));
    let base = base.ok_or_else(|| Problem::new("there is no home directory").remedy("name one with `--state-dir`"))?;
    let project = project()?;
    let name = project.file_name().unwrap_or_default().to_string_lossy();
    Ok(base.join("trustline").join(format!("{name}-{}", Digest::of(&[project.as_os_str().as_encoded_bytes()]).short())))
}

/// The content of a file that may not exist.
pub(super) fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        read => Ok(Some(read.map_err(|cause| Problem::io("read", path, &cause))?)),
    }
}

/// Replaces a file whole, with one that only its owner can read.
pub(super) fn write(path: &Path, content: &str) -> Result<()> {
    let replace = || {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
        file.write_all(content.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(io::Error::from)
    };
    Ok(replace().map_err(|cause| Problem::io("write", path, &cause).remedy("free some space"))?)
}

/// Options for writing a file that only its owner can read.
pub(super) fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

fn create_private(directory: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(directory)
}

/// Refuses a path that has any of the permission bits in `open`, or that belongs to another user.
#[cfg(unix)]
pub(super) fn require_closed(path: &Path, open: u32, fault: &str, mode: &str) -> Result<()> {
    use std::os::unix::fs::MetadataExt as _;

    let (metadata, shown) = (fs::metadata(path).map_err(|cause| Problem::io("read", path, &cause))?, path.display());
    if metadata.uid() != nix::unistd::geteuid().as_raw() {
        let problem = Problem::new(format!("`{shown}` belongs to another user"));
        return Err(problem.remedy("run this as the user that the broker runs as").into());
    }
    if metadata.mode() & open != 0 {
        return Err(Problem::new(format!("{fault} `{shown}`")).remedy(format!("run `chmod {mode} {shown}`")).into());
    }
    Ok(())
}

/// Elsewhere, access lists decide, and a user's profile is closed to others by default.
#[cfg(not(unix))]
pub(super) fn require_closed(_: &Path, _: u32, _: &str, _: &str) -> Result<()> {
    Ok(())
}

/// The `*.json` files in `folder`, in order of name.
pub(super) fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.map_err(|cause| Problem::io("read", folder, &cause))?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
    files.sort();
    Ok(files)
}

/// Whether `path` lies in the `project`: by its name, as a link out of a virtual environment is, or by where its links lead.
pub(super) fn is_within(path: &Path, project: &Path) -> bool {
    let real = project.canonicalize().unwrap_or_else(|_| project.to_owned());
    let leads_inside = |path: &Path| path.canonicalize().is_ok_and(|path| path.starts_with(&real));
    leads_inside(path) || path.parent().is_some_and(leads_inside) || path.starts_with(project)
}
