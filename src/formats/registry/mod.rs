//! The tool registry: for each MCP server, the command and the tool definitions that a reviewer has seen.

mod changes;
mod file;
mod schema;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use serde_json::{Value, json};

use crate::canonical::Digest;
use crate::input;
use crate::policy::{Call, Label, Labels};
use crate::problem::{Problem, Result};

/// Where a repository keeps its registry.
pub const DIRECTORY: &str = ".trustline/tools";

const VERSION: &str = "trustline.tools/v1";

/// The methods that a registry may let through unjudged.
pub const OTHER_METHODS: [&str; 6] = [
    "completion/complete",
    "prompts/get",
    "prompts/list",
    "resources/list",
    "resources/read",
    "resources/templates/list",
];

/// The path in a repository of the file for the server `name`.
pub fn path(name: &str) -> String {
    format!("{DIRECTORY}/{name}.toml")
}

/// The directory that a server starts in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StartIn {
    /// So that it reads a relative path as the policy does.
    Project,
    /// For a program that would load code from its directory, as `npx` and `python -m` do.
    #[default]
    Empty,
}

impl StartIn {
    const NAMES: [(&str, Self); 2] = [("project", Self::Project), ("empty", Self::Empty)];

    fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }
}

/// One server's file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Server {
    /// The file's name without `.toml`. Policies know the tools as `NAME.tool`.
    pub name: String,
    /// The program and its arguments.
    pub command: Vec<String>,
    pub start_in: StartIn,
    /// What the server tells the agent about itself.
    pub instructions: Option<String>,
    /// Those of [`OTHER_METHODS`] that the agent may use, sorted.
    pub methods: Vec<String>,
    /// By the server's own name for each.
    pub tools: BTreeMap<String, Tool>,
}

/// A pinned tool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tool {
    pub label: Label,
    /// The server's whole entry in `tools/list`.
    pub definition: Value,
}

/// Why the registry denies a call before any policy is asked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    Unregistered,
    /// The argument's dotted name.
    Undeclared(String),
    /// The dotted name of an argument whose type the schema does not admit, if one argument is to blame.
    Mistyped(String),
    /// The running server no longer offers the pinned definition.
    Changed,
}

impl Refusal {
    /// The reason code in a decision.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Unregistered => "tool-unregistered",
            Self::Undeclared(_) => "argument-undeclared",
            Self::Mistyped(_) => "argument-mistyped",
            Self::Changed => "tool-changed",
        }
    }
}

/// Not yet safe for a terminal.
impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unregistered => f.write_str("the tool is not registered"),
            Self::Undeclared(name) => write!(f, "the tool declares no argument `{name}`"),
            Self::Mistyped(name) if name.is_empty() => f.write_str("the arguments do not fit the tool's schema"),
            Self::Mistyped(name) => write!(f, "the tool's schema does not admit this type or value for `{name}`"),
            Self::Changed => f.write_str("the server has changed the tool since it was reviewed"),
        }
    }
}

impl Tool {
    /// The name and JSON Schema of each argument.
    pub fn arguments(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.definition["inputSchema"]["properties"].as_object().into_iter().flatten()
    }

    /// Whether `definition` is the pinned one, however its JSON is spelled and its sets are ordered.
    pub fn is_defined_as(&self, definition: &Value) -> bool {
        let digest = |definition: &Value| {
            let mut definition = definition.clone();
            for key in ["inputSchema", "outputSchema"] {
                definition.get_mut(key).into_iter().for_each(schema::sort_sets);
            }
            Digest::tagged(VERSION, &definition)
        };
        self.definition == *definition || digest(&self.definition) == digest(definition)
    }

    /// Whether the server runs it only as a task, whose result has to be asked for.
    pub fn requires_task(&self) -> bool {
        self.definition["execution"]["taskSupport"] == "required"
    }

    /// The definition for a client. The broker sees a task through by itself, so the client makes an ordinary call.
    pub fn as_listed(&self) -> Value {
        let mut definition = self.definition.clone();
        if self.requires_task() {
            definition["execution"]["taskSupport"] = "forbidden".into();
        }
        definition
    }
}

impl Server {
    /// A dot would let two servers' tools share a full name.
    pub fn check_name(name: &str) -> Result<&str, Problem> {
        if !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_') {
            return Ok(name);
        }
        Err(Problem::new(format!("`{name}` cannot name a server")).remedy("use letters, digits, `-` and `_`"))
    }

    /// The file's path in its repository.
    pub fn path(&self) -> String {
        path(&self.name)
    }

    /// What policies call the server's `tool`.
    pub fn full_name(&self, tool: &str) -> String {
        format!("{}.{tool}", self.name)
    }

    /// Covers everything but layout, comments and order.
    pub fn digest(&self) -> Digest {
        let tools: Vec<Value> = self.tools.values().map(|tool| json!([tool.label, tool.definition])).collect();
        let Self { name, command, instructions, methods, .. } = self;
        let content = json!({
            "name": name, "command": command, "startIn": self.start_in.name(), "instructions": instructions,
            "methods": methods, "tools": tools,
        });
        Digest::tagged("trustline.tools-digest/v1", &content)
    }

    /// The tool that policies know by this name.
    pub fn tool(&self, full_name: &str) -> Option<&Tool> {
        self.tools.get(full_name.strip_prefix(&self.name)?.strip_prefix('.')?)
    }

    /// The full names of the tools that the `live` definitions lack, or define otherwise.
    pub fn tools_not_among(&self, live: &[Value]) -> BTreeSet<String> {
        let mut is_same = BTreeMap::new();
        for definition in live {
            if let Some((name, tool)) = definition["name"].as_str().and_then(|name| self.tools.get_key_value(name)) {
                *is_same.entry(name).or_insert(true) &= tool.is_defined_as(definition);
            }
        }
        self.tools.keys().filter(|name| is_same.get(name) != Some(&true)).map(|name| self.full_name(name)).collect()
    }

    /// Why `call` may not reach this server, or else the other calls that the server may take it for.
    pub fn other_readings(&self, call: &Call) -> Result<Vec<Call>, Refusal> {
        let tool = self.tool(&call.tool).ok_or(Refusal::Unregistered)?;
        let readings = schema::Schema::new(&tool.definition["inputSchema"]).other_readings(&call.arguments)?;
        Ok(readings.into_iter().map(|arguments| Call { tool: call.tool.clone(), arguments }).collect())
    }
}

/// Every registered server.
#[derive(Clone, Debug, Default)]
pub struct Registry(BTreeMap<String, Server>);

impl Registry {
    /// Reads the registry of the project at `root`, which may have none.
    pub fn read(root: &Path) -> Result<Self> {
        let directory = root.join(DIRECTORY);
        let unreadable = |cause| Problem::io("read", &directory, &cause);
        let entries = match std::fs::read_dir(&directory) {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return Ok(Self::default()),
            entries => entries.and_then(Iterator::collect::<std::io::Result<Vec<_>>>).map_err(unreadable)?,
        };
        let mut files: Vec<_> = entries.iter().map(std::fs::DirEntry::path).collect();
        files.retain(|file| file.extension().is_some_and(|extension| extension == "toml"));
        files.sort();
        files.iter().map(|file| Server::load(&file.to_string_lossy(), &input::read_file(file)?)).collect()
    }

    pub fn server(&self, name: &str) -> Option<&Server> {
        self.0.get(name)
    }

    /// In order of name.
    pub fn servers(&self) -> impl Iterator<Item = &Server> {
        self.0.values()
    }

    /// Every tool, by its full name.
    pub fn tools(&self) -> impl Iterator<Item = (String, &Tool)> {
        self.servers().flat_map(|server| server.tools.iter().map(|(name, tool)| (server.full_name(name), tool)))
    }

    pub fn labels(&self) -> Labels {
        self.tools().map(|(name, tool)| (name, tool.label)).collect()
    }
}

impl FromIterator<Server> for Registry {
    fn from_iter<I: IntoIterator<Item = Server>>(servers: I) -> Self {
        Self(servers.into_iter().map(|server| (server.name.clone(), server)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn server(description: &str) -> Server {
        let schema = json!({"properties": {"path": {"default": null}}});
        let definition = json!({"name": "read", "description": description, "inputSchema": schema});
        let tools = [("read".to_owned(), Tool { label: Label::Read, definition })].into();
        Server { name: "fs".to_owned(), command: vec!["serve".to_owned()], tools, ..Server::default() }
    }

    #[test]
    fn a_written_file_reads_back_and_hides_nothing() {
        let server = server("it's ''''quoted\" \u{202e}\u{e0041}\n");
        let text = server.to_toml();
        assert!(text.is_ascii(), "{text}");
        assert_eq!(Server::load(&server.path(), text.as_bytes()).unwrap(), server);
    }

    #[test]
    fn a_change_is_shown_and_changes_the_digest() {
        let (old, new) = (server("a"), server("b"));
        assert_eq!(new.changes_from(&old), [r#"tool `read`: description: "a" → "b""#]);
        assert_ne!(old.digest(), new.digest());
    }

    #[test]
    fn a_mistake_gets_its_line() {
        let text = server("a").to_toml().replace("label = \"read\"", "label = \"raed\"");
        let error = Server::load("fs.toml", text.as_bytes()).unwrap_err();
        assert_eq!(error.to_string(), "fs.toml:10: unknown label `raed`\n  help: did you mean `read`?");
    }
}
