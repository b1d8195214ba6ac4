use std::fmt;

use serde::Serialize;
use serde_json::{Map, Value};

/// A tool name and JSON arguments: MCP's `tools/call`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Call {
    /// The name that policies know the tool by.
    pub tool: String,
    /// Parse them strictly: a duplicate key that your parser drops is one that no rule sees.
    pub arguments: Map<String, Value>,
}

impl Call {
    /// A call with one text argument.
    pub fn with(tool: &str, argument: &str, value: &str) -> Self {
        Self { tool: tool.to_owned(), arguments: Map::from_iter([(argument.to_owned(), value.into())]) }
    }
}

/// The tool and its arguments as compact JSON. Not yet safe for a terminal: it may hold hidden characters.
impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.tool, serde_json::to_string(&self.arguments).map_err(|_| fmt::Error)?)
    }
}
