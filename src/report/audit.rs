//! An audit trail as Markdown, HTML or JSON. Nothing is left out to make it shorter.

use std::fmt::Write as _;

use serde::Serialize;

use crate::canonical::Digest;
use crate::finding::Finding;
use crate::git::short;
use crate::review::{AuditTrail, AuditedChange};
use crate::text::{counted, grouped};

use super::entry::Tone;
use super::escape::{html, markdown, page_opening};
use super::log::LogEntry;
use super::secrets::{Quoting, Secrets};
use super::{approvers_text, html as page, markdown as document};

/// It serializes as the JSON output.
#[derive(Serialize)]
pub struct AuditPage {
    version: &'static str,
    range: String,
    pin: Option<Digest>,
    /// The newest commit of the range.
    commit: Option<String>,
    /// How many commits the range has, how many of them are trusted, and how many are attested too.
    commits: usize,
    trusted: usize,
    verified: usize,
    /// Newest first.
    changes: Vec<Change>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Change {
    #[serde(flatten)]
    entry: LogEntry,
    /// For a merge, the commits that made the change, each as `ID by NAME <EMAIL>: SUBJECT`.
    merged: Vec<String>,
    trusted: bool,
    verified: bool,
    attesters: Vec<String>,
    verify_findings: Vec<Finding>,
}

impl AuditPage {
    pub fn new(trail: &AuditTrail, range: &str) -> Self {
        let mut secrets = Secrets::default();
        Self {
            version: "trustline.audit-trail/v1",
            range: range.to_owned(),
            pin: trail.pin,
            commit: trail.commits.last().map(|newest| newest.commit.clone()),
            commits: trail.commits.len(),
            trusted: trail.commits.iter().filter(|commit| commit.state.is_some()).count(),
            verified: trail.commits.iter().filter(|commit| commit.ok).count(),
            changes: trail.changes.iter().rev().map(|change| Change::new(change, &mut secrets)).collect(),
        }
    }

    pub fn markdown(&self) -> String {
        let mut text = format!("# {}\n\n", markdown(&self.title()));
        text.extend(self.introduction().iter().map(|paragraph| format!("{}\n\n", markdown(paragraph))));
        for change in &self.changes {
            let _ = writeln!(
                text,
                "## {} {}\n\n| | |\n|---|---|",
                document::sign(change.tone()),
                markdown(&change.title())
            );
            text.extend(change.facts().iter().map(|(name, fact)| format!("| {name} | {} |\n", markdown(fact))));
            text += &format!("\n{}", change.entry.report.changes_markdown());
        }
        text
    }

    pub fn html(&self) -> String {
        let mut text = page_opening(&self.title()) + &format!("<h1>{}</h1>\n", html(&self.title()));
        text.extend(self.introduction().iter().map(|paragraph| format!("<p>{}</p>\n", html(paragraph))));
        for change in &self.changes {
            let (tone, title) = (page::class(change.tone()), change.title());
            let _ = writeln!(text, "<h2 class=\"{tone}\">{}</h2>\n<table class=\"stack entries panel\">", html(&title));
            let row = |(name, fact): &(&str, String)| {
                format!("<tr><td class=\"muted\">{name}<td class=\"wide\">{}\n", html(fact))
            };
            text.extend(change.facts().iter().map(row));
            text += &format!("</table>\n{}", change.entry.report.changes_html());
        }
        text + "</html>\n"
    }

    fn title(&self) -> String {
        format!("Changes to what agents may do: {}", self.range)
    }

    fn introduction(&self) -> [String; 2] {
        let (commits, changes) = (counted(self.commits, "commit"), counted(self.changes.len(), "change"));
        let [trusted, verified] = [self.trusted, self.verified].map(|count| grouped(count as u64));
        let (newest, pin) = (self.commit.as_deref().unwrap_or_default(), self.pin.map(|pin| pin.to_string()));
        [
            format!("{changes} in {commits}, newest first. Trusted commits: {trusted}. Attested too: {verified}."),
            format!(
                "Checked as far as commit {newest}, from the pin {}. Approvers and their reasons are signed. \
                 Authors and dates are what the commits claim.",
                pin.unwrap_or_default()
            ),
        ]
    }
}

impl Change {
    fn new(change: &AuditedChange, secrets: &mut Secrets) -> Self {
        let merged = change.merged.iter().map(|(id, written)| {
            let subject = secrets.prose(&written.subject, Quoting::OurOwn);
            format!("{} by {} <{}>: {subject}", short(*id), written.author, written.email)
        });
        let merged = merged.collect();
        let hidden = |it: &Finding| Finding { message: secrets.prose(&it.message, Quoting::OurOwn), ..it.clone() };
        Self {
            verify_findings: change.findings.iter().map(hidden).collect(),
            entry: LogEntry::new(&change.logged, None, secrets),
            merged,
            trusted: change.verified.state.is_some(),
            verified: change.verified.ok,
            attesters: change.verified.attesters.clone(),
        }
    }

    fn title(&self) -> String {
        format!("{:.10} {}", self.entry.commit, self.entry.subject)
    }

    fn tone(&self) -> Tone {
        match (self.verified, self.trusted || !self.entry.approvals.is_empty()) {
            (true, _) => Tone::Good,
            (false, true) => Tone::Warn,
            (false, false) => Tone::Bad,
        }
    }

    /// Plain text, not yet escaped.
    fn facts(&self) -> Vec<(&'static str, String)> {
        let entry = &self.entry;
        let mut facts = vec![("Made by", format!("{} <{}>, {}", entry.author, entry.email, entry.time))];
        facts.extend(self.merged.iter().map(|merged| ("Merges", merged.clone())));
        facts.push(("Verdict", entry.report.verdict().to_string()));
        for approval in &entry.approvals {
            let later = Some(&approval.landed_in).filter(|commit| **commit != entry.commit);
            let later = later.map(|commit| format!(", in {commit:.10}")).unwrap_or_default();
            facts.push(("Approved by", approvers_text(&approval.approvers) + &later));
        }
        if entry.approvals.is_empty() {
            facts.push((
                "Approved by",
                if self.trusted { "nobody, and it needed no approval" } else { "nobody" }.to_owned(),
            ));
        }
        let verifies = match (self.verified, self.trusted) {
            (true, _) => format!("yes, attested by {}", self.attesters.join(", ")),
            (false, true) => "no: it is trusted, but no attestation holds".to_owned(),
            (false, false) => "no: it is not trusted".to_owned(),
        };
        facts.push(("Verifies", verifies));
        let findings = self.verify_findings.iter().chain(&entry.report.findings);
        facts.extend(findings.map(|it| (it.code.name(), it.message.clone())));
        facts
    }
}
