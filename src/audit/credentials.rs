//! Keeps credentials out of the one part of a bundle that is not redacted, and finds those in stored bundles.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::formats::Document;
use crate::redact::{Redactor, holds_credential};

/// What a bundle holds as its `policy`.
///
/// Readers of the format expect a Trustline policy there, as it was declared. An agent's file often holds secrets,
/// so it is only named, and so is a Trustline policy with a credential in it.
pub(super) fn recorded_policy(document: &Document) -> Cow<'_, Value> {
    if document.format.is_trustline() && !policy_holds_credential(document) {
        return Cow::Borrowed(document.declared());
    }
    Cow::Owned(json!({"path": document.path, "digest": document.digest()}))
}

/// Whether `document` is a Trustline policy that cannot be put into a bundle.
pub fn policy_holds_credential(document: &Document) -> bool {
    document.format.is_trustline() && holds_credential(document.declared())
}

#[derive(Deserialize)]
struct StoredBundle<'a> {
    policy: Value,
    /// They are parsed one at a time, since a parsed entry is far larger than its text.
    #[serde(borrow)]
    entries: Vec<&'a RawValue>,
}

/// Whether a bundle, which any release may have written, holds a credential.
pub fn bundle_holds_credential(bytes: &[u8]) -> bool {
    let Ok(StoredBundle { policy, entries }) = serde_json::from_slice(bytes) else {
        return holds_credential(&String::from_utf8_lossy(bytes).into());
    };
    let is_trustline = policy["version"].as_str().is_some_and(|version| version.starts_with("trustline.policy/"));
    let is_only_named = policy.as_object().is_some_and(|members| members.keys().eq(["digest", "path"]));
    // Release 0.1.0 stored an agent's file whole. Attesting again mends that, so any doubt counts here.
    let in_policy = if is_trustline || is_only_named {
        holds_credential(&policy)
    } else {
        !Redactor::for_settings().secrets_in(&policy).is_empty()
    };
    let in_entry = |entry: &&RawValue| match serde_json::from_str::<Value>(entry.get()) {
        Ok(entry) => holds_credential(&entry["request"]) || holds_credential(&entry["decision"]),
        Err(_) => holds_credential(&entry.get().into()),
    };
    in_policy || entries.iter().any(in_entry)
}
