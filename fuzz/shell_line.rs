//! Shell lines. Whatever words are found, quoting them must give a line with just those words.
#![no_main]

use git_trustline::internals::shell::{parse, quote};

libfuzzer_sys::fuzz_target!(|line: &str| {
    for command in parse(line).commands {
        let words: Vec<&str> = ["echo"].into_iter().chain(command.words.iter().map(|word| &*word.value)).collect();
        let quoted = words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ");
        let script = parse(&quoted);
        assert!(script.complete && script.commands.len() == 1, "{quoted:?}");
        assert!(script.commands[0].words.iter().map(|word| &*word.value).eq(words), "{quoted:?}");
    }
});
