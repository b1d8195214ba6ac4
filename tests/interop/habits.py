#!/usr/bin/env python3
"""Servers with bad habits, behind the broker and before the official clients: habits.py BINARY

Needs Linux, PyPI's `mcp` in this Python, and npm's `@modelcontextprotocol/sdk` and `@modelcontextprotocol/client` on
NODE_PATH.
"""
import asyncio
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters
from mcp_types import ElicitResult

HERE = Path(__file__).resolve().parent
UNTIDY = ["logs", "answers-notifications", "cuts-emoji", "nests", "quotes-ids", "pings", "empty-cursor-goes-on"]
SERVERS = {
    "untidy": UNTIDY + ["exits-on-unknown"],
    "silent": ["empty-cursor-ends", "ignores-unknown"],
    "busy": ["pings", "ignores-signals"],
    "launcher": ["launches", "ignores-signals"],
}
POLICY = """version = "trustline.policy/v2"
name = "habits"
rule = [
  { id = "mock", effect = "allow", tools = ["*.echo", "*.sleep", "*.spawn", "*.task", "sdk.greet"] },
  { id = "in-project", effect = "allow", tools = ["sdk.read*"], when.paths.under = ["."] },
  { id = "no-swearing", effect = "deny", tools = ["*"], when.text.equals = "drat" },
  { id = "ask-first", effect = "approval", tools = ["*"], when.text.equals = "please" },
]
"""
Call = tuple[str, dict[str, Any]]


class Project:
    """A repository with each mock registered. Every process that one of them starts has `mark` among its arguments."""

    def __init__(self, scratch: Path, binary: str) -> None:
        self.binary, self.scratch, self.root, self.mark = binary, scratch, scratch / "project", f"mark-{os.getpid()}"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(scratch), "NODE_PATH": os.environ.get("NODE_PATH", "")}
        (self.root / ".trustline/policies").mkdir(parents=True)
        (self.root / ".trustline/policies/agent.toml").write_text(POLICY)
        (scratch / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
        self.run("git", "init", "-q", "-b", "main")
        self.run(binary, "key", "generate", scratch / "key")
        commands = {name: [HERE / "mock_server.py", self.mark, *habits] for name, habits in SERVERS.items()}
        for name, command in (commands | {"sdk": [HERE / "sdk_server.py"]}).items():
            self.run(binary, "tools", "register", name, "--", sys.executable, *command)
        self.run(binary, "init", "--key", scratch / "key")
        self.run("git", "add", "-A")
        self.run("git", "commit", "-q", "-m", "start")

    def run(self, *command: str | Path) -> str:
        done = subprocess.run(command, cwd=self.root, env=self.env, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, (command, done.stdout, done.stderr)
        return done.stdout

    def broker(self, server: str, settings: str = "") -> list[str]:
        state = Path(tempfile.mkdtemp(dir=self.scratch))
        (state / "settings.toml").touch(mode=0o600)
        (state / "settings.toml").write_text(settings)
        return [self.binary, "broker", server, "--state-dir", str(state)]

    def python_client(self, server: str, mode: str, **options: Any) -> Client:
        command, *args = self.broker(server)
        return Client(StdioServerParameters(command=command, args=args, cwd=self.root, env=self.env), mode=mode, **options)

    def processes(self) -> list[str]:
        def has_mark(process: Path) -> bool:
            try:
                return self.mark.encode() in (process / "cmdline").read_bytes().split(b"\0")
            except OSError:
                return False

        return [process.name for process in Path("/proc").glob("[0-9]*") if has_mark(process)]


class RawClient:
    """A client that reads only when it is told to."""

    def __init__(self, project: Project, server: str, settings: str = "", **env: str) -> None:
        command, pipe = project.broker(server, settings), subprocess.PIPE
        # Nobody reads its stderr either.
        streams = {"stdin": pipe, "stdout": pipe, "stderr": pipe}
        self.broker: Any = subprocess.Popen(command, cwd=project.root, env=project.env | env, process_group=0, **streams)
        self.send(id="hello", method="initialize", params={})
        self.read()

    def send(self, **message: Any) -> None:
        self.broker.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.broker.stdin.flush()

    def call(self, id: int, name: str, text: str = "", size: int = 0, **more: Any) -> None:
        self.send(id=id, method="tools/call", params={"name": name, "arguments": {"text": text, "size": size, **more}})

    def read(self) -> dict[str, Any]:
        return dict(json.loads(self.broker.stdout.readline()))


def within(seconds: float, has_happened: Callable[[], Any]) -> bool:
    deadline = time.monotonic() + seconds
    while not has_happened() and time.monotonic() < deadline:
        time.sleep(0.02)
    return bool(has_happened())


def with_python(project: Project, server: str, mode: str, calls: list[Call]) -> tuple[list[Any], float]:
    """Each result as `[is_error, text]`, and how long closing took. A call with `seconds` is left open."""

    async def run() -> tuple[list[Any], float]:
        results, left_open = [], []
        async with project.python_client(server, mode) as client:
            await client.list_tools()
            for name, arguments in calls:
                if "seconds" in arguments:
                    left_open.append(asyncio.create_task(client.call_tool(name, arguments)))
                    await asyncio.sleep(0.1)
                else:
                    result = await client.call_tool(name, arguments)
                    results.append([result.is_error, result.content[0].text])
            closing = time.monotonic()
        await asyncio.gather(*left_open, return_exceptions=True)
        return results, time.monotonic() - closing

    return asyncio.run(run())


def with_typescript(project: Project, server: str, mode: str, calls: list[Call]) -> tuple[list[Any], float]:
    printed = project.run("node", HERE / "client.cjs", mode, json.dumps(calls), *project.broker(server))
    *results, closing = map(json.loads, printed.splitlines())
    return results, closing


def official_clients(project: Project) -> None:
    """Each hears results and refusals from the untidy server, and closes while that is busy."""
    texts = [("spawn", "a"), ("task", "b"), ("echo", "drat"), ("echo", "please")]
    calls: list[Call] = [(name, {"text": text, "size": 1}) for name, text in texts]
    calls.append(("sleep", {"text": "", "size": 0, "seconds": 60}))
    for client in (with_python, with_typescript):
        for mode in ("legacy", "auto"):
            (plain, task, denied, held), closing = client(project, "untidy", mode, calls)
            assert [plain, task] == [[False, "ax\ufffd"], [False, "b"]], (plain, task)
            assert denied[0] and "`no-swearing`" in denied[1] and held[0] and "git trustline grant" in held[1], (denied, held)
            assert within(2 - closing, lambda: not project.processes()), (client, mode, closing)
    assert with_python(project, "silent", "auto", [("echo", {"text": "a", "size": 0})])[0] == [[False, "a"]]


def python_server(project: Project) -> None:
    async def answer(*_: Any) -> ElicitResult:
        return ElicitResult(action="accept", content={"name": "you"})

    async def run() -> None:
        async with project.python_client("sdk", "auto", elicitation_callback=answer) as client:
            for tool, arguments, expected in [
                ("read", {"paths": ["a"]}, "['a']"),
                ("read", {"paths": '["/etc/passwd"]'}, "does not admit this type"),
                ("read_any", {"paths": '["/etc/passwd"]'}, "no rule allows"),
                ("read_any", {"paths": '["a"]'}, "['a']"),
                ("greet", {}, "hello you"),
            ]:
                result = await client.call_tool(tool, arguments)
                assert expected in result.content[0].text, result

    asyncio.run(run())


def load(project: Project) -> None:
    """All is sent before anything is read, to a server that does the same for each call."""
    client, chance = RawClient(project, "untidy"), random.Random(1)
    sizes = {id: chance.choice([0, 0, 5_000, 400_000]) for id in range(400)}
    cancelled = set(chance.sample(sorted(sizes), 40))
    for id, size in sizes.items():
        client.call(id, "echo", f"{id:20}" + " " * chance.choice([0, 0, 0, 100_000]), size)
        client.send(id=f"ping-{id}", method="ping")
        if id in cancelled:
            client.send(method="notifications/cancelled", params={"requestId": id})
    owed, seen = (set(sizes) - cancelled) | {f"ping-{id}" for id in sizes}, set()
    while owed - seen:
        answer = client.read()
        assert answer["id"] not in seen and "result" in answer, answer
        seen.add(id := answer["id"])
        assert id not in sizes or answer["result"]["content"][0]["text"] == f"{id:20}" + "x" * sizes[id] + "\ufffd"
    client.broker.communicate()
    assert client.broker.returncode == 0 and not project.processes()


def timeouts(project: Project) -> None:
    """Neither the server's own queue nor a client that is slow to read counts against it."""
    queued, slow = (RawClient(project, "busy", "timeout_seconds = 2") for _ in range(2))
    for id in range(6):
        queued.call(id, "sleep", seconds=0.5)
        slow.call(id, "echo", size=400_000)
    for client in (queued, slow):
        assert all("result" in client.read() for _ in range(6))
        client.broker.communicate()


def endings(project: Project) -> None:
    """However the broker ends, a busy server is gone within two seconds, with all that it has started."""
    ends: list[Callable[[Any], Any]] = [
        lambda broker: broker.send_signal(signal.SIGTERM),
        lambda broker: broker.send_signal(signal.SIGINT),
        lambda broker: os.killpg(broker.pid, signal.SIGKILL),
        lambda broker: broker.stdin.close(),
    ]
    clients = [(RawClient(project, server), end) for server in ("busy", "launcher") for end in ends]
    starting = RawClient(project, "busy", "pass_environment = ['MOCK_HANGS']", MOCK_HANGS="1")
    starting.call(1, "echo")
    for client, _ in clients:
        client.call(1, "spawn")
        client.call(2, "sleep", seconds=60)
    assert all("result" in client.read() for client, _ in clients)
    # Each has a keeper and a server, and all but the one that is starting have two helpers.
    assert within(30, lambda: len(project.processes()) == 4 * len(clients) + 2), project.processes()
    for client, end in clients + [(starting, ends[-1])]:
        end(client.broker)
    assert within(2, lambda: not project.processes()), project.processes()
    for client, _ in clients + [(starting, None)]:
        client.broker.wait(10)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    # A deadlock ends the test, and a shell that starts it in the background must not leave SIGINT ignored.
    signal.alarm(300)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
        project = Project(Path(scratch).resolve(), str(Path(sys.argv[1]).resolve()))
        # Its server has no mark, so it can run beside the others.
        beside = pool.submit(python_server, project)
        for check in (official_clients, load, timeouts, endings):
            check(project)
            print(f"passed: {check.__name__}")
        beside.result()
        print("passed: python_server")


if __name__ == "__main__":
    main()
