//! The lists in `facts.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::formats::agent::Shape;

pub static FACTS: LazyLock<Facts> = LazyLock::new(|| toml::from_str(include_str!("facts.toml")).unwrap_or_default());

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Facts {
    pub version: String,
    pub largest_file: usize,
    pub system_directories: Vec<String>,
    pub approved_sites: Vec<String>,
    pub tools: ToolNames,
    pub inputs: BTreeMap<String, Vec<String>>,
    pub protected: ProtectedPaths,
    pub own_files: OwnFiles,
    pub keys: Keys,
    pub shape: Shape,
    pub guarding_hook: Shape,
    pub digested_shape: Shape,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolNames {
    pub unasked: Vec<String>,
    pub gone: Vec<String>,
    others: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProtectedPaths {
    pub directories: Vec<String>,
    pub files: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnFiles {
    pub read: Vec<String>,
    pub edit: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Keys {
    pub harmless: Vec<String>,
    pub helpers: Vec<String>,
    pub tuning_variables: Vec<String>,
    pub guarding_events: Vec<String>,
}

impl ToolNames {
    /// The built-in tools, past and present.
    pub fn all(&self) -> impl Iterator<Item = &str> + Clone {
        self.unasked.iter().chain(&self.gone).chain(&self.others).map(String::as_str)
    }
}

pub fn lists(names: &[String], name: &str) -> bool {
    names.iter().any(|listed| listed == name)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_facts_load() {
        toml::from_str::<super::Facts>(include_str!("facts.toml")).unwrap();
    }
}
