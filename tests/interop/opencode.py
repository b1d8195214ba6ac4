"""Checks the opencode reader against the rules that opencode itself resolves from the same file.

Usage: python3 opencode.py BINARY. Needs `opencode` (npm `opencode-ai`) on PATH.
`opencode debug agent` prints an agent's rules in order and runs no tool. The last that matches wins.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CONFIGS = [
    "{}",
    '{"permission": "ask"}',
    '{"permission": {"bash": {"rm *": "deny", "*": "allow"}, "*": "ask", "edit": {"src/*": "allow"}}}',
    '{"permission": {"bash": {"*": "deny", "git *": "ask", "7": "allow", "git pus?": "allow", "*": "ask"}}}',
    """{ // a comment
      "permission": {"webfetch": "ask", "db_*": "deny", "read": {"*.pem": "deny", ".env": "allow",},},
      "tools": {"write": false, "bash": false, "db_get": true, "webfetch": false},
      "agent": {"build": {"tools": {"bash": true}, "permission": {"*": {"git*": "deny"}, "task": {"ex*": "ask"}}}}
    }""",
    '{"permission": {"bash": "block"}}',
    '{"permission": {"webfetch": {"a*": "deny"}}}',
    '{"permission": {"bash": "deny"}',
]

# The tool, the name under which it asks, its argument and some values.
CALLS = [
    ("bash", "bash", "command", ["rm a", "rm", "git push", "git log", "gitk", "7"]),
    ("read", "read", "filePath", ["src/a", ".env", "a/.env.local", ".env.example", "a/b.pem", "git.md"]),
    ("write", "edit", "filePath", ["src/a/b", "a/src/b", ".opencode/plans/a.md"]),
    ("task", "task", "subagent_type", ["explore", "general"]),
    ("webfetch", "webfetch", "url", ["https://a.test/"]),
    ("todowrite", "todowrite", "any", ["*"]),
    ("question", "question", "any", ["*"]),
    ("db_get", "db_get", "any", ["*"]),
    ("db_drop", "db_drop", "any", ["*"]),
]

# The other built-in agents are checked on two files only, since each run of opencode is slow.
CASES = [(text, "build") for text in CONFIGS] + [
    (text, agent) for text in (CONFIGS[0], CONFIGS[4]) for agent in ("plan", "general", "explore")
]

EFFECTS = {"allow": "allow", "ask": "approval", "deny": "deny"}


def matches(pattern: str, text: str) -> bool:
    expression = re.escape(pattern.removesuffix(" *")).replace(r"\*", ".*").replace(r"\?", ".")
    return re.fullmatch(expression + ("( .*)?" if pattern.endswith(" *") else ""), text, re.DOTALL) is not None


def resolved_rules(project: Path, home: str, agent: str) -> list[dict[str, str]] | None:
    """None if opencode refuses the file."""
    offline = {f"OPENCODE_DISABLE_{part}": "1" for part in ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS")}
    env = {"HOME": home, "PATH": os.environ["PATH"], **offline}
    run = subprocess.run(["opencode", "debug", "agent", agent], cwd=project, env=env, capture_output=True, text=True)
    if "Configuration is invalid" in run.stderr or "not valid JSON" in run.stderr:
        return None
    assert run.returncode == 0, run.stderr
    return list(json.loads(run.stdout)["permission"])


def main() -> None:
    binary = os.path.abspath(sys.argv[1])
    assert shutil.which("opencode"), "`opencode` is not on PATH: npm install opencode-ai"
    checked = 0
    with tempfile.TemporaryDirectory() as home:
        config = Path(home, "project", "opencode.json")
        config.parent.mkdir()
        for text, agent in CASES:
            config.write_text(text)
            rules = resolved_rules(config.parent, home, agent)
            # opencode adds a `$schema` to the file.
            config.write_text(text)
            for tool, name, argument, values in CALLS:
                for value in values:
                    call = [tool, json.dumps({argument: value} | ({} if agent == "build" else {"agent": agent}))]
                    command = [binary, "explain", "--format", "json", "--policy", str(config), *call]
                    run = subprocess.run(command, capture_output=True, text=True, check=True)
                    assert ("refuses the whole file" in run.stderr) == (rules is None), text
                    if rules is not None:
                        last = [r for r in rules if matches(r["permission"], name) and matches(r["pattern"], value)][-1]
                        assert json.loads(run.stdout)["effect"] == EFFECTS[last["action"]], (text, call, last)
                        checked += 1
    print(f"agrees with opencode on {checked} calls, and on which of {len(CONFIGS)} files load")


if __name__ == "__main__":
    main()
