use serde_json::json;

use super::*;

/// The text without its marks, and the span of each stretch that was between `«` and `»`.
fn marked(written: &str) -> (String, Vec<Span>) {
    let (mut text, mut spans) = (String::new(), Vec::new());
    for piece in written.split('«') {
        let (inside, rest) = piece.split_once('»').unwrap_or(("", piece));
        spans.extend((!inside.is_empty()).then(|| Span::new(1, text.len()..text.len() + inside.len())));
        text = text + inside + rest;
    }
    (text, spans)
}

#[track_caller]
fn check(path: &str, written: &str, edits: impl Fn(Vec<Span>) -> Vec<Edit>, expected: &str) {
    let (text, spans) = marked(written);
    assert_eq!(apply(path, &text, &edits(spans)).as_deref(), Some(expected), "{written}");
}

#[test]
fn a_removal_takes_only_its_own_comma_and_line() {
    for (path, written, expected) in [
        ("a.json", "[«1», 2, «3», «4»]", "[2]"),
        ("a.json", "[«1»,«2»]", "[]"),
        ("a.json", r#"{ "a": 1, «"b": 2» }"#, r#"{ "a": 1 }"#),
        ("a.json", "[\n  «1»,\n  2,\n\n  3,\n  «4»\n]\n", "[\n  2,\n\n  3\n]\n"),
        ("a.jsonc", "[\n  1, // a, b\n  «2» /* c */,\n  «3» // d\n]", "[\n  1 // a, b\n  /* c */\n  // d\n]"),
        ("a.jsonc", "[\n  1,\n  «2»,\n]", "[\n  1,\n]"),
        ("a.rules", "# one\na()\n\n«b(\n  1,\n)»\n\nc()\n«d()» # why\n", "# one\na()\n\nc()\n# why\n"),
        ("a.rules", "a()\n\n«b()»\n", "a()\n"),
        ("a.toml", "a = [«1», 2] # b\n«c = 3»\n", "a = [2] # b\n"),
        ("a.md", "---\na:\n  - «b»\n  - c # d\ne: [«f», g]\n---\nh\n", "---\na:\n  - c # d\ne: [g]\n---\nh\n"),
        ("a.md", "---\na:\n  - «b»\nc: «D(e f)»\ng: h\n---\n", "---\ng: h\n---\n"),
        ("a.md", "---\na: «B», C, «D(e f)»\ng: \"H «I»\" # j\n---\n", "---\na: C\ng: \"H\" # j\n---\n"),
        ("a.md", "---\na:\n  - \"«B»\" # c\n  - D\n---\n", "---\na:\n  # c\n  - D\n---\n"),
        ("a.yml", "a: --b \"«C»,D,«E»\" --f\n", "a: --b \"D\" --f\n"),
        ("a.yml", "a: |\n  --b 1\n  --c \"«D»,«E»\"\n  --f 2\n", "a: |\n  --b 1\n  --f 2\n"),
        ("a.yml", "a: '--b \"«C»\" \"D\"'\n", "a: '--b \"D\"'\n"),
        ("a.yml", "a: |\n  --b \"«C»\"\nd: e\n", "d: e\n"),
        ("a.yml", "a: |\n  {\"b\": [\"C\", \"«D»\"]}\n", "a: |\n  {\"b\": [\"C\"]}\n"),
        ("a.yml", "a: |\n  b \\\n    --c '«D»' \\\n    --e \\\n    --f='«G»'\n  h\n", "a: |\n  b \\\n    --e\n  h\n"),
    ] {
        check(path, written, |spans| spans.into_iter().map(Edit::Remove).collect(), expected);
    }
}

#[test]
fn a_table_under_a_header_goes_as_a_whole() {
    let text = "# a\n[[rule]]\nb = 1\n\n[[rule]]\nb = [\n  2,\n]\nc = 3\n\n# d\n[[rule]]\nb = 4\n";
    let root = Node::parse("a.toml", text, Syntax::Toml).unwrap();
    let Kind::List(rules) = &root.get("rule").unwrap().kind else { return assert_eq!(root.type_name(), "a list") };
    let edited = apply("a.toml", text, &[Edit::Remove(rules[1].span)]);
    assert_eq!(edited.unwrap(), "# a\n[[rule]]\nb = 1\n\n# d\n[[rule]]\nb = 4\n");
}

#[test]
fn what_is_no_rule_is_not_removed() {
    for span in [Span::TOP, Span::new(1, 0..1), Span::new(1, 5..900)] {
        assert_eq!(apply("a.json", "[1, 2]", &[Edit::Remove(span)]), None);
    }
}

#[test]
fn a_rewording_keeps_the_rest_of_its_rule() {
    let reword = |meant: Value| move |spans: Vec<Span>| vec![Edit::Reword(spans[0], meant.as_array().unwrap().clone())];
    check("a.json", "[\n\t«\"a\"»,\n\t1\n]", reword(json!(["b", "c"])), "[\n\t\"b\",\n\t\"c\",\n\t1\n]");
    check("a.json", r#"{«"a:*" : "deny"»}"#, reword(json!(["a *"])), r#"{"a *" : "deny"}"#);
    check("a.yml", "a: --b \"C,«D»\"\n", reword(json!(["E", "F"])), "a: --b \"C,E,F\"\n");
    check("a.yml", "a:\n  - «b»\n", reword(json!(["c", "d"])), "a:\n  - \"c\"\n  - \"d\"\n");
    check(
        "a.rules",
        "«r(pattern = ['a ]'], b = [])»",
        reword(json!([["a", "b"]])),
        r#"r(pattern = ["a", "b"], b = [])"#,
    );
}

#[test]
fn a_member_moves_after_a_later_one() {
    let moved = |spans: Vec<Span>| vec![Edit::MoveAfter(spans[0], spans[2]), Edit::MoveAfter(spans[1], spans[2])];
    check("a.json", "{\n «\"a\": 1»,\n «\"b\": 2»,\n «\"c\": 3»\n}", moved, "{\n \"c\": 3,\n \"a\": 1,\n \"b\": 2\n}");
}

#[test]
fn an_addition_looks_like_its_neighbours() {
    let keys = || vec!["a".to_owned(), "b".to_owned()];
    let item = |_| vec![Edit::Add(Addition::Item(keys(), json!("x")))];
    check("a.json", "{}\n", item, "{\n  \"a\": {\n    \"b\": [\n      \"x\"\n    ]\n  }\n}\n");
    check("a.json", r#"{"a": {"c": [1]}}"#, item, r#"{"a": {"c": [1], "b": ["x"]}}"#);
    check(
        "a.json",
        "{\n\t\"a\": {\n\t\t\"b\": []\n\t}\n}",
        item,
        "{\n\t\"a\": {\n\t\t\"b\": [\n\t\t\t\"x\"\n\t\t]\n\t}\n}",
    );
    check("a.jsonc", "{\"a\": {\"b\": [\n  1 // c\n]}}", item, "{\"a\": {\"b\": [\n  1, // c\n  \"x\"\n]}}");
    check("a.jsonc", "{\"a\": {\"b\": [\n  1,\n]}}", item, "{\"a\": {\"b\": [\n  1,\n  \"x\",\n]}}");
    let member = |_| vec![Edit::Add(Addition::Member(keys(), json!("x")))];
    check("a.json", "{\n  \"a\": \"y\"\n}", member, "{\n  \"a\": {\n    \"*\": \"y\",\n    \"b\": \"x\"\n  }\n}");
    check("a.json", r#"{"a": {"b": "y"}}"#, member, r#"{"a": {"b": "x"}}"#);
    check("a.rules", "a()", |_| vec![Edit::Add(Addition::Lines("b()".into()))], "a()\nb()\n");
}
