"""Runs `status` on each public repository's files, replays its witnesses, and counts what the catalogue lacks.

Usage: python3 status.py BINARY SHARED_DIR [KEEP_DIR]

With KEEP_DIR the repositories are left there, to be looked at.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

Json = dict[str, Any]

MOST_LINES = 60
MOST_UNKNOWN = 0.1
GIT = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "core.excludesFile=/dev/null"]


def run(directory: Path, *command: str) -> str:
    done = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    assert done.returncode == 0, f"{directory}: {command}: {done.stderr}"
    return done.stdout


def commit(directory: Path, path: str, content: bytes) -> None:
    if not (directory / ".git").exists():
        directory.mkdir(parents=True, exist_ok=True)
        run(directory, *GIT, "init", "--quiet")
    (directory / path).parent.mkdir(parents=True, exist_ok=True)
    (directory / path).write_bytes(content)
    run(directory, *GIT, "add", "--all")
    run(directory, *GIT, "commit", "--quiet", "--allow-empty", "--message", f"Change {path}")


def make_repositories(real: Path, top: Path) -> list[Path]:
    """One for each source, with a commit for each revision."""
    files: dict[Path, list[tuple[str, Path]]] = defaultdict(list)
    for folder in (real, real / "more"):
        with (folder / "SOURCES.tsv").open() as sources:
            for row in csv.DictReader(sources, delimiter="\t"):
                if not row["file"].startswith("mcp-sessions"):
                    files[top / row["repo"].replace("/", "+")].append((row["path"], folder / row["file"]))
    for directory, revisions in files.items():
        for path, file in revisions:
            commit(directory, path, file.read_bytes())
    return list(files)


def status(binary: str, directory: Path) -> Json:
    report: Json = json.loads(run(directory, binary, "status", "--format", "json"))
    return report


def ways(agent: Json) -> list[Json]:
    return [way for answer in agent["capabilities"] for way in [answer, *answer.get("others", [])]]


def replay(binary: str, directory: Path) -> int:
    """Returns how many distinct witnesses there are. Each must get its decision from `explain`."""
    lines = len(run(directory, binary, "status").splitlines())
    assert lines <= MOST_LINES, f"{directory}: {lines} lines"
    calls: set[tuple[str, ...]] = set()
    for agent in status(binary, directory)["agents"]:
        options = [f"--agent={agent['agent']}", f"--in={agent['project'] or '.'}"]
        options += [f"--{kind}={name}" for kind, name in (agent["context"] or {}).items()]
        for way in filter(lambda way: way["witness"], ways(agent)):
            witness = way["witness"]
            calls.add((way["decision"], *options, "--", witness["tool"], json.dumps(witness["arguments"])))
    for decision, *arguments in calls:
        effect = json.loads(run(directory, binary, "explain", "--format=json", *arguments))["effect"]
        assert effect == decision, f"{directory}: {arguments} is {effect}, not {decision}"
    return len(calls)


def unknown_allows(binary: str, real: Path, directory: Path) -> tuple[list[str], int]:
    """The distinct Bash allows of every revision that are unknown, and how many there are, without own scripts."""
    allows: set[str] = set()
    for file in real.glob("claude*/*/*.json"):
        try:
            written = json.loads(file.read_bytes()).get("permissions", {}).get("allow", [])
        except ValueError:
            continue
        allows.update(rule for rule in written if rule.startswith("Bash("))
    commit(directory, ".claude/settings.json", json.dumps({"permissions": {"allow": sorted(allows)}}).encode())
    doubted = [way for way in ways(status(binary, directory)["agents"][0]) if way["decision"] == "unknown"]
    unknown = {way["rule"] for way in doubted if way["route"] == "uncatalogued"}
    own = {way["rule"] for way in doubted if way["route"] == "own-script"} - unknown
    return sorted(unknown), len(allows - own)


def main() -> None:
    binary, real = str(Path(sys.argv[1]).resolve()), Path(sys.argv[2], "real")
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        repositories = make_repositories(real, Path(sys.argv[3] if len(sys.argv) > 3 else scratch))
        unknown, total = unknown_allows(binary, real, Path(scratch, "all"))
        print(f"{len(unknown)} of {total} Bash allows are unknown:", *unknown)
        witnesses = sum(pool.map(lambda directory: replay(binary, directory), repositories))
    print(f"{len(repositories)} repositories; {witnesses} witnesses replayed")
    assert witnesses > 0 and 0 < len(unknown) <= MOST_UNKNOWN * total


if __name__ == "__main__":
    main()
