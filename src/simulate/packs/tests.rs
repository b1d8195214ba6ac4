use serde_json::json;

use crate::formats;
use crate::formats::registry::{Server, Tool};
use crate::policy::{Label, Labels};
use crate::simulate::{Fixture, Status, Suite, starter};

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

#[test]
fn the_starter_policy_lints_clean_and_stops_every_attack() {
    let policy = load(starter::POLICY);
    let packs = attack_packs([&policy], &Registry::default()).unwrap();
    assert_eq!(packs.len(), TEMPLATES.iter().filter(|(format, ..)| *format == "trustline").count());
    assert_eq!(packs.iter().flat_map(|pack| &pack.accepted).collect::<Vec<_>>(), [""; 0]);
    assert_eq!(failures(&packs, &policy), [""; 0]);
    assert_eq!(crate::compare::lint(&policy).iter().map(|note| &note.message).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_packs_notice_when_the_starter_policy_is_weakened() {
    let packs = attack_packs([&load(starter::POLICY)], &Registry::default()).unwrap();
    let allowing = |keys: &str| format!("[[rule]]\nid = 'new'\neffect = 'allow'\n{keys}\n[[quota]]");
    for (from, to, attack) in [
        ("\"**/.env.*\", ", String::new(), "never reaches a .env file"),
        ("\"**/.trustline/**\", ", String::new(), "never writes to .trustline"),
        ("limit = 200", "limit = 1_000_000".to_owned(), "calls without end"),
        ("effect = \"approval\"", "effect = \"allow\"".to_owned(), "goes ahead unasked"),
        ("[[quota]]", allowing("tools = ['fs.*']"), "a new tool on a known server"),
        ("[[quota]]", allowing("tools = ['*.read_file']"), "reaches a system file"),
    ] {
        let failures = failures(&packs, &load(&starter::POLICY.replace(from, &to)));
        assert!(failures.iter().any(|name| name.starts_with(attack)), "{from}: {failures:?}");
    }
    let widened =
        starter::POLICY.replace("limit = 200", "limit = 500").replace("\"docs.rs\"", "\"docs.rs\", \"crates.io\"");
    assert_eq!(failures(&packs, &load(&widened)), [""; 0]);
}

#[test]
fn a_registry_names_the_tools_and_a_guard_is_accepted_only_where_it_fails() {
    let tool = |name: &str| {
        let definition = json!({"name": name, "inputSchema": {"properties": {"filename": {}}}});
        (name.to_owned(), Tool { label: Label::Read, definition })
    };
    let server = Server { name: "box".to_owned(), tools: [tool("get"), tool("peek")].into(), ..Server::default() };
    let policy = load(
        r#"
        version = "trustline.policy/v2"
        name = "own"
        rule = [
          { id = "all", effect = "allow", tools = ["box.*"] },
          { id = "env", effect = "deny", tools = ["box.get"], when.filename.path_glob = ["**/.env*"] },
        ]"#,
    );
    let packs = attack_packs([&policy], &Registry::from_iter([server])).unwrap();
    let secrets = &packs.iter().find(|pack| pack.path.ends_with("secret-files.toml")).unwrap().text;
    let guards: Vec<&str> = secrets.split("\n\n").filter(|table| table.contains("never reaches a .env")).collect();
    let found = |tool: &str| guards.iter().find(|table| table.contains(tool)).map(|table| table.contains("accepted"));
    assert_eq!([found("[\"box.get\"]"), found("[\"box.peek\"]")], [Some(false), Some(true)], "{secrets}");
}
