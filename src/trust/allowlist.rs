//! The allowlist: a chain of entries, each signed by the reviewers that the one before it names.

use std::fmt::Write as _;
use std::sync::Arc;

use base64::Engine as _;
use foldhash::HashMap;

use crate::canonical::Digest;
use crate::formats::reader::{Field, Reader, Table};
use crate::formats::tree::{Node, Syntax};
use crate::input;
use crate::problem::{Problem, Result};
use crate::text;

use super::envelope::from_base64;
use super::{AllowlistEntry, PublicKey, Quorum, StateApproval};

pub const ALLOWLIST_PATH: &str = ".trustline/allowlist.toml";

const VERSION: &str = "trustline.allowlist/v1";
const ENTRY_KEYS: &[&str] =
    &["reason", "time", "repository", "previous", "baseline", "state", "threshold", "reviewers", "signatures"];

/// Entries as they were written. [`Self::signed_len`] says how many of them count.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Allowlist {
    pub entries: Vec<Arc<AllowlistEntry>>,
}

/// Entries whose signatures have been found good: each version of an allowlist repeats all the earlier ones.
#[derive(Default)]
pub struct SignatureChecks(HashMap<Digest, Arc<AllowlistEntry>>);

impl Allowlist {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let text = input::decode(ALLOWLIST_PATH, bytes)?;
        let root = Node::parse(ALLOWLIST_PATH, &text, Syntax::Toml)?;
        let mut reader = Reader::new(ALLOWLIST_PATH);
        let mut entries = Vec::new();
        if let Some(file) = reader.table(Field::root(&root), &["version", "entry"]) {
            reader.required(file, "version").and_then(|version| reader.choice(version, &[(VERSION, ())]));
            for entry in reader.list(file.get("entry")) {
                entries.extend(reader.table(entry, ENTRY_KEYS).and_then(|entry| read_entry(&mut reader, entry)));
            }
        }
        reader.finish()?;
        Ok(Self { entries })
    }

    /// Parses a file that starts with `earlier_bytes`, the text of `self`, by reading only what was appended.
    pub fn parse_grown(&self, earlier_bytes: &[u8], bytes: &[u8]) -> Option<Self> {
        // Only in the layout that we write is it plain that the rest cannot change the meaning of the start.
        let added = bytes.strip_prefix(earlier_bytes).filter(|added| added.starts_with(b"\n[[entry]]\n"))?;
        (earlier_bytes.starts_with(format!("{}\n[[entry]]\n", header()).as_bytes())).then_some(())?;
        let added = Self::parse(&[header().as_bytes(), added].concat()).ok()?;
        Some(Self { entries: [&self.entries[..], &added.entries].concat() })
    }

    pub fn to_text(&self) -> String {
        let mut text = header();
        for entry in &self.entries {
            let StateApproval { repository, previous, state, baseline, quorum, time, reason } = entry.approval();
            let _ = write!(text, "\n[[entry]]\nreason = {}\ntime = {}\n", exact(reason), exact(time));
            let (state, baseline) = (Some(*state), Some(*baseline));
            let digests =
                [("repository", repository), ("previous", previous), ("baseline", &baseline), ("state", &state)];
            for (key, digest) in digests.iter().filter_map(|(key, digest)| Some((key, (**digest)?))) {
                let _ = writeln!(text, "{key} = \"{digest}\"");
            }
            let _ = writeln!(text, "threshold = {}", quorum.threshold);
            for (name, key) in &quorum.reviewers {
                let _ = writeln!(text, "reviewers.{} = \"{key}\"", toml_edit::Key::new(name));
            }
            text.push_str("signatures = [\n");
            for (key, signature) in &entry.signatures {
                let signature = base64::engine::general_purpose::STANDARD.encode(signature);
                let _ = writeln!(text, "  {{ key = \"{key}\", sig = \"{signature}\" }},");
            }
            text.push_str("]\n");
        }
        text
    }

    /// The hash of the first entry: the usual pin.
    pub fn root(&self) -> Option<Digest> {
        self.entries.first().map(|entry| entry.hash())
    }

    /// The random id that tells this repository's statements from any other's.
    pub fn repository(&self) -> Option<Digest> {
        self.entries.first()?.approval().repository
    }

    pub fn newest(&self) -> Option<&AllowlistEntry> {
        self.entries.last().map(Arc::as_ref)
    }

    pub fn holds(&self, hash: Digest) -> bool {
        self.entries.iter().any(|entry| entry.hash() == hash)
    }

    /// Whether this list is `earlier` followed by any number of entries. Signatures are not compared.
    pub fn starts_with(&self, earlier: &Self) -> bool {
        self.entries.len() >= earlier.entries.len()
            && self.entries.iter().zip(&earlier.entries).all(|(ours, theirs)| ours.hash() == theirs.hash())
    }

    /// Who must sign the entry at `index`; none if it is not linked to the one before. The first signs for itself.
    pub fn quorum_for(&self, index: usize) -> Option<&Quorum> {
        let approval = self.entries.get(index)?.approval();
        let before = index.checked_sub(1).map(|index| &self.entries[index]);
        let linked = approval.previous == before.map(|e| e.hash()) && approval.repository.is_some() == before.is_none();
        linked.then(|| &before.map_or(approval, |entry| entry.approval()).quorum)
    }

    /// How many entries, from the first on, are linked and have enough signatures.
    pub fn signed_len(&self, checks: &mut SignatureChecks) -> usize {
        let counts = |(index, entry): &(usize, &Arc<AllowlistEntry>)| {
            let Some(quorum) = self.quorum_for(*index) else { return false };
            // An entry's hash fixes the entry before it, and so its quorum.
            if checks.0.get(&entry.hash()).is_some_and(|good| good.signatures == entry.signatures) {
                return true;
            }
            let signed = entry.signers(quorum).len() >= quorum.threshold.max(1);
            checks.0.extend(signed.then(|| (entry.hash(), Arc::clone(entry))));
            signed
        };
        self.entries.iter().enumerate().take_while(counts).count()
    }
}

fn header() -> String {
    format!(
        "# Written by `git trustline approve`, which also resolves a merge conflict here.\nversion = \"{VERSION}\"\n"
    )
}

/// A TOML string on one line, with hidden characters escaped.
fn exact(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if text::is_hidden(c) => format!("\\U{:08X}", u32::from(c)),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn read_entry(reader: &mut Reader<'_>, table: Table<'_>) -> Option<Arc<AllowlistEntry>> {
    let mut quorum = Quorum {
        threshold: reader.required(table, "threshold").and_then(|f| read_threshold(reader, f))?,
        ..Quorum::default()
    };
    for reviewer in reader.required(table, "reviewers").and_then(|field| reader.entries(field))? {
        quorum.reviewers.insert(reviewer.key.to_string(), parsed(reader, reviewer.into())?);
    }
    let mut entry = AllowlistEntry::new(StateApproval {
        repository: table.get("repository").and_then(|field| parsed(reader, field)),
        previous: table.get("previous").and_then(|field| parsed(reader, field)),
        state: reader.required(table, "state").and_then(|field| parsed(reader, field))?,
        baseline: reader.required(table, "baseline").and_then(|field| parsed(reader, field))?,
        quorum,
        time: reader.required_text(table, "time")?.to_owned(),
        reason: reader.required(table, "reason").and_then(|field| reader.text(field))?.to_owned(),
    });
    for signature in reader.list(table.get("signatures")) {
        let signature = reader.table(signature, &["key", "sig"])?;
        let key: PublicKey = reader.required(signature, "key").and_then(|field| parsed(reader, field))?;
        let bytes = from_base64(reader.required_text(signature, "sig")?).and_then(|bytes| bytes.try_into().ok());
        let malformed = || Problem::new("`sig` is not an Ed25519 signature in base64");
        entry.signatures.insert(key, reader.check(signature.span.line, bytes.ok_or_else(malformed))?);
    }
    Some(Arc::new(entry))
}

pub(super) fn read_threshold(reader: &mut Reader<'_>, field: Field<'_>) -> Option<usize> {
    let threshold = usize::try_from(reader.count(field)?).ok().filter(|threshold| *threshold > 0);
    let zero = || Problem::new("`threshold` must be at least 1").remedy("write how many reviewers must approve");
    reader.check(field.line(), threshold.ok_or_else(zero))
}

pub(super) fn parsed<T: std::str::FromStr<Err = Problem>>(reader: &mut Reader<'_>, field: Field<'_>) -> Option<T> {
    let text = reader.text(field)?;
    reader.check(field.line(), text.parse())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trust::Signer;

    /// Appends an entry that names the keys with these seeds as reviewers, all of whom must sign the next.
    fn append(list: &mut Allowlist, reviewers: &[u8], signers: &[u8]) {
        let key = |seed: &u8| Signer::from_seed(&[*seed; 32]);
        let named = reviewers.iter().enumerate().map(|(at, seed)| (format!("r {at}"), key(seed).public_key()));
        let mut entry = AllowlistEntry::new(StateApproval {
            repository: list.entries.is_empty().then(|| Digest::of(&[b"id"])),
            previous: list.newest().map(AllowlistEntry::hash),
            state: Digest::of(&[reviewers]),
            baseline: Digest::of(&[]),
            quorum: Quorum { reviewers: named.collect(), threshold: reviewers.len() },
            time: "2027-01-01T00:00:00Z".to_owned(),
            reason: "a \"b\"\n\\ \u{202e}é".to_owned(),
        });
        signers.iter().for_each(|seed| entry.sign(&key(seed)).unwrap());
        list.entries.push(entry.into());
    }

    fn signed_len(steps: &[(&[u8], &[u8])]) -> usize {
        let mut list = Allowlist::default();
        steps.iter().for_each(|(reviewers, signers)| append(&mut list, reviewers, signers));
        Allowlist::parse(list.to_text().as_bytes()).unwrap().signed_len(&mut SignatureChecks::default())
    }

    #[test]
    fn an_entry_needs_the_threshold_of_the_previous_reviewers() {
        assert_eq!(signed_len(&[(&[1], &[1]), (&[1, 2], &[1]), (&[3], &[1, 2]), (&[3], &[3])]), 4);
        assert_eq!(signed_len(&[(&[1], &[1]), (&[2], &[2])]), 1, "a new key signs for itself");
        assert_eq!(signed_len(&[(&[1], &[1]), (&[1, 2], &[1]), (&[1], &[1, 3])]), 2, "one of two");
        assert_eq!(signed_len(&[(&[1], &[1]), (&[1, 1], &[1]), (&[1], &[1, 1])]), 2, "one key under two names");
    }

    #[test]
    fn a_checked_entry_without_its_signature_does_not_count() {
        let (mut list, mut checks) = (Allowlist::default(), SignatureChecks::default());
        append(&mut list, &[1], &[1]);
        assert_eq!(list.signed_len(&mut checks), 1);
        Arc::make_mut(&mut list.entries[0]).signatures.clear();
        assert_eq!(list.signed_len(&mut checks), 0);
    }

    #[test]
    fn reading_only_what_was_appended_gives_the_same_list() {
        let mut earlier = Allowlist::default();
        append(&mut earlier, &[1], &[1]);
        let mut later = earlier.clone();
        append(&mut later, &[1, 2], &[1]);
        let (earlier_text, text) = (earlier.to_text(), later.to_text());
        assert_eq!(earlier.parse_grown(earlier_text.as_bytes(), text.as_bytes()), Some(later.clone()));
        assert_eq!(Allowlist::parse(text.replace('\n', "\r\n").as_bytes()), Ok(later));
    }
}
