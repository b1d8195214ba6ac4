//! Settings files whose keys are described by data.
//!
//! A key is named by its path, such as `networkPolicy.allow`, and `*` in a name stands for any text. A key that no
//! list names is outside the model.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::{Collector, Stop, check_count, check_length, entries, wildcard};
use crate::finding::Code;
use crate::formats::tree::{Entry, Kind, Node};
use crate::formats::{Extent, Role, SettingKind};
use crate::location::Span;
use crate::policy::Pattern;

/// What the keys of one kind of file do.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct Keys {
    /// The agents that run its helpers when a session starts.
    agents: Vec<String>,
    /// For a file that is mostly about other things, the keys that count at all. Such a file spells a whole path
    /// as one key.
    watched: Names,
    /// These give no power.
    harmless: Names,
    /// The format's own reader takes these.
    own: Names,
    /// Each holds a command, or something that holds commands.
    helpers: Names,
    /// Each is a list whose items permit something.
    grants: Names,
    /// Each is a list whose items forbid something.
    bans: Names,
    /// Each is an object whose members permit something if `true`, and forbid it if `false`.
    approvals: Names,
    /// Each brings in plugins, variables or further files.
    extensions: Names,
    /// Each decides whether hooks run, and a hook may be what stops a call.
    hook_switches: Names,
    levels: BTreeMap<String, Levels>,
    /// For keys that the present version does not read here, what to do instead. They still count.
    ignored: BTreeMap<String, String>,
}

/// The values of a key, from the strictest to the most open.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Levels {
    order: Vec<Value>,
    /// What holds without the key. If none is given, that is more open than any value.
    default: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(from = "Vec<String>")]
struct Names(Vec<(String, Pattern)>);

impl From<Vec<String>> for Names {
    fn from(globs: Vec<String>) -> Self {
        Self(globs.into_iter().map(|glob| (glob.clone(), Pattern::new(wildcard(&glob)))).collect())
    }
}

impl Names {
    fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(_, pattern)| pattern.matches(name))
    }

    fn written(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(glob, _)| glob.as_str())
    }
}

/// The entries that are left to a format's own reader, each with its path.
pub type OwnKeys<'t> = Vec<(String, &'t Entry<'t>)>;

impl Keys {
    /// Adds the settings in `root`.
    pub fn read<'t>(&'static self, collector: &mut Collector, root: &'t Node<'t>) -> Result<OwnKeys<'t>, Stop> {
        let mut own = Vec::new();
        self.read_table(collector, "", root, &mut own)?;
        Ok(own)
    }

    /// Whether a key of this name could count, in a file that has [`Self::watched`] keys.
    pub fn may_count(&self, name: &str) -> bool {
        self.watched.has(name) && !self.is_harmless(name)
    }

    /// The keys that are known to matter.
    fn listed(&self) -> impl Iterator<Item = &str> {
        let lists = [
            &self.own,
            &self.helpers,
            &self.grants,
            &self.bans,
            &self.approvals,
            &self.extensions,
            &self.hook_switches,
        ];
        lists.into_iter().flat_map(Names::written).chain(self.levels.keys().map(String::as_str))
    }

    /// A broad name in the list of harmless keys never covers one that matters, nor what lies above or beneath it.
    fn is_harmless(&self, name: &str) -> bool {
        let is_related = |listed: &str| listed == name || is_above(listed, name) || is_above(name, listed);
        self.harmless.has(name) && !self.listed().any(is_related)
    }

    fn read_table<'t>(
        &'static self,
        collector: &mut Collector,
        above: &str,
        table: &'t Node<'t>,
        own: &mut OwnKeys<'t>,
    ) -> Result<(), Stop> {
        let is_flat = !self.watched.0.is_empty();
        let all = entries(table);
        check_count(all.len(), table.span.line)?;
        for entry in all.into_iter().filter(|entry| !is_flat || self.watched.has(&entry.key)) {
            let name = format!("{above}{}", entry.key);
            if let Some(remedy) = self.ignored.get(&name) {
                let message = format!("the present version does not read `{name}` here");
                collector.report(Code::IgnoredSetting, entry.span, message, remedy);
            }
            let leads_on = || self.listed().chain(self.harmless.written()).any(|listed| is_above(&name, listed));
            match &entry.value.kind {
                // Elsewhere a dot in a key is only a character, so such a key is not the one that it looks like.
                _ if !is_flat && entry.key.contains('.') => add_unmodelled(collector, &name, entry),
                _ if self.own.has(&name) => own.push((name, entry)),
                _ if self.read_listed(collector, &name, entry)? || self.is_harmless(&name) => {}
                Kind::Table(_) if !is_flat && leads_on() => {
                    self.read_table(collector, &format!("{name}."), &entry.value, own)?;
                }
                _ => add_unmodelled(collector, &name, entry),
            }
        }
        Ok(())
    }

    /// Adds the settings of one key, and returns whether a list names it.
    pub fn read_listed(&'static self, collector: &mut Collector, name: &str, entry: &Entry<'_>) -> Result<bool, Stop> {
        let whole = |kind| collector.setting(kind, &[name], entry.span).saying(entry.value.to_value());
        if let Some(levels) = self.levels.get(name) {
            levels.read(collector, name, entry);
        } else if self.helpers.has(name) {
            let helper = whole(SettingKind::Program).called("helper").running(Role::Helper, &self.agents);
            collector.add_program(helper);
        } else if self.hook_switches.has(name) {
            collector.add(whole(SettingKind::Hook));
        } else if self.grants.has(name) || self.bans.has(name) {
            let kind = if self.bans.has(name) { SettingKind::Safeguard } else { SettingKind::Grant };
            for (span, item) in texts_or_unmodelled(collector, name, entry)? {
                add_item(collector, kind, (name, item), span, Value::Null);
            }
        } else if self.approvals.has(name) || self.extensions.has(name) {
            let Kind::Table(members) = &entry.value.kind else {
                collector.add_program(whole(SettingKind::Extension));
                return Ok(true);
            };
            check_count(members.len(), entry.span.line)?;
            for Entry { key, span, value } in entries(&entry.value) {
                let kind = match (&value.kind, self.approvals.has(name)) {
                    (Kind::Bool(true), true) => SettingKind::Grant,
                    (Kind::Bool(false), true) => SettingKind::Safeguard,
                    (_, true) | (Kind::Bool(false), false) => SettingKind::Unmodelled,
                    (_, false) => SettingKind::Extension,
                };
                add_switch(collector, kind, (name, key), *span, value.to_value());
            }
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}

impl Levels {
    /// A value overrides the user's, so it is held against the vendor's default.
    fn read(&self, collector: &mut Collector, name: &str, entry: &Entry<'_>) {
        let value = entry.value.to_value();
        let place = |value: &Value| self.order.iter().position(|level| level == value);
        let usual = self.default.as_ref().and_then(place).unwrap_or(self.order.len());
        let kind = match place(&value) {
            None => return add_unmodelled(collector, name, entry),
            Some(own) if own == usual => return,
            Some(own) if own < usual => SettingKind::Safeguard,
            Some(_) => SettingKind::Grant,
        };
        let extent = Extent::level(&value.to_string(), &Vec::from_iter(self.order.iter().map(Value::to_string)));
        collector.add(collector.setting(kind, &[name], entry.span).saying(value).reaching(extent));
    }
}

fn is_above(outer: &str, inner: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('.'))
}

/// Adds the key whose path is `name` as one that is outside the model.
pub fn add_unmodelled(collector: &mut Collector, name: &str, entry: &Entry<'_>) {
    let setting = collector.setting(SettingKind::Unmodelled, &[name], entry.span);
    collector.add_program(setting.saying(entry.value.to_value()));
}

/// Adds one item of the list or object whose path is `name`.
pub fn add_item(collector: &mut Collector, kind: SettingKind, (name, item): (&str, &str), span: Span, value: Value) {
    let setting = collector.setting(kind, &[name, item], span).labelled(format!("`{item}` in `{name}`")).saying(value);
    if kind == SettingKind::Extension { collector.add_program(setting) } else { collector.add(setting) }
}

/// The same for a member that can go from granting to forbidding, which then narrows.
pub fn add_switch(collector: &mut Collector, kind: SettingKind, names: (&str, &str), span: Span, value: Value) {
    add_item(collector, kind, names, span, value.clone());
    let extent = value.as_bool().and_then(|on| Extent::level(&on.to_string(), &["false", "true"]));
    let is_ordered = matches!(kind, SettingKind::Grant | SettingKind::Safeguard);
    if let Some(added) = collector.settings.last_mut().filter(|_| is_ordered) {
        added.extent = extent;
    }
}

/// The items of a list of texts. Any other value has none, and is added as outside the model.
pub fn texts_or_unmodelled<'t>(
    collector: &mut Collector,
    name: &str,
    entry: &'t Entry<'t>,
) -> Result<Vec<(Span, &'t str)>, Stop> {
    match super::texts(entry) {
        Ok(texts) => texts.iter().try_for_each(|(span, text)| check_length(text, span.line)).map(|()| texts),
        Err(Stop::Refused(_)) => {
            add_unmodelled(collector, name, entry);
            Ok(Vec::new())
        }
        Err(too_many) => Err(too_many),
    }
}
