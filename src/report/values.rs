//! Shows a setting's value before and after a change.

use serde_json::Value;

use super::entry::{Remark, RemarkKind};

/// Of two long values, this many bytes that they share are kept on either side of what differs.
const CONTEXT: usize = 60;

/// Otherwise a command or a host could hide from its reviewer by posing as a password.
const WARNINGS: [(&[&str], &str); 2] = [
    (
        &["$(", "<(", "`", ";", "|", "&&"],
        "a redacted part holds shell syntax, and may run a command: read it in `git diff`",
    ),
    (&["@"], "a redacted part holds an `@`, so the real host may be another: read it in `git diff`"),
];

/// The lines that show the old and the new value of the setting `key`, given as `written` and with secrets `hidden`.
pub(super) fn remarks(key: &str, written: &[Option<Value>; 2], hidden: [Option<Value>; 2]) -> Vec<Remark> {
    let shown = |value: &Value| match value.as_object().filter(|members| members.len() == 1) {
        Some(members) => members.get(key).unwrap_or(value).to_string(),
        None => value.to_string(),
    };
    let [whole, left] = [&written[1], &hidden[1]].map(|value| value.as_ref().map(Value::to_string).unwrap_or_default());
    let mut remarks = match (hidden, written) {
        ([Some(mut before), Some(mut after)], [Some(old), Some(new)]) => {
            for members in [&mut before, &mut after].into_iter().filter_map(Value::as_object_mut) {
                members.retain(|key, _| old.get(key).is_none_or(|it| new.get(key) != Some(it)));
            }
            contrasted(&shown(&before), &shown(&after), old == new)
        }
        ([before, after], _) => {
            let sides = [(RemarkKind::Was, before), (RemarkKind::Now, after)].into_iter();
            sides.filter_map(|(kind, value)| Some(kind.says(shown(&value?)))).collect()
        }
    };
    remarks.extend(warnings(&|count| count(&whole) > count(&left)));
    remarks
}

/// Counts some signs in a text.
type Count<'c> = &'c dyn Fn(&str) -> usize;

/// A warning for each kind of sign of which redaction `hides_some`, going by the count that it is given.
pub(super) fn warnings(hides_some: &dyn Fn(Count<'_>) -> bool) -> impl Iterator<Item = Remark> {
    let is_hidden = |signs: &[&str]| hides_some(&|text| signs.iter().map(|sign| text.matches(sign).count()).sum());
    WARNINGS
        .into_iter()
        .filter(move |(signs, _)| is_hidden(signs))
        .map(|(_, warning)| RemarkKind::Warning.says(warning))
}

/// Both values, without most of what they start and end with alike. Nothing that differs is left out.
pub(super) fn contrasted(before: &str, after: &str, really_equal: bool) -> Vec<Remark> {
    if before == after {
        let hidden =
            (!really_equal).then(|| RemarkKind::Help.says("what changed is redacted here; `git diff` shows it"));
        return Vec::from_iter(hidden);
    }
    let head = before.bytes().zip(after.bytes()).take_while(|(a, b)| a == b).count();
    let tails = before.bytes().skip(head).rev().zip(after.bytes().skip(head).rev());
    let tail = tails.take_while(|(a, b)| a == b).count();
    let [head, tail] = [head, tail].map(|shared| if shared > 2 * CONTEXT { shared - CONTEXT } else { 0 });
    let middle = |text: &str| {
        let kept = &text[text.floor_char_boundary(head)..text.ceil_char_boundary(text.len() - tail)];
        format!("{}{kept}{}", if head > 0 { "…" } else { "" }, if tail > 0 { "…" } else { "" })
    };
    vec![RemarkKind::Was.says(middle(before)), RemarkKind::Now.says(middle(after))]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_values_are_cut_down_to_what_differs() {
        let (head, tail) = ("é".repeat(200), "z".repeat(200));
        let remarks = contrasted(&format!("{head}à{tail}"), &format!("{head}â{tail}"), false);
        assert_eq!(remarks[1].text, format!("…{}â{}…", "é".repeat(30), "z".repeat(CONTEXT)));
        assert_eq!(contrasted("ab", "abab", false)[0].text, "ab");
    }
}
