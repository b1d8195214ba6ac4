use std::process::ExitCode;

/// The system's allocator is slower, and gives back the memory that the broker's next large message needs.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    git_trustline::internals::main()
}
