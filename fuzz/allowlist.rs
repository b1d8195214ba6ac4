//! The trust file and both formats of the allowlist. A record that was read must be written back as the same record.
#![no_main]

use git_trustline::internals::{FirstAllowlist, Pool, Record, TrustFile};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let (Ok(before), Ok(text)) = (TrustFile::parse(bytes), str::from_utf8(bytes))
        && let Ok(upgraded) = TrustFile::upgraded(text)
    {
        assert!(TrustFile::parse(upgraded.as_bytes()).is_ok_and(|after| after.keys == before.keys));
    }
    let mut records = FirstAllowlist::parse(bytes).unwrap_or_default().records;
    // A NUL separates files, so that one input can hold an approval and its signatures.
    for record in bytes.split(|byte| *byte == 0).filter_map(|file| Record::parse("file", file).ok()) {
        let again = record.to_text().and_then(|text| Record::parse("file", text.as_bytes()).ok());
        assert!(again.is_some_and(|again| again.to_text() == record.to_text() && again.path(1) == record.path(1)));
        records.push(record);
    }
    let mut pool = Pool::new(None);
    pool.receive(&records);
    pool.ledger().ceilings();
});
