//! Reads and writes a server's file.

use std::fmt::Write as _;

use crate::canonical;
use crate::formats::reader::{Field, Reader};
use crate::formats::toml_text;
use crate::formats::tree::{Node, Syntax};
use crate::input;
use crate::policy::Label;
use crate::problem::{Problem, Result};
use crate::text::inert;

use super::{OTHER_METHODS, Server, StartIn, Tool, VERSION};

impl Server {
    /// Reads the file at `path`, whose name is the server's.
    pub fn load(path: &str, bytes: &[u8]) -> Result<Self> {
        let file = path.rsplit(['/', '\\']).next().unwrap_or(path);
        let misnamed = || Problem::new("a registry file is named `SERVER.toml`").remedy("rename it, or move it away");
        let name = file.strip_suffix(".toml").ok_or_else(misnamed).and_then(Self::check_name);
        let name = name.map_err(|problem| problem.in_file(path))?;
        let text = input::decode(path, bytes)?;
        let root = Node::parse(path, &text, Syntax::Toml)?;
        let mut reader = Reader::new(path);
        let server = read_server(&mut reader, Field::root(&root)).unwrap_or_default();
        reader.finish()?;
        Ok(Self { name: name.to_owned(), ..server })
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
