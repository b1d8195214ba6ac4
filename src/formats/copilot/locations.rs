//! Further folders from which VS Code's settings have it load hooks, skills, agents and plugins.

use super::{AGENT, HOOKS, SKILL};
use crate::formats::tree::{Kind, Node};
use crate::formats::{FindIncluded, Format, Included, agent, by_path, definition};

/// How a file in such a folder is watched, if it is: by its format, or else as an artifact.
type Sort = fn(&str) -> Option<Option<&'static Format>>;

const KEYS: [(&str, Sort); 5] = [
    ("chat.agentFilesLocations", |file| definition::is_markdown(file).then_some(Some(&AGENT))),
    ("chat.agentSkillsLocations", |file| agent::ends_in(file, &["SKILL.md"]).then_some(Some(&SKILL))),
    ("chat.hookFilesLocations", |file| file.ends_with(".json").then_some(Some(&HOOKS))),
    ("chat.pluginLocations", in_plugin),
    ("chat.plugins.paths", in_plugin),
];

fn in_plugin(file: &str) -> Option<Option<&'static Format>> {
    match file {
        _ if agent::ends_in(file, &["SKILL.md"]) => Some(Some(&SKILL)),
        _ if agent::ends_in(file, &["hooks.json"]) => Some(Some(&HOOKS)),
        _ if definition::is_markdown(file) && agent::beneath(file, &["agents"]).is_some() => Some(Some(&AGENT)),
        _ => agent::ends_in(file, &["plugin.json", "mcp.json", "lsp.json"]).then_some(None),
    }
}

/// What the settings in `root` include, for a workspace at `project`.
pub fn includes(root: &Node<'_>, project: &str) -> Vec<FindIncluded> {
    let mut found: Vec<FindIncluded> = Vec::new();
    for (key, sort) in KEYS {
        let places = root.get(key).map(agent::entries).unwrap_or_default();
        let turned_on = places.into_iter().filter(|place| !matches!(place.value.kind, Kind::Bool(false)));
        for folder in turned_on.filter_map(|place| agent::in_repository(project, before_glob(&place.key))) {
            found.push(Box::new(move |repository| {
                // A file at its usual path is watched already, by the reader that knows it best.
                let has_no_reader = |file: &String| by_path(file).is_none_or(|format| format.name == "artifact");
                let files = repository.paths(&folder)?.into_iter().filter(has_no_reader);
                Ok(files.filter_map(|path| Some(Included { format: sort(&path)?, path })).collect())
            }));
        }
    }
    found
}

/// The folder that holds all that a path with wildcards could name.
fn before_glob(path: &str) -> &str {
    let Some(first) = path.find(['*', '?', '{', '[']) else { return path };
    path[..first].rsplit_once('/').map_or(".", |(folder, _)| folder)
}
