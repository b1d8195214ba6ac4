"""Checks the Codex reader against `codex execpolicy check`, which decides offline and runs nothing.

Usage: python3 codex.py BINARY [SHARED_DIR]. Needs `codex` (npm `@openai/codex`) on PATH.
With SHARED_DIR, the rules files of public repositories are checked too.
"""

import ast
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

OWN_RULES = r'''"""Rules that use each form of a literal call."""
prefix_rule(["git"])
prefix_rule(["git", ["push", "reset"]], "prompt")
prefix_rule(pattern = ["git", "push", "--force"], decision = "forbidden", match = ["git push '--force' a"])
prefix_rule([["npm", "/opt/pnpm"], "publish"], decision = 'forbidden', not_match = [["npm"], "npm test"],)
prefix_rule(["/opt/git", "push"], justification = """It has a guard
of its own.""")  # a comment
prefix_rule(["say", "two words", "it's", "\x41\101\u00e9\n", r"a\b", "*", ""])
prefix_rule(["make"], "prompt")
host_executable(name = "make", paths = ["/usr/bin/make"])
'''

# Codex loads some of these and refuses the others, and the reader must say the same of each.
LOADING = [
    "",
    "\ufeffprefix_rule(['a'])",
    "prefix_rule(['a'])\r\n\t\r\n",
    "prefix_rule(['a'], 'deny')",
    "prefix_rule(['a'], not_match = ['a b'])",
    "prefix_rule(['a'], match = ['/bin/a b', ['a']])",
    "prefix_rule(['a'], match = [''])",
    "prefix_rule(['a'], match = 'a')",
    "prefix_rule(['a'], justification = ' ')",
    "prefix_rule(['a'], pattern = ['a'])",
    "prefix_rule(decision = 'allow', ['a'])",
    "prefix_rule(['a'], reason = 'b')",
    "prefix_rule('a')",
    "prefix_rule([])",
    "prefix_rule([[]])",
    "prefix_rule([[['a']]])",
    "prefix_rule(['a' 'b'])",
    "prefix_rule(['a']",
    "prefix_rule(['a)",
    "prefix_rule(\t['a'])",
    "prefix_rule(['a'], \\\n 'prompt')",
    " prefix_rule(['a'])",
    "// a comment",
    "for name in ['a']:\n    prefix_rule([name])\n\ndef f():\n    '''Text.'''\n    return f'{name}'",
]

EFFECTS = {"allow": "allow", "prompt": "approval", "forbidden": "deny", None: "approval"}
PER_FILE = 100


def codex_decides(rules: Path, argv: list[str], home: str) -> str | None:
    """The decision in our words, or None if Codex refuses the file."""
    command = ["codex", "execpolicy", "check", "--resolve-host-executables", "--rules", str(rules), "--", *argv]
    run = subprocess.run(command, capture_output=True, text=True, env={"HOME": home, "PATH": os.environ["PATH"]})
    if "failed to parse policy" in run.stderr:
        return None
    assert run.returncode == 0, run.stderr
    return EFFECTS[json.loads(run.stdout).get("decision")]


def we_decide(binary: str, rules: Path, argv: list[str]) -> str | None:
    call = ["shell", json.dumps({"command": argv})]
    command = [binary, "explain", "--format", "json", "--as", "codex", "--policy", str(rules), *call]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    return None if "refuses the whole file" in run.stderr else str(json.loads(run.stdout)["effect"])


def patterns(rules: Path) -> list[list[str | list[str]]]:
    """Read with Python's parser, so that the commands owe nothing to the reader under test."""
    calls = [node for node in ast.walk(ast.parse(rules.read_text())) if isinstance(node, ast.Call)]
    given = [[*(k.value for k in call.keywords if k.arg == "pattern"), *call.args] for call in calls]
    return [ast.literal_eval(arguments[0]) for arguments in given if arguments]


def is_plain_script(argv: list[str]) -> bool:
    """A Codex session splits such a script into its commands, as the reader does. `execpolicy check` does not."""
    return len(argv) == 3 and argv[1] in ("-c", "-lc") and re.fullmatch(r"[\w ./:=-]*", argv[2]) is not None


def commands(rules: Path, draw: random.Random) -> list[list[str]]:
    """Distinct commands that match a pattern, or nearly do."""
    known = patterns(rules)
    found: dict[str, list[str]] = {}
    while len(found) < PER_FILE:
        argv = [word if isinstance(word, str) else draw.choice(word) for word in draw.choice(known)]
        place = draw.randrange(len(argv))
        other = draw.choice([word for word in draw.choice(known) if isinstance(word, str)] + ["x", "a b", "'", "*"])
        argv = draw.choice(
            [
                argv,
                [*argv, other],
                [*argv, other, "--flag"],
                argv[: place + 1],
                [*argv[:place], other or "x", *argv[place + 1 :]],
                [*argv[:place], argv[place] + "x", *argv[place + 1 :]],
                [" ".join(argv)],
                [draw.choice(["/usr/bin/", "/opt/", "./", "/my tools/"]) + argv[0], *argv[1:]],
            ]
        )
        if not is_plain_script(argv):
            found[json.dumps(argv)] = argv
    return list(found.values())


def main() -> None:
    binary = os.path.abspath(sys.argv[1])
    assert shutil.which("codex"), "`codex` is not on PATH: npm install @openai/codex"
    with tempfile.TemporaryDirectory() as home:
        draw = random.Random(1)
        cases: list[tuple[Path, list[str]]] = []
        for number, text in enumerate([OWN_RULES, *LOADING]):
            rules = Path(home, f"{number}.rules")
            rules.write_bytes(text.encode())
            cases += [(rules, argv) for argv in (commands(rules, draw) if number == 0 else [["z"]])]
        real = sorted(Path(sys.argv[2], "real", "codex").glob("*/*.rules")) if len(sys.argv) > 2 else []
        for rules in real:
            loads = codex_decides(rules, ["z"], home) is not None
            cases += [(rules, argv) for argv in (commands(rules, draw) if loads else [["z"]])]

        def both(case: tuple[Path, list[str]]) -> tuple[str | None, str | None]:
            return codex_decides(*case, home), we_decide(binary, *case)

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            answers = list(pool.map(both, cases))

    differing = [f"{case}: Codex {a}, ours {b}" for case, (a, b) in zip(cases, answers) if a != b]
    assert not differing, "\n".join(differing)
    on_real = sum(rules in real and answer is not None for (rules, _), (answer, _) in zip(cases, answers))
    assert len(sys.argv) < 3 or on_real >= 500, f"only {on_real} commands on real files"
    counts = {effect: sum(answer == effect for answer, _ in answers) for effect in ("allow", "approval", "deny", None)}
    print(f"agrees with Codex on {len(cases)} commands, {on_real} of them on real files: {counts}")


if __name__ == "__main__":
    main()
