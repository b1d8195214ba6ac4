//! Finds the rules that two policies do not have in common.
//!
//! If the rules in common stand in the same order, then wherever the two policies differ, a rule that
//! is not one of them decides on at least one side. Ids and lines play no part, nor does the order of
//! neighbours with the same effect.

use foldhash::{HashMap, HashSet};

use crate::policy::{Condition, Level, Rule};

type Content<'a> = (Level, &'a Condition, &'a Condition);

fn content(rule: &Rule) -> Content<'_> {
    (rule.effect.level(), &rule.tools.condition, &rule.when)
}

/// Without repeats, which never decide anything.
fn distinct(rules: &[Rule]) -> Vec<&Rule> {
    let mut seen = HashSet::with_capacity_and_hasher(rules.len(), Default::default());
    rules.iter().filter(|rule| seen.insert(content(rule))).collect()
}

/// The changed rules of the old side and of the new, in their order.
pub fn changed<'a>(old: &'a [Rule], new: &'a [Rule]) -> [Vec<&'a Rule>; 2] {
    let (old, new) = (distinct(old), distinct(new));
    let old_places: HashMap<Content<'_>, usize> =
        old.iter().enumerate().map(|(place, rule)| (content(rule), place)).collect();
    let places: Vec<Option<usize>> = new.iter().map(|rule| old_places.get(&content(rule)).copied()).collect();

    let mut common: Vec<usize> = places.iter().flatten().copied().collect();
    for run in common.chunk_by_mut(|a, b| old[*a].effect.level() == old[*b].effect.level()) {
        run.sort_unstable();
    }
    let mut kept = vec![false; old.len()];
    longest_rising(&common).into_iter().for_each(|place| kept[place] = true);

    let gone = old.iter().zip(&kept).filter(|(_, kept)| !**kept).map(|(rule, _)| *rule);
    let arrived =
        new.iter().zip(&places).filter(|(_, place)| !place.is_some_and(|place| kept[place])).map(|(rule, _)| *rule);
    [gone.collect(), arrived.collect()]
}

/// A longest rising subsequence, backwards.
fn longest_rising(numbers: &[usize]) -> Vec<usize> {
    // Where the best subsequence of each length ends, and what comes before each number in its own.
    let (mut ends, mut before) = (Vec::<usize>::new(), Vec::with_capacity(numbers.len()));
    for (index, number) in numbers.iter().enumerate() {
        let length = ends.partition_point(|end| numbers[*end] < *number);
        before.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    std::iter::successors(ends.last().copied(), |index| before[*index]).map(|index| numbers[index]).collect()
}
