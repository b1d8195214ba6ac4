//! Takes the secrets out of a JSON value, where a key or a neighbour can say that a value is one.

use std::ops::Range;

use serde_json::{Map, Value};

use crate::canonical;

use super::looks::{head, in_word, is_opaque, looks_generated};
use super::names::{self, Secrecy};
use super::search::{LAYERS, REDACTED, SHORTEST_TOKEN, Search};
use super::{commands, pairs, shapes};

/// A secret this long is also taken out wherever else its value repeats it. A shorter one may be a common word.
const SHORTEST_ECHO: usize = 12;
const MOST_ECHOES: usize = 32;

/// Gives the text that stands in for a secret.
pub type Mark<'a> = &'a mut dyn FnMut(&str) -> String;

pub(super) struct Walk<'a> {
    search: &'a Search,
    mark: Mark<'a>,
    /// How deep in JSON within strings the walk is.
    depth: usize,
    replaced: usize,
    echoes: Vec<String>,
}

impl<'a> Walk<'a> {
    pub fn new(search: &'a Search, mark: Mark<'a>) -> Self {
        Self { search, mark, depth: 0, replaced: 0, echoes: Vec::new() }
    }

    /// Takes the secrets that were found out of the rest of `value` too.
    pub fn finish(self, value: &mut Value) {
        replace_all(value, &self.echoes, self.mark);
    }

    /// A value whose `own_keys` belong to the protocol, and say nothing of their values.
    pub fn envelope(&mut self, value: &mut Value, own_keys: &[&str]) {
        match value {
            Value::Object(object) => self.object(object, own_keys, Secrecy::Public),
            Value::String(text) if matches!(text.as_str(), "2.0" | "tools/call") => {}
            _ => self.value(value, Secrecy::Public, ""),
        }
    }

    /// `lead` is the key or the arguments before `value`, and `secrecy` is what they say of it.
    pub fn value(&mut self, value: &mut Value, secrecy: Secrecy, lead: &str) {
        let in_settings = self.search.in_settings;
        let is_secret = match &*value {
            _ if secrecy == Secrecy::Listed => true,
            Value::Null | Value::Bool(_) => false,
            Value::String(text) if secrecy.is_doubtful() => !names::is_plain(text, secrecy),
            // A server may be called `secrets`, and its command has to stay in sight.
            Value::Array(_) | Value::Object(_) if in_settings => false,
            _ => secrecy == Secrecy::Secret,
        };
        match value {
            Value::String(text) if !is_secret || (in_settings && secrecy != Secrecy::Listed) => {
                self.in_place(text, lead, Vec::from_iter(is_secret.then_some(0..text.len())));
            }
            Value::String(text) if text != REDACTED => *text = self.hide(text),
            _ if is_secret && *value != REDACTED => {
                self.replaced += 1;
                *value = (self.mark)(&value.to_string()).into();
            }
            Value::Array(items) => self.list(items, secrecy, lead),
            Value::Object(object) => self.object(object, &[], secrecy),
            _ => {}
        }
    }

    /// The caller chooses what it calls a password, so of one that could be its command only the random parts echo.
    fn hide(&mut self, secret: &str) -> String {
        self.replaced += 1;
        let room = MOST_ECHOES - self.echoes.len();
        let could_act = commands::could_act(secret) || (self.search.in_settings && !is_opaque(secret));
        let parts = secret.split(|c: char| could_act && !c.is_ascii_alphanumeric() && !"-_+".contains(c));
        let echoes = parts.filter(|part| part.len() >= SHORTEST_ECHO && (!could_act || is_opaque(part)));
        self.echoes.extend(echoes.take(room).map(str::to_owned));
        (self.mark)(secret)
    }

    /// `outer` is what the object's own name says.
    fn object(&mut self, object: &mut Map<String, Value>, own_keys: &[&str], outer: Secrecy) {
        let labelled = self.search.names.of_labelled(object);
        let mut renamed = Vec::new();
        for (key, value) in object.iter_mut() {
            if own_keys.contains(&key.as_str()) {
                self.envelope(value, if key == "params" { &["name", "arguments"] } else { &[] });
                continue;
            }
            let by_label = labelled.iter().find(|(own, _)| own == key).map(|(_, secrecy)| *secrecy);
            let secrecy = match by_label.unwrap_or_else(|| self.search.names.of_key(key)) {
                Secrecy::Public if inherits(outer, key, value) => outer,
                own => own,
            };
            self.value(value, secrecy, key);
            renamed.extend(self.text(key, "", Vec::new()).map(|clean| (key.clone(), clean)));
        }
        rename(object, renamed);
    }

    /// A list's items are read as a command line or as lines: `["--token", …]`, `["Cookie", …]`.
    fn list(&mut self, items: &mut [Value], secrecy: Secrecy, key: &str) {
        let mut in_private_key = false;
        for at in 0..items.len() {
            let (text, lead) = (items[at].as_str().unwrap_or_default(), command_line(&items[..at]));
            let mut named = self.after(&lead, if items[at].is_number() { "0" } else { text });
            named.extend((in_private_key && shapes::continues_key(text)).then_some(0..text.len()));
            in_private_key = shapes::opens_key(text) || (in_private_key && !text.contains("-----END "));
            if let Value::Array(pair) = &mut items[at]
                && let [Value::String(name), value] = pair.as_mut_slice()
                && let named @ (Secrecy::Secret | Secrecy::Listed) = self.search.names.secrecy(name)
            {
                self.value(value, named, name);
            }
            match &mut items[at] {
                Value::String(text) if !named.is_empty() => self.in_place(text, &lead, named),
                item if !named.is_empty() => self.value(item, Secrecy::Secret, ""),
                item => self.value(item, secrecy, if lead.is_empty() { key } else { &lead }),
            }
        }
    }

    /// The parts of the argument `item` that are secret on a command line that starts with `lead`.
    fn after(&self, lead: &str, item: &str) -> Vec<Range<usize>> {
        if lead.is_empty() || item.is_empty() || (lead.ends_with("_ ") && !item.starts_with('-')) {
            return Vec::new();
        }
        let (line, start) = (format!("{lead}{}", head(item)), lead.len());
        let found = pairs::find(&line, &self.search.names).into_iter().chain(shapes::places(&line));
        // No shell splits an argument, so a value that starts it, or follows a user's name, runs to its end.
        let is_whole = |at| at == start || [" -u ", " --user ", " --from-literal "].iter().any(|it| lead.ends_with(it));
        let inside = found.filter(|secret| secret.start >= start);
        inside.map(|it| it.start - start..if is_whole(it.start) { item.len() } else { it.end - start }).collect()
    }

    fn in_place(&mut self, text: &mut String, lead: &str, named: Vec<Range<usize>>) {
        if let Some(clean) = self.text(text, lead, named) {
            *text = clean;
        }
    }

    /// `text` without its secrets, if it has any.
    pub fn text(&mut self, text: &str, lead: &str, named: Vec<Range<usize>>) -> Option<String> {
        // Most keys and many values are one short word, which shows nothing by itself.
        if named.is_empty() && text.len() < SHORTEST_TOKEN && text.bytes().all(in_word) {
            return None;
        } else if let Some(clean) = named.is_empty().then(|| self.embedded_json(text)).flatten() {
            return Some(clean);
        }
        let (mut clean, mut copied) = (String::new(), 0);
        for secret in self.search.secrets(text, lead, named) {
            clean.extend([&text[copied..secret.start], &self.hide(&text[secret.clone()])]);
            copied = secret.end;
        }
        (copied > 0).then(|| clean + &text[copied..])
    }

    /// `text` written anew, if it is JSON that holds a secret.
    fn embedded_json(&mut self, text: &str) -> Option<String> {
        (self.depth < LAYERS && text.trim_start().starts_with(['{', '['])).then_some(())?;
        let (mut value, before) = (canonical::parse(text.as_bytes()).ok()?, self.replaced);
        self.depth += 1;
        self.value(&mut value, Secrecy::Public, "");
        self.depth -= 1;
        (self.replaced > before).then(|| value.to_string())
    }
}

/// The program among the arguments `before` an item, and the last of them. One that is no plain word becomes `_`.
fn command_line(before: &[Value]) -> String {
    let Some((last, others)) = before.split_last().filter(|(last, _)| last.is_string()) else { return String::new() };
    let word = |item| Value::as_str(item).filter(|it| it.len() <= 64 && !it.contains([' ', '=', ':'])).unwrap_or("_");
    others.iter().take(3).chain([last]).flat_map(|item| [word(item), " "]).collect()
}

/// Whether a member is as secret as its object: `gh` in `access_tokens` is, and `user` in `auth` is not.
fn inherits(outer: Secrecy, key: &str, value: &Value) -> bool {
    let fits = |text: &str| !text.contains(' ') && (outer == Secrecy::Counted || looks_generated(text));
    match outer {
        Secrecy::Secret => !names::is_fact(key),
        _ => outer != Secrecy::Public && value.as_str().is_none_or(|text| fits(text) && !names::is_fact(key)),
    }
}

/// `text` with each of `secrets` replaced, if it holds any.
pub(super) fn without(text: &str, secrets: &[String], mark: Mark<'_>) -> Option<String> {
    secrets.iter().fold(None, |clean: Option<String>, secret| {
        let text = clean.as_deref().unwrap_or(text);
        text.contains(secret.as_str()).then(|| text.replace(secret.as_str(), &mark(secret))).or(clean)
    })
}

/// Replaces each of `secrets` wherever a string, number or key of `value` holds it.
pub(super) fn replace_all(value: &mut Value, secrets: &[String], mark: Mark<'_>) {
    let clean = match value {
        _ if secrets.is_empty() => None,
        Value::String(text) => without(text, secrets, mark),
        Value::Number(number) => without(number.as_str(), secrets, mark),
        Value::Array(items) => return items.iter_mut().for_each(|item| replace_all(item, secrets, mark)),
        Value::Object(object) => {
            object.values_mut().for_each(|item| replace_all(item, secrets, mark));
            let renamed = object.keys().filter_map(|key| Some((key.clone(), without(key, secrets, mark)?))).collect();
            return rename(object, renamed);
        }
        Value::Null | Value::Bool(_) => None,
    };
    if let Some(clean) = clean {
        *value = clean.into();
    }
}

/// Keys that become alike are numbered, so that no value is lost.
fn rename(object: &mut Map<String, Value>, renamed: Vec<(String, String)>) {
    let mut number = 1;
    for (old, new) in renamed {
        let value = object.remove(&old).unwrap_or_default();
        let mut key = new.clone();
        while object.contains_key(&key) {
            number += 1;
            key = format!("{new} {number}");
        }
        object.insert(key, value);
    }
}
