#!/usr/bin/env python3
"""Drive the official filesystem and git servers through the broker with the official client: broker.py BINARY

Needs PyPI's `mcp` in this Python, and `mcp-server-filesystem` (npm) and `mcp-server-git` (PyPI) on PATH.
As root it also runs the client as `nobody`, against a broker that listens on a socket.
"""
import asyncio
import json
import os
import pwd
import re
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters


def required(program: str) -> str:
    return shutil.which(program) or sys.exit(f"{program} is not on PATH")


class Project:
    """A repository under the starter policy, with both servers registered and approved."""

    def __init__(self, scratch: Path, binary: str) -> None:
        # Another user has to be able to run it.
        scratch.chmod(0o755)
        self.binary = shutil.copy(binary, scratch / "git-trustline")
        self.scratch, self.root, self.state, self.key = scratch, scratch / "project", scratch / "state", scratch / "key"
        self.env = {"PATH": f"{scratch}{os.pathsep}{os.environ['PATH']}", "HOME": str(scratch)}
        self.root.mkdir()
        (scratch / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
        (self.root / "README.md").write_text("hello\n")
        (self.root / ".env").write_text("X=1\n")
        (self.root / ".gitignore").write_text(".env\n")
        self.run("git", "init", "-q", "-b", "main")
        self.trustline("key", "generate", self.key)
        self.trustline("tools", "register", "fs", "--", required("mcp-server-filesystem"), ".")
        self.trustline("tools", "register", "git", "--", required("mcp-server-git"), "--repository", ".")
        said = self.trustline("init", "--key", self.key)
        assert "accepted" not in said, said
        self.run("git", "add", "-A")
        self.run("git", "commit", "-q", "-m", "start")

    def run(self, *command: str | Path) -> str:
        done = subprocess.run(command, cwd=self.root, env=self.env, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, (command, done.stdout, done.stderr)
        return done.stdout

    def trustline(self, *arguments: str | Path) -> str:
        return self.run(self.binary, *arguments)

    def client(self, mode: str, *arguments: str | Path) -> Client:
        words = ["broker", *map(str, arguments), "--state-dir", str(self.state)]
        return Client(StdioServerParameters(command=str(self.binary), args=words, cwd=self.root, env=self.env), mode=mode)

    def logs(self) -> list[str]:
        return self.trustline("broker", "--logs", "--state-dir", self.state).splitlines()


async def call(client: Client, tool: str, **arguments: Any) -> str:
    """The text of the result, which is an error only if the broker has refused the call."""
    result = await client.call_tool(tool, arguments)
    assert result.is_error == ("trustline/decision" in (result.meta or {})), result
    return str(result.content[0].text)


async def filesystem(project: Project, mode: str) -> None:
    readme, secret = str(project.root / "README.md"), str(project.root / ".env")
    async with project.client(mode, "fs") as client:
        assert (client.protocol_version == "2026-07-28") == (mode == "auto"), client.protocol_version
        assert "read_text_file" in [tool.name for tool in (await client.list_tools()).tools]
        assert await call(client, "read_text_file", path="README.md") == "hello\n"
        assert await asyncio.gather(*[call(client, "read_text_file", path=readme) for _ in range(20)]) == ["hello\n"] * 20
        for path in (secret, ".env", f"{project.root}//./.env"):
            assert "`no-secrets`" in await call(client, "read_text_file", path=path)
        assert "`no-secrets`" in await call(client, "read_multiple_files", paths=[readme, secret])
        assert "declares no argument" in await call(client, "read_text_file", path=readme, file=secret)
        assert "policy denied" in await call(client, "write_file", path=".trustline/trust.toml", content="")

        await call(client, "write_file", path=f"{mode}.txt", content="a")
        await call(client, "edit_file", path=f"{mode}.txt", edits=[{"oldText": "a", "newText": "b"}])
        assert (project.root / f"{mode}.txt").read_text() == "b"

        target = project.root / ".gitlab-ci.yml"
        target.unlink(missing_ok=True)
        held = re.search(r"git trustline grant (\w+)", await call(client, "write_file", path=target.name, content=mode))
        assert held and not target.exists()
        project.trustline("grant", held[1], "--yes", "--key", project.key, "--state-dir", project.state)
        await call(client, "write_file", path=target.name, content=mode)
        assert target.read_text() == mode
        assert "approval required" in await call(client, "write_file", path=target.name, content=mode)


async def git(project: Project, mode: str) -> None:
    async with project.client(mode, "git") as client:
        for repo_path in (".", str(project.root)):
            assert "On branch main" in await call(client, "git_status", repo_path=repo_path)
        assert "start" in await call(client, "git_log", repo_path=".")
        assert "no rule allows" in await call(client, "git_status", repo_path=str(project.scratch))
        assert "`no-secrets`" in await call(client, "git_add", repo_path=".", files=[".env"])
        assert "approval required" in await call(client, "git_checkout", repo_path=".", branch_name="main")


def logs_replay(project: Project) -> None:
    def decisions(path: str | Path) -> list[Any]:
        return [entry["decision"] for entry in json.loads(Path(path).read_text())["entries"]]

    assert len(project.logs()) == 4, project.logs()
    for log in project.logs():
        project.trustline("broker", "--seal", log, "--key", project.key, "--state-dir", project.state)
        project.trustline("broker", "--verify", log, "--state-dir", project.state)
        project.trustline("simulate", ".trustline/policies/agent.toml", log, "--out", project.scratch / "replay")
        assert decisions(project.scratch / "replay/audit.json") == decisions(log)


def as_user(uid: int, action: Callable[[], None]) -> None:
    """Runs `action` in a child that has given up root. The client's modules are loaded by now."""
    if (child := os.fork()) == 0:
        try:
            os.setgroups([])
            os.setgid(uid)
            os.setuid(uid)
            action()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0, f"the client failed as uid {uid}"


def separate_users(project: Project) -> None:
    nobody, socket, credential = pwd.getpwnam("nobody").pw_uid, project.scratch / "fs.sock", project.state / "entry"
    command = json.dumps([required("mcp-server-filesystem"), "{project}"])
    credential.touch(mode=0o600)
    credential.write_text("plain-words-of-passage")
    (project.state / "settings.toml").write_text(
        f"allow_uids = [{nobody}]\n[[credential]]\nserver = 'fs'\nserver_command = {command}\n"
        "variable = 'ENTRY'\nfile = 'entry'\n"
    )
    private = [project.key, credential, project.state / "memory.json", *project.logs()]

    async def admitted() -> None:
        async with project.client("auto", "--connect", socket) as client:
            assert await call(client, "read_text_file", path="README.md") == "hello\n"
            assert "`no-secrets`" in await call(client, "read_text_file", path=".env")
            for path in private:
                assert "policy denied" in await call(client, "read_text_file", path=str(path))
                assert not os.access(path, os.R_OK), path

    def unlisted() -> None:
        request = '{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n'
        done = subprocess.run([project.binary, "broker", "--connect", socket], input=request, capture_output=True, text=True)
        assert done.returncode == 2 and "does not admit" in done.stderr and "read_text_file" not in done.stdout, done

    listen = [project.binary, "broker", "fs", "--listen", socket, "--state-dir", project.state]
    with subprocess.Popen(listen, cwd=project.root, env=project.env) as broker:
        try:
            deadline = time.monotonic() + 60
            while not (socket.exists() and socket.stat().st_mode & 0o002):
                assert broker.poll() is None and time.monotonic() < deadline, "the broker did not listen"
                time.sleep(0.02)
            as_user(nobody, lambda: asyncio.run(admitted()))
            as_user(nobody - 1, unlisted)
        finally:
            broker.terminate()
    assert f'"uid":{nobody}' in "".join(Path(log).read_text() for log in project.logs())


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        project = Project(Path(scratch).resolve(), sys.argv[1])
        for mode in ("legacy", "auto"):
            asyncio.run(filesystem(project, mode))
            asyncio.run(git(project, mode))
        logs_replay(project)
        print("passed: both servers, through both generations of the protocol")
        if os.geteuid() == 0:
            separate_users(project)
            print("passed: separate users")
        else:
            print("NOT RUN: separate users, which needs root")


if __name__ == "__main__":
    main()
