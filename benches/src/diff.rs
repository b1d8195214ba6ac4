//! `diff`, as a whole process with all its witnesses, against Cedar's two implication queries.

use std::os::unix::fs::PermissionsExt as _;

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde_json::Value;

use crate::measure::{heading, in_turns, once};
use crate::scratch::Scratch;
use crate::workload::{CEDAR_SCHEMA, Policy, Rule, SHAPES, SIZES};

/// Each edit, and the verdict that both tools must reach.
fn edits(policy: &Policy, random: &mut Rng) -> [(&'static str, Policy, &'static str); 4] {
    let [mut widened, mut dropped, mut narrowed, mut shuffled] = [(); 4].map(|()| policy.clone());
    widened
        .0
        .iter_mut()
        .find_map(|rule| if let Rule::AllowHost { subdomains, .. } = rule { Some(*subdomains = true) } else { None });
    dropped.0.iter().position(|rule| matches!(rule, Rule::DenySubstring { .. })).map(|place| dropped.0.remove(place));
    narrowed
        .0
        .iter_mut()
        .find_map(|rule| if let Rule::AllowPath { root, .. } = rule { Some(root.push_str("/src")) } else { None });
    random.shuffle(&mut shuffled.0);
    [
        ("host widened", widened, "widened"),
        ("deny dropped", dropped, "widened"),
        ("root narrowed", narrowed, "narrowed"),
        ("shuffled", shuffled, "equivalent"),
    ]
}

fn cedar_verdict(scratch: &Scratch) -> Result<&'static str> {
    let implies = |first: &str, second: &str| -> Result<bool> {
        let line = format!(
            "cedar symcc --cvc5-path ./cvc5 --principal-type Agent --action Action::\"call\" --resource-type Server --schema schema \
             implies --policies1 {first}.cedar --policies2 {second}.cedar"
        );
        let output = scratch.command(&line)?.output()?;
        let said = String::from_utf8_lossy(&output.stdout);
        ensure!(
            said.contains("VERIFIED") || said.contains("DOES NOT HOLD"),
            "cedar: {said}{}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(said.contains("VERIFIED"))
    };
    Ok(match (implies("new", "old")?, implies("old", "new")?) {
        (true, true) => "equivalent",
        (true, false) => "narrowed",
        (false, true) => "widened",
        (false, false) => "mixed",
    })
}

pub fn run(scratch: &Scratch, seed: u64) -> Result<()> {
    const DIFF: &str = "trustline diff --no-index old.toml new.toml --format json";
    scratch.write("schema", CEDAR_SCHEMA)?;
    scratch.write("cvc5", "#!/bin/sh\nexec cvc5 --strings-exp \"$@\"\n")?;
    std::fs::set_permissions(scratch.path.join("cvc5"), std::fs::Permissions::from_mode(0o755))?;

    heading(&["Shape", "Rules", "Edit", "`diff`", "Cedar", "Times faster"]);
    for (shape, size) in SHAPES.into_iter().flat_map(|shape| SIZES.map(|size| (shape, size))) {
        let mut random = Rng::with_seed(seed);
        let old = Policy::draw(&mut random, shape, size);
        for (edit, new, expected) in edits(&old, &mut random) {
            for (name, policy) in [("old", &old), ("new", &new)] {
                scratch.write(&format!("{name}.toml"), &policy.trustline())?;
                scratch.write(&format!("{name}.cedar"), &policy.cedar())?;
            }
            let report: Value = serde_json::from_str(&scratch.run(DIFF)?)?;
            let verdicts = [report["verdict"].as_str().unwrap_or_default(), cedar_verdict(scratch)?];
            ensure!(verdicts == [expected; 2], "{shape:?} {size}, {edit}: {verdicts:?}");
            let [ours, cedar] =
                in_turns([&mut || once(|| scratch.run(DIFF)), &mut || once(|| cedar_verdict(scratch))])?;
            println!("| {shape:?} | {size} | {edit} | {ours} | {cedar} | {:.1} |", cedar / ours);
        }
    }
    Ok(())
}
