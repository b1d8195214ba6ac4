//! Commands with holes where the shell would expand something, and whether a pattern could match one.
//!
//! Holes and the operators between commands are written as control characters, which are taken out of the words first.

use std::collections::BTreeSet;

use crate::policy::pattern::{Case, Class, Expr};
use crate::policy::shell::{self, Expands, Operator, Word};

/// Any text: what a variable or a substitution gives.
pub const TEXT: char = '\u{11}';
/// Part of a file's name: what a `*` gives.
const NAME: char = '\u{12}';
/// Ends a word with a glob in it, which may come again.
const AGAIN: char = '\u{13}';
/// Stands before [`TEXT`] in place of a space, where an expansion may give no word at all.
pub const MAYBE: char = '\u{14}';
pub const HOLES: Class = Class::of(&[(TEXT, MAYBE)]);

const PIPE: char = '\u{15}';
const AND: char = '\u{16}';
const OR: char = '\u{17}';
const THEN: char = '\u{18}';
pub const OPERATORS: Class = Class::of(&[(PIPE, THEN)]);
/// What a glob's `*` may cover: it may pass through a pipeline, but not leave it.
pub const IN_PIPELINE: Class = Class::of(&[('\0', PIPE), ('\u{19}', char::MAX)]);

pub fn operator(operator: Operator) -> char {
    match operator {
        Operator::Pipe | Operator::PipeWithErrors => PIPE,
        Operator::And => AND,
        Operator::Or => OR,
        Operator::Sequence | Operator::Background => THEN,
    }
}

/// The text with its operators as a shell has them.
pub fn with_written_operators(text: &str) -> String {
    text.replace(PIPE, " | ").replace(AND, " && ").replace(OR, " || ").replace(THEN, "; ")
}

pub fn has_hole(text: &str) -> bool {
    text.bytes().any(|byte| (TEXT..=MAYBE).contains(&char::from(byte)))
}

/// One word as a program gets it.
#[derive(Clone, Debug)]
pub struct Expanded {
    pub text: String,
    /// Whether an expansion in it may give further words.
    pub splits: bool,
}

impl Expanded {
    pub fn literal(text: &str) -> Self {
        Self { text: text.replace(|c| (TEXT..=THEN).contains(&c), "\u{fffd}"), splits: false }
    }

    /// Any words, or none.
    pub fn any_words() -> Self {
        Self { text: TEXT.into(), splits: true }
    }

    pub fn may_vanish(&self) -> bool {
        self.splits && self.text.chars().all(|c| c == TEXT)
    }

    /// The words that `word` turns into. Braces are expanded, since the line itself says what they give.
    pub fn all_of(word: &Word<'_>) -> Vec<Self> {
        const MAX_WORDS: usize = 64;
        if !word.has(Expands::Braces) {
            return vec![Self::of(word)];
        }
        let (mut done, mut open) = (Vec::new(), vec![word.written.to_owned()]);
        for _ in 0..2 * MAX_WORDS {
            let Some(text) = open.pop() else { return done };
            match braces(&text, MAX_WORDS) {
                Some(choices) => open.extend(choices.into_iter().rev()),
                None => done.extend((!text.is_empty()).then(|| Self::of(&shell::parse_word(&text)))),
            }
        }
        // There are too many, but each starts alike.
        let start = &word.written[..word.written.find(|c| !shell::is_plain(c)).unwrap_or(0)];
        vec![Self { text: format!("{start}{TEXT}"), splits: true }]
    }

    fn of(word: &Word<'_>) -> Self {
        let mut holes: Vec<_> =
            word.expansions.iter().filter(|hole| !matches!(hole.kind, Expands::Quotes | Expands::Braces)).collect();
        holes.sort_by_key(|hole| hole.at.start);
        let (mut expanded, mut end) = (Self::literal(""), 0);
        for hole in &holes {
            expanded.text += &Self::literal(word.value.get(end..hole.at.start).unwrap_or_default()).text;
            end = end.max(hole.at.end);
            let gives_words = matches!(hole.kind, Expands::Variable | Expands::Command);
            expanded.splits |= gives_words && (!hole.quoted || word.value[hole.at.clone()].contains('@'));
            match hole.kind {
                Expands::Process => expanded.text.extend(["/dev/fd/", NAME.encode_utf8(&mut [0; 4])]),
                _ => expanded.text.push(if gives_words { TEXT } else { NAME }),
            }
        }
        expanded.text += &Self::literal(&word.value[end..]).text;
        expanded.text.extend(word.has(Expands::Glob).then_some(AGAIN));
        expanded
    }
}

/// The word once for each choice in its first pair of braces that has any. Past `most`, the last is any text.
fn braces(written: &str, most: usize) -> Option<Vec<String>> {
    // For each open brace, its place and those of its commas.
    let (mut open, mut quote) = (Vec::<Vec<usize>>::new(), None);
    let mut characters = written.char_indices();
    while let Some((at, c)) = characters.next() {
        match (c, quote) {
            ('\\', None | Some('"')) => drop(characters.next()),
            (_, Some(_)) => quote = quote.filter(|closer| *closer != c),
            ('\'' | '"' | '`', None) => quote = Some(c),
            ('{', None) if written[..at].ends_with('$') => quote = Some('}'),
            ('{', None) => open.push(vec![at]),
            (',', None) => open.last_mut().into_iter().for_each(|cuts| cuts.push(at)),
            ('}', None) if let Some(mut cuts) = open.pop() => {
                let (before, inside, after) = (&written[..cuts[0]], &written[cuts[0] + 1..at], &written[at + 1..]);
                cuts.push(at);
                let choices: Vec<&str> = match cuts.len() - 1 {
                    // A range such as `{1..9}` gives words that a `*` could give too.
                    1 if inside.contains("..") && inside.chars().all(shell::is_plain) => vec!["*"],
                    1 => continue,
                    count if count > most => vec!["${x}"],
                    _ => cuts.windows(2).map(|cut| &written[cut[0] + 1..cut[1]]).collect(),
                };
                return Some(choices.into_iter().map(|choice| [before, choice, after].concat()).collect());
            }
            _ => {}
        }
    }
    None
}

/// The words as one text.
pub fn join(words: &[Expanded]) -> String {
    let mut text = String::new();
    for (index, word) in words.iter().enumerate() {
        match index {
            0 => text += &word.text,
            _ if word.may_vanish() => text.extend([MAYBE, TEXT]),
            _ => text.extend([" ", &word.text]),
        }
    }
    text
}

/// Whether the holes in `text` can be filled so that it matches.
pub fn could_match(expr: &Expr, text: &str) -> bool {
    // Most patterns differ from the text before its first hole.
    if let [Expr::Text(start, Case::Exact), ..] = expr.pieces() {
        let known = text.bytes().take_while(|byte| !(TEXT..=MAYBE).contains(&char::from(*byte)));
        if known.zip(start.bytes()).any(|(a, b)| a != b) {
            return false;
        }
    }
    let (text, mut places) = (Holey(text), Places::new());
    text.enter(0, &mut places, &mut Vec::new());
    text.after(expr, places).contains(&text.0.len())
}

/// A text with holes, read as an automaton whose states are its places.
struct Holey<'t>(&'t str);

type Places = BTreeSet<usize>;

impl Holey<'_> {
    /// Adds `place`, and the places after the holes there, which may be empty. Those that were missing go to `new` too.
    fn enter(&self, mut place: usize, places: &mut Places, new: &mut Vec<usize>) {
        while places.insert(place) {
            new.push(place);
            match self.0[place..].chars().next() {
                Some(TEXT | NAME | AGAIN) => place += 1,
                Some(MAYBE) => place = (place + 2).min(self.0.len()),
                _ => return,
            }
        }
    }

    /// Where one character of `class` leads from `place`.
    fn step(&self, place: usize, class: &Class) -> Option<usize> {
        let has_other_than = |left_out: fn(char) -> bool| {
            class.ranges().iter().flat_map(|(first, last)| *first..=*last).any(|c| !left_out(c))
        };
        match self.0[place..].chars().next()? {
            TEXT => has_other_than(|c| (TEXT..=THEN).contains(&c)).then_some(place),
            NAME => has_other_than(|c| matches!(c, TEXT..=THEN | ' ' | '/')).then_some(place),
            AGAIN => class.contains(' ').then(|| self.0[..place].rfind([' ', AGAIN]).map_or(0, |space| space + 1)),
            MAYBE => class.contains(' ').then_some(place + 1),
            c => class.contains(c).then_some(place + c.len_utf8()),
        }
    }

    fn after_one(&self, class: &Class, places: &Places) -> Places {
        let (mut next, mut new) = (Places::new(), Vec::new());
        let reached = places.iter().filter_map(|place| self.step(*place, class));
        reached.for_each(|place| self.enter(place, &mut next, &mut new));
        next
    }

    /// The places that some match of `expr` leads to from `places`.
    fn after(&self, expr: &Expr, mut places: Places) -> Places {
        match expr {
            _ if places.is_empty() => places,
            Expr::Text(text, case) => text.chars().fold(places, |places, c| {
                let class = if *case == Case::Any { Class::caseless(c) } else { Class::from_iter([(c, c)]) };
                self.after_one(&class, &places)
            }),
            Expr::One(class) => self.after_one(class, &places),
            Expr::Many(class) => {
                let mut open = Vec::from_iter(places.iter().copied());
                while let Some(place) = open.pop() {
                    self.step(place, class).into_iter().for_each(|next| self.enter(next, &mut places, &mut open));
                }
                places
            }
            Expr::Sequence(pieces) => pieces.iter().fold(places, |places, piece| self.after(piece, places)),
            Expr::Either(choices) => choices.iter().flat_map(|choice| self.after(choice, places.clone())).collect(),
            Expr::Repeat(inner, 0, Some(1)) => &self.after(inner, places.clone()) | &places,
            // No glob has these, so they may as well match anything.
            Expr::Look(_) | Expr::Repeat(..) => self.after(&Expr::anything(), places),
        }
    }
}
