//! Codex's rules for commands, as version 0.177.4 reads them.
//!
//! A command's text is its argv, each word quoted where a shell would need that. The strictest match wins.
//! With none, Codex's sandbox and approval settings decide, which the model calls `approval`.

mod calls;
mod dialect;
mod starlark;

use serde_json::{Value, json};

use super::agent::{self, Collector, Stop, matches, wildcard, with_arguments};
use super::{Combined, Company, Content, Format, Input, Layer, SettingKind, Vendor};
use crate::finding::Code;
use crate::location::Span;
use crate::policy::pattern::{Class, Expr};
use crate::policy::{Argument, Condition, Effect, Policy, Rule, Tools, View, shell};
use crate::problem::{Problem, Result};

use calls::{PrefixRule, Program};
use dialect::{DIALECT, join};

pub static VENDOR: Vendor = Vendor::of::<CodexLayer>("codex", ["allow", "prompt", "forbidden"]);

pub static FORMAT: Format = Format {
    name: "codex",
    is_at: |path| agent::lies_in(path, &[agent::CODEX_RULES], &["rules"]),
    vendor: Some(&VENDOR),
    examples: &[(TOOL, r#"{"command": "PROGRAM"}"#)],
    digest_tag: "trustline.codex-digest/v1",
    read,
    absent: |_| Content::of_layer(None::<CodexLayer>, Value::Null),
};

/// What examples call the tool. Rules hold for a `command` of any tool.
const TOOL: &str = "shell";

/// A program given by its path falls back to the rules for its name only if no rule for the path matches.
#[derive(Default)]
struct CodexLayer {
    by_path: Vec<Rule>,
    by_name: Vec<Rule>,
}

impl Layer for CodexLayer {
    type Rank = ();

    fn vendor() -> &'static Vendor {
        &VENDOR
    }

    fn rank(_: &str, _: &str) -> Option<()> {
        Some(())
    }

    fn combine(layers: &[&Self], _: &str) -> Combined {
        let mut by_path: Vec<Rule> = layers.iter().flat_map(|layer| layer.by_path.clone()).collect();
        let mut by_name: Vec<Rule> = layers.iter().flat_map(|layer| layer.by_name.clone()).collect();
        for rules in [&mut by_path, &mut by_name] {
            rules.sort_by_key(|rule| rule.effect.level());
        }
        Policy::new(FORMAT.name, &DIALECT, [by_path, by_name].concat(), Effect::Approval).into()
    }

    fn companies(layers: &[&Self], _: &str) -> Vec<Company> {
        let rules = layers.iter().flat_map(|layer| layer.by_path.iter().chain(&layer.by_name));
        let limits = rules.filter(|rule| rule.effect != Effect::Allow).cloned().collect();
        let policy = Some(Policy::strictest_first(FORMAT.name, &DIALECT, limits, Effect::Allow));
        vec![Company { policy, why: "it counts beside an allow in another file, or one that the user saved" }]
    }
}

fn read(input: &Input<'_>) -> Result<Content> {
    let text = crate::input::decode(input.path, input.bytes)?;
    let marked = input.bytes.starts_with("\u{feff}".as_bytes());
    let program = match marked {
        true => Err(Problem::new("it starts with a byte-order mark").at_line(1).remedy("save it as UTF-8 without one")),
        false => Program::read(&text).map_err(|problem| super::tree::conflict_marker(&text).unwrap_or(problem)),
    };
    let mut collector = Collector::new(input.path);
    let hiding = (1..).zip(text.lines()).filter(|(_, line)| line.trim_start().starts_with('#') && line.contains('\r'));
    for (line, _) in hiding {
        let message = "a lone carriage return does not end a comment, so Codex ignores what follows it".to_owned();
        collector.report(Code::IgnoredRule, Span::new(line, 0..0), message, "save the file with LF or CRLF line ends");
    }
    let content = program.map_err(Stop::Refused).and_then(|program| build(collector, &program));
    content.or_else(|stop| agent::refused(input.path, (&FORMAT, "Codex"), stop, json!(["refused", [marked, text]])))
}

fn build(mut collector: Collector, program: &Program) -> Result<Content, Stop> {
    agent::check_count(program.rules.len(), 1)?;
    let mut layer = CodexLayer::default();
    for written in &program.rules {
        let (id, location) = (written.id(), collector.at(written.span));
        agent::check_length(&id, location.line())?;
        let Some((programs, arguments)) = written.pattern.split_first() else { continue };
        for (rules, pathed) in [(&mut layer.by_path, true), (&mut layer.by_name, false)] {
            let chosen: Vec<&String> = programs.iter().filter(|name| name.contains('/') == pathed).collect();
            if chosen.is_empty() {
                continue;
            }
            let spellings = chosen.iter().map(|name| if pathed { word(name) } else { anywhere(name, program) });
            let rest = arguments.iter().map(|choices| choices.iter().map(|choice| word(choice)).collect());
            let when = starting_with([spellings.collect()].into_iter().chain(rest));
            let tools = Tools { globs: [TOOL.to_owned()].into(), ..Tools::all() };
            for name in &chosen {
                let sample =
                    join([name.as_str()].into_iter().chain(arguments.iter().map(|choices| choices[0].as_str())));
                collector.remarks.shell.add(TOOL, (&id, written.effect, location.clone()), &sample);
            }
            rules.push(agent::written(id.as_str(), &location, written.effect, tools, when));
        }
        note_literal_words(&mut collector, written, &id);
    }
    if let Some(span) = program.first_code {
        let path_rules: Value = layer.by_path.iter().map(|rule| json!([&*rule.id, rule.effect])).collect();
        let setting = collector.setting(SettingKind::Unmodelled, &["code"], span);
        let value = agent::fingerprint(&json!([program.code, path_rules]).to_string());
        collector.add(setting.labelled("Starlark other than literal `prefix_rule` calls").saying(value));
    }
    Ok(collector.finish(Content::of_layer(Some(layer), program.declared())))
}

/// The commands that start with one of the choices for each word.
///
/// Each combination is a condition of its own, so that the diff has an example of each. A word that would make
/// them too many keeps its choices in one pattern.
fn starting_with(words: impl Iterator<Item = Vec<Expr>>) -> Condition {
    const MAX_COMBINATIONS: usize = 32;
    let mut prefixes: Vec<Vec<Expr>> = vec![Vec::new()];
    for (place, mut choices) in words.enumerate() {
        if prefixes.len() * choices.len() > MAX_COMBINATIONS {
            choices = vec![Expr::either(choices)];
        }
        let count = choices.len();
        prefixes = prefixes.into_iter().flat_map(|prefix| std::iter::repeat_n(prefix, count)).collect();
        for (prefix, choice) in prefixes.iter_mut().zip(choices.iter().cycle()) {
            prefix.extend((place > 0).then(|| Expr::text(" ")).into_iter().chain([choice.clone()]));
        }
    }
    let command = Argument::named("command");
    Condition::any(
        prefixes.into_iter().map(|prefix| matches(&command, View::Command, with_arguments(Expr::sequence(prefix)))),
    )
}

/// Each word of a pattern is matched letter for letter, which people do not expect.
fn note_literal_words(collector: &mut Collector, rule: &PrefixRule, id: &str) {
    let starred = |word: &String| word.ends_with('*') && !word.contains(' ');
    let (what, remedy) = match &rule.pattern[..] {
        [programs, ..] if programs.iter().all(|name| name.contains(' ') && !name.contains('/')) => {
            ("names a program with a space in its name", "give each word its own place in the list")
        }
        words if words.iter().any(|choices| choices.iter().all(starred)) => (
            "matches only a literal `*`, since Codex has no wildcards",
            "end the pattern before it: any words may follow",
        ),
        _ => return,
    };
    collector.report_rule(Code::IgnoredRule, id, rule.span, what, remedy);
}

fn word(text: &str) -> Expr {
    Expr::text(&shell::quote(text))
}

/// The program `name`, alone or in a directory: any, unless `host_executable` lists some.
fn anywhere(name: &str, program: &Program) -> Expr {
    const UNQUOTED: Class = Class::of(&[('!', '&'), ('(', char::MAX)]);
    const QUOTED: Class = Class::of(&[('\0', '&'), ('(', char::MAX)]);
    if let Some(paths) = program.executables.get(name) {
        return Expr::either([word(name)].into_iter().chain(paths.iter().map(|path| word(path))));
    }
    let in_directory = |class| Expr::sequence([Expr::Many(class), wildcard("/"), Expr::text(name)]);
    let quoted = Expr::sequence([Expr::text("'"), in_directory(QUOTED), Expr::text("'")]);
    Expr::either([word(name), in_directory(UNQUOTED), quoted])
}
