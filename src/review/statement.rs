//! What an attester signs: an in-toto Statement about a commit and its state.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::audit::Chain;
use crate::canonical::Digest;
use crate::cores;
use crate::git::Id;
use crate::problem::Result;

use super::State;

/// The release whose replay and proofs a statement records.
pub const ENGINE: &str = concat!("git-trustline ", env!("CARGO_PKG_VERSION"));

const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";
const PREDICATE_TYPE: &str = "urn:trustline:attestation:v1";

/// What is said about the commit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Predicate {
    /// The random id in the first approval.
    pub repository: Digest,
    /// The trusted commit before this one; none for the first.
    pub base: Option<String>,
    /// Of the change from the base.
    pub verdict: String,
    pub chains: Vec<SignedChain>,
    pub engine: String,
    /// By the attester's clock.
    pub time: String,
}

/// The audit of one policy's fixtures.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SignedChain {
    pub policy: String,
    /// The SHA-256 of the bundle's file.
    pub bundle: Digest,
    pub chain: Chain,
}

impl SignedChain {
    /// Replays the fixtures on each policy of `state`. Gives what a statement says of each audit, and its bundle.
    pub(super) fn replay(state: &State) -> Result<Vec<(Self, Vec<u8>)>> {
        let suite = state.suite();
        let replayed = cores::map(&Vec::from_iter(&state.policies), |&(path, policy)| {
            let bundle = suite.bundle(policy)?;
            Ok((Self { policy: path.clone(), bundle: Digest::of(&[&bundle.bytes]), chain: bundle.chain }, bundle.bytes))
        });
        replayed.into_iter().collect()
    }
}

/// A statement, with the commit and state digest that are its subjects.
pub struct Statement {
    pub commit: String,
    pub state: Digest,
    pub predicate: Predicate,
}

impl Statement {
    pub fn is_about(&self, commit: Id) -> bool {
        self.commit == commit.to_string()
    }

    pub fn to_json(&self) -> Value {
        json!({
            "_type": STATEMENT_TYPE,
            "subject": [
                {"name": "commit", "digest": {"gitCommit": self.commit}},
                {"name": "state", "digest": {"sha256": self.state}},
            ],
            "predicateType": PREDICATE_TYPE,
            "predicate": self.predicate,
        })
    }

    /// None for a statement of any other kind.
    pub fn from_json(json: &Value) -> Option<Self> {
        (json["_type"] == STATEMENT_TYPE && json["predicateType"] == PREDICATE_TYPE).then_some(())?;
        Some(Self {
            commit: json["subject"][0]["digest"]["gitCommit"].as_str()?.to_owned(),
            state: json["subject"][1]["digest"]["sha256"].as_str()?.parse().ok()?,
            predicate: Predicate::deserialize(&json["predicate"]).ok()?,
        })
    }
}
