//! Faults for which Codex refuses a file whose rules we could read.
//!
//! No code is run, so this list is not complete for a file that has some. A change to code is never proved.

use foldhash::HashSet;
use serde_json::{Map, Value};

use super::calls::{self, HOST_EXECUTABLE, NETWORK_RULE, PREFIX_RULE, Program};
use super::executables::name_of;
use super::starlark::{LogicalLine, Token};
use crate::formats::reader::unknown;
use crate::problem::Problem;

const KEYWORDS: [&str; 14] =
    ["and", "break", "continue", "def", "elif", "else", "for", "if", "in", "lambda", "not", "or", "pass", "return"];
/// The names that Codex gives a file.
const GLOBALS: &str = "None True False abs all any bool bytes chr dict dir enumerate fail float getattr hasattr hash int \
    len list max min ord range repr reversed sorted str tuple type zip prefix_rule host_executable network_rule";
const PROTOCOLS: [&str; 6] = ["http", "https", "https_connect", "http-connect", "socks5_tcp", "socks5_udp"];
const NETWORK_DECISIONS: [&str; 4] = ["allow", "prompt", "forbidden", "deny"];

/// Checks that each block has a body, and that `else` follows an `if`.
pub fn check_blocks<'l>(lines: impl Iterator<Item = &'l LogicalLine<'l>>) -> Result<(), Problem> {
    // For each depth so far, whether an `else` may come next.
    let (mut after_if, mut opener) = (Vec::new(), None::<&LogicalLine<'_>>);
    for line in lines {
        let at_line = |problem: Problem| Err(problem.at_line(line.span.line));
        match opener {
            Some(opener) if line.depth <= opener.depth && line.tokens.is_empty() => continue,
            Some(opener) if line.depth <= opener.depth => break,
            None if line.depth >= after_if.len().max(1) => return at_line(calls::indented()),
            _ => {}
        }
        let first = line.tokens.first();
        if matches!(first, Some(Token::Word("else" | "elif"))) && after_if.get(line.depth) != Some(&true) {
            return at_line(Problem::new("not valid Starlark: this follows no `if`").remedy("move it up to its `if`"));
        }
        after_if.resize(line.depth, false);
        after_if.push(matches!(first, Some(Token::Word("if" | "elif"))));
        opener = Some(line).filter(|line| line.tokens.last() == Some(&Token::Mark(':')));
    }
    let no_body =
        || Problem::new("not valid Starlark: the block is empty").remedy("indent the lines that belong to it");
    opener.map_or(Ok(()), |opener| Err(no_body().at_line(opener.span.line)))
}

/// Checks the lines that are not literal rules, as far as that can be done without running them.
pub fn check_code(lines: &[LogicalLine<'_>], program: &Program) -> Result<(), Problem> {
    let is_vendors = |function| !lines.iter().any(|line| calls::redefines(&line.tokens, function));
    let (has_executables, has_network) = (is_vendors(HOST_EXECUTABLE), is_vendors(NETWORK_RULE));
    for (function, span, given) in &program.other_calls {
        let checked = match *function {
            HOST_EXECUTABLE if has_executables => check_executable(given),
            NETWORK_RULE if has_network => check_network_rule(given),
            _ => Ok(()),
        };
        checked.map_err(|problem| problem.at_line(span.line))?;
    }
    program.fault.clone().filter(|_| has_network).map_or(Ok(()), Err)?;
    let names: HashSet<&str> = GLOBALS.split(' ').chain(KEYWORDS).chain(lines.iter().flat_map(bound_names)).collect();
    let has_rules = is_vendors(PREFIX_RULE);
    lines.iter().try_for_each(|line| check_line(line, &names, has_rules).map_err(|it| it.at_line(line.span.line)))
}

fn check_line(line: &LogicalLine<'_>, names: &HashSet<&str>, has_rules: bool) -> Result<(), Problem> {
    for (at, token) in line.tokens.iter().enumerate() {
        let is_member = line.tokens[..at].last() == Some(&Token::Mark('.'));
        let is_parameter = line.tokens.get(at + 1) == Some(&Token::Mark('='));
        match token {
            _ if !may_follow(line.tokens[..at].last(), token, line.tokens.get(at + 1)) => {
                let problem = Problem::new("not valid Starlark: something is missing or out of place");
                return Err(problem.remedy("check the commas, quotes and brackets of this call"));
            }
            Token::BadEscape(_) => {
                let problem = Problem::new("not valid Starlark: a string has an invalid escape");
                return Err(problem.remedy("write each backslash twice"));
            }
            Token::Word(name) if !(is_member || is_parameter || is_number(name) || names.contains(name)) => {
                let meant = crate::text::closest(name, [PREFIX_RULE, HOST_EXECUTABLE, NETWORK_RULE]);
                let remedy = meant.map_or("define it, or put it in quotes".to_owned(), |it| format!("write `{it}`"));
                return Err(Problem::new(format!("`{name}` is not defined")).remedy(remedy));
            }
            _ => {}
        }
    }
    let is_constant = |word: &str| matches!(word, "None" | "True" | "False") || is_number(word);
    match &line.tokens[..] {
        [Token::Word(word @ ("return" | "break" | "continue")), ..] if line.depth == 0 => {
            Err(Problem::new(format!("not valid Starlark: `{word}` is outside a block")).remedy("remove it"))
        }
        [Token::Word(PREFIX_RULE), Token::Mark('('), inside @ .., Token::Mark(')')] if line.depth == 0 && has_rules => {
            let is_wrong_argument = |around: &[Token<'_>]| matches!(around, [Token::Mark(','), Token::Word(_), Token::Mark('='), Token::Word(word)] if is_constant(word));
            let words = inside.iter().filter(|token| matches!(token, Token::Word("if" | "or" | "and")));
            let is_plain = words.count() == 0 && !inside.iter().any(|token| matches!(token, Token::Mark('(' | '*')));
            let problem = || Problem::new("an argument is neither text nor a list").remedy("correct or remove it");
            if is_plain && inside.windows(4).any(is_wrong_argument) { Err(problem()) } else { Ok(()) }
        }
        _ => Ok(()),
    }
}

/// Whether `token` can stand between these two in any program that runs.
fn may_follow(before: Option<&Token<'_>>, token: &Token<'_>, after: Option<&Token<'_>>) -> bool {
    let is_value = |token: &Token<'_>| match token {
        Token::Word(word) => !KEYWORDS.contains(word) && !is_number(word),
        other => !matches!(other, Token::Mark(_)),
    };
    let follows_value = before.is_some_and(|it| is_value(it) || matches!(it, Token::Mark(')' | ']' | '}')));
    match (before, token, after) {
        (_, Token::Mark('\\' | '$' | '?' | '@' | '`'), _)
        | (Some(Token::Mark('(' | '[' | ',')), Token::Mark(',' | '='), _)
        | (Some(Token::Text(_)), Token::Mark('('), _)
        | (_, Token::Mark('=' | '+' | '-'), None | Some(Token::Mark(')' | ']' | ',')))
        | (_, Token::Mark('/'), None | Some(Token::Mark(']'))) => false,
        (Some(Token::Word(word)), Token::Mark('.'), _) if is_number(word) => true,
        (_, Token::Mark('.'), Some(Token::Word(word))) => follows_value || is_number(word),
        (_, Token::Mark('.'), _) => [before, after].contains(&Some(&Token::Mark('.'))),
        (_, Token::Mark('['), Some(Token::Mark(']'))) => !follows_value,
        _ => !(follows_value && is_value(token)),
    }
}

fn is_number(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit())
}

/// Every name that the line might define, and perhaps more.
fn bound_names<'a>(line: &LogicalLine<'a>) -> impl Iterator<Item = &'a str> {
    let tokens = &line.tokens;
    let (mut end, mut depth) = (0, 0);
    for (at, token) in tokens.iter().enumerate() {
        match token {
            Token::Word("def" | "for" | "lambda") => end = tokens.len(),
            Token::Mark('(' | '[' | '{') => depth += 1,
            Token::Mark(')' | ']' | '}') => depth -= 1,
            Token::Mark('=') if depth == 0 => end = end.max(at),
            _ => {}
        }
    }
    tokens[..end].iter().filter_map(|token| if let Token::Word(name) = token { Some(*name) } else { None })
}

fn text<'g>(given: &'g Map<String, Value>, key: &str) -> Result<&'g str, Problem> {
    let missing = || Problem::new(format!("the call must have `{key}`, as text")).remedy("add or correct it");
    given.get(key).and_then(Value::as_str).ok_or_else(missing)
}

fn check_executable(given: &Map<String, Value>) -> Result<(), Problem> {
    let name = text(given, "name")?;
    if name_of(name) != name {
        return Err(Problem::new(format!("`{name}` is not the name of a program")).remedy("give it without a path"));
    }
    let no_list = || Problem::new("`paths` must be a list of texts").remedy("add or correct it");
    let paths = given.get("paths").and_then(calls::words).ok_or_else(no_list)?;
    let Some(path) = paths.iter().find(|path| !path.starts_with('/') || name_of(path) != name) else { return Ok(()) };
    let problem = Problem::new(format!("on Linux and macOS, `{path}` is no absolute path that ends in `{name}`"));
    Err(problem.remedy("correct it, or move it to the rules in your home directory"))
}

fn check_network_rule(given: &Map<String, Value>) -> Result<(), Problem> {
    for (key, known) in [("protocol", &PROTOCOLS[..]), ("decision", &NETWORK_DECISIONS[..])] {
        let value = text(given, key)?;
        known.contains(&value).then_some(()).ok_or_else(|| unknown(key, value, known))?;
    }
    calls::check_justification(given)?;
    let written = text(given, "host")?.trim();
    let is_port = |port: &str| !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit());
    let host = match (written.strip_prefix('['), written.split_once(':')) {
        (Some(bracketed), _) => (bracketed.split_once(']'))
            .filter(|(_, rest)| rest.is_empty() || rest.strip_prefix(':').is_some_and(is_port))
            .map_or("", |(host, _)| host),
        (None, Some((host, port))) if !host.is_empty() && is_port(port) => host,
        _ => written,
    };
    let host = host.trim_end_matches('.').trim();
    if host.is_empty() || written.contains(['/', '?', '#', '*']) || host.contains(char::is_whitespace) {
        let problem = Problem::new(format!("`{written}` is not one host"));
        return Err(problem.remedy("give a name or an address, with no scheme, path or wildcard"));
    }
    Ok(())
}
