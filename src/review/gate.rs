//! The gate: may this change land on that branch?

use std::sync::Arc;

use foldhash::HashSet;

use crate::canonical::Digest;
use crate::finding::{Cause, Code, Finding};
use crate::git::{Branch, Commit, Id, short};
use crate::problem::{Problem, Result};

use super::step::{Refusal, approve_remedy};
use super::walk::Position;
use super::{State, StateDiff, Walker};

/// The gate's answer, with all that a reviewer needs to see.
pub struct CheckReport {
    /// Errors first.
    pub findings: Vec<Finding>,
    /// What the change would land on, such as `origin/main`.
    pub target: Option<String>,
    /// The commit that was asked about.
    pub tip: Id,
    /// The last trusted commit of the target.
    pub baseline: Option<Id>,
    /// The given pin, or else the root that was taken in its place.
    pub pin: Option<Digest>,
    /// Whether the result is trusted. A change can pass without that, on an untrusted target or before `init`.
    pub trusted: bool,
    /// The state once the change has landed. [`State::outcomes`] has its fixtures' results.
    pub state: Arc<State>,
    /// From the baseline, or the target if it has none, to that state. None if either is invalid.
    pub diff: Option<StateDiff>,
    /// The commits that the target does not have yet, oldest first.
    pub commits: Vec<CheckedCommit>,
}

pub struct CheckedCommit {
    pub id: Id,
    /// None if the state is invalid, or the commit is from before the first trust file.
    pub state: Option<Digest>,
    /// Whether its state differs from that of each parent.
    pub changes_state: bool,
    pub safe: bool,
}

impl CheckReport {
    pub fn ok(&self) -> bool {
        Finding::all_clear(&self.findings)
    }
}

impl Walker<'_> {
    /// Checks `change` merged into `target`, as a pull request would be.
    pub fn check_merge(&mut self, target: Option<&Branch>, change: Id) -> Result<CheckReport> {
        let Some(target) = target else { return self.check_landed(change) };
        if self.repo.contains(target.tip, change)? {
            return self.check_landed(change);
        }
        let merged = self.repo.merge(target.tip, change)?;
        let merge = Commit { id: change, tree: merged.tree, parents: [target.tip, change].into_iter().collect() };
        let mut report = self.gate(Some(target), &merge)?;
        let sides = [self.loader.commit(target.tip)?, self.loader.commit(change)?];
        let in_state =
            |path: &&String| super::layout::place(path).is_some() || sides.iter().any(|s| s.state.named.touches(path));
        let conflicts: Vec<&String> = merged.conflicts.iter().filter(in_state).collect();
        if !conflicts.is_empty() && sides.iter().any(|side| side.state.has_trust_file()) {
            // Whatever else was found is about conflict markers.
            report.findings = Vec::from_iter(conflicts.into_iter().map(|path| {
                let problem = Problem::new(format!("this conflicts with `{}`", target.name)).in_file(path);
                let remedy = format!("merge `{}` into this branch, then {}", target.name, approve_remedy(None));
                Finding::because(Cause::Conflict, problem.remedy(remedy))
            }));
            report.trusted = false;
        }
        Ok(report)
    }

    /// Checks a push that moves a protected ref from `target` to `tip`. With no target, the pin alone decides.
    pub fn check_move(&mut self, target: Option<&Branch>, tip: Id) -> Result<CheckReport> {
        self.gate(target, &self.repo.commit(tip)?)
    }

    /// A commit that is on the branch already is no change to it, yet it must be trusted and safe.
    fn check_landed(&mut self, tip: Id) -> Result<CheckReport> {
        let position = self.walk(Some(tip))?;
        let mut report = self.report(tip, &position, self.repo.commit(tip)?.tree)?;
        if position.at.is_some() {
            report.findings.extend(report.state.hazards());
            report.findings.extend(position.refusal().map(|refusal| refusal.finding()));
        }
        report.trusted = position.trusted().is_some();
        Ok(self.finish(report, &position))
    }

    fn gate(&mut self, target: Option<&Branch>, tip: &Commit) -> Result<CheckReport> {
        let base = self.walk(target.map(|target| target.tip))?;
        let mut from_pin = self.walk(tip.parents.first().copied())?;
        self.advance(&mut from_pin, tip)?;
        let mut report = self.report(tip.id, &base, tip.tree)?;
        report.target = target.map(|target| target.name.clone());
        self.check_new_commits(&Vec::from_iter(target.map(|target| target.tip)), tip.id, &mut report)?;
        if base.at.is_none() && from_pin.at.is_none() {
            return Ok(self.finish(report, &from_pin));
        }
        let snapshot = self.loader.tree(tip.tree)?;
        if report.ok() && !base.at.as_ref().is_some_and(|at| at.state.same_as(&snapshot.state)) {
            // A merge can be unsafe though both sides are safe.
            report.findings.extend(snapshot.state.hazards());
        }
        let same_root = self.pin.is_some() || base.root.is_none() || base.root == from_pin.root;
        let refusal = match target.filter(|_| base.last.is_some()) {
            Some(target) => self.walk_afresh(&base, target.tip, tip)?.refusal(),
            None if same_root => from_pin.refusal(),
            None => Some(Refusal::OtherRoot),
        };
        report.trusted = refusal.is_none() && same_root && from_pin.trusted().is_some();
        let same_baseline = match (base.baseline(), from_pin.baseline()) {
            (Some(before), Some(after)) => before.same_as(after),
            (before, after) => before.is_none() && after.is_none(),
        };
        let innocent = same_root && same_baseline && base.at.as_ref().is_some_and(|at| at.same_as(&snapshot));
        report.findings.extend(match (target, base.fault.as_deref().filter(|_| innocent), refusal) {
            _ if report.trusted => None,
            // With the wrong pin nothing is ever trusted, and that must not look like someone else's slip.
            (Some(target), Some((commit, refusal)), _) if *refusal != Refusal::NotPinned => {
                Some(untrusted_target(target, *commit, refusal))
            }
            (Some(target), _, Some(refusal)) => Some(self.refused(target, tip, &refusal)?),
            (Some(target), _, None) => Some(backwards(target)),
            (None, _, refusal) => refusal.map(|refusal| refusal.finding()),
        });
        Ok(self.finish(report, if base.root.is_some() { &base } else { &from_pin }))
    }

    /// Walks from the target's baseline to `tip`, or takes one step if the target is not on the tip's line.
    fn walk_afresh(&mut self, base: &Position, target: Id, tip: &Commit) -> Result<Position> {
        let mut position = base.afresh();
        let mut line =
            tip.parents.first().map_or(Ok(Vec::new()), |parent| self.repo.line(*parent, |id| id == target))?;
        line.push(tip.clone());
        if line[0].parents.first() == Some(&target) {
            line.iter().try_for_each(|commit| self.advance(&mut position, commit))?;
        } else {
            let snapshot = self.loader.tree(tip.tree)?;
            self.step(&mut position, tip.id, &snapshot);
        }
        Ok(position)
    }

    /// An approval made on a branch that lacks the target's newest state would be refused in its turn.
    fn refused(&mut self, target: &Branch, tip: &Commit, refusal: &Refusal) -> Result<Finding> {
        let mut finding = refusal.finding();
        if !finding.cause.is_some_and(Cause::is_mended_by_approving) {
            return Ok(finding);
        }
        let name = &target.name;
        let default = self.repo.default_branch()?;
        let elsewhere = default.is_some_and(|default| default.tip != target.tip && default.tip != tip.id);
        let approve = approve_remedy(elsewhere.then_some(name));
        let up_to_date = self.left_as_at_merge_base(target.tip, tip.id)?;
        finding.remedy = Some(if up_to_date { approve } else { format!("rebase onto `{name}`, then {approve}") });
        Ok(finding)
    }

    /// Lists the commits that none of `known` has, and blames each unsafe state on the commit that brought it.
    pub(super) fn check_new_commits(&mut self, known: &[Id], tip: Id, report: &mut CheckReport) -> Result<()> {
        let (mut gated, mut blamed) = (HashSet::default(), HashSet::default());
        for commit in self.repo.commits_since(known, tip)? {
            let mut parents = Vec::new();
            for parent in &commit.parents {
                let tree = self.repo.commit(*parent)?.tree;
                if gated.contains(parent) || self.loader.has_trust_file(tree)? {
                    parents.push(self.loader.tree(tree)?);
                }
            }
            let mut checked = CheckedCommit { id: commit.id, state: None, changes_state: false, safe: true };
            if !parents.is_empty() || self.loader.has_trust_file(commit.tree)? {
                gated.insert(commit.id);
                let state = self.loader.tree(commit.tree)?.state.clone();
                checked.state = state.digest();
                checked.changes_state = !parents.iter().any(|parent| parent.state.same_as(&state));
                let hazards = if checked.changes_state { state.hazards() } else { Vec::new() };
                checked.safe = hazards.is_empty() && !blamed.contains(&Arc::as_ptr(&state));
                blamed.extend((!checked.safe).then_some(Arc::as_ptr(&state)));
                blame(hazards, &commit, report);
            }
            report.commits.push(checked);
        }
        Ok(())
    }

    /// A report with no findings yet on `tree`, against the baseline of `base`.
    pub(super) fn report(&mut self, tip: Id, base: &Position, tree: Id) -> Result<CheckReport> {
        let state = self.loader.tree(tree)?.state.clone();
        let old = base.baseline().map(|trusted| &trusted.state).or(base.at.as_ref().map(|at| &at.state));
        let old = old.cloned().unwrap_or_default();
        let diff = old.digest().and(state.digest()).map(|_| StateDiff::between(&old, &state));
        let baseline = base.last.as_ref().map(|(commit, _)| *commit);
        Ok(CheckReport {
            findings: Vec::new(),
            target: None,
            tip,
            baseline,
            pin: self.pin,
            trusted: false,
            state,
            diff,
            commits: Vec::new(),
        })
    }

    fn finish(&self, mut report: CheckReport, rooted: &Position) -> CheckReport {
        if rooted.at.is_none() {
            let problem = Problem::new("there is no trust file yet, so nothing is gated");
            report.findings.push(Finding::new(Code::Ungated, problem.remedy("run `git trustline init`")));
        } else if let (None, Some(root)) = (self.pin, rooted.root) {
            report.pin = Some(root);
            report.findings.push(unpinned(root));
        }
        report.findings.sort_by_key(|finding| finding.severity);
        report
    }
}

/// Adds each hazard once. One that the tip no longer has can only be got rid of by rewriting the commit.
fn blame(hazards: Vec<Finding>, commit: &Commit, report: &mut CheckReport) {
    let upstream = if commit.parents.is_empty() { "--root".to_owned() } else { format!("{}^", short(commit.id)) };
    let (commit, rewrite) = (commit.id, format!("`git rebase -i {upstream}`"));
    let same = |a: &Finding, b: &Finding| (&a.path, &a.message) == (&b.path, &b.message);
    let at_tip = if hazards.is_empty() { Vec::new() } else { report.state.hazards() };
    for mut hazard in hazards {
        if report.findings.iter().any(|finding| same(finding, &hazard)) {
            continue;
        }

        hazard.remedy = Some(match hazard.remedy.take().filter(|_| at_tip.iter().any(|still| same(still, &hazard))) {
            Some(remedy) if commit == report.tip => format!("{remedy}; then `git commit --amend`"),
            Some(remedy) => format!("{remedy}; then fold that into the commit with {rewrite}"),
            None => format!("a later commit mends this, but this one could be checked out: squash them with {rewrite}"),
        });
        report.findings.push(if commit == report.tip { hazard } else { hazard.in_commit(commit) });
    }
}

pub(super) fn unpinned(root: Digest) -> Finding {
    let problem = Problem::new(format!("no pin is set, so the history's own root was taken: {root}"));
    let remedy = format!("confirm that hash with a reviewer, then run `git trustline pin {root}`");
    Finding::new(Code::Unpinned, problem.remedy(remedy))
}

fn untrusted_target(target: &Branch, commit: Id, refusal: &Refusal) -> Finding {
    let Finding { message, remedy, .. } = refusal.finding();
    let message =
        format!("`{}` has been untrusted since {}, not by this change: {message}", target.name, short(commit));
    Finding::new(Code::UntrustedTarget, Problem { remedy, ..Problem::new(message) }).in_commit(commit)
}

fn backwards(target: &Branch) -> Finding {
    let problem = Problem::new(
        "the first parents of this history do not lead here by trusted steps, so `verify` would refuse it",
    );
    let remedy = format!("squash it onto the target: `git reset --soft {}`, then `git commit`", target.name);
    Finding::because(Cause::Backwards, problem.remedy(remedy))
}
