//! Shows what changed in an artifact's text.

use std::sync::Arc;

use super::entry::{Remark, RemarkKind};
use super::values::{contrasted, warnings};
use crate::git::changed_lines;
use crate::text::counted;

/// Beyond this many lines, the reader is sent to `git diff`.
const MOST_LINES: usize = 40;
const LONGEST_LINE: usize = 300;

/// The lines that differ between two texts, given as `written` and with secrets `hidden`.
///
/// Secrets are hidden in each text as a whole, since a key that spans lines is not recognised by one of them.
pub(super) fn remarks(written: &[Arc<str>; 2], [old, new]: &[String; 2]) -> Vec<Remark> {
    let mut remarks = Vec::new();
    let [before, after] =
        [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n').map(|it| it.trim_end_matches('\n'))));
    let whole = || vec![[0..before.len(), 0..after.len()]];
    for [removed, added] in changed_lines(old, new).unwrap_or_else(|_| whole()) {
        let [removed, added] = [before.get(removed), after.get(added)].map(Option::unwrap_or_default);
        match (removed, added) {
            ([before], [after]) if after.len() > LONGEST_LINE => {
                let kinds = [RemarkKind::Removed, RemarkKind::Added].into_iter();
                remarks.extend(kinds.zip(contrasted(before, after, false)).map(|(kind, cut)| kind.says(cut.text)));
            }
            _ => {
                remarks.extend(removed.iter().map(|line| RemarkKind::Removed.says(*line)));
                remarks.extend(added.iter().map(|line| RemarkKind::Added.says(*line)));
            }
        }
    }
    let left_out = remarks.len().saturating_sub(MOST_LINES);
    remarks.truncate(MOST_LINES);
    let mut is_cut = false;
    for Remark { text, .. } in remarks.iter_mut().filter(|remark| remark.text.len() > LONGEST_LINE) {
        text.replace_range(text.floor_char_boundary(LONGEST_LINE).., "…");
        is_cut = true;
    }
    let unseen = match left_out {
        0 if is_cut => Some("long lines are cut".to_owned()),
        0 if remarks.is_empty() && written[0] != written[1] => Some("what changed is redacted".to_owned()),
        0 => None,
        count => Some(format!("{} not shown", counted(count, "more line"))),
    };
    remarks.extend(unseen.map(|unseen| RemarkKind::Warning.says(format!("{unseen}: read the file in `git diff`"))));
    // What was hidden in the old text has been reviewed before.
    let hides_more = |count: &dyn Fn(&str) -> usize| count(&written[1]) + count(old) > count(new) + count(&written[0]);
    remarks.extend(warnings(&hides_more));
    remarks
}
