//! Workflows that start an agent through a reusable workflow or a composite action of this repository.
//!
//! The caller sets the triggers, the token and the secrets, so it is watched for the sake of what it calls.

use serde_json::Value;

use super::place::{Place, entries, text_of};
use crate::formats::SettingKind::{Extension, Grant};
use crate::formats::agent::Collector;
use crate::formats::tree::Node;
use crate::formats::{FindIncluded, Format, Included};

pub static FORMAT: Format = Format {
    name: "workflow-caller",
    is_at: |_| false,
    digest_tag: "trustline.workflow-caller-digest/v1",
    read: |input| super::read(input, true),
    ..super::FORMAT
};

/// Finds the workflows that name the file at `path`, or the directory of the action there.
pub fn of(path: &str) -> FindIncluded {
    let own = path.to_owned();
    let name = format!("./{}", path.rsplit_once("/action.").map_or(path, |(directory, _)| directory));
    Box::new(move |repository| {
        let mut found = Vec::new();
        for path in
            repository.paths(super::DIRECTORY)?.into_iter().filter(|path| *path != own && super::is_workflow(path))
        {
            if String::from_utf8_lossy(&repository.bytes(&path)?.unwrap_or_default()).contains(&name) {
                found.push(Included { path, format: Some(&FORMAT) });
            }
        }
        Ok(found)
    })
}

/// What a step or a job calls, if that lies in this repository.
pub fn called_by<'t>(step: &'t Node<'t>) -> Option<&'t Node<'t>> {
    step.get("uses").filter(|uses| uses.as_text().is_some_and(|path| path.starts_with("./.github/")))
}

/// Adds what the call hands on. We cannot tell what becomes of an input, except by its name.
pub fn read(collector: &mut Collector, place: Place<'_>) {
    let is_prose = |name: &str| ["context", "model", "prompt"].iter().any(|ending| name.ends_with(ending));
    for input in entries(place.step.get("with")).into_iter().filter(|input| !is_prose(&input.key)) {
        let text = place.resolve(&text_of(&input.value));
        let sources = place.sources(&text);
        let value =
            if sources.is_empty() { text.into() } else { Value::from_iter([Value::from(text), sources.into()]) };
        collector.add(collector.setting(Extension, &["with", &input.key], input.span).called("input").saying(value));
    }
    if let Some(all) = place.step.get("secrets").filter(|secrets| secrets.as_text().is_some()) {
        collector.add(collector.setting(Grant, &["secrets"], all.span).labelled("every secret of the repository"));
    }
    place.read_bounds(collector);
}
