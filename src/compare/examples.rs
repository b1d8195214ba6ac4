//! Witnesses in the shape that an agent really sends, where the prover's own are bare.

use super::{Change, Witness};
use crate::formats::Document;
use crate::policy::Call;

/// Swaps the witness for the first of the format's examples that shows the same change: the whole example
/// if the witness has no arguments, and else the example's tool.
pub(super) fn dress(change: &mut Change, old: &Document, new: &Document) {
    let own = &change.witness.call.arguments;
    let calls = new.format.examples.iter().filter_map(|(tool, argument, value)| match own.is_empty() {
        true => Some(Call::with(tool, argument, value)),
        false => own.contains_key(*argument).then(|| Call { tool: (*tool).to_owned(), arguments: own.clone() }),
    });
    let better = calls.map(|call| Witness { call, ..change.witness.clone() }).find(|witness| {
        let (before, after) = (witness.replay(&old.policy), witness.replay(&new.policy));
        (before.effect, after.effect) == (change.from, change.to)
            && change.covers(&witness.call, &before, &after, &witness.directories)
    });
    if let Some(better) = better {
        change.witness = better;
    }
}
