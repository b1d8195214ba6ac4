//! A small repository, described by a few bits.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use git_trustline::internals::{Id, KeyRole, Member, Signer, TrustFile};

use crate::team::{FIRST_ALLOWLIST, TRUST, allowing};

/// The key that was never a reviewer's. All others start out honest.
pub const ATTACKER: u8 = 7;

/// The parts, by number: three policies, then a file that only the new version watches, and the trust file.
pub const PARTS: [&str; 5] = [
    ".trustline/policies/p0.toml",
    ".trustline/policies/p1.toml",
    ".trustline/policies/p2.toml",
    ".kiro/tools.json",
    TRUST,
];
pub const NEWLY_WATCHED: usize = 3;
pub const TRUST_FILE: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Model {
    /// For a policy, one bit for each allowed tool. For the trust file, one for each reviewer.
    pub parts: [u8; 5],
    pub threshold: u8,
    pub is_first_version: bool,
}

#[derive(Clone, Default)]
pub struct Files {
    /// None if everything is deleted.
    pub model: Option<Model>,
    pub records: BTreeMap<String, String>,
    /// The entries of the first allowlist format, each as its text.
    pub entries: Vec<String>,
}

pub fn key(number: u8) -> &'static Signer {
    static KEYS: LazyLock<[Signer; 8]> = LazyLock::new(|| std::array::from_fn(|at| Signer::from_seed(&[at as u8; 32])));
    &KEYS[usize::from(number)]
}

pub fn bits(set: u8) -> impl Iterator<Item = u8> {
    (0..8).filter(move |bit| set >> bit & 1 == 1)
}

impl Model {
    pub fn reviewers(self) -> u8 {
        self.parts[TRUST_FILE]
    }

    pub fn is_satisfied_by(self, signers: u8) -> bool {
        (self.reviewers() & signers).count_ones() >= self.threshold.into()
    }

    pub fn is_no_wider(self, part: usize, other: Self) -> bool {
        match part {
            TRUST_FILE => (self.reviewers(), self.threshold) == (other.reviewers(), other.threshold),
            NEWLY_WATCHED => self.parts[part] == other.parts[part],
            _ => self.parts[part] & !other.parts[part] == 0,
        }
    }

    /// One bit for each part that differs.
    pub fn changes_from(self, other: Self) -> u8 {
        (0..5).map(|part| u8::from(!self.is_no_wider(part, other) || !other.is_no_wider(part, self)) << part).sum()
    }

    /// This state, with the parts that are set in `parts` taken from `other`.
    pub fn taking(mut self, parts: u8, other: Self) -> Self {
        for part in bits(parts & 0x1f).map(usize::from) {
            self.parts[part] = other.parts[part];
            self.threshold = if part == TRUST_FILE { other.threshold } else { self.threshold };
        }
        self
    }

    pub fn trust_file(self) -> String {
        let start = format!("version = \"trustline.trust/v{}\"\n", 2 - u8::from(self.is_first_version));
        bits(self.reviewers()).fold(format!("{start}threshold = {}\n", self.threshold), |text, number| {
            let member = Member { key: key(number).public_key(), roles: [KeyRole::Reviewer].into() };
            TrustFile::with_member(&text, &format!("k{number}"), Some(&member)).unwrap()
        })
    }

    fn text(self, part: usize) -> String {
        match part {
            TRUST_FILE => self.trust_file(),
            NEWLY_WATCHED => format!("{{\"n\": {}}}", self.parts[part]),
            _ => allowing(&Vec::from_iter(bits(self.parts[part] | 0x80).map(|bit| format!("t{bit}"))).join(" ")),
        }
    }
}

impl Files {
    pub fn tree(&self, git: &git2::Repository) -> Id {
        let mut update = git2::build::TreeUpdateBuilder::new();
        let mut add = |path: &str, text: &str| {
            update.upsert(path, git.blob(text.as_bytes()).unwrap(), git2::FileMode::Blob).unwrap();
        };
        if let Some(model) = self.model {
            (0..5).for_each(|part| add(PARTS[part], &model.text(part)));
            self.records.iter().for_each(|(path, text)| add(path, text));
            if !self.entries.is_empty() {
                add(FIRST_ALLOWLIST, &format!("version = \"trustline.allowlist/v1\"\n{}", self.entries.concat()));
            }
        }
        let empty = git.find_tree(git.treebuilder(None).unwrap().write().unwrap()).unwrap();
        update.create_updated(git, &empty).unwrap()
    }

    pub fn with(&self, model: Model) -> Self {
        Self { model: Some(model), ..self.clone() }
    }
}
