//! The shape that a vendor demands of a value, written as data.
//!
//! | Notation | Accepts |
//! |---|---|
//! | `"text"`, `"switch"`, `"number"`, `"null"` | a value of that type |
//! | `"positive"`, `"count"` | a number above zero; a whole one that JavaScript holds exactly |
//! | `"=word"` | that very text |
//! | `[]`, `[SHAPE]` | any list; a list of such items |
//! | `{ key = SHAPE }` | an object, with any other keys too. `"key!"` is required, and `"*"` stands for every key |
//! | `{ either = [SHAPE, …] }` | any of these |

use std::collections::BTreeMap;

use serde::Deserialize;

use super::entries;
use crate::formats::reader::unknown;
use crate::formats::tree::{Kind, Node};
use crate::problem::Problem;

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Shape {
    Word(String),
    List(Vec<Shape>),
    Either { either: Vec<Shape> },
    Object(BTreeMap<String, Shape>),
}

/// Nothing has the default shape, so data that failed to load lets no file pass for valid.
impl Default for Shape {
    fn default() -> Self {
        Self::Either { either: Vec::new() }
    }
}

impl Shape {
    /// The first part of `node` that has another shape. `name` is the key that it stands under.
    pub fn check(&self, name: &str, node: &Node<'_>) -> Result<(), Problem> {
        match (self, &node.kind) {
            (Self::Word(word), _) if is_a(word, node) => Ok(()),
            (Self::List(shapes), Kind::List(items)) => {
                let of_item = format!("each item of {name}");
                shapes.iter().try_for_each(|shape| items.iter().try_for_each(|item| shape.check(&of_item, item)))
            }
            (Self::Object(shapes), Kind::Table(_)) => {
                for entry in entries(node) {
                    let keys = [entry.key.to_string(), format!("{}!", entry.key), "*".to_owned()];
                    let shape = keys.iter().find_map(|key| shapes.get(key));
                    shape.map_or(Ok(()), |shape| shape.check(&format!("`{}`", entry.key), &entry.value))?;
                }
                let mut required = shapes.keys().filter_map(|key| key.strip_suffix('!'));
                required.find(|key| node.get(key).is_none()).map_or(Ok(()), |key| {
                    Err(Problem::new(format!("{name} must have `{key}`")).at_line(node.span.line).remedy("add it"))
                })
            }
            (Self::Either { either }, _) if either.iter().any(|shape| shape.check(name, node).is_ok()) => Ok(()),
            (Self::Either { either }, _) => match either.iter().find(|shape| shape.is_meant_by(node)) {
                Some(meant) => meant.check(name, node),
                None => Err(self.mismatch(name, node)),
            },
            _ => Err(self.mismatch(name, node)),
        }
    }

    /// Whether `node` is of this kind, so that what is wrong lies inside it.
    fn is_meant_by(&self, node: &Node<'_>) -> bool {
        match (self, &node.kind) {
            (Self::List(_), Kind::List(_)) => true,
            (Self::Object(shapes), Kind::Table(_)) => {
                shapes.get("type!").zip(node.get("type")).is_none_or(|(tag, own)| tag.check("", own).is_ok())
            }
            _ => false,
        }
    }

    fn mismatch(&self, name: &str, node: &Node<'_>) -> Problem {
        let wanted = self.in_words();
        let problem = match (node.as_text(), self.literals()) {
            (Some(word), Some(known)) if known.len() > 1 => unknown(&format!("value of {name}"), word, &known),
            _ => Problem::new(format!("{name} must be {wanted}")).remedy(format!("write {wanted} here")),
        };
        problem.at_line(node.span.line)
    }

    fn literals(&self) -> Option<Vec<&str>> {
        match self {
            Self::Word(word) => Some(vec![word.strip_prefix('=')?]),
            Self::Either { either } => Some(either.iter().map(Self::literals).collect::<Option<Vec<_>>>()?.concat()),
            Self::List(_) | Self::Object(_) => None,
        }
    }

    fn in_words(&self) -> String {
        match self {
            Self::Word(word) => match word.as_str() {
                "switch" => "true or false".to_owned(),
                "number" => "a number".to_owned(),
                "positive" => "a number above 0".to_owned(),
                "count" => format!("a whole number from 1 to {LARGEST_EXACT}"),
                word => word.strip_prefix('=').map_or_else(|| word.to_owned(), |literal| format!("\"{literal}\"")),
            },
            Self::List(_) => "a list".to_owned(),
            Self::Object(shapes) => match shapes.get("type!") {
                Some(tag) => format!("an object of type {}", tag.in_words()),
                None => "an object".to_owned(),
            },
            Self::Either { either } => Vec::from_iter(either.iter().map(Self::in_words)).join(" or "),
        }
    }
}

const LARGEST_EXACT: f64 = 9_007_199_254_740_991.0;

fn is_a(word: &str, node: &Node<'_>) -> bool {
    match (word, &node.kind) {
        ("text", Kind::Text(_)) | ("switch", Kind::Bool(_)) | ("number", Kind::Number(_)) | ("null", Kind::Null) => {
            true
        }
        ("positive", Kind::Number(number)) => number.as_f64().is_some_and(|number| number > 0.0),
        ("count", Kind::Number(number)) => {
            number.as_f64().is_some_and(|number| number.fract() == 0.0 && (1.0..=LARGEST_EXACT).contains(&number))
        }
        (word, Kind::Text(text)) => word.strip_prefix('=') == Some(text),
        _ => false,
    }
}
