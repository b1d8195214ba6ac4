//! What the notes ref holds: envelopes, the statements in them, and audit bundles.
#![no_main]

use git_trustline::internals::{Envelope, PayloadType, Statement, parse_json, verify_bundle};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(envelope) = Envelope::parse(PayloadType::Attestation, bytes) {
        assert!(Envelope::parse(PayloadType::Attestation, envelope.to_line().as_bytes()).is_ok());
    }
    let _ = parse_json(bytes).map(|json| Statement::from_json(&json));
    let _ = verify_bundle(bytes);
});
