//! Random histories, by a team and by an attacker who can write any commit and holds every key that was removed.
//!
//! The invariant: no part of a protected branch gets wider except to content that its present reviewers approved, and
//! no approval undoes a later one. The [`oracle`] judges by its own record of who signed what, having seen what.
//!
//! `TRUSTLINE_SEEDS=2000` tries more histories than the usual quick sample, and `TRUSTLINE_SEEDS=7..8` tries one.

mod attacker;
mod model;
mod oracle;
mod reviewers;

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use git_trustline::Digest;
use git_trustline::internals::{Branch, Id, Loader, Repo, State, Walker, Width};

use crate::support::Dir;
use model::{Files, Model};
use oracle::Oracle;
use reviewers::Topic;

struct World<'r> {
    seed: u64,
    rng: Rng,
    git: git2::Repository,
    repo: &'r Repo,
    loader: Loader<'r>,
    root: Option<Digest>,
    commits: Vec<(Id, Files)>,
    main: usize,
    /// Approved branches that have not landed.
    topics: Vec<Topic>,
    /// How often the attacker has moved main. An honest branch must land only if that has not happened since.
    disturbances: usize,
    oracle: Oracle,
    last_refusal: String,
    /// How often each kind of thing happened.
    tally: BTreeMap<&'static str, u64>,
}

/// Gives up on any narrowing that drops more than one rule, so that it is not transitive.
fn weak_prover(old: &Arc<State>, new: &Arc<State>) -> Width {
    let rules = |state: &State| {
        state.policies.values().map(|it| it.declared()["rule"].as_array().unwrap().len()).sum::<usize>()
    };
    match Width::between(old, new) {
        Width::NoWider if rules(old) > rules(new) + 1 => Width::Unproven,
        width => width,
    }
}

impl<'r> World<'r> {
    fn walker(&self, pin: Option<Digest>) -> Walker<'r> {
        let walker = Walker::new(self.repo, pin).unwrap();
        if self.seed % 4 == 3 { walker.comparing_with(weak_prover) } else { walker }
    }

    /// The walker of whoever guards main, who in some histories has set no pin.
    fn guard(&self) -> Walker<'r> {
        self.walker(self.root.filter(|_| !self.seed.is_multiple_of(5)))
    }

    fn branch(&self, index: usize) -> Branch {
        Branch { name: format!("commit-{index}"), tip: self.commits[index].0 }
    }

    fn files(&self, index: usize) -> Files {
        self.commits[index].1.clone()
    }

    fn count(&mut self, event: &'static str) {
        *self.tally.entry(event).or_default() += 1;
    }

    /// Dates are random too: nothing may depend on them.
    fn commit(&mut self, files: Files, parents: &[usize]) -> usize {
        let parents: String = parents.iter().map(|parent| format!("parent {}\n", self.commits[*parent].0)).collect();
        let who = format!("T <t@example.invalid> {} +0000", self.rng.u32(..1 << 30));
        let text = format!("tree {}\n{parents}author {who}\ncommitter {who}\n\n", files.tree(&self.git));
        self.commits.push((self.git.odb().unwrap().write(git2::ObjectType::Commit, text.as_bytes()).unwrap(), files));
        self.commits.len() - 1
    }

    fn state(&mut self, model: Model) -> Arc<State> {
        self.loader.tree(Files { model: Some(model), ..Files::default() }.tree(&self.git)).unwrap()
    }

    /// The approvals that have landed at a commit, oldest first, if the commit is trusted from `pin`.
    fn trusted(&self, index: usize, pin: Option<Digest>) -> Option<Vec<Digest>> {
        let (mut walker, tip) = (self.walker(pin), self.commits[index].0);
        let is_trusted = walker.check_merge(None, tip).unwrap().trusted;
        is_trusted.then(|| walker.ledger(Some(tip)).unwrap().after(0).iter().map(|it| it.approval.id()).collect())
    }

    /// Returns whether the gate accepted the push.
    fn push(&mut self, index: usize) -> bool {
        let report = self.guard().check_move(Some(&self.branch(self.main)), self.commits[index].0).unwrap();
        if !report.ok() {
            self.last_refusal = report.findings[0].message.clone();
            return false;
        }
        let model = self.commits[index].1.model;
        match self.trusted(index, self.root) {
            Some(landed) => self.oracle.main_moves_to(model.unwrap(), &landed),
            None => {
                assert!(model == self.commits[self.main].1.model, "accepted, but not trusted from the pin");
                assert!(model != Some(self.oracle.main), "a trusted main became untrusted");
            }
        }
        self.main = index;
        true
    }

    /// Whatever a host shows an auditor, with the first pin or the newest, must be a state that was approved.
    fn present_to_auditor(&mut self, index: usize) {
        let pin = if self.rng.bool() { self.oracle.newest_pin() } else { self.root };
        let landed = self.trusted(index, pin);
        self.count(if landed.is_some() { "forgeries that verify" } else { "forgeries that do not" });
        if let Some(landed) = landed {
            self.oracle.verifies(self.commits[index].1.model.unwrap(), &landed, pin.unwrap());
        }
    }

    fn play(&mut self) {
        self.init();
        for _ in 0..40 {
            match self.rng.u8(..20) {
                0 | 1 => self.push_approved_change(),
                2 => self.push_narrowing(),
                3 => self.revert(),
                4..=7 => self.open_topic(),
                8..=10 => self.land_topic(),
                11 if self.rng.bool() => self.skip_the_gate(),
                _ => {
                    let tip = self.forge();
                    self.present_to_auditor(tip);
                    let accepted = self.push(tip);
                    self.disturbances += usize::from(accepted);
                    self.count(if accepted { "hostile pushes accepted" } else { "hostile pushes refused" });
                }
            }
        }
    }
}

#[test]
fn no_part_widens_without_its_present_reviewers_and_no_approval_undoes_a_later_one() {
    let given = std::env::var("TRUSTLINE_SEEDS").unwrap_or("12".to_owned());
    let (first, end) = given.split_once("..").unwrap_or(("0", &given));
    let seeds = first.parse::<u64>().unwrap()..end.parse().unwrap();
    let mut tally = BTreeMap::new();
    for seed in seeds.clone() {
        println!("seed {seed}");
        let dir = Dir::repository();
        let (repo, git) = (Repo::open(&dir.path).unwrap(), git2::Repository::open(&dir.path).unwrap());
        let (rng, loader) = (Rng::with_seed(seed), Loader::new(&repo));
        let (root, commits, main, topics, disturbances, oracle, last_refusal) = Default::default();
        let mut world = World {
            seed,
            rng,
            git,
            repo: &repo,
            loader,
            root,
            commits,
            main,
            topics,
            disturbances,
            oracle,
            last_refusal,
            tally,
        };
        world.play();
        tally = world.tally;
    }
    println!("{tally:#?}");
    assert!(seeds.count() < 12 || tally.len() == 11, "the histories no longer try everything");
}
