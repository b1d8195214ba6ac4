//! A report for a terminal. It is always coloured; the console drops the colour where it is not wanted.

use std::fmt::Write as _;

use anstyle::{AnsiColor, Style};

use crate::capability::Capability;
use crate::finding::Code;
use crate::text::{counted, inert};

use super::entry::{Remark, RemarkKind, ReportItem, Tone};
use super::section::Group;
use super::{Report, Tally};

pub(super) const BOLD: Style = Style::new().bold();

/// From this many alike on, changes take one line each.
const MANY: usize = 5;
/// A longer rule is not allowed to push every call to the right.
const WIDEST_RULE: usize = 40;
/// A setting's value of this width needs no line of its own.
const SHORT_VALUE: usize = 30;
/// Accepted failures come up in every check, so only the first are spelled out.
const ACCEPTED_SHOWN: usize = 3;

impl Report {
    /// Changes, findings, and a last line that says what happens next.
    pub fn text(&self) -> String {
        if let Some(overview) = &self.overview {
            return overview.text(self);
        }
        let mut entries = self.findings_under_heading();
        let mut accepted = 0;
        entries.retain(|entry| {
            accepted += usize::from(entry.topic.is(Code::Accepted));
            !entry.topic.is(Code::Accepted) || accepted <= ACCEPTED_SHOWN
        });
        let mut text = self.files_text() + &findings(&entries);
        text.push_str(if entries.is_empty() { "" } else { "\n" });
        if self.checked.is_some() && !self.outcomes.is_empty() {
            let rest = if accepted > ACCEPTED_SHOWN { "; `--format json` lists every failure" } else { "" };
            let _ = writeln!(text, "Fixtures: {}{rest}.", Tally::of(&self.outcomes).words());
        }
        let (summary, next) = (inert(&self.heading.summary), inert(&self.heading.next));
        text += &summary;
        if self.checked.is_some() {
            text += &format!("\n{}", painted(self.heading.tone, &format!("{}.", self.heading.title)));
        }
        if !next.is_empty() {
            text += &format!(" {BOLD}{next}{BOLD:#}");
        }
        text + "\n"
    }

    /// Only the changes, with a blank line after each file.
    pub(super) fn files_text(&self) -> String {
        let groups = self.folded_groups();
        let (lines, groups): (Vec<_>, Vec<_>) = groups.iter().partition(|group| group.in_one_line().is_some());
        let labels = groups.iter().flat_map(|group| &group.entries).map(|entry| width(&entry.label));
        let margin = labels.max().unwrap_or(0);
        let mut text = String::from_iter(self.lead().iter().map(|line| painted(line.tone, &line.message) + "\n"));
        text.push_str(if text.is_empty() { "" } else { "\n" });
        text.extend(groups.iter().map(|group| file(group, margin)));
        for (path, entry) in lines.iter().filter_map(|group| Some((group.path, group.in_one_line()?))) {
            let _ = writeln!(text, "{BOLD}{}{BOLD:#}: {}", inert(path), painted(entry.tone, &entry.message));
        }
        text + if lines.is_empty() { "" } else { "\n" }
    }
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Bad => AnsiColor::Red.on_default().bold(),
        Tone::Warn => AnsiColor::Yellow.on_default().bold(),
        Tone::Good => AnsiColor::Green.on_default(),
        Tone::Muted => Style::new().dimmed(),
    }
}

pub(super) fn painted(tone: Tone, text: &str) -> String {
    format!("{0}{1}{0:#}", style(tone), inert(text))
}

pub(super) fn width(text: &str) -> usize {
    inert(text).chars().count()
}

fn file(group: &Group<'_>, margin: usize) -> String {
    let mut text = format!("{BOLD}{}{BOLD:#}", inert(group.path));
    text.extend(group.verdict.map(|verdict| format!(": {}", painted(Tone::of(verdict), &verdict.to_string()))));
    text.extend(group.aside.map(|aside| format!(" ({aside})")));
    text.push_str(if group.entries.is_empty() { "\n" } else { "\n\n" });

    let mut alike = foldhash::HashMap::<_, Vec<&ReportItem>>::default();
    for entry in &group.entries {
        likeness(entry).into_iter().for_each(|key| alike.entry(key).or_default().push(entry));
    }
    for entry in &group.entries {
        match likeness(entry).and_then(|key| alike.get(&key)).filter(|all| all.len() >= MANY) {
            Some(all) if std::ptr::eq(all[0], &**entry) => text += &table(all, margin),
            Some(_) => {}
            None => text += &in_full(entry, margin),
        }
    }
    text + "\n"
}

/// What a plain change has in common with others: its label, its message up to the rule, and what it gives.
fn likeness(entry: &ReportItem) -> Option<(&str, &str, Option<Capability>)> {
    let plain = entry.call.is_some() && entry.remarks.is_empty();
    let opening = entry.message.strip_suffix('`')?.strip_suffix(entry.rule.as_deref()?)?.strip_suffix(" `")?;
    plain.then_some((&entry.label, opening, entry.gives))
}

fn labelled(entry: &ReportItem, margin: usize) -> String {
    format!("  {}{:padding$}", painted(entry.tone, &entry.label), "", padding = margin - width(&entry.label) + 3)
}

fn in_full(entry: &ReportItem, margin: usize) -> String {
    if let [value @ Remark { kind: RemarkKind::Was | RemarkKind::Now, .. }] = &entry.remarks[..]
        && width(&value.text) <= SHORT_VALUE
    {
        return format!("{}{}: {}\n", labelled(entry, margin), inert(&entry.sentence()), inert(&value.text));
    }
    let call = entry.call.as_ref().map(|call| inert(call).into_owned());
    let lines: Vec<String> =
        call.into_iter().chain([inert(&entry.sentence()).into()]).chain(remarks(entry, true)).collect();
    format!("{}{}\n", labelled(entry, margin), lines.join(&format!("\n{:indent$}", "", indent = margin + 5)))
}

/// One line for each of many changes that differ only in their rule.
fn table(entries: &[&ReportItem], margin: usize) -> String {
    let opening = likeness(entries[0]).map_or("", |(_, opening, _)| opening);
    let rules: foldhash::HashSet<_> = entries.iter().map(|entry| &entry.rule).collect();
    let gives = entries[0].gives.map(|it| format!(", which let the agent {}", it.phrase())).unwrap_or_default();
    let mut text = format!("{}{opening} {}{gives}:\n", labelled(entries[0], margin), counted(rules.len(), "rule"));
    let cells = |entry: &ReportItem| [entry.short_place(), entry.rule.clone()].map(Option::unwrap_or_default);
    let widest = |column: usize| {
        let widths = entries.iter().map(|entry| width(&cells(entry)[column]));
        widths.filter(|width| *width <= WIDEST_RULE).max().unwrap_or(0)
    };
    let (place_width, rule_width) = (widest(0), widest(1));
    for (index, entry) in entries.iter().enumerate() {
        let repeats = index > 0 && cells(entries[index - 1]) == cells(entry);
        let [place, rule] = if repeats { Default::default() } else { cells(entry) };
        let place = painted(Tone::Muted, &format!("{:place_width$}", inert(&place)));
        let call = painted(Tone::Muted, entry.call.as_deref().unwrap_or_default());
        let impact = entry.impact.as_ref().map(|impact| format!("  {impact}")).unwrap_or_default();
        let _ = match width(&rule) {
            ..=WIDEST_RULE => writeln!(text, "    {place}  {:rule_width$}  {call}{impact}", inert(&rule)),
            _ => writeln!(text, "    {place}  {}\n{:2$}{call}{impact}", inert(&rule), "", place_width + 8),
        };
    }
    text
}

/// The lines beneath an entry.
fn remarks(entry: &ReportItem, with_help: bool) -> Vec<String> {
    let needed = entry.remarks.iter().filter(|remark| with_help || remark.kind != RemarkKind::Help);
    needed.map(|it| format!("{} {}", painted(it.kind.tone(), &it.kind.lead()), inert(&it.text))).collect()
}

/// Findings as a compiler prints them. Help that several in a row share is given once.
pub(super) fn findings(entries: &[ReportItem]) -> String {
    let mut text = String::new();
    for (index, entry) in entries.iter().enumerate() {
        let place = entry.place().map(|place| format!("{BOLD}{}{BOLD:#}: ", inert(&place))).unwrap_or_default();
        let label = painted(entry.tone, &format!("{}[{}]:", entry.label, entry.topic));
        let _ = writeln!(text, "{place}{label} {}", inert(&entry.message));
        let follows = entries.get(index + 1).is_some_and(|next| next.help() == entry.help());
        text.extend(remarks(entry, !follows).iter().map(|line| format!("  {line}\n")));
    }
    text
}
