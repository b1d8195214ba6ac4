//! The trust file: keys and their roles, the threshold, protected refs, and further files of the state.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use toml_edit::{DocumentMut, InlineTable, Item};

use crate::formats::reader::{Field, Reader};
use crate::formats::tree::{Node, Syntax};
use crate::input;
use crate::problem::{Problem, Result};

use super::allowlist::{parsed, read_threshold};
use super::{PublicKey, Quorum};

pub const TRUST_PATH: &str = ".trustline/trust.toml";

const KEYS: &[&str] = &["version", "threshold", "approval", "protected", "policies", "artifacts", "keys"];

/// The trust file's `version`. It fixes which files make up the state, and how they are digested.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TrustVersion {
    V1,
    V2,
}

impl TrustVersion {
    pub const NEWEST: Self = Self::V2;
    const ALL: [Self; 2] = [Self::V2, Self::V1];

    pub fn name(self) -> &'static str {
        match self {
            Self::V1 => "trustline.trust/v1",
            Self::V2 => "trustline.trust/v2",
        }
    }
}

/// What a key may sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum KeyRole {
    /// Approves states
    Reviewer,
    /// Signs audit bundles
    Attester,
    /// Grants single calls
    Operator,
}

impl KeyRole {
    pub const ALL: [Self; 3] = [Self::Reviewer, Self::Attester, Self::Operator];

    pub fn name(self) -> &'static str {
        match self {
            Self::Reviewer => "reviewer",
            Self::Attester => "attester",
            Self::Operator => "operator",
        }
    }
}

/// A key and what it may do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Member {
    pub key: PublicKey,
    pub roles: BTreeSet<KeyRole>,
}

/// A valid trust file. Its serialised form is part of the state digest, and so is fixed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct TrustFile {
    /// It is left out of the digest, so that two approvals which both move it up do not conflict.
    #[serde(skip)]
    pub version: TrustVersion,
    pub keys: BTreeMap<String, Member>,
    pub threshold: usize,
    /// Whether even a proved narrowing needs a signature.
    #[serde(rename = "alwaysApprove")]
    pub always_approve: bool,
    /// Patterns of full ref names; none for the default branch.
    pub protected: Option<BTreeSet<String>>,
    /// Policy files, or directories of them, outside `.trustline/`.
    pub policies: BTreeSet<String>,
    /// Files, or directories of them, that are trusted by their hash.
    pub artifacts: BTreeSet<String>,
}

impl Default for TrustFile {
    fn default() -> Self {
        let (keys, policies, artifacts) = Default::default();
        Self {
            version: TrustVersion::NEWEST,
            keys,
            threshold: 1,
            always_approve: false,
            protected: None,
            policies,
            artifacts,
        }
    }
}

impl TrustFile {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let text = input::decode(TRUST_PATH, bytes)?;
        let root = Node::parse(TRUST_PATH, &text, Syntax::Toml)?;
        let versions = TrustVersion::ALL.map(|version| (version.name(), version));
        let is_unknown = |text: &str| text.starts_with("trustline.trust/") && versions.iter().all(|it| it.0 != text);
        if let Some(version) = root.get("version")
            && version.as_text().is_some_and(is_unknown)
        {
            let problem = Problem::new("the file is of a version that this release does not know").in_file(TRUST_PATH);
            return Err(problem.at_line(version.span.line).remedy("upgrade git trustline").into());
        }
        let mut reader = Reader::new(TRUST_PATH);
        let file = reader.table(Field::root(&root), KEYS);
        let get = |key| file.and_then(|file| file.get(key));
        let version = file.and_then(|file| reader.required(file, "version"));
        let version = version.and_then(|field| reader.choice(field, &versions));
        let members = get("keys").and_then(|keys| reader.entries(keys)).unwrap_or_default();
        let approval = [("always", true), ("widening", false)];
        let settings = Self {
            version: version.unwrap_or(TrustVersion::NEWEST),
            keys: members
                .iter()
                .filter_map(|e| Some((e.key.to_string(), read_member(&mut reader, e.into())?)))
                .collect(),
            threshold: get("threshold").and_then(|field| read_threshold(&mut reader, field)).unwrap_or(1),
            always_approve: get("approval").and_then(|field| reader.choice(field, &approval)).unwrap_or(false),
            protected: get("protected").map(|field| read_refs(&mut reader, field)),
            policies: read_paths(&mut reader, get("policies"), false),
            artifacts: read_paths(&mut reader, get("artifacts"), version != Some(TrustVersion::V1)),
        };
        reader.finish()?;
        Ok(settings)
    }

    /// The keys that have `role`.
    pub fn keys_with(&self, role: KeyRole) -> impl Iterator<Item = PublicKey> {
        self.keys.values().filter(move |member| member.roles.contains(&role)).map(|member| member.key)
    }

    /// What to call a key: its name here, or else its fingerprint.
    pub fn name_of(&self, key: PublicKey) -> String {
        self.keys
            .iter()
            .find(|(_, member)| member.key == key)
            .map_or_else(|| key.fingerprint(), |(name, _)| name.clone())
    }

    pub fn quorum(&self) -> Quorum {
        let reviewers = self.keys.iter().filter(|(_, member)| member.roles.contains(&KeyRole::Reviewer));
        let reviewers = reviewers.map(|(name, member)| (name.clone(), member.key)).collect();
        Quorum { reviewers, threshold: self.threshold }
    }

    /// Every setting but the keys, by its name in the file. Different values never look the same.
    pub fn shown(&self) -> [(&'static str, String); 6] {
        let Self { version, keys: _, threshold, always_approve, protected, policies, artifacts } = self;
        let list = |items: &BTreeSet<String>| serde_json::json!(items).to_string();
        [
            ("version", version.name().to_owned()),
            ("threshold", threshold.to_string()),
            ("approval", if *always_approve { "always" } else { "widening" }.to_owned()),
            ("protected", protected.as_ref().map_or("the default branch".to_owned(), list)),
            ("policies", list(policies)),
            ("artifacts", list(artifacts)),
        ]
    }

    /// The text of a new trust file, with no keys yet.
    pub fn template() -> String {
        let version = TrustVersion::NEWEST.name();
        format!(
            "# Who may approve changes to the agents' permissions. A change to this file needs approval too.\n\
             version = \"{version}\"\n\n\
             # How many reviewers must sign.\n\
             threshold = 1\n\n\
             # Optional, with examples:\n\
             #   protected = [\"main\", \"release/*\"]   refs that take only trusted commits; else the default branch\n\
             #   artifacts = [\"scripts/agent\"]       files, directories or globs that cannot change without approval\n\
             #   policies = [\"ci/policy.toml\"]       policies outside .trustline/policies\n\
             #   approval = \"always\"                 even a proved narrowing needs a signature\n"
        )
    }

    /// The text of a trust file with the newest `version`, and every other byte as it was.
    pub fn upgraded(text: &str) -> Result<String> {
        let document = toml_edit::Document::parse(text).ok();
        let span = document.and_then(|document| document.get("version")?.span());
        let span = span.ok_or_else(|| Problem::new("cannot find `version` in the file").in_file(TRUST_PATH))?;
        Ok(format!("{}\"{}\"{}", &text[..span.start], TrustVersion::NEWEST.name(), &text[span.end..]))
    }

    /// The text of a trust file with the key `name` set or removed, and its comments kept.
    pub fn with_member(text: &str, name: &str, member: Option<&Member>) -> Result<String> {
        let uneditable = || Problem::new("cannot edit the file").in_file(TRUST_PATH).remedy("edit `keys` by hand");
        let mut document: DocumentMut = text.parse().map_err(|_| uneditable())?;
        let keys = document.entry("keys").or_insert_with(|| {
            // Dotted keys open no table, so a setting added at the end of the file is still a setting.
            let mut keys = toml_edit::Table::new();
            keys.set_dotted(true);
            Item::Table(keys)
        });
        let keys = keys.as_table_like_mut().ok_or_else(uneditable)?;
        match member {
            Some(Member { key, roles }) => {
                let mut table = InlineTable::new();
                table.insert("roles", roles.iter().map(|role| role.name()).collect());
                table.insert("key", key.to_string().into());
                keys.insert(name, toml_edit::value(table))
            }
            None => keys.remove(name),
        };
        Ok(document.to_string())
    }
}

fn read_member(reader: &mut Reader<'_>, field: Field<'_>) -> Option<Member> {
    let table = reader.table(field, &["key", "roles"])?;
    let key = reader.required(table, "key").and_then(|field| parsed(reader, field));
    let roles = reader.required(table, "roles")?;
    let choices = KeyRole::ALL.map(|role| (role.name(), role));
    let roles = reader.at_least_one(roles).filter_map(|role| reader.choice(role, &choices)).collect();
    Some(Member { key: key?, roles })
}

fn read_refs(reader: &mut Reader<'_>, field: Field<'_>) -> BTreeSet<String> {
    let full = |name: &str| if name.starts_with("refs/") { name.to_owned() } else { format!("refs/heads/{name}") };
    let read = |item: Field<'_>| {
        let name = reader.nonblank(item)?;
        let valid = !name.contains(|c: char| c.is_whitespace() || "?[\\^~:".contains(c));
        let invalid =
            || Problem::new(format!("no ref is named `{name}`")).remedy("write a name, with `*` for any text");
        reader.check(item.line(), valid.then(|| full(name)).ok_or_else(invalid))
    };
    let items: Vec<Field<'_>> = field.one_or_many().collect();
    let refs = items.iter().copied().filter_map(read).collect();
    if items.is_empty() {
        let problem = Problem::new("`protected` is an empty list, which would turn the gate off");
        reader.report(field.line(), problem.remedy("list a branch, or remove the line to protect the default branch"));
    }
    refs
}

fn read_paths(reader: &mut Reader<'_>, field: Option<Field<'_>>, takes_globs: bool) -> BTreeSet<String> {
    let read = |item: Field<'_>| {
        let written = reader.nonblank(item)?;
        let path = written.trim_start_matches("./").trim_end_matches("/**").trim_end_matches('/');
        let valid = path.split('/').all(|name| !matches!(name, "" | "." | "..") && !name.contains('\\'));
        let valid = valid && (takes_globs || !path.contains('*'));
        let invalid = || {
            Problem::new(format!("`{written}` is not a path in the repository")).remedy(
                "name a file or a directory from the top, with `/`; only `artifacts` takes wildcards, from v2 on",
            )
        };
        reader.check(item.line(), valid.then(|| path.to_owned()).ok_or_else(invalid))
    };
    field.into_iter().flat_map(Field::one_or_many).filter_map(read).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trust::Signer;

    #[test]
    fn keys_are_added_and_removed_without_disturbing_the_rest() {
        let member = Member { key: Signer::from_seed(&[1; 32]).public_key(), roles: [KeyRole::Attester].into() };
        let added = TrustFile::with_member(&TrustFile::template(), "build bot", Some(&member)).unwrap();
        let settings = TrustFile::parse(format!("{added}approval = \"always\"\n").as_bytes()).unwrap();
        assert_eq!((&settings.keys["build bot"], settings.always_approve), (&member, true));
        assert_eq!(TrustFile::with_member(&added, "build bot", None).unwrap(), TrustFile::template());
    }

    #[test]
    fn upgrading_changes_only_the_version() {
        let text = |version| format!("\u{feff}# trustline.trust/v1\r\nversion  = {version} # é\r\nthreshold = 2\r\n");
        assert_eq!(TrustFile::upgraded(&text("'trustline.trust/v1'")).unwrap(), text("\"trustline.trust/v2\""));
    }

    #[test]
    fn a_setting_that_would_protect_nothing_is_refused() {
        for (line, cause) in [
            ("threshold = 0", "at least 1"),
            ("protected = []", "empty list"),
            ("protected = [\"release/v?\"]", "no ref is named"),
            ("artifacts = [\"../x\"]", "not a path"),
            ("policies = [\"agents/*.toml\"]", "not a path"),
            ("treshold = 2", "did you mean `threshold`"),
        ] {
            let error = TrustFile::parse(format!("version = \"trustline.trust/v2\"\n{line}\n").as_bytes())
                .unwrap_err()
                .to_string();
            assert!(error.contains("trust.toml:2") && error.contains(cause), "{line}: {error}");
        }
    }
}
