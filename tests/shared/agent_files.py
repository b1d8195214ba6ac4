"""Runs `diff` on each pair of revisions of agents' files from public repositories, and `lint` on each file.

Usage: python3 agent_files.py BINARY SHARED_DIR
"""

import csv
import json
import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

FORMATS = {
    "claude": "claude",
    "claude-local": "claude",
    "codex": "codex",
    "opencode": "opencode",
    "mcp": "mcp",
    "cursor-mcp": "mcp",
    "vscode-mcp": "mcp",
}
MOST_UNPROVEN = 0.03


def trustline(command: str, kind: str, *arguments: str) -> Any:
    full = [sys.argv[1], command, "--format", "json", "--as", kind, *arguments]
    run = subprocess.run(full, capture_output=True, text=True)
    assert run.returncode in ((0, 1) if command == "lint" else (0,)), f"{full}: {run.stderr}"
    return json.loads(run.stdout)


def check(row: dict[str, str]) -> tuple[str | None, int]:
    """The verdict on the revision, if there is an earlier one, and how many witnesses were replayed."""
    kind, real = FORMATS[row["file"].split("/")[0]], Path(sys.argv[2], "real")
    old, new = str(real / row["previous"]), str(real / row["file"])
    assert all(finding["line"] > 0 for finding in trustline("lint", kind, new)["findings"]), new
    if row["previous"] == "-":
        return None, 0
    diff = trustline("diff", kind, "--no-index", old, new)
    changes = [change for policy in diff["policies"] for change in policy["changes"]]
    for change in changes:
        witness = change["witness"]
        call = [f"--{key}={witness[key]}" for key in ("root", "home") if key in witness]
        call += ["--", witness["tool"], json.dumps(witness["arguments"])]
        replayed = [trustline("explain", kind, "--policy", side, *call)["effect"] for side in (old, new)]
        assert replayed == [change["from"], change["to"]], f"{new}: {change} replays as {replayed}"
    return diff["verdict"], len(changes)


def main() -> None:
    with Path(sys.argv[2], "real", "SOURCES.tsv").open() as sources:
        rows = [row for row in csv.DictReader(sources, delimiter="\t") if row["file"].split("/")[0] in FORMATS]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(check, rows))
    verdicts = Counter(verdict for verdict, _ in results if verdict)
    witnesses = sum(count for _, count in results)
    unproven = [row["file"] for row, (verdict, _) in zip(rows, results) if verdict == "unproven"]
    print(f"{len(rows)} files, {verdicts.total()} pairs: {dict(verdicts)}; {witnesses} witnesses replayed")
    print("unproven:", *unproven)
    assert witnesses > 0 and len(unproven) <= MOST_UNPROVEN * verdicts.total()


if __name__ == "__main__":
    main()
