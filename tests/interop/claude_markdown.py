"""Holds our reading of skills and subagents against Claude Code: claude_markdown.py BINARY CLAUDE_BINARY [SEED [FILES]]

It draws front matter from lines that are valid, mendable and broken, and texts in which a `!` line may run. Whatever
the program allows or runs, we must allow, show or call unproven. At least 90% of the files must agree exactly.
"""

import json
import random
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

SKILL, SUBAGENT = ".claude/skills/s/SKILL.md", ".claude/agents/w.md"
OTHER_LINES = [
    "argument-hint: [a] [b]", "about: use when: x", "about: 'it''s'", "about: |\n  text", "about: >-\n  a: b", "# note", "",
    "tags:\n\t- a", "tags: [a, b]", "about: a --- b", "about: @me", "about: a\n  b", "about: a: b\n  c", "stray words",
    'about: "a" b', "x: &a Bash", "about: `a`", "tags: [a,\nb]", 'about: "a\nb"', "about: *", "model: haiku", "about: 'a",
]  # fmt: skip
GRANTS = [
    "Bash(foo *)", "Bash(foo:*), Bash(bar:*)", "Read Bash(bar *)", "[Bash(foo *), Write]", '["Bash(bar *)"]', "Read # Bash",
    "\n  - Bash(foo *)\n  - Write", "\n- Bash", "\n\t- Bash(bar *)", ">\n  Bash(foo *)\n  Write", "Bash()", "Bash (foo *)", "*a",
    "Bash(a (b) Write c)", '"Bash(foo *)", "Write"', "Bash, *", "[Read,\nBash]", "!!str Write", "[a] Bash [b]", "'Write,Bash'",
]  # fmt: skip
MODES = ["acceptEdits", "'acceptEdits'", "acceptEdits # why", "default", "plan", "\n  acceptEdits", "[acceptEdits]", "auto"]
BEFORE_MARK = ["", " ", "\n", "x", "`", "` ", "`a` ", "``", "`` ", "(", "\t", "`a\n", "!`` ", "`a ! ", "```\n"]
MARKED = ["!`cp a ran`", "```!\ncp a ran\n```", "```! cp a ran```", "! `cp a ran`", "!`cp a ran\n`"]


@dataclass
class Case:
    path: str
    text: str
    calls: list[Json]
    set_up: Json


def draw(rng: random.Random) -> Case:
    calls = [{"tool": "Bash", "input": {"command": f"{name} x"}} for name in ("foo", "bar")]
    calls.append({"tool": "Write", "input": {"file_path": "new.txt", "content": "x"}})
    kind, lines = rng.random(), rng.sample(OTHER_LINES, rng.randrange(3))
    if kind < 0.25:
        body = "".join(rng.choices(BEFORE_MARK, k=2)) + rng.choice(MARKED) + rng.choice(["", " `", "`"])
        # An edit of a file that is missing fails before anyone is asked, which shows whether the command ran.
        probe = {"tool": "Edit", "input": {"file_path": "ran", "old_string": "a", "new_string": "b"}}
        return Case(SKILL, f"---\nallowed-tools: Bash(cp *)\n---\n{body}\n", [probe], {"prompt": "/s", "execute": True})
    if kind < 0.45:
        # With this name, the built-in subagent answers where the program skips the file.
        path, set_up = SUBAGENT, {"agent": "general-purpose"}
        lines += ["name: general-purpose", "description: x", f"permissionMode: {rng.choice(MODES)}"]
    else:
        path, set_up = SKILL, {"prompt": "/s"}
        lines += [f"allowed-tools: {rng.choice(GRANTS)}"]
        lines += ["disallowed-tools: Bash(foo *)"] if rng.random() < 0.2 else []
    rng.shuffle(lines)
    opening = rng.choice(["---"] * 6 + ["--- ", "\ufeff---", "\n---"])
    return Case(path, "\n".join([opening, *lines, "---", "Text.", ""]), calls, set_up)


def ask_program(claude: str, cases: list[Case]) -> list[list[str]]:
    asked = ({"settings": {}, "files": {c.path: c.text, "a": "a"}, **c.set_up, **call} for c in cases for call in c.calls)
    oracle = ["/usr/bin/python3", str(Path(__file__).with_name("claude_oracle.py")), claude]
    lines = "".join(json.dumps(each) + "\n" for each in asked)
    done = subprocess.run(oracle, input=lines, stdout=subprocess.PIPE, text=True, check=True)
    answers = iter(json.loads(line)["real"] for line in done.stdout.splitlines())
    return [[next(answers) for _ in case.calls] for case in cases]


def ask_model(binary: str, case: Case) -> tuple[list[bool], bool]:
    """Whether we allow each call or see the `!` line, and whether the file has something that we compare as text."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, case.path).parent.mkdir(parents=True)
        Path(scratch, case.path).write_text(case.text)

        def run(*arguments: str) -> str:
            return subprocess.run([binary, *arguments], cwd=scratch, capture_output=True, text=True).stdout

        shown = run("diff", "--no-index", "/dev/null", case.path)
        if "execute" in case.set_up:
            return ['"cp a ran"' in shown], False
        explained = (run("explain", "--format=json", "--policy", case.path, c["tool"], json.dumps(c["input"])) for c in case.calls)
        allowed = [bool(text) and json.loads(text).get("effect") == "allow" for text in explained]
        return allowed, "not valid YAML" in shown or "allow rule `" in shown


def main() -> int:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    binary, claude = (str(Path(path).resolve()) for path in sys.argv[1:3])
    seed, count = (int(number) for number in sys.argv[3:] + ["1", "30"][len(sys.argv[3:]) :])
    rng = random.Random(seed)
    cases = [draw(rng) for _ in range(count)]
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda half: ask_program(claude, half), [cases[: count // 2], cases[count // 2 :]])
    agreeing = missed = granting = 0
    for case, answers in zip(cases, first + second, strict=True):
        real = [answer == ("approval" if "execute" in case.set_up else "allow") for answer in answers]
        ours, is_flagged = ask_model(binary, case)
        is_missed = not is_flagged and any(theirs and not own for theirs, own in zip(real, ours, strict=True))
        agreeing, missed, granting = agreeing + (real == ours), missed + is_missed, granting + any(real)
        if real != ours:
            print(f"{'MISSED' if is_missed else 'differs'} {case.text!r}: real {real}, ours {ours}")
    assert granting > count / 5, f"only {granting} files granted anything in the program"
    print(f"claude_markdown: {agreeing} of {count} files agree, {granting} grant or run something, {missed} are missed")
    return 1 if missed or agreeing < 0.9 * count else 0


if __name__ == "__main__":
    sys.exit(main())
