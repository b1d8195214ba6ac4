//! The log verifies, can be sealed, and replays to the decisions that were made live.

use serde_json::{Value, json};

use super::rig::{POLICY, POLICY_PATH, Rig, call, text};

fn entries(path: impl AsRef<std::path::Path>) -> Vec<Value> {
    let mut bundle: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    serde_json::from_value(bundle["entries"].take()).unwrap()
}

/// Asserts that `log` replays to its own decisions under the working tree's policy, and returns their effects.
#[track_caller]
fn replayed(rig: &Rig, log: &str) -> Vec<Value> {
    let out = rig.repo.beside("out").path;
    rig.repo.trustline(&["simulate", POLICY_PATH, log, "--out", out.to_str().unwrap()]).ok();
    let decisions =
        |entries: Vec<Value>| entries.into_iter().map(|mut entry| entry["decision"].take()).collect::<Vec<_>>();
    let live = decisions(entries(log));
    assert_eq!(decisions(entries(out.join("audit.json"))), live);
    live.iter().filter_map(|decision| decision.get("effect").cloned()).collect()
}

#[test]
fn a_call_is_in_the_log_before_the_server_answers() {
    let rig = Rig::new();
    let mut client = rig.connect();
    let params = json!({"name": "act", "arguments": {"how": "hold"}, "_meta": {"progressToken": 1}});
    client.send(super::rig::request(1, "tools/call", &params)).next();
    rig.repo.trustline(&["verify", "--bundle", &rig.logs()[0]]).ok();
    assert_eq!(entries(&rig.logs()[0])[1]["decision"]["effect"], "allow");
}

#[test]
fn a_log_replays_to_the_live_decisions() {
    let rig = Rig::new();
    let mut client = rig.connect();
    let absolute = text(rig.repo.path.canonicalize().unwrap().join("docs/a"));
    assert_eq!([client.read(&absolute), client.read("docs/b"), client.read("src")], ["done", "done", "no-allow-rule"]);
    client.call("later", json!({}));
    client.call("act", json!({"what": 1}));
    client.send(format!("[{}]", call(1, "act", &json!({})))).response();
    let secret = json!({"to": "x", "token": "not for the log"});
    client.call("deploy", secret.clone());
    let waiting = rig.run(&["grant", "--format", "json"]).ok().json();
    rig.run(&["grant", waiting["waiting"][0]["id"].as_str().unwrap(), "--yes", "--key", &rig.key]).ok();
    client.call("deploy", secret);
    let first = rig.logs().remove(0);
    assert_eq!(replayed(&rig, &first), ["allow", "allow", "default-deny", "deny", "deny", "approval", "allow"]);
    assert!(!std::fs::read_to_string(&first).unwrap().contains("not for the log"));

    // A new state starts a new log, and the quota's count goes with it.
    rig.repo.write(POLICY_PATH, POLICY.replace("\"docs\"", "\"docs\", \"src\""));
    rig.approve();
    assert_eq!([client.read("src"), client.read("src")], ["done", "quota-exceeded"]);
    client.act("change read");
    client.tool_names();
    assert_eq!(client.read("src"), "tool-changed");
    assert_eq!(replayed(&rig, &rig.logs()[1]), ["allow", "deny", "allow", "deny"]);
}

#[test]
fn a_seal_shows_a_cut_tail() {
    let rig = Rig::new();
    let mut client = rig.connect();
    client.read("docs/a");
    client.read(".env");
    let log = rig.logs().remove(0);
    let (seal, verify) = (["broker", "--seal", &log, "--key", &rig.key], ["broker", "--verify", &log]);
    rig.run(&seal).exits(2).says("still open");
    client.finish().ok();
    rig.run(&verify).exits(1).says("with no seal");
    rig.run(&seal).ok().says("Sealed 3 entries");
    rig.run(&verify).ok().says("The log is whole");

    let whole = std::fs::read_to_string(&log).unwrap();
    std::fs::write(&log, whole.replace(".env", ".txt")).unwrap();
    rig.run(&verify).exits(1).says("entry 2 was changed");
    std::fs::write(&log, format!("{}]}}", whole.rsplit_once(",\n").unwrap().0)).unwrap();
    rig.repo.trustline(&["verify", "--bundle", &log]).ok();
    rig.run(&verify).exits(1).says("not the one that was sealed");
    rig.run(&seal).exits(2).says("not the one that was sealed");
}
