//! Public keys, written as OpenSSH writes them.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use ed25519_dalek::{Signature, VerifyingKey};
use serde::{Serialize, Serializer};
use sha2::{Digest as _, Sha256};
use ssh_key::public::{Ed25519PublicKey, SkEd25519};

use crate::problem::Problem;

/// The flag by which a FIDO token says that someone touched it.
const USER_PRESENT: u8 = 1;

/// An Ed25519 public key, plain or on a FIDO token. Its name and comment are no part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PublicKey {
    point: [u8; 32],
    /// For a key on a token: the name that it was made under, which its signatures cover. Usually `ssh:`.
    application: Option<Application>,
}

/// A short text, held in place so that keys can be copied freely.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Application {
    length: u8,
    bytes: [u8; 64],
}

impl Application {
    fn new(text: &str) -> Option<Self> {
        let mut bytes = [0; 64];
        bytes.get_mut(..text.len())?.copy_from_slice(text.as_bytes());
        Some(Self { length: text.len().try_into().ok()?, bytes })
    }

    fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }
}

impl PublicKey {
    pub(super) fn plain(point: [u8; 32]) -> Self {
        Self { point, application: None }
    }

    /// `SHA256:…`, as `ssh-keygen -l` shows it.
    pub fn fingerprint(&self) -> String {
        self.openssh().fingerprint(ssh_key::HashAlg::Sha256).to_string()
    }

    /// The same for all public keys that one private key can sign for.
    pub fn holder(&self) -> [u8; 32] {
        self.point
    }

    pub(super) fn is_on_token(&self) -> bool {
        self.application.is_some()
    }

    pub(super) fn openssh(&self) -> ssh_key::PublicKey {
        let key = Ed25519PublicKey(self.point);
        match &self.application {
            Some(application) => SkEd25519::new(key, String::from_utf8_lossy(application.as_bytes())).into(),
            None => key.into(),
        }
    }

    pub(super) fn from_openssh(key: &ssh_key::PublicKey) -> Result<Self, Problem> {
        let refuse = |message: String| {
            Problem::new(message)
                .remedy("make an Ed25519 key with `git trustline key generate FILE` or `ssh-keygen -t ed25519-sk`")
        };
        let too_long = || refuse("the key's application name is longer than 64 bytes".to_owned());
        let read = match (key.key_data().ed25519(), key.key_data().sk_ed25519()) {
            (Some(plain), _) => Self::plain(plain.0),
            (None, Some(token)) => Self {
                point: token.public_key().0,
                application: Some(Application::new(token.application()).ok_or_else(too_long)?),
            },
            (None, None) => return Err(refuse(format!("`{}` keys are not supported", key.algorithm()))),
        };
        let usable = VerifyingKey::from_bytes(&read.point).is_ok_and(|key| !key.is_weak());
        usable.then_some(read).ok_or_else(|| refuse("this is not a usable Ed25519 key".to_owned()))
    }

    /// A token's signature is followed by its flags and its counter, and counts only if someone touched the token.
    pub(super) fn signed(&self, message: &[u8], signature: &[u8]) -> bool {
        let Some((signature, rest)) = signature.split_first_chunk() else { return false };
        let covered = match (&self.application, rest) {
            (None, []) => Cow::Borrowed(message),
            (Some(application), [flags, _, _, _, _]) if flags & USER_PRESENT != 0 => {
                Cow::Owned([&Sha256::digest(application.as_bytes())[..], rest, &Sha256::digest(message)[..]].concat())
            }
            _ => return false,
        };
        VerifyingKey::from_bytes(&self.point)
            .is_ok_and(|key| key.verify_strict(&covered, &Signature::from_bytes(signature)).is_ok())
    }
}

/// Never repeats the text in its error: a private key gets pasted here by mistake.
impl FromStr for PublicKey {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let key = ssh_key::PublicKey::from_openssh(text.trim()).ok().filter(|_| text.trim().lines().count() == 1);
        Self::from_openssh(&key.ok_or_else(|| {
            Problem::new("this is not one OpenSSH Ed25519 public key")
                .remedy("use the line in the key's `.pub` file, which starts with `ssh-ed25519` or `sk-ssh-ed25519`")
        })?)
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.openssh().to_openssh().map_err(|_| fmt::Error)?.trim_end())
    }
}

impl Serialize for PublicKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_does_not_make_another_key() {
        let key = crate::trust::Signer::from_seed(&[1; 32]).public_key();
        assert_eq!(format!("{key} laptop\r\n").parse(), Ok(key));
    }

    #[test]
    fn a_key_for_which_anyone_can_sign_is_refused() {
        let identity = PublicKey::plain(std::array::from_fn(|at| u8::from(at == 0)));
        assert!(identity.to_string().parse::<PublicKey>().unwrap_err().message.contains("not a usable"));
    }
}
