//! One example of the catalogue, parted into its subcommand and its other words.

use super::Capability;

#[derive(Clone, Debug)]
pub struct Example {
    pub capability: Capability,
    pub subcommand: Vec<String>,
    pub words: Vec<ExampleWord>,
    /// Whether it works only if no operand comes between the subcommand and its words.
    pub comes_first: bool,
}

#[derive(Clone, Debug)]
pub struct ExampleWord {
    /// As a shell would be given it, quotes included.
    pub text: String,
    /// If not, it only makes the example look real.
    pub is_needed: bool,
}

impl Example {
    /// One example for each choice among the alternatives in `text`.
    pub(super) fn parse(capability: Capability, text: &str, has_subcommand: bool) -> Vec<Self> {
        let (comes_first, text) = text.strip_prefix('^').map_or((false, text), |rest| (true, rest));
        let mut examples = vec![Self { capability, subcommand: Vec::new(), words: Vec::new(), comes_first }];
        let mut in_brackets = false;
        for written in split(text) {
            in_brackets |= written.starts_with('[');
            let (is_needed, word) = (!in_brackets, written.trim_start_matches('[').trim_end_matches(']'));
            in_brackets &= !written.ends_with(']');
            let is_quoted = word.contains(['\'', '"']);
            let choices = Vec::from_iter(word.split(|c| c == '|' && !is_quoted));
            let longer = |example: &Self, choice: &str| {
                let mut example = example.clone();
                match has_subcommand && is_needed && example.words.is_empty() && is_name(choice) {
                    true => example.subcommand.push(choice.to_owned()),
                    false => example.words.push(ExampleWord { text: choice.to_owned(), is_needed }),
                }
                example
            };
            examples = examples.iter().flat_map(|it| choices.iter().map(|choice| longer(it, choice))).collect();
        }
        // Options that stand before any subcommand cannot follow one.
        examples.iter_mut().for_each(|it| it.comes_first |= has_subcommand && it.subcommand.is_empty());
        examples
    }

    /// All that follows the program.
    pub fn arguments(&self) -> String {
        let words = self.subcommand.iter().chain(self.words.iter().map(|word| &word.text));
        Vec::from_iter(words.map(String::as_str)).join(" ")
    }
}

fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_lowercase())
        && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_:".contains(c))
}

/// Splits at the spaces that are not in quotes.
fn split(text: &str) -> impl Iterator<Item = &str> {
    let mut quote = None;
    let parts = text.split(move |c| {
        match quote {
            None if c == '\'' || c == '"' => quote = Some(c),
            Some(opening) if c == opening => quote = None,
            _ => {}
        }
        c == ' ' && quote.is_none()
    });
    parts.filter(|word| !word.is_empty())
}
