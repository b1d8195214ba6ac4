//! What is forwarded, and what never reaches the server.

use serde_json::{Value, json};

use super::rig::{Rig, call, gist, request};

fn stateless(mut params: Value) -> Value {
    params["_meta"] = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28"});
    params
}

#[test]
fn the_server_starts_at_the_first_allowed_call_and_gets_that_very_call() {
    let rig = Rig::new();
    let mut client = rig.connect();
    let hello = client.ask("initialize", json!({"protocolVersion": "2025-03-26"}));
    assert_eq!([&hello["result"]["protocolVersion"], &hello["result"]["instructions"]], ["2025-03-26", "Be careful."]);
    assert_eq!(client.tool_names(), ["act", "deploy", "read", "wipe"]);
    assert_eq!(client.read("src/main.rs"), "no-allow-rule");
    assert_eq!(rig.server.state().starts.len(), 0);

    let line = r#"{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"act","task":{},"_meta":{"x":1},
        "arguments":{"how":[12345678901234567891,0.10000000000000000001]}}}"#;
    let response = client.send(line.replace('\n', "")).response();
    assert_eq!((&response["id"], gist(&response).as_str()), (&json!("a"), "done"));
    let forwarded = r#"[{"arguments":{"how":[12345678901234567891,0.10000000000000000001]},"name":"act"}]"#;
    assert_eq!(json!(rig.calls()).to_string(), forwarded);
    client.finish().ok().says("no boundary");
}

#[test]
fn what_is_denied_is_never_seen_by_a_running_server() {
    let rig = Rig::new();
    rig.server.state().tools.push(super::server::tool("later", &[]));
    let mut client = rig.connect();
    assert_eq!(client.read("docs/a"), "done");

    let allowed = call(1, "act", &json!({})).to_string();
    let with_params = |params: Value| request(1, "tools/call", &params).to_string();
    for (line, expected) in [
        (call(1, "later", &json!({})).to_string(), "tool-unregistered"),
        (call(1, "Read", &json!({"path": "docs/a"})).to_string(), "tool-unregistered"),
        (call(1, "read", &json!({"path": "docs/a", "file": ".env"})).to_string(), "argument-undeclared"),
        (call(1, "read", &json!({"path": "docs/../.env"})).to_string(), "path-traversal"),
        (call(1, "wipe", &json!({})).to_string(), "tool-deny"),
        (allowed.replace("\"name\"", "\"name\":\"wipe\",\"name\""), "parse error: not valid JSON: duplicate key"),
        (with_params(json!({"name": "act", "Name": "wipe"})), "invalid request: a key of `params`"),
        (format!("[{allowed}]"), "invalid request: the broker takes no batches"),
        (allowed.replace("\"id\":1,", ""), "invalid request: a tool call needs an id"),
        (with_params(json!({"name": "deploy", "approvedBy": "the boss"})), "tool-approval"),
        (request(1, "resources/read", &json!({"uri": "file:///x"})).to_string(), "method not found"),
        (call(1, "act", &json!({"how": "x".repeat(9 << 20)})).to_string(), "parse error: the line is too long"),
    ] {
        let got = gist(&client.send(&line).response());
        assert!(got.starts_with(expected), "{got}, not {expected}");
    }
    client.send(json!({"jsonrpc": "2.0", "method": "notifications/roots/list_changed"}));
    client.send(json!({"jsonrpc": "2.0", "id": 1, "result": {"roots": []}}));
    client.finish().ok();

    let state = rig.server.state();
    let after_listing: Vec<&Value> =
        state.received.iter().skip_while(|message| message["method"] != "tools/call").collect();
    assert_eq!(after_listing.len(), 1, "{after_listing:?}");
    assert!(!std::fs::read_to_string(&rig.logs()[0]).unwrap().contains("the boss"));
}

#[test]
fn a_refusal_names_the_rule_and_quotas_last_one_connection() {
    let rig = Rig::new();
    for _ in 0..2 {
        let mut client = rig.connect();
        assert_eq!([(); 3].map(|()| client.read("docs/a")), ["done"; 3]);
        let result = &client.send(call(1, "read", &json!({"path": "docs/a"}))).response()["result"];
        assert_eq!(result["isError"], true);
        assert_eq!(result["content"][0]["text"], "policy denied: by `few-reads` (quota-exceeded)");
        assert_eq!(result["_meta"]["trustline/decision"]["matchedRuleIds"], json!(["few-reads"]));
    }
    assert!(std::fs::read_to_string(&rig.logs()[0]).unwrap().contains(r#""response":{"error":{"code":-32000,"#));
}

#[test]
fn a_changed_description_or_schema_is_hidden_and_denied() {
    let rig = Rig::new();
    rig.server.state().tools[1]["inputSchema"]["properties"]["force"] = json!({});
    rig.server.state().tools[0]["description"] = "Something else.".into();
    let mut client = rig.connect();
    assert_eq!(client.read("docs/a"), "tool-changed");
    assert_eq!(client.call("deploy", json!({})), "tool-changed");
    assert_eq!(client.tool_names(), ["act", "wipe"]);
    assert_eq!(rig.calls(), [Value::Null; 0]);
    client.finish().ok().says("the server has changed `fx.read`");
}

#[test]
fn a_tool_that_changes_while_running_is_denied_from_then_on() {
    let rig = Rig::new();
    let mut client = rig.connect();
    client.ask("initialize", json!({}));
    assert_eq!(
        [client.read("docs/a"), client.act("change read"), client.read("docs/b")],
        ["done", "changed", "tool-changed"]
    );
    assert!(client.heard.contains("notifications/tools/list_changed") && !client.heard.contains("your keys"));
    assert_eq!(rig.calls().len(), 2);
}

#[test]
fn calls_run_side_by_side_with_progress_and_cancellation() {
    let rig = Rig::new();
    let mut client = rig.connect();
    for id in ["kept", "cancelled"] {
        let params = json!({"name": "act", "arguments": {"how": "hold"}, "_meta": {"progressToken": id}});
        assert_eq!(client.send(request(id, "tools/call", &params)).next()["params"]["progressToken"], id);
    }
    client.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "cancelled"}}));
    client.send(call("last", "act", &json!({"how": "release"})));
    assert_eq!([client.next()["id"].take(), client.next()["id"].take()], ["last", "kept"]);
    assert_eq!(client.finish().ok().stdout, "");
    assert_eq!(
        rig.server.received("notifications/cancelled")[0]["requestId"],
        rig.calls()[1]["_meta"]["progressToken"]
    );
}

#[test]
fn the_server_cannot_ask_the_client_for_anything() {
    let rig = Rig::new();
    let mut client = rig.connect();
    assert_eq!(gist(&client.send(call(1, "act", &json!({"how": "ask for roots"}))).next()), "asked");
    client.finish().ok();
    assert_eq!(rig.server.state().received.last().unwrap()["error"]["code"], -32601);
}

#[test]
fn each_generation_of_client_reaches_each_generation_of_server() {
    for server_is_stateless in [false, true] {
        let rig = Rig::with(|rig| {
            rig.server.state().stateless = server_is_stateless;
            rig.register().ok();
        });
        let mut client = rig.connect();
        assert_eq!(client.ask("server/discover", stateless(json!({})))["result"]["supportedVersions"][0], "2026-07-28");
        let list = client.ask("tools/list", stateless(json!({})))["result"].take();
        assert_eq!(json!([list["resultType"], list["ttlMs"], list["cacheScope"]]), json!(["complete", 0, "private"]));
        assert_eq!(client.ask("tools/call", stateless(json!({"name": "act"})))["result"]["resultType"], "complete");
        let unknown = json!({"name": "act", "_meta": {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}});
        assert_eq!(client.ask("tools/call", unknown)["error"]["code"], -32022);
        assert_eq!(rig.connect().read("docs/a"), "done");
        if server_is_stateless {
            let mut params = stateless(json!({"name": "act", "arguments": {"how": "need input"}}));
            params["requestState"] = client.ask("tools/call", params.clone())["result"]["requestState"].take();
            assert_eq!(gist(&client.ask("tools/call", params)), "done");
            assert!(rig.connect().act("need input").contains("needs input"));
            assert_eq!(rig.server.received("subscriptions/listen")[0]["notifications"]["toolsListChanged"], true);
        }
    }
}
