//! A progress bar on stderr, for work that turns out to be long.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish};

/// Returns what to call after each of `total` steps. Nothing is drawn in the first half second, or off a terminal.
pub fn ticker(total: usize) -> impl FnMut() {
    let (started, mut done, mut bar) = (Instant::now(), 0, None);
    move || {
        done += 1;
        if started.elapsed() > Duration::from_millis(500) {
            let new = || ProgressBar::new(total as u64).with_finish(ProgressFinish::AndClear);
            bar.get_or_insert_with(new).set_position(done);
        }
    }
}
