//! `tools register`: pins an MCP server's command and tool definitions.

use std::fmt::Write as _;

use serde_json::{Value, json};

use crate::broker::{Registration, register};
use crate::formats::registry::{StartIn, Tool};
use crate::policy::Label;
use crate::problem::Result;
use crate::text::{counted, inert};

use super::Answer;
use super::broker::say;
use super::console::{Console, TextOrJson};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  git trustline tools register git -- mcp-server-git --repository .")]
pub struct Tools {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Start a server, and write its command and tools to .trustline/tools/SERVER.toml
    #[command(after_help = "Examples:
  git trustline tools register fs -- npx -y @modelcontextprotocol/server-filesystem .
  git trustline tools register git -- mcp-server-git --repository .")]
    Register {
        /// What to call it: policies know its tools as SERVER.tool
        server: String,
        #[arg(long, value_enum, default_value_t)]
        format: TextOrJson,
        /// The program and its arguments
        #[arg(last = true, required = true)]
        command: Vec<String>,
    },
}

impl Tools {
    pub fn run(self, console: &mut Console) -> Result<Answer> {
        let Action::Register { server, format, command } = self.action;
        let registration = register(&server, &command, say)?;
        registration.save()?;
        let Registration { old, new, .. } = &registration;
        let changes = old.as_ref().map(|old| new.changes_from(old));
        match format {
            TextOrJson::Json => {
                let tools = new
                    .tools
                    .iter()
                    .map(|(name, tool)| json!({"name": name, "label": tool.label, "hints": hints(tool)}));
                console.json(&json!({"path": new.path(), "tools": tools.collect::<Value>(), "changes": changes}))?;
            }
            TextOrJson::Text => console.print(&text(&registration, changes.as_deref()))?,
        }
        Ok(Answer::Fine)
    }
}

/// What the server says of its own tool. It is shown, and never believed.
fn hints(tool: &Tool) -> Vec<&'static str> {
    let hints =
        [("readOnlyHint", "read-only"), ("destructiveHint", "destructive"), ("openWorldHint", "reaches outside")];
    hints.into_iter().filter(|(key, _)| tool.definition["annotations"][key] == true).map(|(_, hint)| hint).collect()
}

fn text(Registration { new, .. }: &Registration, changes: Option<&[String]>) -> String {
    let (path, tools) = (new.path(), counted(new.tools.len(), "tool"));
    let mut text = String::new();
    match changes {
        Some([]) => return format!("{path} is up to date: {tools}, none changed.\n"),
        Some(changes) => text.extend(changes.iter().map(|change| format!("  {}\n", inert(change)))),
        None => {
            let width = new.tools.keys().map(|name| new.full_name(name).chars().count()).max().unwrap_or(0);
            for (name, tool) in &new.tools {
                let hints = hints(tool).join(", ");
                let said = if hints.is_empty() { hints } else { format!("the server says: {hints}") };
                let _ = writeln!(text, "{}", format!("  {:width$}  {said}", inert(&new.full_name(name))).trim_end());
            }
        }
    }
    let unknown = new.tools.values().filter(|tool| tool.label == Label::Unknown).count();
    let _ = writeln!(text, "\nWrote {path}: {tools}, {unknown} labelled `unknown`.");
    if new.start_in == StartIn::Empty {
        text.push_str(
            "This command can load code from where it starts, so the broker starts it in an empty directory.\n",
        );
    }
    text + "Read the definitions, set the labels, then run `git trustline approve` and commit.\n"
}
