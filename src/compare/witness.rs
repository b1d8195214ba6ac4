//! From a model to a call that a person can read and replay.

use serde_json::{Map, Value};

use super::solver::Model;
use super::values::Written;
use crate::policy::{Argument, Call, Directories, View, path};

/// Alternatives to write a model of examples as a call. They differ only where one argument is inside another.
pub fn calls(model: &Model) -> impl Iterator<Item = Call> {
    let mut entries: Vec<(&Argument, &Written)> =
        model.0.iter().map(|(argument, candidate)| (argument, &candidate.written)).collect();
    entries.sort_by_key(|(argument, _)| argument.usual_name());
    let nested = entries.iter().any(|(argument, _)| argument.usual_name().contains('.'));
    [Nesting::Lists, Nesting::Repeated, Nesting::Objects].into_iter().take(if nested { 3 } else { 1 }).map(
        move |nesting| {
            let (mut tool, mut arguments) = (String::new(), Value::Object(Map::new()));
            for (argument, written) in &entries {
                let name = argument.usual_name();
                match written {
                    Written::Value(Value::String(name)) if argument.is_tool() => tool.clone_from(name),
                    Written::Value(value) => insert(&mut arguments, name, value, nesting),
                    Written::Twin => insert(&mut arguments, &twin(name), &"x".into(), nesting),
                    Written::Absent => {}
                }
            }
            Call { tool, arguments: arguments.as_object_mut().map(std::mem::take).unwrap_or_default() }
        },
    )
}

/// How to write a numeric key.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Nesting {
    /// As an index, with null or the parent's own value in the gaps.
    Lists,
    /// As an index, with the parent's own value at the end too.
    Repeated,
    Objects,
}

/// A name that puts `name` out of reach: itself in another case or, if it has no letters, its parent.
fn twin(name: &str) -> String {
    let (parents, key) = name.split_at(name.rfind('.').map_or(0, |dot| dot + 1));
    let twin = [key.to_uppercase(), key.to_lowercase()].into_iter().find(|twin| twin != key);
    twin.map_or_else(|| parents.trim_end_matches('.').to_owned(), |twin| format!("{parents}{twin}"))
}

fn insert(parent: &mut Value, name: &str, value: &Value, nesting: Nesting) {
    let (key, rest) = name.split_once('.').unwrap_or((name, ""));
    let index =
        key.parse().ok().filter(|index: &usize| *index < 100 && nesting != Nesting::Objects && !parent.is_object());
    match (index, &mut *parent) {
        (Some(index), Value::Array(items)) => items.resize(items.len().max(index + 1), Value::Null),
        (Some(index), own) => {
            let length = index + 1 + usize::from(nesting == Nesting::Repeated);
            *own = Value::Array(vec![own.clone(); length]);
            own[index] = Value::Null;
        }
        (None, own @ Value::Null) => *own = Value::Object(Map::new()),
        (None, _) => {}
    }
    let slot = match (parent, index) {
        (Value::Array(items), Some(index)) => &mut items[index],
        (Value::Object(object), _) => object.entry(key).or_insert(Value::Null),
        _ => return,
    };
    if rest.is_empty() { slot.clone_from(value) } else { insert(slot, rest, value, nesting) }
}

/// Project directories and homes, other than the default ones, under which a sketch might come true.
pub fn directories(model: &Model) -> Vec<Directories> {
    const ELSEWHERE: [&str; 2] = ["/elsewhere/project", "/elsewhere/home"];
    let views = model
        .0
        .iter()
        .flat_map(|(_, candidate)| [View::Path, View::FoldedPath].map(|view| candidate.reading.view(view)))
        .flatten();
    let marked: Vec<[Option<String>; 2]> = views.map(path::marked_directories).collect();
    let usual = [Directories::DEFAULT_ROOT, Directories::DEFAULT_HOME];

    let mut pairs = Vec::new();
    for [root, home] in &marked {
        let (root, home) = (root.as_deref(), home.as_deref());
        for [other_root, other_home] in [usual, ELSEWHERE] {
            pairs.push([root.unwrap_or(other_root), home.unwrap_or(other_home)]);
        }
    }
    if !marked.is_empty() {
        pairs.extend([[ELSEWHERE[0], usual[1]], [usual[0], ELSEWHERE[1]], [usual[1]; 2], ["/", usual[1]], ["/", "/"]]);
    }
    let distinct = pairs.iter().enumerate().filter(|(place, pair)| **pair != usual && !pairs[..*place].contains(pair));
    distinct.filter_map(|(_, [root, home])| Directories::new(root, home).ok()).collect()
}
