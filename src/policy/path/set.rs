//! The sets of paths that `under` and `path_glob` name, as patterns over path views.

use super::super::pattern::{Case, Class, Expr};
use super::super::{Argument, Certainty, Condition, Pattern, View};
use super::{ENDS_HOME, ENDS_ROOT, Form, NAME, SEPARATOR, Split, fold};
use crate::problem::Problem;

/// The most globs that braces may expand to.
const MAX_ALTERNATIVES: usize = 256;
const MAX_LENGTH: usize = 4096;

/// Where a path pattern starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    /// At the file system's root, or at this drive.
    Absolute(Option<char>),
    Project,
    Home,
    /// At any directory.
    Anywhere,
}

impl Anchor {
    /// The views of the paths that go on from here as `rest` does. In `rest` each segment ends in [`SEPARATOR`].
    pub fn followed_by(self, rest: Expr) -> Expr {
        self.written(Class::ANY, rest)
    }

    /// The same, for paths whose view opens with one of the letters in `forms`.
    fn written(self, forms: Class, rest: Expr) -> Expr {
        let after = |end| {
            let form = (forms != Class::ANY).then(|| Expr::One(forms.clone()));
            Expr::sequence(form.into_iter().chain([Expr::anything(), Expr::One(end)]))
        };
        let start = match self {
            Self::Absolute(drive) => {
                let drive = drive.map(|drive| Expr::text(&format!("{drive}:")));
                Expr::sequence([Expr::One(forms.clone())].into_iter().chain(drive).chain([Expr::One(SEPARATOR)]))
            }
            Self::Project => after(ENDS_ROOT),
            Self::Home => after(ENDS_HOME),
            Self::Anywhere => after(SEPARATOR),
        };
        Expr::sequence([start, rest])
    }
}

/// Whether a format knows the project directory and home.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Known,
    /// Paths that start from different places can then only possibly be the same.
    Unknown,
}

/// One value of `under` or `path_glob`.
#[derive(Clone, Debug)]
pub struct PathSet {
    exact: Pattern,
    /// In any case, and after folding.
    folded: Pattern,
    /// Whether `folded` holds all of `exact`.
    plain: bool,
}

impl PathSet {
    /// A directory and everything beneath it.
    pub fn under(root: &str, base: Base) -> Result<Self, Problem> {
        Self::new(root, base, |segments, case| {
            let named = segments.iter().flat_map(|name| [Expr::cased(name, case), Expr::One(SEPARATOR)]);
            Ok((false, Expr::sequence(named.chain([Expr::anything()]))))
        })
    }

    /// One set for each alternative of the glob's braces.
    pub fn globs(glob: &str) -> Result<Vec<Self>, Problem> {
        let one = |glob: &String| {
            Self::new(glob, Base::Known, |segments, case| {
                let stars = segments.iter().take_while(|segment| **segment == "**").count();
                let anywhere = stars > 0 && glob.starts_with("**");
                let rest = if anywhere { &segments[stars.min(segments.len() - 1)..] } else { segments };
                Ok((anywhere, segment_glob(rest, case)?))
            })
        };
        expand_braces(glob)?.iter().map(one).collect()
    }

    /// `body` compiles the segments, and says whether they may start anywhere.
    fn new(
        text: &str,
        base: Base,
        body: impl Fn(&[&str], Case) -> Result<(bool, Expr), Problem>,
    ) -> Result<Self, Problem> {
        let never = || {
            Problem::new(format!("the path `{text}` can never match"))
                .remedy("write a plain path from `/`, a drive, `~/` or the project, with no `..` and no padding")
        };
        let plain = fold::is_plain(text);
        if text.is_empty()
            || text.len() > MAX_LENGTH
            || text.trim() != text
            || super::has_control(text)
            || fold::climbs(text)
            || fold::is_file_url(text)
        {
            return Err(never());
        }
        let folded_text = if plain { text.to_owned() } else { fold::fold(text).ok_or_else(never)? };
        let (exact, folded) = (Split::new(text).ok_or_else(never)?, Split::new(&folded_text).ok_or_else(never)?);
        let exact = sure(&exact, base, body(&exact.segments, Case::Exact)?);
        let folded = possible(&folded, base, body(&folded.segments, Case::Any)?);
        Ok(Self { exact: Pattern::new(exact), folded: Pattern::new(folded), plain })
    }

    pub(in crate::policy) fn condition(&self, argument: &Argument, certainty: Certainty) -> Condition {
        let exact = || argument.matches(View::Path, self.exact.clone());
        match certainty {
            // A path is surely here only if it is here however a server reads it.
            Certainty::Sure => Condition::all([exact(), argument.agrees(View::FoldedPath, self.folded.clone())]),
            Certainty::Possible => {
                let folded = [View::Path, View::FoldedPath].map(|view| argument.matches(view, self.folded.clone()));
                Condition::any((!self.plain).then(exact).into_iter().chain(folded))
            }
        }
    }
}

fn anchor(path: &Split<'_>, anywhere: bool) -> Anchor {
    match path.form {
        _ if anywhere => Anchor::Anywhere,
        Form::Relative => Anchor::Project,
        Form::Home => Anchor::Home,
        _ => Anchor::Absolute(path.drive),
    }
}

const RELATIVE: Class = Class::of(&[('r', 'r')]);
const FROM_HOME: Class = Class::of(&[('h', 'h')]);
const FROM_A_BASE: Class = Class::of(&[('h', 'h'), ('r', 'r')]);
const FROM_THE_TOP: Class = Class::of(&[('a', 'a'), ('d', 'd'), ('u', 'u')]);

fn sure(path: &Split<'_>, base: Base, (anywhere, body): (bool, Expr)) -> Expr {
    let forms = match (path.form, base) {
        (Form::Relative | Form::Home, Base::Known) => Class::ANY,
        (Form::Relative, Base::Unknown) => RELATIVE,
        (Form::Home, Base::Unknown) => FROM_HOME,
        (Form::Unc, _) => const { Class::of(&[('d', 'd'), ('u', 'u')]) },
        (Form::Doubled, Base::Known) => Class::ANY,
        (Form::Doubled, Base::Unknown) => FROM_THE_TOP,
        (Form::Absolute, Base::Known) => const { Class::of(&[('a', 'r')]) },
        (Form::Absolute, Base::Unknown) => const { Class::of(&[('a', 'd')]) },
    };
    anchor(path, anywhere).written(forms, body)
}

fn possible(path: &Split<'_>, base: Base, (anywhere, body): (bool, Expr)) -> Expr {
    let anchored = |forms: Class| match anchor(path, anywhere) {
        // On Windows a path from `\` is on whichever drive is current.
        Anchor::Absolute(Some(drive)) => {
            let drive = Expr::text(&format!("{drive}:")).optional();
            Expr::sequence([Expr::One(forms), drive, Expr::One(SEPARATOR), body.clone()])
        }
        anchor => anchor.written(forms, body.clone()),
    };
    let anything_from = |forms| Expr::sequence([Expr::One(forms), Expr::anything()]);
    let somewhere = || Anchor::Anywhere.written(FROM_THE_TOP, body.clone());
    match (base, path.form) {
        (Base::Known, _) => anchored(Class::ANY),
        (Base::Unknown, Form::Relative) => Expr::either([anchored(RELATIVE), somewhere(), anything_from(FROM_HOME)]),
        (Base::Unknown, Form::Home) => Expr::either([anchored(FROM_HOME), somewhere(), anything_from(RELATIVE)]),
        (Base::Unknown, _) => Expr::either([anchored(FROM_THE_TOP), anything_from(FROM_A_BASE)]),
    }
}

/// Segments with `*`, `?` and `[…]` inside them, or `**` for any number of segments, none included.
pub fn segment_glob(segments: &[&str], case: Case) -> Result<Expr, Problem> {
    let mut pieces = Vec::new();
    for (index, segment) in segments.iter().enumerate() {
        match *segment {
            "**" if index + 1 == segments.len() => pieces.push(Expr::anything()),
            "**" => pieces.push(Expr::sequence([Expr::anything(), Expr::One(SEPARATOR)]).optional()),
            mut rest => {
                while let Some((before, after)) = rest.split_once('[') {
                    let (class, after) = bracket(after, case).ok_or_else(|| {
                        Problem::new(format!("`{segment}` has a `[` with no `]`"))
                            .remedy("write `[[]` for the character itself")
                    })?;
                    pieces.extend([Expr::glob_of(before, case, &NAME), Expr::One(class)]);
                    rest = after;
                }
                pieces.extend([Expr::glob_of(rest, case, &NAME), Expr::One(SEPARATOR)]);
            }
        }
    }
    Ok(Expr::sequence(pieces))
}

/// The class that `text` opens with, its `[` already taken, and what follows its `]`.
fn bracket(text: &str, case: Case) -> Option<(Class, &str)> {
    let (negated, text) = text.strip_prefix(['!', '^']).map_or((false, text), |rest| (true, rest));
    let (end, _) = text.char_indices().skip(1).find(|(_, c)| *c == ']')?;
    let members: Vec<char> = text[..end].chars().collect();
    let (mut ranges, mut rest) = (Vec::new(), &members[..]);
    while let [first, tail @ ..] = rest {
        let (last, tail) = if let ['-', last, tail @ ..] = tail { (last, tail) } else { (first, tail) };
        ranges.push((*first, *last));
        rest = tail;
    }
    let listed: Class = ranges.into_iter().collect();
    let class = if negated { NAME.without(&listed) } else { listed.without(&SEPARATOR) };
    Some((if case == Case::Any { class.in_any_case() } else { class }, &text[end + 1..]))
}

/// `a{b,c}` as `ab` and `ac`. Braces with no comma between them are just characters.
pub fn expand_braces(glob: &str) -> Result<Vec<String>, Problem> {
    let (mut done, mut open) = (Vec::new(), vec![glob.to_owned()]);
    while let Some(glob) = open.pop() {
        let innermost = glob.match_indices('}').find_map(|(end, _)| {
            let start = glob[..end].rfind(['{', '}']).filter(|start| glob[*start..].starts_with('{'))?;
            glob[start..end].contains(',').then_some((start, end))
        });
        match innermost.filter(|_| glob.len() <= MAX_LENGTH) {
            Some((start, end)) => open.extend(
                glob[start + 1..end].rsplit(',').map(|choice| [&glob[..start], choice, &glob[end + 1..]].concat()),
            ),
            None => done.push(glob),
        }
        if done.len() + open.len() > MAX_ALTERNATIVES {
            return Err(Problem::new(format!("the braces give more than {MAX_ALTERNATIVES} globs"))
                .remedy("list the globs instead"));
        }
    }
    Ok(done)
}
