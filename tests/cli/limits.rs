//! Files too large to read.

use crate::support::Dir;
use crate::team::{ALLOWLIST, POLICY};

#[test]
fn a_large_file_in_the_working_tree_is_refused_by_its_size() {
    let dir = Dir::team();
    let grow = |path| std::fs::File::create(dir.path.join(path)).unwrap().set_len(17 << 20).unwrap();
    grow(POLICY);
    dir.sh("git trustline diff").exits(2).says("larger than 16 MiB");
    dir.allow("a b c");
    grow(ALLOWLIST);
    dir.approve_as("alice").ok().says("larger than 16 MiB").says("Mended");
    assert_eq!(dir.sh("git status --porcelain").ok().stdout, "");
}

#[test]
fn a_bundle_with_an_entry_that_nothing_could_have_written_is_refused() {
    let dir = Dir::new();
    let bundle = format!(r#"{{"version":"trustline.audit-bundle/v1","note":[{}[]]}}"#, "[],".repeat(5_000_000));
    dir.write("audit.json", bundle).sh("git trustline verify --bundle audit.json").exits(1).says("9,000,000 values");
}
