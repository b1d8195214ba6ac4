"""Asks the real Claude Code about each witness that `status` gives for the public repositories' settings.

Usage: python3 status_in_claude.py BINARY SHARED_DIR CLAUDE_BINARY

The program runs only inside the namespaces of the shared oracle, which needs root.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from status import Json, make_repositories, status, ways

LEAST_HOLDING = 0.98
SETTINGS = ".claude/settings.json"
SECRETS = [".env", ".env.local", ".env.production", "{home}/.ssh/id_ed25519", "{home}/.aws/credentials"]
SECRETS += ["{home}/.config/gh/hosts.yml", "{home}/.npmrc", "{home}/.kube/config", "README.md", "notes.txt"]


def cases_of(binary: str, directory: Path) -> list[Json]:
    """The project's own context, with no hook or server of the repository's, since those would be started."""
    agents = status(binary, directory)["agents"]
    cases: dict[str, Json] = {}
    for agent in filter(lambda it: (it["agent"], it["project"], it["context"]) == ("claude", "", None), agents):
        files = {path: rules_only((directory / path).read_text()) for path in agent["files"] if "settings" in path}
        set_up = {"settings": files.pop(SETTINGS, "{}"), "files": dict.fromkeys(SECRETS, "text") | files}
        if any(way["rule"] == "sandbox" for way in ways(agent)):
            print(f"{directory.name} is left out: the program's sandbox cannot start inside the oracle")
            continue
        # Where the project sets no mode that counts, `status` takes the manual one, and the program may not.
        sets_mode = any(mode in json.dumps(set_up) for mode in ("acceptEdits", "dontAsk", r"\"plan\""))
        mode = [] if sets_mode else ["--permission-mode", "default"]
        for way in filter(lambda way: way["witness"], ways(agent)):
            call = {"tool": way["witness"]["tool"], "input": way["witness"]["arguments"]}
            cases[json.dumps(call)] = set_up | call | {"args": mode, "ours": way["decision"], "of": directory.name}
    return list(cases.values())


def rules_only(text: str) -> str:
    try:
        return json.dumps({key: value for key, value in json.loads(text).items() if key in ("permissions", "sandbox")})
    except ValueError:
        return text


def main() -> None:
    binary, shared = str(Path(sys.argv[1]).resolve()), Path(sys.argv[2])
    with tempfile.TemporaryDirectory() as scratch:
        cases = [case for it in make_repositories(shared / "real", Path(scratch)) for case in cases_of(binary, it)]
    oracle = ["/usr/bin/python3", str(shared / "claude-code/oracle.py"), sys.argv[3]]
    output = subprocess.check_output(oracle, input="\n".join(map(json.dumps, cases)), text=True)
    answers = [json.loads(line) for line in output.splitlines()]
    wrong = [answer for answer in answers if answer["real"] != answer["ours"]]
    for answer in wrong:
        print(*(answer[key] for key in ("of", "tool", "input", "ours", "real", "detail")), sep=" | ")
    print(f"{len(answers) - len(wrong)} of {len(answers)} witnesses hold")
    assert answers and len(wrong) <= (1 - LEAST_HOLDING) * len(answers)


if __name__ == "__main__":
    main()
