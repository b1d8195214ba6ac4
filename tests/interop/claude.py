"""Holds our model of Claude Code against the program: claude.py BINARY CLAUDE_BINARY [SEED [PAIRS]]

It draws pairs of settings, one an edit of the other, and calls to every tool. At least 97% of our decisions must be the
program's, and `diff` must call no pair safe in which the program decides a call more widely. The program runs only
inside the namespaces of claude_oracle.py, which needs root.
"""

import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from claude_cases import FILES, Drawer, Json
from claude_oracle import HOME, ROOT, expand

WIDTH = {"deny": 0, "approval": 1, "allow": 2}
CALLS = 50
# A client that has these two lacks `Monitor`, so they are asked apart.
SEARCHES = ("Grep", "Glob")


@dataclass
class Outcome:
    compared: int = 0
    differences: list[str] = field(default_factory=list)
    missed: list[str] = field(default_factory=list)


def ask_program(claude: str, settings: Json, calls: list[Json]) -> list[str]:
    # Another file makes it another set-up, and so another client.
    cases = [{"settings": settings, "files": FILES | {"client": str(call["tool"] in SEARCHES)}, **call} for call in calls]
    oracle = ["/usr/bin/python3", str(Path(__file__).with_name("claude_oracle.py")), claude]
    done = subprocess.run(oracle, input="".join(json.dumps(case) + "\n" for case in cases), stdout=subprocess.PIPE, text=True, check=True)
    return [json.loads(line)["real"] for line in done.stdout.splitlines()]


def ask_model(binary: str, settings: Path, calls: list[Json]) -> list[str]:
    messages = ({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": c["tool"], "arguments": c["input"]}} for c in expand(calls))
    transcript, out = settings.with_suffix(".jsonl"), settings.with_suffix("")
    transcript.write_text("".join(json.dumps(message) + "\n" for message in messages))
    command = [binary, "simulate", "--as=claude", f"--root={ROOT}", f"--home={HOME}", f"--out={out}", settings, transcript]
    subprocess.run(command, check=True, capture_output=True)
    return [row["effect"].removeprefix("default-") for row in json.loads((out / "report.json").read_text())["decisions"]]


def check_pair(binary: str, claude: str, seed: int) -> Outcome:
    drawer, outcome = Drawer(seed), Outcome()
    first = drawer.settings()
    sides = [first, drawer.edited(first)]
    calls = sorted((drawer.call() for _ in range(CALLS)), key=lambda call: call["tool"] in SEARCHES)
    answers = [ask_program(claude, settings, calls) for settings in sides]
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"{side}.json") for side in range(2)]
        for settings, path, real in zip(sides, paths, answers, strict=True):
            path.write_text(json.dumps(expand(settings)))
            both = [each for each in zip(calls, real, ask_model(binary, path, calls), strict=True) if each[1] in WIDTH]
            outcome.compared += len(both)
            found = [f"  {call['tool']} {json.dumps(call['input'])}: real {real}, ours {ours}" for call, real, ours in both if real != ours]
            outcome.differences += [f"seed {seed}: {json.dumps(settings['permissions'])}\n{found[0]}", *found[1:]] if found else []
        for old, new in ((0, 1), (1, 0)):
            wider = [call for call, a, b in zip(calls, answers[old], answers[new], strict=True) if WIDTH.get(b, 0) > WIDTH.get(a, 2)]
            diff = subprocess.run([binary, "diff", "--as=claude", "--format=json", "--no-index", paths[old], paths[new]], capture_output=True, check=True)
            if wider and json.loads(diff.stdout)["verdict"] in ("equivalent", "narrowed"):
                outcome.missed.append(f"seed {seed}: {json.dumps(sides[old])} to {json.dumps(sides[new])} widens {json.dumps(wider[0])}")
    return outcome


def main() -> int:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    binary, claude = (str(Path(path).resolve()) for path in sys.argv[1:3])
    seed, pairs = (int(number) for number in sys.argv[3:] + ["1", "6"][len(sys.argv[3:]) :])
    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(lambda each: check_pair(binary, claude, each), range(seed, seed + pairs)))
    differences = [line for outcome in outcomes for line in outcome.differences]
    missed = [line for outcome in outcomes for line in outcome.missed]
    compared = sum(outcome.compared for outcome in outcomes)
    assert compared > 1.5 * CALLS * pairs, f"the program decided only {compared} calls"
    agreement = 1 - len(differences) / compared
    print(*differences, *missed, f"claude: {agreement:.1%} of {compared} calls agree, and {len(missed)} widenings in {pairs} pairs are missed", sep="\n")
    return 1 if missed or agreement < 0.97 else 0


if __name__ == "__main__":
    sys.exit(main())
