//! Which lines differ between two texts, as `git diff` would find them.

use std::ops::Range;

use git2::{DiffOptions, Patch};

use crate::problem::{Problem, Result};

/// For each stretch that differs, its lines in the old text and in the new one, counted from 0.
pub fn changed_lines(old: &str, new: &str) -> Result<Vec<[Range<usize>; 2]>> {
    let failed = |cause: git2::Error| Problem::new(format!("cannot compare two texts: {}", cause.message()));
    let mut options = DiffOptions::new();
    options.context_lines(0).force_text(true).minimal(true);
    let patch = Patch::from_buffers(old.as_bytes(), None, new.as_bytes(), None, Some(&mut options)).map_err(failed)?;
    // Git gives an empty stretch the number of the line before it.
    let lines = |start: u32, count: u32| {
        let first = (start - u32::from(count > 0)) as usize;
        first..first + count as usize
    };
    let hunks = (0..patch.num_hunks()).map(|number| {
        let (hunk, _) = patch.hunk(number).map_err(failed)?;
        Ok([lines(hunk.old_start(), hunk.old_lines()), lines(hunk.new_start(), hunk.new_lines())])
    });
    hunks.collect()
}
