use crate::try_load;

const HEAD: &str = "version = \"trustline.policy/v2\"\nname = \"n\"\n";

#[test]
fn every_problem_is_shown_at_its_line() {
    let rules = r#"
[[rule]]
id = "a"
efect = "allow"
tools = []

[[rule]]
id = "a"
effect = "Deny"
tools = ["t"]
when.path.undr = ["."]
when.url.host = ["https://a.test"]
when.a.b.equals = 1
when.n.max = 9007199254740993
when.text.regex = "("
unless.path.under = "../x"

[[quota]]
id = "q"
tools = ["t "]
limit = -1
"#;
    let error = try_load("p.toml", &format!("{HEAD}{rules}")).unwrap_err();
    let found: Vec<_> =
        error.problems().iter().map(|problem| (problem.line.unwrap(), problem.message.as_str())).collect();
    let expected = [
        (6, "unknown key `efect`"),
        (7, "`tools` is an empty list"),
        (10, "the id `a` is used twice"),
        (11, "unknown effect `Deny`"),
        (13, "unknown test `undr`"),
        (14, "the host `https://a.test` can never match"),
        (15, "`a.b` is followed by more keys"),
        (16, "`9007199254740993` would be rounded"),
        (17, "invalid regular expression: unclosed group"),
        (18, "the path `../x` can never match"),
        (22, "the tool pattern `t ` can never match"),
        (23, "`limit` cannot be -1"),
    ];
    assert_eq!(found, expected);
    assert!(error.to_string().starts_with("p.toml:6: unknown key `efect`\n  help: did you mean `effect`?"), "{error}");
}

#[test]
fn a_rule_that_would_silently_test_nothing_is_refused() {
    for keys in [
        "when = {}",
        "unless = {}",
        "when.a = {}",
        "when.a = 'x'",
        "when.a.equals = []",
        "when.a.under = 'src/**'",
        "labels = ['mixed']",
        "when.a.under = '$HOME/.ssh'",
        "when.a.path_glob = '%USERPROFILE%/*'",
        "when.a.path_glob = '!src/**'",
    ] {
        let text = format!("{HEAD}[[rule]]\nid = 'a'\neffect = 'deny'\ntools = ['t']\n{keys}\n");
        assert_eq!(try_load("p.toml", &text).unwrap_err().problems()[0].line, Some(7), "{keys}");
    }
}

#[test]
fn the_usual_slips_get_their_own_remedy() {
    for (text, remedy) in [
        ("[rule]\nid = 'a'", "`[[rule]]`"),
        (r#"redact = ["C:\Users"]"#, "single quotes"),
        ("redact = [“a”]", "curly quotes"),
        ("[[quota]]\nid = 'q'\ntools = ['t']\nlimit = 1\nredact = ['a']", "above the first table"),
        (&format!("redact = {}", "[".repeat(100)), "80 levels"),
    ] {
        let error = try_load("p.toml", &format!("{HEAD}{text}")).unwrap_err().to_string();
        assert!(error.contains(remedy), "{error}");
    }
    assert!(try_load("p.toml", "version = 2").unwrap_err().to_string().contains("`trustline.policy/v2`"));
}

#[test]
fn a_policy_too_large_to_compile_is_refused_briefly() {
    let arguments: String = (0..3000).map(|number| format!("when.a{number}.present = true\n")).collect();
    for (keys, cause) in [
        (format!("when.a.regex = '{}'", r"\pL".repeat(400_000)), "2 MB of patterns"),
        (format!("when.a.equals = [{}]", "1,".repeat(1_100_000)), "a million keys and values"),
        (arguments, "2000 arguments"),
        (format!("when.'{}a'.present = true", "a.".repeat(5000)), "100 levels"),
    ] {
        let text = format!("{HEAD}[[rule]]\nid = 'a'\neffect = 'deny'\ntools = ['t']\n{keys}\n");
        let error = try_load("p.toml", &text).unwrap_err().to_string();
        assert!(error.contains(cause) && error.len() < 500, "{error}");
    }
}

#[test]
fn a_repeated_json_key_is_refused() {
    let text = r#"{"version": "trustline.policy/v2", "name": "n", "rule": [], "rule": []}"#;
    assert_eq!(try_load("p.json", text).unwrap_err().problems()[0].message, "`rule` is given twice");
}

#[test]
fn only_the_data_reaches_the_digest() {
    let digest = |path, text: &str| try_load(path, text).unwrap().digest();
    let toml = format!("{HEAD}[[quota]]\nid = '''\nq\nr'''\ntools = ['t']\nlimit = 16\n");
    let json =
        r#"{"quota": [{"limit": 1.6e1, "tools": ["t"], "id": "q\nr"}], "name": "n", "version": "trustline.policy/v2"}"#;
    assert_eq!(digest("p.toml", &toml), digest("p.json", json));
    assert_eq!(digest("p.toml", &toml), digest("p.toml", &format!("\u{feff}# why\n\n{toml}").replace('\n', "\r\n")));
    assert_ne!(digest("p.toml", &toml), digest("p.toml", &toml.replace("16", "17")));
}
