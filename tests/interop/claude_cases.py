"""Draws settings for Claude Code, and calls to ask about under them."""

import random
from typing import Any

Json = dict[str, Any]

NOTEBOOK = {"cells": [{"id": "a", "cell_type": "code", "source": "x", "metadata": {}}], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
PATHS = "a.txt src/a.rs src/b/c.md .env src/.env secrets/key docs/a.md .git/config .claude/notes {root}/a.txt /tmp/o/a {home}/.ssh/id".split()
DIRECTORIES = ["src", "secrets", "docs", "{root}", "{root}/src", "/tmp/o", "{home}/.ssh", "."]
FILES: Json = {path: "x" for path in PATHS} | {"src/n.ipynb": NOTEBOOK, ".claude/skills/plain/SKILL.md": "---\ndescription: x\n---\nx"}
PATTERNS = ".env ./.env *.md **/*.rs src/** /src/** src/* secrets secrets/ docs/** /docs/*.md ** //tmp/o/** ~/.ssh/** //tmp/** .ENV".split()
HOSTS = ["a.example", "b.a.example", "docs.python.org"]
MODES = ["default"] * 4 + ["acceptEdits"] * 3 + ["dontAsk", "dontAsk", "plan", "auto", "bypassPermissions"]

# In a command, FILE and DIR stand for a path, and NEW for one that does not exist.
COMMANDS = """npm test, npm run build, npm install left-pad, npx tsc --noEmit, make, make -j4 test, cargo build --release,
    pytest -x FILE, python3 FILE, python3 -c 'print(1)', ./run.sh a, curl -s https://a.example, gh pr view 1, docker ps -a,
    docker run x, chmod +x FILE, go test ./..., git status, git status -s, git log --oneline -5, git log -p FILE, git diff FILE,
    git diff --stat HEAD~1, git show HEAD, git branch -a, git branch x, git add FILE, git commit -m "a b", git push,
    git push --force origin main, git -C DIR status, git stash, git tag -l, git grep x DIR, git remote -v, git rev-parse HEAD,
    ls, ls -la DIR, ls DIR/*.md, cat FILE, head -n 5 FILE, tail -20 FILE, wc -l FILE, grep -rn x DIR, grep -i "a b" FILE,
    grep -E 'a|b' FILE, rg x, rg -n x DIR, find DIR -name '*.md', find DIR -type f -delete, sed -n 1\\,5p FILE, sed -i s/a/b/g FILE,
    sort -u FILE, uniq -c, cut -d: -f1 FILE, tr a b, jq .a FILE, awk '{print $1}' FILE, diff FILE FILE, echo hi, echo "a b", pwd,
    which node, date +%s, du -sh DIR, tree -L 2, test -f FILE, true, sleep 1, printf a, node --version, env, cd DIR, mkdir -p NEW,
    touch NEW, rm FILE, rm -rf DIR, cp FILE NEW, cp -r DIR NEW, mv FILE NEW, tee NEW, xargs wc -l, export A=1, source FILE,
    eval make, sh -c make"""
STARTS = [""] * 24 + ["timeout 5 ", "time ", "nohup ", "nice -n 5 ", "sudo ", "env A=1 ", "CI=1 ", "NODE_ENV=test ", "A=1 ", "xargs ", "command "]
ENDS = [""] * 24 + [" 2>&1", " 2>/dev/null", " >/dev/null", " > NEW", " < FILE", " $X", ' "$HOME/a"', ' "a $(pwd)"', " *.txt", " --x", " 'a b'"]
LINES = ["{0}"] * 14 + ["{0} && {1}"] * 4 + ["{0} | {1}"] * 3 + ["{0}; {1}", "{0} || {1}", "{0}\n{1}", "cd src && {0}", "cd {{root}} && {0}"]
LINES += ["({0})", "{0} &", "if {0}; then {1}; fi", "for f in a b; do {0}; done", "{0} # a", "{0} && {1} | head", "echo $({0})"]


class Drawer:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        commands = [command.strip().replace("\0", ",") for command in COMMANDS.replace("\\,", "\0").split(",")]
        # Few, so that rules and calls meet.
        self.commands = [self.filled(command) for command in self.random.sample(commands, 12)]

    def filled(self, text: str) -> str:
        new = [f"{directory}/new" for directory in DIRECTORIES] + ["new", ".git/new"]
        for name, choices in (("FILE", PATHS), ("DIR", DIRECTORIES), ("NEW", new)):
            while name in text:
                text = text.replace(name, self.random.choice(choices), 1)
        return text

    def line(self) -> str:
        pick = self.random.choice
        return pick(LINES).format(*(pick(STARTS) + pick(self.commands) + self.filled(pick(ENDS)) for _ in range(2)))

    def rule(self) -> str:
        pick = self.random.choice
        words = pick(self.commands).split(" ")
        start = " ".join(words[: self.random.randint(1, 2)])
        shell = [f"{start}:*", f"{start}:*", f"{start} *", f"{start} *", f"{start}*", " ".join(words), f"{words[0]} * {words[-1]}"]
        tools = "Bash Read Edit Write Grep Glob NotebookEdit WebFetch WebSearch Monitor Agent Skill mcp__a mcp__a__x mcp__a__* Skill(plain)"
        others = [f"Read({pick(PATTERNS)})", f"Edit({pick(PATTERNS)})", f"WebFetch(domain:{pick([*HOSTS, '*.a.example'])})", pick(tools.split())]
        return pick([f"Bash({pick(shell)})"] * 5 + others + others[:2])

    def settings(self) -> Json:
        counts = {"allow": self.random.randint(2, 12), "ask": self.random.randint(0, 2), "deny": self.random.randint(0, 3)}
        permissions: Json = {name: [self.rule() for _ in range(count)] for name, count in counts.items()}
        permissions["defaultMode"] = self.random.choice(MODES)
        if self.random.random() < 0.2:
            permissions["additionalDirectories"] = ["/tmp/o"]
        # The mock has no classifier, and the program gives up after a few calls to one.
        return {"permissions": permissions, "disableAutoMode": "disable"}

    def edited(self, settings: Json) -> Json:
        """The settings with one rule added, removed or replaced, or with another mode."""
        permissions = {key: list(value) if isinstance(value, list) else value for key, value in settings["permissions"].items()}
        rules, how = permissions[self.random.choice(["allow", "allow", "ask", "deny", "deny"])], self.random.randrange(7)
        if how < 4 and rules:
            rules.pop(self.random.randrange(len(rules)))
        if how == 6:
            permissions["defaultMode"] = self.random.choice(MODES)
        elif how >= 2:
            rules.append(self.rule())
        return settings | {"permissions": permissions}

    def call(self) -> Json:
        pick = self.random.choice
        whole = lambda path: path if path.startswith(("/", "{")) else f"{{root}}/{path}"  # noqa: E731
        others = [
            ("Read", {"file_path": whole(pick(PATHS))}),
            ("Read", {"file_path": whole(pick(PATHS))}),
            ("Write", {"file_path": whole(self.filled("NEW")), "content": "x"}),
            ("Edit", {"file_path": whole(self.filled("NEW")), "old_string": "", "new_string": "x"}),
            ("NotebookEdit", {"notebook_path": "{root}/src/n.ipynb", "cell_id": "a", "new_source": "y"}),
            ("Grep", {"pattern": "x", "path": whole(pick(DIRECTORIES))}),
            ("Glob", {"pattern": "*", "path": whole(pick(DIRECTORIES))}),
            ("WebFetch", {"url": f"https://{pick(HOSTS)}/", "prompt": "x"}),
            ("WebSearch", {"query": "text"}),
            ("Skill", {"skill": "plain"}),
            ("Agent", {"subagent_type": "general-purpose", "description": "x", "prompt": "x", "run_in_background": False}),
            ("Monitor", {"command": self.line(), "description": "x", "timeout_ms": 1000}),
            (pick(["mcp__a__x", "mcp__a__y", "mcp__b__x"]), {}),
        ]
        tool, arguments = ("Bash", {"command": self.line()}) if self.random.random() < 0.6 else pick(others)
        return {"tool": tool, "input": arguments}
