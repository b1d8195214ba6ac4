//! Work is counted in steps, not seconds, so that every machine reaches the same verdict.

/// The search was stopped before it had an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfSteps;

pub type Bounded<T> = Result<T, OutOfSteps>;

/// What every question may spend, so that hard ones cannot starve easy ones.
const ALLOWANCE: u64 = 300_000;
/// What all the questions of one comparison may spend beyond that: about a second and a half.
const RESERVE: u64 = 500_000_000;

/// How much of the reserve one question may draw on.
#[derive(Clone, Copy)]
pub enum Effort {
    /// For a question that the verdict depends on.
    Proof = 200_000_000,
    /// For one attempt at a witness.
    Example = 20_000_000,
}

pub struct Budget {
    /// What the current question has left.
    left: u64,
    /// The part of the reserve that it was lent, and the rest.
    lent: u64,
    reserve: u64,
}

impl Budget {
    pub fn new() -> Self {
        Self { left: 0, lent: 0, reserve: RESERVE }
    }

    /// Starts a new question.
    pub fn begin(&mut self, effort: Effort) {
        self.reserve += self.lent.min(self.left);
        self.lent = self.reserve.min(effort as u64);
        self.reserve -= self.lent;
        self.left = self.lent + ALLOWANCE;
    }

    pub fn spend(&mut self, steps: usize) -> Bounded<()> {
        let left = self.left.checked_sub(steps as u64);
        self.left = left.unwrap_or(0);
        left.map(drop).ok_or(OutOfSteps)
    }
}
