//! DSSE envelopes. A payload can only be had from one by naming a key that signed it.

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use serde_json::{Value, json};

use crate::canonical;
use crate::problem::{Problem, Result};

use super::{PublicKey, Signer};

/// More signatures than any honest envelope has; each costs time to check.
const MAX_SIGNATURES: usize = 16;

/// What is being signed. It is signed too, so that no statement can be passed off as another kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PayloadType {
    /// The hash of an approval, with a reviewer's reason.
    Approval,
    /// An entry of the first allowlist format, by a reviewer.
    FirstApproval,
    /// An in-toto Statement about a commit, by an attester.
    Attestation,
    /// Leave for one call, by an operator.
    Grant,
    /// The length and last hash of a broker's log.
    LogSeal,
}

impl PayloadType {
    fn name(self) -> &'static str {
        match self {
            Self::Approval => "application/vnd.trustline.approval.v2+json",
            Self::FirstApproval => "application/vnd.trustline.approval.v1+json",
            Self::Attestation => "application/vnd.in-toto+json",
            Self::Grant => "application/vnd.trustline.grant.v1+json",
            Self::LogSeal => "application/vnd.trustline.log-seal.v1+json",
        }
    }

    /// DSSE's pre-authentication encoding: the bytes that a signature covers.
    pub(super) fn message(self, payload: &[u8]) -> Vec<u8> {
        [format!("DSSEv1 {} {} {} ", self.name().len(), self.name(), payload.len()).as_bytes(), payload].concat()
    }
}

/// A payload and its signatures, none of them checked yet.
#[derive(Clone, Debug)]
pub struct Envelope {
    kind: PayloadType,
    payload: Vec<u8>,
    /// With each signature, DSSE's `keyid`: a hint for other tools, which is never believed.
    signatures: Vec<(String, Vec<u8>)>,
}

impl Envelope {
    /// Signs the RFC 8785 text of `payload`.
    pub fn seal(kind: PayloadType, payload: &Value, signer: &Signer) -> Result<Self> {
        let payload = canonical::to_string(payload).into_bytes();
        let signatures = vec![(signer.public_key().fingerprint(), signer.sign(kind, &payload)?)];
        Ok(Self { kind, payload, signatures })
    }

    /// Reads an envelope that must be of this `kind`.
    pub fn parse(kind: PayloadType, bytes: &[u8]) -> Result<Self, Problem> {
        let read = |envelope: Value| {
            let signatures = envelope["signatures"].as_array().filter(|list| list.len() <= MAX_SIGNATURES)?;
            // Another tool may have added a signature of any kind. It counts for nothing, and spoils nothing.
            let signatures = signatures.iter().filter_map(|signature| {
                let hint = signature["keyid"].as_str().unwrap_or_default().to_owned();
                Some((hint, from_base64(signature["sig"].as_str()?)?))
            });
            let payload =
                from_base64(envelope["payload"].as_str()?).filter(|_| envelope["payloadType"] == kind.name())?;
            Some(Self { kind, payload, signatures: signatures.collect() })
        };
        let envelope = canonical::parse(bytes).ok().filter(Value::is_object).and_then(read);
        envelope.ok_or_else(|| Problem::new(format!("it is not a DSSE envelope of type `{}`", kind.name())))
    }

    /// The payload and its signer, if one of `keys` signed it and it is JSON.
    pub fn open(&self, keys: impl IntoIterator<Item = PublicKey>) -> Option<(PublicKey, Value)> {
        let message = self.kind.message(&self.payload);
        let signed = |key: &PublicKey| self.signatures.iter().any(|(_, signature)| key.signed(&message, signature));
        Some((keys.into_iter().find(signed)?, canonical::parse(&self.payload).ok()?))
    }

    /// The envelope as one line of JSON, with no line end.
    pub fn to_line(&self) -> String {
        let signatures = self.signatures.iter().map(|(hint, sig)| json!({"keyid": hint, "sig": STANDARD.encode(sig)}));
        canonical::to_string(&json!({
            "payload": STANDARD.encode(&self.payload),
            "payloadType": self.kind.name(),
            "signatures": signatures.collect::<Value>(),
        }))
    }
}

/// DSSE allows both alphabets.
pub(super) fn from_base64(text: &str) -> Option<Vec<u8>> {
    STANDARD.decode(text).or_else(|_| URL_SAFE.decode(text)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sealed() -> (PublicKey, Envelope) {
        let signer = Signer::from_seed(&[1; 32]);
        (signer.public_key(), Envelope::seal(PayloadType::Grant, &json!({"tool": "a?>~"}), &signer).unwrap())
    }

    #[test]
    fn only_the_signers_key_opens_an_envelope() {
        let (key, envelope) = sealed();
        let other = Signer::from_seed(&[2; 32]).public_key();
        let envelope = Envelope::parse(PayloadType::Grant, envelope.to_line().as_bytes()).unwrap();
        assert_eq!(envelope.open([other, key]), Some((key, json!({"tool": "a?>~"}))));
        assert_eq!(envelope.open([other]), None);
    }

    #[test]
    fn one_kind_of_statement_cannot_pass_for_another() {
        let (key, envelope) = sealed();
        assert!(Envelope::parse(PayloadType::LogSeal, envelope.to_line().as_bytes()).is_err());
        assert_eq!(Envelope { kind: PayloadType::LogSeal, ..envelope }.open([key]), None);
    }

    #[test]
    fn a_further_signature_of_an_unknown_kind_spoils_nothing() {
        let (key, envelope) = sealed();
        let mut json: Value = serde_json::from_str(&envelope.to_line()).unwrap();
        let further = [json!({"keyid": "ecdsa", "sig": STANDARD.encode([7; 71])}), json!({"certificate": {}})];
        json["signatures"].as_array_mut().unwrap().splice(..0, further);
        assert!(Envelope::parse(PayloadType::Grant, json.to_string().as_bytes()).unwrap().open([key]).is_some());
    }

    #[test]
    fn both_base64_alphabets_are_read() {
        assert_eq!([from_base64("+/8="), from_base64("-_8=")], [Some(vec![251, 255]), Some(vec![251, 255])]);
    }
}
