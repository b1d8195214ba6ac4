//! Witnesses with the names of real tools, where the prover had to make a name up or leave the call bare.

use foldhash::HashSet;

use super::{Change, EarlierCalls, Witness};
use crate::formats::Document;
use crate::policy::{Argument, Call};

/// Swaps each witness for the first call to a known tool, or like one of the format's examples, that shows
/// the same change.
pub(super) fn dress(changes: &mut [Change], old: &Document, new: &Document, known: &[Call]) {
    // Asking what a policy tests builds its index.
    if changes.is_empty() {
        return;
    }
    let sides = [&old.policy, &new.policy];
    let named: HashSet<&String> =
        sides.iter().flat_map(|side| side.rules()).flat_map(|rule| &*rule.tools.globs).collect();
    let groups: Vec<&Argument> = sides.iter().flat_map(|side| side.tested()).map(|(group, _)| group).collect();
    for change in changes {
        dress_one(change, named.contains(&change.witness.call.tool), [old, new], known, &groups);
    }
}

/// `is_named` says whether a rule names the witness's very tool.
fn dress_one(change: &mut Change, is_named: bool, [old, new]: [&Document; 2], known: &[Call], groups: &[&Argument]) {
    let own = &change.witness.call;
    let sides = [&old.policy, &new.policy];
    let (same_tool, other_tools): (Vec<&Call>, _) = known.iter().partition(|tool| tool.tool == own.tool);
    let tools = same_tool.into_iter().chain(other_tools.into_iter().filter(|_| !is_named && new.format.is_trustline()));
    let in_scope = |tool: &&Call| {
        change.scope.as_ref().is_none_or(|scope| scope.rules().iter().any(|rule| rule.tools.include(&tool.tool)))
    };
    let renamed = tools.filter(in_scope).filter_map(|tool| as_call_to(tool, own, groups));

    let examples = new.format.examples.iter().filter_map(|(tool, argument, value)| match own.arguments.is_empty() {
        true => Some(Call::with(tool, argument, value)),
        false => own.arguments.contains_key(*argument).then(|| Call { tool: (*tool).to_owned(), ..own.clone() }),
    });
    let better = renamed.chain(examples).map(|call| with_call(&change.witness, call)).find(|witness| {
        let [before, after] = sides.map(|side| witness.replay(side));
        (before.effect, after.effect) == (change.from, change.to)
            && change.covers(&witness.call, &before, &after, &witness.directories)
            && sides.iter().all(|side| witness.has_history_in(side))
    });
    if let Some(better) = better {
        change.witness = better;
    }
}

/// The same values under `tool`'s own names for them, if it has a name for each.
fn as_call_to(tool: &Call, call: &Call, groups: &[&Argument]) -> Option<Call> {
    let arguments = call.arguments.iter().map(|(name, value)| {
        let groups = groups.iter().filter(|group| group.names().contains(name));
        let mut names = [name].into_iter().chain(groups.flat_map(|group| group.names()));
        Some((names.find(|name| tool.arguments.contains_key(*name))?.clone(), value.clone()))
    });
    Some(Call { tool: tool.tool.clone(), arguments: arguments.collect::<Option<_>>()? })
}

/// `witness` with its call replaced, among the earlier calls too.
fn with_call(witness: &Witness, call: Call) -> Witness {
    let replaced = |earlier: &EarlierCalls| match earlier.call == witness.call {
        true => EarlierCalls { call: call.clone(), times: earlier.times },
        false => earlier.clone(),
    };
    Witness { earlier: witness.earlier.iter().map(replaced).collect(), directories: witness.directories.clone(), call }
}
