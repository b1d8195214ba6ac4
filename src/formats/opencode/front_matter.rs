//! Front matter as opencode reads it.
//!
//! If the YAML does not parse, it tries once more with every unquoted value that holds a colon taken as text.
//! If that fails too, it goes on without the file, and so without the limits in it.

use super::layer::KEYS;
use crate::formats::agent::{self, Collector, Stop};
use crate::formats::front_matter::FrontMatter;
use crate::formats::tree::{Kind, Node};
use crate::formats::{Role, SettingKind};
use crate::location::Span;
use crate::problem::Problem;

/// Without one of these words, front matter that does not load has cost nothing.
const TELLTALES: [&str; 5] = ["disable", "hidden", "name", "permission", "tools"];

/// What stands between the dashes, from the end of the first three.
pub fn text(file: &str) -> &str {
    let opened = file.strip_prefix("---").filter(|rest| !rest.starts_with('-')).unwrap_or_default();
    opened.split_once("\n---").map_or(opened, |(inside, _)| inside)
}

/// A word after the first dashes names the language of what follows, and for `js` that is run. False if there is none.
pub fn note_language(collector: &mut Collector, file: &str) -> bool {
    let has_language = text(file).split('\n').next().is_some_and(|word| !word.trim_matches([' ', '\t']).is_empty());
    if has_language {
        let setting = collector.setting(SettingKind::Hook, &["front matter"], Span::TOP).saying(text(file));
        let setting = setting.labelled("front matter in another language, which opencode may run");
        collector.add_program(setting.running(Role::Helper, &[super::PROGRAM]));
    }
    has_language
}

/// Hands the fields of `file` to `take`.
pub fn read<T>(
    collector: &mut Collector,
    file: &str,
    take: impl FnOnce(&mut Collector, &Node<'_>) -> Result<T, Stop>,
) -> Result<T, Stop> {
    let none = Node { span: Span::TOP, kind: Kind::Table(Vec::new()) };
    if note_language(collector, file) {
        return take(collector, &none);
    }
    let has_stakes = TELLTALES.iter().any(|word| text(file).contains(word)) || text(file).contains('\\');
    if has_stakes && is_unusual(text(file)) {
        let setting = collector.setting(SettingKind::Unmodelled, &[], Span::TOP).saying(text(file));
        collector.add(setting.labelled("front matter that may not load as it is written"));
    }
    let flaw = match fields(file) {
        Ok(Some(fields)) => return check_texts(file, &fields).and_then(|()| take(collector, &fields)),
        Ok(None) => return take(collector, &none),
        Err(flaw) => flaw,
    };
    let mended = mended(collector, file);
    match fields(&mended) {
        Ok(Some(fields)) if file.starts_with("---\n") && file.contains("\n---") => {
            check_texts(&mended, &fields).and_then(|()| take(collector, &fields))
        }
        _ if has_stakes => Err(Stop::Refused(flaw)),
        _ => take(collector, &none),
    }
}

/// Fails where opencode's parser of YAML, which is the stricter, may fail.
fn fields(file: &str) -> Result<Option<Node<'_>>, Problem> {
    let Some(FrontMatter { fields, flaw, .. }) = FrontMatter::of("", file) else { return Ok(None) };
    flaw.map_or(Ok(()), |flaw| Err(Problem { path: None, ..flaw }))?;
    let is_unprintable = |c: char| c.is_control() && !"\t\n\u{85}".contains(c) || matches!(c, '\u{fffe}' | '\u{ffff}');
    if let Some((line, _)) = (1..).zip(text(file).split('\n')).find(|(_, line)| line.contains(is_unprintable)) {
        return Err(Problem::new("the front matter has a control character").at_line(line).remedy("retype this line"));
    }
    if let Some((line, _)) = (1..).zip(text(file).split('\n')).find(|(_, line)| has_tag(line)) {
        return Err(Problem::new("a value starts with `!`").at_line(line).remedy("put it in quotes"));
    }
    check_keys(&fields).map(|()| Some(fields))
}

/// Whether it uses a corner of YAML in which the two parsers were seen to differ.
fn is_unusual(yaml: &str) -> bool {
    let mut depth = 0_usize;
    let is_odd = |line: &str| {
        let item = line.trim_start_matches([' ', '-']);
        let value = item.split_once(": ").map_or(item, |(_, value)| value).trim_start();
        let is_in_brackets = depth > 0 || value.starts_with(['[', '{']) || item.starts_with(['[', '{']);
        if is_in_brackets {
            depth = (depth + line.matches(['[', '{']).count()).saturating_sub(line.matches([']', '}']).count());
        }
        let mut words = line.split([' ', '[', '{', ',']);
        item.starts_with(['&', '?', ':', '%'])
            || line.starts_with("...")
            || value.starts_with('&')
            || is_in_brackets && words.any(|word| word.starts_with(['|', '>', '!', '&']))
    };
    yaml.contains(['\r', '\u{85}', '\u{2028}', '\u{2029}', '\u{feff}']) || yaml.lines().any(is_odd)
}

fn has_tag(line: &str) -> bool {
    let item = line.trim_start_matches([' ', '-']);
    let value = item.split_once(": ").map_or(item, |(_, value)| value).trim_start();
    value.starts_with('!') || item.starts_with('!')
}

/// Its older YAML takes `2026-01-01` for a date and `1:30` for a number, and it then refuses them as text.
fn check_texts(file: &str, fields: &Node<'_>) -> Result<(), Stop> {
    let is_figure = |written: &str| {
        let unsigned = written.trim_start_matches(['+', '-']).to_ascii_lowercase();
        let digits = unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0b")).unwrap_or(&unsigned);
        let letters = if unsigned.starts_with("0x") { "abcdef_" } else { " _:.+-etz" };
        matches!(digits, ".inf" | ".nan")
            || unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.')
                && digits.chars().all(|c| c.is_ascii_digit() || letters.contains(c))
    };
    let mut texts = agent::entries(fields)
        .into_iter()
        .filter(|it| matches!(&*it.key, "description" | "model" | "name" | "variant"));
    let figure = texts.find(|entry| file.get(entry.value.span.bytes()).is_some_and(is_figure));
    figure.map_or(Ok(()), |entry| Err(agent::must_be("text in quotes", entry)))
}

fn check_keys(node: &Node<'_>) -> Result<(), Problem> {
    match &node.kind {
        Kind::List(items) => items.iter().try_for_each(|item| check_keys(item)),
        Kind::Table(entries) => {
            let mut seen = foldhash::HashSet::default();
            if let Some(again) = entries.iter().find(|entry| !seen.insert(&entry.key) || entry.key == "__proto__") {
                let problem = Problem::new(format!("`{}` is repeated", again.key));
                return Err(problem.at_line(again.span.line).remedy("join the two"));
            }
            entries.iter().try_for_each(|entry| check_keys(&entry.value))
        }
        _ => Ok(()),
    }
}

/// The second try, with every line and nearly every byte in its place. The text of a value is not kept, so one
/// that is not prose becomes a setting.
fn mended(collector: &mut Collector, file: &str) -> String {
    let is_key = |key: &str| {
        key.starts_with(|c: char| !c.is_ascii_digit()) && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let mend =
        |(number, line): (u32, &str)| match line.split_once(':').map(|(key, value)| (key.trim_end(), value.trim())) {
            Some((key, value)) if is_key(key) && value.contains(':') && !value.starts_with(['"', '\'']) => {
                if !KEYS.prose.iter().chain(&KEYS.naming_no_files).any(|prose| prose == key) {
                    let setting = collector.setting(SettingKind::Unmodelled, &[key], Span::new(number, 0..0));
                    collector.add(setting.saying(value));
                }
                format!("{:1$}", format!("{key}: |2-"), line.len().min(u16::MAX.into()))
            }
            _ => line.to_owned(),
        };
    format!("---{}\n---\n", Vec::from_iter((1..).zip(text(file).split('\n')).map(mend)).join("\n"))
}
