//! Finds the commands in a shell line. Nothing is expanded or run.
//!
//! The parser knows the everyday part of POSIX shell and bash: lists, pipelines, quotes, substitutions,
//! subshells, groups, `if`, `for`, `while`, redirections and here-documents. At anything else, such as
//! `case`, a function or arithmetic on variables, it stops and says so: a parser that guesses is one
//! that a shell can be made to disagree with.

mod lines;
mod words;

use std::borrow::Cow;

/// The commands of a line, each before those that it contains.
#[derive(Debug, Default)]
pub struct Script<'a> {
    pub commands: Vec<Simple<'a>>,
    /// Whether the whole line was understood. If not, `commands` are those that ended before the trouble.
    pub complete: bool,
    /// Whether it has only words, quotes and the operators `&&`, `||`, `;` and `|`.
    pub flat: bool,
}

/// A simple command. It has no words if it only assigns, or if it stands for a group's redirections.
#[derive(Debug, Default)]
pub struct Simple<'a> {
    /// As written, redirections included.
    pub source: &'a str,
    pub assignments: Vec<Word<'a>>,
    pub words: Vec<Word<'a>>,
    /// Redirections to and from files, other than `/dev/null`.
    pub files: Vec<(Access, Word<'a>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

#[derive(Clone, Debug)]
pub struct Word<'a> {
    pub written: &'a str,
    /// Without quotes and backslashes. Expansions stay as written.
    pub value: Cow<'a, str>,
    /// Whether the shell would replace part of it: a variable, a substitution, a glob or braces.
    pub expands: bool,
}

/// Whether a shell gives `c` no meaning inside a word.
#[inline]
pub fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric()
        || matches!(c, '-' | '.' | '/' | '_' | '=' | ':' | ',' | '@' | '%' | '+')
        || c > '\u{a0}' && !c.is_whitespace()
}

/// The words that are shell syntax where a command would start.
pub const RESERVED: &[&str] = &[
    "if", "then", "elif", "else", "fi", "for", "while", "until", "do", "done", "{", "}", "!", "case", "esac", "select",
    "function", "coproc", "[[", "]]",
];

/// `word` as a shell would need it written to pass it on unchanged.
pub fn quote(word: &str) -> Cow<'_, str> {
    if !word.is_empty() && word.chars().all(is_plain) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''")).into()
    }
}

pub fn parse(line: &str) -> Script<'_> {
    let mut parser =
        Parser { rest: line, script: Script { flat: true, ..Script::default() }, documents: Vec::new(), depth: 0 };
    parser.script.complete = !line.contains('\0') && parser.list(None).is_some();
    parser.script.flat &= parser.script.complete;
    parser.script.commands.retain(|command| !command.source.is_empty());
    parser.script
}

/// Each parsing step returns `None` where it does not understand the input.
struct Parser<'a> {
    rest: &'a str,
    script: Script<'a>,
    /// Here-documents whose text starts after the next line end.
    documents: Vec<lines::HereDocument<'a>>,
    depth: u32,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    fn next(&mut self) -> Option<char> {
        let c = self.peek()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    /// What has been consumed since `rest` was `start`.
    fn since(&self, start: &'a str) -> &'a str {
        &start[..start.len() - self.rest.len()]
    }

    fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
    }

    /// Runs `step` one level deeper, on `text` if that is given and else on the input.
    fn nested(&mut self, text: Option<&'a str>, step: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        const MAX_DEPTH: u32 = 32;
        self.script.flat = false;
        self.depth = Some(self.depth + 1).filter(|depth| *depth <= MAX_DEPTH)?;
        let outer = text.map(|text| std::mem::replace(&mut self.rest, text));
        let waiting = std::mem::take(&mut self.documents);
        step(self).filter(|()| self.documents.is_empty())?;
        (self.rest, self.documents, self.depth) = (outer.unwrap_or(self.rest), waiting, self.depth - 1);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commands(line: &str) -> Vec<String> {
        let script = parse(line);
        assert!(script.complete, "{line:?}");
        let commands = script.commands.iter().filter(|command| !command.words.is_empty());
        commands.map(|command| command.words.iter().map(|word| &*word.value).collect::<Vec<_>>().join("·")).collect()
    }

    #[test]
    fn every_command_is_found() {
        for (line, expected) in [
            ("a 1 && b || c; d | e |& f & g\nh", &["a·1", "b", "c", "d", "e", "f", "g", "h"][..]),
            (r#"a "x; y" 'z | w' \; r''m"#, &["a·x; y·z | w·;·rm"]),
            ("a $(b `c`) \"$(d)\" <(e) '$(no)'", &["a·$(b `c`)·$(d)·<(e)·$(no)", "b·`c`", "c", "d", "e"]),
            ("X=$(a) b", &["b", "a"]),
            ("(a; { b; }) 2>&1", &["a", "b"]),
            ("if ! a; then b; elif c; then d; else e; fi", &["a", "b", "c", "d", "e"]),
            ("for f in $(a) *.rs; do b \"$f\"; done; while c\ndo d\ndone", &["a", "b·$f", "c", "d"]),
            ("a # b; c\nd#e", &["a", "d#e"]),
            ("a &&\n  b \\\n c", &["a", "b·c"]),
            ("r\\\nm x", &["rm·x"]),
            ("a <<E; b\n$(c) it's\nE\nd <<-'E'\n\t$(no)\n\tE", &["a", "b", "c", "d"]),
            ("a \"$(b <<'E'\n) \"\nE\n)\"", &["a·$(b <<'E'\n) \"\nE\n)", "b"]),
            ("a ${X:-y} $((1 + 2)) $'\\'; no' if", &["a·${X:-y}·$((1 + 2))·'; no·if"]),
            ("", &[]),
        ] {
            assert_eq!(commands(line), expected, "{line:?}");
        }
    }

    #[test]
    fn what_is_not_understood_is_never_called_complete() {
        for line in [
            "a 'b",
            "a \"b",
            "a $(b",
            "a `b",
            "a )",
            "a &&",
            "; a",
            "a ;; b",
            "if a; then b",
            "done",
            "f() { a; }",
            "case x in a) b;; esac",
            "[[ x ]]",
            "((x))",
            "a $((x))",
            "a $[x]",
            "a ${x[$(b)]}",
            "a ${x:-$(b)}",
            "a ${x@P}",
            "a `b \\`c\\``",
            "a <<E\nb",
            "a >",
            "x=(1 2)",
            "a\rb",
            "a\0",
            "for PATH in x; do a; done",
            "a <<E\nb\\\nE\nE",
            "a $\\\n(b)",
            "(a) b",
            &"$(".repeat(10_000),
        ] {
            assert!(!parse(line).complete, "{line:?}");
        }
    }

    #[test]
    fn only_redirections_that_reach_a_file_are_listed() {
        let files = |line| -> Vec<_> {
            parse(line)
                .commands
                .into_iter()
                .flat_map(|command| command.files)
                .map(|(access, word)| (access, word.value.into_owned()))
                .collect()
        };
        assert_eq!(files("a 2>&1 >/dev/null &>> '/dev/null' <&- >&2 <<<x"), []);
        let written = ["b", "c", "d", "e", "f"].map(|name| (Access::Write, name.to_owned()));
        assert_eq!(files("a >b 2>>c >&d &>e; (x) >|f"), written);
        assert_eq!(files("a <b"), [(Access::Read, "b".to_owned())]);
    }
}
