//! One entry of `allow`, `ask` or `deny`: `Tool` or `Tool(specifier)`.

use serde_json::Value;

use super::bash;
use super::paths::{self, PathGlob};
use crate::formats::Note;
use crate::formats::agent::{self, Draft, IGNORED_RULE, Stop, matches, tools, wildcard};
use crate::formats::tree::Entry;
use crate::policy::host::LABEL;
use crate::policy::pattern::{Case, Expr};
use crate::policy::{Argument, Bound, Call, Condition, Directories, Effect, Fact, Flag, Role, Rule, Tools, View};

/// The built-in tools, past and present. A rule for another still counts, since a later version may have it.
const KNOWN_TOOLS: &str = "Agent Artifact AskUserQuestion Bash BashOutput Cd CronCreate CronDelete CronList Edit \
    EnterPlanMode EnterWorktree ExitPlanMode ExitWorktree Glob Grep KillBash KillShell LS LSP ListMcpResourcesTool \
    MCPSearch Monitor MultiEdit NotebookEdit NotebookRead PowerShell PushNotification Read ReadMcpResourceTool \
    RemoteTrigger ScheduleWakeup SendMessage Skill SlashCommand Task TaskCreate TaskGet TaskList TaskOutput TaskStop \
    TaskUpdate TeamCreate TeamDelete TodoRead TodoWrite ToolSearch WebFetch WebSearch Workflow Write";

/// The input that a tool's own kind of specifier is about, and the inputs that `name:value` can match instead.
const INPUTS: [(&str, &str, &[&str]); 7] = [
    ("Bash", "command", &["dangerouslyDisableSandbox", "description", "run_in_background", "timeout"]),
    ("Read", "file_path", &["limit", "offset", "pages"]),
    ("Edit", "file_path", &["new_string", "old_string", "replace_all"]),
    ("WebFetch", "url", &["prompt"]),
    ("Agent", "subagent_type", &["description", "isolation", "model", "prompt", "run_in_background", "subagent_type"]),
    ("Skill", "skill", &["args", "skill"]),
    ("SlashCommand", "command", &[]),
];

/// What becomes of an entry.
enum Meaning {
    Matches(Tools, Condition),
    /// Why it does nothing, and the remedy.
    Nothing(String, String),
    /// The documentation does not say, and here is what to tell the user, if anything.
    Unknown(Option<&'static str>),
}

fn nothing(why: impl Into<String>, remedy: impl Into<String>) -> Meaning {
    Meaning::Nothing(why.into(), remedy.into())
}

pub(super) fn read_list(draft: &mut Draft<'_>, list: &Entry<'_>, effect: Effect) -> Result<Vec<Rule>, Stop> {
    let items = agent::list(list)?;
    let texts: Vec<&str> = items.iter().map(|item| item.as_text().unwrap_or_default()).collect();
    let negations: Vec<usize> = (0..texts.len()).filter(|index| texts[*index].contains("(!")).collect();
    let mut rules = Vec::new();
    for (index, item) in items.iter().enumerate() {
        let (text, line) = (texts[index], item.line);
        agent::check_length(text, line)?;
        let later = negations.iter().filter(|later| **later > index).map(|later| texts[*later]).collect();
        match (Reading { text, effect, list: &texts, later }).meaning() {
            Meaning::Matches(_, when) if when == Condition::NEVER => {}
            Meaning::Matches(tools, when) => {
                let rule = agent::written(text, line, effect, tools, when);
                remark_on(draft, &rule);
                rules.push(rule);
            }
            Meaning::Nothing(why, remedy) => {
                let id = item.as_text().map_or_else(|| item.to_value().to_string(), str::to_owned);
                draft.note(IGNORED_RULE, &id, line, &format!("does nothing: {why}"), remedy);
            }
            Meaning::Unknown(why) => {
                // Its two spellings are still one rule.
                let id = if text.starts_with("Bash(") { text.replace(":*)", " *)") } else { text.to_owned() };
                draft.outside_the_model(&list.key, &id, effect, line);
                if let Some(why) = why {
                    let what = format!("may never match: {why}");
                    draft.note("undocumented-rule", text, line, &what, "write a plainer rule, or remove it");
                }
            }
        }
    }
    Ok(rules)
}

/// The tool's name and the specifier, of which `*` and none are the same. `None` if the parentheses are amiss.
fn parts(text: &str) -> Option<(&str, Option<&str>)> {
    let Some((tool, rest)) = text.split_once('(') else { return Some((text, None)) };
    rest.strip_suffix(')').map(|specifier| (tool, Some(specifier).filter(|specifier| *specifier != "*")))
}

/// Notes what is surprising about a rule that does match calls.
fn remark_on(draft: &mut Draft<'_>, rule: &Rule) {
    match parts(&rule.id).unwrap_or_default() {
        (bash::TOOL, specifier) => draft.shell.add(bash::TOOL, rule, &bash::Glob::new(specifier.unwrap_or("*")).text),
        (tool @ ("Read" | "Edit"), Some(glob)) => {
            let Some(path) = paths::meant_as_absolute(glob) else { return };
            let message = format!("`{}` does not cover `{path}`: one `/` starts at the project", rule.id);
            let note = Note::new("project-relative-path", rule.line, message, format!("write `{tool}(/{glob})`"));
            let example = Some(Call::with(tool, "file_path", &path));
            draft.notes.push(Note { rule: Some(rule.id.clone()), example, ..note });
        }
        (tool, None) if tool.starts_with("mcp__") && tool.contains(['.', ' ']) => {
            let remedy = format!("write `{}`", tool.replace(['.', ' '], "_"));
            draft.note(
                IGNORED_RULE,
                tool,
                rule.line,
                "matches no tool: dots and spaces become `_` in their names",
                remedy,
            );
        }
        (tool, None) if !tool.contains(['_', '*']) && !is_known(tool) => {
            draft.note(
                IGNORED_RULE,
                &rule.id,
                rule.line,
                "names no tool that Claude Code 2.1.292 has",
                name_a_tool(tool),
            );
        }
        _ => {}
    }
}

fn is_known(tool: &str) -> bool {
    KNOWN_TOOLS.split(' ').any(|known| known == tool)
}

fn name_a_tool(name: &str) -> String {
    match crate::text::closest(name, KNOWN_TOOLS.split(' ')) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("name a tool; for a shell command write `Bash({} *)`", name.trim_end_matches([' ', '*', ':'])),
    }
}

/// An entry, in its list.
struct Reading<'a> {
    text: &'a str,
    effect: Effect,
    list: &'a [&'a str],
    /// The later entries that may be exceptions to it.
    later: Vec<&'a str>,
}

impl Reading<'_> {
    fn meaning(&self) -> Meaning {
        let Some((tool, specifier)) =
            parts(self.text).filter(|(tool, specifier)| !tool.is_empty() && *specifier != Some(""))
        else {
            return nothing("it is not `Tool` or `Tool(specifier)`", "correct or remove it");
        };
        if let Some(name) = tool.strip_prefix("mcp__") {
            return self.mcp(name);
        }
        let shaped = tool.chars().all(|c| c.is_ascii_alphanumeric() || "_*-".contains(c))
            && (tool.starts_with(|c: char| c.is_ascii_uppercase()) || tool.contains(['_', '*']));
        let misspelt = !is_known(tool) && KNOWN_TOOLS.split(' ').any(|known| known.eq_ignore_ascii_case(tool));
        match (tool, specifier) {
            _ if !shaped || misspelt => nothing("it names no tool", name_a_tool(tool)),
            _ if tool.contains('*') && self.effect == Effect::Allow => {
                nothing("an allow cannot have `*` in a tool's name", "name each tool")
            }
            (_, None) => Meaning::Matches(governed_by(tool), Condition::ALWAYS),
            ("Task", Some(specifier)) => self.specified("Agent", specifier),
            (_, Some(specifier)) => self.specified(tool, specifier),
        }
    }

    fn mcp(&self, name: &str) -> Meaning {
        let (server, tool) = name.split_once("__").map_or((name, None), |(server, tool)| (server, Some(tool)));
        match tool {
            _ if self.text.contains('(') => nothing("a rule for an MCP tool takes no parentheses", "remove them"),
            _ if server.contains('*') && self.effect == Effect::Allow => {
                nothing("an allow must name its server in full", "write `mcp__SERVER__*` for each server")
            }
            None if !server.ends_with('*') => {
                Meaning::Matches(tools(&[&format!("{}__*", self.text)]), Condition::ALWAYS)
            }
            _ => Meaning::Matches(tools(&[self.text]), Condition::ALWAYS),
        }
    }

    fn specified(&self, tool: &str, specifier: &str) -> Meaning {
        let (_, primary, others) = INPUTS.into_iter().find(|(name, ..)| *name == tool).unwrap_or_default();
        if let Some((name, value)) = specifier.split_once(':').filter(|_| self.effect != Effect::Allow) {
            if others.contains(&name.trim()) {
                let named = if matches!(tool, "Read" | "Edit") { tools(&[tool]) } else { governed_by(tool) };
                return Meaning::Matches(named, input_is(name.trim(), value.trim()));
            } else if name.trim() == primary {
                return nothing(format!("`{primary}` cannot be matched by name"), format!("remove `{name}:`"));
            }
        }
        let when = match tool {
            bash::TOOL => return self.command(specifier),
            "Read" | "Edit" => return self.path(tool, specifier),
            "Write" | "MultiEdit" | "NotebookEdit" => return self.twin_of("Edit", specifier),
            "Glob" | "Grep" | "LS" | "NotebookRead" => return self.twin_of("Read", specifier),
            "WebFetch" => match specifier.strip_prefix("domain:").and_then(domain) {
                Some(when) => when,
                None => return nothing("`WebFetch` takes only `domain:` and a host", "write `WebFetch(domain:HOST)`"),
            },
            "Agent" => matches(&Argument::named(primary), View::Text, wildcard(specifier)),
            "Skill" | "SlashCommand" => {
                let glob = specifier.strip_suffix(":*").map_or_else(|| specifier.to_owned(), |name| format!("{name}*"));
                matches(&Argument::named(primary), View::Text, bash::Glob::new(&glob).expr())
            }
            _ if is_known(tool) || tool.contains(['_', '*']) => return Meaning::Unknown(None),
            _ => return Meaning::Unknown(Some("it names no tool that Claude Code 2.1.292 has")),
        };
        Meaning::Matches(governed_by(tool), when)
    }

    fn command(&self, specifier: &str) -> Meaning {
        let glob = bash::Glob::new(specifier);
        let when = match self.effect {
            _ if specifier.contains('\\') => return Meaning::Unknown(None),
            _ if glob.has_doubled_space() => {
                return Meaning::Unknown(Some("it asks for two spaces in a row, since `:*` stands for ` *`"));
            }
            Effect::Allow => glob.allowing(),
            _ if glob.text.contains(":*") => {
                return nothing(
                    "`:*` is a wildcard only at the end, and such rules are reported never to match",
                    "drop the `:`",
                );
            }
            _ => Some(glob.stopping()),
        };
        let unknown = Meaning::Unknown(Some("it is not one plain command, and each command of a line is judged alone"));
        when.map_or(unknown, |when| Meaning::Matches(tools(&[bash::TOOL]), when))
    }

    fn path(&self, tool: &str, specifier: &str) -> Meaning {
        let limits = self.effect != Effect::Allow;
        if specifier.starts_with('!') {
            // It has its effect through the rules before it.
            let exception = Meaning::Matches(Tools::all(), Condition::NEVER);
            return if limits {
                exception
            } else {
                nothing("only a deny or an ask can have an exception", "remove it")
            };
        }
        if specifier.split('/').any(|segment| segment == "..") {
            return Meaning::Unknown(Some("a pattern cannot climb with `..`"));
        }
        let Some(glob) = PathGlob::new(specifier, limits) else {
            return nothing("it is not a valid pattern", "close each `[`");
        };
        let exceptions = self.later.iter().filter_map(|later| match parts(later)? {
            (same, Some(exception)) if limits && same == tool => PathGlob::new(exception.strip_prefix('!')?, true),
            _ => None,
        });
        // What may not be read may not be edited either, except as a notebook.
        let readers_and_writers = || tools(&[&paths::READERS[..], &paths::EDITORS[..3]].concat());
        let named =
            if (tool, self.effect) == ("Read", Effect::Deny) { readers_and_writers() } else { governed_by(tool) };
        Meaning::Matches(named, glob.except(exceptions))
    }

    fn twin_of(&self, tool: &str, specifier: &str) -> Meaning {
        let twin = format!("{tool}({specifier})");
        let remedy = match self.list.contains(&twin.as_str()) {
            true => format!("remove it, since `{twin}` does the work"),
            false => format!("write `{twin}`"),
        };
        nothing("only `Read` and `Edit` rules take a path", remedy)
    }
}

/// The tools that a rule for `tool` is about.
fn governed_by(tool: &str) -> Tools {
    match tool {
        "Read" => tools(&paths::READERS),
        "Edit" => tools(&paths::EDITORS),
        "Agent" | "Task" => tools(&["Agent", "Task"]),
        _ => tools(&[tool]),
    }
}

/// A scalar input, compared as text.
fn input_is(name: &str, glob: &str) -> Condition {
    let input = Argument::named(name);
    let text = crate::policy::Pattern::new(wildcard(glob));
    let flags = [("true", Flag::True), ("false", Flag::False)].into_iter().filter(|(word, _)| text.matches(word));
    let flags: Vec<Condition> = flags.map(|(_, flag)| input.is(flag)).collect();
    let between = |low, high| {
        Condition::all([Fact::AtLeast(Bound::new(low)), Fact::AtMost(Bound::new(high))].map(|fact| input.has(fact)))
    };
    let number = match glob.parse::<f64>() {
        Ok(number) if number.is_finite() => between(number, number),
        _ if glob == "*" => between(f64::MIN, f64::MAX),
        _ => Condition::NEVER,
    };
    Condition::any([input.matches(View::Text, text), number].into_iter().chain(flags))
}

/// `None` if no host can match.
fn domain(glob: &str) -> Option<Condition> {
    let glob = glob.trim().to_ascii_lowercase();
    let glob = glob.strip_suffix('.').unwrap_or(&glob);
    let hosts = match glob.strip_prefix("*.") {
        _ if glob == "*" => return Some(Condition::ALWAYS),
        _ if glob.contains(['/', '@', '?', '#']) || glob.contains(':') && !glob.ends_with(']') => return None,
        Some(rest) => Expr::sequence([wildcard("*."), Expr::glob_of(rest, Case::Exact, &LABEL)]),
        None if glob.contains('*') => Expr::glob_of(glob, Case::Exact, &LABEL),
        None => {
            let url = Value::from(format!("https://{glob}/"));
            let readings = crate::policy::read(&url, Role::Url.into(), &bash::DIALECT, &Directories::default());
            Expr::text(readings.first()?.view(View::Host)?)
        }
    };
    Some(matches(&Argument::named("url"), View::Host, hosts))
}
