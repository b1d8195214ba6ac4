//! Lines of `.gitattributes` that make a checkout get something other than the bytes that were reviewed.

use std::collections::BTreeSet;

use crate::policy::Pattern;
use crate::policy::path::segment_glob;
use crate::policy::pattern::Case;

/// Each of these rewrites a file on its way out of Git.
const REWRITING: [&str; 3] = ["filter", "ident", "working-tree-encoding"];

/// A file whose content counts.
pub struct Watched<'a> {
    /// Where it is committed.
    pub path: &'a str,
    /// Whether a carriage return would break it, as it does the first line of a script.
    pub needs_line_feeds: bool,
}

/// One line that speaks of how files are rewritten.
struct Line<'t> {
    text: &'t str,
    pattern: &'t str,
    rewrites: bool,
    adds_carriage_returns: bool,
}

/// For each of the `.gitattributes` files, given by path and text, its lines about rewriting if they matter.
///
/// None matter unless some line rewrites one of the `watched` files. Then so do the lines that take that back, and the
/// macros. We do not work out which line wins: a change to any of them is for a reviewer to see.
pub fn rewriting(files: &[(&str, String)], watched: &[Watched<'_>], all_matter: bool) -> Vec<Option<String>> {
    let macros = macros(files);
    let lines: Vec<Vec<Line<'_>>> = files.iter().map(|(_, text)| Vec::from_iter(lines(text, &macros))).collect();
    let hits = |path: &str, line: &Line<'_>, is_harmed: &dyn Fn(&Watched<'_>) -> bool| {
        let directory = &path[..path.rfind('/').map_or(0, |end| end + 1)];
        let pattern = pattern(line.pattern);
        let mut beneath = watched.iter().filter(|it| is_harmed(it)).filter_map(|it| it.path.strip_prefix(directory));
        beneath.any(|path| pattern.as_ref().is_none_or(|pattern| pattern.matches(&format!("{path}/"))))
    };
    let each = || files.iter().zip(&lines).map(|((path, _), lines)| (*path, lines));
    let harms = |path: &str, line: &Line<'_>| {
        (line.rewrites || line.adds_carriage_returns)
            && !line.pattern.starts_with("[attr]")
            && hits(path, line, &|it| line.rewrites || it.needs_line_feeds)
    };
    let is_any_harmed = all_matter || each().any(|(path, lines)| lines.iter().any(|line| harms(path, line)));
    let matters =
        |path: &str, line: &Line<'_>| all_matter || line.pattern.starts_with("[attr]") || hits(path, line, &|_| true);
    let excerpt = |(path, lines): (&str, &Vec<Line<'_>>)| {
        let counts = is_any_harmed && lines.iter().any(|line| matters(path, line));
        counts.then(|| lines.iter().map(|line| format!("{}\n", line.text)).collect())
    };
    each().map(excerpt).collect()
}

/// The names of the macros that may stand for a rewriting. One that uses another counts too.
fn macros<'t>(files: &'t [(&str, String)]) -> BTreeSet<&'t str> {
    let mut macros = BTreeSet::new();
    loop {
        let defining = files.iter().flat_map(|(_, text)| lines(text, &macros));
        let defined: BTreeSet<&str> = defining.filter_map(|line| line.pattern.strip_prefix("[attr]")).collect();
        if defined.len() == macros.len() {
            return macros;
        }
        macros = defined;
    }
}

fn lines<'t>(text: &'t str, macros: &BTreeSet<&str>) -> impl Iterator<Item = Line<'t>> {
    text.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|line| !line.starts_with('#')).filter_map(
        |text| {
            let (pattern, attributes) = text.split_once(char::is_whitespace)?;
            let name = |attribute: &'t str| attribute.split('=').next().unwrap_or_default();
            let is_rewriting = |name: &str| REWRITING.contains(&name) || macros.contains(name);
            let attributes = || attributes.split_whitespace();
            let rewrites = attributes().map(name).any(is_rewriting);
            let adds_carriage_returns = attributes().any(|attribute| attribute == "eol=crlf");
            let mut named = attributes().map(|attribute| name(attribute).trim_start_matches(['-', '!']));
            let is_relevant = named.any(|name| is_rewriting(name) || ["binary", "crlf", "eol", "text"].contains(&name));
            is_relevant.then_some(Line { text, pattern, rewrites, adds_carriage_returns })
        },
    )
}

/// `None` for a pattern that we do not read, which may then match anything.
fn pattern(written: &str) -> Option<Pattern> {
    if written.contains(['"', '\\']) || written.contains("[:") {
        return None;
    }
    let floats = (!written.contains('/')).then_some("**");
    let names: Vec<&str> = floats.into_iter().chain(written.trim_start_matches('/').split('/')).collect();
    segment_glob(&names, Case::Any).ok().map(Pattern::new)
}
