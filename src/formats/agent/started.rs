//! The programs that a hook, a server or an allowed command starts, as far as they may be files of the repository.
//!
//! Only the program counts, and never its operands: `prettier src/*.ts` must not bring everyday code under signature.
//! Nothing is run. A variable has the values that the same setting gives it, and otherwise stands for any directory.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

pub use super::variables::UNKNOWN;
use super::variables::Variables;
use crate::policy::shell::{self, Node, Simple, Step};
use crate::policy::{Directories, Effect, Origin, Policy};

/// Shell lines within shell lines are followed this far.
const MAX_DEPTH: usize = 4;

static KNOWN: LazyLock<Knowledge> = LazyLock::new(|| toml::from_str(include_str!("started.toml")).unwrap_or_default());

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct Knowledge {
    launchers: Names,
    interpreters: Names,
    directory_runners: Names,
    package_managers: Names,
    build_tools: Names,
    run_words: Names,
    directory_options: Names,
    workspace_words: Names,
    line_options: Names,
    value_options: Names,
    switches: String,
    module_paths: Names,
    program_paths: Names,
    endings: Vec<String>,
    inert_keys: Names,
}

type Names = std::collections::BTreeSet<String>;

/// A path from a working directory. It may hold wildcards, and may start with [`UNKNOWN`].
pub type Guess = String;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Program {
    /// Just this file.
    File(Guess),
    /// What an interpreter is given: a file, one without its ending, or a directory with an entry point.
    Source(Guess),
    /// A Python module, with `/` for its dots.
    Module(String),
    /// A script of `package.json`.
    PackageScript(String),
    /// A bare name, which `pyproject.toml` may give to a module.
    Installed(String),
    Unknown,
}

/// What some commands start, and where.
#[derive(Clone, Debug, Default)]
pub struct Started {
    pub programs: Vec<Program>,
    /// The directories that they move to.
    pub directories: Vec<Guess>,
    /// Further directories in which modules are looked for.
    pub module_paths: Vec<Guess>,
    variables: Variables,
}

/// What an interpreter adds to a name that is no file.
pub fn endings() -> &'static [String] {
    &KNOWN.endings
}

impl Started {
    /// From the value of a setting, in any of the vendors' shapes.
    pub fn by_setting(value: &Value) -> Self {
        let mut started = Self::default();
        started.value(value);
        started
    }

    /// The files that the allow rules of a policy name as their programs, by a literal path.
    ///
    /// What `npm test` or `python -m pytest` runs is the project's everyday code, and is left out.
    pub fn by_allows<'p>(policies: impl Iterator<Item = &'p Policy>, as_text: impl Iterator<Item = String>) -> Self {
        let mut started = Self::default();
        let rules = policies.flat_map(Policy::rules);
        let allows = rules.filter(|rule| rule.effect == Effect::Allow && rule.origin == Origin::Written);
        let patterns = allows.flat_map(|rule| rule.when.command_patterns());
        for command in patterns.map(|pattern| pattern.expr().outline()).chain(as_text) {
            // The words are split by hand, so that no later word can keep the program from being seen.
            let words = Vec::from_iter(command.split_whitespace().map(|word| word.trim_matches(['"', '\'', ';'])));
            words.split(|word| matches!(*word, "&&" | "||" | "|")).for_each(|words| started.command(words, 0));
            // Only the parser knows that a quoted path with a space is one word.
            if command.contains(['"', '\'']) {
                started.line(&command, 0);
            }
        }
        let literal = started.programs.into_iter().filter_map(|program| {
            let (Program::File(written) | Program::Source(written)) = &program else { return None };
            let path = written.trim_end_matches('*');
            let is_source = matches!(program, Program::Source(_)) && path == written;
            // A reader puts this directory where the agent expands a variable for the project.
            let in_project = path.strip_prefix(Directories::DEFAULT_ROOT).and_then(|rest| rest.strip_prefix('/'));
            let path = in_project.unwrap_or(path).to_owned();
            let is_literal = !path.contains(['*', '?']) && !path.ends_with(UNKNOWN);
            is_literal.then_some(if is_source { Program::Source(path) } else { Program::File(path) })
        });
        Self { programs: literal.collect(), ..started }
    }

    /// Whether one of the programs would be the file at `path`, if it were started in a suitable directory.
    pub fn may_be(&self, path: &str) -> bool {
        self.programs.iter().any(|program| match program {
            Program::File(guess) | Program::Source(guess) => {
                path.strip_suffix(guess.trim_start_matches("./")).is_some_and(|above| above.ends_with('/'))
            }
            _ => false,
        })
    }

    fn value(&mut self, value: &Value) {
        match value {
            Value::String(line) => self.line(line, 0),
            Value::Array(items) if items.iter().all(Value::is_string) && !items.is_empty() => {
                self.command(&Vec::from_iter(items.iter().filter_map(Value::as_str)), 0);
            }
            Value::Array(items) => items.iter().for_each(|item| self.value(item)),
            Value::Object(members) => self.object(&members.iter().map(|(key, value)| (key.as_str(), value)).collect()),
            _ => {}
        }
    }

    fn object(&mut self, members: &BTreeMap<&str, &Value>) {
        let environment = ["env", "environment"].into_iter().filter_map(|key| members.get(key)?.as_object()).flatten();
        for (name, value) in environment.filter_map(|(name, value)| Some((name, value.as_str()?))) {
            self.assign(name, value);
        }
        let program = ["command", "exec"].into_iter().find_map(|key| members.get(key)?.as_str());
        if let Some((program, arguments)) = program.zip(members.get("args").and_then(|args| args.as_array())) {
            self.command(&Vec::from_iter([program].into_iter().chain(arguments.iter().filter_map(Value::as_str))), 0);
        }
        for (key, member) in members.iter().filter(|(key, _)| !KNOWN.inert_keys.contains(**key)) {
            match (*key, member.as_str()) {
                ("args" | "env" | "environment", _) => {}
                ("cwd", Some(directory)) => self.directories.extend(self.variables.expand(directory)),
                // A name in capitals is a variable that is a setting by itself.
                (name, Some(value)) if !name.contains(char::is_lowercase) => self.assign(name, value),
                _ => self.value(member),
            }
        }
    }

    fn line(&mut self, line: &str, depth: usize) {
        if depth < MAX_DEPTH {
            self.steps(&shell::parse(line).steps, depth);
        }
        // The parser takes the backslashes of a Windows path for escapes.
        if line.contains('\\') {
            self.line(&line.replace('\\', "/"), depth);
        }
    }

    fn steps(&mut self, steps: &[Step<'_>], depth: usize) {
        for step in steps {
            match &step.node {
                Node::Simple(simple) => self.simple(simple, depth),
                Node::Block(block) => {
                    if let [name, keyword, items @ ..] = &block.items[..]
                        && keyword.written == "in"
                    {
                        items.iter().for_each(|item| self.variables.assign(&name.value, &item.value));
                    }
                    self.simple(&block.header, depth);
                    self.steps(&block.steps, depth);
                }
            }
        }
    }

    fn simple(&mut self, simple: &Simple<'_>, depth: usize) {
        let words = simple.assignments.iter().chain(&simple.words);
        self.command(&Vec::from_iter(words.map(|word| &*word.value)), depth);
        simple.substitutions.iter().for_each(|steps| self.steps(steps, depth));
    }

    fn assign(&mut self, name: &str, value: &str) {
        let values = self.variables.expand(value);
        let listed = values.iter().flat_map(|value| value.split([':', ';'])).filter(|it| !it.ends_with(UNKNOWN));
        if KNOWN.module_paths.contains(name) {
            self.module_paths.extend(listed.map(str::to_owned));
        } else if KNOWN.program_paths.contains(name) {
            let below_the_top = listed.filter(|directory| !matches!(*directory, "" | "."));
            self.programs.extend(below_the_top.map(|directory| Program::File(format!("{directory}/*"))));
        }
        self.variables.assign(name, value);
    }

    fn command(&mut self, mut words: &[&str], depth: usize) {
        while let [first, rest @ ..] = words {
            let name = program_name(first);
            words = match first.split_once('=').filter(|(name, _)| shell::is_name(name)) {
                Some((name, value)) => {
                    self.assign(name, value);
                    rest
                }
                None if matches!(name, "export" | "local" | "readonly") => rest,
                None if matches!(name, "cd" | "pushd") => {
                    return self.directories.extend(rest.iter().flat_map(|word| self.variables.expand(word)));
                }
                None => {
                    self.guess(first, |path| match path.contains(['/', '.', UNKNOWN]) {
                        true => Program::File(path),
                        false => Program::Installed(path),
                    });
                    self.started_by(name, rest, depth)
                }
            };
        }
    }

    /// Notes what the program `name` starts, and gives the words that are a further command.
    fn started_by<'s, 'w>(&mut self, name: &str, arguments: &'s [&'w str], depth: usize) -> &'s [&'w str] {
        let is_interpreter = KNOWN.interpreters.contains(name);
        let is_manager = KNOWN.package_managers.contains(name);
        let runs_directory = KNOWN.directory_runners.contains(name);
        if KNOWN.build_tools.contains(name) {
            self.programs.push(Program::Unknown);
        }
        if !(is_interpreter || is_manager || runs_directory || KNOWN.launchers.contains(name)) {
            return &[];
        }
        let is_elsewhere = |word: &&str| KNOWN.workspace_words.contains(word.split('=').next().unwrap_or_default());
        if (is_manager || name == "deno") && arguments.iter().any(is_elsewhere) {
            self.programs.push(Program::Unknown);
            // A workspace is most often named after its directory.
            let words = arguments.iter().filter(|word| !word.starts_with('-'));
            self.directories.extend(words.clone().flat_map(|word| self.variables.expand(word)));
            self.programs.extend(words.map(|word| Program::PackageScript((*word).to_owned())));
        }
        let operands = self.after_options(arguments, depth);
        let Some(operand) = operands.first() else { return &[] };
        let options = &arguments[..arguments.len() - operands.len()];
        if is_manager {
            self.programs.push(Program::PackageScript((*operand).to_owned()));
        }
        match name {
            "go" if options.contains(&"run") => {
                // At the top of a project the other files of the package are its everyday code.
                let files = if matches!(*operand, "." | "./") { "main.go" } else { "*.go" };
                self.guess(operand, |package| Program::File(format!("{package}/{files}")));
            }
            "go" => {}
            _ if is_interpreter => self.guess(operand, Program::Source),
            _ if runs_directory => self.guess(operand, |directory| Program::File(format!("{directory}/*"))),
            _ => return operands,
        }
        &[]
    }

    /// The arguments from the first operand on. Nothing is left if an option has said what is run.
    fn after_options<'s, 'w>(&mut self, mut words: &'s [&'w str], depth: usize) -> &'s [&'w str] {
        while let [word, rest @ ..] = words {
            let (option, attached) =
                word.split_once('=').map_or((*word, None), |(option, value)| (option, Some(value)));
            let (value, after_value) = match attached {
                Some(value) => (value, rest),
                None => rest.split_first().map_or(("", rest), |(value, after)| (*value, after)),
            };
            // Short options may be run together, as in `bash -euo pipefail` and `python -um guard`.
            let letters = word.strip_prefix('-').filter(|it| !it.starts_with('-')).unwrap_or_default();
            let last = letters.trim_start_matches(|letter| KNOWN.switches.contains(letter));
            if let Some(module) = last.strip_prefix('m') {
                self.programs.push(Program::Module(if module.is_empty() { value } else { module }.replace('.', "/")));
            }
            words = match option {
                _ if last == "m" => &[],
                _ if last == "c" || KNOWN.line_options.contains(option) => {
                    self.line(value, depth + 1);
                    &[]
                }
                _ if KNOWN.directory_options.contains(option) => {
                    self.directories.extend(self.variables.expand(value));
                    after_value
                }
                _ if last == "o" || KNOWN.value_options.contains(option) => after_value,
                // A name in capitals is a signal or a variable, as in `timeout -s KILL` and `env -u HOME`.
                _ if letters.len() == 1 && shell::is_name(value) && !value.contains(char::is_lowercase) => after_value,
                // The number is the duration of `timeout`, or the like.
                _ if word.starts_with('-') || KNOWN.run_words.contains(*word) || is_amount(word) => rest,
                _ => break,
            };
        }
        words
    }

    fn guess(&mut self, word: &str, program: impl Fn(Guess) -> Program) {
        for path in self.variables.expand(&word.replace('\\', "/")) {
            let is_known = path.trim_start_matches([UNKNOWN, '/']).contains(|c| c != UNKNOWN);
            self.programs.push(if is_known { program(path) } else { Program::Unknown });
        }
    }
}

/// `python` for `.venv/bin/python3.12`, and `node` for `node.exe`.
fn program_name(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    let name = [".exe", ".cmd"].into_iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name);
    Some(name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')).filter(|it| !it.is_empty()).unwrap_or(name)
}

fn is_amount(word: &str) -> bool {
    word.trim_end_matches(['s', 'm', 'h']).parse::<f64>().is_ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_knowledge_loads() {
        toml::from_str::<super::Knowledge>(include_str!("started.toml")).unwrap();
    }
}
