//! Policies, and the files that share their reader: fixtures and registries.
#![no_main]

use git_trustline::internals::{Fixture, Server};
use git_trustline::{Approval, Call, Directories, Document, Usage, decide};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = Fixture::load("fixture.toml", bytes);
    let _ = Server::load(".trustline/tools/server.toml", bytes);
    let Ok(document) = Document::read("policy", bytes) else { return };
    document.digest();
    // The file's own words are the texts most likely to reach its patterns.
    for text in String::from_utf8_lossy(bytes).split('"').take(40) {
        for argument in ["path", "url", "command"] {
            decide(
                &document.policy,
                &Call::with("t", argument, text),
                &Directories::default(),
                &Usage::default(),
                Approval::Missing,
            );
        }
    }
});
