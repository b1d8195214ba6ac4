//! Values as one line of TOML, with every character that a reviewer could miss written as an escape.

use std::fmt::Write as _;

use serde_json::Value;

use crate::canonical::Number;
use crate::text::is_hidden;

/// A quoted string.
pub fn string(text: &str) -> String {
    if text.contains(['"', '\\']) && !text.contains(|c| c == '\'' || is_hidden(c)) {
        return format!("'{text}'");
    }
    let mut quoted = String::from('"');
    for c in text.chars() {
        let _ = match c {
            '"' | '\\' => write!(quoted, "\\{c}"),
            '\n' => write!(quoted, "\\n"),
            '\u{10000}'.. if is_hidden(c) => write!(quoted, "\\U{:08X}", u32::from(c)),
            _ if is_hidden(c) => write!(quoted, "\\u{:04X}", u32::from(c)),
            _ => write!(quoted, "{c}"),
        };
    }
    quoted + "\""
}

/// A list of strings.
pub fn strings(texts: &[String]) -> String {
    format!("[{}]", texts.iter().map(|text| string(text)).collect::<Vec<_>>().join(", "))
}

/// A key, quoted if it has to be.
pub fn key(name: &str) -> String {
    let is_bare = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    if is_bare { name.to_owned() } else { string(name) }
}

/// Any value, unless it holds what TOML cannot: null, or a number that would be rounded.
pub fn value(json: &Value) -> Option<String> {
    Some(match json {
        Value::Null => return None,
        Value::Bool(value) => value.to_string(),
        Value::Number(number) if number.is_i64() => number.to_string(),
        Value::Number(number) => format!("{:?}", Number::new(number)?.exact()?),
        Value::String(text) => string(text),
        Value::Array(items) => format!("[{}]", items.iter().map(value).collect::<Option<Vec<_>>>()?.join(", ")),
        Value::Object(object) if object.is_empty() => "{}".to_owned(),
        Value::Object(object) => {
            let entries = object.iter().map(|(name, item)| Some(format!("{} = {}", key(name), value(item)?)));
            format!("{{ {} }}", entries.collect::<Option<Vec<_>>>()?.join(", "))
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::formats::tree::{Node, Syntax};

    #[test]
    fn what_is_written_reads_back() {
        let value = json!({"a b": ["\"\\", "'\"\n\u{0}\u{e0041}é", 1, -2.5, 1e21, true, {}], "": {"c": []}});
        let text = format!("v = {}", super::value(&value).unwrap());
        assert_eq!(Node::parse("p", &text, Syntax::Toml).unwrap().to_value()["v"], value);
        assert_eq!(super::value(&json!([null])), None);
    }
}
