//! Puts a changed program or setting into words, without its secrets.

use serde_json::{Value, json};

use crate::diff::{SettingChange, Verdict};
use crate::formats::{Setting, SettingKind};
use crate::review::How;

use super::changes::Wording;
use super::entry::{Entry, Remark, RemarkKind, Tone};

/// Of two long values, this many bytes that they share are kept on either side of what differs.
const CONTEXT: usize = 60;

/// What makes a shell run something more.
const SHELL_SYNTAX: [&str; 6] = ["$(", "<(", "`", ";", "|", "&&"];

impl Wording<'_> {
    pub fn setting(&self, change: &SettingChange) -> Option<Entry> {
        let (old, new) = (change.old.as_ref(), change.new.as_ref());
        let how = old.map_or(How::Added, |_| new.map_or(How::Removed, |_| How::Changed));
        let name = &new.or(old)?.label;
        let key = new.or(old)?.key.last();
        let unmodelled = (change.verdict == Verdict::Unproven).then_some("what it does is outside the model");
        let message = change.why.or(unmodelled).map_or_else(|| name.clone(), |why| format!("{name}: {why}"));
        let mut entry = self.entry("setting", Tone::of(change.verdict), how.word(), &message);
        entry.line = new.and_then(|setting| self.line_of(&setting.location));
        entry.old_line = old.and_then(|setting| self.line_of(&setting.location)).filter(|_| new.is_none());
        [entry.old, entry.new] = [old, new].map(|setting| Some(self.redacted(setting?)).filter(|it| !it.is_null()));

        let shown = |value: &Value| match value.as_object().filter(|members| members.len() == 1) {
            Some(members) => members.get(key).unwrap_or(value).to_string(),
            None => value.to_string(),
        };
        entry.remarks = match (entry.old.clone(), entry.new.clone(), old.zip(new)) {
            (Some(mut before), Some(mut after), Some((old, new))) => {
                for members in [&mut before, &mut after].into_iter().filter_map(Value::as_object_mut) {
                    members.retain(|key, _| old.value.get(key).is_none_or(|it| new.value.get(key) != Some(it)));
                }
                contrasted(&shown(&before), &shown(&after), old.value == new.value)
            }
            (before, after, _) => {
                let sides = [(RemarkKind::Was, before), (RemarkKind::Now, after)].into_iter();
                sides.filter_map(|(kind, value)| Some(kind.says(shown(&value?)))).collect()
            }
        };
        // Otherwise a command could hide from its reviewer by posing as a password.
        if new.zip(entry.new.as_ref()).is_some_and(|(new, shown)| shell_syntax(&new.value) > shell_syntax(shown)) {
            let warning = "a redacted part holds shell syntax, and may run a command: read it in `git diff`";
            entry.remarks.push(RemarkKind::Warning.says(warning));
        }
        Some(entry)
    }

    /// Of a setting that is not known, only the name can tell that the value is a secret.
    fn redacted(&self, setting: &Setting) -> Value {
        let key = if setting.kind == SettingKind::Unmodelled { setting.key.last() } else { "" };
        let mut named = json!({key: setting.value});
        self.redactor.value(&mut named);
        named.as_object_mut().and_then(|members| members.values_mut().next()).map(Value::take).unwrap_or_default()
    }
}

fn shell_syntax(value: &Value) -> usize {
    let text = value.to_string();
    SHELL_SYNTAX.iter().map(|syntax| text.matches(syntax).count()).sum()
}

/// Both values, without most of what they start and end with alike. Nothing that differs is left out.
fn contrasted(before: &str, after: &str, really_equal: bool) -> Vec<Remark> {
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
