//! What real servers do, and the official SDKs put up with. tests/interop/habits.py has more, with those SDKs as clients.

use serde_json::{Value, json};

use super::rig::{Rig, call, gist, request};

#[test]
fn a_stray_line_is_reported_and_costs_no_call() {
    let rig = Rig::new();
    let mut client = rig.connect();
    client.send(call("open", "act", &json!({"how": "hold"})));
    assert_eq!(client.act("chatter"), "done");
    assert_eq!([client.act("release"), gist(&client.response())], ["released", "held"]);
    client.finish().ok().says("dropped a stray line on the stdout of `fx`: Listening…").says("\"id\":999");
    assert_eq!(rig.server.state().starts.len(), 1);
}

#[test]
fn an_untidy_result_is_delivered_and_a_broken_one_fails_only_its_own_call() {
    let rig = Rig::new();
    let mut client = rig.connect();
    assert_eq!([client.act("cut an emoji"), client.act("repeat a key")], ["cut \u{fffd}", "x"]);
    for how in ["answer nothing", "break a string"] {
        assert_eq!(client.act(how), "the server `fx` sent a malformed answer");
    }
    client.send(call(1, "act", &json!({"how": "nest"})));
    client.finish().ok().says(&"[".repeat(10_000));
    assert_eq!(rig.server.state().starts.len(), 1);
}

#[test]
fn a_request_that_cannot_be_parsed_is_answered_under_its_id() {
    let line = call("mine", "act", &json!({"how": "CUT"})).to_string().replace("CUT", "\\ud83d");
    let rig = Rig::new();
    let response = rig.connect().send(line).response();
    assert_eq!((&response["id"], &response["error"]["code"]), (&json!("mine"), &json!(-32700)));
}

#[test]
fn a_server_that_writes_before_it_reads_is_no_deadlock() {
    let rig = Rig::new();
    let mut client = rig.connect();
    client.send(call("flood", "act", &json!({"how": "flood"})));
    for id in 0..8 {
        client.send(call(id, "act", &json!({"how": "x".repeat(2 << 20)})));
    }
    assert_eq!([(); 9].map(|()| gist(&client.response())), ["done"; 9]);
}

#[test]
fn a_set_in_another_order_is_no_changed_tool() {
    let rig = Rig::with(|rig| {
        rig.server.state().tools[3]["inputSchema"]["required"] = json!(["how", "why"]);
        rig.register().ok();
    });
    rig.server.state().tools[3]["inputSchema"]["required"] = json!(["why", "how"]);
    assert_eq!(rig.connect().act("well"), "done");
    rig.register().ok().says("up to date");
}

#[test]
fn a_list_in_a_string_does_not_get_round_the_policy() {
    let rig = Rig::with(|rig| {
        rig.repo.write(super::rig::POLICY_PATH, super::rig::POLICY.replace("[\"docs\"]", "[\".\"]"));
        rig.server.state().tools[3]["inputSchema"]["properties"]["how"] = json!({"type": "array"});
        rig.register().ok();
    });
    let mut client = rig.connect();
    assert_eq!(client.act(r#"["a"]"#), "argument-mistyped");
    // This tool's schema admits anything, so both readings are judged.
    assert_eq!([client.read(r#"["/etc/passwd"]"#), client.read("[id]")], ["no-allow-rule", "done"]);
    rig.repo.trustline(&["explain", "fx.read", r#"{"path": "[\"/etc/passwd\"]"}"#]).ok().says("default-deny");
}

#[test]
fn a_tool_that_requires_a_task_is_called_like_any_other() {
    let rig = Rig::with(|rig| {
        rig.server.state().tools[3]["execution"] = json!({"taskSupport": "required"});
        rig.register().ok();
    });
    let mut client = rig.connect();
    assert_eq!(client.ask("tools/list", json!({}))["result"]["tools"][0]["execution"]["taskSupport"], "forbidden");
    assert_eq!(client.act("well"), "done by a task");

    let params = json!({"name": "act", "arguments": {"how": "hang"}, "_meta": {"progressToken": 1}});
    assert_eq!(client.send(request(2, "tools/call", &params)).next()["params"]["message"], "started");
    client.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 2}}));
    client.finish().ok();
    assert_eq!(rig.server.received("tasks/cancel"), [json!({"taskId": "hang"})]);
    assert_eq!(rig.server.received("notifications/cancelled"), [Value::Null; 0]);
}
