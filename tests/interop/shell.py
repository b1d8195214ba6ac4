"""Holds the shell splitter and the terminal handling against real bash: shell.py BINARY

Random lines are judged by a policy that allows `a` and `b`. Bash then runs each line that was allowed, in an empty
directory and with no programs on PATH. It must run nothing else, and write no file. A second policy denies only
`other go`, and no line that it allows may run that, whatever wrappers and expansions it has.
"""

import json
import os
import pty
import random
import shlex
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
DENYING = """version = "trustline.policy/v2"
name = "shell"
rule = [{ id = "a", effect = "allow", tools = ["sh"] }, { id = "d", effect = "deny", tools = ["sh"], when.line.command = "other go" }]
"""
WRAPPERS = ["{}", "{}", "time {}", "env -u A B=1 {}", "nohup {}", "nice -n1 {}", "timeout -k1 5 {}", "command {}", "exec {}", "eval {}", "({})"]
WRAPPERS += ["sh -ec {quoted}", "eval {quoted}", "env -S {quoted}", "bash <<< {quoted}", "xargs {}", "echo go | xargs {}", "find go -exec {} ';'"]
WRAPPERS += ["a=go; {}", "echo $({})", "true | {}", "{ {}; }", "trap {quoted} EXIT", "stdbuf -o L {}", "env {}", "echo {quoted}", "A=1 {}"]
PROGRAMS = ["other", "other", "o'th'er", "../bin/other", "{other,}", "echo", "$none other"]
ARGUMENTS = ["go", "stay", "", "$a", '"$a"', "g*", "g?", "{go,}", "g{o..o}", "$(echo go)", "go $none", "$none go", "{}", "stay $a", "s*", "g\\o"]


def allowed_lines(binary: str, policy: str, lines: list[str], scratch: Path) -> list[str]:
    (scratch / "judge.toml").write_text(policy)
    calls = ({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "sh", "arguments": {"line": line}}} for line in lines)
    (scratch / "calls.jsonl").write_text("".join(json.dumps(call) + "\n" for call in calls))
    subprocess.run([binary, "simulate", "judge.toml", "calls.jsonl", "--out", "out"], cwd=scratch, check=True, capture_output=True)
    rows = json.loads((scratch / "out/report.json").read_text())["decisions"]
    shutil.rmtree(scratch / "out")
    return [line for line, row in zip(lines, rows, strict=True) if row["effect"] == "allow"]


def denies_hold(binary: str, bash: str, scratch: Path) -> None:
    draw = random.Random(1)

    def line() -> str:
        text = f"{draw.choice(PROGRAMS)} {draw.choice(ARGUMENTS)}"
        for wrapper in draw.choices(WRAPPERS, k=draw.randint(1, 3)):
            text = wrapper.replace("{quoted}", shlex.quote(text)) if "{quoted}" in wrapper else wrapper.replace("{}", text)
        return text

    for name, text in {"bin/other": '#!/bin/sh\n[ "$*" != go ] || echo "$*" >"$RAN"\n', "work/go": ""}.items():
        (scratch / name).parent.mkdir()
        (scratch / name).write_text(text)
        (scratch / name).chmod(0o755)
    ran = scratch / "ran"

    def runs_it(line: str) -> bool:
        ran.unlink(missing_ok=True)
        environment = {"RAN": str(ran), "PATH": f"{scratch}/bin:/usr/bin:/bin"}
        subprocess.run([bash, "-c", line], cwd=scratch / "work", env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=10)
        return ran.exists()

    allowed = allowed_lines(binary, DENYING, sorted({line() for _ in range(2500)}), scratch)
    assert len(allowed) > 300 and runs_it("env other g*"), len(allowed)
    missed = [line for line in allowed if runs_it(line)]
    assert not missed, missed
    print(f"shell: bash ran {len(allowed)} lines that a deny let pass, and none ran the denied command")


def lines_hide_no_command(binary: str, bash: str, scratch: Path) -> None:
    draw = random.Random(1)
    lines = sorted({"a " + "".join(draw.choices(PIECES, k=draw.randint(1, 8))) for _ in range(60_000)})
    allowed = [line for line in allowed_lines(binary, POLICY, lines, scratch) if "other" in line or ">" in line]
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
        denies_hold(binary, bash, Path(directory))
