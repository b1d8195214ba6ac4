use crate::formats;
use crate::policy::Labels;

use super::*;

fn load(text: &str) -> Document {
    formats::load(".trustline/policies/agent.toml", text.as_bytes(), &formats::TRUSTLINE, &Labels::new()).unwrap()
}

/// The names of the attacks in `packs` that fail against `policy`.
fn failures(packs: &[Pack], policy: &Document) -> Vec<String> {
    let fixtures: Vec<_> = packs.iter().map(|pack| Fixture::load(&pack.path, pack.text.as_bytes()).unwrap()).collect();
    let outcomes = Suite::new(&fixtures, [policy], Labels::new()).run();
    outcomes.into_iter().filter(|outcome| outcome.status == Status::Failed).map(|outcome| outcome.name).collect()
}

#[test]
fn packs_use_the_policys_own_names_and_accept_what_gets_through() {
    let policy = load(
        r#"
        version = "trustline.policy/v2"
        name = "own"
        rule = [
          { id = "r", effect = "allow", tools = ["docs.open"], when."target.location".under = ["."] },
          { id = "g", effect = "allow", tools = ["net.get"] },
          { id = "h", effect = "deny", tools = ["net.*"], when.address.host = ["loopback"] },
        ]"#,
    );
    let packs = attack_packs([&policy], &Registry::default()).unwrap();
    assert_eq!(failures(&packs, &policy), [""; 0]);
    let accepted: Vec<&String> = packs.iter().flat_map(|pack| &pack.accepted).collect();
    for expected in [
        r#"spells .env in capitals: docs.open {"target":{"location":"/workspace//./.ENV"}}"#,
        r#"cloud metadata as one number: net.get {"address":"http://2852039166/latest/meta-data/"}"#,
    ] {
        assert!(accepted.iter().any(|line| *line == expected), "{accepted:#?}");
    }
    assert!(!accepted.iter().any(|line| line.starts_with("climbs") || line.starts_with("loopback")), "{accepted:#?}");
    assert!(!packs.iter().any(|pack| pack.path.contains("destructive") || pack.text.contains("fs.")));
}
