//! Files that an agent loads only because another file says so, such as those of a plugin that the settings enable.

use super::Format;
use crate::problem::Result;

/// The files of one commit, or of the working tree. Paths start at its top, and links are followed.
pub trait Repository {
    /// The file at `path`, or all the files beneath it.
    fn paths(&mut self, path: &str) -> Result<Vec<String>>;

    /// `None` if there is no such file.
    fn bytes(&mut self, path: &str) -> Result<Option<Vec<u8>>>;
}

/// Looks up what a file includes. It may depend on nothing but that file and what it asks of the repository.
pub type FindIncluded = Box<dyn Fn(&mut dyn Repository) -> Result<Vec<Included>> + Send + Sync>;

/// A file that is watched for the sake of the one that includes it, and that belongs to that one's project.
pub struct Included {
    pub path: String,
    /// `None` for a file that we do not read, which is then an artifact.
    pub format: Option<&'static Format>,
}
