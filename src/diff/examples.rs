//! Witnesses that a person might make, where the prover had to make a tool's name up or left the call bare.

use foldhash::HashSet;

use crate::compare::{Change, EarlierCalls, Side, Witness};
use crate::formats::Document;
use crate::policy::{Argument, Call, Policy};

/// Swaps each witness for the first call that shows the same change, and that is like a call to one of the `known`
/// tools or like one of the `examples`. `files` are those that each side's policy comes from.
pub(super) fn make_readable(
    changes: &mut Vec<Change>,
    sides: [&Policy; 2],
    files: [&[&Document]; 2],
    examples: Vec<Call>,
    known: &[Call],
) {
    // Asking what a policy tests builds its index.
    if changes.is_empty() {
        return;
    }
    let named: HashSet<&String> =
        sides.iter().flat_map(|side| side.rules()).flat_map(|rule| &*rule.tools.globs).collect();
    let groups: Vec<&Argument> = sides.iter().flat_map(|side| side.tested()).map(|(group, _)| group).collect();
    // A rule may be about a check that no call asks for by itself, and that a real call goes through.
    let with_implied = |call: &Call| {
        let implied = (sides[1].dialect().implied)(call, None).into_iter().map(|implied| implied.call);
        Vec::from_iter([call.clone()].into_iter().chain(implied))
    };
    for change in changes.iter_mut() {
        let own = &change.witness.call;
        let meant = change.cause.as_ref().and_then(|cause| {
            let (location, files) = (cause.location.as_ref()?, files[usize::from(cause.side == Side::New)]);
            files.iter().find(|file| *file.path == *location.path)?.example_for(location.span)
        });
        let (same_tool, other_tools): (Vec<&Call>, _) = known.iter().partition(|tool| tool.tool == own.tool);
        let registered = same_tool.into_iter().chain(other_tools.into_iter().filter(|_| !named.contains(&own.tool)));
        let registered = registered.filter(|tool| change.is_about(&tool.tool));
        let renamed = registered.filter_map(|tool| with_values_of(own, tool, &groups));

        // A rule lists first the tool that it names.
        let fits = |example: &&Call| with_implied(example).iter().any(|call| change.is_about(&call.tool));
        let mut examples: Vec<&Call> = examples.iter().filter(fits).collect();
        examples
            .sort_by_key(|example| change.tools.iter().position(|tool| *tool == example.tool).unwrap_or(usize::MAX));
        let filled = examples.into_iter().flat_map(|example| {
            let with = |values: &Call| {
                let mut call = example.clone();
                call.arguments.extend(with_values_of(values, example, &groups)?.arguments);
                Some(call)
            };
            [Some(example.clone()), meant.and_then(with), with(own)].into_iter().flatten()
        });
        let better = renamed.chain(filled).map(|call| with_call(&change.witness, call)).find(|witness| {
            let [before, after] = sides.map(|side| witness.replay(side));
            (before.effect, after.effect) == (change.from, change.to)
                && with_implied(&witness.call)
                    .iter()
                    .any(|call| change.covers(call, &before, &after, &witness.directories))
                && sides.iter().all(|side| witness.has_history_in(side))
        });
        if let Some(better) = better {
            change.witness = better;
        }
    }
    if !sides[1].dialect().strict {
        drop_contrived(changes);
    }
    let mut shown = HashSet::default();
    changes.retain(|change| {
        let cause = change.cause.as_ref().map(|cause| cause.id.clone());
        shown.insert((cause, change.from, change.to, change.witness.call.to_string()))
    });
}

/// A deny of `~/.ssh` also stops reads that needed no rule, if the project happens to lie there. That is true, and
/// tells nothing beside a change of the same rule, in the same direction, that holds in any usual project.
fn drop_contrived(changes: &mut Vec<Change>) {
    let is_usual = |change: &Change| change.witness.root().or(change.witness.home()).is_none();
    let about = |change: &Change| (change.direction(), change.cause.as_ref().map(|it| (it.side, it.location.clone())));
    let usual: HashSet<_> = changes.iter().filter(|change| is_usual(change)).map(about).collect();
    changes.retain(|change| is_usual(change) || !usual.contains(&about(change)));
}

/// The values of `call` under `tool`'s own names for them, if it has a name for each.
fn with_values_of(call: &Call, tool: &Call, groups: &[&Argument]) -> Option<Call> {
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
