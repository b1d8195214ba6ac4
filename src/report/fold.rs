//! Tells of a warning once, however many rules earn it.

use std::borrow::Cow;

use super::entry::{Remark, RemarkKind, ReportItem};
use super::topic::Topic;

/// Fewer copies than this are quicker to read than a list of lines.
const COPIES: usize = 3;
const MOST_LINES: usize = 12;

/// The first copy of each warning names the lines of the others. A change stays, and only loses its copy.
pub(super) fn warnings(entries: Vec<Cow<'_, ReportItem>>) -> Vec<Cow<'_, ReportItem>> {
    let keys = Vec::from_iter(entries.iter().map(|entry| likeness(entry)));
    let mut copies = foldhash::HashMap::<&str, Vec<(usize, Option<u32>)>>::default();
    for (index, (key, entry)) in keys.iter().zip(&entries).enumerate() {
        key.iter().for_each(|key| copies.entry(key).or_default().push((index, entry.line)));
    }
    let folded = entries.into_iter().enumerate().filter_map(|(index, mut entry)| {
        match keys[index].as_deref().and_then(|key| copies.get(key)).filter(|all| all.len() >= COPIES) {
            None => {}
            Some(all) if all[0].0 == index => entry.to_mut().remarks.push(others(&all[1..])),
            Some(_) if entry.call.is_none() => return None,
            Some(_) => {
                entry.to_mut().remarks.retain(|it| !matches!(it.kind, RemarkKind::Warning | RemarkKind::Example))
            }
        }
        Some(entry)
    });
    folded.collect()
}

/// An entry's warnings without the user's words, which stand in backticks.
fn likeness(entry: &ReportItem) -> Option<String> {
    let attached = entry.remarks.iter().filter(|remark| remark.kind == RemarkKind::Warning).map(|it| &it.text);
    let own = matches!(entry.topic, Topic::Finding(_)).then_some(&entry.message);
    let words: String = own.into_iter().chain(attached).flat_map(|text| text.split('`').step_by(2)).collect();
    Some(words).filter(|words| !words.is_empty() && entry.line.is_some())
}

fn others(copies: &[(usize, Option<u32>)]) -> Remark {
    let lines = copies.iter().take(MOST_LINES).filter_map(|(_, line)| Some(line.as_ref()?.to_string()));
    let more =
        if copies.len() > MOST_LINES { format!(" and {} more", copies.len() - MOST_LINES) } else { String::new() };
    RemarkKind::Also.says(format!("the same holds of lines {}{more}", Vec::from_iter(lines).join(", ")))
}
