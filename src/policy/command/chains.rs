//! Chains: a command and the steps that follow it, which is what a glob such as `curl * | sh` is matched against.

use std::ops::Range;

use super::holes::{self, TEXT};
use super::split::{Spelling, Walk};
use crate::policy::shell::{Node, Simple, Step};

/// How many steps a chain takes in its pipeline, and how many in all if it goes beyond that.
const STEPS_IN_PIPELINE: usize = 12;
const STEPS_IN_LIST: usize = 3;
/// How many ways to spell the rest of a chain are tried.
const MAX_CHAINS: usize = 32;

impl Walk<'_> {
    /// Gives each spelling of the first step its chains. Any command inside a step may be the one that a pipe reaches.
    pub(super) fn chain(&mut self, steps: &[Step<'_>], spelled: &[Range<usize>]) {
        let stages = 1 + steps[..steps.len() - 1]
            .iter()
            .take(STEPS_IN_PIPELINE + 1)
            .take_while(|step| step.then.is_pipe())
            .count();
        let mut rests = vec![String::new()];
        for (place, (before, next)) in (1..stages.max(STEPS_IN_LIST + 1)).zip(steps.iter().zip(&spelled[1..])) {
            let operator = holes::operator(before.then);
            if place > STEPS_IN_PIPELINE || rests.len() * next.len() > MAX_CHAINS {
                rests.iter_mut().filter(|_| place < stages).for_each(|rest| rest.extend([operator, TEXT]));
                break;
            }
            let texts = self.spellings[next.clone()].iter().map(|spelling| spelling.text.as_str());
            let texts: Vec<&str> = texts.chain(next.is_empty().then_some("")).collect();
            rests =
                rests.iter().flat_map(|rest| texts.iter().map(move |text| format!("{rest}{operator}{text}"))).collect();
        }
        for own in spelled[0].clone() {
            for rest in &rests {
                let Spelling { command, text, .. } = &self.spellings[own];
                let (command, chain) = (*command, format!("{text}{rest}"));
                if !self.has_room_for(command, chain.len()) {
                    return;
                }
                self.spellings[own].chains.push(chain);
            }
        }
        if let (0, 2.., Node::Simple(Simple { words, .. })) = (self.depth, stages, &steps[0].node) {
            let place = |source: &str| source.as_ptr().addr() - self.start;
            let pipeline = place(steps[0].source)..place(steps[stages - 1].source) + steps[stages - 1].source.len();
            let own = &mut self.spellings[spelled[0].clone()];
            let command = own.first().filter(|_| !words.is_empty()).map(|first| first.command);
            own.iter_mut()
                .filter(|own| Some(own.command) == command)
                .for_each(|own| own.pipeline = Some(pipeline.clone()));
        }
    }
}
