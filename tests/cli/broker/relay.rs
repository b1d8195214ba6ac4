//! The program that the broker starts as its server. It hands its streams to the test, over loopback.
//!
//! Not a module: `server.rs` compiles it with `rustc`, so that the tests need nothing but Rust.

use std::io::{BufRead, BufReader, Write};
use std::net::{Shutdown, TcpStream};

fn main() -> std::io::Result<()> {
    let arguments: Vec<String> = std::env::args().collect();
    let mut test = TcpStream::connect(format!("127.0.0.1:{}", arguments[1]))?;
    test.set_nodelay(true)?;
    let variables: Vec<String> = std::env::vars().map(|(name, value)| format!("{name}={value}")).collect();
    writeln!(test, "{} in {} with {}", arguments[2..].join(" "), std::env::current_dir()?.display(), variables.join(" "))?;

    let from_test = BufReader::new(test.try_clone()?);
    std::thread::spawn(move || {
        for line in std::io::stdin().lines().map_while(Result::ok) {
            let _ = test.write_all((line + "\n").as_bytes());
        }
        test.shutdown(Shutdown::Write)
    });
    for line in from_test.lines() {
        let line = line?;
        match line.strip_prefix("stderr ") {
            Some(message) => eprintln!("{message}"),
            None => println!("{line}"),
        }
    }
    Ok(())
}
