use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use sha2::{Digest as _, Sha256};

use crate::problem::Problem;

/// A SHA-256 digest, written as 64 lower-case hex digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 32]);

impl Digest {
    /// The digest of `parts`, joined with nothing between them.
    pub fn of(parts: &[&[u8]]) -> Self {
        let mut hasher = Sha256::new();
        for part in parts {
            hasher.update(part);
        }
        hasher.into()
    }

    /// The digest of `tag`, a line feed and the RFC 8785 text of `value`.
    ///
    /// The tag names the kind and version of what is hashed, so that no digest can stand in for another.
    /// For the same reason a number that the RFC would round keeps its digits.
    pub fn tagged(tag: &str, value: &Value) -> Self {
        let mut text = format!("{tag}\n");
        super::write::write_unrounded(&mut text, value);
        Self::of(&[text.as_bytes()])
    }

    /// The 64 hex digits, without allocating.
    pub fn hex(&self) -> [u8; 64] {
        std::array::from_fn(|at| b"0123456789abcdef"[usize::from(self.0[at / 2] >> (4 - at % 2 * 4) & 15)])
    }

    /// The first twelve digits, for people to read. Never compare these.
    pub fn short(&self) -> String {
        self.hex()[..12].iter().copied().map(char::from).collect()
    }
}

impl From<Sha256> for Digest {
    fn from(hasher: Sha256) -> Self {
        Self(hasher.finalize().into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(std::str::from_utf8(&self.hex()).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Accepts only the spelling that `Display` writes, so that no changed byte of a signed text goes unnoticed.
impl FromStr for Digest {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let invalid =
            || Problem::new(format!("`{text}` is not a digest")).remedy("a digest is 64 lower-case hex digits");
        let digit = |byte: u8| match byte {
            b'0'..=b'9' => Ok(byte - b'0'),
            b'a'..=b'f' => Ok(byte - b'a' + 10),
            _ => Err(invalid()),
        };
        let digits: &[u8; 64] = text.as_bytes().try_into().map_err(|_| invalid())?;
        let mut bytes = [0; 32];
        for (byte, pair) in bytes.iter_mut().zip(digits.chunks_exact(2)) {
            *byte = digit(pair[0])? << 4 | digit(pair[1])?;
        }
        Ok(Self(bytes))
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(|problem: Problem| serde::de::Error::custom(problem.message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_that_round_alike_have_their_own_digests() {
        let digest = |text: &str| Digest::tagged("t", &crate::canonical::parse(text.as_bytes()).unwrap());
        assert_ne!(digest("9007199254740992"), digest("9007199254740993"));
        assert_eq!(digest("22"), digest("2.2e1"));
    }

    #[test]
    fn digests_are_sha256_in_lower_case_hex() {
        let hex = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
        assert_eq!(Digest::of(&[b"a", b"bc"]).to_string(), hex);
        assert_eq!(hex.parse(), Ok(Digest::of(&[b"abc"])));
        assert!(hex.to_uppercase().parse::<Digest>().is_err());
        assert!(hex[1..].parse::<Digest>().is_err());
    }
}
