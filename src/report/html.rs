//! A report as one page, with no script and no network use.

use std::fmt::Write as _;

use crate::finding::Code;
use crate::fixtures::{Outcome, Status};
use crate::text::grouped;

use super::entry::{ReportItem, Tone, marked_up};
use super::escape::{html, page_opening};
use super::{Checked, Report, Tally};

const OPEN_ROWS: usize = 40;
/// A browser lays out only the folds that are open, so a long list is folded in parts of this size.
const FOLD_ROWS: usize = 500;

impl Report {
    /// The verdict first; then findings, changes, fixtures and commits.
    pub fn html(&self) -> String {
        let heading = &self.heading;
        let mut page = page_opening(&heading.title);
        let _ = writeln!(
            page,
            "<header class=\"panel verdict {}\"><h1>{}</h1><p>{}</p><p><b>{}</b></p></header>\n\
             <p class=\"muted\">git trustline: {}</p>",
            class(heading.tone),
            html(&heading.title),
            prose(&heading.summary),
            prose(&heading.next),
            html(&heading.subject),
        );
        if let Some(overview) = &self.overview {
            return page + &overview.html(self) + "</html>\n";
        }
        let lead = self.lead().into_iter().map(|line| {
            let call = line.call.as_ref().map(|call| format!("<div class=\"muted\">{}</div>", code(call)));
            let label = match line.tone {
                Tone::Bad => "gained",
                Tone::Good => "lost",
                Tone::Warn | Tone::Muted => "and",
            };
            row(line.tone, label, &(prose(&line.message) + &call.unwrap_or_default()))
        });
        page += &titled("Capabilities", list(lead.collect(), OPEN_ROWS));
        page += &titled("Findings", self.findings_html(&self.findings_under_heading()));
        page += &titled("Changes", self.changes_html());
        page += &titled("Fixtures", self.outcomes.chunk_by(|a, b| a.path == b.path).map(fixture_file).collect());
        page += &titled("Commits", self.checked.as_ref().map(commits).unwrap_or_default());
        page + "</html>\n"
    }

    pub(super) fn findings_html(&self, findings: &[ReportItem]) -> String {
        let rows = findings.iter().filter(|entry| !entry.topic.is(Code::Accepted)).map(|entry| {
            let place = entry.place().map(|place| format!("<div class=\"muted\">{}</div>", code(&place)));
            row(entry.tone, entry.topic.name(), &(prose(&entry.message) + &place.unwrap_or_default() + &remarks(entry)))
        });
        list(rows.collect(), self.open_findings())
    }

    pub(super) fn changes_html(&self) -> String {
        let mut text = String::new();
        let mut others = Vec::new();
        for group in self.folded_groups() {
            if let Some(entry) = group.in_one_line() {
                others.push(row(entry.tone, &entry.label, &format!("{}: {}", code(group.path), prose(&entry.message))));
                continue;
            }
            let verdict = group.verdict.map(|verdict| badge(Tone::of(verdict), &verdict.to_string()));
            let aside = group.aside.map(|aside| badge(Tone::Muted, aside));
            let _ = writeln!(
                text,
                "<h3>{} {} {}</h3>",
                code(group.path),
                verdict.unwrap_or_default(),
                aside.unwrap_or_default()
            );
            let rows = group.entries.iter().map(|entry| {
                let call = entry.call.as_ref().map(|call| format!("<div><b>{}</b></div>", code(call)));
                row(entry.tone, &entry.label, &(call.unwrap_or_default() + &prose(&entry.sentence()) + &remarks(entry)))
            });
            text += &list(rows.collect(), OPEN_ROWS);
        }
        if others.is_empty() { text } else { format!("{text}<h3>Other files</h3>\n{}", list(others, OPEN_ROWS)) }
    }
}

fn fixture_file(outcomes: &[Outcome]) -> String {
    let tally = Tally::of(outcomes);
    let mut sorted: Vec<&Outcome> = outcomes.iter().collect();
    sorted.sort_by_key(|outcome| status(outcome.status));
    let rows = sorted.iter().map(|outcome| {
        let (tone, word) = status(outcome.status);
        let reason = outcome.accepted.as_ref().filter(|_| outcome.status == Status::Accepted);
        let lines = [Some(&outcome.message).filter(|message| !message.is_empty()), reason].into_iter().flatten();
        let lines: String = lines.map(|line| format!("<div class=\"muted\">{}</div>", prose(line))).collect();
        let name = html(&outcome.name);
        row(tone, word, &format!("{name} <span class=\"muted\">{}, line {}</span>{lines}", outcome.kind, outcome.line))
    });
    let (worst, _) = status(sorted[0].status);
    format!(
        "<details{}><summary>{} {}</summary>\n{}</details>\n",
        if tally.failed > 0 { " open" } else { "" },
        code(&outcomes[0].path),
        badge(worst, &tally.words()),
        list(rows.collect(), if tally.failed > 0 { tally.failed.min(OPEN_ROWS) } else { OPEN_ROWS }),
    )
}

fn status(status: Status) -> (Tone, &'static str) {
    match status {
        Status::Failed => (Tone::Bad, "failed"),
        Status::Accepted => (Tone::Warn, "accepted"),
        Status::Unknown => (Tone::Warn, "unknown"),
        Status::Passed => (Tone::Good, "passed"),
    }
}

fn commits(checked: &Checked) -> String {
    let rows = checked.commits.iter().rev().map(|commit| {
        let state =
            commit.state.map_or_else(|| "no valid state".to_owned(), |state| format!("state <code>{state}</code>"));
        let (tone, remark) = commit.remark();
        row(tone, remark, &format!("<b><code>{}</code></b> <span class=\"muted\">{state}</span>", commit.short))
    });
    let facts = [
        ("Resulting state", checked.state.map(|state| state.to_string())),
        ("Baseline commit", checked.baseline.clone()),
        ("Pin", checked.pin.map(|pin| pin.to_string())),
    ];
    let facts = facts.iter().filter_map(|(name, value)| Some(format!("{name} <code>{}</code>", value.as_ref()?)));
    format!("{}<p class=\"muted\">{}</p>\n", list(rows.collect(), OPEN_ROWS), Vec::from_iter(facts).join("<br>"))
}

pub(super) fn titled(title: &str, content: String) -> String {
    if content.is_empty() { content } else { format!("<h2>{title}</h2>\n{content}") }
}

fn list(rows: Vec<String>, open: usize) -> String {
    let (shown, folded) = rows.split_at(rows.len().min(open));
    let table = |rows: &[String]| format!("<table class=\"stack entries\">\n{}</table>\n", rows.concat());
    let mut text = if shown.is_empty() { String::new() } else { table(shown) };
    if folded.is_empty() {
        return text;
    }
    let _ = writeln!(text, "<details><summary class=\"muted\">{} more</summary>", grouped(folded.len() as u64));
    for (index, part) in folded.chunks(FOLD_ROWS).enumerate() {
        let [first, last] = [1, part.len()].map(|place| grouped((open + index * FOLD_ROWS + place) as u64));
        text += &match folded.len() {
            ..=FOLD_ROWS => table(part),
            _ => format!("<details><summary class=\"muted\">{first} to {last}</summary>\n{}</details>\n", table(part)),
        };
    }
    text + "</details>\n"
}

fn row(tone: Tone, label: &str, content: &str) -> String {
    format!("<tr><td>{}<td class=\"wide\">{content}\n", badge(tone, label))
}

fn remarks(entry: &ReportItem) -> String {
    let lines = entry.remarks.iter().map(|remark| {
        let text = if remark.kind.is_code() { code(&remark.text) } else { prose(&remark.text) };
        format!("<div><span class=\"{}\">{}</span> {text}</div>", class(remark.kind.tone()), remark.kind.lead())
    });
    lines.collect()
}

pub(super) fn class(tone: Tone) -> &'static str {
    ["bad", "warn", "good", "muted"][tone as usize]
}

pub(super) fn badge(tone: Tone, text: &str) -> String {
    format!("<span class=\"badge {}\">{}</span>", class(tone), html(text))
}

pub(super) fn code(text: &str) -> String {
    format!("<code>{}</code>", html(text))
}

pub(super) fn prose(text: &str) -> String {
    marked_up(text, |plain| html(plain).into(), code)
}
