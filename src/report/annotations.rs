//! A report as the workflow commands that GitHub turns into annotations.

use std::borrow::Cow;
use std::fmt::Write as _;

use crate::finding::Code;
use crate::finding::Severity;
use crate::text::{counted, inert};

use super::Report;
use super::entry::ReportItem;

/// GitHub shows this many of each level for one step, and drops the rest silently.
const MOST_OF_A_LEVEL: usize = 10;
/// GitHub cuts a message off at 4,096 characters.
const LONGEST_MESSAGE: usize = 4_000;

impl Report {
    /// One line for each annotation.
    pub fn annotations(&self) -> String {
        let mut entries = self.entries_by_severity();
        // They are in files that the change did not touch, and would be there in every pull request.
        entries.retain(|entry| !entry.topic.is(Code::Accepted));
        let mut text = String::new();
        for of_level in entries.chunk_by(|a, b| a.severity() == b.severity()) {
            let level = match of_level[0].severity() {
                Severity::Error => "error",
                Severity::Warning => "warning",
                Severity::Notice => "notice",
            };
            let shown = if of_level.len() > MOST_OF_A_LEVEL { MOST_OF_A_LEVEL - 1 } else { of_level.len() };
            text.extend(of_level[..shown].iter().map(|entry| annotation(level, entry)));
            if shown < of_level.len() {
                let rest = counted(of_level.len() - shown, &format!("more {level}"));
                let _ = writeln!(text, "::{level} title=git trustline::{rest} left out here; the log has them all");
            }
        }
        text
    }

    /// Findings and changes in one list.
    pub(super) fn entries_by_severity(&self) -> Vec<ReportItem> {
        let mut entries = self.finding_entries();
        entries.extend(self.groups().into_iter().flat_map(|group| group.entries).map(Cow::into_owned));
        entries.sort_by_key(|entry| (entry.severity(), entry.topic.is(Code::Accepted)));
        entries
    }
}

fn annotation(level: &str, entry: &ReportItem) -> String {
    let property = |text: &str| inert(text).replace('%', "%25").replace(':', "%3A").replace(',', "%2C");
    let place = entry.anchor().map(|(path, line)| format!("file={},line={line},", property(path))).unwrap_or_default();
    let title = if entry.severity.is_some() { entry.topic.name() } else { &entry.label };
    let mut message = Vec::from_iter(entry.plain_lines().iter().map(|line| inert(line).into_owned())).join("\n");
    if let Some((end, _)) = message.char_indices().nth(LONGEST_MESSAGE) {
        message.replace_range(end.., "… (the log has the rest)");
    }
    format!("::{level} {place}title={}::{}\n", property(title), message.replace('%', "%25").replace('\n', "%0A"))
}
