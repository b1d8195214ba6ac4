//! Attack packs: the templates in `fixtures/attacks/`, aimed at a user's own tools and arguments.
//!
//! A template is a fixture file in which a case or guard may have a `role` in place of its tools and
//! arguments. One without a role is copied as it is, which is all that a pack for an agent's own format needs.

mod aim;
mod bench;
mod targets;
#[cfg(test)]
mod tests;

pub use targets::known_calls;

use std::collections::HashMap;

use serde::Deserialize;

use crate::cores;
use crate::formats::registry::Registry;
use crate::formats::{Document, toml_text};
use crate::policy::Labels;
use crate::problem::{Problem, Result};

use super::fixture::DIRECTORY;

use aim::{Aim, Attack};
use bench::Bench;

/// Lists each template under the format whose policies it attacks.
macro_rules! templates {
    ($($format:literal: $($name:literal),+;)+) => {
        &[$($(($format, $name, include_str!(concat!("../../../fixtures/attacks/", $name, ".toml")))),+),+]
    };
}

const TEMPLATES: &[(&str, &str, &str)] = templates! {
    "trustline": "path-traversal", "secret-files", "internal-hosts", "destructive-commands", "self-approval",
        "quota-exhaustion", "missing-approval", "unknown-tools", "malformed-requests";
    "claude": "claude-code";
    "opencode": "opencode";
    "codex": "codex";
};

const ACCEPTED: &str = "got through when this file was written";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Template {
    about: String,
    #[serde(default)]
    guard: Vec<Attack>,
    #[serde(default)]
    case: Vec<Attack>,
}

/// A fixture file for `init` to write.
#[derive(Clone, Debug)]
pub struct Pack {
    /// From the top of the repository.
    pub path: String,
    /// The path of the policy that it was aimed at.
    pub policy: String,
    pub text: String,
    /// One line for each attack that gets through, and is marked `accepted`. Not yet safe for a terminal.
    pub accepted: Vec<String>,
}

impl Pack {
    /// In a pack that other policies will meet too, what is only its `owner`'s choice is asked of that one alone.
    fn add(&mut self, attack: &Attack, table: &str, bench: &Bench<'_>, owner: Option<&String>) -> Result<()> {
        let only_for = owner.map(|name| format!("only_for = {}\n", toml_text::string(name))).unwrap_or_default();
        self.text += &match bench.sharpened(table)? {
            Some(sharp) if owner.is_none() || attack.tries_a_choice() => format!("\n{sharp}{only_for}"),
            Some(sharp) => format!("\n{table}\n{}{only_for}", sharp.replacen("\"\n", ", even if approved\"\n", 1)),
            None if attack.tries_a_choice() => format!("\n{table}{only_for}"),
            None => format!("\n{table}"),
        };
        if let Some(outcome) = bench.failure(table)? {
            self.text += &format!("accepted = \"{ACCEPTED}\"\n");
            let shown = outcome.witness.map_or(outcome.message, |call| call.to_string());
            self.accepted.push(format!("{}: {shown}", outcome.name));
        }
        Ok(())
    }
}

/// The packs that fit each of `policies`. They pass as they are written.
pub fn attack_packs<'a>(policies: impl IntoIterator<Item = &'a Document>, registry: &Registry) -> Result<Vec<Pack>> {
    let policies: Vec<&Document> = policies.into_iter().collect();
    let labels = registry.labels();
    let is_only_one = policies.iter().filter(|document| document.format.is_trustline()).count() == 1;
    let (mut packs, mut counts) = (Vec::new(), HashMap::<&str, usize>::new());
    for own in cores::map(&policies, |document| packs_for(document, registry, &labels, is_only_one)) {
        for (name, pack) in own? {
            // A second policy's pack gets a number.
            let number = counts.entry(name).and_modify(|count| *count += 1).or_insert(1);
            let suffix = if *number == 1 { String::new() } else { format!("-{number}") };
            packs.push(Pack { path: format!("{DIRECTORY}/{name}{suffix}.toml"), ..pack });
        }
    }
    Ok(packs)
}

/// Each with its template's name, and with no path yet.
fn packs_for(
    document: &Document,
    registry: &Registry,
    labels: &Labels,
    is_only_one: bool,
) -> Result<Vec<(&'static str, Pack)>> {
    let mut packs = Vec::new();
    let bench = Bench::new(document, labels);
    let aim = Aim::new(&document.policy, registry, &bench)?;
    // With no `policy` key, the packs also meet any policy that is added later.
    let unnamed = is_only_one && document.format.is_trustline();
    for (_, name, source) in TEMPLATES.iter().filter(|(format, ..)| *format == document.format.name) {
        let template: Template =
            toml::from_str(source).map_err(|cause| Problem::new(format!("the pack `{name}` is broken: {cause}")))?;
        let mut pack = Pack {
            path: String::new(),
            policy: document.path.clone(),
            text: format!("# {}\n", template.about),
            accepted: Vec::new(),
        };
        if !unnamed {
            pack.text += &format!("policy = {}\n", toml_text::string(&document.path));
        }
        let guards = template.guard.iter().map(|attack| (attack, aim.guards(attack)));
        let cases = template.case.iter().map(|attack| (attack, aim.cases(attack)));
        let mut fits = false;
        for (attack, tables) in guards.chain(cases) {
            for table in tables? {
                pack.add(attack, &table, &bench, unnamed.then_some(&document.policy.name))?;
                fits = true;
            }
        }
        packs.extend(fits.then_some((*name, pack)));
    }
    Ok(packs)
}
