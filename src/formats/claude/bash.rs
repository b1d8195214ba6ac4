//! How Claude Code splits a shell line, and what the patterns of `Bash` rules match.
//!
//! A command's text is its words as they were written, without redirections, wrappers such as `timeout` and
//! safe assignments. Its bare text has no assignments at all, and only denies and asks see that.

use serde_json::Value;

use crate::formats::agent::{self, matches, one_of, wildcard, with_arguments};
use crate::policy::command::{Line, Part, first_command};
use crate::policy::pattern::{Class, Expr};
use crate::policy::shell::{self, Access, Simple};
use crate::policy::{Argument, Call, Condition, Dialect, Flag, Hints, Implied, View};

pub const TOOL: &str = "Bash";

pub static DIALECT: Dialect = Dialect { name: "claude", strict: false, split, implied, hints: Hints::NONE };

/// A longer line always asks.
const MAX_LINE: usize = 10_000;

const WRAPPERS: [&str; 9] = ["timeout", "time", "nice", "nohup", "stdbuf", "command", "builtin", "noglob", "xargs"];

/// The documentation gives no full list, so these are the ones that cannot make a command run another.
const SAFE_VARIABLES: [&str; 9] =
    ["FORCE_COLOR", "LANG", "LC_ALL", "NODE_ENV", "NO_COLOR", "RUST_BACKTRACE", "RUST_LOG", "TERM", "TZ"];

/// They need no rule, whatever their arguments.
const READ_ONLY: [&str; 17] = [
    "cat",
    "cd",
    "diff",
    "du",
    "echo",
    "grep",
    "head",
    "ls",
    "pwd",
    "stat",
    "tail",
    "wc",
    "which",
    "git blame",
    "git ls-files",
    "git rev-parse",
    "git status",
];

fn split(value: &Value) -> Option<Line<'_>> {
    value.as_str().map(split_line)
}

fn split_line(line: &str) -> Line<'_> {
    let whole = line.trim();
    let script = shell::parse(whole);
    let found =
        script.commands().into_iter().filter(|simple| !simple.words.is_empty() || !simple.assignments.is_empty());
    let found = found.map(|simple| {
        let words: Vec<&str> = simple.assignments.iter().chain(&simple.words).map(|word| word.written).collect();
        let (text, bare) = (unwrapped(&words, |name| SAFE_VARIABLES.contains(&name)), unwrapped(&words, |_| true));
        Part::new(text.join(" ")).with(View::BareCommand, (bare.len() < text.len()).then(|| bare.join(" ")))
    });
    let unsplit = (!script.complete).then(|| Part::new(whole));
    let mut line = Line::new(whole, unsplit.into_iter().chain(found));
    line.parts[0] =
        line.parts[0].clone().with(View::Line, Some(whole).filter(|whole| *whole != line.parts[0].command()));
    line.flagged(Flag::Risky, !script.complete || whole.chars().count() > MAX_LINE)
}

/// `words` without the wrappers in front, and the assignments to variables that `skips` picks.
fn unwrapped<'s, 'w>(mut words: &'s [&'w str], skips: impl Fn(&str) -> bool) -> &'s [&'w str] {
    let is_name = |name: &str| name.trim_end_matches('+').chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    loop {
        let inner = match words {
            [first, rest @ ..] if first.split_once('=').is_some_and(|(name, _)| is_name(name) && skips(name)) => rest,
            ["timeout", rest @ ..] => match after_options(rest, &["-k", "-s", "--kill-after", "--signal"]) {
                [duration, rest @ ..] if duration.starts_with(|c: char| c.is_ascii_digit()) => rest,
                _ => return words,
            },
            ["nice", rest @ ..] => after_options(rest, &["-n", "--adjustment"]),
            ["stdbuf", rest @ ..] => after_options(rest, &["-i", "-o", "-e"]),
            ["time", "-p", rest @ ..] => rest,
            [first, rest @ ..] if WRAPPERS.contains(first) => rest,
            _ => return words,
        };
        if inner.first().is_none_or(|program| program.starts_with('-')) {
            return words;
        }
        words = inner;
    }
}

fn after_options<'s, 'w>(mut words: &'s [&'w str], with_value: &[&str]) -> &'s [&'w str] {
    loop {
        words = match words {
            [option, _, rest @ ..] if with_value.contains(option) => rest,
            [option, rest @ ..] if option.starts_with('-') => rest,
            _ => return words,
        };
    }
}

/// The reads and edits that Claude Code sees in a shell line.
fn implied(call: &Call, _: Option<Vec<String>>) -> Vec<Implied> {
    let line = call.arguments.get("command").and_then(Value::as_str).filter(|_| call.tool == TOOL);
    line.map(shell::parse).iter().flat_map(|script| script.commands()).flat_map(files_of).collect()
}

fn files_of(command: &Simple<'_>) -> Vec<Implied> {
    let access = |tool, path: &str, denials_only| Implied { call: Call::with(tool, "file_path", path), denials_only };
    let redirected = command.files();
    let mut found: Vec<Implied> = redirected
        .map(|(how, file)| access(if how == Access::Read { "Read" } else { "Edit" }, &file.value, false))
        .collect();

    let words: Vec<&str> = command.words.iter().map(|word| &*word.value).collect();
    let words = unwrapped(&words, |_| true);
    let (tool, skipped, denials_only) = match words {
        ["tee", ..] => ("Edit", 0, false),
        ["cat" | "head" | "tail", ..] => ("Read", 0, true),
        ["sed", rest @ ..] if rest.iter().any(|word| word.starts_with("-i") || word.starts_with("--in-place")) => {
            ("Edit", 1, true)
        }
        ["sed", ..] => ("Read", 1, true),
        _ => return found,
    };
    let named = agent::operands(words).skip(skipped).filter(|path| *path != "/dev/null");
    found.extend(named.map(|path| access(tool, path, denials_only)));
    found
}

fn view_is(view: View, expr: Expr) -> Condition {
    matches(&Argument::named("command"), view, expr)
}

fn command_is(expr: Expr) -> Condition {
    view_is(View::Command, expr)
}

pub fn any_command() -> Condition {
    command_is(Expr::anything())
}

/// The commands that only a rule with no wildcard can allow.
const EXACT_ONLY: [&str; 9] = [
    "watch *",
    "setsid *",
    "ionice *",
    "flock *",
    "find* -exec*",
    "find* -ok*",
    "find* -delete*",
    "find* -fprint*",
    "find* -files0-from*",
];

pub fn read_only() -> Condition {
    let listing = one_of(&["git branch", "git branch -a", "git branch --show-current", "git remote", "git remote -v"]);
    let unless = |programs: &[&str], writing: &[&str]| {
        Condition::all([command_is(with_arguments(one_of(programs))), !command_is(one_of(writing))])
    };
    Condition::any([
        command_is(Expr::either([with_arguments(one_of(&READ_ONLY)), listing])),
        unless(&["find"], &EXACT_ONLY),
        unless(&["git diff", "git log", "git show"], &["git * --output=*", "git * --output *"]),
    ])
}

/// A line that does not parse or is too long, and the removal of root, home or the working directory.
pub fn always_asks() -> Condition {
    let directory = Expr::either(["/", "~", "~/", "$HOME", "$HOME/", ".", "./"].map(Expr::text));
    let removal = Expr::sequence([one_of(&["rm ", "rmdir "]), wildcard("* ").optional(), with_arguments(directory)]);
    Condition::any([Argument::named("command").is(Flag::Risky), command_is(removal)])
}

/// What `acceptEdits` passes: file commands whose words neither leave the project nor reach its settings.
pub fn edits_in_project() -> Condition {
    let programs = Expr::sequence([one_of(&["mkdir", "touch", "rm", "rmdir", "mv", "cp", "sed"]), wildcard(" *")]);
    let start = Expr::sequence([wildcard("* "), one_of(&["'", "\""]).optional(), one_of(&["/*", "~*", "$*"])]);
    let settings =
        Expr::sequence([one_of(&["* ", "*/"]), one_of(&[".git", ".claude", ".mcp.json"]), one_of(&["", " *", "/*"])]);
    Condition::all([command_is(programs), !command_is(Expr::either([start, wildcard("*..*"), settings]))])
}

/// The specifier of a `Bash` rule.
pub struct Glob {
    /// With a final `:*` spelled ` *`.
    pub text: String,
}

impl Glob {
    pub fn new(specifier: &str) -> Self {
        let specifier = specifier.trim();
        Self { text: specifier.strip_suffix(":*").map_or_else(|| specifier.to_owned(), |prefix| format!("{prefix} *")) }
    }

    /// The arguments after a prefix are optional, unless it has a wildcard of its own.
    pub fn expr(&self) -> Expr {
        match self.text.strip_suffix(" *").filter(|prefix| !prefix.contains('*')) {
            Some(prefix) => with_arguments(Expr::text(prefix)),
            None => wildcard(&self.text),
        }
    }

    pub fn matching(&self) -> Condition {
        command_is(self.expr())
    }

    /// As in `Bash(cat :*)`, which asks for two spaces after `cat`.
    pub fn has_doubled_space(&self) -> bool {
        self.literal().contains("  ")
    }

    /// The plain text that it opens with.
    fn literal(&self) -> &str {
        &self.text[..self.text.find(|c| c != ' ' && !shell::is_plain(c)).unwrap_or(self.text.len())]
    }

    /// Whether it opens with a word that is taken off a command before rules see it.
    fn opens_with_wrapper(&self) -> bool {
        let first = self.literal().split(' ').next().unwrap_or_default();
        WRAPPERS.contains(&first) || first.split_once('=').is_some_and(|(name, _)| SAFE_VARIABLES.contains(&name))
    }

    /// The condition of an allow. `None` unless the text can be one command.
    pub fn allowing(&self) -> Option<Condition> {
        // A wildcard may have to close a quote.
        let (filling, example, command) = ["x", "'", "\""].into_iter().find_map(|filling| {
            let example = self.text.replacen('*', filling, 1).replace('*', "x");
            let commands = split_line(&example).parts;
            let risky = commands[0].flags.has(Flag::Risky);
            let text = if let [only] = &commands[..] { only.command().to_owned() } else { String::new() };
            drop(commands);
            (!risky && !text.is_empty() && example.ends_with(&text)).then_some((filling, example, text))
        })?;
        let wrapper = &example[..example.len() - command.len()];
        let whole_line = || view_is(View::Line, self.expr());
        let matched = match self.text.strip_prefix(wrapper).filter(|_| !wrapper.is_empty()) {
            Some(inner) => Condition::all([Self::new(inner).matching(), whole_line()]),
            None if self.opens_with_wrapper() => Condition::any([self.matching(), whole_line()]),
            // The second part follows from the first. With it the prover need not try each deny's bare command.
            None if self.literal().split_once(' ').is_some_and(|(program, _)| !program.contains('=')) => {
                Condition::all([self.matching(), !view_is(View::BareCommand, Expr::anything())])
            }
            None => self.matching(),
        };
        let closed = (filling != "x").then(|| command_is(wildcard(&format!("*{filling}*{filling}*"))));
        let overlaps = |glob: &&str| {
            let program = glob.split([' ', '*']).next().unwrap_or_default();
            program.starts_with(self.literal()) || self.literal().starts_with(program)
        };
        let reserved = self.text.contains('*') && (self.opens_with_wrapper() || EXACT_ONLY.iter().any(overlaps));
        let unreserved = reserved.then(|| !command_is(one_of(&EXACT_ONLY)));
        Some(Condition::all([matched].into_iter().chain(closed).chain(unreserved)))
    }

    /// The condition of a deny or an ask. Each second conjunct follows from its first, and tells the prover so.
    pub fn stopping(&self) -> Condition {
        const NO_SPACE: Class = Class::of(&[('!', char::MAX)]);
        let assigns = command_is(Expr::sequence([Expr::One(NO_SPACE).repeated(1, None), wildcard("=*")]));
        let literal = self.literal();
        // A wrapper, a safe assignment or a keyword such as `for` is in the line, and not in its first command.
        let mut dropped = WRAPPERS.iter().chain(&SAFE_VARIABLES).chain(shell::RESERVED);
        let may_be_dropped = self.opens_with_wrapper()
            || dropped
                .any(|word| literal.split_once(' ').map_or(word.starts_with(literal), |(first, _)| first == *word));
        let may_number_a_redirection = literal.rsplit(' ').next().is_some_and(|last| last.parse::<u32>().is_ok());
        let first = match &self.text[literal.len()..] {
            "" if !literal.contains(' ') => Condition::NEVER,
            _ if may_be_dropped => Condition::ALWAYS,
            // The first command of a line that matches does so itself.
            "" => Condition::NEVER,
            "*" if !may_number_a_redirection => Condition::NEVER,
            _ => command_is(first_command(literal)),
        };
        Condition::any([
            self.matching(),
            Condition::all([view_is(View::BareCommand, self.expr()), assigns]),
            Condition::all([view_is(View::Line, self.expr()), first]),
        ])
    }
}
