//! Fits an example of the catalogue to the start of a command, as a rule gives it.

use super::Capability;
use super::probes::{self, FILE, PLACE, SECRET};
use crate::formats::Toolbox;
use crate::programs::{Example, ExampleWord};

/// The words of a command up to a glob's first hole, or all of them if it has none.
#[derive(Clone, Copy)]
pub struct Stem<'w> {
    pub words: &'w [&'w str],
    /// Whether more may follow.
    pub is_open: bool,
    /// Whether the hole comes right after a word, as in `git diff*`.
    pub ends_in_word: bool,
    /// The quote within which the hole lies, and the text between the two. That text is not among the words.
    pub quoted: Option<(char, &'w str)>,
}

impl Stem<'_> {
    /// Whether a command with these operands is, or may go on to be, one of this subcommand.
    pub fn leads_to(&self, operands: &[&str], subcommand: &[String]) -> bool {
        (self.is_open || operands.len() >= subcommand.len()) && operands.iter().zip(subcommand).all(|(a, b)| a == b)
    }

    /// What could stand in the hole to make the command do what the example does, each with its capability.
    /// An empty text means that it does so already. `lacks_value` says that the stem ends in an option that needs one.
    pub fn completions(
        &self,
        example: &Example,
        (operands, lacks_value): (&[&str], bool),
        toolbox: &Toolbox,
    ) -> Vec<(Capability, String)> {
        let is_shown = |capability| self.has_all_of(example, capability, toolbox);
        let has_subcommand = operands.len() >= example.subcommand.len() && self.leads_to(operands, &example.subcommand);
        let is_bare = operands.len() <= example.subcommand.len() && self.quoted.is_none();
        let takes_file = example.words.iter().any(|word| word.text.contains(FILE));
        let own_rules =
            (example.capability == Capability::WriteOutside && takes_file).then_some(Capability::EditOwnRules);
        let needs_nothing = !example.words.iter().any(|word| word.is_needed);
        let may_be_shown = has_subcommand && (is_bare || !example.comes_first || !needs_nothing);
        let shown = [example.capability].into_iter().chain(own_rules).filter(|it| may_be_shown && is_shown(*it));
        let finished = if self.ends_in_word && self.words.last().is_some_and(|last| last.ends_with('/')) {
            "notes.txt"
        } else {
            ""
        };
        let closing = self.quoted.map(|(quote, _)| format!("text{quote}")).unwrap_or_default();
        let shown = Vec::from_iter(shown.map(|capability| (capability, format!("{finished}{closing}"))));
        if !self.is_open {
            return shown;
        }

        let mut fillings = Vec::from_iter(self.rest_of(example));
        if self.leads_to(operands, &example.subcommand)
            && (is_bare || !example.comes_first)
            && !needs_nothing | !has_subcommand
        {
            let opening = match self.words.last() {
                _ if lacks_value => "1 ".to_owned(),
                _ if self.quoted.is_some() => format!("{closing} "),
                Some(last) if self.ends_in_word && last.ends_with(['/', '=', '-', ':']) => "x ".to_owned(),
                _ if self.ends_in_word => " ".to_owned(),
                _ => String::new(),
            };
            let subcommand = example.subcommand.iter().skip(operands.len()).map(String::as_str);
            let (needed, fillers): (Vec<&ExampleWord>, _) = example.words.iter().partition(|word| word.is_needed);
            // A deny often names an option only where it usually stands, so the option is also tried last.
            let is_option = needed.first().is_some_and(|word| word.text.starts_with('-')) && !example.comes_first;
            let orders = match is_bare {
                true if is_option && !fillers.is_empty() => {
                    vec![example.words.iter().collect(), [fillers, needed].concat()]
                }
                true => vec![example.words.iter().collect()],
                false => vec![needed],
            };
            for words in orders {
                let words = subcommand.clone().chain(words.iter().map(|word| word.text.as_str()));
                fillings.push(format!("{opening}{}", probes::marked(&Vec::from_iter(words).join(" "))));
            }
        }
        fillings.dedup();
        fillings.into_iter().map(|filling| (example.capability, filling)).chain(shown).collect()
    }

    /// The rest of the example, if it starts as the stem does or has the option with which the stem ends.
    fn rest_of(&self, example: &Example) -> Option<String> {
        let whole = example.arguments();
        let start = self.words.join(" ") + if self.ends_in_word || self.words.is_empty() { "" } else { " " };
        let after_option = || {
            let last = self.words.last().filter(|last| last.starts_with('-') && !self.ends_in_word)?;
            let is_its_subcommand = example.subcommand.iter().all(|word| self.words.contains(&word.as_str()));
            whole
                .split_once(&format!("{last} "))
                .filter(|(before, _)| is_its_subcommand && !before.contains('-'))
                .map(|(_, rest)| rest)
        };
        let rest = probes::marked(whole.strip_prefix(&start).or_else(after_option)?);
        match self.quoted {
            None if self.words.is_empty() && self.ends_in_word => Some(format!(" {rest}")),
            None => Some(rest),
            Some((_, text)) if !text.trim().is_empty() => None,
            Some(('\'', _)) if rest.starts_with('\'') => Some(rest[1..].to_owned()),
            Some(_) if rest.starts_with('\'') => Some(rest[1..].chars().map(other_quote).collect()),
            Some((quote, _)) => (!rest.contains(' ')).then(|| format!("{rest}{quote}")),
        }
    }

    /// Whether the stem has each word that the example needs.
    fn has_all_of(&self, example: &Example, capability: Capability, toolbox: &Toolbox) -> bool {
        let is_last_of_several = example.words.first().is_some_and(|word| !word.is_needed);
        example.words.iter().filter(|word| word.is_needed).all(|ExampleWord { text, .. }| {
            let around = [SECRET, FILE, PLACE].into_iter().find_map(|name| text.split_once(name));
            // `cp /tmp/a b` only reads outside the project.
            let skipped = if [FILE, PLACE].contains(&text.as_str()) && is_last_of_several {
                self.words.len().saturating_sub(1)
            } else {
                0
            };
            self.words.iter().skip(skipped).any(|word| match around {
                Some((before, _)) => {
                    word.strip_prefix(before).is_some_and(|path| probes::shows(path, capability, toolbox))
                }
                None => !probes::has_free_choice(text) && is_spelling_of(text, word),
            })
        })
    }
}

fn other_quote(c: char) -> char {
    match c {
        '\'' => '"',
        '"' => '\'',
        other => other,
    }
}

/// Whether `word` is `needed`, perhaps with a value, or among other short options.
fn is_spelling_of(needed: &str, word: &str) -> bool {
    let is_cluster =
        word.strip_prefix('-').is_some_and(|letters| letters.len() < 4 && letters.chars().all(char::is_alphabetic));
    let in_cluster =
        needed.len() == 2 && needed.strip_prefix('-').is_some_and(|letter| is_cluster && word.contains(letter));
    let like_revision = needed.starts_with("HEAD~") && word.starts_with("HEAD") && word.contains(['~', '^']);
    let like_refspec = needed.starts_with('+') && word.starts_with('+');
    word.split('=').next() == Some(needed)
        || word == needed.trim_matches('"')
        || in_cluster
        || like_revision
        || like_refspec
}
