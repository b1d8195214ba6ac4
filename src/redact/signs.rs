//! The lists and patterns of `signs.toml`, which says what each one is for.

use std::ops::Range;
use std::sync::LazyLock;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(from = "String")]
pub(super) struct List(pub Vec<String>);

impl From<String> for List {
    fn from(words: String) -> Self {
        Self(words.split_ascii_whitespace().map(str::to_owned).collect())
    }
}

impl List {
    pub fn has(&self, word: impl AsRef<[u8]>) -> bool {
        self.0.iter().any(|own| own.as_bytes() == word.as_ref())
    }

    pub fn has_in_any_case(&self, word: &str) -> bool {
        self.0.iter().any(|own| own.eq_ignore_ascii_case(word))
    }
}

/// The list in `signs.toml` that is called `$name`, or with `as`, a value of another type.
macro_rules! sign {
    ($name:ident) => {
        sign!($name as $crate::redact::signs::List)
    };
    ($name:ident as $type:ty) => {{
        static VALUE: std::sync::LazyLock<$type> =
            std::sync::LazyLock::new(|| $crate::redact::signs::read(stringify!($name)));
        &*VALUE
    }};
}

/// A regular expression, compiled on first use. It reads bytes, and its classes are ASCII.
macro_rules! pattern {
    ($text:expr) => {{
        static COMPILED: std::sync::LazyLock<regex_automata::meta::Regex> =
            std::sync::LazyLock::new(|| $crate::redact::signs::compile($text));
        &*COMPILED
    }};
}

pub(super) use {pattern, sign};

#[expect(clippy::expect_used, reason = "the file is built in, and the tests of redaction read all of it")]
pub(super) fn read<T: Deserialize<'static>>(name: &str) -> T {
    static FILE: LazyLock<toml::Table> = LazyLock::new(|| include_str!("signs.toml").parse().expect("it is TOML"));
    FILE[name].clone().try_into().expect("each sign has its type")
}

#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests of redaction compile them all")]
pub(super) fn compile(pattern: &str) -> Regex {
    Regex::builder().syntax(syntax::Config::new().unicode(false).utf8(false)).build(pattern).expect("it is valid")
}

/// Where `pattern` matches: each match's group, or the whole match if no group took part in it.
pub(super) fn matches(pattern: &Regex, text: &str) -> Vec<Range<usize>> {
    // Most texts have no match, and that is quicker to tell than where the groups are.
    let all = pattern.is_match(text).then(|| pattern.captures_iter(text)).into_iter().flatten();
    all.filter_map(|found| found.iter().flatten().last()).map(|span| span.range()).collect()
}
