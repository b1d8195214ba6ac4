//! Credentials are read last, go only to the pinned command, and do not come back.

use serde_json::json;

use super::rig::{Client, Rig, gist, text};

/// Has no shape or name that redaction would know it by.
const VALUE: &str = "plain-words-of-passage";

fn settings(rig: &Rig, source: &str) -> String {
    format!(
        "[[credential]]\nserver = 'fx'\nserver_command = {}\nvariable = 'ENTRY'\n{source}\n",
        json!(rig.server.command())
    )
}

#[test]
fn an_echoed_credential_reaches_neither_the_agent_nor_the_log() {
    let rig = Rig::new();
    rig.store("entry", &format!("{VALUE}\r\n"));
    rig.store("settings.toml", &format!("pass_environment = ['WANTED']\n{}", settings(&rig, "file = 'entry'")));
    let mut client = Client::of(rig.command(&["broker", "fx"]).env("WANTED", "1").env("UNWANTED", "1"));
    let echoed =
        client.ask("tools/call", json!({"name": "act", "arguments": {"how": "echo"}, "_meta": {"progressToken": 1}}));
    assert!(gist(&echoed).contains("ENTRY=[REDACTED] "), "{echoed}");
    assert!(client.act("echo in error").contains("ENTRY=[REDACTED] "));
    client.act(VALUE);

    let start = rig.server.state().starts[0].clone();
    assert!(
        start.contains(&format!("ENTRY={VALUE} ")) && start.contains(" WANTED=") && !start.contains("UNWANTED"),
        "{start}"
    );
    let (heard, run) = (client.heard.clone(), client.finish().ok().says("ENTRY=[REDACTED]"));
    for output in [heard, run.stderr, std::fs::read_to_string(&rig.logs()[0]).unwrap()] {
        assert!(!output.contains(VALUE), "{output}");
    }
}

#[test]
fn after_only_denied_calls_no_credential_has_been_read() {
    let rig = Rig::new();
    // Leaves a file behind, and prints a line.
    let witness = rig.state.path.join("was-read");
    rig.store(
        "settings.toml",
        &settings(&rig, &format!("command = {}", json!(["git", "init", text(witness.clone())]))),
    );
    let mut client = rig.connect();
    client.ask("initialize", json!({}));
    client.tool_names();
    client.ask("resources/list", json!({}));
    for tool in ["read", "wipe", "deploy", "later"] {
        assert_ne!(client.call(tool, json!({})), "done");
    }
    assert!(!witness.exists());
    assert_eq!(client.act("well"), "done");
    assert!(witness.exists());
}

#[test]
fn a_credential_that_is_misplaced_or_for_another_command_starts_nothing() {
    let rig = Rig::new();
    rig.store("entry", VALUE);
    rig.repo.write("entry", VALUE).restrict("entry", 0o600);
    rig.state.write("open", VALUE).restrict("open", 0o644);
    let mut faults = vec![
        (settings(&rig, "file = 'entry'").replace("\"]", "\", \"--old\"]"), "bound to another command"),
        (settings(&rig, &format!("file = {}", json!(text(rig.repo.path.join("entry"))))), "inside the repository"),
        (settings(&rig, &format!("command = ['git', '{VALUE}']")), "failed or hung"),
    ];
    faults.extend(cfg!(unix).then(|| (settings(&rig, "file = 'open'"), "chmod 600")));
    for (settings, why) in faults {
        rig.store("settings.toml", &settings);
        let mut client = rig.connect();
        assert_eq!(client.act("well"), "the server is not available; the broker's operator can see why");
        assert!(!client.finish().says(why).stderr.contains(VALUE));
    }
    assert_eq!(rig.server.state().starts.len(), 0);
}
