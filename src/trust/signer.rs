//! Private keys: where they may come from, and the one routine that signs with them.

use std::io::{IsTerminal as _, Read as _, Write as _};
use std::path::{Path, PathBuf};

use ed25519_dalek::{Signer as _, SigningKey};
use ssh_key::private::Ed25519Keypair;
use ssh_key::{LineEnding, PrivateKey};

use crate::input;
use crate::problem::{Problem, Result};
use crate::text::inert;

use super::{PayloadType, PublicKey, agent, random_bytes};

/// Where a signing key is. Never the key itself: arguments and the environment are visible to other processes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KeySource {
    Stdin,
    /// A private key, or a public one whose private half is in ssh-agent or beside it.
    File(PathBuf),
    Agent(PublicKey),
}

impl KeySource {
    /// Reads the value of `--key`, `trustline.key` or `user.signingkey`.
    pub fn parse(text: &str) -> Result<Self> {
        if text.contains("PRIVATE KEY") || text.contains('\n') {
            let problem = Problem::new("a private key cannot be given as an argument or a setting");
            return Err(problem.remedy("name its file, or pipe it to `--key -`").into());
        }
        let literal =
            text.strip_prefix("key::").or(Some(text).filter(|text| looks_public(text) && text.contains(" AAAA")));
        Ok(match (literal, text.strip_prefix("~/").zip(std::env::home_dir())) {
            (Some(key), _) => Self::Agent(key.parse()?),
            (None, Some((rest, home))) => Self::File(home.join(rest)),
            (None, None) if text == "-" => Self::Stdin,
            (None, None) => Self::File(text.into()),
        })
    }
}

/// A key that can sign.
pub struct Signer {
    public: PublicKey,
    /// None when ssh-agent holds it.
    private: Option<SigningKey>,
}

impl Signer {
    /// Opens a key, asking on the terminal for a passphrase if it needs one. No key may be inside `work_tree`.
    pub fn open(source: &KeySource, work_tree: Option<&Path>) -> Result<Self> {
        let path = match source {
            KeySource::File(path) => path,
            KeySource::Agent(public) => return Self::in_agent(*public),
            KeySource::Stdin => {
                let mut bytes = Vec::new();
                let read = std::io::stdin().take(1 << 20).read_to_end(&mut bytes);
                read.map_err(|cause| Problem::new(format!("cannot read the key from stdin: {cause}")))?;
                return Self::from_private("stdin", &input::decode("stdin", &bytes)?);
            }
        };
        let (name, bytes) = (path.display().to_string(), input::read_file(path)?);
        let text = input::decode(&name, &bytes)?;
        if !text.contains("PRIVATE KEY") {
            let public = text.parse::<PublicKey>().map_err(|problem| match looks_public(&text) {
                true => problem.in_file(&name),
                false => not_a_key(&name),
            })?;
            let beside = path.with_extension("");
            if beside == *path || !beside.is_file() || agent::holds(&public) {
                return Self::in_agent(public);
            }
            return Self::open(&KeySource::File(beside), work_tree);
        }
        refuse_inside(path, work_tree)?;
        #[cfg(unix)]
        if path.metadata().is_ok_and(|metadata| std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 != 0) {
            let problem = Problem::new("other users can read or change this private key").in_file(&name);
            return Err(problem.remedy(format!("run `chmod 600 {name}`")).into());
        }
        Self::from_private(&name, &text)
    }

    /// Makes a key and writes it to `path`, and its public half to `path` with `.pub` added. Replaces no file.
    pub fn generate(path: &Path, work_tree: Option<&Path>) -> Result<Self> {
        refuse_inside(path, work_tree)?;
        let mut public_path = path.as_os_str().to_owned();
        public_path.push(".pub");
        let paths = [path, Path::new(&public_path)];
        if let Some(taken) = paths.iter().find(|path| path.symlink_metadata().is_ok()) {
            return Err(Problem::new(format!("`{}` exists", taken.display())).remedy("choose another name").into());
        }
        let seed = random_bytes()?;
        let signer = Self::from_seed(&seed);
        let private = PrivateKey::from(Ed25519Keypair::from_seed(&seed)).to_openssh(LineEnding::LF);
        let private = private.map_err(|cause| Problem::new(format!("cannot encode the key: {cause}")))?;
        for (path, content) in paths.into_iter().zip([private.as_str(), &format!("{}\n", signer.public)]) {
            create_private(path, content).map_err(|cause| Problem::io("write", path, &cause))?;
        }
        Ok(signer)
    }

    /// The key that a 32-byte seed stands for.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        let private = SigningKey::from_bytes(seed);
        Self { public: PublicKey::plain(private.verifying_key().to_bytes()), private: Some(private) }
    }

    pub fn public_key(&self) -> PublicKey {
        self.public
    }

    /// Whether signing waits until someone touches a FIDO token.
    pub fn needs_touch(&self) -> bool {
        self.public.is_on_token()
    }

    /// Every signature that this tool makes is made here, over the DSSE encoding of a typed payload.
    pub(super) fn sign(&self, kind: PayloadType, payload: &[u8]) -> Result<Vec<u8>> {
        let message = kind.message(payload);
        if let Some(private) = &self.private {
            return Ok(private.sign(&message).to_bytes().to_vec());
        }
        let failed = |cause: String| {
            Problem::new(format!("ssh-agent did not sign: {cause}"))
                .remedy("check `ssh-add -l`, or name the key's file")
        };
        let signature = agent::sign(&self.public, &message).map_err(|cause| failed(cause.to_string()))?;
        let valid = Some(signature).filter(|signature| self.public.signed(&message, signature));
        let untouched = || {
            Problem::new("the token's signature is not valid, or does not say that someone touched the token")
                .remedy("use a key that was made without `-O no-touch-required`")
        };
        let invalid = || if self.needs_touch() { untouched() } else { failed("its signature is not valid".to_owned()) };
        Ok(valid.ok_or_else(invalid)?)
    }

    fn in_agent(public: PublicKey) -> Result<Self> {
        if agent::holds(&public) {
            return Ok(Self { public, private: None });
        }
        let problem = Problem::new(format!("ssh-agent does not hold the key {}", public.fingerprint()));
        let remedy = match public.is_on_token() {
            true => "a FIDO key signs only through ssh-agent: add it with `ssh-add`",
            false => "add it with `ssh-add`, or name the private key's file with `--key`",
        };
        Err(problem.remedy(remedy).into())
    }

    fn from_private(name: &str, text: &str) -> Result<Self> {
        let mut key = PrivateKey::from_openssh(text.trim()).map_err(|_| not_a_key(name))?;
        let public = PublicKey::from_openssh(key.public_key()).map_err(|problem| problem.in_file(name))?;
        if public.is_on_token() {
            return Self::in_agent(public);
        }
        if key.is_encrypted() {
            if agent::holds(&public) {
                return Ok(Self { public, private: None });
            }
            let locked =
                |message| Problem::new(message).in_file(name).remedy("try again, or add the key with `ssh-add`");
            let prompt = format!("Passphrase for {}: ", inert(name));
            let passphrase = std::io::stderr().is_terminal().then(|| rpassword::prompt_password(prompt).ok()).flatten();
            let passphrase =
                passphrase.ok_or_else(|| locked("the key needs a passphrase, and there is no terminal"))?;
            key = key.decrypt(passphrase).map_err(|_| locked("the passphrase is wrong"))?;
        }
        Ok(Self::from_seed(&key.key_data().ed25519().ok_or_else(|| not_a_key(name))?.private.to_bytes()))
    }
}

fn looks_public(text: &str) -> bool {
    text.starts_with("ssh-") || text.starts_with("sk-")
}

fn not_a_key(name: &str) -> Problem {
    Problem::new("this is not an OpenSSH Ed25519 key")
        .in_file(name)
        .remedy("make one with `git trustline key generate FILE`")
}

/// An agent that works in the tree could read the key, and `git add -A` would publish it.
fn refuse_inside(path: &Path, work_tree: Option<&Path>) -> Result<()> {
    let Some(work_tree) = work_tree.and_then(|top| top.canonicalize().ok()) else { return Ok(()) };
    let absolute = std::path::absolute(path).map_err(|cause| Problem::io("find", path, &cause))?;
    if absolute.ancestors().find_map(|path| path.canonicalize().ok()).is_some_and(|real| real.starts_with(work_tree)) {
        let problem = Problem::new("a private key cannot be kept inside the working tree");
        return Err(problem
            .in_file(path.display().to_string())
            .remedy("keep it elsewhere, such as in `~/.ssh`")
            .into());
    }
    Ok(())
}

/// A temporary file is private from its first byte, and appears under its name whole or not at all.
fn create_private(path: &Path, content: &str) -> std::io::Result<()> {
    let path = std::path::absolute(path)?;
    let directory = path.parent().unwrap_or(&path);
    std::fs::create_dir_all(directory)?;
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(content.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist_noclobber(&path).map(drop).map_err(|failure| failure.error)
}
