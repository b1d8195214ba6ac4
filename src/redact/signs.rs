//! The lists and patterns of `signs.toml`, which says what each one is for.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;

/// The words of the list in `signs.toml` that is called `$name`.
macro_rules! list {
    ($name:ident) => {{
        static WORDS: std::sync::LazyLock<Vec<&str>> =
            std::sync::LazyLock::new(|| super::signs::text(stringify!($name)).split_whitespace().collect());
        WORDS.as_slice()
    }};
}

/// A regular expression, given as text or by its name in `signs.toml`. It is compiled on first use.
macro_rules! pattern {
    ($name:ident) => {
        pattern!(super::signs::text(stringify!($name)))
    };
    ($text:expr) => {{
        static REGEX: std::sync::LazyLock<regex_automata::meta::Regex> =
            std::sync::LazyLock::new(|| super::signs::compile($text));
        &*REGEX
    }};
}

pub(super) use {list, pattern};

#[expect(clippy::expect_used, reason = "the file is built in, and the tests of redaction read all of it")]
pub(super) fn text(name: &str) -> &'static str {
    static SIGNS: LazyLock<BTreeMap<String, String>> =
        LazyLock::new(|| toml::from_str(include_str!("signs.toml")).expect("it is a table of texts"));
    &SIGNS[name]
}

#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests of redaction compile them all")]
pub(super) fn compile(pattern: &str) -> Regex {
    let pattern = pattern.replace("LITERAL", text("literal")).replace("READER", text("reader"));
    Regex::builder().syntax(syntax::Config::new().unicode(false).utf8(false)).build(&pattern).expect("it is valid")
}

/// Where `pattern` matches: each match's group, or the whole match if no group took part in it.
pub(super) fn matches(pattern: &Regex, text: &str) -> Vec<Range<usize>> {
    // Most texts have no match, and that is quicker to tell than where the groups are.
    let all = pattern.is_match(text).then(|| pattern.captures_iter(text)).into_iter().flatten();
    all.filter_map(|found| found.iter().flatten().last()).map(|span| span.range()).collect()
}

pub(super) fn has_in_any_case(list: &[&str], word: &str) -> bool {
    list.iter().any(|own| own.eq_ignore_ascii_case(word))
}
