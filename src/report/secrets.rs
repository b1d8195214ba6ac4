//! The one place where a report loses its secrets.
//!
//! A report is worded with the users' texts as they are, and passes through here before any format sees it. Each
//! struct is taken apart in full, so a new field does not compile until someone has decided whether it needs hiding.

use serde_json::Value;

use crate::finding::Finding;
use crate::fixtures::Outcome;
use crate::policy::Call;
use crate::problem::Problem;
use crate::redact::{Redactor, holds_credential};

use super::entry::{RemarkKind, ReportItem};
use super::section::Section;
use super::{Heading, Report, text_diff, values};

/// Numbers the secrets of one report. A reader then sees that one changed, or is used twice, and learns nothing of it.
#[derive(Default)]
pub struct Secrets {
    numbers: foldhash::HashMap<String, usize>,
}

/// Where the users' words in a text come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    /// Any file. Every random-looking token is hidden.
    AnyFile,
    /// A Trustline policy, whose rules list ids of documents and the like, or no file: our own messages give hashes.
    OurOwn,
}

impl Quoting {
    fn by_path(path: Option<&String>) -> Self {
        if path.is_some() { Self::AnyFile } else { Self::OurOwn }
    }

    fn redactor(self) -> Redactor {
        if self == Self::AnyFile { Redactor::for_settings() } else { Redactor::default() }
    }
}

impl Report {
    pub(super) fn without_secrets(mut self, secrets: &mut Secrets) -> Self {
        // An overview is worded without its secrets.
        let Self { version: _, ok: _, checked: _, overview: _, differences, findings, outcomes, heading } = &mut self;
        if let Some(differences) = differences {
            for change in &mut differences.capabilities {
                secrets.entry(&mut change.entry, Quoting::AnyFile);
                secrets.texts([&mut change.who], Quoting::AnyFile);
                secrets.value(&mut change.witness, "", Quoting::AnyFile);
            }
            differences.other_changes.iter_mut().for_each(|entry| secrets.entry(entry, Quoting::AnyFile));
            differences.policies.iter_mut().for_each(|section| secrets.section(section));
        }
        findings.iter_mut().for_each(|finding| secrets.finding(finding));
        for Outcome { name, message, accepted, .. } in outcomes {
            secrets.texts([name, message].into_iter().chain(accepted), Quoting::AnyFile);
        }
        let Heading { tone: _, title: _, summary: _, subject, next } = heading;
        secrets.texts([subject], Quoting::OurOwn);
        secrets.texts([next], Quoting::AnyFile);
        self
    }
}

impl Secrets {
    /// The JSON result of a command that prints no [`Report`], without the secrets in its `findings`.
    pub fn result(&mut self, result: &Value) -> Value {
        let mut result = result.clone();
        let findings = result.get_mut("findings").and_then(Value::as_array_mut).into_iter().flatten();
        for finding in findings.filter(|finding| finding.get("path").is_some()).filter_map(Value::as_object_mut) {
            for (_, part) in
                finding.iter_mut().filter(|(key, _)| ["message", "remedy", "witness"].contains(&key.as_str()))
            {
                self.value(part, "", Quoting::AnyFile);
            }
        }
        result
    }

    pub fn problem(&mut self, Problem { message, remedy, path, line: _ }: &mut Problem) {
        self.texts([message].into_iter().chain(remedy), Quoting::by_path(path.as_ref()));
    }

    pub fn finding(&mut self, finding: &mut Finding) {
        let Finding {
            message,
            remedy,
            path,
            witness,
            code: _,
            cause: _,
            severity: _,
            line: _,
            rule: _,
            repair: _,
            commit: _,
        } = finding;
        let quoting = Quoting::by_path(path.as_ref());
        self.texts([message].into_iter().chain(remedy), quoting);
        witness.iter_mut().for_each(|call| self.call(call, quoting));
    }

    pub(super) fn call(&mut self, Call { tool, arguments }: &mut Call, quoting: Quoting) {
        let mut hidden = std::mem::take(arguments).into();
        self.value(&mut hidden, "", quoting);
        *arguments = hidden.as_object_mut().map(std::mem::take).unwrap_or_default();
        self.texts([tool], quoting);
    }

    fn section(&mut self, section: &mut Section) {
        let quoting = section.quoting;
        for change in &mut section.changes {
            self.entry(&mut change.entry, quoting);
            // Programs replay a witness. One made from a Trustline policy is spoilt only for a real credential.
            if quoting == Quoting::AnyFile || holds_credential(&change.witness) {
                self.value(&mut change.witness, "", quoting);
            }
        }
        section.unproven.iter_mut().chain(&mut section.warnings).for_each(|entry| self.entry(entry, quoting));
    }

    fn entry(&mut self, entry: &mut ReportItem, quoting: Quoting) {
        let ReportItem { message, rule, call, consequence, remarks, old, new, key, key_names_value, texts, .. } = entry;
        let remarked = remarks.iter_mut().map(|remark| &mut remark.text);
        self.texts(rule.iter_mut().chain([message]).chain(call).chain(consequence).chain(remarked), quoting);

        if let Some(written) = texts.take() {
            let redactor = quoting.redactor();
            let hidden =
                written.each_ref().map(|text| redactor.text_with(text, &mut |secret| self.mark(secret)).into_owned());
            remarks.extend(text_diff::remarks(&written, &hidden));
        }
        // Values are cut down to what differs only now, since a secret that is cut in two may not be recognised.
        let written = [old.clone(), new.clone()];
        if written.iter().flatten().any(is_fingerprint) {
            // A hash lets whoever knows the rest of the file try out guesses at a password in it.
            old.iter_mut().chain(new).for_each(|value| *value = self.mark(&value.to_string()).into());
            remarks.push(RemarkKind::Help.says("`git diff` shows the text"));
            return;
        }
        let name = if *key_names_value { key.as_str() } else { "" };
        old.iter_mut().chain(new.iter_mut()).for_each(|value| self.value(value, name, quoting));
        remarks.extend(values::remarks(key, &written, [old.clone(), new.clone()]));
    }

    fn texts<'t>(&mut self, texts: impl IntoIterator<Item = &'t mut String>, quoting: Quoting) {
        texts.into_iter().for_each(|text| *text = self.prose(text, quoting));
    }

    /// A call that `text` quotes is read as the JSON that it is, so that its secrets get their usual numbers.
    pub(super) fn prose(&mut self, text: &str, quoting: Quoting) -> String {
        let redactor = quoting.redactor();
        let Some((before, mut arguments, after)) = around_arguments(text) else {
            return redactor.text_with(text, &mut |secret| self.mark(secret)).into_owned();
        };
        let [before, after] = [before, after].map(|it| redactor.text_with(it, &mut |secret| self.mark(secret)));
        self.value(&mut arguments, "", quoting);
        format!("{before}{arguments}{after}")
    }

    fn value(&mut self, value: &mut Value, key: &str, quoting: Quoting) {
        quoting.redactor().value_with(value, key, &mut |secret| self.mark(secret));
    }

    fn mark(&mut self, secret: &str) -> String {
        let next = self.numbers.len() + 1;
        format!("[REDACTED-{}]", self.numbers.entry(secret.to_owned()).or_insert(next))
    }
}

/// The arguments of the call in `text`, as a [`Call`] prints them, and what stands before and after them.
fn around_arguments(text: &str) -> Option<(&str, Value, &str)> {
    let (before, rest) = text.split_at(text.find(" {\"")? + 1);
    let arguments: Value = serde_json::Deserializer::from_str(rest).into_iter().next()?.ok()?;
    // Within backticks it is part of a rule, and the words before it may be what says that it is secret.
    let after = rest.strip_prefix(&arguments.to_string()).filter(|_| before.matches('`').count() % 2 == 0)?;
    Some((before, arguments, after))
}

/// Whether a reader has put a hash in place of a text that it does not show.
fn is_fingerprint(value: &Value) -> bool {
    value.as_str().and_then(|text| text.strip_prefix("sha256:")).is_some_and(|hash| hash.len() == 64)
}
