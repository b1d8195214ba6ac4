//! Source code, where a secret's name is often followed by a type or an expression rather than by the secret.

use std::ops::Range;

use super::commands;
use super::extent::{QUOTES, head, quoted_length};
use super::names::{Names, Secrecy, is_opaque, looks_generated};

/// The length of the type and `=` that start `rest`, as after the colon of `key: string = "…"`.
pub(super) fn annotation_length(rest: &str) -> Option<usize> {
    let in_type = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.:&'<>[]|?, ".contains(byte);
    let (kind, after) = rest.split_at(rest.bytes().take(64).take_while(in_type).count());
    let value = after.strip_prefix('=').filter(|value| !value.starts_with(['=', '>']))?.trim_start_matches(' ');
    let is_type = kind.starts_with(|c: char| c.is_ascii_alphabetic() || c == '&')
        && (kind.ends_with(' ') || matches!(kind, "str" | "&str" | "string" | "String"))
        // In `token: str, retries = 3` the value is another parameter's.
        && (!kind.contains(',') || kind.trim_end().ends_with(['>', ']']))
        && !kind.contains("&&")
        && !looks_generated(kind);
    is_type.then_some(rest.len() - value.len())
}

/// Whether `rest` starts with a call, an index or a variable. `lead` is all the text before it.
pub(super) fn is_expression(lead: &str, rest: &str) -> bool {
    let rest = head(rest);
    let rest = rest.strip_prefix("new ").or_else(|| rest.strip_prefix(['&', '*'])).unwrap_or(rest);
    let in_path = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.:".contains(byte);
    let (path, after) = rest.split_at(rest.bytes().take_while(in_path).count());
    if !path.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') || path.split([':', '.']).any(is_opaque) {
        return false;
    }
    let (is_spaced, is_member) = (lead.ends_with(' '), path.contains('.') || path.contains("::"));
    let line = lead[lead.ceil_char_boundary(lead.len().saturating_sub(96))..].rsplit(['\n', ';', '{']).next();
    let is_declared = lead.ends_with(" = ")
        && line.is_some_and(|line| ["let ", "const ", "var "].iter().any(|word| line.trim_start().starts_with(word)));
    let Some(inner) = after.strip_prefix('!').unwrap_or(after).strip_prefix(['(', '[']) else {
        let is_statement = is_declared || (is_member && lead.ends_with(" = "));
        return is_statement && after.starts_with(';') && !looks_generated(path);
    };
    let Some((arguments, after)) = inner.split_once([')', ']']) else { return is_declared };
    // A password may have brackets too, but seldom ends as a call does.
    let is_call = is_declared
        || is_member
        || arguments.is_empty()
        || arguments.starts_with(QUOTES)
        || (is_spaced && [path, arguments].iter().all(|part| part.starts_with(|c: char| c.is_ascii_lowercase())));
    is_call
        && !is_opaque(arguments.split(QUOTES).next().unwrap_or_default())
        && after.chars().next().is_none_or(|c| c.is_whitespace() || ";,.?)]}`\"'".contains(c))
}

/// The secrets among the arguments that start `rest`, of the function `path`: `db.setPassword`, `with_api_key`.
pub(super) fn arguments(path: &str, rest: &str, names: &Names) -> Option<Range<usize>> {
    // Other functions take a secret's name or a prompt, as `getSecret("db")` and `askPassword("Password: ")` do.
    const TAKERS: &[&str] =
        &["set", "with", "use", "hash", "check", "verify", "change", "password", "apikey", "api_key"];
    let function = path.rsplit('.').next().filter(|_| rest[1..].starts_with(['"', '\'']))?;
    let takes =
        TAKERS.iter().any(|start| function.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start)));
    let secrecy = Some(names.of_key(function)).filter(|secrecy| *secrecy != Secrecy::Public)?;
    // Only literals that stand side by side: what follows them may be a command.
    let (mut found, mut next) = (2..2, &rest[1..]);
    while let [quote @ (b'"' | b'\''), inner @ ..] = next.as_bytes() {
        let length = Some(quoted_length(inner, *quote)).filter(|length| *length < inner.len())?;
        found.end = rest.len() - inner.len() + length;
        next = rest[found.end + 1..].strip_prefix(',').unwrap_or("").trim_start_matches(' ');
    }
    let text = &rest[found.clone()];
    let holds_command = text.contains('\n') || commands::chains(text);
    (!holds_command && ((takes && secrecy != Secrecy::Counted) || is_opaque(text))).then_some(found)
}

/// Whether, in SQL, a password follows `keyword`, which follows `lead`.
pub(super) fn takes_sql_password(lead: &str, keyword: &str) -> bool {
    let before = lead[lead.ceil_char_boundary(lead.len().saturating_sub(96))..].split_ascii_whitespace().rev();
    let is_after = |reach, words: &[&str]| {
        before.clone().take(reach).any(|word| words.iter().any(|known| word.eq_ignore_ascii_case(known)))
    };
    match keyword {
        // `IDENTIFIED WITH plugin BY`
        "BY" | "by" | "AS" | "as" => is_after(3, &["identified"]),
        "password" | "PASSWORD" => is_after(2, &["with", "user", "role", "login", "encrypted", "unencrypted", "by"]),
        _ => false,
    }
}

/// The string literals of the expression that starts `rest`, leaving out those that name where a secret is kept.
pub(super) fn literals(rest: &str, names: &Names) -> Option<Range<usize>> {
    let (mut at, mut depth, mut found) =
        (rest.strip_prefix("new ").map_or(0, |_| "new ".len()), 0_usize, None::<Range<usize>>);
    while let Some(byte) = head(rest).as_bytes().get(at).filter(|byte| **byte != b';') {
        if depth == 0 && byte.is_ascii_whitespace() {
            // Outside brackets, only a fallback or a concatenation carries the expression on.
            let Some(operator) =
                [" + ", " or ", " || ", " ?? "].iter().find(|operator| rest[at..].starts_with(**operator))
            else {
                break;
            };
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
            let is_variable = literal.contains('_') && literal.bytes().all(|b| b.is_ascii_uppercase() || b == b'_');
            let is_name = literal.len() <= 16
                && literal.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_-".contains(&byte))
                && names.secrecy(literal) != Secrecy::Public;
            if literal.len() > 2 && !is_variable && !is_name {
                found = Some(found.map_or(at, |first| first.start)..at + literal.len());
            }
            at += literal.len() + 1;
        }
    }
    found
}
