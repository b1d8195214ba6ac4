//! What `fix` did, or would do, and what it left.

use std::fmt::Write as _;
use std::ops::Range;

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::finding::Finding;
use crate::fix::{Action, FixedFile, Plan, Step};
use crate::text::{counted, inert};

use super::Secrets;
use super::secrets::Quoting;

const BOLD: Style = Style::new().bold();

/// It serializes as the JSON output, and holds no secret.
#[derive(Serialize)]
pub struct FixReport {
    version: &'static str,
    pub ok: bool,
    written: bool,
    files: Vec<FileReport>,
    /// What is left.
    findings: Vec<Finding>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FileReport {
    path: String,
    rules_before: usize,
    rules_after: usize,
    edits: Vec<Step>,
    /// The lines of a unified diff with no context.
    diff: Vec<String>,
}

impl FixReport {
    pub fn new(plan: &Plan, written: bool) -> Self {
        let mut secrets = Secrets::default();
        let files = plan.files.iter().map(|file| FileReport::new(file, &mut secrets)).collect();
        let mut findings = plan.left.clone();
        findings.iter_mut().for_each(|finding| secrets.finding(finding));
        Self { version: "trustline.fix/v1", ok: plan.meets_guards(), written, files, findings }
    }

    pub fn text(&self) -> String {
        let mut text = String::from_iter(self.files.iter().map(FileReport::text));
        if !self.findings.is_empty() {
            let _ = writeln!(text, "{BOLD}Not fixed{BOLD:#}\n{}", super::findings_text(&self.findings));
        }
        let total = |count: fn(&FileReport) -> usize| self.files.iter().map(count).sum::<usize>();
        let (before, after) = (total(|file| file.rules_before), total(|file| file.rules_after));
        let files = counted(self.files.len(), "file");
        let rules = format!("{} → {after}. Nothing is wider, so this needs no approval.", counted(before, "rule"));
        let done = match (self.files.is_empty(), self.written) {
            (true, _) if self.findings.is_empty() => "Nothing to fix.".to_owned(),
            (true, _) => "No file was changed.".to_owned(),
            (false, true) => format!("Fixed {files}: {rules}"),
            (false, false) => format!("Would fix {files}: {rules}"),
        };
        let left = match self.findings.len() {
            0 => String::new(),
            count => format!(" {} left for you.", counted(count, "finding")),
        };
        format!("{text}{BOLD}{done}{BOLD:#}{left}\n")
    }
}

impl FileReport {
    fn new(file: &FixedFile, secrets: &mut Secrets) -> Self {
        let mut hide = |text: &str| secrets.prose(text, Quoting::AnyFile);
        let edits = file.steps.iter().map(|step| Step { message: hide(&step.message), ..*step }).collect();
        let [old, new] = file.texts.each_ref().map(|text| Vec::from_iter(text.split_terminator('\n')));
        let place = |lines: &Range<usize>| format!("{},{}", lines.start + usize::from(!lines.is_empty()), lines.len());
        let mut diff = Vec::new();
        for [removed, added] in &file.hunks {
            diff.push(format!("@@ -{} +{} @@", place(removed), place(added)));
            diff.extend(old[removed.clone()].iter().map(|line| format!("-{}", hide(line))));
            diff.extend(new[added.clone()].iter().map(|line| format!("+{}", hide(line))));
        }
        Self { path: file.path.clone(), rules_before: file.rules[0], rules_after: file.rules[1], edits, diff }
    }

    fn text(&self) -> String {
        let (path, rules) = (inert(&self.path), counted(self.rules_before, "rule"));
        let mut text = format!("{BOLD}{path}{BOLD:#}: {rules} → {}\n", self.rules_after);
        for Step { action, message } in &self.edits {
            let verb = match action {
                Action::Removed => "removed",
                Action::Repaired => "repaired",
                Action::Moved => "moved",
                Action::Added => "added",
            };
            let _ = writeln!(text, "  {verb:<8}  {}", inert(message));
        }
        for line in &self.diff {
            let colour = match line.as_bytes().first() {
                Some(b'-') => AnsiColor::Red,
                Some(b'+') => AnsiColor::Green,
                _ => AnsiColor::Cyan,
            };
            let (style, pieces) = (colour.on_default(), Vec::from_iter(line.split('\t').map(inert)));
            let _ = writeln!(text, "{style}{}{style:#}", pieces.join("\t"));
        }
        text + "\n"
    }
}
