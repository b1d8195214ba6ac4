//! Which arguments a schema declares.

use serde_json::{Map, Value};

use super::{Schema, of_item};

/// The most subschemas that one value is looked up in.
const MOST_ALTERNATIVES: usize = 1024;

/// The dotted name of an argument that the schema does not declare.
///
/// JSON Schema admits whatever it does not mention, but no policy could have been written for that. So a key has to be
/// named, match a pattern, or be invited by `additionalProperties`. Only an object inside an argument is also free
/// where its schema names no keys at all: at the top, that is how a tool says that it takes nothing.
pub fn undeclared(schema: &Schema<'_>, arguments: &Map<String, Value>) -> Option<String> {
    in_object(schema, &alternatives(schema, vec![schema.root]), arguments, false)
}

fn in_object<'s>(
    whole: &Schema<'s>,
    schemas: &[&'s Value],
    object: &Map<String, Value>,
    nested: bool,
) -> Option<String> {
    let under =
        |keywords: [&'static str; 2]| schemas.iter().flat_map(move |it| keywords.map(|key| it.get(key))).flatten();
    let others = || under(["additionalProperties", "unevaluatedProperties"]);
    let names_keys =
        || under(["properties", "patternProperties"]).any(|it| it.as_object().is_some_and(|it| !it.is_empty()));
    let is_free = || nested && !names_keys() && others().next().is_none();
    let is_required =
        |key: &str| schemas.iter().filter_map(|it| it["required"].as_array()).flatten().any(|it| it == key);
    object.iter().find_map(|(key, value)| {
        let mut declared: Vec<&Value> = schemas.iter().flat_map(|schema| whole.naming(schema, key)).collect();
        if declared.is_empty() {
            declared.extend(others().filter(|other| **other != false));
        }
        if declared.is_empty() && !is_free() && !is_required(key) {
            return Some(key.clone());
        }
        inside(whole, declared, value).map(|inner| format!("{key}.{inner}"))
    })
}

fn inside<'s>(whole: &Schema<'s>, schemas: Vec<&'s Value>, value: &Value) -> Option<String> {
    match value {
        Value::Object(object) => in_object(whole, &alternatives(whole, schemas), object, true),
        Value::Array(items) => {
            let schemas = alternatives(whole, schemas);
            let of = |index| schemas.iter().filter_map(|schema| of_item(schema, index)).collect();
            items.iter().enumerate().find_map(|(index, item)| inside(whole, of(index), item))
        }
        _ => None,
    }
}

/// `schemas`, and those that they refer to or are made of, each once.
fn alternatives<'s>(whole: &Schema<'s>, mut schemas: Vec<&'s Value>) -> Vec<&'s Value> {
    let mut next = 0;
    while let Some(&schema) = schemas.get(next).filter(|_| next < MOST_ALTERNATIVES) {
        let target = whole.target(schema).filter(|target| !schemas.iter().any(|seen| std::ptr::eq(*seen, *target)));
        schemas.extend(target);
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match (keyword.as_str(), value) {
                ("allOf" | "anyOf" | "oneOf", Value::Array(parts)) => schemas.extend(parts),
                ("dependentSchemas" | "dependencies", Value::Object(parts)) => schemas.extend(parts.values()),
                ("if" | "then" | "else", _) => schemas.push(value),
                _ => {}
            }
        }
        next += 1;
    }
    schemas
}
