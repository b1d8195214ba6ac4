//! What a reader makes of a file.

use std::sync::{LazyLock, OnceLock};

use serde_json::Value;

use super::Format;
use crate::canonical::Digest;
use crate::policy::{Call, Policy};
use crate::problem::Problem;

type Declared = LazyLock<Value, Box<dyn FnOnce() -> Value + Send>>;

/// A file's meaning, as its reader hands it over.
pub struct Content {
    pub policy: Policy,
    pub settings: Vec<Setting>,
    pub notes: Vec<Note>,
    pub dropped: Option<Problem>,
    declared: Declared,
}

impl Content {
    /// `declared` gives what the digest covers: all that the file says, and nothing of its layout.
    /// It is called only if a digest is wanted.
    pub fn new(policy: Policy, declared: impl FnOnce() -> Value + Send + 'static) -> Self {
        Self {
            policy,
            settings: Vec::new(),
            notes: Vec::new(),
            dropped: None,
            declared: LazyLock::new(Box::new(declared)),
        }
    }
}

/// A file, read.
pub struct Document {
    pub path: String,
    pub format: &'static Format,
    pub policy: Policy,
    /// What the file says that is not a decision.
    pub settings: Vec<Setting>,
    /// What the reader noticed, for `lint`.
    pub notes: Vec<Note>,
    /// Why the file's vendor would refuse it. It then counts as absent.
    pub dropped: Option<Problem>,
    declared: Declared,
    digest: OnceLock<Digest>,
}

impl Document {
    pub(super) fn new(path: &str, format: &'static Format, content: Content) -> Self {
        let Content { policy, settings, notes, dropped, declared } = content;
        Self { path: path.to_owned(), format, policy, settings, notes, dropped, declared, digest: OnceLock::new() }
    }

    /// Stands for a file that is not there: what its consumer does without it.
    pub fn absent(path: &str, format: &'static Format) -> Self {
        Self::new(path, format, (format.absent)(path))
    }

    /// Whether `name` is the policy's name, its path, or its path within `.trustline/policies/`.
    pub fn is_called(&self, name: &str) -> bool {
        let name = name.trim_start_matches("./");
        name == self.policy.name || name == self.path || Some(name) == self.path.strip_prefix(".trustline/policies/")
    }

    /// The file's data, with no default filled in.
    pub fn declared(&self) -> &Value {
        &self.declared
    }

    /// Layout, comments, line ends and TOML or JSON spelling do not change it.
    pub fn digest(&self) -> Digest {
        *self.digest.get_or_init(|| Digest::tagged(self.format.digest_tag, self.declared()))
    }
}

impl std::fmt::Debug for Document {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({})", self.path, self.format.name)
    }
}

/// Something in a file that matters, but is not a decision on a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    /// What a reviewer would call it, such as "MCP server `docs`".
    pub name: String,
    pub kind: SettingKind,
    /// All that it says. It may hold secrets.
    pub value: Value,
    pub line: u32,
    /// Paths from the top of the repository that it may name. Those that exist are artifacts.
    pub files: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum SettingKind {
    /// Runs a program or opens a connection. Adding or changing it widens, and removing it narrows.
    Program,
    /// Runs a program that may be what stops a call. Any change widens.
    Hook,
    /// Outside the model. Any change is unproven.
    Unmodelled,
}

/// Something in a file that does less, or more, than it seems to.
#[derive(Clone, Debug)]
pub struct Note {
    /// A stable lint code.
    pub code: &'static str,
    pub line: u32,
    pub message: String,
    pub remedy: Option<String>,
    /// A call that shows it.
    pub example: Option<Call>,
}
