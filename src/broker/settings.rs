//! `settings.toml` in the broker's directory: limits, callers and credentials. The repository has no say in these.

use std::path::PathBuf;
use std::time::Duration;

use crate::formats::reader::{Field, Reader, Table};
use crate::formats::tree::{Node, Syntax};
use crate::input;
use crate::problem::{Problem, Result};

use super::credentials::{Credential, CredentialSource};
use super::home::{self, Home};

const VERSION: &str = "trustline.broker/v1";
const KEYS: &[&str] =
    &["version", "allow_uids", "max_result_bytes", "timeout_seconds", "pass_environment", "credential"];

#[derive(Clone, Debug)]
pub(super) struct BrokerSettings {
    /// Who may connect to the socket.
    pub allow_uids: Vec<u64>,
    pub max_result_bytes: usize,
    /// How long a server may leave a request without an answer or any progress.
    pub timeout: Duration,
    /// Variables that servers inherit, beyond the few that any program needs.
    pub pass_environment: Vec<String>,
    pub credentials: Vec<Credential>,
}

impl Default for BrokerSettings {
    fn default() -> Self {
        let (allow_uids, pass_environment, credentials) = Default::default();
        Self { allow_uids, max_result_bytes: 2 << 20, timeout: Duration::from_secs(300), pass_environment, credentials }
    }
}

impl BrokerSettings {
    pub fn path(home: &Home) -> PathBuf {
        home.path("settings.toml")
    }

    /// The defaults, if there is no file or it sets nothing.
    pub fn read(home: &Home) -> Result<Self> {
        let (path, mut settings) = (Self::path(home), Self::default());
        let Some(bytes) = home::read(&path)? else { return Ok(settings) };
        home::require_closed(&path, 0o022, "others can write to", "600")?;
        let path = path.to_string_lossy();
        let text = input::decode(&path, &bytes)?;
        if text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#')) {
            return Ok(settings);
        }
        let root = Node::parse(&path, &text, Syntax::Toml)?;
        let mut reader = Reader::new(&path);
        if let Some(table) = reader.table(Field::root(&root), KEYS) {
            settings.fill(&mut reader, table, home);
        }
        reader.finish().map(|()| settings)
    }

    fn fill(&mut self, reader: &mut Reader<'_>, table: Table<'_>, home: &Home) {
        if let Some(version) = table.get("version") {
            reader.choice(version, &[(VERSION, ())]);
        }
        self.allow_uids =
            reader.list(table.get("allow_uids")).into_iter().filter_map(|uid| reader.count(uid)).collect();
        if let Some(bytes) = positive(reader, table.get("max_result_bytes")) {
            self.max_result_bytes = usize::try_from(bytes).unwrap_or(usize::MAX);
        }
        self.timeout = positive(reader, table.get("timeout_seconds")).map_or(self.timeout, Duration::from_secs);
        let names = reader.list(table.get("pass_environment"));
        self.pass_environment = names.into_iter().filter_map(|name| variable(reader, name)).collect();
        let credentials = reader.list(table.get("credential"));
        self.credentials = credentials.into_iter().filter_map(|field| credential(reader, field, home)).collect();
    }
}

fn positive(reader: &mut Reader<'_>, field: Option<Field<'_>>) -> Option<u64> {
    let (field, count) = (field?, reader.count(field?)?);
    let zero = || Problem::new(format!("`{}` cannot be 0", field.name)).remedy("write 1 or more");
    reader.check(field.line(), (count > 0).then_some(count).ok_or_else(zero))
}

fn variable(reader: &mut Reader<'_>, field: Field<'_>) -> Option<String> {
    let name = reader.nonblank(field)?;
    // The text is not repeated: `NAME=value` is the likely mistake.
    let invalid = || Problem::new("this is not the name of a variable").remedy("use only letters, digits and `_`");
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    reader.check(field.line(), is_name.then(|| name.to_owned()).ok_or_else(invalid))
}

fn words(reader: &mut Reader<'_>, field: Field<'_>) -> Vec<String> {
    reader.at_least_one(field).filter_map(|word| reader.text(word)).map(str::to_owned).collect()
}

fn credential(reader: &mut Reader<'_>, field: Field<'_>, home: &Home) -> Option<Credential> {
    let table = reader.table(field, &["server", "server_command", "variable", "file", "command"])?;
    let server = reader.required_text(table, "server");
    let server_command = reader.required(table, "server_command").map(|field| words(reader, field));
    let name = reader.required(table, "variable").and_then(|field| variable(reader, field));
    let source = match (table.get("file"), table.get("command")) {
        (Some(file), None) => CredentialSource::File(home.path(reader.nonblank(file)?)),
        (None, Some(command)) => CredentialSource::Command(words(reader, command)),
        _ => {
            let problem = Problem::new("a credential comes from either `file` or `command`");
            return reader.check(table.span.line, Err(problem.remedy("give exactly one of them")));
        }
    };
    Some(Credential { server: server?.to_owned(), server_command: server_command?, variable: name?, source })
}
