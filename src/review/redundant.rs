//! A rule is called redundant only if `diff` would find its removal no wider.
//!
//! The prover finds the rules that others of the same file cover. In an agent's file that is not enough: a covered
//! deny may still confine the sandbox, override another file, or be spelled in a way that nobody has measured.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::diff::{Verdict, compare_in_place};
use crate::finding::{Code, Finding};
use crate::formats::{self, Document, Input, edit};
use crate::location::Span;
use crate::policy::Labels;

use super::State;

/// Takes the `redundant` findings that do not hold out of `findings`. `text` is the file's, as it was saved.
pub fn confirm(findings: &mut Vec<Finding>, document: &Document, text: &str, state: Option<&State>) {
    let span = |finding: &Finding| Some(finding.rule.as_ref().filter(|_| finding.code == Code::Redundant)?.span);
    let claimed: Vec<Span> = findings.iter().filter_map(span).collect();
    if claimed.is_empty() {
        return;
    }
    let text = crate::input::decode(&document.path, text.as_bytes()).unwrap_or_default();
    let removal = Removal { document, text: &text, others: neighbours(document, state) };
    // Nearly always all of them can go, which takes one comparison.
    let (mut confirmed, mut pending) = (Vec::new(), vec![&claimed[..]]);
    while let Some(group) = pending.pop() {
        if removal.is_no_wider(&[&confirmed, group].concat()) {
            confirmed.extend(group);
        } else if group.len() > 1 {
            pending.extend(<[_; 2]>::from(group.split_at(group.len() / 2)));
        }
    }
    confirmed.sort_unstable();
    findings.retain(|finding| span(finding).is_none_or(|span| confirmed.binary_search(&span).is_ok()));
}

/// The other files that one run of the agent may load together with `document`.
fn neighbours(document: &Document, state: Option<&State>) -> BTreeMap<String, Arc<Document>> {
    let Some((agent, own)) = document.agent_and_project() else { return BTreeMap::new() };
    let is_near =
        |(other, project): (&str, &str)| other == agent && (own.starts_with(project) || project.starts_with(own));
    let files = state.into_iter().flat_map(|state| &state.policies);
    let near = files.filter(|(_, file)| file.agent_and_project().is_some_and(is_near));
    near.map(|(path, file)| (path.clone(), file.clone())).collect()
}

struct Removal<'a> {
    document: &'a Document,
    text: &'a str,
    others: BTreeMap<String, Arc<Document>>,
}

impl Removal<'_> {
    fn is_no_wider(&self, spans: &[Span]) -> bool {
        let Document { path, project, format, .. } = self.document;
        let read = |text: &str| {
            let input = Input { path, project, bytes: text.as_bytes(), labels: &Labels::new() };
            let file = Arc::new(formats::load_input(&input, format).ok().filter(|file| file.dropped.is_none())?);
            let mut files = self.others.clone();
            files.insert(path.clone(), file.clone());
            Some((file, files))
        };
        read(self.text).zip(read(&edit::without(self.text, spans))).is_some_and(|((old, before), (new, after))| {
            let found = compare_in_place([&before, &after], &[[&old, &new]], &Vec::new);
            Verdict::of_all(found.iter().map(|comparison| comparison.verdict())).is_no_wider()
        })
    }
}
