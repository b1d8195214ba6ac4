#!/usr/bin/env python3
"""Check the simulator against material that is not part of the project: simulator.py BINARY SHARED_DIR"""
import hashlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

STARTER = Path(__file__).resolve().parents[2] / "fixtures/starter.toml"


def run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, (command, done.stdout, done.stderr)
    return done.stdout


def load(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def decision_cases(binary: Path, shared: Path, _: Path) -> str:
    said = run(sys.executable, shared / "cases/run", binary).strip()
    assert said == "70 passed, 0 failed", said
    return said


def rfc8785(binary: Path, shared: Path, scratch: Path) -> str:
    """A bundle that holds each input as it is verifies only if we make exactly the expected text of it."""
    inputs = sorted((shared / "vectors/rfc8785/input").iterdir())
    assert inputs
    digest = sha256("trustline.policy-digest/v1\n{}")
    previous = sha256(f"trustline.audit-genesis/v1\n{digest}")
    before = f'"decision":null,"index":0,"policyDigest":"{digest}","previousHash":"{previous}","request":'
    after = ',"response":null,"version":"trustline.audit/v1"'
    for source in inputs:
        given, expected = (path.read_text(encoding="utf-8") for path in (source, source.parents[1] / "output" / source.name))
        entry_hash = sha256(f"{previous}\n{{{before}{expected}{after}}}")
        entry = f'{{"hash":"{entry_hash}",{before}{given}{after}}}'
        bundle = f'{{"version":"trustline.audit-bundle/v1","policy":{{}},"policyDigest":"{digest}","entries":[{entry}]}}'
        (scratch / "bundle.json").write_text(bundle, encoding="utf-8")
        run(binary, "verify", "--bundle", scratch / "bundle.json")
    return f"{len(inputs)} vectors"


def trustline_v1(binary: Path, shared: Path, scratch: Path) -> str:
    vector = shared / "vectors/trustline-v1"
    run(binary, "verify", "--bundle", vector / "audit.json")
    run(binary, "simulate", vector / "policy.json", vector / "transcript.txt", "--out", scratch)
    assert load(scratch / "audit.json") == load(vector / "audit.json")
    return "the same bundle, hashes included"


def mcp_sessions(binary: Path, shared: Path, scratch: Path) -> str:
    handshake = ["passthrough"] * 3
    reads = ["allow", "allow", "deny", "deny", "deny"]
    for session, server, effects in [("filesystem", "fs", reads), ("filesystem", "filesystem", reads), ("git", "git", ["allow"])]:
        transcript = shared / f"real/mcp-sessions/{session}.requests.jsonl"
        run(binary, "simulate", STARTER, transcript, "--server", server, "--out", scratch)
        got = [row["effect"] for row in load(scratch / "report.json")["decisions"]]
        assert got == handshake + effects, (session, got)
    return "the README is allowed, and all three reads of .env are denied"


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    for check in (decision_cases, rfc8785, trustline_v1, mcp_sessions):
        with tempfile.TemporaryDirectory() as scratch:
            print(f"{check.__name__}: {check(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), Path(scratch))}")


if __name__ == "__main__":
    main()
