//! `report.md`: short enough for a pull request or a job summary.

use std::fmt::Write as _;

use crate::report::escape::{markdown, markdown_code_cell as code};
use crate::text::{counted, grouped};

use super::{Overview, Summary};

const MOST_ROWS: usize = 50;

pub(super) fn page(overview: &Overview, summary: &Summary) -> String {
    let mut page = format!("# Simulation of {}\n\n", markdown(&overview.policy_name));
    let _ = writeln!(page, "{} replayed. Nothing was executed.\n", counted(summary.totals.lines, "message"));
    page.push_str("| Outcome | Messages |\n|---|--:|\n");
    for section in summary.sections() {
        let _ = writeln!(page, "| {} | {} |", section.title, grouped(section.count));
    }
    let _ =
        writeln!(page, "\n- Policy digest: `{}`\n- Last hash: `{}`", overview.policy_digest, overview.audit.root_hash);

    let tools = summary.tools();
    if !tools.is_empty() {
        page.push_str("\n## Tools\n\n| Tool | Allowed | Need approval | Denied |\n|---|--:|--:|--:|\n");
    }
    for (name, counts) in tools.iter().take(MOST_ROWS) {
        let _ = writeln!(page, "| {} | {} |", code(name), counts.join(" | "));
    }
    left_out(&mut page, tools.len() as u64);

    for section in summary.sections().iter().filter(|section| section.count > 0) {
        let _ = writeln!(page, "\n## {}\n\n| Line | Message | Why |\n|--:|---|---|", section.title);
        for row in section.rows.iter().take(MOST_ROWS) {
            let message = code(format!("{} {}", row.name, row.content).trim_end());
            let _ = writeln!(page, "| {} | {message} | {} |", row.line, markdown(&row.why));
        }
        left_out(&mut page, section.count);
    }
    page
}

fn left_out(page: &mut String, count: u64) {
    if count > MOST_ROWS as u64 {
        let _ = writeln!(page, "\nAnd {} more: see `index.html` and `audit.json`.", grouped(count - MOST_ROWS as u64));
    }
}
