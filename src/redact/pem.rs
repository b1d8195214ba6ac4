//! How much of the text after a private key's header is the key. A header alone must not hide what follows it.

use std::ops::Range;

use super::commands;
use super::shapes::run_end;

const BASE64: &[u8] = b"+/=";

/// Adds the private key whose header is at `start` and has its label at `label`, and returns where it ends.
pub(super) fn find(text: &str, start: usize, label: usize, found: &mut Vec<Range<usize>>) -> Option<usize> {
    let dashes = run_end(text, label, b" ");
    if !text[label..dashes].contains("PRIVATE KEY") {
        return None;
    }
    let body = dashes + text[dashes..].bytes().take(5).take_while(|byte| *byte == b'-').count();
    let marker = text[body..].find("-----").map_or(text.len(), |at| body + at);
    let has_footer = text[marker..].starts_with("-----END ");
    if has_footer && !holds_command(&text[body..marker]) {
        let end = run_end(text, run_end(text, marker + "-----".len(), b" "), b"-").min(marker + 64);
        found.push(start..end);
        return Some(end);
    }
    let end = body + material_length(&text[body..marker]);
    found.push(start..end);
    // The key may go on after whatever interrupted it.
    let mut at = end;
    while let Some(skipped) = text[at..marker].find(|c: char| c.is_ascii_alphanumeric() || "+/".contains(c)) {
        let run = at + skipped..run_end(text, at + skipped, BASE64);
        at = run.end;
        let is_long = run.len() >= if has_footer { 12 } else { 60 };
        if (is_long || (has_footer && text[..at].ends_with('='))) && is_material(&text[run.clone()]) {
            found.push(run);
        }
    }
    Some(end)
}

/// The lines of key material from `start` on.
pub(super) fn material(text: &str, start: usize) -> Range<usize> {
    let lines = &text[start..start + material_length(&text[start..])];
    start + lines.len() - lines.trim_start().len()..start + lines.len()
}

fn holds_command(body: &str) -> bool {
    body.lines().any(|line| commands::opens(line.trim_start()))
        || commands::chains(body)
        || commands::substitution(body, 0..body.len()).is_some()
}

/// The length of the base64 and the fields that start `body`, on lines that may be escaped or joined by spaces.
fn material_length(body: &str) -> usize {
    let (mut at, mut end) = (0, 0);
    loop {
        let rest = &body[at..];
        if rest.starts_with([' ', '\t', '\r', '\n', '\\']) {
            at += 1 + usize::from(rest.starts_with("\\n") || rest.starts_with("\\r"));
            continue;
        }
        let field = ["Proc-Type: ", "DEK-Info: "].iter().find(|field| rest.starts_with(**field));
        let length = field.map_or_else(|| run_end(rest, 0, BASE64), |field| run_end(rest, field.len(), b",-"));
        // Only a key's last line is short, and no argument follows it.
        let is_word = length < 16 && rest[length..].starts_with([' ', '-', '.', '_']);
        if field.is_none() && (is_word || !is_material(&rest[..length])) {
            return end;
        }
        at += length;
        end = at;
    }
}

/// Whether `run` reads as a key's base64, rather than as a word, a path or an assignment.
fn is_material(run: &str) -> bool {
    let has = |test: fn(&u8) -> bool| run.as_bytes().iter().any(test);
    let is_word = !has(u8::is_ascii_uppercase) && (run.contains('/') || (run.len() < 12 && !run.ends_with('=')));
    run_end(run, 0, BASE64) == run.len() && !is_word && !commands::names_program(run)
}

/// Whether `line` opens a private key that goes on in the next line.
pub(super) fn opens(line: &str) -> bool {
    (line.starts_with("-----BEGIN ") && line.contains("PRIVATE KEY") && !line.contains("-----END "))
        || line.starts_with("Private-Lines: ")
}

/// Whether `line`, which comes after such a line, is part of the key.
pub(super) fn continues(line: &str) -> bool {
    let line = line.trim_end();
    let rest = line[material_length(line)..].trim_start();
    !line.is_empty() && (rest.is_empty() || (rest.starts_with("-----END ") && run_end(rest, 0, b" -") == rest.len()))
}
