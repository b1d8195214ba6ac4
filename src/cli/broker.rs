//! `broker`: enforces the trusted policy on a live MCP server, and looks after its logs.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::broker::{self, Authority, FirstStart, Home, log};
use crate::problem::Result;
use crate::text::{counted, inert};

use super::Answer;
use super::console::{Console, TextOrJson};
use super::trust_options::{KeyOption, parse_pin};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("task").args(["listen", "connect", "logs", "seal", "verify"])))]
#[command(after_help = "Examples:
  git trustline broker fs --ref origin/main          (as the server's command, in an MCP client)
  git trustline broker fs --listen /run/trustline/fs.sock
  git trustline broker --connect /run/trustline/fs.sock
  git trustline broker --logs")]
pub struct Broker {
    /// A server that `tools register` has pinned
    #[arg(required_unless_present_any = ["connect", "logs", "seal", "verify", "keep"])]
    server: Option<String>,
    /// The policy's name or path, where there are several
    #[arg(long, value_name = "POLICY")]
    policy: Option<String>,
    /// The ref to follow; read on the first start only [default: HEAD]
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<String>,
    /// The hash that trust starts from; read on the first start only [default: trustline.pin]
    #[arg(long, value_name = "HASH")]
    pin: Option<String>,
    #[command(flatten)]
    state: StateDirectory,
    /// Serve the uids in the broker's settings on this Unix socket
    #[arg(long, value_name = "SOCKET")]
    listen: Option<PathBuf>,
    /// Be the agent's end of a broker that listens on this socket
    #[arg(long, value_name = "SOCKET")]
    connect: Option<PathBuf>,
    /// List the logs, oldest first
    #[arg(long, help_heading = "Logs")]
    logs: bool,
    /// Sign a log's length and last hash, with an attester's key
    #[arg(long, value_name = "LOG", help_heading = "Logs")]
    seal: Option<PathBuf>,
    /// Check a log against its seal
    #[arg(long, value_name = "LOG", help_heading = "Logs")]
    verify: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Logs")]
    key: KeyOption,
    #[arg(long, value_enum, default_value_t, help_heading = "Logs")]
    format: TextOrJson,
    /// Run the command after `--` as a broker's server. Only a broker asks for this
    #[arg(long, hide = true)]
    keep: bool,
    #[arg(last = true, hide = true, requires = "keep")]
    kept: Vec<std::ffi::OsString>,
}

#[derive(clap::Args)]
pub struct StateDirectory {
    /// The broker's own directory, outside the repository [default: one under ~/.local/state/trustline]
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
}

impl StateDirectory {
    pub fn open(&self) -> Result<Home> {
        Home::open(self.state_dir.as_deref())
    }
}

/// The broker speaks from several threads.
pub fn say(line: &str) {
    Console::new().say(line);
}

impl Broker {
    pub fn run(self, console: &mut Console) -> Result<Answer> {
        #[cfg(unix)]
        if self.keep {
            let kept = broker::keeper::keep(&self.kept);
            return Ok(kept.map(|()| Answer::Fine).map_err(|cause| crate::problem::Problem::new(cause.to_string()))?);
        }
        if let Some(path) = &self.connect {
            return socket::connect(path, io::stdin(), io::stdout()).map(|()| Answer::Fine);
        }
        let home = self.state.open()?;
        let first =
            FirstStart { pin: self.pin.as_deref().map(parse_pin).transpose()?, reference: self.reference.clone() };
        match (&self.seal, &self.verify, &self.server) {
            (Some(path), ..) => self.seal(console, path, &Authority::open(&home, &first, say)?)?,
            (_, Some(path), _) => return self.verify(console, path, &Authority::open(&home, &first, say)?),
            (.., Some(server)) if !self.logs => {
                let broker = broker::Broker::open(server, self.policy.as_deref(), home, &first, say)?;
                match &self.listen {
                    Some(path) => socket::listen(&broker, path)?,
                    None => broker.serve()?,
                }
            }
            _ => self.list(console, &home)?,
        }
        Ok(Answer::Fine)
    }

    fn list(&self, console: &mut Console, home: &Home) -> Result<()> {
        let logs = log::logs(home)?;
        if self.format == TextOrJson::Json {
            let logs = logs
                .iter()
                .map(|path| json!({"path": path.to_string_lossy(), "sealed": log::seal_path(path).exists()}));
            return console.json(&json!({"logs": logs.collect::<Vec<_>>()}));
        }
        if logs.is_empty() {
            console.say("There are no logs yet.");
        }
        console.print(&logs.iter().map(|path| format!("{}\n", inert(&path.to_string_lossy()))).collect::<String>())
    }

    fn seal(&self, console: &mut Console, path: &Path, authority: &Authority) -> Result<()> {
        let chain = log::seal(path, authority.accepted(), &self.key.signer(authority.repo())?)?;
        let seal = log::seal_path(path).to_string_lossy().into_owned();
        match self.format {
            TextOrJson::Json => console.json(&json!({"seal": seal, "chain": chain})),
            TextOrJson::Text => {
                console.print(&format!("Sealed {} in {}\n", counted(chain.length, "entry"), inert(&seal)))
            }
        }
    }

    fn verify(&self, console: &mut Console, path: &Path, authority: &Authority) -> Result<Answer> {
        let verified = log::verify(path, authority.accepted())?;
        match (self.format, &verified) {
            (TextOrJson::Json, Ok((chain, by))) => {
                console.json(&json!({"ok": true, "findings": [], "chain": chain, "sealedBy": by}))?;
            }
            (TextOrJson::Json, Err(finding)) => console.json(&json!({"ok": false, "findings": [finding]}))?,
            (TextOrJson::Text, Ok((chain, by))) => {
                console.print(&format!(
                    "The log is whole: {}, sealed by `{}`.\n",
                    counted(chain.length, "entry"),
                    inert(by)
                ))?;
            }
            (TextOrJson::Text, Err(finding)) => console.findings(std::slice::from_ref(finding)),
        }
        Ok(Answer::fine_if(verified.is_ok()))
    }
}

#[cfg(unix)]
use broker::socket;

#[cfg(not(unix))]
mod socket {
    use std::io::{Stdin, Stdout};
    use std::path::Path;

    use crate::problem::{Problem, Result};

    pub fn listen(_: &crate::broker::Broker, _: &Path) -> Result<()> {
        unsupported()
    }

    pub fn connect(_: &Path, _: Stdin, _: Stdout) -> Result<()> {
        unsupported()
    }

    fn unsupported() -> Result<()> {
        Err(Problem::new("`--listen` and `--connect` need Unix")
            .remedy("have the client start the broker itself")
            .into())
    }
}
