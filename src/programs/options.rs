//! Tells a command's options from its operands, as most programs do.

use std::borrow::Cow;

use serde::Deserialize;

/// Words with white space between them.
#[derive(Debug, Default, Deserialize)]
pub struct Words(String);

impl Words {
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split_ascii_whitespace()
    }

    pub fn has(&self, word: &str) -> bool {
        self.iter().any(|own| own == word)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The option that `name` is, or that it abbreviates.
    pub fn option(&self, name: &str) -> Option<&str> {
        let abbreviates = |own: &&str| name.len() > 2 && name.starts_with("--") && own.starts_with(name);
        self.iter().find(|own| *own == name).or_else(|| self.iter().find(abbreviates))
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Argument<'w> {
    Option { name: Cow<'w, str>, value: Option<&'w str> },
    Operand(&'w str),
}

/// Each argument, with the place of the word that it starts in. `-ab` is two options, and `--` ends the options.
pub fn arguments<'w>(words: &[&'w str], takes_value: impl Fn(&str) -> bool) -> Vec<(usize, Argument<'w>)> {
    let (mut found, mut rest) = (Vec::new(), words.iter().copied().enumerate());
    while let Some((place, word)) = rest.next() {
        let mut option = |name: Cow<'w, str>, attached: Option<&'w str>| {
            let value = attached.or_else(|| takes_value(&name).then(|| rest.next()).flatten().map(|(_, next)| next));
            found.push((place, Argument::Option { name, value }));
        };
        let (name, attached) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
        if word == "--" {
            found.extend(rest.by_ref().map(|(place, word)| (place, Argument::Operand(word))));
        } else if !word.starts_with('-') || word == "-" {
            found.push((place, Argument::Operand(word)));
        } else if word.starts_with("--") || name.len() > 2 && takes_value(name) {
            option(name.into(), attached);
        } else {
            for (at, letter) in word.char_indices().skip(1) {
                let (name, after) = (format!("-{letter}"), &word[at + letter.len_utf8()..]);
                if takes_value(&name) {
                    option(name.into(), Some(after).filter(|after| !after.is_empty()));
                    break;
                }
                option(name.into(), None);
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_read_in_each_usual_spelling() {
        let values = Words("-u --user".to_owned());
        let words = ["-Eu", "a", "-ub", "--us", "c", "--user=d", "e", "--", "-f"];
        let shown = arguments(&words, |name| values.option(name).is_some()).into_iter().map(|(_, read)| match read {
            Argument::Option { name, value } => format!("{name}:{}", value.unwrap_or_default()),
            Argument::Operand(word) => word.to_owned(),
        });
        assert_eq!(shown.collect::<Vec<_>>(), ["-E:", "-u:a", "-u:b", "--us:c", "--user:d", "e", "-f"]);
    }
}
