//! Findings and simulations, for people and for programs.

pub mod escape;
