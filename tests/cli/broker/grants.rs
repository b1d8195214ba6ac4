//! A grant lifts one approval, once.

use git_trustline::internals::{Envelope, KeySource, PayloadType, Signer};
use serde_json::{Value, json};

use super::rig::{Client, POLICY, POLICY_PATH, Rig};

/// The message of the refusal, or `done`.
fn deploy(client: &mut Client, to: &str) -> String {
    client.text_of("deploy", json!({"to": to}))
}

/// Makes a call that is held, and returns the id that the refusal gives.
fn held(client: &mut Client, to: &str) -> String {
    let message = deploy(client, to);
    let (_, rest) = message.split_once("`git trustline grant ").unwrap_or_else(|| panic!("{message}"));
    rest.split('`').next().unwrap().to_owned()
}

/// Signs a waiting call, and returns the grant's text.
fn grant(rig: &Rig, id: &str) -> String {
    rig.run(&["grant", id, "--yes", "--key", &rig.key]).ok();
    rig.state.read(&format!("grants/{id}.json"))
}

fn place(rig: &Rig, id: &str, grant: &str) {
    rig.state.write(&format!("grants/{id}.json"), grant);
}

#[test]
fn a_granted_call_passes_once_and_the_log_names_the_operator() {
    let rig = Rig::new();
    let mut client = rig.connect();
    assert!(deploy(&mut client, "staging").starts_with("approval required: by `ask-first`"));
    let id = held(&mut client, "staging");
    rig.run(&["grant"]).ok().says(&format!(r#"{id}  fx.deploy {{"to":"staging"}}"#));
    rig.run(&["grant", &id]).exits(2).says("\"to\": \"staging\"").says("no terminal");
    let text = grant(&rig, &id);

    assert_eq!(deploy(&mut client, "staging"), "done");
    rig.run(&["grant"]).ok().says("No call is waiting");
    assert_eq!(held(&mut client, "staging"), id);
    place(&rig, &id, &text);
    assert!(deploy(&mut client, "staging").contains("The grant has been used"));
    client.finish().ok();

    assert_eq!(rig.calls(), [json!({"name": "deploy", "arguments": {"to": "staging"}})]);
    assert_eq!(std::fs::read_to_string(&rig.logs()[0]).unwrap().matches("approvedBy").count(), 1);
    assert_eq!(rig.run(&["grant", "--format", "json"]).ok().json()["waiting"], json!([]));
}

#[test]
fn a_grant_holds_for_no_other_arguments_connection_or_state() {
    let rig = Rig::new();
    let mut client = rig.connect();
    let text = grant(&rig, &held(&mut client, "staging"));
    let refuses = |client: &mut Client, to| {
        place(&rig, &held(client, to), &text);
        assert!(deploy(client, to).contains("The grant is for another call"));
    };
    refuses(&mut client, "production");
    refuses(&mut rig.connect(), "staging");
    rig.repo.write(POLICY_PATH, POLICY.replace("limit = 3", "limit = 4"));
    rig.approve();
    refuses(&mut client, "staging");
    assert_eq!(rig.calls(), [Value::Null; 0]);
}

#[test]
fn a_grant_cannot_be_used_again_after_a_restart() {
    let rig = Rig::new();
    let mut client = rig.connect();
    let id = held(&mut client, "staging");
    let text = grant(&rig, &id);
    assert_eq!(deploy(&mut client, "staging"), "done");
    client.finish().ok();

    let mut client = rig.connect();
    place(&rig, &id, &text);
    place(&rig, &held(&mut client, "staging"), &text);
    assert!(deploy(&mut client, "staging").starts_with("approval required"));
    assert_eq!(rig.calls().len(), 1);
}

#[test]
fn a_forged_expired_or_overlong_grant_is_void() {
    let rig = Rig::new();
    let mut client = rig.connect();
    let id = held(&mut client, "staging");
    let operator = Signer::open(&KeySource::parse(&rig.key).unwrap(), None).unwrap();
    let stranger = Signer::from_seed(&[7; 32]);
    let envelope = Envelope::parse(PayloadType::Grant, grant(&rig, &id).as_bytes()).unwrap();
    let (_, payload) = envelope.open([operator.public_key()]).unwrap();
    let now = payload["issued"].as_i64().unwrap();

    for (signer, kind, (issued, expires), expected) in [
        (&stranger, PayloadType::Grant, (0, 300), "not signed by an operator"),
        (&operator, PayloadType::LogSeal, (0, 300), "not signed by an operator"),
        (&operator, PayloadType::Grant, (-310, -10), "has expired"),
        (&operator, PayloadType::Grant, (-310, 3600), "has expired"),
        (&operator, PayloadType::Grant, (3600, 3900), "not valid yet"),
        (&operator, PayloadType::Grant, (0, 300), "done"),
    ] {
        assert_eq!(rig.calls(), [Value::Null; 0]);
        let mut payload = payload.clone();
        (payload["issued"], payload["expires"]) = ((now + issued).into(), (now + expires).into());
        place(&rig, &id, &Envelope::seal(kind, &payload, signer).unwrap().to_line());
        let got = deploy(&mut client, "staging");
        assert!(got.contains(expected), "{got}, not {expected}");
    }
}

#[test]
fn only_an_operator_can_grant_and_never_a_denied_call() {
    let rig = Rig::new();
    let mut client = rig.connect();
    assert_eq!(client.call("wipe", json!({})), "tool-deny");
    rig.run(&["grant"]).ok().says("No call is waiting");

    let other = format!("{}-other", rig.key);
    rig.repo.trustline(&["key", "generate", &other]).ok();
    rig.repo.trustline(&["key", "add", "other", &format!("{other}.pub"), "--role", "reviewer"]).ok();
    rig.approve();
    rig.run(&["grant", &held(&mut client, "x"), "--yes", "--key", &other])
        .exits(2)
        .says("does not have the role `operator`");
}

#[test]
fn no_waiting_call_keeps_another_from_its_grant() {
    let rig = Rig::new();
    let mut client = rig.connect();
    let odd = json!({"to": {"$serde_json::private::RawValue": "{"}});
    assert_eq!(client.call("deploy", odd.clone()), "tool-approval");
    rig.state.write("waiting/damaged.json", "{");
    let listed = rig.run(&["grant", "--format", "json"]).ok().says("damaged.json` is not a waiting call").stdout;
    grant(&rig, listed.split_once("\"id\"").unwrap().1.split('"').nth(1).unwrap());
    assert_eq!(client.call("deploy", odd), "done");
}

#[test]
fn the_calls_of_a_killed_broker_no_longer_wait() {
    let rig = Rig::new();
    let (mut killed, mut living) = (rig.connect(), rig.connect());
    let [_, id] = [held(&mut killed, "staging"), held(&mut living, "staging")];
    drop(killed);
    let listed = rig.run(&["grant"]).ok().stdout;
    assert!(listed.starts_with(&id) && listed.lines().count() == 1, "{listed}");
    living.finish().ok();
    assert_eq!(std::fs::read_dir(rig.state.path.join("waiting")).unwrap().count(), 0);
}
