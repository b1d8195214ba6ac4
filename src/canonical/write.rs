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
    write_value(out, value, Numbers::Rounded);
}

/// Like [`write`], except that a number that no double holds keeps its digits.
pub fn write_unrounded(out: &mut String, value: &Value) {
    write_value(out, value, Numbers::Unrounded);
}

/// Like [`write`], except that every number stays as it was spelled: to some readers `1.0` is not `1`.
pub fn write_unchanged(out: &mut String, value: &Value) {
    write_value(out, value, Numbers::Unchanged);
}

#[derive(Clone, Copy)]
enum Numbers {
    Rounded,
    Unrounded,
    Unchanged,
}

fn write_value(out: &mut String, value: &Value, numbers: Numbers) {
    let write_member = |out: &mut String, (key, value): (&String, &Value)| {
        write_str(out, key);
        out.push(':');
        write_value(out, value, numbers);
    };
    match value {
        Value::Null => out.push_str("null"),
        Value::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
        // A short run of digits is its own shortest spelling.
        Value::Number(number) if number.as_str().len() <= 15 && number.as_str().bytes().all(|b| b.is_ascii_digit()) => {
            out.push_str(number.as_str());
        }
        Value::Number(number) => {
            let double = match numbers {
                Numbers::Rounded => number.as_f64(),
                Numbers::Unrounded => Number::new(number).and_then(Number::exact),
                Numbers::Unchanged => None,
            };
            match double {
                Some(double) => out.push_str(ryu_js::Buffer::new().format_finite(double)),
                None => out.push_str(number.as_str()),
            }
        }
        Value::String(text) => write_str(out, text),
        Value::Array(items) => write_all(out, ['[', ']'], items, |out, item| write_value(out, item, numbers)),
        // The map is in UTF-8 order, which is UTF-16 order until a key leaves the basic plane.
        Value::Object(object) if object.keys().all(|key| key.is_ascii()) => {
            write_all(out, ['{', '}'], object, write_member);
        }
        Value::Object(object) => {
            let mut members: Vec<_> = object.iter().collect();
            members.sort_by(|(a, _), (b, _)| a.encode_utf16().cmp(b.encode_utf16()));
            write_all(out, ['{', '}'], members, write_member);
        }
    }
}

fn write_all<T>(
    out: &mut String,
    [open, close]: [char; 2],
    items: impl IntoIterator<Item = T>,
    write_one: impl Fn(&mut String, T),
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
    out.reserve(text.len() + 2);
    out.push('"');
    while let Some(at) = first_to_escape(text.as_bytes()) {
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

fn first_to_escape(text: &[u8]) -> Option<usize> {
    let is_escaped = |byte: &u8| (*byte < 0x20) | (*byte == b'"') | (*byte == b'\\');
    // With no early exit, a whole chunk is tested at once.
    let is_plain = |chunk: &&[u8; 16]| !chunk.iter().fold(false, |any, byte| any | is_escaped(byte));
    let plain = 16 * text.as_chunks().0.iter().take_while(is_plain).count();
    Some(plain + text[plain..].iter().position(is_escaped)?)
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
    fn unchanged_text_is_what_serde_writes() {
        let texts = (0..40).map(|plain| format!("{0}\"é{0}\\\n{0}\u{1}", "x".repeat(plain)));
        let numbers = crate::canonical::parse(b"[1.0, -0.0, 1e+21, 12345678901234567890123]").unwrap();
        let (value, mut text) = (serde_json::json!([Vec::from_iter(texts), numbers]), String::new());
        super::write_unchanged(&mut text, &value);
        assert_eq!(text, value.to_string());
    }

    #[test]
    fn keys_sort_by_utf16_and_strings_escape_little() {
        assert_eq!(
            canonical(r#"{"\ufb33":1,"😀":"\u001f\/\u007f\n","a":null}"#),
            "{\"a\":null,\"😀\":\"\\u001f/\u{7f}\\n\",\"\u{fb33}\":1}"
        );
    }
}
