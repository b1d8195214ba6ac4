//! Shell lines. Whatever words are found, quoting them must give a line with just those words.
#![no_main]

use git_trustline::internals::shell::{parse, quote};

libfuzzer_sys::fuzz_target!(|line: &str| {
    let script = parse(line);
    for command in script.commands().into_iter().filter(|_| !line.contains('\0')) {
        let words: Vec<&str> = ["echo"].into_iter().chain(command.words.iter().map(|word| &*word.value)).collect();
        let quoted = words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ");
        let script = parse(&quoted);
        assert!(script.complete && script.steps.len() == 1, "{quoted:?}");
        assert!(script.commands()[0].words.iter().map(|word| &*word.value).eq(words), "{quoted:?}");
    }
});
