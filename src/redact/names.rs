//! Which names stand for a secret, however they are spelled.

use serde_json::{Map, Value};
use smallvec::SmallVec;

use super::looks::is_opaque;
use super::signs::{has_in_any_case, list, pattern};

/// What a name says about its value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Secrecy {
    #[default]
    Public,
    /// `pwd` and `auth` are as often a directory or a setting as a secret.
    Ambiguous,
    /// `tokens` and `token_value` are as often a count, of any size.
    Counted,
    /// `secret_env` as often names the variable that has the secret.
    Variable,
    Secret,
    /// Named by the policy, which may hide values of any type.
    Listed,
}

impl Secrecy {
    /// Whether it depends on the value.
    pub fn is_doubtful(self) -> bool {
        matches!(self, Self::Ambiguous | Self::Counted | Self::Variable)
    }
}

/// No name of a secret is longer, and a longer word is not worth splitting.
const LONGEST: usize = 128;

/// A name in lower case without separators, and where each of its words ends.
struct Words {
    letters: SmallVec<[u8; LONGEST]>,
    ends: SmallVec<[usize; 8]>,
}

impl Words {
    fn of(name: &str) -> Self {
        let bytes = &name.as_bytes()[name.len().saturating_sub(LONGEST)..];
        let mut words = Self { letters: SmallVec::new(), ends: SmallVec::new() };
        for (at, byte) in bytes.iter().enumerate().filter(|(_, byte)| byte.is_ascii_alphabetic()) {
            words.letters.push(byte.to_ascii_lowercase());
            let ends_here = match bytes[at + 1..] {
                [b'a'..=b'z', ..] => false,
                // `APIKey` ends a word before the last capital.
                [b'A'..=b'Z', b'a'..=b'z', ..] => true,
                [b'A'..=b'Z', ..] => byte.is_ascii_lowercase(),
                _ => true,
            };
            if ends_here {
                words.ends.push(words.letters.len());
            }
        }
        words
    }

    fn is_one_of(&self, index: usize, list: &[&str]) -> bool {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        list.iter().any(|word| word.as_bytes() == &self.letters[start..self.ends[index]])
    }

    /// The stem with which word `index` ends, and whether it is in the plural.
    fn stem(&self, index: usize) -> Option<(&'static str, bool)> {
        let letters = &self.letters[..self.ends[index]];
        let singular = letters.strip_suffix(b"s").unwrap_or(letters);
        let last = singular.last_chunk::<3>()?;
        let fits = |stem: &&&str| stem.as_bytes().ends_with(last) && singular.ends_with(stem.as_bytes());
        Some((list!(stems).iter().find(fits)?, singular.len() < letters.len()))
    }
}

/// The built-in names, and a policy's own.
#[derive(Clone, Debug, Default)]
pub(super) struct Names {
    listed: Vec<String>,
}

impl Names {
    pub fn new(listed: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { listed: listed.into_iter().map(|name| folded(name.as_ref()).collect()).collect() }
    }

    /// What `name` says where it is surely the name of a value: as a key, a flag or before `=`.
    pub fn of_key(&self, name: &str) -> Secrecy {
        self.judge(name, true)
    }

    /// What `name` says where it may as well be a file or a host, as `credentials.json` may.
    pub fn secrecy(&self, name: &str) -> Secrecy {
        self.judge(name, false)
    }

    /// The members of `object` that another member names as a secret: `{"name": "X-Api-Key", "value": …}`, or
    /// `{"element": "Password input", "text": …}`.
    pub fn of_labelled(&self, object: &Map<String, Value>) -> Vec<(String, Secrecy)> {
        // These words say what kind of field it is, and are no facts about its value.
        let kind =
            |label| pattern!(r"(?i)(\W+(field|input|(text ?)?box|required))+\W*$").find(label).map(|kind| kind.start());
        let named = object.keys().filter(|_| object.len() > 1).filter_map(|own| {
            let is_value = has_in_any_case(list!(value_keys), own);
            let mut others = object.iter().filter(|(key, _)| *key != own);
            (is_value || has_in_any_case(list!(typed_keys), own)).then_some(())?;
            others.find_map(|(key, label)| {
                let is_label = has_in_any_case(list!(name_keys), key) || has_in_any_case(list!(field_keys), key);
                let label = label.as_str().filter(|label| is_label || kind(*label).is_some())?;
                let secrecy = self.of_key(label[..kind(label).unwrap_or(label.len())].split(" for ").next()?);
                (secrecy != Secrecy::Public && (is_value || secrecy != Secrecy::Counted))
                    .then(|| (own.clone(), secrecy))
            })
        });
        named.collect()
    }

    fn judge(&self, name: &str, is_key: bool) -> Secrecy {
        let last_part = &name[name.bytes().rposition(|byte| byte == b'.').map_or(0, |dot| dot + 1)..];
        let is_listed = |name: &str| self.listed.iter().any(|listed| folded(name).eq(listed.chars()));
        if is_listed(name) || (last_part.len() < name.len() && is_listed(last_part)) {
            return Secrecy::Listed;
        }
        let words = Words::of(name);
        let Some(last) = words.ends.len().checked_sub(1) else { return Secrecy::Public };
        let Some((at, (stem, plural))) = (0..=last).rev().find_map(|at| Some((at, words.stem(at)?))) else {
            let is_variable = name.ends_with("_KEY") && last > 0 && !words.is_one_of(last - 1, list!(open_keys));
            let is_short = words.is_one_of(last, list!(short_stems));
            return if is_variable || is_short { Secrecy::Ambiguous } else { Secrecy::Public };
        };
        // `token.rs` and `secrets.example.test` are places, where `db.password` is a setting.
        let is_place = last_part.len() < name.len()
            && last - at >= Words::of(last_part).ends.len().max(1)
            && (!is_key || list!(endings).contains(&last_part));
        // Vault's secret id and AWS's access key id are halves of a credential.
        let is_half = matches!(stem, "secret" | "accesskey") && words.is_one_of(last, &["id"]);
        let is_fact = at < last && words.is_one_of(last, list!(facts)) && !is_half;
        let is_unit = stem == "token" && at > 0 && words.is_one_of(at - 1, list!(units));
        // `secret_env` may hold the variables or name one, and an `input_token` may be a credential to look into.
        let is_doubtful = (is_fact && words.is_one_of(last, &["env"]))
            || (is_unit && !is_fact && !plural && words.is_one_of(at - 1, &["input"]));
        if is_doubtful && !is_place {
            if is_unit { Secrecy::Counted } else { Secrecy::Variable }
        } else if is_place || is_fact || is_unit {
            Secrecy::Public
        } else if stem == "token" && (plural || at < last) {
            Secrecy::Counted
        } else {
            Secrecy::Secret
        }
    }
}

/// `internalNote`, `internal_note` and `--internal-note` are one name.
fn folded(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| !matches!(c, '_' | '-' | ' ')).flat_map(char::to_lowercase)
}

/// Whether `key`, inside an object with a doubtful name, says whose or what kind of secret it is.
pub(super) fn is_fact(key: &str) -> bool {
    let words = Words::of(key);
    let last = words.ends.len().checked_sub(1);
    last.is_some_and(|last| {
        words.is_one_of(last, list!(facts)) || words.is_one_of(last, &["user", "username", "model"])
    })
}

/// Whether the whole of `value`, under a doubtful name, is a count, a date, a path, a variable or a setting.
pub(super) fn is_plain(value: &str, secrecy: Secrecy) -> bool {
    let digits = value.trim_end_matches(|c: char| c.is_ascii_lowercase() || c == ' ').len();
    (pattern!(count).is_match(value) && digits <= if secrecy == Secrecy::Counted { 13 } else { 5 })
        || (secrecy == Secrecy::Variable && value.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_'))
        || value.strip_prefix(['/', '~']).is_some_and(|path| path.contains('/') || !is_opaque(path))
        || pattern!(plain).is_match(value)
}
