//! A status as GitHub's Markdown.

use crate::capability::Capability;
use crate::report::Report;
use crate::report::markdown::{Bounded, cell, code, finding_row, prose, sign};

use super::Overview;
use super::words::Line;

const OPEN_ROWS: usize = 5;

impl Overview {
    pub(in crate::report) fn markdown(&self, report: &Report, mut page: Bounded) -> Bounded {
        let (tone, protection) = &self.protection;
        page.add(&format!("{}\n\n{} {}\n\n", prose(&report.heading.summary), sign(*tone), prose(protection)));
        let others = &report.finding_entries()[..self.other_findings];
        page.table("", "| | Where | What |", others.iter().map(finding_row), report.open_findings());

        let columns = &self.table.columns;
        // A bar in a heading would be counted as a column's edge.
        let names =
            String::from_iter(columns.iter().map(|it| format!(" {} |", cell(&it.name()).replace("\\|", "&#124;"))));
        let rows = Capability::ALL.iter().filter(|_| !columns.is_empty()).map(|capability| {
            let cells = columns.iter().map(|column| column.cell(*capability));
            let cells = String::from_iter(cells.map(|(tone, word)| format!(" {}&nbsp;{word} |", sign(tone))));
            format!("| {} |{cells}\n", capability.phrase())
        });
        page.table(
            "",
            &format!("| Can it, unasked… |{names}"),
            Vec::from_iter(rows).into_iter(),
            Capability::ALL.len(),
        );

        for part in &self.parts {
            let opening = format!("#### {} {}\n\n", sign(part.tone), prose(&part.title));
            page.table(
                &opening,
                "| What | Where | For example |",
                part.lines.iter().map(|it| row(it, part.contexts)),
                OPEN_ROWS,
            );
        }
        self.notes.iter().for_each(|note| _ = page.add(&format!("{}\n\n", prose(note))));
        page
    }
}

fn row(line: &Line, contexts: usize) -> String {
    let who = if contexts > 1 { format!("{}: ", cell(&line.who)) } else { String::new() };
    let place = line.location.as_ref().map(|location| code(&location.to_string())).unwrap_or_default();
    let since = line.since.as_ref().map(|since| match since.commit {
        Some(_) => format!("<br>since {}, {}", since.short, since.date),
        None => "<br>not committed".to_owned(),
    });
    let example = line.example.as_deref().map(code).unwrap_or_default();
    format!(
        "| {who}{} | {place}{} | {example} |\n",
        cell(&(line.what.clone() + &line.remark())),
        since.unwrap_or_default()
    )
}
