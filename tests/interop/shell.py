"""Holds the shell splitter and the terminal handling against real bash: shell.py BINARY

Random lines are judged by a policy that allows `a` and `b`. Bash then runs each line that was allowed, in an empty
directory and with no programs on PATH. It must run nothing else, and write no file.
"""

import json
import os
import pty
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

POLICY = """version = "trustline.policy/v2"
name = "shell"
rule = [{ id = "r", effect = "allow", tools = ["sh"], when.line.command = ["a", "a *", "b", "b *"] }]
"""
PIECES = ["other", "other", "a", "b", " ", " ", " ", ";", "\n", "&&", "|", "&", "'", '"', "\\", "`", "$(", ")", "(", "$", "${x", "}", "{ ", "#"]
PIECES += ["<<E\n", "<<'E'\n", "<<-E\n", "\nE\n", "\tE\n", "<<<", ">", "<", ">&", "2", "-", "<(", "$'", "\\\n", "$((", "))", ":-", "=", "!", ",", "{"]
PIECES += ["'other'", '"$(a)"', "$(other)", "`other`", "; other", "if a; then ", "; fi", "for x in ", "; do b; done", "/dev/null", "[", "]", "*"]
PRELUDE = 'a() { :; }; b() { :; }; command_not_found_handle() { echo "$1" >>"$RAN"; }; PATH=/nonexistent; eval "$1"; wait'


def lines_hide_no_command(binary: str, bash: str, scratch: Path) -> None:
    draw = random.Random(1)
    lines = sorted({"a " + "".join(draw.choices(PIECES, k=draw.randint(1, 8))) for _ in range(60_000)})
    calls = ({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "sh", "arguments": {"line": line}}} for line in lines)
    (scratch / "calls.jsonl").write_text("".join(json.dumps(call) + "\n" for call in calls))
    subprocess.run([binary, "simulate", "p.toml", "calls.jsonl", "--out", "out"], cwd=scratch, check=True, capture_output=True)
    rows = json.loads((scratch / "out/report.json").read_text())["decisions"]
    allowed = [line for line, row in zip(lines, rows, strict=True) if row["effect"] == "allow" and ("other" in line or ">" in line)]
    assert len(allowed) > 1000, len(allowed)

    empty = scratch / "empty"
    empty.mkdir()
    for line in allowed:
        subprocess.run([bash, "-c", PRELUDE, "bash", line], cwd=empty, env={"RAN": str(empty / "ran")}, stdin=subprocess.DEVNULL, capture_output=True, timeout=10)
        assert not any(empty.iterdir()), f"{line!r} was allowed, and left {list(empty.iterdir())}"
    print(f"shell: bash ran {len(allowed)} allowed lines, and nothing but `a` and `b`")


def on_a_terminal(binary: str, scratch: Path, **variables: str) -> str:
    ours, theirs = pty.openpty()
    environment = {"PATH": os.environ["PATH"], "HOME": str(scratch), "TERM": "xterm", **variables}
    subprocess.run([binary, "diff", "--no-index", "/dev/null", "p.toml"], cwd=scratch, env=environment, stdout=theirs, check=True, timeout=20)
    return os.read(ours, 1 << 16).decode()


def terminals_get_colour_and_a_pager(binary: str, scratch: Path) -> None:
    paged = on_a_terminal(binary, scratch, GIT_PAGER="sed 's/^/paged:/'")
    assert paged.startswith("paged:") and "\x1b[" in paged, paged
    plain = on_a_terminal(binary, scratch, GIT_PAGER="no-such-pager", NO_COLOR="1")
    assert "widened" in plain and "\x1b" not in plain, plain


def git_completes_our_options(binary: str, bash: str, scratch: Path) -> None:
    script = """source /usr/share/bash-completion/completions/git; source <("$1" completions bash)
        COMP_WORDS=(git trustline diff --sa); COMP_CWORD=3; COMP_LINE="${COMP_WORDS[*]}"; COMP_POINT=${#COMP_LINE}
        __git_wrap__git_main; echo "${COMPREPLY[*]}" """
    offered = subprocess.run([bash, "-c", script, "bash", binary], cwd=scratch, capture_output=True, text=True)
    assert offered.stdout.split() == ["--save-cases"], offered


if __name__ == "__main__":
    binary, bash = str(Path(sys.argv[1]).resolve()), shutil.which("bash") or sys.exit("bash is not installed")
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "p.toml").write_text(POLICY)
        terminals_get_colour_and_a_pager(binary, Path(directory))
        git_completes_our_options(binary, bash, Path(directory))
        lines_hide_no_command(binary, bash, Path(directory))
