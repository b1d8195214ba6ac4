//! How many recorded calls each change of a diff affects.

use crate::policy::{Call, Directories};
use crate::rpc::Message;
use crate::simulate::Replay;

use super::{PolicyDiff, StateDiff};

/// The transcripts, replayed on both versions of a policy.
pub struct Replayed {
    /// How many calls they hold.
    pub total: u64,
    /// For each of the policy's changes, in order.
    pub affected: Vec<u64>,
    /// For each of them, the first few different calls that it affects.
    pub examples: Vec<Vec<Call>>,
}

const EXAMPLES: usize = 3;

impl StateDiff {
    /// Replays the transcripts of both states; of one that both have, the new version. None if there are no calls.
    pub fn replay(&self, policy: &PolicyDiff) -> Option<Replayed> {
        let changes = &policy.comparison.changes;
        if changes.is_empty() {
            return None;
        }
        // A transcript that was deleted along with the change still shows what agents did.
        let kept: foldhash::HashSet<_> = self.new.fixtures.values().map(|fixture| fixture.digest()).collect();
        let deleted = self.old.fixtures.values().filter(|old| !self.new.fixtures.contains_key(old.path()));
        let fixtures = self.new.fixtures.values().chain(deleted.filter(|old| !kept.contains(&old.digest())));

        let at = Directories::default();
        let mut replayed =
            Replayed { total: 0, affected: vec![0; changes.len()], examples: vec![Vec::new(); changes.len()] };
        for transcript in fixtures.filter(|fixture| fixture.is_transcript()) {
            let (mut old, mut new) = (Replay::new(&policy.old.policy, &at), Replay::new(&policy.new.policy, &at));
            let read = transcript.each_step(|step| {
                let Message::Call(call) = step.message else { return };
                let (before, after) = (old.decide(&call), new.decide(&call));
                replayed.total += 1;
                if before.effect.level() != after.effect.level() {
                    for index in (0..changes.len()).filter(|&it| changes[it].covers(&call.call, &before, &after, &at)) {
                        replayed.affected[index] += 1;
                        let examples = &mut replayed.examples[index];
                        if examples.len() < EXAMPLES && !examples.contains(&call.call) {
                            examples.push(call.call.clone());
                        }
                    }
                }
            });
            read.ok()?;
        }
        Some(replayed).filter(|replayed| replayed.total > 0)
    }
}
