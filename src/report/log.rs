//! The commits that changed a decision, for a terminal and as JSON.

use std::fmt::Write as _;

use chrono::{DateTime, SecondsFormat};
use serde::Serialize;

use crate::canonical::Digest;
use crate::diff::Verdict;
use crate::finding::{Code, Finding};
use crate::git::short;
use crate::review::{ApprovalSummary, Focus, Logged};
use crate::text::inert;

use super::entry::Tone;
use super::secrets::{Quoting, Secrets};
use super::terminal::{self, BOLD, painted};
use super::topic::Topic;
use super::{Differences, Heading, Report, closing};

/// One commit. It serializes as an element of the JSON output's `commits`.
#[derive(Serialize)]
pub struct LogEntry {
    pub(super) commit: String,
    #[serde(skip)]
    short: String,
    pub(super) author: String,
    pub(super) email: String,
    pub(super) time: String,
    pub(super) subject: String,
    /// None if the state is invalid.
    digest: Option<Digest>,
    pub(super) approvals: Vec<ApprovalSummary>,
    #[serde(flatten)]
    pub(super) report: Report,
}

impl LogEntry {
    /// All entries of one log share `secrets`, so that a number means the same in each.
    pub fn new(logged: &Logged, focus: Option<&Focus>, secrets: &mut Secrets) -> Self {
        let mut differences = logged.diff.as_ref().map_or_else(Differences::unknown, Differences::of);
        differences.capabilities.retain(|change| match focus {
            Some(Focus::Capability(capability)) => change.capability == *capability,
            _ => focus.is_none(),
        });
        let findings = logged.state.problems.iter().map(|problem| Finding::new(Code::InvalidFile, problem.clone()));
        let report = Report::new("trustline.diff/v1", findings.collect(), Heading::default());
        let written = &logged.authorship;
        let time = DateTime::from_timestamp(written.time, 0).unwrap_or_default();
        Self {
            commit: logged.commit.to_string(),
            short: short(logged.commit),
            author: written.author.clone(),
            email: written.email.clone(),
            time: time.to_rfc3339_opts(SecondsFormat::Secs, true),
            subject: secrets.prose(&written.subject, Quoting::OurOwn),
            digest: logged.state.digest(),
            approvals: logged.approvals.clone(),
            report: Report { differences: Some(differences), ..report }.without_secrets(secrets),
        }
    }

    /// One line for each rule or setting: the commit, its day and its author, and what changed.
    pub fn lines(&self) -> String {
        let day = self.time.split('T').next().unwrap_or_default();
        let who = format!("{BOLD}{}{BOLD:#} {day} {}", self.short, inert(&self.author));
        let mut told = foldhash::HashSet::default();
        let entries = self.report.entries_by_severity().into_iter();
        let entries = entries.filter(|entry| !matches!(entry.topic, Topic::Finding(code) if code != Code::InvalidFile));
        let lines = entries.filter(|entry| told.insert((entry.message.clone(), entry.place()))).map(|entry| {
            let place = entry.place().map(|place| format!(" ({})", inert(&place))).unwrap_or_default();
            format!("{who}: {}{place}\n", painted(entry.tone, &entry.message))
        });
        lines.collect()
    }

    /// A heading, and beneath it the changes as `diff` shows them or, if `brief`, how many there are.
    pub fn text(&self, brief: bool) -> String {
        let verdict = self.report.verdict();
        let digest =
            self.digest.map_or_else(|| "invalid state".to_owned(), |digest| format!("state {}", digest.short()));
        let mut text = format!(
            "{BOLD}{}{BOLD:#} {} {}\n",
            self.short,
            painted(Tone::of(verdict), &format!("{:10}", verdict.to_string())),
            inert(&self.subject),
        );
        let day = self.time.split('T').next().unwrap_or_default();
        let _ = writeln!(text, "{:10} {}", "", painted(Tone::Muted, &format!("{day}, {}, {digest}", self.author)));
        for approval in &self.approvals {
            let _ = writeln!(text, "{:10} approved by {}", "", inert(&super::approvers_text(&approval.approvers)));
        }
        let body = match self.report.differences.as_ref().filter(|_| self.digest.is_some()) {
            Some(differences) if brief => return format!("{text}{:10} {}\n", "", closing::summary(differences)),
            Some(_) => self.report.files_text(),
            None => terminal::findings(&self.report.finding_entries()) + "\n",
        };
        text.push('\n');
        text.extend(body.lines().map(|line| if line.is_empty() { "\n".to_owned() } else { format!("    {line}\n") }));
        text
    }
}

impl Differences {
    /// Of a state with an invalid file nothing can be said.
    fn unknown() -> Self {
        Self {
            verdict: Verdict::Unproven,
            needs_approval: true,
            capabilities: Vec::new(),
            policies: Vec::new(),
            other_changes: Vec::new(),
        }
    }
}
