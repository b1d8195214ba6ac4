//! The gitignore patterns of `Read` and `Edit` rules, and the paths that Claude Code treats specially.

use crate::formats::agent::{matches, wildcard};
use crate::policy::path::{Anchor, NAME, SEPARATOR, segment_glob};
use crate::policy::pattern::{Case, Expr};
use crate::policy::{Argument, Condition, Pattern, View};

pub const READERS: [&str; 5] = ["Read", "Grep", "Glob", "LS", "NotebookRead"];
pub const EDITORS: [&str; 4] = ["Edit", "Write", "MultiEdit", "NotebookEdit"];

/// No allow covers an edit of these, or of what is beneath them, at any depth.
const PROTECTED: &str = ".git .config/git .vscode .idea .husky .cargo .devcontainer .yarn .mvn .gitconfig .gitmodules \
    .bashrc .bash_profile .bash_login .bash_aliases .bash_logout .zshrc .zprofile .zshenv .zlogin .zlogout .profile \
    .envrc .npmrc .yarnrc .yarnrc.yml .pnp.cjs .pnp.loader.mjs .pnpmfile.cjs bunfig.toml .bunfig.toml .bazelrc \
    .bazelversion .bazeliskrc .pre-commit-config.yaml lefthook.yml lefthook.yaml .lefthook.yml .lefthook.yaml \
    gradle-wrapper.properties maven-wrapper.properties .devcontainer.json .ripgreprc pyrightconfig.json .mcp.json \
    .claude.json .claude";

/// Directories at the top of a machine that few projects have at their own top.
const SYSTEM: [&str; 14] =
    ["Library", "Users", "Volumes", "dev", "etc", "home", "mnt", "nix", "opt", "proc", "root", "srv", "tmp", "usr"];

/// Bounds the size of the condition for a directory such as `../../..`.
const MAX_ANCESTORS: usize = 16;

/// Whichever of its names a file tool gives its path.
pub fn argument() -> Argument {
    Argument::any_of("file_path", ["notebook_path", "path"])
}

fn is(paths: Expr) -> Condition {
    matches(&argument(), View::Path, paths)
}

/// These very segments.
fn literal<'s>(segments: impl IntoIterator<Item = &'s str>) -> Expr {
    Expr::sequence(segments.into_iter().flat_map(|name| [Expr::text(name), Expr::One(SEPARATOR)]))
}

pub fn in_project() -> Condition {
    is(Anchor::Project.followed_by(Expr::anything()))
}

pub fn protected() -> Condition {
    let beneath = |names: Expr| is(Anchor::Anywhere.followed_by(Expr::sequence([names, Expr::anything()])));
    beneath(Expr::either(PROTECTED.split(' ').map(|path| literal(path.split('/')))))
}

/// The paths in a further working directory. `None` if it is part of the project anyway.
pub fn directory(path: &str) -> Option<Condition> {
    let (anchor, rest) = match path.as_bytes() {
        [b'~'] | [b'~', b'/', ..] => (Anchor::Home, &path[1..]),
        [b'/', ..] => (Anchor::Absolute(None), path),
        [drive, b':', b'/' | b'\\', ..] => (Anchor::Absolute(Some(char::from(drive.to_ascii_uppercase()))), &path[2..]),
        _ => (Anchor::Project, path),
    };
    let mut segments: Vec<&str> = Vec::new();
    for segment in rest.split(['/', '\\']).filter(|segment| !matches!(*segment, "" | ".")) {
        if segment != ".." || segments.pop_if(|last| *last != "..").is_none() {
            segments.push(segment);
        }
    }
    let beneath = |segments: &[&str]| {
        let paths = Expr::sequence([literal(segments.iter().copied()), Expr::anything()]);
        (anchor != Anchor::Project).then(|| is(anchor.followed_by(paths)))
    };
    if segments.first() != Some(&"..") {
        return beneath(&segments);
    }
    // No pattern can say "beside the project", wherever that is. So such a path counts as it is written.
    let start = if anchor == Anchor::Project { "" } else { &path[..=path.len() - rest.len()] };
    let as_written = |segments: &[&str]| {
        let written = format!("{start}{}", segments.join("/"));
        let starting = |rest| matches(&argument(), View::Text, Expr::sequence([Expr::text(&written), rest]));
        let climbs_on = Expr::sequence([wildcard("*/.."), wildcard("/*").optional()]);
        Condition::all([starting(wildcard("/*").optional()), !starting(climbs_on)])
    };
    if segments.last() != Some(&"..") {
        return Some(as_written(&segments));
    }
    // An ancestor holds each nearer one.
    let nearer = (1..segments.len().min(MAX_ANCESTORS)).map(|steps| as_written(&segments[..steps]));
    Some(Condition::any([as_written(&segments)].into_iter().chain(nearer).chain(beneath(&[]))))
}

/// A path that `glob` seems to cover, if it reads like an absolute one and is not.
pub fn meant_as_absolute(glob: &str) -> Option<String> {
    let first = glob.strip_prefix('/')?.split('/').next()?;
    let system = SYSTEM.contains(&first) || glob.starts_with("/var/log") || glob.starts_with("/var/run");
    system.then(|| glob.replace("**", "*").replace('*', "x"))
}

/// One pattern.
pub struct PathGlob {
    /// The files and directories that it names.
    named: Expr,
    /// Whether it covers only what is beneath them.
    only_beneath: bool,
    /// The view of one that it names, if it starts from the current directory.
    relative: Option<String>,
}

impl PathGlob {
    /// A deny or an ask `limits`. `None` for an allow that is no valid pattern.
    pub fn new(glob: &str, limits: bool) -> Option<Self> {
        let (anchor, rest, relative) = match glob.as_bytes() {
            [b'/', b'/', ..] => (Anchor::Absolute(None), glob, false),
            [b'~', b'/', ..] => (Anchor::Home, &glob[1..], false),
            [b'/', ..] => (Anchor::Project, glob, false),
            _ => (Anchor::Project, glob, true),
        };
        let mut segments: Vec<&str> = rest.split('/').filter(|segment| !matches!(*segment, "" | ".")).collect();
        let starred = segments.pop_if(|last| *last == "**").is_some();
        let floats = relative && segments.len() == 1 && if starred { limits } else { !glob.starts_with("./") };
        let sample =
            relative.then(|| format!("r\u{1}{}/", segments.join("/").replace("**", "*").replace(['*', '?'], "x")));

        let unescaped: Vec<String> = segments.iter().map(|segment| unescape(segment)).collect();
        let parts: Vec<&str> = floats.then_some("**").into_iter().chain(unescaped.iter().map(String::as_str)).collect();
        let body = segment_glob(&parts, Case::Exact).ok().or_else(|| limits.then(|| literal(segments)))?;
        Some(Self { named: anchor.followed_by(body), only_beneath: starred || rest.ends_with('/'), relative: sample })
    }

    fn itself(&self) -> Condition {
        if self.only_beneath { Condition::NEVER } else { is(self.named.clone()) }
    }

    fn beneath(&self) -> Condition {
        is(Expr::sequence([self.named.clone(), Expr::One(NAME), Expr::anything()]))
    }

    fn names_what(&self, other: &Self) -> bool {
        other.relative.as_ref().is_some_and(|sample| Pattern::new(self.named.clone()).matches(sample))
    }

    /// The paths that it covers, less those that later `!` patterns take back.
    ///
    /// As in gitignore, nothing is taken back from inside a directory that stays covered.
    pub fn except(&self, exceptions: impl Iterator<Item = Self>) -> Condition {
        let exceptions: Vec<Self> = exceptions.filter(|_| self.relative.is_some()).collect();
        if exceptions.is_empty() && !self.only_beneath {
            return is(Expr::sequence([self.named.clone(), Expr::anything()]));
        }
        let reopened = exceptions.iter().filter(|other| self.names_what(other) || other.names_what(self));
        // The prover tries the parts in order, so the example of what an exception opens is the file that it names.
        Condition::any([
            Condition::all([!Condition::any(exceptions.iter().map(Self::itself)), self.itself()]),
            Condition::all([self.beneath(), !Condition::any(reopened.map(Self::beneath))]),
        ])
    }
}

/// Backslash escapes, respelled as classes of one character.
fn unescape(segment: &str) -> String {
    let (mut plain, mut characters) = (String::new(), segment.chars());
    while let Some(c) = characters.next() {
        match if c == '\\' { characters.next() } else { None } {
            Some(special @ ('*' | '?' | '[')) => plain.extend(['[', special, ']']),
            escaped => plain.push(escaped.unwrap_or(c)),
        }
    }
    plain
}
