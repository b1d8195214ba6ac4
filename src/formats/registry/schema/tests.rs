use serde_json::json;

use super::*;

/// `ok`, the other readings, or the refusal's code and argument.
fn outcome(schema: &Value, arguments: &Value) -> String {
    match Schema::new(schema).other_readings(arguments.as_object().unwrap()) {
        Ok(readings) if readings.is_empty() => "ok".to_owned(),
        Ok(readings) => json!(readings).to_string(),
        Err(Refusal::Undeclared(name)) => format!("undeclared {name}"),
        Err(Refusal::Mistyped(name)) => format!("mistyped {name}"),
        Err(other) => other.to_string(),
    }
}

#[track_caller]
fn check(schema: &Value, cases: &[(Value, &str)]) {
    for (arguments, expected) in cases {
        assert_eq!(outcome(schema, arguments), *expected, "{arguments}");
    }
}

#[test]
fn an_argument_is_declared_at_every_level_that_names_its_keys() {
    let schema = json!({
        "properties": {
            "edits": {"items": {"$ref": "#/$defs/an%20edit"}},
            "headers": {"type": "object"},
            "body": {"type": "object", "properties": {}},
            "closed": {"type": "object", "additionalProperties": false},
            "pair": {"prefixItems": [{"properties": {"a": {}}}, {"properties": {"b": {}}}]},
            "options": {"anyOf": [{"properties": {"depth": {}}}, {"$ref": "#/properties/options"}]},
        },
        "$defs": {"an edit": {"properties": {"text": {}}}},
    });
    check(
        &schema,
        &[
            (json!({"edits": [{"text": "a"}], "headers": {"any": 1}, "options": {"depth": 1}}), "ok"),
            (json!({"body": {"any": {"thing": 1}}, "pair": [{"a": 1}, {"b": 1}]}), "ok"),
            (json!({"path": "a"}), "undeclared path"),
            (json!({"Edits": []}), "undeclared Edits"),
            (json!({"edits": [{"text": "a"}, {"path": "b"}]}), "undeclared edits.path"),
            (json!({"options": {"force": true}}), "undeclared options.force"),
            (json!({"closed": {"a": 1}}), "undeclared closed.a"),
            (json!({"pair": [{"b": 1}]}), "undeclared pair.b"),
        ],
    );
    check(&json!({"type": "object", "properties": {}}), &[(json!({}), "ok"), (json!({"a": 1}), "undeclared a")]);
}

#[test]
fn patterns_invitations_and_conditions_declare_arguments_too() {
    check(&json!({"additionalProperties": true}), &[(json!({"a": [1]}), "ok")]);
    check(
        &json!({"properties": {"n": {"type": "integer"}}, "additionalProperties": {"type": "string"}}),
        &[(json!({"n": 1, "a": "b"}), "ok"), (json!({"a": 1}), "mistyped a")],
    );
    check(
        &json!({"patternProperties": {"^x-": {"type": "string"}, "(?=y)": {}}}),
        &[(json!({"x-a": "b"}), "ok"), (json!({"x-a": ["b"]}), "mistyped x-a"), (json!({"y": "b"}), "undeclared y")],
    );
    let conditional = json!({
        "properties": {"many": {"type": "boolean"}},
        "if": {"properties": {"many": {"const": true}}, "required": ["many"]},
        "then": {"properties": {"to": {"type": "array"}}},
        "else": {"properties": {"to": {"type": "string"}}},
    });
    check(
        &conditional,
        &[
            (json!({"many": true, "to": ["a"]}), "ok"),
            (json!({"to": "a"}), "ok"),
            (json!({"many": true, "to": "a"}), "mistyped to"),
            (json!({"many": false, "to": ["a"]}), "mistyped to"),
            (json!({"cc": "a"}), "undeclared cc"),
        ],
    );
}

#[test]
fn a_value_has_a_type_that_the_schema_admits() {
    let schema = json!({
        "properties": {
            "paths": {"type": "array", "items": {"type": "string"}},
            "maybe": {"anyOf": [{"$ref": "#/$defs/target"}, {"type": "null"}]},
            "count": {"type": ["integer", "null"], "minimum": 5},
            "mode": {"enum": ["fast", 1]},
            "note": {"type": "string", "nullable": true},
            "force": {"allOf": [{"type": "boolean"}]},
        },
        "required": ["paths"],
        "$defs": {"target": {"type": "object", "properties": {"path": {"type": "string"}}}},
    });
    check(
        &schema,
        &[
            (json!({"paths": ["a"], "maybe": null, "count": 1.0, "mode": 1.0, "note": null, "force": true}), "ok"),
            (json!({"note": "[\"a\"]", "maybe": {"path": "{}"}}), "ok"),
            (json!({"paths": "[\"/etc/passwd\"]"}), "mistyped paths"),
            (json!({"paths": [["a"]]}), "mistyped paths"),
            (json!({"paths": null}), "mistyped paths"),
            (json!({"maybe": "{\"path\":\"/etc/passwd\"}"}), "mistyped maybe"),
            (json!({"maybe": {"path": 1}}), "mistyped maybe.path"),
            (json!({"count": "7"}), "mistyped count"),
            (json!({"count": 1.5}), "mistyped count"),
            (json!({"mode": "slow"}), "mistyped mode"),
            (json!({"force": "yes"}), "mistyped force"),
        ],
    );
}

#[test]
fn a_text_that_a_server_may_decode_is_read_both_ways() {
    let either = json!({"anyOf": [{"type": "string"}, {"type": "array"}]});
    check(
        &json!({"properties": {"a": either, "b": {}}}),
        &[
            (json!({"a": "[id]", "b": "7"}), "ok"),
            (json!({"a": "{}"}), "ok"),
            (json!({"a": " [\"/etc\"]\n"}), r#"[{"a":["/etc"]}]"#),
            (json!({"a": "[]", "b": "null"}), r#"[{"a":[],"b":"null"},{"a":[],"b":null},{"a":"[]","b":null}]"#),
            (json!({"a": "[\"/etc\", NaN]"}), "mistyped a"),
            (json!({"a": "[\"/etc\", \"\\ud83d\"]"}), "mistyped a"),
            (json!({"b": r#"{"path":"a","path":"/etc"}"#}), "mistyped b"),
        ],
    );
}

#[test]
fn a_recursive_schema_with_alternatives_is_checked_at_once() {
    let branch = json!({"type": "array", "items": {"$ref": "#/properties/tree"}});
    let schema = json!({"properties": {"tree": {"anyOf": [branch, branch, branch]}}});
    let tree = (0..90).fold(json!(1), |inner, _| json!([inner]));
    check(&schema, &[(json!({"tree": tree}), "mistyped tree"), (json!({"tree": [[], [[]]]}), "ok")]);
}

#[test]
fn only_lists_that_are_sets_are_sorted() {
    let with = |set: [&str; 2]| {
        let data = json!({"required": ["b", "a"]});
        json!({"required": set, "properties": {"default": {"items": {"enum": set}, "default": data}}})
    };
    let mut schema = with(["b", "a"]);
    sort_sets(&mut schema);
    assert_eq!(schema, with(["a", "b"]));
}
