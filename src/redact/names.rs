//! Which names stand for a secret, however they are spelled.

use smallvec::SmallVec;

/// What a name says about its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Secrecy {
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

/// Secret at the end of any word: `PGPASSWORD`, `x-api-key`.
#[rustfmt::skip]
const STEMS: &[&str] = &[
    "password", "passwd", "passphrase", "passcode", "secret", "token", "cookie", "authorization", "authorisation",
    "credential", "apikey", "accesskey", "privatekey", "privkey", "secretkey", "signingkey", "encryptionkey",
    "masterkey", "accountkey", "subscriptionkey", "sessionkey", "clientkey", "appkey", "authkey", "sshkey",
];

/// Secret only as a name's whole last word: `DB_PASS`, but not `bypass` or `auth_provider`.
const SHORT_STEMS: &[&str] =
    &["pass", "pwd", "pw", "auth", "creds", "jwt", "bearer", "pat", "otp", "storepass", "keypass"];

/// A variable such as `OPENAI_KEY` is a secret, unless it is one of these kinds of key.
const OPEN_KEYS: &[&str] =
    &["cache", "foreign", "issue", "object", "partition", "primary", "project", "public", "sort"];

/// A last word that makes the name a fact about a secret: `token_count`, `password_file`.
#[rustfmt::skip]
const FACTS: &[&str] = &[
    "age", "algorithm", "arn", "at", "banner", "budget", "consent", "cost", "count", "counts", "dir", "directory",
    "domain", "enabled", "endpoint", "env", "estimate", "expiration", "expires", "expiry", "field", "file", "filename",
    "format", "helper", "id", "ids", "in", "index", "kind", "label", "len", "length", "lifetime", "limit", "limits",
    "manager", "method", "mode", "name", "names", "path", "policy", "prompt", "provider", "ref", "remaining",
    "required", "scope", "scopes", "size", "source", "status", "stdin", "strength", "symbol", "timeout", "ttl", "type",
    "uri", "url", "usage", "used", "var", "version",
];

/// A word before `token` that makes it a unit of text, or MCP's handle for progress.
#[rustfmt::skip]
const UNITS: &[&str] = &[
    "bos", "budget", "cached", "completion", "eos", "input", "max", "min", "num", "output", "pad", "progress", "prompt",
    "reasoning", "special", "stop", "total",
];

/// A last part that makes a dotted name a source file or a host: `token.rs`, `secrets.example.test`.
#[rustfmt::skip]
const PLACES: &[&str] = &[
    "c", "cc", "com", "cpp", "cs", "css", "go", "h", "html", "io", "java", "js", "jsx", "kt", "md", "net", "org", "php",
    "py", "rb", "rs", "sh", "swift", "test", "ts", "tsx",
];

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
        let stem = STEMS.iter().find(|stem| stem.as_bytes().ends_with(last) && singular.ends_with(stem.as_bytes()))?;
        Some((stem, singular.len() < letters.len()))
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

    fn judge(&self, name: &str, is_key: bool) -> Secrecy {
        let last_part = &name[name.bytes().rposition(|byte| byte == b'.').map_or(0, |dot| dot + 1)..];
        let is_listed = |name: &str| self.listed.iter().any(|listed| folded(name).eq(listed.chars()));
        if is_listed(name) || (last_part.len() < name.len() && is_listed(last_part)) {
            return Secrecy::Listed;
        }
        let words = Words::of(name);
        let Some(last) = words.ends.len().checked_sub(1) else { return Secrecy::Public };
        let Some((at, (stem, plural))) = (0..=last).rev().find_map(|at| Some((at, words.stem(at)?))) else {
            let is_variable = name.ends_with("_KEY") && last > 0 && !words.is_one_of(last - 1, OPEN_KEYS);
            return if is_variable || words.is_one_of(last, SHORT_STEMS) {
                Secrecy::Ambiguous
            } else {
                Secrecy::Public
            };
        };
        // `token.rs` and `secrets.example.test` are places, where `db.password` is a setting.
        let is_place = last_part.len() < name.len()
            && last - at >= Words::of(last_part).ends.len().max(1)
            && (!is_key || PLACES.contains(&last_part));
        // Vault's secret id and AWS's access key id are halves of a credential.
        let is_half = matches!(stem, "secret" | "accesskey") && words.is_one_of(last, &["id"]);
        let is_fact = at < last && words.is_one_of(last, FACTS) && !is_half;
        let is_unit = stem == "token" && at > 0 && words.is_one_of(at - 1, UNITS);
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

/// Whether `key` holds the name in a `{"name": …, "value": …}` pair.
pub(super) fn holds_a_name(key: &str) -> bool {
    ["name", "key", "header", "field", "variable", "ParameterKey"].iter().any(|known| known.eq_ignore_ascii_case(key))
}

/// Whether `key` holds the value in such a pair.
pub(super) fn holds_a_value(key: &str) -> bool {
    ["value", "values", "val", "ParameterValue"].iter().any(|known| known.eq_ignore_ascii_case(key))
}

/// Whether a word reads as generated rather than written: a long run, or letters mixed with digits.
pub(super) fn looks_generated(word: &str) -> bool {
    word.split(['-', '_', '.', '/', ' ']).any(|run| {
        let has = |test: fn(&u8) -> bool| run.as_bytes().iter().any(test);
        run.len() >= 21
            || (run.len() >= 16 && has(u8::is_ascii_uppercase))
            || (run.len() >= 7 && has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic))
    })
}

/// Whether a word is surely not written: stricter than [`looks_generated`], which `python3` and `backup2024` pass.
pub(super) fn is_opaque(word: &str) -> bool {
    word.as_bytes().split(|byte| !byte.is_ascii_alphanumeric()).any(|run| {
        let changes = run.windows(2).filter(|pair| {
            pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
        });
        let (changes, has_digit) = (changes.count(), run.iter().any(u8::is_ascii_digit));
        (has_digit && (run.len() >= 16 || (run.len() >= 8 && changes >= 4)))
            || (run.len() >= 12 && changes * 4 >= run.len())
    })
}

/// Whether `key`, inside an object with a doubtful name, says whose or what kind of secret it is.
pub(super) fn is_fact(key: &str) -> bool {
    let words = Words::of(key);
    let last = words.ends.len().checked_sub(1);
    last.is_some_and(|last| words.is_one_of(last, FACTS) || words.is_one_of(last, &["user", "username", "model"]))
}

/// Whether the whole of `value`, under a doubtful name, is a count, a date, a path, a variable or a setting.
pub(super) fn is_plain(value: &str, secrecy: Secrecy) -> bool {
    let made_of = |text: &str, others: &[u8]| text.bytes().all(|byte| byte.is_ascii_digit() || others.contains(&byte));
    let is_date =
        matches!(value.as_bytes(), [b'1' | b'2', _, _, _, b'-', _, _, b'-', ..]) && made_of(value, b"-:.+ TZ");
    let number = value.trim_end_matches(|c: char| c.is_ascii_lowercase() || c == ' ');
    let units = ["", "k", "ms", "s", "m", "h", "d", "seconds", "minutes", "hours", "days", "tokens"];
    let is_count = number.starts_with(|c: char| c.is_ascii_digit())
        && number.len() <= if secrecy == Secrecy::Counted { 13 } else { 5 }
        && made_of(number, b".,_/%")
        && units.contains(&value[number.len()..].trim_start());
    let is_path = value.strip_prefix(['/', '~']).is_some_and(|path| path.contains('/') || !is_opaque(path));
    let is_variable = value.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    is_count
        || (is_variable && secrecy == Secrecy::Variable)
        || is_date
        || is_path
        || value.get(1..3) == Some(":\\")
        || ["true", "false", "none", "null", "required", "oauth", "oauth2"].contains(&value.trim_end_matches('.'))
}
