//! Medians of runs that take turns, so that a busy moment hits both sides alike.

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::Result;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Seconds(pub f64);

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (unit, size) =
            [("s", 1.0), ("ms", 1e-3)].into_iter().find(|(_, size)| self.0 >= *size).unwrap_or(("µs", 1e-6));
        let value = self.0 / size;
        write!(f, "{value:.*} {unit}", usize::from(value < 100.0) + usize::from(value < 10.0))
    }
}

impl std::ops::Div for Seconds {
    type Output = f64;

    fn div(self, other: Self) -> f64 {
        self.0 / other.0
    }
}

pub fn once<T>(work: impl FnOnce() -> Result<T>) -> Result<Seconds> {
    let start = Instant::now();
    work()?;
    Ok(Seconds(start.elapsed().as_secs_f64()))
}

pub fn median(mut times: Vec<Seconds>) -> Seconds {
    times.sort_by(|a, b| a.0.total_cmp(&b.0));
    times[times.len() / 2]
}

/// The median of what each side measures, over about two seconds: three turns at least, unless they are very slow.
pub fn in_turns<const N: usize>(mut sides: [&mut dyn FnMut() -> Result<Seconds>; N]) -> Result<[Seconds; N]> {
    let (start, mut times) = (Instant::now(), [const { Vec::new() }; N]);
    while start.elapsed() < Duration::from_secs(if times[0].len() < 3 { 10 } else { 2 }) {
        for (side, times) in sides.iter_mut().zip(&mut times) {
            times.push(side()?);
        }
    }
    Ok(times.map(median))
}

/// Starts a Markdown table.
pub fn heading(columns: &[&str]) {
    println!("| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}
