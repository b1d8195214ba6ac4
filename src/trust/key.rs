//! Public keys, written as OpenSSH writes them.

use std::fmt;
use std::str::FromStr;

use ed25519_dalek::{Signature, VerifyingKey};
use serde::{Serialize, Serializer};
use ssh_key::public::Ed25519PublicKey;

use crate::problem::Problem;

/// An Ed25519 public key. Two are equal when their bytes are, whatever their names or comments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PublicKey(pub(super) [u8; 32]);

impl PublicKey {
    /// `SHA256:…`, as `ssh-keygen -l` shows it.
    pub fn fingerprint(&self) -> String {
        self.openssh().fingerprint(ssh_key::HashAlg::Sha256).to_string()
    }

    pub(super) fn openssh(&self) -> ssh_key::PublicKey {
        Ed25519PublicKey(self.0).into()
    }

    pub(super) fn from_openssh(key: &ssh_key::PublicKey) -> Result<Self, Problem> {
        let remedy = "make an Ed25519 key with `git trustline key generate FILE`";
        let other_kind = || Problem::new(format!("`{}` keys are not supported", key.algorithm())).remedy(remedy);
        let bytes = key.key_data().ed25519().ok_or_else(other_kind)?.0;
        if VerifyingKey::from_bytes(&bytes).is_ok_and(|key| !key.is_weak()) {
            return Ok(Self(bytes));
        }
        Err(Problem::new("this is not a usable Ed25519 key").remedy(remedy))
    }

    pub(super) fn signed(&self, message: &[u8], signature: &[u8; 64]) -> bool {
        VerifyingKey::from_bytes(&self.0)
            .is_ok_and(|key| key.verify_strict(message, &Signature::from_bytes(signature)).is_ok())
    }
}

/// Never repeats the text in its error: a private key gets pasted here by mistake.
impl FromStr for PublicKey {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let key = ssh_key::PublicKey::from_openssh(text.trim()).ok().filter(|_| text.trim().lines().count() == 1);
        Self::from_openssh(&key.ok_or_else(|| {
            Problem::new("this is not one OpenSSH Ed25519 public key")
                .remedy("use the line in the key's `.pub` file, which starts with `ssh-ed25519`")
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
        let identity = PublicKey(std::array::from_fn(|at| u8::from(at == 0)));
        assert!(identity.to_string().parse::<PublicKey>().unwrap_err().message.contains("not a usable"));
    }
}
