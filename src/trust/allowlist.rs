//! The files of the allowlist. Each approval has its own, and so has each signature, so no two branches conflict.

use std::fmt::Write as _;
use std::str::FromStr;
use std::sync::Arc;

use base64::Engine as _;

use crate::canonical::Digest;
use crate::formats::reader::{Field, Reader, Table};
use crate::formats::tree::{Node, Syntax};
use crate::problem::{Problem, Result};
use crate::{input, text};

use super::envelope::from_base64;
use super::signature::Claim;
use super::{Quorum, ReviewerSignature, Scope, StateApproval, Terms};

pub const ALLOWLIST_DIRECTORY: &str = ".trustline/allowlist";

const VERSION: &str = "trustline.allowlist/v2";
const APPROVAL_KEYS: &[&str] = &["version", "repository", "parents", "threshold", "reviewers", "changes", "parts"];
const SIGNATURE_KEYS: &[&str] = &["version", "approval", "reason", "time", "key", "sig"];

/// Stands in `changes` for the old digest of a part that is new.
const ABSENT: &str = "absent";

/// Git stores a whole directory anew when a file is added to it, so no directory may grow with the history.
const GENERATIONS_PER_FOLDER: usize = 100;

/// What one file of the allowlist holds. The file's name has no meaning.
#[derive(Clone, Debug)]
pub enum Record {
    Approval(Arc<StateApproval>),
    Signature(Arc<ReviewerSignature>),
}

impl Record {
    pub fn parse(path: &str, bytes: &[u8]) -> Result<Self> {
        let text = input::decode(path, bytes)?;
        let root = Node::parse(path, &text, Syntax::Toml)?;
        let mut reader = Reader::new(path);
        let is_signature = root.get("approval").is_some();
        let table = reader.table(Field::root(&root), if is_signature { SIGNATURE_KEYS } else { APPROVAL_KEYS });
        let record = table.and_then(|table| {
            reader.required(table, "version").and_then(|version| reader.choice(version, &[(VERSION, ())]))?;
            Some(match is_signature {
                true => Self::Signature(read_signature(&mut reader, table)?.into()),
                false => Self::Approval(read_approval(&mut reader, table)?.into()),
            })
        });
        reader.finish()?;
        Ok(record.ok_or_else(|| Problem::new("this is no approval and no signature").in_file(path))?)
    }

    pub fn as_approval(&self) -> Option<&Arc<StateApproval>> {
        match self {
            Self::Approval(approval) => Some(approval),
            Self::Signature(_) => None,
        }
    }

    /// The hash of the approval that it is, or that it signs.
    pub fn approval_id(&self) -> Digest {
        match self {
            Self::Approval(approval) => approval.id(),
            Self::Signature(signature) => signature.approval(),
        }
    }

    /// Where to write it, so that files sort by age. `generation` is that of the approval: 1 for the first.
    pub fn path(&self, generation: usize) -> String {
        let folder = match generation / GENERATIONS_PER_FOLDER {
            0 => String::new(),
            hundreds => format!("{hundreds:02}00/"),
        };
        let name = match self {
            Self::Approval(approval) => format!("{}.toml", approval.id().short()),
            Self::Signature(signature) => {
                let key = Digest::of(&[signature.key.to_string().as_bytes()]);
                format!("{}.{}.sig", signature.approval().short(), key.short())
            }
        };
        format!("{ALLOWLIST_DIRECTORY}/{folder}{generation:04}-{name}")
    }

    /// The text of its file. None for an entry of the first allowlist format, which is only ever read.
    pub fn to_text(&self) -> Option<String> {
        let mut text = format!("# Written by `git trustline approve`.\nversion = \"{VERSION}\"\n");
        match self {
            Self::Signature(signature) => {
                let Claim { approval, reason, time } = &signature.claim;
                let (key, bytes) = (signature.key.to_string(), &signature.bytes);
                let _ = writeln!(text, "approval = \"{approval}\"\nreason = {}\ntime = {}", exact(reason), exact(time));
                let bytes = base64::engine::general_purpose::STANDARD.encode(bytes);
                let _ = writeln!(text, "key = \"{key}\"\nsig = \"{bytes}\"");
            }
            Self::Approval(approval) => {
                let Terms { repository, parents, quorum, scope: Scope::Parts { after, changes } } = approval.terms()
                else {
                    return None;
                };
                text.extend(repository.map(|id| format!("repository = \"{id}\"\n")));
                let parents = Vec::from_iter(parents.iter().map(|parent| format!("\"{parent}\""))).join(", ");
                let _ = writeln!(text, "parents = [{parents}]\nthreshold = {}", quorum.threshold);
                let old = |digest: &Option<Digest>| digest.map_or(ABSENT.to_owned(), |digest| digest.to_string());
                write_table(&mut text, "reviewers", quorum.reviewers.iter());
                write_table(&mut text, "changes", changes.iter().map(|(part, digest)| (part, old(digest))));
                write_table(&mut text, "parts", after.iter());
            }
        }
        Some(text)
    }
}

fn write_table<'a>(text: &mut String, name: &str, rows: impl Iterator<Item = (&'a String, impl std::fmt::Display)>) {
    let _ = writeln!(text, "\n[{name}]");
    text.extend(rows.map(|(key, value)| format!("{} = \"{value}\"\n", exact(key))));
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

fn read_approval(reader: &mut Reader<'_>, table: Table<'_>) -> Option<StateApproval> {
    let old_digest = |reader: &mut Reader<'_>, field: Field<'_>| match reader.text(field)? {
        ABSENT => Some(None),
        _ => parsed(reader, field).map(Some),
    };
    let parents = reader.list(table.get("parents"));
    Some(StateApproval::new(Terms {
        repository: table.get("repository").and_then(|field| parsed(reader, field)),
        parents: parents.into_iter().map(|parent| parsed(reader, parent)).collect::<Option<_>>()?,
        quorum: read_quorum(reader, table)?,
        scope: Scope::Parts {
            after: read_table(reader, table, "parts", parsed)?,
            changes: read_table(reader, table, "changes", old_digest)?,
        },
    }))
}

fn read_signature(reader: &mut Reader<'_>, table: Table<'_>) -> Option<ReviewerSignature> {
    let approval = required(reader, table, "approval")?;
    let claim = read_claim(reader, table, approval)?;
    Some(ReviewerSignature::found(claim, required(reader, table, "key")?, read_signature_bytes(reader, table)?))
}

pub(super) fn read_claim(reader: &mut Reader<'_>, table: Table<'_>, approval: Digest) -> Option<Claim> {
    let reason = reader.required(table, "reason").and_then(|field| reader.text(field))?.to_owned();
    Some(Claim { approval, reason, time: reader.required_text(table, "time")?.to_owned() })
}

pub(super) fn read_signature_bytes(reader: &mut Reader<'_>, table: Table<'_>) -> Option<Vec<u8>> {
    let bytes = from_base64(reader.required_text(table, "sig")?);
    reader.check(table.span.line, bytes.ok_or_else(|| Problem::new("`sig` is not in base64")))
}

pub(super) fn read_quorum(reader: &mut Reader<'_>, table: Table<'_>) -> Option<Quorum> {
    let threshold = reader.required(table, "threshold").and_then(|field| read_threshold(reader, field))?;
    Some(Quorum { reviewers: read_table(reader, table, "reviewers", parsed)?, threshold })
}

fn read_table<T>(
    reader: &mut Reader<'_>,
    table: Table<'_>,
    key: &str,
    read: impl Fn(&mut Reader<'_>, Field<'_>) -> Option<T>,
) -> Option<std::collections::BTreeMap<String, T>> {
    let rows = reader.required(table, key).and_then(|field| reader.entries(field))?;
    rows.iter().map(|row| Some((row.key.to_string(), read(reader, row.into())?))).collect()
}

pub(super) fn read_threshold(reader: &mut Reader<'_>, field: Field<'_>) -> Option<usize> {
    let threshold = usize::try_from(reader.count(field)?).ok().filter(|threshold| *threshold > 0);
    let zero = || Problem::new("`threshold` must be at least 1").remedy("write how many reviewers must approve");
    reader.check(field.line(), threshold.ok_or_else(zero))
}

pub(super) fn required<T: FromStr<Err = Problem>>(reader: &mut Reader<'_>, table: Table<'_>, key: &str) -> Option<T> {
    reader.required(table, key).and_then(|field| parsed(reader, field))
}

pub(super) fn parsed<T: FromStr<Err = Problem>>(reader: &mut Reader<'_>, field: Field<'_>) -> Option<T> {
    let text = reader.text(field)?;
    reader.check(field.line(), text.parse())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trust::Signer;

    const AWKWARD: &str = "a \"b\"\n\\ \u{202e}é\0";

    fn as_people_save_it(record: &Record) -> Record {
        let text = format!("\u{feff}\n{}", record.to_text().unwrap()).replace('\n', "\r\n");
        Record::parse("file", text.as_bytes()).unwrap()
    }

    #[test]
    fn what_is_written_is_read_back() {
        let signer = Signer::from_seed(&[1; 32]);
        let quorum = Quorum { reviewers: [(AWKWARD.to_owned(), signer.public_key())].into(), threshold: 1 };
        let approval = StateApproval::root(Digest::of(&[]), quorum, [(AWKWARD.to_owned(), Digest::of(&[b"x"]))].into());
        let signature = ReviewerSignature::sign(approval.id(), &signer, AWKWARD).unwrap();
        let read = as_people_save_it(&Record::Approval(approval.clone().into()));
        assert!(matches!(read, Record::Approval(read) if *read == approval));
        let read = as_people_save_it(&Record::Signature(signature.into()));
        assert!(matches!(read, Record::Signature(read) if read.is_valid() && read.reason() == AWKWARD));
    }

    #[test]
    fn a_signature_covers_its_approval_reason_and_time() {
        let signature = ReviewerSignature::sign(Digest::of(&[]), &Signer::from_seed(&[1; 32]), "why").unwrap();
        let text = Record::Signature(signature.into()).to_text().unwrap();
        for (from, to) in [("approval = \"e", "approval = \"f"), ("why", "who"), ("time = \"2", "time = \"1")] {
            let edited = Record::parse("file", text.replace(from, to).as_bytes()).unwrap();
            assert!(matches!(edited, Record::Signature(edited) if !edited.is_valid()), "{to}");
        }
    }
}
