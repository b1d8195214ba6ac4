//! The allowlist and the trust file. An allowlist that was read must be written back with the same entries.
#![no_main]

use git_trustline::internals::{Allowlist, TrustFile};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = TrustFile::parse(bytes);
    let Ok(allowlist) = Allowlist::parse(bytes) else { return };
    allowlist.signed_len(&mut Default::default());
    assert!(Allowlist::parse(allowlist.to_text().as_bytes()).is_ok_and(|again| again == allowlist));
});
