//! The allowlist of release 0.1.0: one file with a chain of entries. It is read into today's records, and never written.

use serde_json::json;

use crate::canonical::{self, Digest};
use crate::formats::reader::{Field, Reader, Table};
use crate::formats::tree::{Node, Syntax};
use crate::input;
use crate::problem::Result;

use super::allowlist::{parsed, read_claim, read_quorum, read_signature_bytes, required};
use super::signature::Claim;
use super::{PayloadType, Record, ReviewerSignature, Scope, StateApproval, Terms};

pub const FIRST_ALLOWLIST_PATH: &str = ".trustline/allowlist.toml";

const VERSION: &str = "trustline.allowlist/v1";
const ENTRY_KEYS: &[&str] =
    &["reason", "time", "repository", "previous", "baseline", "state", "threshold", "reviewers", "signatures"];

/// How release 0.1.0 began the file, and each entry.
const HEADER: &str = "# Written by `git trustline approve`, which also resolves a merge conflict here.\n\
                      version = \"trustline.allowlist/v1\"\n";
const ENTRY_START: &str = "\n[[entry]]\n";

/// Some of the file's entries, in order, each followed by its signatures.
#[derive(Clone, Debug, Default)]
pub struct FirstAllowlist {
    pub records: Vec<Record>,
}

impl FirstAllowlist {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let text = input::decode(FIRST_ALLOWLIST_PATH, bytes)?;
        let root = Node::parse(FIRST_ALLOWLIST_PATH, &text, Syntax::Toml)?;
        let mut reader = Reader::new(FIRST_ALLOWLIST_PATH);
        let mut records = Vec::new();
        if let Some(file) = reader.table(Field::root(&root), &["version", "entry"]) {
            reader.required(file, "version").and_then(|version| reader.choice(version, &[(VERSION, ())]));
            for entry in reader.list(file.get("entry")) {
                let entry = reader.table(entry, ENTRY_KEYS).and_then(|entry| read_entry(&mut reader, entry));
                records.extend(entry.into_iter().flatten());
            }
        }
        reader.finish()?;
        Ok(Self { records })
    }

    /// Only the entries that were appended to the `earlier` text. None if the file changed in another way.
    pub fn parse_appended(earlier: &[u8], bytes: &[u8]) -> Option<Self> {
        // Only in the layout that 0.1.0 wrote is it plain that the rest cannot change the meaning of the start.
        let added = bytes.strip_prefix(earlier).filter(|added| added.starts_with(ENTRY_START.as_bytes()))?;
        earlier.strip_prefix(HEADER.as_bytes())?.strip_prefix(ENTRY_START.as_bytes())?;
        Self::parse(&[HEADER.as_bytes(), added].concat()).ok()
    }

    /// The digest of the state that the last entry approves.
    pub fn newest_state(&self) -> Option<Digest> {
        match self.records.iter().rev().find_map(Record::as_approval)?.terms().scope {
            Scope::WholeState { state, .. } => Some(state),
            Scope::Parts { .. } => None,
        }
    }
}

fn read_entry(reader: &mut Reader<'_>, table: Table<'_>) -> Option<Vec<Record>> {
    let quorum = read_quorum(reader, table)?;
    let [repository, previous] =
        ["repository", "previous"].map(|key| table.get(key).and_then(|field| parsed::<Digest>(reader, field)));
    let (state, baseline) = (required(reader, table, "state")?, required(reader, table, "baseline")?);
    let Claim { reason, time, .. } = read_claim(reader, table, state)?;
    let body = json!({
        "repository": repository,
        "previous": previous,
        "state": state,
        "baseline": baseline,
        "reviewers": quorum.reviewers,
        "threshold": quorum.threshold,
        "time": time,
        "reason": reason,
    });
    let claim = Claim { approval: Digest::tagged("trustline.entry/v1", &body), reason, time };
    let message = PayloadType::FirstApproval.message(canonical::to_string(&body).as_bytes());
    let scope = Scope::WholeState { state, baseline };
    let terms = Terms { repository, parents: previous.into_iter().collect(), quorum, scope };
    let mut records = vec![Record::Approval(StateApproval::with_id(claim.approval, terms).into())];
    for signature in reader.list(table.get("signatures")) {
        let signature = reader.table(signature, &["key", "sig"])?;
        let (key, bytes) = (required(reader, signature, "key")?, read_signature_bytes(reader, signature)?);
        records.push(Record::Signature(ReviewerSignature::covering(message.clone(), claim.clone(), key, bytes).into()));
    }
    Some(records)
}
