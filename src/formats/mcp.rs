//! Lists of MCP servers. They start programs and open connections, and decide no call.

use serde_json::Value;

use super::agent::{self, Draft};
use super::tree::{Entry, Syntax};
use super::{Content, Format, SettingKind, Source};
use crate::problem::Result;

pub static FORMAT: Format = Format {
    name: "mcp",
    is_at: |path| agent::ends_in(path, &[CLAUDE]) || agent::ends_in(path, &EDITORS),
    decides: false,
    examples: &[],
    digest_tag: "trustline.mcp-digest/v1",
    read,
    absent,
};

const CLAUDE: &str = ".mcp.json";
/// Their files may have comments. Outside its usual path, VS Code's is known by its `servers`.
const EDITORS: [&str; 2] = [".cursor/mcp.json", ".vscode/mcp.json"];

fn absent(_: &str) -> Content {
    Content::new(agent::no_decisions(FORMAT.name), || Value::Null)
}

fn read(source: &Source<'_>) -> Result<Content> {
    let editors_key = || source.bytes.windows(9).any(|window| window == b"\"servers\"");
    let strict = agent::ends_in(source.path, &[CLAUDE]) || !agent::ends_in(source.path, &EDITORS) && !editors_key();
    let (vendor, syntax) = if strict { ("Claude Code", Syntax::Json) } else { ("the editor", Syntax::Jsonc) };
    agent::read_json(source, (&FORMAT, vendor), syntax, |mut draft, root| {
        for entry in agent::entries(root) {
            match &*entry.key {
                "mcpServers" | "servers" => {
                    agent::table(entry)?.into_iter().for_each(|server| self::server(&mut draft, &entry.key, server));
                }
                // An input can be the result of an editor command, and ends up in a server's command line.
                "inputs" => {
                    draft.program(SettingKind::Program, "MCP inputs".into(), entry.line, entry.value.to_value())
                }
                "$schema" => {}
                _ => draft.unknown("", entry),
            }
        }
        Ok(draft.finish(agent::no_decisions(FORMAT.name), root.to_value()))
    })
}

/// The whole entry counts, since a client remembers its user's consent by the name alone.
fn server(draft: &mut Draft<'_>, map: &str, server: &Entry<'_>) {
    let mut value = server.value.to_value();
    if let Some(members) = value.as_object_mut() {
        let local = members.contains_key("command") && !members.contains_key("url");
        members.retain(|key, member| match (key.as_str(), member) {
            ("type", Value::String(kind)) => !(local && kind == "stdio"),
            ("args", Value::Array(items)) => !items.is_empty(),
            ("env" | "headers", Value::Object(members)) => !members.is_empty(),
            _ => true,
        });
    }
    // Each client reads one of the two maps, so moving a server between them starts or stops it.
    let client = if map == "servers" { "VS Code " } else { "" };
    draft.program(SettingKind::Program, format!("{client}MCP server `{}`", server.key), server.line, value);
}
