//! The artifacts under `trustline.trust/v1`. This is frozen.

use std::collections::BTreeSet;

use crate::problem::Result;
use crate::review::State;
use crate::review::layout::is_in_allowlist;
use crate::review::source::{FileSource, Files};

pub fn artifacts(state: &mut State, source: &mut FileSource<'_, '_>) -> Result<Files> {
    let programs = state.policies.values().flat_map(|policy| policy.named_files());
    let named: BTreeSet<String> = programs.cloned().chain(words_of_servers(state)).collect();
    let mut artifacts = Files::new();
    for path in &named {
        state.named.add_file(path);
        artifacts.extend(source.file(path)?);
    }
    for listed in state.settings.clone().iter().flat_map(|settings| &settings.artifacts) {
        artifacts.extend(state.listed(source, listed)?.into_iter().filter(|(path, _)| !is_in_allowlist(path)));
    }
    Ok(artifacts)
}

/// Any word of a registered server's command may be a file of the repository, or an option with one as its value.
pub fn words_of_servers(state: &State) -> impl Iterator<Item = String> {
    let words = state.servers.values().flat_map(|server| &server.command);
    let words = words.flat_map(|word| [word.as_str()].into_iter().chain(word.split_once('=').map(|(_, file)| file)));
    let paths = words.map(|word| word.split('/').filter(|name| *name != ".").collect::<Vec<_>>().join("/"));
    paths.filter(|path| !path.is_empty())
}
