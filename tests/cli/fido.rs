//! Keys on a FIDO token, which sign through ssh-agent. The agent here is the test's own, with a token in software.

use std::io::{Read as _, Write as _};
use std::os::unix::net::{UnixListener, UnixStream};

use base64::Engine as _;
use ed25519_dalek::{Signer as _, SigningKey};
use sha2::{Digest as _, Sha256};

use crate::support::{BINARY, Dir, Run};
use crate::team::ALLOWLIST;

const KIND: &[u8] = b"sk-ssh-ed25519@openssh.com";
const APPLICATION: &[u8] = b"ssh:trustline";
const TOUCHED: u8 = 1;

fn field(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

fn private_key() -> SigningKey {
    SigningKey::from_bytes(&[9; 32])
}

fn public_key() -> Vec<u8> {
    [field(KIND), field(private_key().verifying_key().as_bytes()), field(APPLICATION)].concat()
}

/// The signature, and the flags and counter that follow it.
fn token_signs(message: &[u8], flags: u8) -> ([u8; 64], [u8; 5]) {
    let trailer = [flags, 0, 0, 0, 7];
    let covered = [&Sha256::digest(APPLICATION)[..], &trailer, &Sha256::digest(message)[..]].concat();
    (private_key().sign(&covered).to_bytes(), trailer)
}

fn answer(mut client: UnixStream, flags: u8) -> std::io::Result<()> {
    let mut length = [0; 4];
    client.read_exact(&mut length)?;
    let mut request = vec![0; u32::from_be_bytes(length) as usize];
    client.read_exact(&mut request)?;
    let reply = if request == [11] {
        [vec![12, 0, 0, 0, 1], field(&public_key()), field(b"")].concat()
    } else {
        let (signature, trailer) = token_signs(&request[1 + 4 + public_key().len() + 4..request.len() - 4], flags);
        [vec![14], field(&[field(KIND), field(&signature), trailer.into()].concat())].concat()
    };
    client.write_all(&field(&reply))
}

impl Dir {
    fn with_token(&self, flags: u8, arguments: &str) -> Run {
        let socket = self.beside("agent").path.join("socket");
        let _ = std::fs::remove_file(&socket);
        let listener = UnixListener::bind(&socket).unwrap();
        std::thread::spawn(move || listener.incoming().flatten().for_each(|client| drop(answer(client, flags))));
        let arguments = arguments.split(' ').chain(["--key", "../token.pub"]);
        Run::of(self.command(BINARY).env("SSH_AUTH_SOCK", socket).args(arguments), b"")
    }
}

#[test]
fn a_token_approves_and_attests_only_when_it_was_touched() {
    let (dir, base64) = (Dir::team(), base64::engine::general_purpose::STANDARD);
    dir.write("../token.pub", format!("sk-ssh-ed25519@openssh.com {} token\n", base64.encode(public_key())));
    dir.sh("git trustline key add dana ../token.pub --role reviewer,attester").ok();
    dir.approved();
    dir.allow("a b c d").sh("git push && git trustline approve --yes --key ../token.pub").exits(2).says("ssh-add");
    dir.with_token(0, "approve --yes").exits(2).says("touched");
    let signed = dir.with_token(TOUCHED, "approve --yes --format json").ok().says("Touch your security key").json();
    dir.commit("approve");
    dir.with_token(TOUCHED, "attest").ok();
    dir.sh("git trustline verify").ok().says("attested by dana").says("approved by dana");

    // A program that talks to the token itself can get a valid signature with no touch.
    let path = signed["approval"]["files"].as_array().unwrap().iter().flat_map(|path| path.as_str());
    let path = path.filter(|path| path.starts_with(ALLOWLIST)).find(|path| path.ends_with(".sig")).unwrap();
    let file: toml::Table = dir.read(path).parse().unwrap();
    let payload = format!(r#"{{"approval":{},"reason":"","time":{}}}"#, file["approval"], file["time"]);
    let message = format!("DSSEv1 42 application/vnd.trustline.approval.v2+json {} {payload}", payload.len());
    let [touched, untouched] = [TOUCHED, 0].map(|flags| token_signs(message.as_bytes(), flags));
    let [touched, untouched] =
        [touched, untouched].map(|(signature, rest)| base64.encode([&signature[..], &rest].concat()));
    dir.edit(path, &touched, &untouched).sh("git commit -a --amend --no-edit").ok();
    dir.blocked("unsigned");
}
