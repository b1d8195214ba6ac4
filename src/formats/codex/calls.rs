//! Finds the calls whose arguments are all literals, and checks them as Codex does.

use serde_json::{Map, Value, json};

use super::starlark::{LogicalLine, Token};
use crate::formats::reader::unknown;
use crate::location::Span;
use crate::policy::Effect;
use crate::problem::Problem;

pub const PREFIX_RULE: &str = "prefix_rule";
pub const HOST_EXECUTABLE: &str = "host_executable";
pub const NETWORK_RULE: &str = "network_rule";
const PARAMETERS: [&str; 5] = ["pattern", "decision", "match", "not_match", "justification"];
const DECISIONS: [(&str, Effect); 3] =
    [("allow", Effect::Allow), ("prompt", Effect::Approval), ("forbidden", Effect::Deny)];

/// Codex accepts lists of lists of strings, and nothing deeper.
const MAX_DEPTH: usize = 3;

#[derive(Default)]
pub struct Program {
    pub rules: Vec<PrefixRule>,
    /// The literal calls to `host_executable` and `network_rule`, each with its name and its arguments.
    pub other_calls: Vec<(&'static str, Span, Map<String, Value>)>,
    /// Every line that is not a literal `prefix_rule`, without its layout.
    pub code: Vec<Value>,
    pub code_lines: Vec<Span>,
    /// A fault that Codex refuses the file for, but that does not keep us from reading on.
    pub fault: Option<Problem>,
}

#[derive(Clone)]
pub struct PrefixRule {
    pub span: Span,
    pub effect: Effect,
    /// For each word, its alternatives. Neither list is empty.
    pub pattern: Vec<Vec<String>>,
    /// Each command of `not_match` and `match`, and whether the rule must match it.
    pub examples: Vec<(Vec<String>, bool)>,
    arguments: Map<String, Value>,
}

impl Program {
    /// The problem is one for which Codex refuses the file.
    pub fn read(lines: &[LogicalLine<'_>]) -> Result<Self, Problem> {
        let redefined = lines.iter().any(|line| redefines(&line.tokens, PREFIX_RULE));
        let (mut program, mut in_block) = (Self::default(), false);
        for line in lines.iter().filter(|line| !line.tokens.is_empty()) {
            let at_line = |problem: Problem| problem.at_line(line.span.line);
            if line.depth > 0 && !in_block {
                return Err(at_line(indented()));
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
                    continue;
                }
                ([Token::Text(_)], _) if !in_block => continue,
                (_, Some((HOST_EXECUTABLE, tokens))) => {
                    let given = arguments(tokens, &["name", "paths"]).map_err(at_line)?;
                    program.other_calls.push((HOST_EXECUTABLE, line.span, given));
                }
                (_, Some((NETWORK_RULE, tokens))) => {
                    match arguments(tokens, &["host", "protocol", "decision", "justification"]) {
                        Ok(given) => program.other_calls.push((NETWORK_RULE, line.span, given)),
                        Err(problem) => program.fault = program.fault.or(Some(at_line(problem))),
                    }
                }
                _ => {}
            }
            program.code_lines.push(line.span);
            program.code.push(json!([line.depth, line.tokens.iter().map(spelling).collect::<Value>()]));
        }
        Ok(program)
    }

    pub fn declared(&self) -> Value {
        json!({ "rules": self.rules.iter().map(|rule| &rule.arguments).collect::<Vec<_>>(), "code": self.code })
    }
}

pub fn indented() -> Problem {
    Problem::new("not valid Starlark: the line is indented").remedy("remove its indent")
}

fn spelling(token: &Token<'_>) -> Value {
    match token {
        Token::Text(text) => json!([text]),
        Token::Word(text) | Token::Template(text) | Token::BadEscape(text) => json!(text),
        Token::Mark(mark) => json!(mark),
    }
}

/// Whether the line could make the name of `function` mean something else.
pub fn redefines(tokens: &[Token<'_>], function: &str) -> bool {
    let is_called =
        |at: usize| tokens.get(at + 1) == Some(&Token::Mark('(')) && !tokens[..at].ends_with(&[Token::Word("def")]);
    tokens.first() == Some(&Token::Word("load"))
        || (0..tokens.len()).any(|at| tokens[at] == Token::Word(function) && !is_called(at))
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
        Token::Mark(_) | Token::Template(_) | Token::BadEscape(_) => false,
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
pub fn words(list: &Value) -> Option<Vec<String>> {
    list.as_array()?.iter().map(|word| word.as_str().map(str::to_owned)).collect()
}

pub fn check_justification(arguments: &Map<String, Value>) -> Result<(), Problem> {
    if arguments.get("justification").is_some_and(|why| why.as_str().is_none_or(|why| why.trim().is_empty())) {
        return Err(Problem::new("`justification` must be text, and not blank").remedy("fill it in or remove it"));
    }
    Ok(())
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
        check_justification(&arguments)?;
        Ok(Self { span, effect, pattern, examples: examples(&arguments)?, arguments })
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
}

fn examples(arguments: &Map<String, Value>) -> Result<Vec<(Vec<String>, bool)>, Problem> {
    let mut found = Vec::new();
    for (key, must_match) in [("not_match", false), ("match", true)] {
        let no_commands = || Problem::new(format!("`{key}` must be a list of commands")).remedy("correct or remove it");
        let Some(examples) = arguments.get(key) else { continue };
        for example in examples.as_array().ok_or_else(no_commands)? {
            let argv = example.as_str().map_or_else(|| words(example), shlex::split);
            found.push((argv.filter(|argv| !argv.is_empty()).ok_or_else(no_commands)?, must_match));
        }
    }
    Ok(found)
}
