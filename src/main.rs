use std::process::ExitCode;

fn main() -> ExitCode {
    git_trustline::internals::main()
}
