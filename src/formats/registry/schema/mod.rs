//! Holds a call's arguments to a tool's JSON Schema, as far as a policy depends on that.
//!
//! A policy judges an argument by its name and as the type that it has. So each must be declared ([`names`]), and have a
//! type that the server need not convert ([`types`]). Ranges, formats and missing arguments are the server's business.

mod names;
mod order;
mod types;

use std::cell::RefCell;
use std::collections::BTreeMap;

use regex_automata::meta::Regex;
use serde_json::{Map, Value};

use crate::canonical;

use super::Refusal;

pub use order::sort_sets;

/// A call is refused if it takes about this many readings, or tries at one, to judge it.
const MOST_READINGS: usize = 32;

/// One tool's `inputSchema`.
pub struct Schema<'s> {
    root: &'s Value,
    /// The keys of `patternProperties` so far. None for one that cannot be compiled, which matches nothing.
    patterns: RefCell<BTreeMap<&'s str, Option<Regex>>>,
}

impl<'s> Schema<'s> {
    pub fn new(root: &'s Value) -> Self {
        Self { root, patterns: RefCell::default() }
    }

    /// Refuses `arguments`, or gives the other ways in which a server may read them.
    ///
    /// Python's SDK decodes an argument that is JSON in a string. Where the schema admits both the string and what it
    /// holds, nobody can tell which of them the tool gets, so a policy has to allow both.
    pub fn other_readings(&self, arguments: &Map<String, Value>) -> Result<Vec<Map<String, Value>>, Refusal> {
        self.check(arguments)?;
        let mut readings: Vec<Map<String, Value>> = Vec::new();
        let texts = arguments.iter().filter_map(|(name, value)| Some((name, value.as_str()?)));
        let encoded = texts.filter_map(|(name, text)| Some((name, text, encoded_kind(text)?)));
        for (count, (name, text, empty)) in encoded.enumerate() {
            if count == MOST_READINGS || readings.len() >= MOST_READINGS {
                return Err(Refusal::Mistyped(name.clone()));
            }
            let with = |reading: &Map<String, Value>, value: &Value| {
                let mut reading = reading.clone();
                reading.insert(name.clone(), value.clone());
                reading
            };
            if types::misfit(self, &with(arguments, &empty)).is_some() || !is_json_to_python(text) {
                continue;
            }
            let decoded = canonical::parse(text.as_bytes()).map_err(|_| Refusal::Mistyped(name.clone()))?;
            let more: Vec<_> = readings.iter().chain([arguments]).map(|reading| with(reading, &decoded)).collect();
            readings.extend(more);
        }
        readings.iter().try_for_each(|reading| self.check(reading)).map(|()| readings)
    }

    fn check(&self, arguments: &Map<String, Value>) -> Result<(), Refusal> {
        let undeclared = names::undeclared(self, arguments).map(Refusal::Undeclared);
        undeclared.or_else(|| types::misfit(self, arguments).map(Refusal::Mistyped)).map_or(Ok(()), Err)
    }

    /// What the `$ref` of `schema` points to, if that is in this document.
    fn target(&self, schema: &Value) -> Option<&'s Value> {
        let pointer = schema.get("$ref")?.as_str()?.strip_prefix('#')?;
        self.root.pointer(&percent_encoding::percent_decode_str(pointer).decode_utf8().ok()?)
    }

    /// The schemas that `schema` gives the member `key`, by its name or by a pattern.
    fn naming(&self, schema: &'s Value, key: &str) -> impl Iterator<Item = &'s Value> {
        let matches = move |pattern: &'s str| {
            let mut patterns = self.patterns.borrow_mut();
            patterns
                .entry(pattern)
                .or_insert_with(|| Regex::new(pattern).ok())
                .as_ref()
                .is_some_and(|it| it.is_match(key))
        };
        let patterned = schema["patternProperties"].as_object().into_iter().flatten();
        let patterned = patterned.filter(move |(pattern, _)| matches(pattern)).map(|(_, member)| member);
        schema["properties"].get(key).into_iter().chain(patterned)
    }
}

/// The schema that `schema` gives the item at `index` of a list, in the spelling of any draft.
fn of_item(schema: &Value, index: usize) -> Option<&Value> {
    match &schema["items"] {
        Value::Array(each) => each.get(index).or(schema.get("additionalItems")),
        _ => schema["prefixItems"].get(index).or(schema.get("items")),
    }
}

/// An empty value of the type that `text` would be decoded to. Numbers, booleans and strings are left as they are.
fn encoded_kind(text: &str) -> Option<Value> {
    match text.trim().as_bytes() {
        [b'[', .., b']'] => Some(Vec::<Value>::new().into()),
        [b'{', .., b'}'] => Some(Map::new().into()),
        b"null" => Some(Value::Null),
        _ => None,
    }
}

/// Python also takes `NaN`, repeated keys and half a surrogate pair.
fn is_json_to_python(text: &str) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(&text.replace("NaN", "0").replace("Infinity", "0")).is_ok()
}

#[cfg(test)]
mod tests;
