//! One thing to tell a reader. Changes and findings take this shape before any format sees them.

use serde::Serialize;
use serde_json::Value;

use super::topic::Topic;
use crate::capability::Capability;
use crate::diff::Verdict;
use crate::finding::{Code, Finding, Severity};
use crate::policy::Call;

/// How much attention something needs, from most to least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tone {
    Bad,
    Warn,
    Good,
    #[default]
    Muted,
}

impl Tone {
    pub fn of(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Widened | Verdict::Mixed => Self::Bad,
            Verdict::Unproven => Self::Warn,
            Verdict::Narrowed | Verdict::Equivalent => Self::Good,
        }
    }
}

/// Its texts are not yet escaped. In prose, the user's words stand in backticks.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ReportItem {
    #[serde(rename = "code")]
    pub topic: Topic,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// For something that only the old version has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_line: Option<u32>,
    /// A setting's value before and after.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<Value>,
    /// The key that holds those values in their file.
    #[serde(skip)]
    pub key: String,
    /// Whether that key can tell that they are secret. A program's cannot: `awsCredentialExport` holds a command.
    #[serde(skip)]
    pub key_names_value: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<Remark>,
    #[serde(skip)]
    pub tone: Tone,
    /// What it amounts to for a code scanner. Only a finding can be an error.
    #[serde(skip)]
    pub severity: Option<Severity>,
    /// A word or two for the margin: `deny → allow`, `added`, `error`.
    #[serde(skip)]
    pub label: String,
    /// An artifact's text before and after, until what differs is put among the remarks.
    #[serde(skip)]
    pub texts: Option<[std::sync::Arc<str>; 2]>,
    /// The call that shows it.
    #[serde(skip)]
    pub call: Option<String>,
    /// A clause to follow the message.
    #[serde(skip)]
    pub consequence: Option<String>,
    /// The most harmful thing that a widening lets the agent do.
    #[serde(skip)]
    pub gives: Option<Capability>,
    /// What it does to recorded calls.
    #[serde(skip)]
    pub impact: Option<String>,
    /// The rule to point at, where that is not the entry's own place.
    #[serde(skip)]
    pub blamed: Option<(String, u32)>,
}

/// A further line beneath an entry.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(super) struct Remark {
    pub kind: RemarkKind,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum RemarkKind {
    Warning,
    Help,
    Example,
    /// The calls that must come before the witness.
    After,
    /// The options that `explain` needs for the witness.
    With,
    Was,
    Now,
    /// A call of a transcript that no longer goes through.
    Breaks,
    /// Where else the same warning holds.
    Also,
    /// A line of an artifact.
    Removed,
    Added,
}

impl RemarkKind {
    pub fn word(self) -> &'static str {
        ["warning", "help", "example", "after", "with", "was", "now", "breaks", "also", "-", "+"][self as usize]
    }

    /// What stands before the text.
    pub fn lead(self) -> String {
        if matches!(self, Self::Removed | Self::Added) { self.word().to_owned() } else { format!("{}:", self.word()) }
    }

    /// Whether the whole text is the user's, rather than prose.
    pub fn is_code(self) -> bool {
        !matches!(self, Self::Warning | Self::Help | Self::Also)
    }

    pub fn tone(self) -> Tone {
        if self == Self::Warning { Tone::Warn } else { Tone::Muted }
    }

    pub fn says(self, text: impl Into<String>) -> Remark {
        Remark { kind: self, text: text.into() }
    }
}

impl ReportItem {
    pub fn of_finding(finding: &Finding) -> Self {
        let tone = match finding.severity {
            Severity::Error => Tone::Bad,
            Severity::Warning => Tone::Warn,
            Severity::Notice => Tone::Muted,
        };
        let commit = finding.commit.as_ref().and_then(|id| id.get(..10)).filter(|id| !finding.message.contains(id));
        let example = finding.witness.as_ref().filter(|_| finding.code != Code::Redundant);
        let example = example.and_then(|call| example_beside(&finding.message, call));
        Self {
            topic: Topic::Finding(finding.code),
            message: commit.map_or_else(String::new, |id| format!("in commit {id}: ")) + &finding.message,
            path: finding.path.clone(),
            line: finding.line,
            remarks: example.into_iter().chain(finding.remedy.as_ref().map(|it| RemarkKind::Help.says(it))).collect(),
            tone,
            severity: Some(finding.severity),
            label: finding.severity.word().to_owned(),
            ..Self::default()
        }
    }

    pub fn severity(&self) -> Severity {
        self.severity.unwrap_or(if self.tone <= Tone::Warn { Severity::Warning } else { Severity::Notice })
    }

    pub fn warns(&self) -> bool {
        self.remarks.iter().any(|remark| remark.kind == RemarkKind::Warning)
    }

    /// Lowest for what a reviewer must read first. A new program or a warning must not be lost among forty allows.
    pub fn rank(&self) -> u8 {
        let of_program = Some(Capability::RunAtStart).filter(|_| self.warns() || self.call.is_none());
        self.gives.into_iter().chain(of_program).map(Capability::rank).min().unwrap_or(u8::MAX)
    }

    pub fn help(&self) -> Option<&str> {
        self.remarks.iter().find(|remark| remark.kind == RemarkKind::Help).map(|remark| &*remark.text)
    }

    /// `PATH:LINE`, or `PATH`.
    pub fn place(&self) -> Option<String> {
        let path = self.path.as_ref()?;
        Some(self.line.map_or_else(|| path.clone(), |line| format!("{path}:{line}")))
    }

    /// The line, for a reader who has just seen the file's path: `agent.toml:31`.
    pub fn short_place(&self) -> Option<String> {
        let name = self.path.as_ref()?.rsplit('/').next()?;
        let old = || self.old_line.map(|line| format!("was {name}:{line}"));
        self.line.map(|line| format!("{name}:{line}")).or_else(old)
    }

    /// The message, with its line and its impact.
    pub fn sentence(&self) -> String {
        let place = self.short_place().map(|place| format!(" ({place})"));
        let impact = self.impact.as_ref().map(|impact| format!("; {impact}"));
        let consequence = self.consequence.as_ref().map(|clause| format!(", {clause}"));
        // A warning says the same in more words.
        let gives = self.gives.filter(|gives| *gives != Capability::RunAnyProgram || !self.warns());
        let gives = gives.map(|capability| format!(", which lets the agent {}", capability.phrase()));
        [Some(self.message.clone()), place, consequence, gives, impact].into_iter().flatten().collect()
    }

    /// Everything but the label, for a format that has no layout and gives the place by itself.
    pub fn plain_lines(&self) -> Vec<String> {
        let message = match (&self.blamed, self.place()) {
            (Some(_), Some(place)) => format!("{place}: {}", self.message),
            _ if self.severity.is_some() => self.message.clone(),
            _ => self.sentence(),
        };
        let remarks = self.remarks.iter().map(|remark| format!("{} {}", remark.kind.lead(), remark.text));
        self.call.iter().cloned().chain([message]).chain(remarks).collect()
    }

    /// The file, and the line of its new version, to pin the entry to.
    pub fn anchor(&self) -> Option<(&str, u32)> {
        let own = || Some((self.path.as_deref()?, self.line.unwrap_or(1)));
        self.blamed.as_ref().map(|(path, line)| (path.as_str(), *line)).or_else(own)
    }
}

/// The call as an example, unless `message` quotes it, or its only argument.
pub(super) fn example_beside(message: &str, call: &Call) -> Option<Remark> {
    let only = call.arguments.values().next().filter(|_| call.arguments.len() == 1).and_then(Value::as_str);
    let shown = call.to_string();
    let quoted = message.contains(&shown) || only.is_some_and(|text| message.contains(&format!("`{text}`")));
    (!quoted).then(|| RemarkKind::Example.says(shown))
}

/// Prose as markup: `plain` is applied to its ordinary parts and `code` to those in backticks.
///
/// If the user's words hold backticks of their own, all of it is plain, so that none of them is lost.
pub(super) fn marked_up(prose: &str, plain: impl Fn(&str) -> String, code: impl Fn(&str) -> String) -> String {
    let parts: Vec<&str> = prose.split('`').collect();
    let last = parts.len() - 1;
    let well_formed = parts.iter().enumerate().all(|(index, part)| match index % 2 {
        1 => index < last && !part.is_empty() && part.trim() == *part,
        _ => {
            (index == 0 || part.starts_with([' ', ',', '.', ':', ';', ')']) || (index == last && part.is_empty()))
                && (index == last || part.ends_with([' ', '(']) || (index == 0 && part.is_empty()))
        }
    });
    if !well_formed {
        return plain(prose);
    }
    parts.iter().enumerate().map(|(index, part)| if index % 2 == 1 { code(part) } else { plain(part) }).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn backticks_of_the_users_own_are_kept() {
        let marked = |prose| super::marked_up(prose, str::to_owned, |code| format!("<{code}>"));
        assert_eq!(marked("`a`: by `b c` (`d`), `e`"), "<a>: by <b c> (<d>), <e>");
        for prose in ["by `Bash(echo `id`)`", "by `a`b`", "by ``", "`"] {
            assert_eq!(marked(prose), prose);
        }
    }
}
