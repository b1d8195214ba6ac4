//! Whether a schema admits the type of each value. Only a value that it surely does not admit is a misfit.

use foldhash::HashMap;
use serde_json::{Map, Value};

use super::{Schema, of_item};

/// Past this many schemas inside one another, a value is refused rather than followed further.
const MOST_DEPTH: usize = 512;

/// The dotted name of an argument whose type the schema does not admit. It is empty if no one argument is to blame.
pub fn misfit(schema: &Schema<'_>, arguments: &Map<String, Value>) -> Option<String> {
    Check { whole: schema, referred: HashMap::default(), depth: 0 }.misfit(schema.root, Given::Object(arguments))
}

/// A value. The arguments as a whole are an object that is no [`Value`].
#[derive(Clone, Copy)]
enum Given<'v> {
    Object(&'v Map<String, Value>),
    Other(&'v Value),
}

impl<'v> Given<'v> {
    fn of(value: &'v Value) -> Self {
        value.as_object().map_or(Self::Other(value), Self::Object)
    }

    fn address(self) -> usize {
        match self {
            Self::Object(object) => std::ptr::from_ref(object).addr(),
            Self::Other(value) => std::ptr::from_ref(value).addr(),
        }
    }

    /// A type that JSON Schema does not know says nothing.
    fn is_of(self, kind: &Value) -> bool {
        match (kind.as_str().unwrap_or_default(), self) {
            ("object", given) => matches!(given, Self::Object(_)),
            ("integer", Self::Other(Value::Number(number))) => number.as_f64().is_some_and(|it| it.fract() == 0.0),
            ("number", Self::Other(Value::Number(_)))
            | ("string", Self::Other(Value::String(_)))
            | ("array", Self::Other(Value::Array(_)))
            | ("boolean", Self::Other(Value::Bool(_)))
            | ("null", Self::Other(Value::Null)) => true,
            (kind, _) => !["integer", "number", "string", "array", "boolean", "null"].contains(&kind),
        }
    }

    fn equals(self, constant: &Value) -> bool {
        match (self, constant) {
            (Self::Object(object), _) => constant.as_object() == Some(object),
            (Self::Other(Value::Number(number)), Value::Number(other)) => number.as_f64() == other.as_f64(),
            (Self::Other(value), _) => value == constant,
        }
    }

    /// What a keyword says of the value itself. None for one that says more, or something else.
    fn meets(self, keyword: &str, demand: &Value) -> Option<bool> {
        match (keyword, demand) {
            ("type", Value::Array(kinds)) => Some(kinds.iter().any(|kind| self.is_of(kind))),
            ("type", kind) => Some(self.is_of(kind)),
            ("enum", Value::Array(constants)) => Some(constants.iter().any(|constant| self.equals(constant))),
            ("const", constant) => Some(self.equals(constant)),
            _ => None,
        }
    }

    /// Whether the value meets the condition of an `if` or a `not`. None where that takes a full validator.
    fn satisfies(self, condition: &Value) -> Option<bool> {
        let Value::Object(keywords) = condition else { return condition.as_bool() };
        all(keywords.iter().map(|(keyword, demand)| match (keyword.as_str(), demand, self) {
            ("required", Value::Array(keys), Self::Object(object)) => {
                Some(keys.iter().filter_map(Value::as_str).all(|key| object.contains_key(key)))
            }
            ("properties", Value::Object(members), Self::Object(object)) => {
                all(members.iter().filter_map(|(key, member)| Some(Self::of(object.get(key)?).satisfies(member))))
            }
            _ => self.meets(keyword, demand),
        }))
    }
}

/// One no decides. Otherwise one unknown answer leaves the whole unknown.
fn all(answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let answers: Vec<_> = answers.collect();
    if answers.contains(&Some(false)) { Some(false) } else { answers.iter().all(Option::is_some).then_some(true) }
}

struct Check<'a, 's> {
    whole: &'a Schema<'s>,
    /// The outcome for each target of a `$ref` and each value, by their addresses. Without it, a recursive schema with
    /// alternatives would take exponential time.
    referred: HashMap<(usize, usize), Option<String>>,
    depth: usize,
}

impl<'s> Check<'_, 's> {
    /// The dotted name of the misfit inside `given`, which is empty for `given` itself.
    fn misfit(&mut self, schema: &'s Value, given: Given<'_>) -> Option<String> {
        if *schema == false || self.depth == MOST_DEPTH {
            return Some(String::new());
        }
        // This is how OpenAPI, and the servers that are made from it, admit null.
        if matches!(given, Given::Other(Value::Null)) && schema["nullable"] == true {
            return None;
        }
        let mut keywords = schema.as_object()?.iter();
        self.depth += 1;
        let found = keywords.find_map(|(keyword, demand)| self.by_keyword(schema, keyword, demand, given));
        let found = found.or_else(|| self.inside(schema, given));
        self.depth -= 1;
        found
    }

    fn by_keyword(&mut self, schema: &'s Value, keyword: &str, demand: &'s Value, given: Given<'_>) -> Option<String> {
        match (keyword, demand, given) {
            ("$ref", ..) => self.in_target(self.whole.target(schema)?, given),
            ("allOf", Value::Array(parts), _) => parts.iter().find_map(|part| self.misfit(part, given)),
            ("anyOf" | "oneOf", Value::Array(parts), _) => self.in_each(parts.iter(), given),
            ("if", ..) => match given.satisfies(demand) {
                Some(holds) => self.misfit(&schema[if holds { "then" } else { "else" }], given),
                None => self.in_each([&schema["then"], &schema["else"]].into_iter(), given),
            },
            ("not", ..) => (given.satisfies(demand) == Some(true)).then(String::new),
            ("dependentSchemas" | "dependencies", Value::Object(parts), Given::Object(object)) => {
                parts.iter().filter(|(key, _)| object.contains_key(*key)).find_map(|(_, part)| self.misfit(part, given))
            }
            _ => (given.meets(keyword, demand) == Some(false)).then(String::new),
        }
    }

    /// A misfit only if there is one in each of `alternatives`. The most exact name is given.
    fn in_each(&mut self, alternatives: impl Iterator<Item = &'s Value>, given: Given<'_>) -> Option<String> {
        let misfits: Option<Vec<String>> = alternatives.map(|schema| self.misfit(schema, given)).collect();
        misfits?.into_iter().max_by_key(String::len)
    }

    fn in_target(&mut self, target: &'s Value, given: Given<'_>) -> Option<String> {
        let key = (std::ptr::from_ref(target).addr(), given.address());
        if let Some(known) = self.referred.get(&key) {
            return known.clone();
        }
        // A reference that leads back to itself admits nothing.
        self.referred.insert(key, Some(String::new()));
        let found = self.misfit(target, given);
        self.referred.insert(key, found.clone());
        found
    }

    fn inside(&mut self, schema: &'s Value, given: Given<'_>) -> Option<String> {
        match given {
            Given::Object(object) => object.iter().find_map(|(key, value)| {
                let whole = self.whole;
                let mut named = whole.naming(schema, key).peekable();
                let other = named.peek().is_none().then(|| schema.get("additionalProperties")).flatten();
                let inner = named.chain(other).find_map(|member| self.misfit(member, Given::of(value)))?;
                Some(if inner.is_empty() { key.clone() } else { format!("{key}.{inner}") })
            }),
            Given::Other(Value::Array(items)) => {
                items.iter().enumerate().find_map(|(index, item)| self.misfit(of_item(schema, index)?, Given::of(item)))
            }
            Given::Other(_) => None,
        }
    }
}
