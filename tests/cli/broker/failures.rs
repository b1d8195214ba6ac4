//! A server or a disk that fails gets the agent an error, and never an unlogged call or a hung connection.

use serde_json::json;

use super::rig::{Rig, call, gist};

#[test]
fn a_server_that_misbehaves_is_ended_and_started_afresh() {
    let rig = Rig::new();
    let mut client = rig.connect();
    let failures = [("overflow", "sent more than 2,097,152 bytes at once"), ("die", "has exited")];
    for (how, why) in failures {
        client.send(call(1, "act", &json!({"how": "hang"}))).send(call(2, "act", &json!({"how": how})));
        assert_eq!([gist(&client.next()), gist(&client.next())], [(); 2].map(|()| format!("the server `fx` {why}")));
    }
    assert_eq!(client.act("well"), "done");
    assert_eq!(rig.server.state().starts.len(), failures.len() + 1);
    client.finish().ok();
}

#[test]
fn the_limit_on_results_is_a_setting() {
    let rig = Rig::new();
    rig.store("settings.toml", "max_result_bytes = 3_000_000\n");
    assert_eq!(rig.connect().act("overflow").len(), 2 << 20);
    rig.store("settings.toml", "\nmax_result_byte = 1\n");
    rig.run(&["broker", "fx"]).exits(2).says("settings.toml:2").says("did you mean `max_result_bytes`?");
}

#[test]
fn settings_that_set_nothing_are_the_defaults() {
    let rig = Rig::new();
    for settings in ["", "\u{feff}\r\n", "# timeout_seconds = 5\n"] {
        rig.store("settings.toml", settings);
        assert_eq!(rig.connect().act("well"), "done");
    }
}

#[test]
fn a_client_that_leaves_does_not_wait_for_a_busy_server() {
    let rig = Rig::new();
    let mut client = rig.connect();
    assert_eq!(client.act("well"), "done");
    client.send(call(1, "act", &json!({"how": "hang"})));
    client.finish().ok().says("was ended, since the client has closed the connection");
}

#[test]
fn a_file_of_requests_is_answered_to_the_end_or_to_the_timeout() {
    let rig = Rig::new();
    rig.store("settings.toml", "timeout_seconds = 3\n");
    rig.store("requests", &format!("{}\n", call(1, "act", &json!({"how": "hang"}))));
    let requests = std::fs::File::open(rig.state.path.join("requests")).unwrap();
    let output = rig.command(&["broker", "fx"]).stdin(requests).output().unwrap();
    assert_eq!(gist(&serde_json::from_slice(&output.stdout).unwrap()), "the server `fx` did not answer within 3 s");
}

/// A limit on the size of files fails a write part way, as a full disk does, and needs no privileges.
#[cfg(unix)]
#[test]
fn with_the_disk_full_nothing_is_forwarded_and_the_log_stays_whole() {
    let rig = Rig::new();
    let script = "trap '' XFSZ; ulimit -f 16; exec git-trustline broker fx --state-dir \"$0\"";
    let mut client = super::rig::Client::of(rig.repo.command("sh").args(["-c", script]).arg(&rig.state.path));
    let forwarded = (0..100).take_while(|_| client.act("well") == "done").count();
    assert!((1..100).contains(&forwarded), "{forwarded}");
    client.finish().exits(2).says("cannot write the log");

    assert_eq!(rig.calls().len(), forwarded);
    let verified = rig.repo.trustline(&["verify", "--bundle", &rig.logs()[0], "--format", "json"]).ok().json();
    assert_eq!(verified["chain"]["length"], forwarded + 1);
}
