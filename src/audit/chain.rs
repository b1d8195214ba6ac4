//! The audit chain: entries, each hashed with the one before, in a `trustline.audit-bundle/v1`.
//!
//! Entries are written straight as RFC 8785 text, so the keys below are in sorted order.

use std::fmt::Write as _;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::canonical::{self, Digest};
use crate::formats::Document;
use crate::policy::Effect;
use crate::rpc::Fault;

use super::credentials::recorded_policy;
use super::entry::{AuditEntry, Judged, Treatment};

pub const BUNDLE_VERSION: &str = "trustline.audit-bundle/v1";
pub(super) const ENTRY_VERSION: &str = "trustline.audit/v1";

pub(super) fn policy_digest(declared: &Value) -> Digest {
    Digest::tagged("trustline.policy-digest/v1", declared)
}

/// All that a signature has to cover to fix a whole bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Chain {
    pub policy_digest: Digest,
    /// The number of entries.
    pub length: u64,
    /// The last entry's hash; with no entries, the hash that the first would follow.
    pub last_hash: Digest,
}

impl Chain {
    pub(super) fn start(policy_digest: Digest) -> Self {
        Self {
            policy_digest,
            length: 0,
            last_hash: Digest::of(&[b"trustline.audit-genesis/v1\n", &policy_digest.hex()]),
        }
    }

    /// Adds an entry, given as RFC 8785 text without its hash.
    pub(super) fn extend(&mut self, entry: &str) {
        self.last_hash = Digest::of(&[&self.last_hash.hex(), b"\n", entry.as_bytes()]);
        self.length += 1;
    }
}

/// What an entry records as the response to an allowed call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allowed {
    /// A canned result.
    Simulated,
    /// Nothing: the entry is written before the server is asked.
    Forwarded,
}

/// Gives the text of a bundle piece by piece: its opening, each entry on a line, and [`Audit::END`].
pub struct Audit {
    chain: Chain,
    allowed: Allowed,
    /// The same in every entry, so it is spelled once.
    policy_digest: String,
    text: String,
    decision: String,
}

impl Audit {
    /// What follows the last entry.
    pub const END: &str = "\n]}\n";

    /// An empty audit of the policy in `document`, and the bundle's opening.
    pub fn start(document: &Document, allowed: Allowed) -> (Self, String) {
        let policy = recorded_policy(document);
        let chain = Chain::start(policy_digest(&policy));
        let mut opening = format!(r#"{{"version":"{BUNDLE_VERSION}","policy":"#);
        canonical::write_unrounded(&mut opening, &policy);
        let _ = write!(opening, r#","policyDigest":"{}","entries":["#, chain.policy_digest);
        let policy_digest = chain.policy_digest.to_string();
        (Self { chain, allowed, policy_digest, text: String::new(), decision: String::new() }, opening)
    }

    pub fn chain(&self) -> Chain {
        self.chain
    }

    /// Links `entry` into the chain, and returns the text to add to the bundle.
    pub fn append(&mut self, entry: &AuditEntry) -> &str {
        let (Chain { length, last_hash, .. }, policy_digest) = (self.chain, &self.policy_digest);
        self.decision.clear();
        match &entry.treatment {
            Treatment::Judged(judged) => write_decision(&mut self.decision, judged),
            Treatment::Passthrough | Treatment::Invalid(_) => self.decision.push_str("null"),
        }
        self.text.clear();
        self.text.push_str(if length == 0 { "\n" } else { ",\n" });
        let start = self.text.len();
        self.text.extend([r#"{"decision":"#, &self.decision]);
        let _ = write!(self.text, r#","index":{length},"policyDigest":"{policy_digest}","previousHash":"{last_hash}""#);
        self.text.push_str(r#","request":"#);
        canonical::write(&mut self.text, entry.request.value());
        self.text.push_str(r#","response":"#);
        self.write_response(entry);
        self.text.extend([r#","version":""#, ENTRY_VERSION, r#""}"#]);
        self.chain.extend(&self.text[start..]);
        self.text.pop();
        let _ = write!(self.text, r#","hash":"{}"}}"#, self.chain.last_hash);
        &self.text
    }

    fn write_response(&mut self, entry: &AuditEntry) {
        let (out, id) = (&mut self.text, entry.request.value().get("id"));
        let mut error = |code: i32, data: &str, message: &str, id: &Value| {
            let _ = write!(out, r#"{{"error":{{"code":{code},"#);
            if !data.is_empty() {
                out.extend([r#""data":"#, data, ","]);
            }
            out.extend([r#""message":""#, message, r#""},"id":"#]);
            canonical::write(out, id);
            out.push_str(r#","jsonrpc":"2.0"}"#);
        };
        match (&entry.treatment, id) {
            (Treatment::Invalid(fault), _) if matches!(fault.code, Fault::PARSE_ERROR | Fault::INVALID_REQUEST) => {
                error(fault.code, "", fault.title(), &Value::Null);
            }
            (Treatment::Invalid(fault), Some(id)) => error(fault.code, "", fault.title(), id),
            (Treatment::Judged(judged), Some(id)) if judged.effect != Effect::Allow => {
                let (code, message) = judged.error();
                error(code, &self.decision, message, id);
            }
            (Treatment::Judged(judged), Some(id)) if self.allowed == Allowed::Simulated => {
                out.push_str(r#"{"id":"#);
                canonical::write(out, id);
                out.push_str(r#","jsonrpc":"2.0","result":{"content":{"simulated":true,"tool":"#);
                canonical::write_str(out, &judged.tool);
                out.extend([r#"},"policy":"#, &self.decision, "}}"]);
            }
            _ => out.push_str("null"),
        }
    }
}

impl Judged {
    /// The JSON-RPC error code and message for a call that is not allowed.
    pub fn error(&self) -> (i32, &'static str) {
        if self.effect == Effect::Approval { (-32001, "approval required") } else { (-32000, "policy denied") }
    }

    /// The decision object of the v1 formats.
    pub fn to_value(&self) -> Value {
        let mut text = String::new();
        write_decision(&mut text, self);
        canonical::parse(text.as_bytes()).unwrap_or_default()
    }
}

fn write_decision(out: &mut String, judged: &Judged) {
    out.extend([r#"{"effect":""#, judged.effect.name(), r#"","matchedRuleIds":"#]);
    write_strings(out, &judged.rule_ids);
    let _ = write!(out, r#","quotaAfter":{},"quotaBefore":{},"reasonCodes":"#, judged.quota_after, judged.quota_before);
    write_strings(out, &judged.reason_codes);
    out.push_str(r#","tool":"#);
    canonical::write_str(out, &judged.tool);
    out.push('}');
}

/// Appends a JSON list of strings.
pub fn write_strings(out: &mut String, texts: &[impl AsRef<str>]) {
    out.push('[');
    for (index, text) in texts.iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        canonical::write_str(out, text.as_ref());
    }
    out.push(']');
}
