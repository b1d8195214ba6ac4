"""Keys, attestations and hooks against the tools that they must work with.

Usage: python3 trust.py BINARY
Needs openssl, jq, OpenSSH, git-lfs and npm, and from PyPI securesystemslib[crypto], pre-commit and lefthook.
"""

import base64
import hashlib
import json
import os
import pty
import re
import shlex
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import SSlibKey

PROJECT = Path(__file__).resolve().parents[2]
POLICY = ".trustline/policies/agent.toml"


class Sandbox:
    """A clone of an empty remote, with a home directory of its own."""

    def __init__(self, top: Path, binary: Path) -> None:
        self.top, self.work = top, top / "work"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "SSH_", "XDG_"))}
        search = [str(binary.parent), str(Path(sys.executable).parent), os.environ["PATH"]]
        self.env |= {"HOME": str(top), "GIT_CONFIG_NOSYSTEM": "1", "PATH": os.pathsep.join(search)}
        (top / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n")
        self.work.mkdir()
        self.sh("git init -q --bare ../origin && git init -q && git remote add origin ../origin")

    def sh(self, script: str, status: int = 0) -> str:
        run = subprocess.run(
            ["sh", "-ec", script], cwd=self.work, env=self.env, stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False,
        )
        assert run.returncode == status, f"{script}\nexited {run.returncode}:\n{run.stdout}"
        return run.stdout

    def on_terminal(self, command: str, answers: dict[str, str]) -> tuple[int, str]:
        """Runs a command as a person would, typing each answer once its prompt shows."""
        child, terminal = pty.fork()
        if child == 0:
            os.chdir(self.work)
            os.execvpe("git", shlex.split(command), self.env)
        shown = ""
        try:
            while chunk := os.read(terminal, 4096):
                shown += chunk.decode(errors="replace")
                for prompt in [prompt for prompt in answers if prompt in shown]:
                    time.sleep(0.2)  # A passphrase prompt is printed before echo is turned off.
                    os.write(terminal, answers.pop(prompt).encode() + b"\n")
        except OSError:
            pass  # Linux reports the end of a terminal as an error.
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), shown

    def protect(self) -> None:
        self.sh("git trustline key generate ../key && git trustline init --key ../key")
        self.sh("git add -A && git commit -qm protect && git push -qu origin main")

    def widen(self) -> None:
        with (self.work / POLICY).open("a") as policy:
            policy.write('\n[[rule]]\nid = "more"\neffect = "allow"\ntools = ["notes.read"]\n')

    def gates(self) -> None:
        """A widening is blocked on main, and passes once approved."""
        self.widen()
        assert "is blocked" in self.sh("git commit -qam widen && git push origin main", 1)
        self.sh("git trustline approve --yes --key ../key && git commit -qam approve && git push origin main")


def documented(page: str, opening: str) -> str:
    """The code block of a docs page that starts with these words."""
    blocks = re.findall(r"```\w+\n(.*?)```", (PROJECT / "docs" / page).read_text(), re.DOTALL)
    [block] = [block for block in blocks if block.startswith(opening)]
    return str(block)


def openssl_verifies_as_documented(box: Sandbox) -> None:
    box.protect()
    box.sh("git trustline attest")
    recipe = documented("stored-formats.md", "git trustline show --out")
    assert "Signature Verified Successfully" in box.sh(recipe)
    check = recipe.strip().splitlines()[-1]
    assert "Failure" in box.sh(f"cd evidence && echo >> message && {check}", 1)


def securesystemslib_verifies(box: Sandbox) -> None:
    box.protect()
    box.sh("git trustline attest && git trustline show --out evidence")
    recipe = documented("stored-formats.md", "import base64, json")
    assert box.sh("git rev-parse HEAD").strip() in box.sh(f"cd evidence && {sys.executable} -c {shlex.quote(recipe)}")

    stored = json.loads((box.work / "evidence/attestation.json").read_text())
    public = base64.b64decode((box.top / "key.pub").read_text().split()[1])[-32:]
    key = SSlibKey(stored["signatures"][0]["keyid"], "ed25519", "ed25519", {"public": public.hex()})
    envelope = Envelope.from_dict(stored)
    envelope.payload += b" "
    try:
        envelope.verify([key], 1)
    except VerificationError:
        return
    raise AssertionError("an edited payload verified")


def openssh_reads_our_keys(box: Sandbox) -> None:
    fingerprint = box.sh("git trustline key generate ../key").split()[-1]
    assert box.sh("ssh-keygen -y -f ../key").split()[:2] == (box.top / "key.pub").read_text().split()
    assert fingerprint in box.sh("ssh-keygen -l -f ../key.pub")
    assert "Ed25519" in box.sh("ssh-keygen -q -t ecdsa -N '' -f ../other && git trustline init --key ../other", 2)


def an_encrypted_key_is_asked_for_on_the_terminal(box: Sandbox) -> None:
    box.sh("ssh-keygen -q -t ed25519 -N '' -f ../key && git trustline init --key ../key")
    box.sh("git add -A && git commit -qm protect && ssh-keygen -q -p -P '' -N 'open sesame' -f ../key")
    box.widen()
    assert "ssh-add" in box.sh("git trustline approve --yes --key ../key", 2)
    for passphrase, answer, status, said in [
        ("wrong", "y", 2, "passphrase is wrong"), ("open sesame", "", 1, "Nothing was signed"), ("open sesame", "y", 0, "Approved"),
    ]:
        found, shown = box.on_terminal("git trustline approve", {"Passphrase": passphrase, "[y/N]": answer})
        assert (found, said in shown, "notes.read" in shown, "sesame" in shown) == (status, True, True, False), shown
    box.sh("git commit -qam approve && git push origin main")


def ssh_agent_signs(box: Sandbox) -> None:
    box.env["SSH_AUTH_SOCK"] = str(box.top / "agent")
    with subprocess.Popen(["ssh-agent", "-D", "-a", box.env["SSH_AUTH_SOCK"]], stdout=subprocess.PIPE) as agent:
        try:
            assert agent.stdout and agent.stdout.readline(), "ssh-agent did not start"
            box.sh("ssh-keygen -q -t ed25519 -N '' -f ../key && ssh-add -q ../key && rm ../key")
            box.sh('git config user.signingkey "key::$(cat ../key.pub)" && git trustline init')
            box.widen()
            box.sh("git trustline approve --yes --key ../key.pub && git add -A && git commit -qm protect")
            box.sh("git trustline attest && git trustline verify")
            assert "ssh-add" in box.sh("ssh-add -q -D && git trustline attest", 2)
        finally:
            agent.terminate()


def ssh_field(data: bytes) -> bytes:
    return len(data).to_bytes(4, "big") + data


class TokenAgent(socketserver.StreamRequestHandler):
    """An ssh-agent that holds one FIDO key, with the token in software."""

    kind, private = b"sk-ssh-ed25519@openssh.com", Ed25519PrivateKey.generate()
    public = ssh_field(kind) + ssh_field(private.public_key().public_bytes_raw()) + ssh_field(b"ssh:")

    def handle(self) -> None:
        while request := self.rfile.read(int.from_bytes(self.rfile.read(4), "big")):
            reply = b"\x05"
            if request[0] == 11:
                reply = b"\x0c\0\0\0\x01" + ssh_field(self.public) + ssh_field(b"")
            elif request[0] == 13:
                message, touched_once = request[9 + len(self.public):-4], b"\x01\0\0\0\x01"
                signature = self.private.sign(hashlib.sha256(b"ssh:").digest() + touched_once + hashlib.sha256(message).digest())
                reply = b"\x0e" + ssh_field(ssh_field(self.kind) + ssh_field(signature) + touched_once)
            self.wfile.write(ssh_field(reply))


def a_token_that_openssh_accepts_approves(box: Sandbox) -> None:
    box.env["SSH_AUTH_SOCK"] = str(box.top / "agent")
    (box.top / "token.pub").write_bytes(TokenAgent.kind + b" " + base64.b64encode(TokenAgent.public) + b"\n")
    with socketserver.ThreadingUnixStreamServer(box.env["SSH_AUTH_SOCK"], TokenAgent) as agent:
        threading.Thread(target=agent.serve_forever, daemon=True).start()
        try:
            box.sh("echo text | ssh-keygen -Y sign -n test -f ../token.pub > ../signature")
            fingerprint = box.sh("echo text | ssh-keygen -Y check-novalidate -n test -s ../signature").split()[-1]
            box.sh("git trustline init --key ../token.pub")
            box.widen()
            box.sh("git trustline approve --yes --key ../token.pub && git add -A && git commit -qm protect")
            assert fingerprint in box.sh("git trustline attest && git trustline verify && git trustline show")
        finally:
            agent.shutdown()


def push_a_large_file(box: Sandbox) -> None:
    box.sh("git lfs track '*.bin' && echo large > a.bin && git add -A && git commit -qm large && git push origin main")
    assert list((box.top / "origin/lfs/objects").glob("*/*/*")), "the large file stayed behind"


def git_lfs_installed_first(box: Sandbox) -> None:
    box.sh("git lfs install")
    box.protect()
    push_a_large_file(box)
    box.gates()


def git_lfs_installed_later(box: Sandbox) -> None:
    box.protect()
    box.sh("git lfs install --skip-repo")
    push_a_large_file(box)
    box.gates()


def husky(box: Sandbox) -> None:
    tools = box.top / "tools"
    subprocess.run(["npm", "install", "--silent", "--no-audit", "--no-fund", "--prefix", str(tools), "husky@9"], check=True)
    box.sh(f"{tools}/node_modules/.bin/husky && echo 'cat >> ../seen' > .husky/pre-push")
    box.protect()
    box.sh(f"{tools}/node_modules/.bin/husky")
    box.gates()
    assert len((box.top / "seen").read_text().splitlines()) == 2, "their hook ran for each push that ours let through"


def pre_commit(box: Sandbox) -> None:
    # The shipped definition, except that it runs the binary under test and builds none.
    definition = (PROJECT / ".pre-commit-hooks.yaml").read_text().replace("language: rust", "language: system")
    (box.work / ".pre-commit-config.yaml").write_text("repos:\n- repo: local\n  hooks:\n" + re.sub("(?m)^", "  ", definition))
    box.sh(f"pre-commit validate-manifest {PROJECT}/.pre-commit-hooks.yaml")
    box.protect()
    box.sh("git trustline hook uninstall && pre-commit install --hook-type pre-push")
    box.gates()


def beside_pre_commit_in_either_order(box: Sandbox) -> None:
    hook = "{id: t, name: t, entry: touch ../ran, language: system, always_run: true, pass_filenames: false}"
    (box.work / ".pre-commit-config.yaml").write_text(f"repos: [{{repo: local, hooks: [{hook}]}}]\n")
    box.sh("pre-commit install --hook-type pre-push")
    box.protect()
    box.sh("rm ../ran && pre-commit install --hook-type pre-push && git trustline hook install")
    box.gates()
    box.sh("rm ../ran")


def lefthook_as_documented(box: Sandbox) -> None:
    (box.work / "lefthook.yml").write_text(documented("hooks.md", "# lefthook.yml"))
    script = box.work / ".lefthook/pre-push/trustline.sh"
    script.parent.mkdir(parents=True)
    script.write_text(documented("hooks.md", "#!/bin/sh\n# .lefthook"))
    script.chmod(0o755)
    box.protect()
    box.sh("git trustline hook uninstall && lefthook install")
    box.gates()
    box.sh("git switch -qc other && git push -qu origin other && git switch -q main")
    box.sh(f"sed -i.old s/notes.read/notes.write/ {POLICY} && rm {POLICY}.old && git commit -qam widen && git switch -q other")
    assert "is blocked" in box.sh("git push origin main", 1)


def lefthook_keeps_the_gate_that_init_installed(box: Sandbox) -> None:
    (box.work / "lefthook.yml").write_text("pre-push:\n  commands:\n    own:\n      run: 'true'\n")
    box.protect()
    box.sh("lefthook install")
    box.gates()


TESTS: list[Callable[[Sandbox], None]] = [
    openssl_verifies_as_documented, securesystemslib_verifies, openssh_reads_our_keys,
    an_encrypted_key_is_asked_for_on_the_terminal, ssh_agent_signs, a_token_that_openssh_accepts_approves,
    git_lfs_installed_first, git_lfs_installed_later, husky,
    pre_commit, beside_pre_commit_in_either_order, lefthook_as_documented, lefthook_keeps_the_gate_that_init_installed,
]

if __name__ == "__main__":
    for test in TESTS:
        with tempfile.TemporaryDirectory() as directory:
            test(Sandbox(Path(directory), Path(sys.argv[1]).resolve()))
        print(f"ok {test.__name__}")
