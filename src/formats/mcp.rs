//! Lists of MCP servers. They start programs and open connections, and decide no call.

use serde_json::Value;

use super::agent::{self, Collector};
use super::tree::{Entry, Syntax};
use super::{Content, Format, Input, SettingKind};
use crate::problem::Result;

pub static FORMAT: Format = Format {
    name: "mcp",
    is_at: |path| agent::ends_in(path, &[CLAUDE]) || agent::ends_in(path, &EDITORS),
    vendor: None,
    examples: &[],
    digest_tag: "trustline.mcp-digest/v1",
    read,
    absent: |_| Content::without_decisions(Value::Null),
};

const CLAUDE: &str = ".mcp.json";
/// Their files may have comments. Outside its usual path, VS Code's is known by its `servers`.
const EDITORS: [&str; 2] = [".cursor/mcp.json", ".vscode/mcp.json"];

fn read(input: &Input<'_>) -> Result<Content> {
    let editors_key = || input.bytes.windows(9).any(|window| window == b"\"servers\"");
    let strict = agent::ends_in(input.path, &[CLAUDE]) || !agent::ends_in(input.path, &EDITORS) && !editors_key();
    let (vendor, syntax) = if strict { ("Claude Code", Syntax::Json) } else { ("the editor", Syntax::Jsonc) };
    agent::read_json(input, (&FORMAT, vendor), syntax, |mut collector, root| {
        for entry in agent::entries(root) {
            match &*entry.key {
                "mcpServers" | "servers" => {
                    agent::table(entry)?
                        .into_iter()
                        .for_each(|server| self::server(&mut collector, &entry.key, server));
                }
                // An input can be the result of an editor command, and ends up in a server's command line.
                "inputs" => {
                    let setting = collector.setting(SettingKind::Program, &["inputs"], entry.span);
                    collector.add_program(setting.labelled("MCP inputs").saying(entry.value.to_value()));
                }
                "$schema" => {}
                _ => collector.add_unknown(&[], entry),
            }
        }
        Ok(collector.finish(Content::without_decisions(root.to_value())))
    })
}

/// The whole entry counts, since a client remembers its user's consent by the name alone.
fn server(collector: &mut Collector, map: &str, server: &Entry<'_>) {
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
    let noun = if map == "servers" { "VS Code MCP server" } else { "MCP server" };
    collector.add_program(
        collector.setting(SettingKind::Program, &[map, &server.key], server.span).called(noun).saying(value),
    );
}
