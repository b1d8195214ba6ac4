//! Files that are written aside, and moved into their directory only once all of them are whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write as _};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::problem::{Problem, Result};

/// A scratch directory inside the real one, so that moving a file there cannot run out of space.
pub(super) struct Staging {
    scratch: TempDir,
    directory: Created,
}

/// A directory, and the outermost one that was created to make it. Those go again if they stay empty.
struct Created {
    path: PathBuf,
    outermost: Option<PathBuf>,
}

pub(super) struct Staged {
    file: BufWriter<File>,
    aside: PathBuf,
    destination: PathBuf,
}

fn unwritable(path: &Path) -> impl Fn(io::Error) -> Problem {
    move |cause| Problem::io("write", path, &cause).remedy("free some space, or choose another directory with `--out`")
}

impl Staging {
    pub fn new(directory: &Path, names: &[&str]) -> Result<Self> {
        if let Some(taken) = names.iter().map(|name| directory.join(name)).find(|path| path.is_dir()) {
            return Err(unwritable(&taken)(io::ErrorKind::IsADirectory.into()).into());
        }
        let missing = directory.ancestors().take_while(|path| !path.as_os_str().is_empty() && !path.exists());
        let created = Created { path: directory.to_owned(), outermost: missing.last().map(Path::to_owned) };
        let scratch = fs::create_dir_all(directory).and_then(|()| TempDir::with_prefix_in(".unfinished-", directory));
        Ok(Self { scratch: scratch.map_err(unwritable(directory))?, directory: created })
    }

    pub fn file(&self, name: &str) -> Result<Staged> {
        let (aside, destination) = (self.scratch.path().join(name), self.directory.path.join(name));
        let file = File::create(&aside).map_err(unwritable(&destination))?;
        Ok(Staged { file: BufWriter::with_capacity(1 << 18, file), aside, destination })
    }

    /// The files are not synced to the disk: a simulation can be run again, and is often large.
    pub fn commit<const N: usize>(self, mut files: [Staged; N]) -> Result<()> {
        for staged in &mut files {
            staged.file.flush().map_err(unwritable(&staged.destination))?;
        }
        for Staged { file, aside, destination } in files {
            drop(file);
            fs::rename(aside, &destination).map_err(unwritable(&destination))?;
        }
        Ok(())
    }
}

impl Staged {
    pub fn write(&mut self, text: &str) -> Result<()> {
        Ok(self.file.write_all(text.as_bytes()).map_err(unwritable(&self.destination))?)
    }
}

impl Drop for Created {
    fn drop(&mut self) {
        let Some(outermost) = &self.outermost else { return };
        for path in self.path.ancestors().take_while(|path| path.starts_with(outermost)) {
            // This fails, as it should, once the files are there.
            let _ = fs::remove_dir(path);
        }
    }
}
