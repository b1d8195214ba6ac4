//! What a file outside `.trustline/` is under `trustline.trust/v2`, going by its path alone.

use std::sync::LazyLock;

use serde::Deserialize;

use super::folding::folded;
use crate::formats;
use crate::review::layout::{Place, is_inert};

static KNOWN: LazyLock<Knowledge> = LazyLock::new(|| toml::from_str(include_str!("places.toml")).unwrap_or_default());

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct Knowledge {
    agent_directories: Vec<String>,
    shared_directories: Vec<String>,
    skill_directories: Vec<String>,
    harmless_endings: Vec<String>,
}

pub fn place(path: &str) -> Option<Place> {
    let own = as_written(path);
    if matches!(own, Some(Place::Policy(_) | Place::Artifact))
        || path.is_ascii() && !path.contains(' ') && !has_final_dot(path)
    {
        return own;
    }
    // macOS or Windows may take the name for one that an agent loads. We cannot tell which file would win.
    match as_written(&folded(path)) {
        Some(Place::Policy(_) | Place::Artifact) => Some(Place::Artifact),
        other => own.or(other),
    }
}

fn has_final_dot(path: &str) -> bool {
    path.ends_with('.') || path.contains("./")
}

fn as_written(path: &str) -> Option<Place> {
    if let Some(format) = formats::by_path(path) {
        return Some(Place::Policy(format));
    }
    // Every name below starts with a dot, and this is asked of every path of every commit.
    let mut names = path.split('/').skip_while(|name| !name.starts_with('.')).peekable();
    names.peek()?;
    if formats::ends_in(path, &[".gitattributes"]) {
        return Some(Place::Attributes);
    }
    let is_among = |name: &str, known: &[String]| known.iter().any(|known| known.eq_ignore_ascii_case(name));
    let mut within = names.clone().skip_while(|name| !is_among(name, &KNOWN.agent_directories));
    if within.next().is_none() {
        return names.any(|name| is_among(name, &KNOWN.shared_directories)).then_some(Place::AgentDirectory);
    }
    let is_in_skill = within.clone().next().is_some_and(|name| is_among(name, &KNOWN.skill_directories));
    let is_prose = path.rsplit_once('.').is_some_and(|(_, ending)| is_among(ending, &KNOWN.harmless_endings));
    let is_harmless = is_in_skill || is_prose || is_inert(path) || within.next().is_none();
    Some(if is_harmless { Place::AgentDirectory } else { Place::Artifact })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_knowledge_loads() {
        toml::from_str::<super::Knowledge>(include_str!("places.toml")).unwrap();
    }
}
