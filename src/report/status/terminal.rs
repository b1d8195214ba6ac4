//! A status for a terminal. It fits one screen however many rules there are: the other formats have them all.

use std::fmt::Write as _;

use crate::capability::Capability;
use crate::report::Report;
use crate::report::entry::Tone;
use crate::report::terminal::{BOLD, findings, painted, width};
use crate::text::inert;

use super::Overview;
use super::parts::Part;
use super::table::{Column, Table};
use super::words::Line;

const MOST_LINES: usize = 60;
/// A part gets this many lines if there is room, or one for each of its contexts.
const USUAL_LINES: usize = 3;
const WIDTH: usize = 120;
const LONGEST_NAME: usize = 28;
const LONGEST_RULE: usize = 110;
const LONGEST_EXAMPLE: usize = 90;

impl Overview {
    pub(in crate::report) fn text(&self, report: &Report) -> String {
        let opening = match self.table.columns.is_empty() {
            true => format!("{}. {}\n\n", report.heading.title, report.heading.summary),
            false => table(&self.table) + "\n",
        };
        let others = findings(&report.finding_entries()[..self.other_findings]);
        let opening = if others.is_empty() { opening } else { opening + &others + "\n" };
        let mut closing = String::from_iter(self.notes.iter().map(|note| painted(Tone::Muted, note) + "\n"));
        let (tone, protection) = &self.protection;
        let _ = writeln!(closing, "{}", format!("{} {}", painted(*tone, protection), report.heading.next).trim_end());

        // Each part starts with one line. The room that is left goes round, the most harmful part first.
        let mut shown = vec![1; self.parts.len()];
        let room = MOST_LINES.saturating_sub(opening.lines().count() + closing.lines().count());
        let height = |shown: &[usize]| self.parts_text(shown).lines().count();
        for turn in 2..=MOST_LINES / 8 {
            for (place, part) in
                self.parts.iter().enumerate().filter(|(_, part)| turn <= part.contexts.max(USUAL_LINES))
            {
                let before = std::mem::replace(&mut shown[place], turn.min(part.lines.len()));
                if height(&shown) > room {
                    shown[place] = before;
                }
            }
        }
        opening + &self.parts_text(&shown) + &closing
    }

    /// A blank line follows what agents can do, and another the rest.
    fn parts_text(&self, shown: &[usize]) -> String {
        let is_of_calls = |part: &Part| part.capability.is_some_and(|it| it != Capability::RunAtStart);
        let parts = Vec::from_iter(self.parts.iter().zip(shown));
        let groups = parts.chunk_by(|(a, _), (b, _)| is_of_calls(a) == is_of_calls(b));
        groups
            .map(|group| String::from_iter(group.iter().map(|(part, shown)| part_text(part, **shown))) + "\n")
            .collect()
    }
}

fn part_text(part: &Part, shown: usize) -> String {
    // One more line takes no more room than saying that it is left out.
    let (shown, rest) = part.lines.split_at(if part.lines.len() == shown + 1 { shown + 1 } else { shown });
    let mut text = format!("{}\n", painted(part.tone, &part.title));
    for line in shown {
        let who =
            if part.contexts > 1 { format!("{}: ", clipped(&line.who, LONGEST_NAME + 10)) } else { String::new() };
        let citation = Line { what: clipped(&line.what, LONGEST_RULE), ..line.clone() }.citation();
        let example =
            line.example.as_ref().map(|it| format!(": {BOLD}{}{BOLD:#}", inert(&clipped(it, LONGEST_EXAMPLE))));
        let _ = writeln!(text, "  {}{}", inert(&(who + &citation)), example.unwrap_or_default());
    }
    if !rest.is_empty() {
        let _ = writeln!(text, "  {}", painted(Tone::Muted, &further(shown, rest)));
    }
    text
}

/// How many lines are left out, and as many of their rules as fit in one.
fn further(shown: &[Line], rest: &[Line]) -> String {
    let mut text = format!("and {} more", rest.len());
    let mut seen = std::collections::BTreeSet::from_iter(shown.iter().filter_map(quoted_name));
    for (index, name) in rest.iter().filter_map(quoted_name).filter(|name| seen.insert(*name)).enumerate() {
        if width(&text) + width(name) > WIDTH - 8 {
            return text + if index == 0 { "" } else { ", …" };
        }
        text += &format!("{} {name}", if index == 0 { ":" } else { "," });
    }
    text
}

fn quoted_name(line: &Line) -> Option<&str> {
    line.what.get(line.what.find('`')?..=line.what.rfind('`')?)
}

fn table(table: &Table) -> String {
    let margin = Capability::ALL.iter().map(|it| it.phrase().len()).max().unwrap_or(0) + 3;
    let one_row = |column: &Column| vec![clipped(&column.name(), LONGEST_NAME + 10)];
    let two_rows = |column: &Column| vec![column.agent.to_owned(), clipped(&column.qualifier, LONGEST_NAME)];
    let room = |head: &Vec<String>| head.iter().map(|text| width(text)).fold("unknown".len(), usize::max) + 2;
    let fits_in_one = margin + table.columns.iter().map(|it| room(&one_row(it))).sum::<usize>() <= WIDTH;
    let mut used = margin;
    let heads = table.columns.iter().map(|it| if fits_in_one { one_row(it) } else { two_rows(it) });
    let heads = Vec::from_iter(heads.take_while(|head| {
        used += room(head);
        used <= WIDTH + 2
    }));

    let mut text = String::new();
    let mut row = |label: &str, cell: &dyn Fn(usize) -> (String, usize)| {
        let cells = heads.iter().enumerate().map(|(place, head)| {
            let (cell, shown) = cell(place);
            cell + &" ".repeat(room(head) - shown)
        });
        let _ = writeln!(text, "{}", format!("{label:margin$}{}", String::from_iter(cells)).trim_end());
    };
    for level in 0..if fits_in_one { 1 } else { 2 } {
        row("", &|place| match heads[place].get(level).map_or("", String::as_str) {
            "" => (String::new(), 0),
            head => (format!("{BOLD}{}{BOLD:#}", inert(head)), width(head)),
        });
    }
    for capability in Capability::ALL {
        row(capability.phrase(), &|place| {
            let (tone, word) = table.columns[place].cell(capability);
            (painted(tone, word), word.len())
        });
    }
    if heads.len() < table.columns.len() {
        let more = crate::text::counted(table.columns.len() - heads.len(), "more column");
        let _ = writeln!(text, "{}", painted(Tone::Muted, &format!("and {more} with `--format html`")));
    }
    text
}

fn clipped(text: &str, longest: usize) -> String {
    text.char_indices().nth(longest).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}
