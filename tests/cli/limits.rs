//! Files too large to read.

use crate::support::Dir;
use crate::team::{ALLOWLIST, POLICY};

#[test]
fn a_large_file_in_the_working_tree_is_refused_by_its_size() {
    let dir = Dir::team();
    let grow = |path: &str| std::fs::File::create(dir.path.join(path)).unwrap().set_len(17 << 20).unwrap();
    grow(POLICY);
    dir.sh("git trustline diff").exits(2).says("larger than 16 MiB");
    dir.allow("a b c d");
    grow(&format!("{ALLOWLIST}/large.toml"));
    dir.commit("widen");
    dir.blocked("needs-approval").says("larger than 16 MiB");
}

#[test]
fn a_bundle_with_an_entry_that_nothing_could_have_written_is_refused() {
    let dir = Dir::new();
    let bundle = format!(r#"{{"version":"trustline.audit-bundle/v1","note":[{}[]]}}"#, "[],".repeat(5_000_000));
    dir.write("audit.json", bundle).sh("git trustline verify --bundle audit.json").exits(1).says("9,000,000 values");
}
