//! What the pages show of a simulation, in memory that does not grow with the transcript.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::audit::{AuditEntry, Treatment};
use crate::canonical;
use crate::policy::Level;
use crate::text::grouped;

/// Past these, a page counts what it leaves out; `audit.json` has everything.
const MOST_ROWS: usize = 10_000;
const MOST_TOOLS: usize = 500;
const LONGEST_CELL: usize = 240;

/// How many messages were treated in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    pub lines: u64,
    pub allowed: u64,
    pub denied: u64,
    pub approval_required: u64,
    pub protocol_errors: u64,
    /// The v1 report has no such field, so it appears only where it is needed.
    #[serde(skip_serializing_if = "is_zero")]
    pub passthrough: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// One message, as a page shows it.
pub(super) struct Row {
    pub line: u32,
    /// The tool or method.
    pub name: String,
    /// The arguments, or else the message.
    pub content: String,
    /// The rules, or else what was wrong.
    pub why: String,
}

/// The messages that were treated in one way.
pub(super) struct Section<'a> {
    pub title: &'static str,
    /// A class of the stylesheet.
    pub tone: &'static str,
    pub count: u64,
    pub rows: &'a [Row],
}

/// The counts, and the first rows of each section.
#[derive(Default)]
pub struct Summary {
    pub totals: Totals,
    rows: [Vec<Row>; 5],
    tools: BTreeMap<String, Totals>,
    other_tools: Totals,
}

impl Totals {
    /// Counts the entry, and returns the number of its section.
    fn add(&mut self, treatment: &Treatment) -> usize {
        let (section, count) = match treatment {
            Treatment::Judged(judged) => match judged.effect.level() {
                Level::Denied => (0, &mut self.denied),
                Level::Approval => (1, &mut self.approval_required),
                Level::Allowed => (3, &mut self.allowed),
            },
            Treatment::Invalid(_) => (2, &mut self.protocol_errors),
            Treatment::Passthrough => (4, &mut self.passthrough),
        };
        *count += 1;
        self.lines += 1;
        section
    }
}

impl Summary {
    pub(super) fn add(&mut self, line: u32, entry: &AuditEntry) {
        let rows = &mut self.rows[self.totals.add(&entry.treatment)];
        if rows.len() < MOST_ROWS {
            rows.push(Row::new(line, entry));
        }
        let Treatment::Judged(judged) = &entry.treatment else { return };
        let has_room = self.tools.len() < MOST_TOOLS && judged.tool.len() <= LONGEST_CELL;
        match self.tools.get_mut(&judged.tool) {
            Some(totals) => totals.add(&entry.treatment),
            None if has_room => self.tools.entry(judged.tool.clone()).or_default().add(&entry.treatment),
            None => self.other_tools.add(&entry.treatment),
        };
    }

    /// What needs a look comes first.
    pub(super) fn sections(&self) -> [Section<'_>; 5] {
        let Totals { denied, approval_required, protocol_errors, allowed, passthrough, .. } = self.totals;
        let sections = [
            ("Denied", "bad", denied),
            ("Need approval", "warn", approval_required),
            ("Protocol errors", "bad", protocol_errors),
            ("Allowed", "good", allowed),
            ("Passed through", "muted", passthrough),
        ];
        std::array::from_fn(|at| {
            let (title, tone, count) = sections[at];
            Section { title, tone, count, rows: &self.rows[at] }
        })
    }

    /// Each tool with its allowed, held and denied calls, the most called first.
    pub(super) fn tools(&self) -> Vec<(&str, [String; 3])> {
        let mut tools: Vec<(&str, &Totals)> = self.tools.iter().map(|(name, totals)| (name.as_str(), totals)).collect();
        tools.sort_by_key(|(_, totals)| std::cmp::Reverse(totals.lines));
        tools.extend((self.other_tools.lines > 0).then_some(("(other tools)", &self.other_tools)));
        let counts = |totals: &Totals| [totals.allowed, totals.approval_required, totals.denied].map(grouped);
        tools.into_iter().map(|(name, totals)| (name, counts(totals))).collect()
    }

    /// The line and cause of each of the first protocol errors.
    pub fn protocol_errors(&self) -> impl Iterator<Item = (u32, &str)> {
        self.rows[2].iter().map(|row| (row.line, row.why.as_str()))
    }
}

impl Row {
    fn new(line: u32, entry: &AuditEntry) -> Self {
        let request = entry.request.value();
        let (name, content, why) = match &entry.treatment {
            Treatment::Judged(judged) => {
                let codes = judged.reason_codes.join(", ");
                let why = if judged.rule_ids.is_empty() {
                    codes
                } else {
                    format!("{} ({codes})", judged.rule_ids.join(", "))
                };
                (judged.tool.as_str(), request["params"].get("arguments"), why)
            }
            Treatment::Passthrough => {
                (request["method"].as_str().unwrap_or("response"), request.get("params"), String::new())
            }
            Treatment::Invalid(fault) => (fault.title(), Some(request), fault.cause.clone()),
        };
        let content = content.map(canonical::to_string).unwrap_or_default();
        Self { line, name: clipped(name), content: clipped(&content), why: clipped(&why) }
    }
}

fn clipped(text: &str) -> String {
    if text.len() <= LONGEST_CELL {
        text.to_owned()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(LONGEST_CELL)])
    }
}
