//! What a broker enforces: one server and one policy, as the commit that it accepts has them.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use crate::formats::registry::{self, Server};
use crate::formats::{Document, TRUSTLINE};
use crate::git::short;
use crate::policy::Directories;
use crate::problem::{Problem, Result};
use crate::text::inert;

use super::authority::{Accepted, Authority, FirstStart};
use super::grant;
use super::home::Home;
use super::settings::BrokerSettings;
use super::threads::Say;

/// Stands in for one registered server.
pub struct Broker {
    pub(super) server: String,
    /// The policy's path. It is fixed at the start, so that a later commit cannot swap in another.
    pub(super) policy: String,
    pub(super) home: Home,
    pub(super) project: PathBuf,
    pub(super) directories: Directories,
    pub(super) authority: Mutex<Authority>,
    pub(super) say: Say,
}

/// What one accepted commit says about this server. If it has dropped the server or the policy, nothing is allowed.
#[derive(Clone)]
pub(super) struct Terms {
    pub(super) accepted: Arc<Accepted>,
    pub(super) document: Arc<Document>,
    pub(super) server: Arc<Server>,
}

impl Broker {
    /// `policy` is a name or a path, and is needed only where there are several.
    pub fn open(server: &str, policy: Option<&str>, home: Home, first: &FirstStart, say: Say) -> Result<Self> {
        BrokerSettings::read(&home)?;
        // This clears away the unredacted calls that a killed broker has left.
        grant::waiting(&home, say)?;
        let mut authority = Authority::open(&home, first, say)?;
        let accepted = authority.current()?;
        let commit = short(accepted.commit);
        if !accepted.state.servers.contains_key(&registry::path(Server::check_name(server)?)) {
            let remedy =
                format!("run `git trustline tools register {server} -- COMMAND…`, have it approved, and commit it");
            return Err(Problem::new(format!("the trusted commit {commit} has no server `{server}`"))
                .remedy(remedy)
                .into());
        }
        let policy = chosen_policy(&accepted, policy)?;
        let project = authority.project().to_owned();
        let user_home =
            std::env::home_dir().map_or(Directories::DEFAULT_HOME.into(), |path| path.display().to_string());
        let directories = Directories::new(&project.to_string_lossy(), &user_home)?;
        say(&inert(&format!("broker for `{server}`: enforcing {policy} of commit {commit}")));
        Ok(Self {
            server: server.to_owned(),
            policy,
            home,
            project,
            directories,
            authority: Mutex::new(authority),
            say,
        })
    }

    pub(super) fn terms(&self, accepted: Arc<Accepted>) -> Terms {
        let document = accepted.state.policies.get(&self.policy).cloned();
        let server = accepted.state.servers.get(&registry::path(&self.server)).cloned();
        Terms {
            document: document.unwrap_or_else(|| Arc::new(Document::absent(&self.policy, &TRUSTLINE))),
            server: server.unwrap_or_else(|| Arc::new(Server { name: self.server.clone(), ..Server::default() })),
            accepted,
        }
    }
}

fn chosen_policy(accepted: &Accepted, wanted: Option<&str>) -> Result<String> {
    let own = || accepted.state.policies.values().filter(|document| document.format.is_trustline());
    let fitting: Vec<_> = own().filter(|document| wanted.is_none_or(|wanted| document.is_called(wanted))).collect();
    let message = match (&fitting[..], wanted) {
        ([only], _) => return Ok(only.path.clone()),
        ([], Some(wanted)) => format!("the trusted commit has no policy `{wanted}`"),
        ([], None) => "the trusted commit has no Trustline policy".to_owned(),
        _ => "the trusted commit has several policies".to_owned(),
    };
    let remedy = match own().map(|document| document.path.as_str()).collect::<Vec<_>>().join("`, `") {
        paths if paths.is_empty() => "add one to `.trustline/policies/`, have it approved, and commit it".to_owned(),
        paths => format!("name one with `--policy`: `{paths}`"),
    };
    Err(Problem::new(message).remedy(remedy).into())
}
