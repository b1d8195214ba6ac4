//! `index.html`: one file with no script and no network use.
//!
//! Long lists are folded into groups. A browser lays out only those that are open, and its search opens the others.

use std::fmt::Write as _;

use crate::problem::Result;
use crate::report::escape::{html, page_opening};
use crate::text::{counted, grouped};

use super::summary::{Row, Section};
use super::{Overview, Summary};

const GROUP_ROWS: usize = 500;
const OPEN_ROWS: usize = 25;

pub(super) fn page(overview: &Overview, summary: &Summary, write: &mut dyn FnMut(&str) -> Result<()>) -> Result<()> {
    write(&opening(overview, summary))?;
    for (number, section) in summary.sections().iter().enumerate().filter(|(_, section)| section.count > 0) {
        write_section(number, section, write)?;
    }
    write(&tools(summary))?;
    write(&format!(
        "<h2>Audit</h2>\n<p>Policy digest <code>{}</code><br>Last hash <code>{}</code></p>\n\
         <p class=\"muted\">Check the chain with <code>git trustline verify --bundle audit.json</code>.</p>\n</html>\n",
        overview.policy_digest, overview.audit.root_hash
    ))
}

fn opening(overview: &Overview, summary: &Summary) -> String {
    let title = format!("Simulation of {}", overview.policy_name);
    let mut text = format!(
        "{}<h1>{}</h1>\n\
         <p class=\"muted\">{} replayed. Nothing was executed, and secrets are redacted.</p>\n<div class=\"figures\">\n",
        page_opening(&title),
        html(&title),
        counted(summary.totals.lines, "message")
    );
    for (number, Section { title, tone, count, .. }) in summary.sections().into_iter().enumerate() {
        let _ = match count {
            0 => writeln!(text, "<div class=\"panel muted\"><b>0</b>{title}</div>"),
            _ => writeln!(
                text,
                "<div class=\"panel\"><b class=\"{tone}\">{}</b><a href=\"#s{number}\">{title}</a></div>",
                grouped(count)
            ),
        };
    }
    text + "</div>\n"
}

fn write_section(number: usize, section: &Section<'_>, write: &mut dyn FnMut(&str) -> Result<()>) -> Result<()> {
    let (shown, folded) = section.rows.split_at(section.rows.len().min(OPEN_ROWS));
    write(&format!("<h2 id=\"s{number}\" class=\"{}\">{}</h2>\n{}", section.tone, section.title, table(shown)))?;
    if !folded.is_empty() {
        write(&format!("<details><summary>{} more</summary>\n", grouped(section.count - shown.len() as u64)))?;
    }
    for group in folded.chunks(GROUP_ROWS) {
        let [first, last] = [group.first(), group.last()].map(|row| grouped(row.map_or(0, |row| row.line.into())));
        let open = if folded.len() <= GROUP_ROWS { " open" } else { "" };
        write(&format!(
            "<details{open}><summary class=\"muted\">Lines {first} to {last}</summary>\n{}</details>\n",
            table(group)
        ))?;
    }
    let left_out = section.count - section.rows.len() as u64;
    if left_out > 0 {
        write(&format!("<p>The last {} are only in <code>audit.json</code>.</p>\n", grouped(left_out)))?;
    }
    write(if folded.is_empty() { "" } else { "</details>\n" })
}

fn table(rows: &[Row]) -> String {
    let mut text =
        String::from("<table class=\"stack calls\"><thead><tr><th class=\"number\">Line<th>Message<th>Why<tbody>\n");
    for Row { line, name, content, why } in rows {
        let _ = write!(text, "<tr><td class=\"number muted\">{line}<td><code><b>");
        text.extend([&html(name), "</b> ", &html(content), "</code><td class=\"wide muted\">", &html(why), "\n"]);
    }
    text + "</table>\n"
}

fn tools(summary: &Summary) -> String {
    let rows = summary.tools().into_iter().map(|(name, counts)| {
        format!("<tr><td><code>{}</code><td class=\"number\">{}\n", html(name), counts.join("<td class=\"number\">"))
    });
    let (rows, heads): (String, _) = (rows.collect(), ["Allowed", "Approval", "Denied"].join("<th class=\"number\">"));
    if rows.is_empty() {
        return rows;
    }
    format!("<h2>Tools</h2>\n<table><thead><tr><th>Tool<th class=\"number\">{heads}<tbody>\n{rows}</table>\n")
}
