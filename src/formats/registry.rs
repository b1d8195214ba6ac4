//! The tool registry: for each MCP server, the command and the tool definitions that a reviewer has seen.

use std::collections::BTreeMap;
use std::fmt::{self, Write as _};
use std::path::Path;

use serde_json::{Value, json};

use crate::canonical::{self, Digest};
use crate::policy::{Call, Label, Labels};
use crate::problem::{Problem, Result};
use crate::text::{self, inert};

use super::reader::{Field, Reader};
use super::toml_text;
use super::tree::{Node, Syntax};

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
    /// The running server no longer offers the pinned definition.
    Changed,
}

impl Refusal {
    /// The reason code in a decision.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Unregistered => "tool-unregistered",
            Self::Undeclared(_) => "argument-undeclared",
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
            Self::Changed => f.write_str("the server has changed the tool since it was reviewed"),
        }
    }
}

impl Tool {
    /// The name and JSON Schema of each argument.
    pub fn arguments(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.definition["inputSchema"]["properties"].as_object().into_iter().flatten()
    }

    /// Whether `definition` is the pinned one, however its JSON is spelled.
    pub fn is_defined_as(&self, definition: &Value) -> bool {
        Digest::tagged(VERSION, &self.definition) == Digest::tagged(VERSION, definition)
    }
}

impl Server {
    /// Reads the file at `path`, whose name is the server's.
    pub fn load(path: &str, bytes: &[u8]) -> Result<Self> {
        let file = path.rsplit(['/', '\\']).next().unwrap_or(path);
        let misnamed = || Problem::new("a registry file is named `SERVER.toml`").remedy("rename it, or move it away");
        let name = file.strip_suffix(".toml").ok_or_else(misnamed).and_then(Self::check_name);
        let name = name.map_err(|problem| problem.in_file(path))?;
        let text = text::decode(path, bytes)?;
        let root = Node::parse(path, &text, Syntax::Toml)?;
        let mut reader = Reader::new(path);
        let server = read_server(&mut reader, Field::root(&root)).unwrap_or_default();
        reader.finish()?;
        Ok(Self { name: name.to_owned(), ..server })
    }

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

    /// Why `call`, which names its tool in full, may not reach this server.
    pub fn refusal(&self, call: &Call) -> Option<Refusal> {
        let name = call.tool.strip_prefix(&self.name).and_then(|rest| rest.strip_prefix('.'));
        let Some(tool) = name.and_then(|name| self.tools.get(name)) else { return Some(Refusal::Unregistered) };
        super::schema::undeclared(&tool.definition["inputSchema"], &call.arguments).map(Refusal::Undeclared)
    }

    /// What differs from `old`, one line each, not yet safe for a terminal.
    pub fn changes_from(&self, old: &Self) -> Vec<String> {
        let mut changes = Vec::new();
        if self.command != old.command {
            changes.push(format!("command: {} → {}", json!(old.command), json!(self.command)));
        }
        if self.start_in != old.start_in {
            changes.push(format!("start_in: {} → {}", old.start_in.name(), self.start_in.name()));
        }
        if self.instructions != old.instructions {
            changes.push(format!("instructions: {} → {}", json!(old.instructions), json!(self.instructions)));
        }
        if self.methods != old.methods {
            changes.push(format!("methods: {} → {}", json!(old.methods), json!(self.methods)));
        }
        for (name, tool) in &self.tools {
            let Some(before) = old.tools.get(name) else {
                changes.push(format!("new tool `{name}`, labelled {}", tool.label.name()));
                continue;
            };
            differences("", &before.definition, &tool.definition, &mut |place, old, new| {
                changes.push(format!("tool `{name}`: {place}: {old} → {new}"));
            });
            if tool.label != before.label {
                changes.push(format!("tool `{name}`: label: {} → {}", before.label.name(), tool.label.name()));
            }
        }
        let removed = old.tools.keys().filter(|name| !self.tools.contains_key(*name));
        changes.extend(removed.map(|name| format!("tool `{name}` is gone")));
        changes
    }

    /// The file's text. Characters that a reviewer could miss are written as escapes.
    pub fn to_toml(&self) -> String {
        let mut text = format!(
            "# Written by `git trustline tools register`. You own `start_in`, `methods` and each `label`:\n\
             # read, write, create, delete, administrative, mixed or unknown.\n\
             version = \"{VERSION}\"\ncommand = {}\nstart_in = \"{}\"\nmethods = {}\n",
            toml_text::strings(&self.command),
            self.start_in.name(),
            toml_text::strings(&self.methods),
        );
        if let Some(instructions) = &self.instructions {
            let _ = writeln!(text, "instructions = {}", toml_text::string(instructions));
        }
        for (name, tool) in &self.tools {
            let (name, label) = (toml_text::string(name), tool.label.name());
            let _ = writeln!(text, "\n[[tool]]\nname = {name}\nlabel = \"{label}\"\ndefinition = '''");
            for line in format!("{:#}", tool.definition).lines() {
                let _ = writeln!(text, "{}", inert(line).replace("'''", "\\u0027\\u0027\\u0027"));
            }
            text.push_str("'''\n");
        }
        text
    }
}

/// Reports the innermost places at which two values differ.
fn differences(place: &str, old: &Value, new: &Value, report: &mut impl FnMut(&str, &str, &str)) {
    let (Value::Object(before), Value::Object(after)) = (old, new) else {
        if Digest::tagged(VERSION, old) != Digest::tagged(VERSION, new) {
            report(place, &old.to_string(), &new.to_string());
        }
        return;
    };
    for key in before.keys().chain(after.keys().filter(|key| !before.contains_key(*key))) {
        let place = if place.is_empty() { key.clone() } else { format!("{place}.{key}") };
        match (before.get(key), after.get(key)) {
            (Some(old), Some(new)) => differences(&place, old, new, report),
            (old, new) => {
                let shown = |value: Option<&Value>| value.map_or_else(|| "absent".to_owned(), Value::to_string);
                report(&place, &shown(old), &shown(new));
            }
        }
    }
}

fn read_server(reader: &mut Reader<'_>, root: Field<'_>) -> Option<Server> {
    let table = reader.table(root, &["version", "command", "start_in", "methods", "instructions", "tool"])?;
    if let Some(version) = reader.required(table, "version") {
        reader.choice(version, &[(VERSION, ())]);
    }
    let mut server = Server::default();
    if let Some(command) = reader.required(table, "command") {
        let words = reader.at_least_one(command);
        server.command = words.filter_map(|word| reader.text(word)).map(str::to_owned).collect();
    }
    server.start_in = table.get("start_in").and_then(|field| reader.choice(field, &StartIn::NAMES)).unwrap_or_default();
    server.instructions = table.get("instructions").and_then(|field| reader.text(field)).map(str::to_owned);
    for method in reader.list(table.get("methods")) {
        server.methods.extend(reader.choice(method, &OTHER_METHODS.map(|known| (known, known))).map(str::to_owned));
    }
    server.methods.sort();
    server.methods.dedup();
    for field in reader.list(table.get("tool")) {
        if let Some((name, tool)) = read_tool(reader, field)
            && server.tools.insert(name.to_owned(), tool).is_some()
        {
            reader.report(field.line(), Problem::new(format!("`{name}` is listed twice")).remedy("keep one of them"));
        }
    }
    Some(server)
}

fn read_tool<'t>(reader: &mut Reader<'_>, field: Field<'t>) -> Option<(&'t str, Tool)> {
    let table = reader.table(field, &["name", "label", "definition"])?;
    let name = reader.required_text(table, "name");
    let label = reader.required(table, "label").and_then(|label| reader.choice(label, &Label::NAMES));
    let field = reader.required(table, "definition")?;
    let (text, name) = (reader.text(field)?, name?);
    let definition = match canonical::parse(text.as_bytes()) {
        Ok(definition) if definition["name"] == name => Ok(definition),
        Ok(_) => Err(format!("`definition` is not that of `{name}`")),
        Err(cause) => Err(format!("`definition` is not valid JSON: {cause}")),
    };
    let restore =
        |message| Problem::new(message).remedy("restore it, or delete the file and register the server again");
    Some((name, Tool { definition: reader.check(field.line(), definition.map_err(restore))?, label: label? }))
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
        files.iter().map(|file| Server::load(&file.to_string_lossy(), &text::read_file(file)?)).collect()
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
