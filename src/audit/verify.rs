//! Checks an audit bundle, one entry at a time.

use std::io::{self, BufRead as _, BufReader, Read};

use serde::Serialize;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use crate::canonical::{self, Digest, Strict};
use crate::finding::Code;

use super::chain::{BUNDLE_VERSION, Chain, ENTRY_VERSION, policy_digest};
use super::meter::Meter;

const ENTRY_KEYS: [&str; 7] = ["decision", "index", "policyDigest", "previousHash", "request", "response", "version"];

/// Why a bundle does not verify.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Broken {
    /// `bundle-malformed` if this is no whole audit bundle, else `bundle-altered`.
    pub code: Code,
    /// What is wrong, and at which entry.
    pub message: String,
    /// False for a file of another kind, with no sign that it ever was a bundle.
    pub is_bundle: bool,
}

/// Checks a bundle's policy digest and every link of its chain.
///
/// A whole chain may still have lost its tail: only a signature over the result rules that out.
pub fn verify_bundle(input: impl Read) -> io::Result<Result<Chain, Broken>> {
    read_bundle(input, |_| true)
}

/// Like [`verify_bundle`], and hands each sound entry to `each` until that returns false.
pub fn read_bundle(
    input: impl Read,
    each: impl FnMut(Map<String, Value>) -> bool,
) -> io::Result<Result<Chain, Broken>> {
    let meter = Meter::default();
    let mut input = BufReader::with_capacity(1 << 16, meter.watch(input));
    if input.fill_buf()?.starts_with("\u{feff}".as_bytes()) {
        input.consume("\u{feff}".len());
    }
    let mut json = serde_json::Deserializer::from_reader(input);
    let mut walk = Walk { each, chain: None, text: String::new(), altered: None, meter: &meter, is_bundle: false };
    let read = json.deserialize_map(&mut walk).and_then(|chain| json.end().map(|()| chain));
    let (code, message) = match (read, walk.altered, meter.excess()) {
        (Ok(chain), ..) => return Ok(Ok(chain)),
        (Err(_), Some(message), _) => (Code::BundleAltered, message),
        (Err(_), None, Some(excess)) => (Code::BundleMalformed, format!("an entry, or the policy, {excess}")),
        (Err(error), ..) if error.is_io() => return Err(error.into()),
        (Err(error), ..) => (Code::BundleMalformed, format!("not a whole audit bundle: {error}")),
    };
    Ok(Err(Broken { code, message, is_bundle: walk.is_bundle }))
}

struct Walk<'m, F> {
    each: F,
    /// Starts at the first entry, since a tool that sorts keys puts the policy after the entries.
    chain: Option<Chain>,
    text: String,
    altered: Option<String>,
    meter: &'m Meter,
    /// An entry's version counts too, since sorted keys put the bundle's own last.
    is_bundle: bool,
}

impl<F: FnMut(Map<String, Value>) -> bool> Walk<'_, F> {
    fn altered<E: de::Error>(&mut self, message: String) -> E {
        self.altered = Some(message);
        E::custom("altered")
    }

    fn link(&mut self, mut entry: Value) -> Result<Map<String, Value>, &'static str> {
        let is = |value: &Value, digest: Digest| value.as_str().is_some_and(|hex| hex.as_bytes() == digest.hex());
        self.is_bundle |= entry["version"] == ENTRY_VERSION;
        let fields = entry.as_object_mut().ok_or("is not an object")?;
        let hash = fields.remove("hash").ok_or("has no hash")?;
        if !fields.keys().eq(ENTRY_KEYS) || entry["version"] != ENTRY_VERSION {
            return Err("does not have the fields of an audit entry");
        }
        let first = || entry["policyDigest"].as_str()?.parse().ok().map(Chain::start);
        let mut chain = self.chain.or_else(first).ok_or("has no policy digest")?;
        if entry["index"] != chain.length {
            return Err("is out of place: one before it is missing, added or moved");
        }
        if !is(&entry["policyDigest"], chain.policy_digest) {
            return Err("names another policy");
        }
        if !is(&entry["previousHash"], chain.last_hash) {
            return Err("does not follow from the one before it");
        }
        self.text.clear();
        canonical::write(&mut self.text, &entry);
        chain.extend(&self.text);
        if !is(&hash, chain.last_hash) {
            return Err("was changed after it was hashed");
        }
        self.chain = Some(chain);
        entry.as_object_mut().map(std::mem::take).ok_or("is not an object")
    }
}

impl<'de, F: FnMut(Map<String, Value>) -> bool> Visitor<'de> for &mut Walk<'_, F> {
    type Value = Chain;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an audit bundle")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Chain, A::Error> {
        let (mut version, mut policy, mut stated, mut entries) = (None, None, None, None);
        let mut has_unknown_key = false;
        while let Some(key) = fields.next_key::<String>()? {
            self.meter.start_part();
            let repeated = match key.as_str() {
                "version" => {
                    self.is_bundle = fields.next_value::<Strict>()?.0 == BUNDLE_VERSION;
                    if !self.is_bundle {
                        return Err(de::Error::custom(format_args!("the version is not `{BUNDLE_VERSION}`")));
                    }
                    version.replace(()).is_some()
                }
                "policy" => policy.replace(policy_digest(&fields.next_value::<Strict>()?.0)).is_some(),
                "policyDigest" => stated.replace(fields.next_value::<Digest>()?).is_some(),
                "entries" => entries.replace(fields.next_value_seed(Entries(&mut *self))?).is_some(),
                // Only the version, which may come later, tells an edited bundle from another file.
                _ => {
                    fields.next_value::<IgnoredAny>()?;
                    has_unknown_key = true;
                    false
                }
            };
            if repeated {
                return Err(de::Error::custom("duplicate key"));
            }
        }
        self.is_bundle = version.is_some();
        if has_unknown_key {
            return Err(de::Error::custom("unknown key"));
        }
        let (Some(()), Some(policy), Some(stated), Some(())) = (version, policy, stated, entries) else {
            return Err(de::Error::custom("it needs `version`, `policy`, `policyDigest` and `entries`"));
        };
        let chain = self.chain.unwrap_or_else(|| Chain::start(policy));
        if stated != policy || chain.policy_digest != policy {
            return Err(self.altered("the policy is not the one that the entries were hashed with".to_owned()));
        }
        Ok(chain)
    }
}

struct Entries<'w, 'm, F>(&'w mut Walk<'m, F>);

impl<'de, F: FnMut(Map<String, Value>) -> bool> DeserializeSeed<'de> for Entries<'_, '_, F> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de, F: FnMut(Map<String, Value>) -> bool> Visitor<'de> for Entries<'_, '_, F> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a list of entries")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while let Some(Strict(entry)) = entries.next_element()? {
            self.0.meter.start_part();
            let index = self.0.chain.map_or(0, |chain| chain.length);
            let entry = self.0.link(entry).map_err(|fault| self.0.altered(format!("entry {index} {fault}")))?;
            if !(self.0.each)(entry) {
                return Err(de::Error::custom("stopped"));
            }
        }
        Ok(())
    }
}
