//! A report as SARIF 2.1.0, for code scanning.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::topic::Topic;
use crate::text::{counted, inert};
use crate::trust::TRUST_PATH;

use super::Report;
use super::entry::ReportItem;

/// GitHub refuses a run with more.
const MOST_RESULTS: usize = 25_000;

const IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

impl Report {
    /// One run, with the most severe results first.
    pub fn sarif(&self) -> Value {
        let mut entries = self.entries_by_severity();
        let left_out = entries.len().saturating_sub(MOST_RESULTS);
        entries.truncate(MOST_RESULTS);
        let topics: BTreeMap<&str, Topic> = entries.iter().map(|entry| (entry.topic.name(), entry.topic)).collect();
        let rules = topics.into_values().map(rule);
        let notice = format!("{} left out, to fit GitHub's limit", counted(left_out, "result"));
        let notices = Vec::from_iter((left_out > 0).then(|| json!({"level": "warning", "message": {"text": notice}})));
        let driver =
            json!({"name": "git-trustline", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(rules)});
        json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": {"driver": driver},
                "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": notices}],
                "results": Vec::from_iter(entries.iter().map(result)),
            }],
        })
    }
}

/// A kind of change, such as a widening, is a rule here too, though it is no finding.
fn rule(topic: Topic) -> Value {
    let name = topic.name();
    let Topic::Finding(code) = topic else {
        return json!({"id": name, "shortDescription": {"text": name.replace('-', " ")}});
    };
    json!({
        "id": name,
        "shortDescription": {"text": code.meaning()},
        "help": {"text": format!("See `{name}` in {}.", code.page())},
        "defaultConfiguration": {"level": code.severity().word()},
    })
}

fn result(entry: &ReportItem) -> Value {
    // GitHub shows no result without a place, and one that has none is about trust as a whole.
    let (path, line) = entry.anchor().unwrap_or((TRUST_PATH, 1));
    let lines = Vec::from_iter(entry.plain_lines().iter().map(|line| inert(line).into_owned())).join("\n");
    let text = if entry.severity.is_some() { lines } else { format!("{}: {lines}", entry.label) };
    json!({
        "ruleId": entry.topic,
        "level": entry.severity().word(),
        // In a message, `{0}` is a placeholder and `[a](b)` is a link.
        "message": {"text": text.replace('{', "{{").replace('}', "}}").replace("](", "]\\u0028")},
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": utf8_percent_encode(path, IN_URI).to_string()},
            "region": {"startLine": line.max(1)},
        }}],
    })
}
