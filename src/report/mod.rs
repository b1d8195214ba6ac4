//! Findings and simulations, for people and for programs.
//!
//! What `diff`, `check` and `lint` found is put into words once, as a [`Report`] of entries, which then loses its
//! [`secrets`]. Each output format only lays the entries out, and escapes them in its own way.

mod annotations;
pub mod audit;
mod changes;
mod closing;
mod entry;
pub mod escape;
mod fix;
mod fold;
mod html;
mod lead;
pub mod log;
mod markdown;
mod sarif;
mod secrets;
mod section;
mod settings;
pub mod simulation;
mod status;
mod terminal;
mod text_diff;
mod topic;
mod values;

use serde::Serialize;

use crate::canonical::Digest;
use crate::diff::Verdict;
use crate::finding::{Code, Finding, Severity};
use crate::fixtures::{Outcome, Status};
use crate::git::short;
use crate::problem::Error;
use crate::review::{Approver, CheckReport, StateDiff};

use entry::{ReportItem, Tone};
use section::Section;

pub use closing::Gate;
pub use fix::FixReport;
pub use markdown::{COMMENT_BYTES, SUMMARY_BYTES};
pub use secrets::Secrets;

/// One set of findings. It serializes as the JSON output.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    version: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    ok: Option<bool>,
    #[serde(flatten)]
    differences: Option<Differences>,
    #[serde(flatten)]
    overview: Option<status::Overview>,
    findings: Vec<Finding>,
    #[serde(flatten)]
    checked: Option<Checked>,
    #[serde(skip)]
    outcomes: Vec<Outcome>,
    #[serde(skip)]
    heading: Heading,
}

/// What a reader sees first on a page, and last in a terminal.
#[derive(Default)]
struct Heading {
    tone: Tone,
    title: String,
    /// What was looked at.
    subject: String,
    summary: String,
    /// What happens next.
    next: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Differences {
    verdict: Verdict,
    needs_approval: bool,
    capabilities: Vec<lead::CapabilityChange>,
    policies: Vec<Section>,
    /// The policies' own settings first.
    other_changes: Vec<ReportItem>,
}

#[derive(Serialize)]
struct Checked {
    trusted: bool,
    target: Option<String>,
    commit: String,
    baseline: Option<String>,
    pin: Option<Digest>,
    state: Option<Digest>,
    fixtures: Tally,
    commits: Vec<CommitRow>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CommitRow {
    commit: String,
    #[serde(skip)]
    short: String,
    state: Option<Digest>,
    changes_state: bool,
    safe: bool,
}

/// How cases and guards came out.
#[derive(Clone, Copy, Default, Serialize)]
struct Tally {
    passed: usize,
    #[serde(skip_serializing_if = "is_zero")]
    unknown: usize,
    accepted: usize,
    failed: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Report {
    /// What differs between two states, and what `gate` would say to it. `subject` names the two.
    pub fn of_diff(diff: &StateDiff, subject: &str, gate: Gate<'_>) -> Self {
        let differences = Differences::of(diff);
        let tested = matches!(gate, Gate::Guarding { .. }) && !diff.old.same_as(&diff.new);
        let faults = || [diff.new.hazards_beyond(Some(&diff.old)), diff.new.failing_guards(Some(&diff.old))].concat();
        let hazards = if tested { faults() } else { Vec::new() };
        let heading = closing::of_diff(diff, &differences, subject, gate, &hazards);
        let outcomes = if tested { diff.new.outcomes() } else { Vec::new() };
        Self { differences: Some(differences), outcomes, ..Self::new("trustline.diff/v1", hazards, heading) }.finished()
    }

    /// The gate's answer.
    pub fn of_check(check: &CheckReport) -> Self {
        let differences = check.diff.as_ref().map(Differences::of);
        let outcomes = check.state.outcomes();
        // The gate does not look at a state that the change leaves alone, and what fails there is old.
        let told = foldhash::HashSet::from_iter(check.findings.iter().map(|finding| (&finding.path, &finding.message)));
        let old = outcomes.iter().filter(|it| it.status == Status::Failed).filter_map(Outcome::as_old_failure);
        let old =
            Vec::from_iter(old.filter(|finding| check.ok() && !told.contains(&(&finding.path, &finding.message))));
        let mut findings = [check.findings.clone(), old, check.state.fixture_warnings()].concat();
        findings.sort_by_key(|finding| finding.severity);
        let mut report = Self::new("trustline.check/v1", findings, Heading::default());
        report.heading = closing::of_check(check, differences.as_ref(), &report.findings);
        let checked = Some(Checked::of(check));
        Self { ok: Some(check.ok()), differences, checked, outcomes, ..report }.finished()
    }

    /// What `lint` found in this many files.
    pub fn of_lint(findings: Vec<Finding>, files: usize) -> Self {
        let heading = closing::of_lint(&findings, files);
        Self::new("trustline.lint/v1", findings, heading).finished()
    }

    /// Why there is no answer.
    pub fn of_error(error: &Error) -> Self {
        let findings = error.problems().iter().map(|problem| Finding::new(Code::Unanswered, problem.clone()));
        let heading =
            Heading { tone: Tone::Bad, title: "The change could not be checked".to_owned(), ..Heading::default() };
        Self { ok: Some(false), ..Self::new("trustline.check/v1", findings.collect(), heading) }.finished()
    }

    fn new(version: &'static str, findings: Vec<Finding>, heading: Heading) -> Self {
        let (ok, differences, overview, checked, outcomes) = Default::default();
        Self { version, ok, differences, overview, findings, checked, outcomes, heading }
    }

    /// The last step in making a report that stands by itself.
    fn finished(self) -> Self {
        self.without_secrets(&mut Secrets::default())
    }

    /// Unproven where a file is invalid, so that nothing could be compared.
    pub fn verdict(&self) -> Verdict {
        self.differences.as_ref().map_or(Verdict::Unproven, |differences| differences.verdict)
    }

    /// Whether there is anything to tell a reviewer.
    pub fn has_news(&self) -> bool {
        self.ok == Some(false) || self.groups().iter().any(|group| !group.entries.is_empty())
    }

    /// The changes, file by file, with those first that a reviewer must read.
    fn groups(&self) -> Vec<section::Group<'_>> {
        self.differences.as_ref().map(Differences::groups).unwrap_or_default()
    }

    /// The same for a person, who reads each warning once.
    fn folded_groups(&self) -> Vec<section::Group<'_>> {
        self.groups()
            .into_iter()
            .map(|group| section::Group { entries: fold::warnings(group.entries), ..group })
            .collect()
    }

    /// How many findings a page shows unfolded. The change that caused them has to stay in sight.
    fn open_findings(&self) -> usize {
        if self.differences.is_some() { 3 } else { 40 }
    }

    /// The findings, in the shape that changes have.
    fn finding_entries(&self) -> Vec<ReportItem> {
        let failed = self.outcomes.iter().filter(|outcome| outcome.status == Status::Failed);
        let rules: foldhash::HashMap<_, _> = failed
            .filter_map(|outcome| Some(((&*outcome.path, outcome.line), (&outcome.policy, outcome.policy_line?))))
            .collect();
        let entries = self.findings.iter().map(|finding| {
            let rule = finding.path.as_deref().zip(finding.line).and_then(|place| rules.get(&place));
            let rule = rule.filter(|_| finding.commit.is_none() && finding.severity == Severity::Error);
            ReportItem { blamed: rule.map(|(path, line)| ((*path).clone(), *line)), ..ReportItem::of_finding(finding) }
        });
        entries.collect()
    }

    /// The same for a format that shows the heading, without the help that it gives already.
    fn findings_under_heading(&self) -> Vec<ReportItem> {
        let mut entries = self.finding_entries();
        for entry in &mut entries {
            entry.remarks.retain(|remark| remark.kind.is_code() || !self.heading.next.contains(&remark.text));
        }
        entries
    }
}

/// Findings for a terminal, one after the other.
pub fn findings_text(findings: &[Finding]) -> String {
    terminal::findings(&Report::new("", findings.to_vec(), Heading::default()).finished().finding_entries())
}

/// The changes for a terminal, and a line that counts them. The caller says what happens next.
pub fn changes_text(diff: &StateDiff) -> String {
    let differences = Differences::of(diff);
    let heading = Heading { summary: closing::summary(&differences), ..Heading::default() };
    Report { differences: Some(differences), ..Report::new("", Vec::new(), heading) }.finished().text()
}

/// `alice ("for the docs") and bob`. No reason can close its quotes and add a name. Not yet safe to print.
pub fn approvers_text(approvers: &[Approver]) -> String {
    let described = approvers.iter().map(|Approver { name, reason, .. }| match reason.trim() {
        "" => name.clone(),
        reason => format!("{name} (\"{}\")", reason.replace('"', "'")),
    });
    Vec::from_iter(described).join(" and ")
}

impl Checked {
    fn of(check: &CheckReport) -> Self {
        let commits = check.commits.iter().map(|commit| CommitRow {
            commit: commit.id.to_string(),
            short: short(commit.id),
            state: commit.state,
            changes_state: commit.changes_state,
            safe: commit.safe,
        });
        Self {
            trusted: check.trusted,
            target: check.target.clone(),
            commit: check.tip.to_string(),
            baseline: check.baseline.map(|commit| commit.to_string()),
            pin: check.pin,
            state: check.state.digest(),
            fixtures: Tally::of(&check.state.outcomes()),
            commits: commits.collect(),
        }
    }
}

impl CommitRow {
    fn remark(&self) -> (Tone, &'static str) {
        match (self.safe, self.changes_state) {
            (false, _) => (Tone::Bad, "unsafe"),
            (true, true) => (Tone::Warn, "changes the state"),
            (true, false) => (Tone::Muted, "no change"),
        }
    }
}

impl Tally {
    fn of<'a>(outcomes: impl IntoIterator<Item = &'a Outcome>) -> Self {
        let mut tally = Self::default();
        for outcome in outcomes {
            *match outcome.status {
                Status::Passed => &mut tally.passed,
                Status::Unknown => &mut tally.unknown,
                Status::Accepted => &mut tally.accepted,
                Status::Failed => &mut tally.failed,
            } += 1;
        }
        tally
    }

    /// `2 failed, 118 passed`; empty if there are no fixtures.
    fn words(self) -> String {
        let parts = [
            (self.failed, "failed"),
            (self.accepted, "failed but accepted"),
            (self.unknown, "unknown"),
            (self.passed, "passed"),
        ];
        let parts = parts.iter().filter(|(count, _)| *count > 0);
        Vec::from_iter(parts.map(|(count, word)| format!("{} {word}", crate::text::grouped(*count as u64)))).join(", ")
    }
}
