//! A report as GitHub's Markdown, for a comment or a job summary.

use crate::finding::Code;
use crate::text::counted;

use super::entry::{ReportItem, Tone, marked_up};
use super::escape::{markdown, markdown_code, markdown_code_cell};
use super::section::Group;
use super::{Checked, Report, Tally};

/// GitHub takes 65,536 characters in a comment. The rest is for the marker and the link that the action adds.
pub const COMMENT_BYTES: usize = 64_000;
/// GitHub takes 1 MiB in a step's summary. The rest is for what else the step writes there.
pub const SUMMARY_BYTES: usize = 1_000_000;

/// Further rows of a table are folded away.
const OPEN_ROWS: usize = 15;
/// One long text must not crowd out all the others.
const LONGEST_TEXT: usize = 1_000;
/// Kept free for the line that says what was left out, and for closing a fold.
const RESERVE: usize = 400;

/// A document that stops growing at a limit, and counts what did not fit.
pub(super) struct Bounded {
    text: String,
    limit: usize,
    left_out: usize,
}

impl Report {
    /// Only the changes, and all of them.
    pub(super) fn changes_markdown(&self) -> String {
        let mut page = Bounded { text: String::new(), limit: usize::MAX, left_out: 0 };
        page.changes(&self.groups());
        page.text
    }

    /// At most `limit` bytes. What matters most comes first, and the end says what was left out.
    pub fn markdown(&self, limit: usize) -> String {
        let heading = &self.heading;
        let mut page = Bounded { text: String::new(), limit: limit.saturating_sub(RESERVE), left_out: 0 };
        page.text = format!("### {} {}\n\n", sign(heading.tone), heading.title);
        let lead =
            String::from_iter(self.lead().iter().map(|it| format!("- {} {}\n", sign(it.tone), prose(&it.message))));
        if !lead.is_empty() {
            page.add(&(lead + "\n"));
        }
        if self.differences.is_some() || self.checked.is_some() {
            page.text += &format!("{}\n\n", prose(&heading.summary));
        }
        if !heading.next.is_empty() {
            page.text += &format!("**{}**\n\n", prose(&heading.next));
        }
        if let Some(overview) = &self.overview {
            return overview.markdown(self, page).finish();
        }
        let (accepted, findings): (Vec<ReportItem>, Vec<ReportItem>) =
            self.findings_under_heading().into_iter().partition(|entry| entry.topic.is(Code::Accepted));
        let groups = self.folded_groups();

        // Hundreds of failing fixtures must leave room for the change that made them fail.
        let share = if groups.is_empty() { page.limit } else { page.limit / 3 };
        let whole = std::mem::replace(&mut page.limit, share);
        page.table("", "| | Where | What |", findings.iter().map(finding_row), self.open_findings());
        page.limit = whole;
        page.changes(&groups);
        if !self.outcomes.is_empty() {
            let opening = format!("Fixtures: {}.\n\n", Tally::of(&self.outcomes).words());
            page.table(&opening, "| | Where | What |", accepted.iter().map(finding_row), 0);
        }
        self.checked.iter().for_each(|checked| page.commits(checked));
        page.finish()
    }
}

impl Bounded {
    fn finish(mut self) -> String {
        if self.left_out > 0 {
            let rows = counted(self.left_out, "row");
            self.text +=
                &format!("**{rows} left out** to fit GitHub's limit. `--format text` or `html` has them all.\n");
        }
        self.text.trim_end().to_owned() + "\n"
    }

    /// Adds `text` if it fits.
    pub fn add(&mut self, text: &str) -> bool {
        let fits = self.text.len() + text.len() <= self.limit;
        self.text.push_str(if fits { text } else { "" });
        fits
    }

    /// `opening`, and then a table with `open` rows in sight.
    pub fn table(&mut self, opening: &str, head: &str, rows: impl ExactSizeIterator<Item = String>, open: usize) {
        let (count, mut written) = (rows.len(), 0);
        let head = format!("{head}\n|{}\n", "-|".repeat(head.matches('|').count() - 1));
        let folded = if open == 0 { "Details".to_owned() } else { format!("{} more", count.saturating_sub(open)) };
        let fold = format!("\n<details><summary>{folded}</summary>\n\n");
        if self.add(opening) {
            for row in rows {
                let start = match written {
                    _ if written == open => format!("{fold}{head}"),
                    0 => head.clone(),
                    _ => String::new(),
                };
                if !self.add(&(start + &row)) {
                    break;
                }
                written += 1;
            }
        }
        self.text.push_str(match written {
            0 => "",
            _ if written > open => "\n</details>\n\n",
            _ => "\n",
        });
        self.left_out += count - written;
    }

    fn changes(&mut self, groups: &[Group<'_>]) {
        groups.iter().filter(|group| group.in_one_line().is_none()).for_each(|group| self.file(group));
        let others = Vec::from_iter(groups.iter().filter_map(Group::in_one_line).map(|entry| {
            let path = code(entry.path.as_deref().unwrap_or_default());
            format!("| {} {path} | {} |\n", sign(entry.tone), cell(&entry.message))
        }));
        self.table("", "| Other file | Change |", others.into_iter(), OPEN_ROWS);
    }

    fn file(&mut self, group: &Group<'_>) {
        let verdict = group.verdict.map(|verdict| format!(": {verdict}")).unwrap_or_default();
        let aside = group.aside.map(|aside| format!(" ({aside})")).unwrap_or_default();
        let opening = format!("#### {}{verdict}{aside}\n\n", markdown_code(&clipped(group.path)));
        let rows = group.entries.iter().map(|entry| {
            let call = entry.call.as_ref().map(|call| code(call) + "<br>").unwrap_or_default();
            let label = entry.label.replace(' ', "&nbsp;");
            format!("| {}&nbsp;{label} | {call}{}{} |\n", sign(entry.tone), cell(&entry.sentence()), remarks(entry))
        });
        self.table(&opening, "| Change | What and why |", rows, OPEN_ROWS);
    }

    fn commits(&mut self, checked: &Checked) {
        let state = checked.state.map(|state| format!("State `{state}`, ")).unwrap_or_default();
        let opening = format!("{state}{} checked.\n\n", counted(checked.commits.len(), "new commit"));
        let rows = checked.commits.iter().map(|commit| {
            let state = commit.state.map(|state| format!("`{}`", state.short())).unwrap_or_default();
            format!("| {} | {state} | {} |\n", commit.short, commit.remark().1)
        });
        self.table(&opening, "| Commit | State | |", rows, 0);
    }
}

pub(super) fn finding_row(entry: &ReportItem) -> String {
    let place = entry.place().map(|place| code(&place)).unwrap_or_default();
    format!("| {}&nbsp;{} | {place} | {}{} |\n", sign(entry.tone), entry.topic, cell(&entry.message), remarks(entry))
}

fn remarks(entry: &ReportItem) -> String {
    let lines = entry.remarks.iter().map(|remark| {
        let text = if remark.kind.is_code() { code(&remark.text) } else { cell(&remark.text) };
        let stress = if remark.kind.tone() == Tone::Warn { "**" } else { "" };
        format!("<br>{stress}{}{stress} {text}", remark.kind.lead())
    });
    lines.collect()
}

/// A table has no colour, so a sign carries the tone.
pub(super) fn sign(tone: Tone) -> &'static str {
    ["🔴", "🟡", "🟢", "⚪"][tone as usize]
}

fn clipped(text: &str) -> String {
    match text.char_indices().nth(LONGEST_TEXT) {
        Some((end, _)) => format!("{}… ({} left out)", &text[..end], counted(text[end..].chars().count(), "character")),
        None => text.to_owned(),
    }
}

pub(super) fn code(text: &str) -> String {
    markdown_code_cell(&clipped(text))
}

pub(super) fn cell(text: &str) -> String {
    marked_up(&clipped(text), |plain| markdown(plain).into(), markdown_code_cell)
}

pub(super) fn prose(text: &str) -> String {
    marked_up(&clipped(text), |plain| markdown(plain).into(), markdown_code)
}
