//! Which arguments a tool's JSON Schema declares. This is no validator: types and ranges are the server's business.

use serde_json::{Map, Value};

/// The most subschemas that one value is looked up in, which ends a cycle of references.
const MOST_ALTERNATIVES: usize = 256;

/// The dotted name of an argument that `schema` does not declare.
///
/// Every top-level argument must be named, whatever `additionalProperties` says, since no policy could
/// have been written for it. Further in, an object is free if its schema names no keys or invites others.
pub fn undeclared(schema: &Value, arguments: &Map<String, Value>) -> Option<String> {
    in_object(schema, &alternatives(schema, vec![schema]), arguments, false)
}

fn in_object(root: &Value, schemas: &[&Value], object: &Map<String, Value>, nested: bool) -> Option<String> {
    let others = || schemas.iter().filter_map(|schema| schema.get("additionalProperties")).filter(|s| **s != false);
    let is_free = || {
        let has = |keyword| schemas.iter().any(|schema| schema.get(keyword).is_some());
        nested && (!has("properties") || has("patternProperties") || others().next().is_some())
    };
    object.iter().find_map(|(key, value)| {
        let mut declared: Vec<&Value> = schemas.iter().filter_map(|schema| schema["properties"].get(key)).collect();
        if declared.is_empty() {
            if !is_free() {
                return Some(key.clone());
            }
            declared.extend(others());
        }
        inside(root, declared, value).map(|inner| format!("{key}.{inner}"))
    })
}

fn inside(root: &Value, schemas: Vec<&Value>, value: &Value) -> Option<String> {
    match value {
        Value::Object(object) => in_object(root, &alternatives(root, schemas), object, true),
        Value::Array(items) => {
            let of_items = alternatives(root, schemas).into_iter().filter_map(|schema| schema.get("items"));
            let of_items: Vec<&Value> = of_items.collect();
            items.iter().find_map(|item| inside(root, of_items.clone(), item))
        }
        _ => None,
    }
}

/// `schemas`, and those that they refer to or are made of.
fn alternatives<'s>(root: &'s Value, mut schemas: Vec<&'s Value>) -> Vec<&'s Value> {
    let mut next = 0;
    while let Some(&schema) = schemas.get(next).filter(|_| next < MOST_ALTERNATIVES) {
        schemas.extend(schema["$ref"].as_str().and_then(|target| root.pointer(target.strip_prefix('#')?)));
        schemas.extend(["allOf", "anyOf", "oneOf"].iter().filter_map(|keyword| schema[keyword].as_array()).flatten());
        next += 1;
    }
    schemas
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn an_argument_is_declared_at_every_level_that_names_its_keys() {
        let schema = json!({
            "additionalProperties": true,
            "properties": {
                "edits": {"items": {"$ref": "#/$defs/edit"}},
                "headers": {"type": "object"},
                "options": {"anyOf": [{"properties": {"depth": {}}}, {"$ref": "#/properties/options"}]},
            },
            "$defs": {"edit": {"properties": {"text": {}}}},
        });
        for (arguments, expected) in [
            (json!({"edits": [{"text": "a"}], "headers": {"any": 1}, "options": {"depth": 1}}), None),
            (json!({"path": "a"}), Some("path")),
            (json!({"Edits": []}), Some("Edits")),
            (json!({"edits": [{"text": "a"}, {"path": "b"}]}), Some("edits.path")),
            (json!({"options": {"force": true}}), Some("options.force")),
        ] {
            assert_eq!(super::undeclared(&schema, arguments.as_object().unwrap()).as_deref(), expected);
        }
    }
}
