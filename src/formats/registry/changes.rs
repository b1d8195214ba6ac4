//! What changed in a server's file, in words for a reviewer.

use serde_json::{Value, json};

use crate::canonical::Digest;

use super::{Server, VERSION};

impl Server {
    /// What differs from `old`, one line each, not yet safe for a terminal.
    pub fn changes_from(&self, old: &Self) -> Vec<String> {
        let mut changes = Vec::new();
        if self.command != old.command {
            changes.push(format!("command: {} → {}", json!(old.command), json!(self.command)));
        }
        if self.start_in != old.start_in {
            changes.push(format!("start_in: {} → {}", old.start_in.name(), self.start_in.name()));
        }
        if self.instructions != old.instructions {
            changes.push(format!("instructions: {} → {}", json!(old.instructions), json!(self.instructions)));
        }
        if self.methods != old.methods {
            changes.push(format!("methods: {} → {}", json!(old.methods), json!(self.methods)));
        }
        for (name, tool) in &self.tools {
            let Some(before) = old.tools.get(name) else {
                changes.push(format!("new tool `{name}`, labelled {}", tool.label.name()));
                continue;
            };
            differences("", &before.definition, &tool.definition, &mut |place, old, new| {
                changes.push(format!("tool `{name}`: {place}: {old} → {new}"));
            });
            if tool.label != before.label {
                changes.push(format!("tool `{name}`: label: {} → {}", before.label.name(), tool.label.name()));
            }
        }
        let removed = old.tools.keys().filter(|name| !self.tools.contains_key(*name));
        changes.extend(removed.map(|name| format!("tool `{name}` is gone")));
        changes
    }
}

/// Reports the innermost places at which two values differ.
fn differences(place: &str, old: &Value, new: &Value, report: &mut impl FnMut(&str, &str, &str)) {
    let (Value::Object(before), Value::Object(after)) = (old, new) else {
        if Digest::tagged(VERSION, old) != Digest::tagged(VERSION, new) {
            report(place, &old.to_string(), &new.to_string());
        }
        return;
    };
    for key in before.keys().chain(after.keys().filter(|key| !before.contains_key(*key))) {
        let place = if place.is_empty() { key.clone() } else { format!("{place}.{key}") };
        match (before.get(key), after.get(key)) {
            (Some(old), Some(new)) => differences(&place, old, new, report),
            (old, new) => {
                let shown = |value: Option<&Value>| value.map_or_else(|| "absent".to_owned(), Value::to_string);
                report(&place, &shown(old), &shown(new));
            }
        }
    }
}
