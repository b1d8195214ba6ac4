//! The globs of `command` tests, as conditions on the views of a command.

use super::holes::{self, HOLES, IN_PIPELINE, OPERATORS};
use crate::policy::pattern::{Case, Class, Expr};
use crate::policy::shell::{self, Node, Step, join};
use crate::policy::{Argument, Certainty, Condition, Fact, Pattern, View};
use crate::problem::Problem;

/// The characters that [`shell::is_plain`] accepts, within ASCII.
pub const PLAIN: Class = Class::of(&[('%', '%'), ('+', ':'), ('=', '='), ('@', 'Z'), ('_', '_'), ('a', 'z')]);

/// One value of `command`.
#[derive(Clone, Debug)]
pub struct CommandGlob {
    command: Pattern,
    /// What the bare form of a matching command must match too, where that can be told.
    bare: Option<Pattern>,
    /// The glob without its quotes, which is how a bare command would match it.
    unquoted: Pattern,
    /// The glob as written, for the whole line.
    line: Pattern,
    /// For a glob of several commands, the chains that start with them.
    chain: Option<Pattern>,
    shape: Shape,
    /// Whether it has no operator and no redirection, neither of which an expansion can give.
    is_only_words: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Shape {
    Literal,
    /// Whole words, and then anything.
    Prefix,
    /// The same where the last word may go on, so that the first command of a line that matches does so itself.
    OpenPrefix,
    /// It could match across commands, or starts with a word such as `for` that is in no command.
    Other,
}

impl CommandGlob {
    pub fn parse(glob: &str) -> Result<Self, Problem> {
        let glob = glob.trim();
        let line = Pattern::checked(Expr::glob(glob))?;
        let (literal, rest) = glob.split_at(glob.find(|c| c != ' ' && !shell::is_plain(c)).unwrap_or(glob.len()));
        let program = glob.split(' ').next().unwrap_or_default();
        let shape = match rest {
            _ if shell::RESERVED.contains(&program.trim_end_matches('*')) => Shape::Other,
            "" => Shape::Literal,
            "*" if literal.ends_with(' ') => Shape::Prefix,
            "*" => Shape::OpenPrefix,
            _ => Shape::Other,
        };
        let plain = shell::is_plain_text(&glob.replace('*', "x"));
        let known =
            if plain { glob.to_owned() } else { format!("{}*", literal.split("  ").next().unwrap_or_default()) };
        let bare = match program.rfind('/') {
            _ if program.contains('=') || !plain && !literal.contains(' ') => None,
            None if plain => Some(line.clone()),
            Some(_) if program.contains('*') => None,
            directory => Some(Pattern::new(Expr::glob(&known[directory.map_or(0, |end| end + 1)..]))),
        };
        let tidied = (!plain).then(|| tidied(glob)).flatten();
        let is_only_words = tidied.is_some() || !glob.contains(['|', '&', ';', '<', '>', '(']);
        let (command, unquoted) = match tidied {
            Some((tidy, unquoted)) => (Pattern::checked(tidy)?, Pattern::new(unquoted)),
            None => (line.clone(), line.clone()),
        };
        let chain = (!plain).then(|| chain(glob)).flatten().map(Pattern::checked).transpose()?;
        Ok(Self { command, bare, unquoted, line, chain, shape, is_only_words })
    }

    pub(in crate::policy) fn condition(&self, argument: &Argument, certainty: Certainty) -> Condition {
        let as_written = argument.matches(View::Command, self.command.clone());
        match certainty {
            // `ls*` must not pass `lsx/rm`, which runs a program called `rm`.
            Certainty::Sure => {
                let bare = self.bare.clone().map(|bare| argument.agrees(View::BareCommand, bare));
                Condition::all([as_written].into_iter().chain(bare))
            }
            Certainty::Possible => {
                let disguised =
                    [View::BareCommand, View::Inner].into_iter().chain(self.is_only_words.then_some(View::Expanded));
                let disguised = disguised.map(|view| argument.matches(view, self.unquoted.clone()));
                Condition::any([as_written].into_iter().chain(disguised))
            }
        }
    }

    /// The same for the whole line and its chains, which only denies see. Where some commands are excepted, a prefix
    /// does not apply: `git log && git log` starts with `git ` and is no `git log`, yet has nothing in it but those.
    pub(in crate::policy) fn line_condition(
        &self,
        argument: &Argument,
        certainty: Certainty,
        has_exceptions: bool,
    ) -> Condition {
        let whole = argument.matches(View::Line, self.line.clone());
        match (certainty, self.shape) {
            (Certainty::Sure, _) => whole,
            (_, Shape::Literal | Shape::OpenPrefix) => Condition::NEVER,
            (_, Shape::Prefix) if has_exceptions => Condition::NEVER,
            _ => Condition::any(
                [whole].into_iter().chain(self.chain.clone().map(|chain| argument.matches(View::Chain, chain))),
            ),
        }
    }
}

/// Replaces each test of what an expansion could give by a coarser one, of how the command starts.
///
/// Such a test asks whether *some* filling of the holes matches. That is what the prover takes it to mean only where one
/// test that holds is enough to make a decision stricter. Elsewhere, as in the exceptions of allows, two tests could
/// hold of one command through different fillings.
pub(in crate::policy) fn without_fillings(condition: &Condition) -> Condition {
    condition.map(&|atom| match &atom.fact {
        Fact::Matches(View::Expanded, pattern) => {
            let (start, more) = match pattern.expr().pieces() {
                [Expr::Text(start, _), rest @ ..] => (start.as_str(), !rest.is_empty()),
                _ => ("", true),
            };
            let start = &start[..start.floor_char_boundary(64)];
            let shorter = start.char_indices().map(|(at, _)| Expr::text(&start[..at]));
            let whole =
                Expr::sequence([Expr::text(start)].into_iter().chain((more || start.len() > 60).then(Expr::anything)));
            let holey = Expr::sequence([Expr::either(shorter.chain([whole])), Expr::One(HOLES), Expr::anything()]);
            atom.argument.matches(View::Inner, Pattern::new(holey))
        }
        Fact::Matches(View::Chain, _) => Condition::NEVER,
        _ => Condition::Holds(atom.clone()),
    })
}

/// The chains that start with the commands of a glob, if it has several.
fn chain(glob: &str) -> Option<Expr> {
    let script = shell::parse(glob);
    let step = |step: &Step<'_>| match &step.node {
        Node::Simple(simple) if simple.redirections.is_empty() => {
            let words = join(simple.assignments.iter().chain(&simple.words).map(|word| &word.value));
            Some([
                Expr::glob_of(&words, Case::Exact, &IN_PIPELINE),
                Expr::text(&holes::operator(step.then).to_string()),
            ])
        }
        _ => None,
    };
    let steps =
        script.steps.iter().map(step).collect::<Option<Vec<_>>>().filter(|steps| script.complete && steps.len() > 1)?;
    let mut pieces = steps.concat();
    pieces.pop();
    pieces.push(Expr::sequence([Expr::One(OPERATORS), Expr::anything()]).optional());
    Some(Expr::sequence(pieces))
}

/// A glob that is one command, spelled as [`super::split`] spells the commands that it is meant for, and with no quotes.
fn tidied(glob: &str) -> Option<(Expr, Expr)> {
    let script = shell::parse(glob);
    let [simple] = script.commands()[..] else { return None };
    let words = simple.assignments.iter().chain(&simple.words);
    if !script.complete || !glob.split_whitespace().eq(words.clone().flat_map(|word| word.written.split_whitespace())) {
        return None;
    }
    let unquoted = Expr::glob(&join(words.clone().map(|word| &word.value)));
    let spellings = words.flat_map(|word| {
        let could_be_plain =
            word.written != word.value && word.value.chars().all(|c| shell::is_plain(c) || "*?".contains(c));
        let unquoted = could_be_plain.then(|| Expr::glob_of(&word.value, Case::Exact, &PLAIN));
        [Expr::text(" "), Expr::either([Expr::glob(word.written)].into_iter().chain(unquoted))]
    });
    Some((Expr::sequence(spellings.skip(1)), unquoted))
}
