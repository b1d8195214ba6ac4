//! What a file says besides decisions: the programs that it starts, and the switches that it sets.

use std::fmt;

use serde_json::Value;

use crate::location::Location;

/// Something in a file that matters, but is not a decision on a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    pub key: SettingKey,
    /// What a reviewer would call it, such as "MCP server `docs`".
    pub label: String,
    pub kind: SettingKind,
    /// All that it says. It may hold secrets.
    pub value: Value,
    pub location: Location,
    /// Paths from the top of the repository that it may name. Those that exist are artifacts.
    pub files: Vec<String>,
}

/// Which setting this is, as the names that lead to it in its file: `mcpServers`, then `docs`.
///
/// Two settings with one key are two versions of the same thing, whatever their labels say.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SettingKey(Vec<String>);

impl SettingKey {
    pub fn new(names: &[&str]) -> Self {
        Self(names.iter().map(|name| (*name).to_owned()).collect())
    }

    /// The innermost name.
    pub fn last(&self) -> &str {
        self.0.last().map_or("", String::as_str)
    }
}

impl fmt::Display for SettingKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("."))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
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

impl Setting {
    /// A setting that says nothing but that it is there. Its label is its key, until it is given another.
    pub fn new(kind: SettingKind, names: &[&str], location: Location) -> Self {
        let key = SettingKey::new(names);
        Self { label: format!("setting `{key}`"), key, kind, value: Value::Null, location, files: Vec::new() }
    }

    /// Labels it with `noun` and its innermost name.
    #[must_use]
    pub fn called(self, noun: &str) -> Self {
        Self { label: format!("{noun} `{}`", self.key.last()), ..self }
    }

    #[must_use]
    pub fn labelled(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), ..self }
    }

    #[must_use]
    pub fn saying(self, value: impl Into<Value>) -> Self {
        Self { value: value.into(), ..self }
    }
}
