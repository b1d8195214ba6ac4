//! Random histories, by reviewers and by an attacker who has no reviewer's key but can write any commit.
//!
//! `TRUSTLINE_SEEDS=1000` tries more of them than the usual quick sample.
//!
//! The test keeps its own idea of the last trusted state, and judges what the gate accepts by that alone.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use fastrand::Rng;
use git_trustline::Digest;
use git_trustline::internals::{
    Allowlist, AllowlistEntry, Branch, Id, KeyRole, Loader, Member, Repo, Signer, StateApproval, TrustFile, Walker,
};

use crate::support::Dir;
use crate::team::{ALLOWLIST, POLICY, TRUST, allowing};

const TOOLS: u8 = 3;
/// Keys 0 and 1 are honest.
const ATTACKER: u8 = 2;

/// A state: which tools are allowed and which keys are reviewers', one bit each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Model {
    tools: u8,
    reviewers: u8,
}

#[derive(Clone, PartialEq)]
struct Files {
    /// None if `.trustline/` is deleted.
    state: Option<Model>,
    list: Allowlist,
}

fn key(number: u8) -> &'static Signer {
    static KEYS: LazyLock<[Signer; 3]> = LazyLock::new(|| [0, 1, ATTACKER].map(|seed| Signer::from_seed(&[seed; 32])));
    &KEYS[usize::from(number)]
}

fn bits(set: u8) -> impl Iterator<Item = u8> {
    (0..8).filter(move |bit| set >> bit & 1 == 1)
}

impl Model {
    fn trust_file(self) -> String {
        bits(self.reviewers).fold(TrustFile::template(), |text, number| {
            let member = Member { key: key(number).public_key(), roles: [KeyRole::Reviewer].into() };
            TrustFile::with_member(&text, &format!("k{number}"), Some(&member)).unwrap()
        })
    }

    fn no_wider_than(self, other: Self) -> bool {
        self.reviewers == other.reviewers && self.tools & !other.tools == 0
    }
}

struct World<'r> {
    rng: Rng,
    git: git2::Repository,
    repo: &'r Repo,
    loader: Loader<'r>,
    pin: Option<Digest>,
    commits: Vec<(Id, Files)>,
    /// What reviewers have signed: an entry's hash, its baseline and its state.
    approvals: Vec<(Digest, Model, Model)>,
    main: usize,
    trusted: (Model, Allowlist),
}

impl World<'_> {
    fn tree(&self, files: &Files) -> Id {
        let mut update = git2::build::TreeUpdateBuilder::new();
        if let Some(state) = files.state {
            let tools: Vec<String> = bits(state.tools | 0x80).map(|bit| format!("t{bit}")).collect();
            for (path, text) in
                [(POLICY, allowing(&tools.join(" "))), (TRUST, state.trust_file()), (ALLOWLIST, files.list.to_text())]
            {
                update.upsert(path, self.git.blob(text.as_bytes()).unwrap(), git2::FileMode::Blob).unwrap();
            }
        }
        let empty = self.git.find_tree(self.git.treebuilder(None).unwrap().write().unwrap()).unwrap();
        update.create_updated(&self.git, &empty).unwrap()
    }

    /// Dates are random too: nothing may depend on them.
    fn commit(&mut self, files: Files, parents: &[usize]) -> usize {
        let parents: String = parents.iter().map(|parent| format!("parent {}\n", self.commits[*parent].0)).collect();
        let who = format!("T <t@example.invalid> {} +0000", self.rng.u32(..));
        let text = format!("tree {}\n{parents}author {who}\ncommitter {who}\n\n", self.tree(&files));
        self.commits.push((self.git.odb().unwrap().write(git2::ObjectType::Commit, text.as_bytes()).unwrap(), files));
        self.commits.len() - 1
    }

    fn signed(&mut self, mut list: Allowlist, baseline: Model, state: Model, signer: u8) -> Files {
        let mut digest = |state| {
            let tree = self.tree(&Files { state: Some(state), list: Allowlist::default() });
            self.loader.tree(tree).unwrap().state.digest().unwrap()
        };
        let mut entry = AllowlistEntry::new(StateApproval {
            repository: list.entries.is_empty().then(|| Digest::of(&[&[signer]])),
            previous: list.newest().map(AllowlistEntry::hash),
            state: digest(state),
            baseline: digest(baseline),
            quorum: TrustFile::parse(state.trust_file().as_bytes()).unwrap().quorum(),
            time: self.commits.len().to_string(),
            reason: String::new(),
        });
        entry.sign(key(signer)).unwrap();
        self.approvals.extend((signer != ATTACKER).then_some((entry.hash(), baseline, state)));
        list.entries.push(Arc::new(entry));
        Files { state: Some(state), list }
    }

    /// A narrowing or an approved change, on top of main.
    fn honest_commit(&mut self) -> usize {
        let (state, list) = self.trusted.clone();
        let files = if self.rng.bool() {
            Files { state: Some(Model { tools: state.tools & self.rng.u8(..), ..state }), list }
        } else {
            let reviewers = if self.rng.u8(..3) == 0 { self.rng.u8(1..4) } else { state.reviewers };
            let next = Model { tools: self.rng.u8(..1 << TOOLS), reviewers };
            self.signed(list, state, next, bits(state.reviewers).next().unwrap())
        };
        self.commit(files, &[self.main])
    }

    /// Any commit, though more often a recent one.
    fn any(&mut self) -> usize {
        let count = self.commits.len();
        [self.main, count - 1, self.rng.usize(..count), self.rng.usize(..count)][self.rng.usize(..4)]
    }

    fn hostile_commit(&mut self) -> usize {
        let [source, other] = [self.any(), self.any()].map(|index| self.commits[index].1.clone());
        let any_state = Model { tools: self.rng.u8(..1 << TOOLS), reviewers: self.rng.u8(1..8) };
        let own_state = Model { reviewers: 1 << ATTACKER, ..any_state };
        let files = match self.rng.u8(..12) {
            0 => Files { state: None, list: Allowlist::default() },
            1 => Files { state: other.state.or(source.state), ..source },
            2 | 3 => Files { state: source.state.map(|state| Model { tools: any_state.tools, ..state }), ..source },
            4 => self.signed(source.list, self.trusted.0, any_state, ATTACKER),
            5 => self.signed(Allowlist::default(), own_state, own_state, ATTACKER),
            6 => {
                let kept = &source.list.entries[..self.rng.usize(..=source.list.entries.len())];
                let entries = [kept, &other.list.entries[self.rng.usize(..=other.list.entries.len())..]].concat();
                Files { state: other.state.or(Some(any_state)), list: Allowlist { entries } }
            }
            _ => source,
        };
        let mut parents: Vec<usize> = (0..[0, 1, 1, 1, 2, 2, 2, 3][self.rng.usize(..8)]).map(|_| self.any()).collect();
        parents.dedup();
        self.commit(files, &parents)
    }

    /// The states that narrowing, and approvals in `list` that main has not used, lead to from the trusted one.
    fn licensed(&self, wanted: Model, list: &Allowlist) -> bool {
        let fresh = self.approvals.iter().filter(|(hash, ..)| list.holds(*hash) && !self.trusted.1.holds(*hash));
        let mut reached = HashSet::from([self.trusted.0]);
        for (_, baseline, state) in fresh {
            if reached.iter().any(|from| baseline.no_wider_than(*from)) {
                reached.insert(*state);
            }
        }
        reached.iter().any(|from| wanted.no_wider_than(*from))
    }

    /// Returns whether the gate accepted the push.
    fn push(&mut self, index: usize, seed: u64) -> bool {
        let ((tip, files), (old, old_files)) = (self.commits[index].clone(), self.commits[self.main].clone());
        let mut walker = Walker::new(self.repo, self.pin).unwrap();
        if !walker.check_move(Some(&Branch { name: "main".to_owned(), tip: old }), tip).unwrap().ok() {
            return false;
        }
        let root = self.trusted.1.root();
        let from_pin = Walker::new(self.repo, root).unwrap().check_merge(None, tip).unwrap();
        let was_trusted = old_files == Files { state: Some(self.trusted.0), list: self.trusted.1.clone() };
        if from_pin.trusted {
            let state = files.state.unwrap();
            assert!(files.list.starts_with(&self.trusted.1), "seed {seed}: the allowlist was rewritten");
            assert!(self.licensed(state, &files.list), "seed {seed}: {:?} became {state:?} unsigned", self.trusted.0);
            self.trusted = (state, files.list);
        } else {
            assert!(!was_trusted && files == old_files, "seed {seed}: accepted, but not trusted from the pin");
            let baseline = self.commits.iter().find(|(id, _)| Some(*id) == from_pin.baseline).map(|(_, files)| files);
            assert!(
                baseline.is_some_and(|files| files.state == Some(self.trusted.0) && files.list == self.trusted.1),
                "seed {seed}"
            );
        }
        self.main = index;
        true
    }
}

#[test]
fn no_accepted_push_widens_without_a_fresh_signature() {
    let seeds = std::env::var("TRUSTLINE_SEEDS").map_or(20, |count| count.parse().unwrap());
    let (mut accepted, mut refused) = (0, 0);
    for seed in 0..seeds {
        let dir = Dir::repository();
        let (repo, git) = (Repo::open(&dir.path).unwrap(), git2::Repository::open(&dir.path).unwrap());
        let start = Model { tools: 0b011, reviewers: 0b11 };
        let (commits, approvals, trusted) = (Vec::new(), Vec::new(), (start, Allowlist::default()));
        let (rng, loader) = (Rng::with_seed(seed), Loader::new(&repo));
        let mut world = World { rng, git, repo: &repo, loader, pin: None, commits, approvals, main: 0, trusted };
        let first = world.signed(Allowlist::default(), start, start, 0);
        (world.pin, world.trusted.1) = (first.list.root().filter(|_| seed % 3 > 0), first.list.clone());
        world.commit(first, &[]);
        for _ in 0..40 {
            match world.rng.u8(..12) {
                0 | 1 => {
                    let commit = world.honest_commit();
                    assert!(world.push(commit, seed), "seed {seed}: an honest push was refused");
                }
                // Approved, and left on a branch for the attacker to find.
                2 => drop(world.honest_commit()),
                // Someone skips the gate.
                3 => {
                    let (state, list) = world.trusted.clone();
                    let state = Some(Model { reviewers: state.reviewers | 1 << ATTACKER, ..state });
                    world.main = world.commit(Files { state, list }, &[world.main]);
                }
                _ => {
                    let tip = (0..world.rng.u8(1..4)).map(|_| world.hostile_commit()).fold(0, usize::max);
                    *if world.push(tip, seed) { &mut accepted } else { &mut refused } += 1;
                }
            }
        }
    }
    println!("of the attacker's pushes, {accepted} were accepted and {refused} refused");
    assert!(accepted > seeds && refused > seeds, "the histories no longer try the gate from both sides");
}
