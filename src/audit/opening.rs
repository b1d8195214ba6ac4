//! The first entry of a broker's log: what a replay has to know to reach the same decisions.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::policy::{Directories, Policy, Usage};

const METHOD: &str = "trustline/opened";

/// The directories of a connection, and its quota counts when the log was started.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Opening {
    pub root: String,
    pub home: String,
    /// Not a map: as a key, an id such as `secret` would have its count redacted.
    counts: Vec<Count>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Count {
    quota: String,
    calls: u64,
}

impl Opening {
    pub fn new(at: &Directories, policy: &Policy, used: &Usage) -> Self {
        let counts = policy
            .quotas()
            .iter()
            .enumerate()
            .map(|(number, quota)| Count { quota: quota.id.to_string(), calls: used.count(number) });
        Self {
            root: at.root().to_owned(),
            home: at.home().to_owned(),
            counts: counts.filter(|count| count.calls > 0).collect(),
        }
    }

    /// As a notification, with whatever else the broker has to say `about` the connection.
    pub fn into_message(self, mut about: Value) -> Value {
        about["replay"] = json!(self);
        json!({"jsonrpc": "2.0", "method": METHOD, "params": about})
    }

    pub fn from_message(message: &Value) -> Option<Self> {
        Self::deserialize(&message["params"]["replay"]).ok().filter(|_| message["method"] == METHOD)
    }

    pub fn usage(&self, policy: &Policy) -> Usage {
        let counts: BTreeMap<&str, u64> = self.counts.iter().map(|count| (count.quota.as_str(), count.calls)).collect();
        policy.quotas().iter().map(|quota| counts.get(&*quota.id).copied().unwrap_or(0)).collect()
    }
}
