"""Checks the opencode reader against the rules that opencode itself resolves from the same files.

Usage: python3 opencode.py BINARY. Needs `opencode` (npm `opencode-ai`) and `opencode2` (npm `@opencode/cli`) on PATH.
Their `debug` commands print an agent's rules in order and run no tool. The last that matches wins.
SEED and SCALE choose the generated cases.
"""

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
from typing import Any

from offline import SCALE, SEED, environment, explain, leave_the_network, repository

Rules = list[tuple[str, str, str]]

# Version 1 refuses some of these, and the reader must say the same of each.
WRITTEN = [
    """{ // a comment
      "permission": {"webfetch": "ask", "db_*": "deny", "bash": {"*": "deny", "7": "allow", "git pus?": "allow",},},
      "tools": {"write": false, "bash": false, "db_get": true, "webfetch": false},
      "agent": {"build": {"tools": {"bash": true}, "permission": {"*": {"git*": "deny"}, "task": {"ex*": "ask"}}}}
    }""",
    '{"permission": { // {env:\n"bash": "deny" // }\n}}',
    '{"permission": {"webfetch": {"a*": "deny"}}}',
    '{"agent": {"build": {"color": "red"}}}',
]

PATHS = [
    "opencode.json",
    "opencode.jsonc",
    ".opencode/opencode.json",
    "pkg/opencode.json",
    "pkg/.opencode/opencode.json",
    "pkg/.opencode/opencode.jsonc",
]
PATTERNS = {
    "bash": ["*", "git *", "git push *", "rm *", "7"],
    "edit": ["*", "src/*", "pkg/*", "*.md"],
    "read": ["*", "*.env", "src/*", ".*", "/srv/*"],
    "external_directory": ["*", "/srv/*", "/srv/a*", "*.md", "*/a/*"],
    "task": ["*", "ex*"],
    "write": [],
    "db_*": [],
    "*": [],
}
AGENTS = ["build", "plan", "general", "explore", "helper"]
ACTIONS = ["allow", "ask", "deny"]

# The tool, the name under which version 1 asks, its argument and some values.
CALLS = [
    ("bash", "bash", "command", ["rm a", "git push", "git log", "7"]),
    ("read", "read", "filePath", ["src/a", ".env", "/srv/a/b.md", "/srv/ab"]),
    ("write", "edit", "filePath", ["src/a/b", "a.md", ".opencode/plans/a.md", "/srv/a/b"]),
    ("task", "task", "subagent_type", ["explore", "general"]),
    ("question", "question", "any", ["*"]),
    ("db_get", "db_get", "any", ["*"]),
]
IN_VERSION_2 = {"bash": "shell", "task": "subagent"}
EFFECTS = {"allow": "allow", "ask": "approval", "deny": "deny"}


def draw_rules(draw: random.Random) -> dict[str, Any]:
    def for_tool(tool: str) -> str | dict[str, str]:
        patterns = draw.sample(PATTERNS[tool], min(draw.randint(0, 3), len(PATTERNS[tool])))
        return {pattern: draw.choice(ACTIONS) for pattern in patterns} or draw.choice(ACTIONS)

    tools = draw.sample(["bash", "write", "edit", "db_get"], draw.choice([0, 0, 1, 2]))
    permission = {tool: for_tool(tool) for tool in draw.sample(list(PATTERNS), draw.randint(0, 3))}
    return {"permission": permission, "tools": {tool: draw.random() < 0.5 for tool in tools}}


def draw_list(draw: random.Random) -> list[dict[str, str]]:
    tools = draw.sample(list(PATTERNS), 2)
    rules = [(IN_VERSION_2.get(tool, tool), draw.choice(PATTERNS[tool] or ["*"]), draw.choice(ACTIONS)) for tool in tools]
    return [dict(zip(("action", "resource", "effect"), rule)) for rule in rules]


def as_markdown(fields: dict[str, Any], description: str) -> str:
    def lines(value: Any, indent: str) -> str:
        if isinstance(value, dict) and value:
            return "".join(f"\n{indent}{json.dumps(key)}:{lines(inner, indent + '  ')}" for key, inner in value.items())
        return f" {json.dumps(value)}"

    return f"---\ndescription: {description}{lines(fields, '')}\n---\nDo the work.\n"


def draw_files(draw: random.Random, version: int, agent: str) -> dict[str, str]:
    files = {}
    for path in draw.sample(PATHS, draw.randint(2, 4)):
        config = draw_rules(draw)
        for key in draw.sample(["agent", "agent", "mode"], draw.randint(0, 2)):
            config[key] = {agent: draw_rules(draw)}
        if version == 2:
            config["permissions"] = draw_list(draw)
            config["agents"] = {draw.choice(AGENTS): {"permissions": draw_list(draw)}}
        files[path] = json.dumps(config)
    for project in draw.sample(["", "pkg/"], draw.randint(0, 2)):
        folder, name = draw.choice(["agent", "agents", "modes"]), draw.choice([agent, agent, "other"])
        fields = draw_rules(draw) | draw.choice([{}, {}, {"name": agent}, {"permissions": draw_list(draw)}])
        files[f"{project}.opencode/{folder}/{name}.md"] = as_markdown(fields, draw.choice(["a", "Use when: asked"]))
    return files


def matches(pattern: str, text: str) -> bool:
    expression = re.escape(pattern.removesuffix(" *")).replace(r"\*", ".*").replace(r"\?", ".")
    return re.fullmatch(expression + ("( .*)?" if pattern.endswith(" *") else ""), text, re.DOTALL) is not None


def resolved_rules(version: int, start: Path, home: Path, agent: str) -> Rules | None:
    """None if opencode refuses the files. An agent that does not exist may do nothing."""
    env = environment(home) | {f"OPENCODE_DISABLE_{part}": "1" for part in ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS")}
    command = ["opencode", "debug", "agent", agent] if version == 1 else ["opencode2", "debug", "agents", "--standalone"]
    run = subprocess.run(command, cwd=start, env=env, capture_output=True, text=True)
    if "Configuration is invalid" in run.stderr or "not valid JSON" in run.stderr:
        return None
    if f"Agent {agent} not found" in run.stderr:
        return [("*", "*", "deny")]
    assert run.returncode == 0, run.stderr
    if version == 1:
        return [(rule["permission"], rule["pattern"], rule["action"]) for rule in json.loads(run.stdout)["permission"]]
    rules = [rule for each in json.loads(run.stdout) if each["id"] == agent for rule in each["permissions"]]
    return [(rule["action"], rule["resource"], rule["effect"]) for rule in rules] or [("*", "*", "deny")]


def questions(version: int, name: str, argument: str, value: str, directory: str) -> list[tuple[str, str]]:
    """What a tool asks its agent's rules, as its source has it."""
    if argument != "filePath":
        return [(IN_VERSION_2.get(name, name) if version == 2 else name, value)]
    if value.startswith("/"):
        return [(name, value if version == 2 else f"..{value}"), ("external_directory", os.path.dirname(value) + "/*")]
    return [(name, value if version == 2 else os.path.normpath(f"{directory}/{value}"))]


def check(binary: str, scratch: Path, case: tuple[int, dict[str, str], str, str]) -> int:
    version, files, directory, agent = case
    scratch = Path(tempfile.mkdtemp(dir=scratch))
    # opencode writes to its project, so it gets a copy of its own.
    ours, theirs = (repository(scratch / name, files) for name in ("ours", "theirs"))
    rules = resolved_rules(version, theirs / directory, scratch / "home", agent)
    checked = 0
    for tool, name, argument, values in CALLS:
        for value in values:
            options = ["--agent=opencode", f"--in={directory}"]
            effect, warnings = explain(binary, ours, options, tool, {argument: value, "agent": agent})
            assert ("refuses the whole file" in warnings) == (rules is None), case
            if rules is None:
                return 0
            asked = questions(version, name, argument, value, directory)
            answers = [[rule[2] for rule in rules if matches(rule[0], a) and matches(rule[1], b)][-1] for a, b in asked]
            theirs = EFFECTS[max(answers, key=ACTIONS.index)]
            assert effect.removeprefix("default-") == theirs, (case, tool, value, effect, rules)
            checked += 1
    return checked


def main() -> None:
    leave_the_network()
    binary = os.path.abspath(sys.argv[1])
    assert shutil.which("opencode") and shutil.which("opencode2"), "npm install opencode-ai @opencode/cli"
    draw = random.Random(SEED)
    cases = [(1, {"opencode.json": text}, ".", "build") for text in WRITTEN]
    for version in [1, 1, 1, 2, 2] * SCALE:
        agent = draw.choice(AGENTS)
        files = draw_files(draw, version, agent)
        # The reader follows version 2 only where version 1 refuses a file, so one must load.
        directory = draw.choice(["pkg", "pkg", "."]) if any(path in files for path in PATHS[:3]) else "pkg"
        cases.append((version, files, directory, agent))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        checked = sum(pool.map(lambda case: check(binary, Path(scratch), case), cases))
    print(f"agrees with opencode on {checked} calls under {len(cases)} sets of files, and on which of them load")


if __name__ == "__main__":
    main()
