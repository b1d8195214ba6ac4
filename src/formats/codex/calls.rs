//! Finds the calls whose arguments are all literals, and checks them as Codex does.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::starlark::{self, LogicalLine, Token};
use crate::formats::reader::unknown;
use crate::location::Span;
use crate::policy::Effect;
use crate::problem::Problem;

const PREFIX_RULE: &str = "prefix_rule";
const PARAMETERS: [&str; 5] = ["pattern", "decision", "match", "not_match", "justification"];
const DECISIONS: [(&str, Effect); 3] =
    [("allow", Effect::Allow), ("prompt", Effect::Approval), ("forbidden", Effect::Deny)];

/// Codex accepts lists of lists of strings, and nothing deeper.
const MAX_DEPTH: usize = 3;

#[derive(Default)]
pub struct Program {
    pub rules: Vec<PrefixRule>,
    /// The paths that `host_executable` gives each name.
    pub executables: BTreeMap<String, Vec<String>>,
    /// Every line that is not a literal rule, without its layout.
    pub code: Vec<Value>,
    pub first_code: Option<Span>,
}

pub struct PrefixRule {
    pub span: Span,
    pub effect: Effect,
    /// For each word, its alternatives. Neither list is empty.
    pub pattern: Vec<Vec<String>>,
    arguments: Map<String, Value>,
}

impl Program {
    /// The problem is one for which Codex refuses the file.
    pub fn read(text: &str) -> Result<Self, Problem> {
        let lines = starlark::lines(text)?;
        let redefined = lines.iter().any(|line| redefines(&line.tokens));
        let (mut program, mut in_block) = (Self::default(), false);
        for line in &lines {
            let at_line = |problem: Problem| problem.at_line(line.span.line);
            if line.depth > 0 && !in_block {
                return Err(at_line(
                    Problem::new("not valid Starlark: the line is indented").remedy("remove its indent"),
                ));
            }
            if let Some(Token::Mark(mark @ ('<' | '>' | '=' | ',' | '/' | '|' | '&' | '%'))) = line.tokens.first() {
                let problem = Problem::new(format!("not valid Starlark: a line starts with `{mark}`"));
                return Err(at_line(problem.remedy("correct the syntax on this line; a comment starts with `#`")));
            }
            in_block = line.depth > 0 || line.tokens.last() == Some(&Token::Mark(':'));
            match (&line.tokens[..], literal_call(line).filter(|_| !redefined)) {
                (_, Some((PREFIX_RULE, tokens))) => {
                    let rule = arguments(tokens, &PARAMETERS).and_then(|given| PrefixRule::new(line.span, given));
                    program.rules.push(rule.map_err(at_line)?);
                }
                ([Token::Text(_)], _) if !in_block => {}
                (_, call) => {
                    if let Some(("host_executable", tokens)) = call {
                        let given = arguments(tokens, &["name", "paths"]).map_err(at_line)?;
                        let paths = given.get("paths").and_then(words);
                        program
                            .executables
                            .extend(given.get("name").and_then(Value::as_str).map(str::to_owned).zip(paths));
                    }
                    program.first_code.get_or_insert(line.span);
                    program.code.push(json!([line.depth, line.tokens.iter().map(spelling).collect::<Value>()]));
                }
            }
        }
        program
            .rules
            .iter()
            .try_for_each(|rule| rule.check_examples(&program.executables).map_err(|p| p.at_line(rule.span.line)))?;
        Ok(program)
    }

    pub fn declared(&self) -> Value {
        json!({ "rules": self.rules.iter().map(|rule| &rule.arguments).collect::<Vec<_>>(), "code": self.code })
    }
}

fn spelling(token: &Token<'_>) -> Value {
    match token {
        Token::Text(text) => json!([text]),
        Token::Word(text) | Token::Template(text) => json!(text),
        Token::Mark(mark) => json!(mark),
    }
}

/// Whether the line could make `prefix_rule` mean something else.
fn redefines(tokens: &[Token<'_>]) -> bool {
    let is_called =
        |at: usize| tokens.get(at + 1) == Some(&Token::Mark('(')) && !tokens[..at].ends_with(&[Token::Word("def")]);
    tokens.first() == Some(&Token::Word("load"))
        || (0..tokens.len()).any(|at| tokens[at] == Token::Word(PREFIX_RULE) && !is_called(at))
}

/// The function that the line calls and what is between its parentheses, if that computes nothing.
fn literal_call<'l, 'a>(line: &'l LogicalLine<'a>) -> Option<(&'a str, &'l [Token<'a>])> {
    let [Token::Word(name), Token::Mark('('), inside @ .., Token::Mark(')')] = &line.tokens[..] else { return None };
    let is_literal = |at: usize| match inside[at] {
        Token::Word(_) => inside.get(at + 1) == Some(&Token::Mark('=')),
        // After a value, a bracket takes an item from it.
        Token::Mark('[') => !matches!(inside[..at].last(), Some(Token::Text(_) | Token::Mark(']'))),
        Token::Mark('=') => matches!(inside[..at].last(), Some(Token::Word(_))),
        Token::Text(_) | Token::Mark(']' | ',') => true,
        Token::Mark(_) | Token::Template(_) => false,
    };
    (line.depth == 0 && (0..inside.len()).all(is_literal)).then_some((name, inside))
}

fn malformed() -> Problem {
    Problem::new("the call is malformed").remedy("give each argument once, with commas between them and between items")
}

/// The arguments by name, whether they were given by name or by place.
fn arguments(mut tokens: &[Token<'_>], parameters: &[&str]) -> Result<Map<String, Value>, Problem> {
    let (mut given, mut by_name) = (Map::new(), false);
    while !tokens.is_empty() {
        let name = match tokens {
            [Token::Word(name), Token::Mark('='), rest @ ..] => {
                (tokens, by_name) = (rest, true);
                parameters.iter().find(|known| *known == name).ok_or_else(|| unknown("argument", name, parameters))?
            }
            _ => parameters.get(given.len()).filter(|_| !by_name).ok_or_else(malformed)?,
        };
        let value = value(&mut tokens, MAX_DEPTH).ok_or_else(malformed)?;
        if given.insert((*name).to_owned(), value).is_some() || !tokens.is_empty() && !take(&mut tokens, ',') {
            return Err(malformed());
        }
    }
    Ok(given)
}

fn take(tokens: &mut &[Token<'_>], mark: char) -> bool {
    tokens.strip_prefix(&[Token::Mark(mark)]).map(|rest| *tokens = rest).is_some()
}

fn value(tokens: &mut &[Token<'_>], depth: usize) -> Option<Value> {
    match tokens.split_off_first()? {
        Token::Text(text) => Some(text.as_str().into()),
        Token::Mark('[') => {
            let mut items = Vec::new();
            while !take(tokens, ']') {
                items.push(value(tokens, depth.checked_sub(1)?)?);
                (take(tokens, ',') || tokens.first() == Some(&Token::Mark(']'))).then_some(())?;
            }
            Some(items.into())
        }
        _ => None,
    }
}

/// A list of strings.
fn words(list: &Value) -> Option<Vec<String>> {
    list.as_array()?.iter().map(|word| word.as_str().map(str::to_owned)).collect()
}

impl PrefixRule {
    fn new(span: Span, arguments: Map<String, Value>) -> Result<Self, Problem> {
        let alternatives = |word: &Value| word.as_str().map(|word| vec![word.to_owned()]).or_else(|| words(word));
        let pattern = arguments.get("pattern").and_then(Value::as_array).and_then(|words| {
            words
                .iter()
                .map(|word| alternatives(word).filter(|choices| !choices.is_empty()))
                .collect::<Option<Vec<_>>>()
        });
        let pattern = pattern.filter(|words| !words.is_empty()).ok_or_else(|| {
            Problem::new("`pattern` must be a list of words").remedy("give each as a string, or a list of alternatives")
        })?;
        let decision = arguments.get("decision").map_or("allow", |decision| decision.as_str().unwrap_or_default());
        let (_, effect) = (DECISIONS.into_iter().find(|(word, _)| *word == decision))
            .ok_or_else(|| unknown("decision", decision, &DECISIONS.map(|(word, _)| word)))?;
        if arguments.get("justification").is_some_and(|why| why.as_str().is_none_or(|why| why.trim().is_empty())) {
            return Err(Problem::new("`justification` must be text, and not blank").remedy("fill it in or remove it"));
        }
        Ok(Self { span, effect, pattern, arguments })
    }

    /// Such as `git {push,pull}`.
    pub fn id(&self) -> String {
        let words = self.pattern.iter().map(|choices| match &choices[..] {
            [only] if only.contains(' ') || only.is_empty() => crate::policy::shell::quote(only).into_owned(),
            [only] => only.clone(),
            _ => format!("{{{}}}", choices.join(",")),
        });
        words.collect::<Vec<_>>().join(" ")
    }

    fn check_examples(&self, executables: &BTreeMap<String, Vec<String>>) -> Result<(), Problem> {
        for (key, wanted) in [("not_match", false), ("match", true)] {
            let no_commands =
                || Problem::new(format!("`{key}` must be a list of commands")).remedy("correct or remove it");
            let Some(examples) = self.arguments.get(key) else { continue };
            for example in examples.as_array().ok_or_else(no_commands)? {
                let argv = example.as_str().map_or_else(|| words(example), shlex::split);
                let argv = argv.filter(|argv| !argv.is_empty()).ok_or_else(no_commands)?;
                if self.matches(&argv, executables) != wanted {
                    let verb = if wanted { "does not match" } else { "matches" };
                    let problem = Problem::new(format!("the rule {verb} its `{key}` example `{}`", argv.join(" ")));
                    return Err(
                        problem.remedy("correct the example; a pattern matches every command that starts with it")
                    );
                }
            }
        }
        Ok(())
    }

    fn matches(&self, argv: &[String], executables: &BTreeMap<String, Vec<String>>) -> bool {
        let by_name = |path: &String, choices: &[String]| {
            let name = path.rsplit('/').next().unwrap_or_default();
            choices.iter().any(|choice| choice == name)
                && executables.get(name).is_none_or(|paths| paths.contains(path))
        };
        let mut places = self.pattern.iter().zip(argv).enumerate();
        argv.len() >= self.pattern.len()
            && places.all(|(place, (choices, word))| choices.contains(word) || place == 0 && by_name(word, choices))
    }
}
