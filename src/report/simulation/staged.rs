//! Files that are written with no name, and put into their directory only once all of them are whole.
//!
//! So a run that is killed leaves nothing. If it is killed just as the files get their names, the next run clears up.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek as _, Write as _};
use std::path::{Path, PathBuf};

use crate::problem::{Problem, Result};
use crate::scratch::Scratch;

/// The directory that the files go to. They are written on its file system, so that moving them needs no space.
pub(super) struct Staging {
    directory: Created,
}

/// A directory, and the outermost one that was created to make it. Those go again if they stay empty.
struct Created {
    path: PathBuf,
    outermost: Option<PathBuf>,
}

pub(super) struct Staged {
    file: BufWriter<File>,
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
        fs::create_dir_all(directory).map_err(unwritable(directory))?;
        Ok(Self { directory: created })
    }

    pub fn file(&self, name: &str) -> Result<Staged> {
        let destination = self.directory.path.join(name);
        let file = tempfile::tempfile_in(&self.directory.path).map_err(unwritable(&destination))?;
        Ok(Staged { file: BufWriter::with_capacity(1 << 18, file), destination })
    }

    /// The files are not synced to the disk: a simulation can be run again, and is often large.
    pub fn commit<const N: usize>(self, files: [Staged; N]) -> Result<()> {
        let directory = &self.directory.path;
        let scratch = Scratch::new_in(directory, ".unfinished-").map_err(unwritable(directory))?;
        let mut named = Vec::new();
        for Staged { mut file, destination } in files {
            let aside = scratch.path().join(named.len().to_string());
            file.flush().and_then(|()| give_name(file.get_mut(), &aside)).map_err(unwritable(&destination))?;
            named.push((aside, destination));
        }
        for (aside, destination) in named {
            fs::rename(aside, &destination).map_err(unwritable(&destination))?;
        }
        Ok(())
    }
}

/// Linux can link a file that has no name. Elsewhere it is copied.
fn give_name(file: &mut File, path: &Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use nix::fcntl::{AT_FDCWD, AtFlags};
        let unnamed = PathBuf::from(format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file)));
        if nix::unistd::linkat(AT_FDCWD, unnamed.as_path(), AT_FDCWD, path, AtFlags::AT_SYMLINK_FOLLOW).is_ok() {
            return Ok(());
        }
    }
    file.rewind()?;
    io::copy(file, &mut File::create(path)?).map(drop)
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
