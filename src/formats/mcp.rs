//! Lists of MCP servers. They start programs and open connections, and decide no call.

use serde_json::Value;

use super::agent::{self, PROGRAMS};
use super::tree::Syntax;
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
const CURSOR: &str = ".cursor/mcp.json";
/// Their files may have comments. Outside its usual path, VS Code's is known by its `servers`.
const EDITORS: [&str; 2] = [CURSOR, ".vscode/mcp.json"];

fn read(input: &Input<'_>) -> Result<Content> {
    let editors_key = || input.bytes.windows(9).any(|window| window == b"\"servers\"");
    let strict = agent::ends_in(input.path, &[CLAUDE]) || !agent::ends_in(input.path, &EDITORS) && !editors_key();
    let (vendor, syntax) = if strict { ("Claude Code", Syntax::Json) } else { ("the editor", Syntax::Jsonc) };
    agent::read_json(input, (&FORMAT, vendor), syntax, |mut collector, root| {
        for entry in agent::entries(root) {
            match &*entry.key {
                "mcpServers" | "servers" => {
                    // Each client reads one of the two maps, so moving a server between them starts or stops it.
                    let servers = match &*entry.key {
                        "servers" => &PROGRAMS.servers.vscode,
                        _ if agent::ends_in(input.path, &[CURSOR]) => &PROGRAMS.servers.cursor,
                        _ => &PROGRAMS.servers.claude,
                    };
                    for server in agent::table(entry)? {
                        servers.read_server(&mut collector, &[&entry.key], server);
                    }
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
