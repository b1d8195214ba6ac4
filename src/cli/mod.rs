//! The command line: one file per command, arguments in and a report out.

mod approve;
mod attest;
mod broker;
mod check;
mod completions;
mod console;
mod demo;
mod diff;
mod digest;
mod explain;
mod github;
mod grant;
mod hook;
mod init;
mod key;
mod lint;
mod log;
mod man;
mod pin;
mod policy_file;
mod progress;
mod report_format;
mod save_cases;
mod schema;
mod show;
mod simulate;
mod sync;
mod tools;
mod trust_options;
mod verify;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::problem::Result;

use console::Console;

#[derive(Parser)]
#[command(name = "git-trustline", bin_name = "git trustline", version, about, arg_required_else_help = true)]
#[command(after_help = "Examples:
  git trustline demo             see it work, in a throwaway repository
  git trustline diff main        what your changes let agents do; needs no set-up
  git trustline init             protect this repository
  git trustline help COMMAND     a command's options and examples

Exit status: 0 fine, 1 the answer is no, 2 could not answer.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Demo),
    Init(init::Init),
    Diff(diff::Diff),
    Log(log::Log),
    Lint(lint::Lint),
    Explain(explain::Explain),
    Simulate(simulate::Simulate),
    Check(check::Check),
    Approve(approve::Approve),
    Attest(attest::Attest),
    Verify(verify::Verify),
    Show(show::Show),
    Sync(sync::Sync),
    Digest(digest::Digest),
    Pin(pin::Pin),
    Key(key::Key),
    Hook(hook::Hook),
    Tools(tools::Tools),
    Broker(broker::Broker),
    Grant(grant::Grant),
    Github(github::Github),
    Schema(schema::Schema),
    Completions(completions::Completions),
    Man(man::Man),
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
        if matches!(self, Self::Diff(_) | Self::Log(_) | Self::Lint(_) | Self::Check(_) | Self::Show(_)) {
            console.page();
        }
        match self {
            Self::Demo(command) => command.run(console),
            Self::Init(command) => command.run(console),
            Self::Diff(command) => command.run(console),
            Self::Log(command) => command.run(console),
            Self::Lint(command) => command.run(console),
            Self::Github(command) => command.run(console),
            Self::Check(command) => command.run(console),
            Self::Approve(command) => command.run(console),
            Self::Attest(command) => command.run(console),
            Self::Verify(command) => command.run(console),
            Self::Show(command) => command.run(console),
            Self::Sync(command) => command.run(console),
            Self::Digest(command) => command.run(console),
            Self::Pin(command) => command.run(console),
            Self::Key(command) => command.run(console),
            Self::Hook(command) => command.run(console),
            Self::Tools(command) => command.run(console),
            Self::Broker(command) => command.run(console),
            Self::Grant(command) => command.run(console),
            Self::Explain(command) => command.run(console),
            Self::Simulate(command) => command.run(console),
            Self::Schema(command) => command.run(console),
            Self::Completions(command) => command.run(console),
            Self::Man(command) => command.run(console),
        }
    }
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let mut console = Console::new();
    let answer = Cli::parse().command.run(&mut console);
    console.close_pager();
    match answer {
        Ok(Answer::Fine) => ExitCode::SUCCESS,
        Ok(Answer::No) => ExitCode::from(1),
        Err(error) => {
            console.error(&error);
            ExitCode::from(2)
        }
    }
}
