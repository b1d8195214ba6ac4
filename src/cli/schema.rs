//! `schema`: a JSON Schema for each file that users write.

use crate::problem::Result;

use super::Answer;
use super::console::Console;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  git trustline schema policy > policy.schema.json
  git trustline schema fixtures")]
pub struct Schema {
    file: File,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum File {
    /// .trustline/policies/*
    Policy,
    /// A policy in the older format
    PolicyV1,
    /// .trustline/fixtures/*.toml
    Fixtures,
    /// .trustline/trust.toml
    Trust,
    /// .trustline/tools/*.toml
    Tools,
    /// settings.toml in the broker's directory
    Broker,
}

impl Schema {
    pub fn run(self, console: &mut Console) -> Result<Answer> {
        console.print(match self.file {
            File::Policy => include_str!("../../schemas/policy.json"),
            File::PolicyV1 => include_str!("../../schemas/policy-v1.json"),
            File::Fixtures => include_str!("../../schemas/fixtures.json"),
            File::Trust => include_str!("../../schemas/trust.json"),
            File::Tools => include_str!("../../schemas/tools.json"),
            File::Broker => include_str!("../../schemas/broker.json"),
        })?;
        Ok(Answer::Fine)
    }
}
