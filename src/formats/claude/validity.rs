//! Whether Claude Code loads a settings file. If it does not, every deny in the file is lost.

use super::facts::{FACTS, lists};
use crate::formats::agent;
use crate::formats::tree::{Kind, Node};
use crate::problem::Problem;

/// Why the program would drop a file of `size` bytes that holds `root`.
pub fn check(root: &Node<'_>, size: usize) -> Result<(), Problem> {
    check_size(size)?;
    FACTS.shape.check("the file", root)?;
    for entry in agent::entries(root) {
        match (&*entry.key, &entry.value.kind) {
            ("hooks", Kind::Table(_)) => check_guarding_hooks(&entry.value)?,
            ("hooks", Kind::List(groups)) if groups.iter().any(|group| group.get("hooks").is_some()) => {
                let problem = Problem::new("`hooks` must be an object").at_line(entry.span.line);
                return Err(problem.remedy("list the hooks under their events, such as `PreToolUse`"));
            }
            // The program reads these by their own rules, and does not search them for hooks.
            ("env" | "enabledPlugins" | "extraKnownMarketplaces" | "mcpServers", _) => {}
            _ => check_no_stray_hook(&entry.key, &entry.value)?,
        }
    }
    Ok(())
}

pub fn check_size(size: usize) -> Result<(), Problem> {
    let problem = || Problem::new(format!("it is larger than {} MiB", FACTS.largest_file >> 20)).at_line(1);
    if size > FACTS.largest_file { Err(problem().remedy("make it smaller")) } else { Ok(()) }
}

fn check_guarding_hooks(hooks: &Node<'_>) -> Result<(), Problem> {
    for event in agent::entries(hooks).into_iter().filter(|event| lists(&FACTS.keys.guarding_events, &event.key)) {
        let name = format!("a `{}` hook", event.key);
        match &event.value.kind {
            Kind::Null => {}
            Kind::List(groups) => groups.iter().try_for_each(|group| FACTS.guarding_hook.check(&name, group))?,
            _ => return Err(agent::wrong_type("a list", event)),
        }
    }
    Ok(())
}

fn check_no_stray_hook(key: &str, value: &Node<'_>) -> Result<(), Problem> {
    if lists(&FACTS.keys.guarding_events, key) && matches!(&value.kind, Kind::List(groups) if !groups.is_empty()) {
        let problem = Problem::new(format!("`{key}` stands outside `hooks`")).at_line(value.span.line);
        return Err(problem.remedy("move it inside `hooks`, or remove it"));
    }
    agent::entries(value).into_iter().try_for_each(|entry| check_no_stray_hook(&entry.key, &entry.value))
}
