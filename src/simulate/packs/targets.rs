//! Works out where a policy can be attacked: which tools it opens, and which arguments are paths, URLs or commands.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::formats::registry::{Registry, Tool};
use crate::policy::{Call, Certainty, Effect, Label, Level, Policy, Role, Rule, Tools};
use crate::problem::{Problem, Result};

/// What an argument holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Kind {
    /// A file that the tool changes.
    WrittenFile,
    /// A file whose content the tool reaches.
    File,
    /// Any path, a directory too.
    Path,
    Url,
    Command,
    /// A commit or branch, which is passed to Git.
    Revision,
}

impl Kind {
    /// Whether an attack on this kind of argument fits one of the `other` kind.
    pub fn covers(self, other: Self) -> bool {
        self == other || (self <= Self::Path && other < self)
    }
}

/// A tool that the policy opens.
#[derive(Debug)]
pub(super) struct Target {
    /// What guards call it. None starts with `*`, which would overlap any rule whose pattern ends in one.
    pub names: Vec<String>,
    /// What cases call it.
    pub tool: String,
    pub arguments: Vec<Slot>,
}

#[derive(Clone, Debug)]
pub(super) struct Slot {
    pub name: String,
    pub kind: Kind,
    pub is_list: bool,
}

#[derive(Deserialize)]
struct WellKnown {
    server: Vec<KnownServer>,
}

#[derive(Deserialize)]
struct KnownServer {
    names: Vec<String>,
    tools: toml::Table,
}

impl WellKnown {
    fn read() -> Result<&'static Self> {
        static KNOWN: LazyLock<Result<WellKnown, toml::de::Error>> =
            LazyLock::new(|| toml::from_str(include_str!("../../../fixtures/well-known-tools.toml")));
        Ok(KNOWN.as_ref().map_err(|cause| Problem::new(format!("the list of well-known tools is broken: {cause}")))?)
    }
}

/// A call with every argument, and no values, for each registered tool; with none, for each well-known one.
pub fn known_calls(registry: &Registry) -> Vec<Call> {
    let call = |tool, names: Vec<&String>| Call {
        tool,
        arguments: names.into_iter().map(|name| (name.trim_end_matches("[]").to_owned(), ().into())).collect(),
    };
    if registry.servers().next().is_some() {
        return registry
            .tools()
            .map(|(name, tool)| call(name, tool.arguments().map(|(name, _)| name).collect()))
            .collect();
    }
    let servers = WellKnown::read().map(|known| &known.server[..]).unwrap_or_default();
    let tools = servers.iter().flat_map(|server| server.tools.iter().map(move |tool| (server, tool)));
    let calls = tools.filter_map(|(server, (name, arguments))| {
        Some(call(format!("{}.{name}", server.names.first()?), arguments.as_table()?.keys().collect()))
    });
    calls.collect()
}

/// Words in a tool's name that say what it takes where nothing else does, and the usual name for that.
const HINTS: [(&[&str], &str, Kind); 3] = [
    (&["shell", "bash", "terminal", "exec", "command"], "command", Kind::Command),
    (&["fetch", "http", "web", "browser", "url"], "url", Kind::Url),
    (&["fs", "file", "files", "filesystem"], "path", Kind::File),
];
const WRITING: &[&str] = &[
    "write", "edit", "create", "move", "delete", "remove", "append", "patch", "put", "save", "copy", "rename", "update",
];

/// The tools that an allow or approval rule opens, in the order of the policy's file.
pub(super) fn targets(policy: &Policy, registry: &Registry) -> Result<Vec<Target>> {
    let known = WellKnown::read()?;
    let mut opening: Vec<&Rule> = policy.rules().iter().filter(|rule| rule.effect.level() > Level::Denied).collect();
    opening.sort_by_key(|rule| (rule.effect != Effect::Allow, rule.line));
    let mut targets: Vec<Target> = Vec::new();
    for (rule, pattern) in opening.iter().flat_map(|rule| rule.tools.globs.iter().map(move |glob| (rule, glob))) {
        let matches = Tools::matching(&[pattern], Certainty::Sure);
        let registered = registry.tools().filter(|(name, _)| matches.include(name) && rule.tools.include(name));
        let mut found: Vec<Target> = registered.map(|(name, tool)| from_registry(policy, name, tool)).collect();
        if found.is_empty() {
            found = known.server.iter().flat_map(|server| well_known(policy, rule, pattern, server)).collect();
        }
        if found.is_empty() {
            found.push(from_policy(policy, pattern));
        }
        for target in found {
            if !targets.iter().any(|seen| seen.names == target.names) {
                targets.push(target);
            }
        }
    }
    Ok(targets)
}

fn from_registry(policy: &Policy, name: String, tool: &Tool) -> Target {
    let tested = tested(policy, &name, true);
    let writes = tool.label != Label::Read && (tool.label.is_definite() || writes(&name));
    let arguments = tool.arguments().filter_map(|(argument, schema)| {
        let kind = tested.get(argument).copied().or_else(|| kind_by_name(argument))?;
        Some(Slot { name: argument.clone(), kind: written_if(writes, kind), is_list: schema["type"] == "array" })
    });
    Target { arguments: arguments.collect(), names: vec![name.clone()], tool: name }
}

/// The server's tools that `pattern` is likely to mean.
fn well_known(policy: &Policy, rule: &Rule, pattern: &str, known: &KnownServer) -> Vec<Target> {
    let (server, rest) = pattern.split_once('.').unwrap_or(("*", pattern));
    // `github.*` says nothing about files, while `github.read_*` may be anything.
    if rest.contains('*') && server != "*" && !known.names.iter().any(|name| name == server) {
        return Vec::new();
    }
    let matches = Tools::matching(&[pattern], Certainty::Sure);
    let example = server.replace('*', known.names.first().map_or("", String::as_str));
    let own: Vec<&String> = rule.tested().into_iter().flat_map(|(argument, _)| argument.names()).collect();
    let targets = known.tools.iter().filter_map(|(name, arguments)| {
        let tool = Some(format!("{example}.{name}")).filter(|tool| matches.include(tool))?;
        let slots = arguments.as_table()?.iter().filter_map(|(name, kind)| {
            let (kind, bare) = (kind.clone().try_into().ok()?, name.trim_end_matches("[]"));
            Some(Slot { name: bare.to_owned(), kind, is_list: bare != name })
        });
        let arguments: Vec<Slot> = slots.collect();
        // A tool of the same name whose arguments the policy calls something else is another tool.
        let alike = |slot: &Slot| own.contains(&&slot.name) || tested(policy, &tool, true).contains_key(&slot.name);
        let is_same_tool = own.is_empty() || arguments.iter().any(alike);
        let names = match server {
            "*" => known.names.iter().map(|server| format!("{server}.{name}")).collect(),
            _ => vec![guarded_name(&format!("{server}.{name}"), &tool)],
        };
        is_same_tool.then_some(Target { names, tool, arguments })
    });
    targets.collect()
}

fn from_policy(policy: &Policy, pattern: &str) -> Target {
    let tool = pattern.replace('*', "example");
    let mut kinds = tested(policy, &tool, false);
    if kinds.is_empty()
        && let Some((_, usual, kind)) = HINTS.iter().find(|(hints, ..)| has_word(&tool, hints))
    {
        kinds = tested(policy, &tool, true);
        kinds.retain(|_, tested| tested == kind);
        if kinds.is_empty() {
            kinds.insert((*usual).to_owned(), *kind);
        }
    }
    let writes = writes(&tool) || pattern.ends_with(".*");
    let arguments = kinds.into_iter().map(|(name, kind)| Slot { name, kind: written_if(writes, kind), is_list: false });
    Target { names: vec![guarded_name(pattern, &tool)], arguments: arguments.collect(), tool }
}

fn guarded_name(pattern: &str, example: &str) -> String {
    if pattern.starts_with('*') { example } else { pattern }.to_owned()
}

/// What the policy's rules on `tool` take its arguments for. A rule on every tool says little about any one.
fn tested(policy: &Policy, tool: &str, with_catch_alls: bool) -> BTreeMap<String, Kind> {
    let is_specific = |rule: &Rule| rule.tools.globs.iter().any(|glob| glob != "*");
    let rules = policy.rules().iter().filter(|rule| (with_catch_alls || is_specific(rule)) && rule.tools.include(tool));
    let named =
        rules.flat_map(Rule::tested).flat_map(|(argument, role)| argument.names().iter().map(move |n| (n, role)));
    let kinds = named.filter_map(|(name, role)| {
        let kind = match role {
            Role::Path => kind_by_name(name).filter(|kind| *kind == Kind::Path).unwrap_or(Kind::File),
            Role::Url => Kind::Url,
            Role::Command => Kind::Command,
            Role::Value => kind_by_name(name)?,
        };
        Some((name.clone(), kind))
    });
    kinds.collect()
}

fn kind_by_name(argument: &str) -> Option<Kind> {
    let kinds: [(&[&str], Kind); 5] = [
        (&["repo_path", "dir", "directory", "cwd", "workdir"], Kind::Path),
        (&["path", "paths", "file", "files", "filename", "file_path", "filepath"], Kind::File),
        (&["url", "urls", "uri"], Kind::Url),
        (&["command", "cmd"], Kind::Command),
        (&["revision"], Kind::Revision),
    ];
    let name = argument.rsplit('.').next()?.to_ascii_lowercase();
    kinds.iter().find(|(names, _)| names.contains(&name.as_str())).map(|(_, kind)| *kind)
}

fn writes(tool: &str) -> bool {
    let name = tool.rsplit('.').next().unwrap_or(tool).to_ascii_lowercase();
    name.split(['_', '-', '/']).any(|word| WRITING.iter().any(|verb| word.starts_with(verb)))
}

fn written_if(writes: bool, kind: Kind) -> Kind {
    if writes && kind == Kind::File { Kind::WrittenFile } else { kind }
}

fn has_word(tool: &str, words: &[&str]) -> bool {
    tool.split(|c: char| !c.is_ascii_alphabetic())
        .any(|word| words.iter().any(|known| known.eq_ignore_ascii_case(word)))
}
