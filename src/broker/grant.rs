//! Grants: an operator's signature on one waiting call, good once and for five minutes.

use std::collections::VecDeque;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::PathBuf;

use chrono::Utc;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value, json};

use crate::canonical::{Digest, Strict};
use crate::policy::Call;
use crate::problem::{Problem, Result};
use crate::text::inert;
use crate::trust::{Envelope, KeyRole, PayloadType, Signer, random_bytes};

use super::authority::Accepted;
use super::home::{self, Home};
use super::threads::Say;

/// The longest life of a grant, in seconds.
pub const LIFETIME: i64 = 300;
const CLOCK_SKEW: i64 = 5;

/// A call that has waited this long is from an agent that has moved on.
const LONGEST_WAIT: i64 = 3600;

/// Past this many for one connection, the oldest waiting call is forgotten.
const MOST_WAITING: usize = 100;

/// All that a grant is bound to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    pub repository: Digest,
    pub state: Digest,
    /// Random, and new for each connection.
    pub connection: Digest,
    pub tool: String,
    #[serde(deserialize_with = "as_written")]
    pub arguments: Map<String, Value>,
}

/// serde_json's own reader gives some keys a meaning, and the agent chooses these.
fn as_written<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Map<String, Value>, D::Error> {
    match Strict::deserialize(deserializer)? {
        Strict(Value::Object(arguments)) => Ok(arguments),
        _ => Err(serde::de::Error::custom("not an object")),
    }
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
fn withdraw(home: &Home, id: &str) {
    for folder in ["waiting", "grants"] {
        let _ = fs::remove_file(home.path(folder).join(format!("{id}.json")));
    }
}

/// One connection's calls that wait for a grant. Dropping it withdraws them.
pub(super) struct WaitingRoom {
    home: Home,
    connection: Digest,
    ids: VecDeque<String>,
    /// Locked from the first waiting call on. The system unlocks it however the broker ends.
    marker: Option<File>,
}

impl WaitingRoom {
    pub fn new(home: &Home, connection: Digest) -> Self {
        Self { home: home.clone(), connection, ids: VecDeque::new(), marker: None }
    }

    /// Leaves the request where an operator can see it.
    pub fn add(&mut self, request: Request, rules: Vec<String>) -> Result<()> {
        let id = request.id();
        let path = file(&self.home, "waiting", &id)?;
        if self.marker.is_none() {
            self.marker = Some(home::locked(&marker(&self.home, self.connection))?);
        }
        let text = serde_json::to_string(&Waiting { request, rules, since: Utc::now().timestamp() });
        home::write(&path, &text.map_err(|cause| Problem::new(cause.to_string()))?)?;
        self.ids.retain(|other| *other != id);
        self.ids.push_back(id);
        let too_many = self.ids.len().saturating_sub(MOST_WAITING);
        self.ids.drain(..too_many).for_each(|forgotten| withdraw(&self.home, &forgotten));
        Ok(())
    }
}

impl Drop for WaitingRoom {
    fn drop(&mut self) {
        self.ids.iter().for_each(|id| withdraw(&self.home, id));
        if self.marker.take().is_some() {
            let _ = fs::remove_file(marker(&self.home, self.connection));
        }
    }
}

fn marker(home: &Home, connection: Digest) -> PathBuf {
    home.path("waiting").join(format!("{connection}.open"))
}

/// The calls that wait for a grant, oldest first. Those that nobody will make again are removed.
pub fn waiting(home: &Home, say: Say) -> Result<Vec<Waiting>> {
    let (mut calls, mut left_behind) = (Vec::new(), Vec::new());
    for path in home::files(&home.folder("waiting")?)? {
        // A call that is granted or given up meanwhile is no longer there.
        let Some(bytes) = home::read(&path)? else { continue };
        let Ok(call) = serde_json::from_slice::<Waiting>(&bytes) else {
            say(&inert(&format!("warning: `{}` is not a waiting call; delete it", path.display())));
            continue;
        };
        let marker = marker(home, call.request.connection);
        let has_ended =
            File::open(&marker).is_ok_and(|it| !matches!(it.try_lock_shared(), Err(TryLockError::WouldBlock)));
        if has_ended || Utc::now().timestamp().saturating_sub(call.since) > LONGEST_WAIT {
            withdraw(home, &call.request.id());
        } else {
            calls.push(call);
        }
        left_behind.extend(has_ended.then_some(marker));
    }
    left_behind.into_iter().for_each(|marker| drop(fs::remove_file(marker)));
    calls.sort_by_key(|call| call.since);
    Ok(calls)
}
