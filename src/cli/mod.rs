//! The command line: one file per command, arguments in and a report out.

mod console;
mod policy_file;
mod simulate;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::problem::Result;

use console::Console;

#[derive(Parser)]
#[command(name = "git-trustline", bin_name = "git trustline", version, about, arg_required_else_help = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Simulate(simulate::Simulate),
}

/// What a command found. An error, exit status 2, means that it could not answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Answer {
    Fine,
    No,
}

impl Answer {
    fn fine_if(ok: bool) -> Self {
        if ok { Self::Fine } else { Self::No }
    }
}

impl Command {
    fn run(self, console: &mut Console) -> Result<Answer> {
        match self {
            Self::Simulate(command) => command.run(console),
        }
    }
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let mut console = Console::new();
    match Cli::parse().command.run(&mut console) {
        Ok(Answer::Fine) => ExitCode::SUCCESS,
        Ok(Answer::No) => ExitCode::from(1),
        Err(error) => {
            console.error(&error);
            ExitCode::from(2)
        }
    }
}
