//! Codex's rules for commands, as version 0.177.4 reads them.
//!
//! A command's text is its argv, each word quoted where a shell would need that. The strictest match wins.
//! With none, Codex's sandbox and approval settings decide, which the model calls `approval`.

mod calls;
mod dialect;
mod starlark;

use serde_json::{Value, json};

use super::agent::{self, Draft, IGNORED_RULE, Stop, matches, wildcard, with_arguments};
use super::{Content, Format, Note, Pooled, SettingKind, Source};
use crate::policy::pattern::{Class, Expr};
use crate::policy::{Argument, Condition, Effect, Policy, Rule, Tools, View, shell};
use crate::problem::{Problem, Result};

use calls::{PrefixRule, Program};
use dialect::{DIALECT, join};

pub static FORMAT: Format = Format {
    name: "codex",
    is_at: |path| agent::lies_in(path, &[agent::CODEX_RULES], &["rules"]),
    decides: true,
    examples: &[(TOOL, "command", "PROGRAM")],
    digest_tag: "trustline.codex-digest/v1",
    read,
    absent,
};

/// What examples call the tool. Rules hold for a `command` of any tool.
const TOOL: &str = "shell";

fn absent(_: &str) -> Content {
    Content::new(Policy::new(FORMAT.name, &DIALECT, Vec::new(), Effect::Approval), || Value::Null)
}

fn read(source: &Source<'_>) -> Result<Content> {
    let text = crate::input::decode(source.path, source.bytes)?;
    let marked = source.bytes.starts_with("\u{feff}".as_bytes());
    let program = match marked {
        true => Err(Problem::new("it starts with a byte-order mark").at_line(1).remedy("save it as UTF-8 without one")),
        false => Program::read(&text).map_err(|problem| super::tree::conflict_marker(&text).unwrap_or(problem)),
    };
    let mut draft = Draft::new(source.path);
    let hiding = (1..).zip(text.lines()).filter(|(_, line)| line.trim_start().starts_with('#') && line.contains('\r'));
    draft.notes.extend(hiding.map(|(line, _)| {
        let message = "a lone carriage return does not end a comment, so Codex ignores what follows it".to_owned();
        Note::new(IGNORED_RULE, line, message, "save the file with LF or CRLF line ends")
    }));
    let content = program.map_err(Stop::Refused).and_then(|program| build(draft, &program));
    content.or_else(|stop| agent::refused(source.path, (&FORMAT, "Codex"), stop, json!([marked, text])))
}

fn build(mut draft: Draft<'_>, program: &Program) -> Result<Content, Stop> {
    agent::check_count(program.rules.len(), 1)?;
    // A program given by its path falls back to the rules for its name only if no rule for the path matches.
    let (mut by_path, mut by_name) = (Vec::new(), Vec::new());
    for written in &program.rules {
        let id = written.id();
        agent::check_length(&id, written.line)?;
        let Some((programs, arguments)) = written.pattern.split_first() else { continue };
        for (rules, pathed) in [(&mut by_path, true), (&mut by_name, false)] {
            let chosen: Vec<&String> = programs.iter().filter(|name| name.contains('/') == pathed).collect();
            if chosen.is_empty() {
                continue;
            }
            let spellings = chosen.iter().map(|name| if pathed { word(name) } else { anywhere(name, program) });
            let rest = arguments.iter().map(|choices| choices.iter().map(|choice| word(choice)).collect());
            let when = starting_with([spellings.collect()].into_iter().chain(rest));
            let tools = Tools { globs: [TOOL.to_owned()].into(), ..Tools::all() };
            let rule = agent::written(id.as_str(), written.line, written.effect, tools, when);
            for name in &chosen {
                let sample =
                    join([name.as_str()].into_iter().chain(arguments.iter().map(|choices| choices[0].as_str())));
                draft.shell.add(TOOL, &rule, &sample);
            }
            rules.push(rule);
        }
        note_literal_words(&mut draft, written, &id);
    }
    let path_rules: Value = by_path.iter().map(|rule| json!([&*rule.id, rule.effect])).collect();
    draft.merged("rules for programs by path".into(), by_path.first().map_or(1, |rule| rule.line), path_rules.clone());
    if let Some(line) = program.code_line {
        let value = agent::fingerprint(&json!([program.code, path_rules]).to_string());
        draft.setting(SettingKind::Unmodelled, "Starlark other than literal `prefix_rule` calls".into(), line, value);
    }

    for rules in [&mut by_path, &mut by_name] {
        rules.sort_by_key(|rule| rule.effect.level());
    }
    let rules: Vec<Rule> = by_path.into_iter().chain(by_name).collect();
    let limits = rules.iter().filter(|rule| rule.effect != Effect::Allow).cloned();
    let noun = |rule: &Rule| if rule.effect == Effect::Deny { "forbidden rule" } else { "prompt rule" };
    draft.pooled = limits.map(|rule| Pooled { noun: noun(&rule), rule }).collect();
    Ok(draft.finish(Policy::new(FORMAT.name, &DIALECT, rules, Effect::Approval), program.declared()))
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
fn note_literal_words(draft: &mut Draft<'_>, rule: &PrefixRule, id: &str) {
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
    draft.note(IGNORED_RULE, id, rule.line, what, remedy);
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
