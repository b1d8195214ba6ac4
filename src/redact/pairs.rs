//! Secrets that text introduces by name: `TOKEN=…`, `--password …`, `Cookie: …`, `user:…@host`.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex_automata::meta::Regex;

use super::extent::{bracketed_length, hides, line_length, quoted_length, word_length};
use super::looks::{QUOTES, first_word, head, in_word, is_opaque, looks_generated, word_end};
use super::names::{Names, Secrecy};
use super::signs::{compile, has_in_any_case, list, pattern, text};
use super::{code, commands, logins};

/// What stands between a name and its value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Link {
    Equals,
    /// `=` in a URL's query or fragment.
    Query,
    Colon,
    /// `"--token", "…"`, in a list that could not be parsed.
    Comma,
    Space,
    /// `<password>…</password>`
    Element,
}

/// The places in `text` that hold the value of a secret's name.
pub(super) fn find(text: &str, names: &Names) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for mut secret in scan(text, names) {
        // The shell runs a substitution inside a value, so it stays, less any secrets of its own.
        while let Some(command) = commands::substitution(text, secret.clone()) {
            found.push(secret.start..command.start);
            let inner = scan(&text[command.clone()], names).into_iter();
            found.extend(inner.map(|inner| command.start + inner.start..command.start + inner.end));
            secret.start = command.end;
        }
        found.push(secret);
    }
    found
}

fn scan(text: &str, names: &Names) -> Vec<Range<usize>> {
    let (flags, named, previous, in_cookies, closing_quotes) = Default::default();
    let has_login = text.contains('@');
    let mut scan = Scan { text, names, flags, named, previous, in_cookies, has_login, closing_quotes };
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(skipped) = text.as_bytes()[from..].iter().position(|byte| in_word(*byte)) {
        let word = from + skipped..word_end(text, from + skipped);
        let secret = scan.secret_after(word.clone());
        from = secret.as_ref().map_or(word.end, |secret| secret.end.max(word.end));
        scan.previous = word;
        found.extend(secret.filter(|secret| !secret.is_empty()));
    }
    found
}

struct Scan<'a> {
    text: &'a str,
    names: &'a Names,
    /// The flags that take a password in the current command.
    flags: Option<&'static Regex>,
    /// What the last `name: X` said, for the `value: Y` after it.
    named: Secrecy,
    previous: Range<usize>,
    /// Whether a cookie header on this line was ended early, by what may be a command.
    in_cookies: bool,
    /// Whether the text has an `@`. Most have none, and need no look for a login.
    has_login: bool,
    closing_quotes: OnceCell<Vec<usize>>,
}

impl Scan<'_> {
    fn secret_after(&mut self, word: Range<usize>) -> Option<Range<usize>> {
        let (text, name) = (self.text, &self.text[word.clone()]);
        if text[word.end..].starts_with("://") {
            return logins::in_url(text, word.end + "://".len());
        }
        let gap = &text[self.previous.end..word.start];
        if (self.flags.is_some() || self.in_cookies) && gap.contains([';', '|', '&', '\n']) {
            self.flags = None;
            self.in_cookies &= !gap.contains('\n');
        }
        if self.in_cookies && text[word.end..].starts_with('=') && text[..word.start].trim_end().ends_with(';') {
            return self.value(word.end + 1, Link::Equals).filter(|_| hides(Secrecy::Secret, &text[word.end + 1..]));
        }
        if let Some(password) = name.starts_with('-').then(|| self.after_flag(word.start)).flatten() {
            return Some(password);
        }
        if text[word.end..].starts_with('(') && !self.closes_quote(word.end + 1) {
            return code::arguments(name, text, word.end, self.names);
        }
        if let Some(password) = self.has_login.then(|| logins::after_user(text, word.end)).flatten() {
            return Some(password);
        }
        let (link, start) = self.link(&word)?;
        if link == Link::Space || link == Link::Comma {
            return self.beside(word, link, start);
        }
        let secrecy = match self.secrecy(&word, link, start) {
            Secrecy::Public if has_in_any_case(list!(value_keys), name) => std::mem::take(&mut self.named),
            Secrecy::Public if has_in_any_case(list!(name_keys), name) => {
                let start = start + usize::from(text[start..].starts_with(QUOTES));
                self.named = self.names.of_key(&text[start..word_end(text, start)]);
                return None;
            }
            secrecy => secrecy,
        };
        if secrecy == Secrecy::Public || (link == Link::Colon && self.is_title(&word, start)) {
            return None;
        }
        match (link == Link::Colon).then(|| code::annotation_length(&text[start..])).flatten() {
            Some(length) => self.assigned(&word, secrecy, Link::Equals, start + length),
            None => self.assigned(&word, secrecy, link, start),
        }
    }

    /// Whether `word` ends a quoted title, and a sentence follows: "`reads secrets`: expected blocked".
    fn is_title(&self, word: &Range<usize>, start: usize) -> bool {
        let (after, next) = (&self.text[word.end..], first_word(&self.text[start..]));
        (after.starts_with('`') || (after.starts_with(QUOTES) && self.text[..word.start].ends_with(' ')))
            && pattern!("^[a-z]{1,20} ").is_match(&self.text[start..])
            && !list!(schemes).contains(&next)
    }

    /// The secret in the value at `start`, which is given to the name `word`.
    fn assigned(&mut self, word: &Range<usize>, secrecy: Secrecy, link: Link, start: usize) -> Option<Range<usize>> {
        let text = self.text;
        if !hides(secrecy, &text[start..]) {
            return None;
        }
        let may_be_code = secrecy != Secrecy::Listed && matches!(link, Link::Equals | Link::Colon);
        if may_be_code && code::is_expression(&text[..start], &text[start..]) {
            return code::literals(&text[start..], self.names).map(|found| start + found.start..start + found.end);
        }
        if link == Link::Query || text[start..].starts_with(QUOTES) {
            return self.value(start, link);
        }
        // `auth: fix the login form` is a commit's subject.
        let is_doubtful = secrecy.is_doubtful() && !text[start..].starts_with('{');
        if is_doubtful && link == Link::Colon && !looks_generated(first_word(&text[start..])) {
            return pattern!(r#"^[^\s"'`]*(\n|$)"#).is_match(head(&text[start..])).then(|| self.value(start, link))?;
        }
        self.header_value(word, link, start)
    }

    /// What `word` names, alone or as the end of `api key`.
    fn secrecy(&self, word: &Range<usize>, link: Link, start: usize) -> Secrecy {
        let name = &self.text[word.clone()];
        let follows_a_word = &self.text[self.previous.end..word.start] == " ";
        let from = if follows_a_word && name.eq_ignore_ascii_case("key") { self.previous.start } else { word.start };
        // `credentials.json: not found` and `secrets.example.dev:8200` speak of places.
        let rest = &self.text[start..];
        let is_key = name.contains('.')
            && match link {
                Link::Equals | Link::Query | Link::Element => true,
                Link::Colon => rest.starts_with(QUOTES) || looks_generated(first_word(rest)),
                Link::Comma | Link::Space => false,
            };
        let name = &self.text[from..word.end];
        if is_key { self.names.of_key(name) } else { self.names.secrecy(name) }
    }

    /// How `word` is joined to what follows, and where that starts.
    fn link(&self, word: &Range<usize>) -> Option<(Link, usize)> {
        let (before, after) = (&self.text[..word.start], &self.text[word.end..]);
        let closed = after.strip_prefix(QUOTES).unwrap_or(after);
        let closed = closed.strip_prefix(']').or_else(|| closed.strip_prefix("[]")).unwrap_or(closed);
        let quoted = closed.len() < after.len();
        let spaced = closed.trim_start_matches([' ', '\t']);
        let (link, rest) = match spaced.as_bytes() {
            [] | [b'=', b'=', ..] | [b':', b':', ..] => return None,
            [b'=', b'>', ..] | [b':', b'=', ..] => (Link::Equals, &spaced[2..]),
            [b':', b'-', ..] if before.ends_with("${") => (Link::Equals, &spaced[2..]),
            [b'=', ..] if before.ends_with(['?', '&', '#']) || before.ends_with("&amp;") => {
                return Some((Link::Query, self.text.len() - spaced.len() + 1));
            }
            // `TOKEN= make` sets it to nothing.
            [b'=', b' ' | b'\t', ..] if spaced.len() == after.len() && !is_spaced_value(&spaced[1..]) => return None,
            [b'=', ..] => (Link::Equals, &spaced[1..]),
            // Go's `var key string = …`.
            [b's', ..] if spaced.starts_with("string = ") => (Link::Equals, &spaced["string =".len()..]),
            // `/run/secrets:/data` is a pair of paths.
            [b':', b'/' | b'0'..=b'9', ..] if before.ends_with('/') => return None,
            [b':', ..] if quoted => (Link::Colon, spaced[1..].trim_start()),
            [b':', ..] => (Link::Colon, &spaced[1..]),
            [b',', ..] if quoted => (Link::Comma, spaced[1..].trim_start()),
            [b'>', ..] if before.ends_with('<') => (Link::Element, &spaced[1..]),
            _ if spaced.len() < closed.len() => (Link::Space, spaced.strip_prefix("\\\n").unwrap_or(spaced)),
            _ => return None,
        };
        Some((link, self.text.len() - rest.trim_start_matches([' ', '\t']).len()))
    }

    /// A value that only stands beside its name: after a flag, or else if it is clearly no ordinary word.
    fn beside(&mut self, word: Range<usize>, link: Link, start: usize) -> Option<Range<usize>> {
        let (name, rest) = (&self.text[word.clone()], &self.text[start..]);
        if name.starts_with('-') {
            let is_switch = ["--no-", "--ask-", "--with-", "--show-", "--use-"].iter().any(|p| name.starts_with(p));
            let has_value = || !is_switch && !is_option(rest.trim_start_matches(QUOTES));
            return (hides(self.names.of_key(name), rest) && has_value()).then(|| self.value(start, Link::Space))?;
        }
        self.flags = flags_of(name).or(self.flags);
        let rest = rest.strip_prefix("is ").unwrap_or(rest);
        let next = first_word(rest.strip_prefix(QUOTES).unwrap_or(rest));
        let is_scheme = name == "Basic" && next.len() >= 12 && next.len().is_multiple_of(4);
        let is_key = link == Link::Comma && rest.get(next.len() + 2..).is_some_and(|after| after.starts_with(':'));
        let is_announced = name == "Bearer" || self.text[start..].starts_with("is ");
        let is_file = || next.contains('/') && next.contains('.');
        // With only its place to go by, a short word is too likely a name, as in `kubectl get secret db01`.
        let is_secret = (is_announced || (next.len() >= 12 && !is_file()))
            && (looks_generated(next) || (name == "Bearer" && next.len() >= 16))
            && !is_key
            && !next.contains("://")
            && (is_scheme || !matches!(self.secrecy(&word, link, start), Secrecy::Public | Secrecy::Listed))
            && hides(Secrecy::Ambiguous, rest);
        is_secret.then(|| self.value(self.text.len() - rest.len(), Link::Space))?
    }

    /// The password after the flag at `start`, if it is one that takes a password in this command.
    fn after_flag(&self, start: usize) -> Option<Range<usize>> {
        let found = self.flags?.captures_iter(head(&self.text[start..])).next()?;
        let (value, password) = (start + found.iter().flatten().last()?.end, start + found.get_match()?.end());
        let value = self.value(value, Link::Space).filter(|_| hides(Secrecy::Secret, &self.text[password..]))?;
        Some(password.clamp(value.start, value.end)..value.end)
    }

    /// An unquoted value that may run on past a space, as headers and lines of YAML do.
    fn header_value(&mut self, word: &Range<usize>, link: Link, start: usize) -> Option<Range<usize>> {
        let (name, rest) = (self.text[word.clone()].to_ascii_lowercase(), &self.text[start..]);
        if let Some(scheme) = Some(first_word(rest)).filter(|word| has_in_any_case(list!(schemes), word))
            && let credential = rest[scheme.len()..].trim_start_matches(' ')
            && credential.len() + scheme.len() < rest.len()
        {
            return hides(Secrecy::Secret, credential).then(|| self.value(self.text.len() - credential.len(), link))?;
        }
        let before = self.text[..word.start].trim_end_matches([' ', '\t']);
        let opens_line = before.is_empty() || before.ends_with('\n');
        let is_setting = opens_line && (link == Link::Colon || self.text[word.end..].starts_with(' '));
        if is_setting && matches!(first_word(rest).trim_end_matches(['-', '+']), "" | "|" | ">") {
            return self.indented_block(start, word.start - before.len());
        }
        let is_header = link == Link::Colon && (name.ends_with("cookie") || name.ends_with("authorization"));
        if (is_setting || is_header) && !rest.starts_with(['{', '[']) {
            let closing = before.chars().next_back().filter(|c| QUOTES.contains(c));
            let is_argument = !opens_line && closing.is_none() && start == word.end + 1;
            let length = line_length(rest, closing, is_argument);
            self.in_cookies = name.ends_with("cookie") && rest[length..].starts_with([';', ' ', '&', '|']);
            return Some(start..start + length);
        }
        self.value(start, link)
    }

    /// The lines after `start` that are indented by more than `indent`.
    fn indented_block(&self, start: usize, indent: usize) -> Option<Range<usize>> {
        let first = start + first_word(&self.text[start..]).len();
        let lines = self.text[first..].trim_start_matches([' ', '\r']).strip_prefix('\n')?;
        let is_inside = |line: &&str| line.len() - line.trim_start_matches([' ', '\t']).len() > indent;
        let length: usize = lines.split_inclusive('\n').take_while(is_inside).map(str::len).sum();
        let (offset, block) = (self.text.len() - lines.len(), &lines[..length]);
        (!block.trim().is_empty()).then(|| offset + length - block.trim_start().len()..offset + block.trim_end().len())
    }

    /// The quoted text, bracketed text or word at `start`. One that is cut off runs to the next command or line.
    fn value(&self, start: usize, link: Link) -> Option<Range<usize>> {
        let rest = &self.text[start..];
        let length = match *rest.as_bytes().first()? {
            b'"' | b'\'' if link == Link::Query => 0,
            b'"' | b'\'' | b'`' if self.closes_quote(start) => 0,
            b'`' if self.text[..start].ends_with('=') && commands::opens(&rest[1..]) => 0,
            b'"' | b'\'' | b'`' => {
                // Quotes come in threes in Python, and in twos where they are escaped by doubling.
                let opening = pattern!(r#"^("""|'''|```|["'`]{2}\b)"#).find(rest).map_or(1, |quotes| quotes.end());
                let quote = rest.as_bytes()[opening - 1];
                let inner = &rest[opening..];
                let closed = Some(quoted_length(inner.as_bytes(), quote)).filter(|length| *length < inner.len());
                let length = closed.unwrap_or_else(|| line_length(inner, None, false));
                return Some(start + opening..start + opening + length);
            }
            b'{' | b'[' => bracketed_length(rest),
            _ if link == Link::Element => {
                let element = &rest[..rest.find('<').unwrap_or(rest.len())];
                if rest[element.len()..].starts_with("</") { element.len() } else { line_length(element, None, true) }
            }
            _ => word_length(rest, link == Link::Query),
        };
        Some(start..start + length)
    }

    /// Whether the quote at `at` ends the text that the name is in, as in `grep "password=" file`.
    fn closes_quote(&self, at: usize) -> bool {
        let quoted = pattern!(r#"(?s)\\.|[A-Za-z]'|"([^"\\]|\\.)*("|$)|'([^'\\]|\\.)*('|$)|`([^`\\]|\\.)*(`|$)"#);
        let ends = || quoted.find_iter(self.text).filter(|it| it.len() > 2).map(|it| it.end() - 1).collect();
        self.text.as_bytes().get(at + 1).is_some_and(|next| next.is_ascii_whitespace() || b";&|)".contains(next))
            && self.closing_quotes.get_or_init(ends).binary_search(&at).is_ok()
    }
}

/// The pattern for the flags after which `program` takes a password.
fn flags_of(program: &str) -> Option<&'static Regex> {
    static FLAGS: LazyLock<foldhash::HashMap<&str, (&str, OnceLock<Regex>)>> = LazyLock::new(|| {
        let lines = text("flags").lines().filter_map(|line| line.split_once(' '));
        lines.flat_map(|(names, flags)| names.split(',').map(move |name| (name, (flags, OnceLock::new())))).collect()
    });
    FLAGS.get(program).map(|(flags, compiled)| compiled.get_or_init(|| compile(flags)))
}

/// Whether what follows `NAME=` and a gap is its value, rather than the command that it is emptied for.
fn is_spaced_value(gap: &str) -> bool {
    let rest = gap.trim_start_matches([' ', '\t']);
    let word = first_word(rest);
    let has_arguments = commands::opens(rest) || word.contains('=') && !word.ends_with('=');
    rest.starts_with(['"', '\'']) || (looks_generated(word) && !has_arguments)
}

/// Whether `rest` starts with another option or a redirection. A password may start with a dash too.
fn is_option(rest: &str) -> bool {
    let name = first_word(rest).split(['=', ';', ',', ']', ')']).next().unwrap_or_default();
    let is_written = if name.starts_with("--") { !is_opaque(name) } else { !looks_generated(name) };
    rest.starts_with(['<', '>']) || (name.starts_with('-') && name.bytes().all(in_word) && is_written)
}
