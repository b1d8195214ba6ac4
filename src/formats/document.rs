//! What a reader makes of a file.

use std::sync::{Arc, LazyLock, OnceLock};

use serde_json::Value;

use super::Format;
use super::agent::{self, ShellRules};
use crate::canonical::Digest;
use crate::policy::{Call, Labels, Policy, Rule};
use crate::problem::{Problem, Result};

type Declared = LazyLock<Value, Box<dyn FnOnce() -> Value + Send>>;

/// A file's meaning, as its reader hands it over.
pub struct Content {
    pub policy: Policy,
    pub settings: Vec<Setting>,
    pub notes: Vec<Note>,
    pub dropped: Option<Problem>,
    pub pooled: Vec<Pooled>,
    pub overridden: Option<Policy>,
    pub merged: Vec<Setting>,
    pub(super) shell: ShellRules,
    declared: Declared,
}

impl Content {
    /// `declared` gives what the digest covers: all that the file says, and nothing of its layout.
    /// It is called only if a digest is wanted.
    pub fn new(policy: Policy, declared: impl FnOnce() -> Value + Send + 'static) -> Self {
        let (settings, notes, dropped, pooled, overridden, merged, shell) = Default::default();
        Self {
            policy,
            settings,
            notes,
            dropped,
            pooled,
            overridden,
            merged,
            shell,
            declared: LazyLock::new(Box::new(declared)),
        }
    }
}

/// A file, read.
pub struct Document {
    /// As it was given to the reader.
    pub path: String,
    #[doc(hidden)]
    pub format: &'static Format,
    /// The decisions that it gives.
    pub policy: Policy,
    /// What the file says that is not a decision.
    #[doc(hidden)]
    pub settings: Vec<Setting>,
    /// Why the file's vendor would refuse it. It then counts as absent.
    pub dropped: Option<Problem>,
    /// The rules that also bear on what the agent's other files allow.
    pub(crate) pooled: Vec<Pooled>,
    /// What is left of the policy if another file turns its mode and sandbox off. `None` if it has neither.
    pub(crate) overridden: Option<Policy>,
    /// The parts that override, or are overridden by, the parts of the same name in a neighbouring file.
    pub(crate) merged: Vec<Setting>,
    noticed: Vec<Note>,
    shell: ShellRules,
    notes: OnceLock<Vec<Note>>,
    declared: Declared,
    digest: OnceLock<Digest>,
}

impl Document {
    pub(super) fn new(path: &str, format: &'static Format, content: Content) -> Self {
        let Content { policy, settings, notes: noticed, dropped, pooled, overridden, merged, shell, declared } =
            content;
        let (path, notes, digest) = (path.to_owned(), OnceLock::new(), OnceLock::new());
        Self {
            path,
            format,
            policy,
            settings,
            dropped,
            pooled,
            overridden,
            merged,
            noticed,
            shell,
            notes,
            declared,
            digest,
        }
    }

    /// Reads an agent's own file if `path` is a usual one for it, and else a Trustline policy.
    ///
    /// `path` is only a name, with `/` between its segments. An error lists every problem in the file.
    /// With no registry to go by, every tool's label counts as unknown.
    pub fn read(path: &str, bytes: &[u8]) -> Result<Self> {
        super::load(path, bytes, super::by_path(path).unwrap_or(&super::TRUSTLINE), &Labels::new())
    }

    /// Stands for a file that is not there: what its consumer does without it.
    #[doc(hidden)]
    pub fn absent(path: &str, format: &'static Format) -> Self {
        Self::new(path, format, (format.absent)(path))
    }

    /// Whether `name` is the policy's name, its path, or its path within `.trustline/policies/`.
    pub(crate) fn is_called(&self, name: &str) -> bool {
        self.names().any(|own| own == Self::plain_name(name))
    }

    /// What [`Self::is_called`] accepts, each as a [`Self::plain_name`].
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        [&*self.policy.name, &self.path].into_iter().chain(self.path.strip_prefix(".trustline/policies/"))
    }

    pub(crate) fn plain_name(name: &str) -> &str {
        name.trim_start_matches("./")
    }

    /// What does less, or more, than it seems to, in the order of the file. Worked out on first use.
    #[doc(hidden)]
    pub fn notes(&self) -> &[Note] {
        self.notes.get_or_init(|| {
            let mut notes = [self.noticed.clone(), self.shell.advise(&self.policy)].concat();
            notes.sort_by_key(|note| note.line);
            notes
        })
    }

    /// Whether one run of the agent may read both files: one's project directory holds the other's.
    pub(crate) fn is_neighbour_of(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|document| agent::project_of(&document.path));
        self.format.name == other.format.name
            && self.path != other.path
            && (own.starts_with(others) || others.starts_with(own))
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
    /// Changes what programs do, and may be what holds one back: a plugin or an environment variable.
    /// Adding or changing it widens, and removing it is unproven.
    Extension,
    /// Permits something that no call shows. Adding or changing it widens, and removing it narrows.
    Grant,
    /// Forbids something that no call shows. Adding it narrows, and changing or removing it widens.
    Safeguard,
    /// Outside the model. Any change is unproven.
    Unmodelled,
}

/// A rule that the agent pools with those of its other files, the user's own included.
///
/// An `ask` that only repeats the default decides nothing in its own file, yet it beats an allow in another.
/// One that allows stands for what other settings build on, such as a further working directory.
#[derive(Clone, Debug)]
pub struct Pooled {
    /// What a reviewer would call it, such as "ask rule".
    pub noun: &'static str,
    pub rule: Rule,
}

/// Something in a file that does less, or more, than it seems to.
#[derive(Clone, Debug)]
pub struct Note {
    /// A stable lint code.
    pub code: &'static str,
    pub line: u32,
    /// The id of the rule that it is about.
    pub rule: Option<Arc<str>>,
    pub message: String,
    pub remedy: Option<String>,
    /// A call that shows it.
    pub example: Option<Call>,
}

impl Note {
    pub(super) fn new(code: &'static str, line: u32, message: String, remedy: impl Into<String>) -> Self {
        Self { code, line, rule: None, message, remedy: Some(remedy.into()), example: None }
    }
}
