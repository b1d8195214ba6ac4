//! `simulate`, and `verify --bundle` on what it and Trustline MCP write.

use git_trustline::internals::starter;
use serde_json::{Value, json};

use crate::support::{BINARY, Dir, Run};

const FILES: [&str; 4] = ["audit.json", "index.html", "report.json", "report.md"];
const V1_AUDIT: &str = include_str!("../vectors/trustline-v1/audit.json");

fn call(tool: &str, arguments: &Value) -> String {
    format!(
        "{}\n",
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}})
    )
}

/// A directory with the starter policy, and the outcome of simulating `transcript` into `out`.
fn simulate(transcript: impl AsRef<[u8]>, options: &[&str]) -> (Dir, Run) {
    let dir = Dir::new();
    dir.write("policy.toml", starter::POLICY).write("calls.jsonl", transcript);
    let run = dir.trustline(&[&["simulate", "policy.toml", "calls.jsonl", "--out", "out"], options].concat());
    (dir, run)
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn effects(dir: &Dir) -> Vec<Value> {
    parse(&dir.read("out/report.json"))["decisions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["effect"].clone())
        .collect()
}

fn listing(dir: &Dir) -> Vec<String> {
    let entries = std::fs::read_dir(dir.path.join("out")).unwrap();
    let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn a_v1_policy_gives_the_chain_and_report_that_trustline_mcp_wrote() {
    let dir = Dir::new();
    dir.write("policy.json", include_str!("../vectors/trustline-v1/policy.json"));
    dir.write("calls.txt", include_str!("../vectors/trustline-v1/transcript.txt"));
    dir.trustline(&["simulate", "policy.json", "calls.txt", "--out", "out"])
        .ok()
        .says("19 messages: 5 allowed, 2 held for approval, 10 denied, 2 protocol errors")
        .says("calls.txt:19: the JSON does not end on this line");
    let mut expected = parse(include_str!("../vectors/trustline-v1/report.json"));
    expected["generatedBy"] = concat!("git-trustline@", env!("CARGO_PKG_VERSION")).into();
    assert_eq!(parse(&dir.read("out/report.json")), expected);
    let ours = dir.trustline(&["verify", "--bundle", "out/audit.json", "--format", "json"]).ok().json();
    assert_eq!(ours["chain"]["lastHash"], expected["audit"]["rootHash"]);
}

#[test]
fn a_bundle_verifies_in_any_layout_and_not_once_it_is_altered() {
    let dir = Dir::new();
    let verify = |text: &str| dir.write("audit.json", text).trustline(&["verify", "--bundle", "audit.json"]);
    verify(V1_AUDIT).ok().says("19 entries");
    verify(&format!("\u{feff}{:#}", parse(V1_AUDIT)).replace('\n', "\r\n")).ok();

    let altered = |alter: fn(&mut Value)| {
        let mut bundle = parse(V1_AUDIT);
        alter(&mut bundle);
        verify(&bundle.to_string()).exits(1)
    };
    altered(|bundle| bundle["entries"][1]["decision"]["effect"] = "allow".into()).says("entry 1 was changed");
    altered(|bundle| drop(bundle["entries"].as_array_mut().unwrap().remove(0))).says("entry 0 is out of place");
    altered(|bundle| bundle["entries"].as_array_mut().unwrap().swap(3, 4)).says("entry 3 is out of place");
    altered(|bundle| bundle["entries"][2]["note"] = 1.into()).says("entry 2 does not have the fields");
    altered(|bundle| bundle["policy"]["name"] = "other".into()).says("the policy is not the one");
    altered(|bundle| bundle["note"] = 1.into()).says("unknown key");
    verify(&V1_AUDIT.replacen("\"index\": 0", "\"index\": 1, \"index\": 0", 1)).exits(1).says("duplicate key");
    verify(&V1_AUDIT[..5000]).exits(1).says("not a whole audit bundle");
    dir.trustline(&["verify", "--bundle", "missing.json"]).exits(2);
}

#[test]
fn the_starter_policy_holds_whatever_the_server_is_called() {
    let transcript = [
        "{\"jsonrpc\":\"2.0\",\"id\":0,\"method\":\"tools/list\"}\n".to_owned(),
        call("read_text_file", &json!({"path": "/workspace/README.md"})),
        call("read_multiple_files", &json!({"paths": ["README.md", "/workspace//./.env"]})),
        call("write_file", &json!({"path": ".github/workflows/ci.yml"})),
    ];
    for server in ["fs", "filesystem", "project-files"] {
        let (dir, run) = simulate(transcript.concat(), &["--server", server]);
        run.ok();
        assert_eq!(effects(&dir), ["passthrough", "allow", "deny", "approval"]);
    }
    let (dir, _) = simulate(&transcript[1], &["--server", "fs", "--root", "/elsewhere"]);
    assert_eq!(effects(&dir), ["default-deny"]);
}

#[test]
fn a_registered_server_is_held_to_its_registry() {
    let (dir, _) = simulate(call("read_file", &json!({"path": "a"})) + &call("write_file", &json!({"path": "a"})), &[]);
    let definition = json!({"name": "read_file", "inputSchema": {"properties": {"path": {}}}});
    let tool = format!("[[tool]]\nname = 'read_file'\nlabel = 'read'\ndefinition = '{definition}'");
    dir.write(".trustline/tools/fs.toml", format!("version = 'trustline.tools/v1'\ncommand = ['x']\n{tool}"));
    dir.trustline(&["simulate", "policy.toml", "calls.jsonl", "--out", "out", "--server", "fs"]).ok();
    assert_eq!(effects(&dir), ["allow", "deny"]);
}

#[test]
fn a_file_as_people_save_it_gives_the_same_bytes() {
    let lines = [call("fs.read_file", &json!({"path": "é.md"})), "{oops\n".to_owned()];
    let (clean, _) = simulate(lines.concat(), &[]);
    let (saved, _) = simulate(format!("\u{feff}{}", lines.concat().replace('\n', " \r\n")) + "\r\n\r\n", &[]);
    let piped = ["simulate", "policy.toml", "-", "--out", "piped"];
    Run::of(clean.command(BINARY).args(piped), lines.concat().as_bytes()).ok();
    for file in FILES {
        let expected = clean.read(&format!("out/{file}"));
        assert_eq!(
            [saved.read(&format!("out/{file}")), clean.read(&format!("piped/{file}"))],
            [expected.clone(), expected]
        );
    }
    simulate("[\n  {}\n]", &[]).1.exits(2).says("spread over several lines");
    simulate("<<<<<<< HEAD\n{}\n", &[]).1.ok().says("calls.jsonl:1: a merge conflict marker");
}

#[test]
fn a_file_that_is_no_transcript_is_refused_and_a_malformed_one_is_replayed() {
    let inline = "rule = [\n  { id = \"a\" },\n  \"b\"\n]\n";
    for (text, cause) in
        [("", "is empty"), ("\u{feff}\r\n", "is empty"), (starter::POLICY, "no line"), (inline, "no line")]
    {
        let (dir, run) = simulate(text, &[]);
        run.exits(2).says(cause);
        assert!(!dir.path.join("out").exists());
    }
    for text in ["{oops", "[1,", "[]", "null", "[true]", "{\"a=b"] {
        simulate(text, &[]).1.ok().says("1 protocol error");
    }
}

#[test]
fn a_file_that_is_no_bundle_gets_no_answer() {
    let dir = Dir::new();
    let verify = |text: &str| dir.write("audit.json", text).trustline(&["verify", "--bundle", "audit.json"]);
    let report = include_str!("../vectors/trustline-v1/report.json");
    for text in
        ["", "[]", "{}", r#"{"entries":[1]}"#, starter::POLICY, report, &V1_AUDIT.replace("bundle/v1", "bundle/v9")]
    {
        verify(text).exits(2).says("not an audit bundle");
    }
    let sorted = parse(V1_AUDIT).to_string();
    verify(&sorted[..sorted.len() / 2]).exits(1);
    verify(&sorted.replacen('{', r#"{"a":1,"#, 1)).exits(1).says("unknown key");
}

#[test]
fn a_batch_is_bounded_and_warned_of_once() {
    let batch = |members: usize| simulate(format!("[{}1]", "1,".repeat(members - 1)), &[]).1.ok();
    assert_eq!(batch(1_000).says("1,000 protocol errors").stderr.lines().count(), 1);
    batch(1_001).says("1 protocol error").says("more than 1,000 members");
}

#[cfg(unix)]
#[test]
fn a_run_that_is_killed_leaves_no_files() {
    use std::io::Write as _;

    let (dir, _) = simulate(call("a", &json!({})), &[]);
    let listed = || std::fs::read_dir(dir.path.join("out")).unwrap().count();
    let mut command = dir.command(BINARY);
    command.args(["simulate", "policy.toml", "-", "--out", "out"]).stdin(std::process::Stdio::piped());
    let mut run = command.spawn().unwrap();
    // This is more than a pipe holds, so the run is under way when the write returns.
    run.stdin.as_mut().unwrap().write_all(call("a", &json!({})).repeat(10_000).as_bytes()).unwrap();
    run.kill().and_then(|()| run.wait()).unwrap();
    assert_eq!(listed(), FILES.len());

    dir.write("out/.unfinished-abc123/audit.json", "{");
    dir.trustline(&["simulate", "policy.toml", "calls.jsonl", "--out", "out"]).ok();
    assert_eq!(listed(), FILES.len());
}

#[test]
fn a_run_that_fails_leaves_everything_as_it_was() {
    let (dir, run) = simulate(b"\xff\xfe{\0", &[]);
    run.exits(2).says("not UTF-8");
    assert!(!dir.path.join("out").exists());

    let (dir, _) = simulate(call("a", &json!({})), &[]);
    let before = FILES.map(|file| dir.read(&format!("out/{file}")));
    dir.write("altered.json", V1_AUDIT.replace("mail.send", "mail.read"));
    dir.trustline(&["simulate", "policy.toml", "altered.json", "--out", "out"]).exits(2).says("entry 16 was changed");
    dir.trustline(&["simulate", "policy.toml", "out/audit.json", "--out", "out"]).exits(2).says("would replace");
    dir.trustline(&["simulate", "policy.toml", "missing", "--out", "out"]).exits(2);
    assert_eq!(
        (listing(&dir), FILES.map(|file| dir.read(&format!("out/{file}")))),
        (FILES.map(String::from).to_vec(), before)
    );
}

#[test]
fn no_output_holds_a_secret_or_live_markup() {
    let secret = ["ghp_", "Synthetic0value1"].concat();
    let transcript = [
        call(&format!("t.{secret}"), &json!({&secret: [format!("?token={secret}")]})),
        format!("{{\"password\": \"{secret}\n"),
        "-----BEGIN PRIVATE KEY-----\nSynthetic0\nSynthetic0=\n-----END PRIVATE KEY-----\n".to_owned(),
        call("<script>`|\u{1b}[2J", &json!({"a": "</code><img src=x>\u{202e}"})),
    ];
    let (dir, run) = simulate(transcript.concat(), &[]);
    let (page, markdown) = (dir.read("out/index.html"), dir.read("out/report.md"));
    for output in FILES.map(|file| dir.read(&format!("out/{file}"))).into_iter().chain([run.stdout, run.stderr]) {
        assert!(!output.contains("Synthetic0") && !output.contains('\u{1b}'), "{output}");
    }
    assert!(["<script", "<img", "\u{202e}"].iter().all(|markup| !page.contains(markup)), "{page}");
    assert!(markdown.contains("| `` <script>`\\|\\u001b[2J `` |"), "{markdown}");
}

#[test]
fn the_pages_say_what_they_leave_out() {
    let (dir, run) = simulate(call("a", &json!({})).repeat(10_030), &["--format", "json"]);
    assert_eq!(run.ok().json()["totals"]["denied"], 10_030);
    assert!(dir.read("out/index.html").contains("The last 30 are only in"));
    assert!(dir.read("out/report.md").contains("And 9,980 more"));
}

#[test]
fn the_starter_policy_has_nothing_accepted_and_nothing_to_lint_after_init() {
    let repo = Dir::repository();
    repo.trustline(&["key", "generate", "../key"]).ok();
    assert!(!repo.trustline(&["init", "--key", "../key"]).ok().stdout.contains("accepted"));
    assert_eq!(repo.trustline(&["lint", "--format", "json"]).ok().json()["findings"], json!([]));
}
