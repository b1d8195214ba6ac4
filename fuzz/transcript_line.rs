//! Transcript lines, through the starter policy, redaction and the audit. The audit must always verify.
#![no_main]

use std::sync::LazyLock;

use git_trustline::Document;
use git_trustline::internals::{Fixture, Suite, starter, verify_bundle};

static POLICY: LazyLock<Document> =
    LazyLock::new(|| Document::read(starter::POLICY_PATH, starter::POLICY.as_bytes()).unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(transcript) = Fixture::load("calls.jsonl", bytes) else { return };
    let bundle = Suite::new([&transcript], [&*POLICY], Default::default()).bundle(&POLICY).unwrap();
    assert!(verify_bundle(&bundle.bytes[..]).unwrap().is_ok_and(|chain| chain == bundle.chain));
});
