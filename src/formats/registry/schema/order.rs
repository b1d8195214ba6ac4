//! The lists in a schema whose order means nothing. A server that builds one from a set may order it anew at each start.

use serde_json::Value;

use crate::canonical;

/// Sorts every such list in `schema`. Data, such as a `default`, stays as it is.
pub fn sort_sets(schema: &mut Value) {
    let keywords = match schema {
        Value::Object(keywords) => keywords,
        Value::Array(schemas) => return schemas.iter_mut().for_each(sort_sets),
        _ => return,
    };
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("required" | "type" | "enum", list) => sort(list),
            ("allOf" | "anyOf" | "oneOf", list) => {
                sort_sets(list);
                sort(list);
            }
            ("dependentRequired", Value::Object(lists)) => lists.values_mut().for_each(sort),
            (
                "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions",
                Value::Object(named),
            ) => {
                named.values_mut().for_each(sort_sets);
            }
            ("items" | "prefixItems" | "additionalProperties" | "propertyNames" | "contains", inner)
            | ("if" | "then" | "else" | "not", inner) => sort_sets(inner),
            _ => {}
        }
    }
}

fn sort(list: &mut Value) {
    if let Value::Array(items) = list {
        items.sort_by_cached_key(canonical::to_string);
    }
}
