//! Source code, where a secret's name is often followed by a type or an expression rather than by the secret.

use std::ops::Range;

use super::commands;
use super::extent::quoted_length;
use super::looks::{QUOTES, head, is_opaque, looks_generated, tail};
use super::names::{Names, Secrecy};
use super::signs::{matches, pattern};

/// The length of the type and `=` that start `rest`, as after the colon of `key: string = "…"`.
pub(super) fn annotation_length(rest: &str) -> Option<usize> {
    // In `token: str, retries = 3` the value is another parameter's, so a comma must be within brackets.
    let kind = pattern!(r"^(&?str|[sS]tring|[&A-Za-z][\w.:'<>\[\]|? ]*(,[\w.:&'<>\[\]|?, ]*[>\]])? )= *");
    let length = kind.find(head(rest))?.end();
    (!rest[length..].starts_with(['=', '>']) && !looks_generated(&rest[..length])).then_some(length)
}

/// Whether `rest` starts with a call, an index or a variable. `lead` is all the text before it.
pub(super) fn is_expression(lead: &str, rest: &str) -> bool {
    let Some(path) = matches(pattern!(r"^(?:new |[&*])?([A-Za-z_][\w.:]*)"), head(rest)).pop() else { return false };
    let (path, after) = (&rest[path.clone()], &head(rest)[path.end..]);
    let (is_spaced, is_member) = (lead.ends_with(' '), path.contains('.') || path.contains("::"));
    let is_declared = pattern!(r"(^|[\n;{])\s*(let|const|var) [^\n;{]* = $").is_match(tail(lead));
    let Some(inner) = after.strip_prefix('!').unwrap_or(after).strip_prefix(['(', '[']) else {
        let is_statement = is_declared || (is_member && lead.ends_with(" = "));
        return is_statement && after.starts_with(';') && !looks_generated(path) && !is_opaque(path);
    };
    let Some((arguments, after)) = inner.split_once([')', ']']) else { return is_declared && !is_opaque(path) };
    // A password may have brackets too, but seldom ends as a call does.
    let is_call = is_declared
        || is_member
        || arguments.is_empty()
        || arguments.starts_with(QUOTES)
        || (is_spaced && [path, arguments].iter().all(|part| part.starts_with(|c: char| c.is_ascii_lowercase())));
    let is_written = !is_opaque(path) && !is_opaque(arguments.split(QUOTES).next().unwrap_or_default());
    is_call && is_written && pattern!(r#"^($|[\s;,.?)\]}`"'])"#).is_match(after)
}

/// The secrets among the arguments at `start`, of the function `path`: `db.setPassword`, `with_api_key`.
pub(super) fn arguments(path: &str, text: &str, start: usize, names: &Names) -> Option<Range<usize>> {
    let rest = &text[start..];
    let function = path.rsplit('.').next().filter(|_| rest[1..].starts_with(['"', '\'']))?;
    let secrecy = Some(names.of_key(function)).filter(|secrecy| *secrecy != Secrecy::Public)?;
    // Other functions take a secret's name or a prompt, as `getSecret("db")` and `askPassword("Password: ")` do.
    let takes = pattern!("(?i)^(set|with|use|hash|check|verify|change|password|api_?key)").is_match(function);
    // Only literals that stand side by side: what follows them may be a command.
    let quoted = pattern!(r#"^\(((?:(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')(?:, *)?)+)"#);
    let literals = rest[matches(quoted, rest).pop()?].trim_end_matches([',', ' ']);
    let is_secret = (takes && secrecy != Secrecy::Counted) || is_opaque(literals);
    (is_secret && !commands::chains(literals)).then_some(start + 2..start + literals.len())
}

/// The string literals of the expression that starts `rest`, leaving out those that name where a secret is kept.
pub(super) fn literals(rest: &str, names: &Names) -> Option<Range<usize>> {
    let (mut at, mut depth) = (if rest.starts_with("new ") { "new ".len() } else { 0 }, 0_usize);
    let mut found: Option<Range<usize>> = None;
    while let Some(byte) = head(rest).as_bytes().get(at).filter(|byte| **byte != b';') {
        if depth == 0 && byte.is_ascii_whitespace() {
            // Outside brackets, only a fallback or a concatenation carries the expression on.
            let Some(operator) = pattern!(r"^ (\+|or|\|\||\?\?) ").find(&rest[at..]) else { break };
            at += operator.len();
            continue;
        }
        at += 1;
        depth = (depth + usize::from(b"([".contains(byte))).saturating_sub(usize::from(b")]".contains(byte)));
        if matches!(byte, b'"' | b'\'') {
            let literal = &rest[at..at + quoted_length(&rest.as_bytes()[at..], *byte)];
            if at + literal.len() == rest.len() && !is_opaque(literal) {
                break;
            }
            let is_name = pattern!("^[A-Za-z_-]{1,16}$").is_match(literal) && names.secrecy(literal) != Secrecy::Public;
            if literal.len() > 2 && !is_name && !pattern!("^[A-Z]*_[A-Z_]*$").is_match(literal) {
                found = Some(found.map_or(at, |first| first.start)..at + literal.len());
            }
            at += literal.len() + 1;
        }
    }
    found
}
