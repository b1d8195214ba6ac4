use std::process::ExitCode;

fn main() -> ExitCode {
    git_trustline::cli::main()
}
