//! Spreading work over the processor's cores, once it has proved long enough to be worth a thread.

use std::cell::Cell;
use std::panic::resume_unwind;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

const MAX_THREADS: usize = 8;
const WORTH_A_THREAD: Duration = Duration::from_micros(500);
/// As much as the main thread has, for the prover.
pub const STACK_BYTES: usize = 8 << 20;

thread_local! {
    /// Whether this thread shares its work already, so that no core is left for work within that.
    static IS_SHARING: Cell<bool> = const { Cell::new(false) };
}

/// How many threads to use, the calling one included.
pub fn count() -> usize {
    static COUNT: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    MAX_THREADS.min(*COUNT)
}

/// What `work` gives for each item, in their order.
pub fn map<'a, T: Sync, R: Send>(items: &'a [T], work: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
    let (started, mut results) = (Instant::now(), Vec::with_capacity(items.len()));
    for (done, item) in items.iter().enumerate() {
        if done + 1 < items.len() && started.elapsed() > WORTH_A_THREAD && !IS_SHARING.get() {
            results.extend(share(&items[done..], work));
            break;
        }
        results.push(work(item));
    }
    results
}

fn share<'a, T: Sync, R: Send>(items: &'a [T], work: impl Fn(&'a T) -> R + Sync) -> impl Iterator<Item = R> {
    let next = AtomicUsize::new(0);
    let take_turns = || {
        IS_SHARING.set(true);
        let places = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let done: Vec<(usize, R)> = places.map_while(|place| Some((place, work(items.get(place)?)))).collect();
        IS_SHARING.set(false);
        done
    };
    let mut results = std::thread::scope(|scope| {
        // The others do the part of a thread that cannot be started.
        let start = |_| std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, take_turns).ok();
        let helpers: Vec<_> = (1..count().min(items.len())).filter_map(start).collect();
        let mut results = take_turns();
        results
            .extend(helpers.into_iter().flat_map(|helper| helper.join().unwrap_or_else(|panic| resume_unwind(panic))));
        results
    });
    results.sort_unstable_by_key(|(place, _)| *place);
    results.into_iter().map(|(_, result)| result)
}

#[cfg(test)]
mod tests {
    #[test]
    fn results_keep_the_order_of_the_items() {
        let items = Vec::from_iter(0..40_u64);
        let slowly = |item: &u64| {
            std::thread::sleep(super::WORTH_A_THREAD * (item % 3) as u32);
            super::map(&[1, 2], |factor| item * factor)
        };
        assert_eq!(super::map(&items, slowly), Vec::from_iter(items.iter().map(|item| vec![*item, item * 2])));
    }
}
