//! Takes secrets out of whatever is about to be hashed, stored or shown.
//!
//! A secret is known by its name ([`names`]), by the text that introduces it ([`pairs`]) or by its own
//! shape ([`shapes`]). Everything else stays, since an audit is only useful if it shows what was asked.

mod code;
mod commands;
mod escapes;
mod extent;
mod names;
mod pairs;
mod pem;
mod shapes;
#[cfg(test)]
mod tests;
mod urls;

use std::borrow::Cow;
use std::ops::Range;

use serde_json::{Map, Value};

use crate::canonical::{self, Number};
use crate::policy::Call;

use escapes::Unescaped;
use names::{Names, Secrecy};

/// What stands in for a secret.
pub const REDACTED: &str = "[REDACTED]";

/// How many layers of escaping, or of JSON inside a string, are looked through.
const LAYERS: usize = 4;

/// A secret this long is also taken out wherever else its message repeats it. A shorter one may be a common word.
const SHORTEST_ECHO: usize = 12;
const MOST_ECHOES: usize = 32;

/// Finds and replaces secrets. The default knows only the built-in names.
#[derive(Clone, Default)]
pub struct Redactor {
    names: Names,
    known: Vec<String>,
}

/// A JSON-RPC message that has been through a [`Redactor`]. The audit chain takes nothing else.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Redacted(Value);

impl Redacted {
    /// The message.
    pub fn value(&self) -> &Value {
        &self.0
    }
}

impl Redactor {
    /// A redactor that also hides the values of `keys`: a policy's `redact` list.
    pub fn new(keys: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { names: Names::new(keys), known: Vec::new() }
    }

    /// Also hides these very texts, wherever they are.
    #[must_use]
    pub fn also_hiding(self, secrets: &[String]) -> Self {
        Self { known: secrets.to_vec(), ..self }
    }

    /// `text` without its secrets.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match without(text, &self.known) {
            Some(clean) => self.walk().text(&clean).into_owned().into(),
            None => self.walk().text(text),
        }
    }

    /// Takes the secrets out of `value`, keys included.
    pub fn value(&self, value: &mut Value) {
        replace_text(value, &self.known);
        let mut walk = self.walk();
        walk.value(value, Secrecy::Public);
        replace_text(value, &walk.hidden);
    }

    /// Whether `text` holds a secret that looks issued, rather than a reference, a pattern or a placeholder.
    pub fn finds_credential(&self, text: &str) -> bool {
        let mut found = Vec::new();
        self.walk().find(text, LAYERS, &mut found);
        found.into_iter().any(|secret| {
            let secret = &text[secret];
            let has = |test: fn(&u8) -> bool| secret.as_bytes().iter().any(test);
            let mixed = has(u8::is_ascii_digit) || (has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase));
            let placeholder =
                ["example", "xxxx", "your", "dummy"].iter().any(|word| secret.to_lowercase().contains(word));
            let symbolic = secret.contains(['$', '{', '<', '*', '[', '(', '%']) || secret.ends_with("KEY-----");
            let key = secret.starts_with("-----BEGIN ") && secret.len() > 100;
            key || (secret.len() >= 16 && mixed && names::looks_generated(secret) && !placeholder && !symbolic)
        })
    }

    /// A redactor for an agent's own files.
    pub fn for_settings() -> Self {
        Self::default()
    }

    /// Whether `value` holds anything that would be hidden.
    pub fn holds_secret(&self, value: &Value) -> bool {
        let mut clean = value.clone();
        self.value(&mut clean);
        clean != *value
    }

    /// Whether `value` holds a secret that looks issued.
    pub fn holds_credential(&self, value: &Value) -> bool {
        self.finds_credential(&value.to_string())
    }

    /// `call` without its secrets.
    pub fn call(&self, call: &Call) -> Call {
        let mut arguments = Value::Object(call.arguments.clone());
        self.value(&mut arguments);
        let arguments = arguments.as_object_mut().map(std::mem::take).unwrap_or_default();
        Call { tool: self.text(&call.tool).into_owned(), arguments }
    }

    /// A message as the audit records it: without secrets, and with numbers that RFC 8785 would round as text.
    ///
    /// A policy that hides `name` or `id` means arguments, so the envelope's own keys are not looked up.
    pub fn message(&self, mut message: Value) -> Redacted {
        replace_text(&mut message, &self.known);
        let mut walk = Walk { spell_numbers: true, ..self.walk() };
        walk.envelope(&mut message, &["jsonrpc", "id", "method", "params"]);
        replace_text(&mut message, &walk.hidden);
        Redacted(message)
    }

    fn walk(&self) -> Walk<'_> {
        Walk { names: &self.names, layers: LAYERS, spell_numbers: false, hidden: Vec::new(), changed: false }
    }
}

struct Walk<'a> {
    names: &'a Names,
    layers: usize,
    spell_numbers: bool,
    /// The secrets taken out so far.
    hidden: Vec<String>,
    changed: bool,
}

impl Walk<'_> {
    fn envelope(&mut self, value: &mut Value, own_keys: &[&str]) {
        match value {
            Value::Object(object) => self.object(object, own_keys, Secrecy::Public),
            _ => self.value(value, Secrecy::Public),
        }
    }

    fn value(&mut self, value: &mut Value, secrecy: Secrecy) {
        match (&mut *value, secrecy) {
            (_, Secrecy::Listed) => self.hide(value),
            (Value::Null | Value::Bool(_), _) => {}
            (_, Secrecy::Secret) => self.hide(value),
            (Value::String(text), _) if secrecy.is_doubtful() && !names::is_plain(text, secrecy) => self.hide(value),
            (Value::String(text), _) => {
                if let Cow::Owned(clean) = self.text(text) {
                    *text = clean;
                }
            }
            (Value::Number(number), _) => {
                if self.spell_numbers && !is_portable(number) {
                    *value = number.as_str().into();
                }
            }
            (Value::Array(items), _) => self.list(items, secrecy),
            (Value::Object(object), _) => self.object(object, &[], secrecy),
        }
    }

    fn hide(&mut self, value: &mut Value) {
        if *value != REDACTED {
            self.changed = true;
            if let Value::String(secret) = std::mem::replace(value, REDACTED.into()) {
                self.remember(&secret);
            }
        }
    }

    /// The caller chooses what it calls a password, so of one that could be its command only the random parts count.
    fn remember(&mut self, secret: &str) {
        let room = MOST_ECHOES - self.hidden.len();
        if secret.len() < SHORTEST_ECHO || room == 0 {
            return;
        }
        if commands::could_act(secret) {
            let parts = secret.split(|c: char| !c.is_ascii_alphanumeric() && !"-_+".contains(c));
            let random = parts.filter(|part| part.len() >= SHORTEST_ECHO && names::is_opaque(part));
            self.hidden.extend(random.take(room).map(str::to_owned));
        } else {
            self.hidden.push(secret.to_owned());
        }
    }

    /// `outer` is what the object's own name says.
    fn object(&mut self, object: &mut Map<String, Value>, own_keys: &[&str], outer: Secrecy) {
        let mut renamed = Vec::new();
        let has_value = object.len() > 1 && object.keys().any(|key| names::holds_a_value(key));
        let named = has_value.then(|| {
            let labels = object.iter().filter(|(key, _)| names::holds_a_name(key)).filter_map(|(_, v)| v.as_str());
            labels.map(|label| self.names.of_key(label)).find(|secrecy| *secrecy != Secrecy::Public)
        });
        for (key, value) in object.iter_mut() {
            if own_keys.contains(&key.as_str()) {
                self.envelope(value, if key == "params" { &["name", "arguments"] } else { &[] });
                continue;
            }
            let secrecy = named.flatten().filter(|_| names::holds_a_value(key));
            let secrecy = match secrecy.unwrap_or_else(|| self.names.of_key(key)) {
                Secrecy::Public if inherits(outer, key, value) => outer,
                own => own,
            };
            self.value(value, secrecy);
            if let Cow::Owned(clean) = self.text(key) {
                renamed.push((key.clone(), clean));
            }
        }
        rename(object, renamed);
    }

    /// A list's items are read with the one before them: `["--token", …]`, `["Cookie", …]`.
    fn list(&mut self, items: &mut [Value], secrecy: Secrecy) {
        let mut in_private_key = false;
        for at in 0..items.len() {
            let (before, item) = (&items[..at], &items[at]);
            let text = item.as_str().unwrap_or_default();
            let hidden = (in_private_key && pem::continues(text))
                || (item.is_string() || item.is_number()) && self.introduces(before, item);
            in_private_key = pem::opens(text) || (in_private_key && !text.contains("-----END "));
            if let Value::Array(pair) = &mut items[at]
                && let [Value::String(name), value] = pair.as_mut_slice()
                && let named @ (Secrecy::Secret | Secrecy::Listed) = self.names.secrecy(name)
            {
                self.value(value, named);
            }
            self.value(&mut items[at], if hidden { Secrecy::Secret } else { secrecy });
        }
    }

    /// Whether `item` would be a secret on a command line, after the words `before` it.
    fn introduces(&self, before: &[Value], item: &Value) -> bool {
        let Some(name) = before.last().and_then(Value::as_str).filter(|name| name.len() <= 64) else { return false };
        let programs = before.iter().take(3).filter_map(Value::as_str).filter(|word| word.len() <= 64);
        let mut line: String = programs.chain([name]).flat_map(|word| [word, " "]).collect();
        let start = line.len();
        line.push_str(item.as_str().map_or("0", |text| &text[..text.floor_char_boundary(256)]));
        let mut found = Vec::new();
        pairs::find(&line, self.names, &mut found);
        // A secret further in has a name of its own, and is found when the item is read alone.
        let inside = |secret: &Range<usize>| {
            secret.start == start
                || matches!(name, "-u" | "--user" | "--from-literal")
                || ["-p", "--from-literal=", "--body=", "--value="].iter().any(|flag| line[start..].starts_with(flag))
        };
        !name.contains([' ', '=', ':']) && found.iter().any(|secret| secret.end > start && inside(secret))
    }

    fn text<'t>(&mut self, text: &'t str) -> Cow<'t, str> {
        // Most keys and many values are one word, which can be a token but no pair, escape or JSON.
        let mut found = Vec::new();
        if text.bytes().all(pairs::in_word) {
            shapes::find(text, &mut found);
            if found.is_empty() {
                return text.into();
            }
        }
        self.find(text, LAYERS, &mut found);
        found.retain(|secret| &text[secret.clone()] != REDACTED);
        if let Some(clean) = self.embedded_json(text) {
            return clean.into();
        }
        if found.is_empty() {
            return text.into();
        }
        found.sort_by_key(|secret| secret.start);
        let (mut clean, mut copied) = (String::with_capacity(text.len()), 0);
        for (index, secret) in found.into_iter().enumerate() {
            if index == 0 || secret.start > copied {
                clean.extend([&text[copied..secret.start], REDACTED]);
            }
            copied = copied.max(secret.end);
            self.remember(&text[secret]);
        }
        self.changed = true;
        (clean + &text[copied..]).into()
    }

    fn find(&self, text: &str, layers: usize, found: &mut Vec<Range<usize>>) {
        shapes::find(text, found);
        pairs::find(text, self.names, found);
        if layers > 0
            && let Some(unescaped) = Unescaped::of(text)
        {
            let mut inner = Vec::new();
            self.find(&unescaped.text, layers - 1, &mut inner);
            found.extend(inner.iter().map(|secret| unescaped.original(secret)));
        }
    }

    /// `text` written anew, if it is JSON that holds a secret.
    fn embedded_json(&mut self, text: &str) -> Option<String> {
        let layers = self.layers.checked_sub(1).filter(|_| text.trim_start().starts_with(['{', '[']))?;
        let mut value = canonical::parse(text.as_bytes()).ok()?;
        let mut inner = Walk { names: self.names, layers, spell_numbers: false, hidden: Vec::new(), changed: false };
        inner.value(&mut value, Secrecy::Public);
        inner.hidden.iter().for_each(|secret| self.remember(secret));
        self.changed |= inner.changed;
        inner.changed.then(|| value.to_string())
    }
}

/// Whether a member is as secret as its object: `gh` in `access_tokens` is, and `user` in `auth` is not.
fn inherits(outer: Secrecy, key: &str, value: &Value) -> bool {
    let fits = |text: &str| !text.contains(' ') && (outer == Secrecy::Counted || names::looks_generated(text));
    outer != Secrecy::Public && value.as_str().is_none_or(|text| fits(text) && !names::is_fact(key))
}

/// `text` with each of `secrets` replaced, if it holds any.
pub fn without(text: &str, secrets: &[String]) -> Option<String> {
    secrets.iter().fold(None, |clean: Option<String>, secret| {
        let text = clean.as_deref().unwrap_or(text);
        text.contains(secret.as_str()).then(|| text.replace(secret.as_str(), REDACTED)).or(clean)
    })
}

/// Replaces each of `secrets` wherever a string or key of `value` holds it.
pub fn replace_text(value: &mut Value, secrets: &[String]) {
    match value {
        _ if secrets.is_empty() => {}
        Value::String(text) => {
            if let Some(clean) = without(text, secrets) {
                *text = clean;
            }
        }
        Value::Number(number) => {
            if let Some(clean) = without(number.as_str(), secrets) {
                *value = clean.into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| replace_text(item, secrets)),
        Value::Object(object) => {
            object.values_mut().for_each(|item| replace_text(item, secrets));
            let renamed = object.keys().filter_map(|key| Some((key.clone(), without(key, secrets)?))).collect();
            rename(object, renamed);
        }
        Value::Null | Value::Bool(_) => {}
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

/// Whether every JSON reader gets this very number.
fn is_portable(number: &serde_json::Number) -> bool {
    let is_integer = || !number.as_str().contains(['.', 'e', 'E']);
    Number::new(number).and_then(Number::exact).is_some_and(|exact| exact.abs() <= 2_f64.powi(53) || !is_integer())
}
