//! Findings and simulations, for people and for programs.

pub mod escape;
pub mod simulation;
