use std::fmt;

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::map::Entry;
use serde_json::{Map, Value};

use super::Number;

/// How deep lists and objects may nest in a message.
///
/// It leaves room under serde_json's own limit of 128 for an audit bundle to wrap the message.
pub const MAX_DEPTH: usize = 100;

/// The key of the one-entry map as which serde_json hands over a number's digits.
const NUMBER_KEY: &str = "$serde_json::private::Number";

/// Parses JSON that every parser reads alike: no duplicate keys, no number beyond a double's range,
/// nesting up to [`MAX_DEPTH`]. Numbers keep all their digits.
pub fn parse(bytes: &[u8]) -> serde_json::Result<Value> {
    let mut deserializer = serde_json::Deserializer::from_slice(bytes);
    let value = Within(MAX_DEPTH).deserialize(&mut deserializer)?;
    deserializer.end()?;
    Ok(value)
}

/// A value read as strictly as [`parse`] reads, for use inside a larger serde structure or stream.
/// Only serde_json's own limit bounds its depth.
pub struct Strict(pub Value);

impl<'de> Deserialize<'de> for Strict {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Within(usize::MAX).deserialize(deserializer).map(Self)
    }
}

/// Reads a value that may nest this many more levels.
#[derive(Clone, Copy)]
struct Within(usize);

impl Within {
    fn deeper<E: de::Error>(self) -> Result<Self, E> {
        self.0.checked_sub(1).map(Self).ok_or_else(|| E::custom(format_args!("nested deeper than {MAX_DEPTH} levels")))
    }
}

impl<'de> DeserializeSeed<'de> for Within {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Within {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let inner = self.deeper()?;
        let mut list = Vec::new();
        while let Some(item) = items.next_element_seed(inner)? {
            list.push(item);
        }
        Ok(Value::Array(list))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut next = entries.next_key::<String>()?;
        if next.as_deref() == Some(NUMBER_KEY) {
            return entries.next_value_seed(Digits).map(Value::Number);
        }
        let inner = self.deeper()?;
        let mut object = Map::new();
        while let Some(key) = next {
            if key == NUMBER_KEY {
                return Err(de::Error::custom("reserved key"));
            }
            match object.entry(key) {
                // The key is not named: it may be a secret, and this message reaches the audit.
                Entry::Occupied(_) => return Err(de::Error::custom("duplicate key")),
                Entry::Vacant(slot) => slot.insert(entries.next_value_seed(inner)?),
            };
            next = entries.next_key()?;
        }
        Ok(Value::Object(object))
    }
}

/// Reads a number's digits. serde_json passes those as an owned string and the input's own strings by
/// reference, which is how an object that imitates a number is told apart and refused.
struct Digits;

impl<'de> DeserializeSeed<'de> for Digits {
    type Value = serde_json::Number;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl Visitor<'_> for Digits {
    type Value = serde_json::Number;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("no reserved key")
    }

    fn visit_str<E: de::Error>(self, _: &str) -> Result<Self::Value, E> {
        Err(E::custom("reserved key"))
    }

    fn visit_string<E: de::Error>(self, digits: String) -> Result<Self::Value, E> {
        let number = digits.parse().map_err(E::custom)?;
        Number::new(&number).map(|_| number).ok_or_else(|| E::custom("number out of range"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ambiguous_json_is_refused() {
        for (text, cause) in [
            (r#"{"a":1,"\u0061":2}"#, "duplicate key"),
            (r#"[1e999]"#, "out of range"),
            (r#"{"$serde_json::private::Number":"1"}"#, "reserved key"),
            (r#"{"a":1,"$serde_json::private::Number":"1"}"#, "reserved key"),
            ("{} {}", "trailing characters"),
            (&"[".repeat(101), "nested deeper"),
        ] {
            let error = parse(text.as_bytes()).unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }

    #[test]
    fn numbers_keep_their_digits() {
        let text = "[123456789012345678901234567890,0.10000000000000000001,-1]";
        assert_eq!(parse(text.as_bytes()).unwrap().to_string(), text);
    }
}
