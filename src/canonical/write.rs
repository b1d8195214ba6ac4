use std::fmt::Write as _;

use serde_json::Value;

use super::Number;

/// The RFC 8785 text of `value`.
pub fn to_string(value: &Value) -> String {
    let mut text = String::new();
    write(&mut text, value);
    text
}

/// Appends the RFC 8785 text of `value`, which rounds each number to a double.
pub fn write(out: &mut String, value: &Value) {
    write_value::<true>(out, value);
}

/// Like [`write`], except that a number that no double holds keeps its digits.
pub fn write_unrounded(out: &mut String, value: &Value) {
    write_value::<false>(out, value);
}

fn write_value<const ROUND: bool>(out: &mut String, value: &Value) {
    match value {
        Value::Null => out.push_str("null"),
        Value::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
        // A short run of digits is its own shortest spelling.
        Value::Number(number) if number.as_str().len() <= 15 && number.as_str().bytes().all(|b| b.is_ascii_digit()) => {
            out.push_str(number.as_str());
        }
        Value::Number(number) => {
            match if ROUND { number.as_f64() } else { Number::new(number).and_then(Number::exact) } {
                Some(double) => out.push_str(ryu_js::Buffer::new().format_finite(double)),
                None => out.push_str(number.as_str()),
            }
        }
        Value::String(text) => write_str(out, text),
        Value::Array(items) => write_all(out, ['[', ']'], items, write_value::<ROUND>),
        // The map is in UTF-8 order, which is UTF-16 order until a key leaves the basic plane.
        Value::Object(object) if object.keys().all(|key| key.is_ascii()) => {
            write_all(out, ['{', '}'], object, write_member::<ROUND>);
        }
        Value::Object(object) => {
            let mut members: Vec<_> = object.iter().collect();
            members.sort_by(|(a, _), (b, _)| a.encode_utf16().cmp(b.encode_utf16()));
            write_all(out, ['{', '}'], members, write_member::<ROUND>);
        }
    }
}

fn write_member<const ROUND: bool>(out: &mut String, (key, value): (&String, &Value)) {
    write_str(out, key);
    out.push(':');
    write_value::<ROUND>(out, value);
}

fn write_all<T>(
    out: &mut String,
    [open, close]: [char; 2],
    items: impl IntoIterator<Item = T>,
    write_one: fn(&mut String, T),
) {
    out.push(open);
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        write_one(out, item);
    }
    out.push(close);
}

/// Appends `text` as an RFC 8785 string.
pub fn write_str(out: &mut String, mut text: &str) {
    out.push('"');
    while let Some(at) = text.bytes().position(|byte| byte < 0x20 || byte == b'"' || byte == b'\\') {
        out.push_str(&text[..at]);
        match text.as_bytes()[at] {
            b'"' => out.push_str("\\\""),
            b'\\' => out.push_str("\\\\"),
            0x08 => out.push_str("\\b"),
            b'\t' => out.push_str("\\t"),
            b'\n' => out.push_str("\\n"),
            0x0c => out.push_str("\\f"),
            b'\r' => out.push_str("\\r"),
            control => drop(write!(out, "\\u{control:04x}")),
        }
        text = &text[at + 1..];
    }
    out.push_str(text);
    out.push('"');
}

#[cfg(test)]
mod tests {
    fn canonical(text: &str) -> String {
        super::to_string(&crate::canonical::parse(text.as_bytes()).unwrap())
    }

    #[test]
    fn numbers_are_spelled_as_javascript_does() {
        assert_eq!(
            canonical("[1.0, -0, 1E21, 1e20, 1.5e-07, 0.000001]"),
            "[1,0,1e+21,100000000000000000000,1.5e-7,0.000001]"
        );
    }

    #[test]
    fn keys_sort_by_utf16_and_strings_escape_little() {
        assert_eq!(
            canonical(r#"{"\ufb33":1,"😀":"\u001f\/\u007f\n","a":null}"#),
            "{\"a\":null,\"😀\":\"\\u001f/\u{7f}\\n\",\"\u{fb33}\":1}"
        );
    }
}
