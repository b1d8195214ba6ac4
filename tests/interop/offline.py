"""What the checks against vendors' programs share: no network, an empty home, and scratch repositories."""

import json
import os
import socket
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

SEED = int(os.environ.get("SEED", "1"))
# Multiplies the number of generated cases.
SCALE = int(os.environ.get("SCALE", "1"))


def leave_the_network() -> None:
    """Starts this script again in a network namespace that has only loopback."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        again = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable, *sys.argv]
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", *again])


def environment(home: Path) -> dict[str, str]:
    home.mkdir(parents=True, exist_ok=True)
    return {"HOME": str(home), "PATH": os.environ["PATH"]}


def repository(top: Path, files: Mapping[str, str]) -> Path:
    """A new repository with these files, staged."""
    for path, text in files.items():
        (top / path).parent.mkdir(parents=True, exist_ok=True)
        (top / path).write_bytes(text.encode())
    (top / "pkg").mkdir(parents=True, exist_ok=True)
    subprocess.run("git init -q && git -c core.autocrlf=false add -A", shell=True, cwd=top, check=True)
    return top


def explain(binary: str, top: Path, options: list[str], tool: str, arguments: Mapping[str, Any]) -> tuple[str, str]:
    """Our decision on a call, and any warnings."""
    command = [binary, "explain", "--format", "json", *options, tool, json.dumps(arguments)]
    run = subprocess.run(command, cwd=top, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return str(json.loads(run.stdout)["effect"]), run.stderr
