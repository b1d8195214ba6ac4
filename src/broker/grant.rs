//! Grants: an operator's signature on one waiting call, good once and for five minutes.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use chrono::Utc;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::canonical::Digest;
use crate::policy::Call;
use crate::problem::{Problem, Result};
use crate::trust::{Envelope, KeyRole, PayloadType, Signer, random_bytes};

use super::authority::Accepted;
use super::home::{self, Home};

/// The longest life of a grant, in seconds.
pub const LIFETIME: i64 = 300;
const CLOCK_SKEW: i64 = 5;

/// A call that has waited this long is from a broker that was killed, or from an agent that has moved on.
const LONGEST_WAIT: i64 = 3600;

/// All that a grant is bound to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    pub repository: Digest,
    pub state: Digest,
    /// Random, and new for each connection.
    pub connection: Digest,
    pub tool: String,
    pub arguments: Map<String, Value>,
}

/// A call that was refused for want of a grant. Its arguments are not redacted: the operator must see what they sign.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Waiting {
    pub request: Request,
    /// The rules that ask for approval.
    pub rules: Vec<String>,
    /// Seconds since 1970.
    pub since: i64,
}

/// What an operator signs. Times are seconds since 1970.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Grant {
    request: Digest,
    issued: i64,
    expires: i64,
    nonce: Digest,
}

/// What became of looking for a grant.
pub(super) enum Claim {
    /// By the operator of this name. It is spent now.
    Granted(String),
    Absent,
    /// Completes "the grant …".
    Void(&'static str),
}

impl Request {
    pub(super) fn new(call: &Call, accepted: &Accepted, connection: Digest) -> Self {
        let Call { tool, arguments } = call.clone();
        Self { repository: accepted.repository, state: accepted.digest, connection, tool, arguments }
    }

    fn digest(&self) -> Digest {
        let Self { repository, state, connection, tool, arguments } = self;
        let mut bound = json!({"repository": repository, "state": state, "connection": connection, "tool": tool});
        bound["arguments"] = arguments.clone().into();
        Digest::tagged("trustline.grant-request/v1", &bound)
    }

    /// What people call it. The agent chooses the arguments, so it is long enough that no two calls can be made to share one.
    pub fn id(&self) -> String {
        self.digest().to_string()[..32].to_owned()
    }

    /// Spends the grant for this request, if there is a good one.
    pub(super) fn claim(&self, home: &Home, accepted: &Accepted) -> Result<Claim> {
        let Some(bytes) = home::read(&file(home, "grants", &self.id())?)? else { return Ok(Claim::Absent) };
        withdraw(home, &self.id());
        let envelope = Envelope::parse(PayloadType::Grant, bytes.trim_ascii()).ok();
        let signed = envelope.and_then(|envelope| envelope.open(accepted.keys_with(KeyRole::Operator)));
        let Some((key, Ok(grant))) = signed.map(|(key, payload)| (key, serde_json::from_value::<Grant>(payload)))
        else {
            return Ok(Claim::Void("is not signed by an operator"));
        };
        let (now, ends) = (Utc::now().timestamp(), grant.expires.min(grant.issued.saturating_add(LIFETIME)));
        if grant.request != self.digest() {
            return Ok(Claim::Void("is for another call, connection or state"));
        } else if now + CLOCK_SKEW < grant.issued || now - CLOCK_SKEW > ends {
            return Ok(Claim::Void("has expired, or is not valid yet"));
        }
        let spent = home.folder("spent")?.join(grant.nonce.to_string());
        match home::private_file().create_new(true).open(&spent) {
            Ok(_) => Ok(Claim::Granted(accepted.name_of(key))),
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(Claim::Void("has been used")),
            Err(cause) => Err(Problem::io("write", &spent, &cause).into()),
        }
    }

    /// Leaves the request where an operator can see it.
    pub(super) fn wait(self, home: &Home, rules: Vec<String>) -> Result<()> {
        let path = file(home, "waiting", &self.id())?;
        let text = serde_json::to_string(&Waiting { request: self, rules, since: Utc::now().timestamp() });
        home::write(&path, &text.map_err(|cause| Problem::new(cause.to_string()))?)
    }

    /// Signs a grant that lasts `seconds`, and leaves it where the broker looks.
    pub fn grant(&self, home: &Home, accepted: &Accepted, signer: &Signer, seconds: i64) -> Result<()> {
        accepted.require_role(signer.public_key(), KeyRole::Operator)?;
        if (self.repository, self.state) != (accepted.repository, accepted.digest) {
            let problem = Problem::new("the call was made under a state that the broker no longer obeys");
            return Err(problem.remedy("have the agent make it again").into());
        }
        let (issued, nonce) = (Utc::now().timestamp(), Digest::of(&[&random_bytes()?]));
        let grant = Grant { request: self.digest(), issued, expires: issued + seconds.min(LIFETIME), nonce };
        let envelope = Envelope::seal(PayloadType::Grant, &json!(grant), signer)?;
        home::write(&file(home, "grants", &self.id())?, &(envelope.to_line() + "\n"))
    }
}

fn file(home: &Home, folder: &str, id: &str) -> Result<PathBuf> {
    Ok(home.folder(folder)?.join(format!("{id}.json")))
}

/// Removes a waiting call and any grant for it. Either may be gone already.
pub(super) fn withdraw(home: &Home, id: &str) {
    for folder in ["waiting", "grants"] {
        let _ = fs::remove_file(home.path(folder).join(format!("{id}.json")));
    }
}

/// The calls that wait for a grant, oldest first.
pub fn waiting(home: &Home) -> Result<Vec<Waiting>> {
    let mut calls = Vec::new();
    for path in home::files(&home.folder("waiting")?)? {
        // A call that is granted or given up meanwhile is no longer there.
        let Some(bytes) = home::read(&path)? else { continue };
        let damaged =
            |_| Problem::new("this is not a waiting call").in_file(path.to_string_lossy()).remedy("delete it");
        let call: Waiting = serde_json::from_slice(&bytes).map_err(damaged)?;
        if Utc::now().timestamp().saturating_sub(call.since) > LONGEST_WAIT {
            withdraw(home, &call.request.id());
        } else {
            calls.push(call);
        }
    }
    calls.sort_by_key(|call| call.since);
    Ok(calls)
}
