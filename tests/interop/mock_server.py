#!/usr/bin/env python3
"""An MCP server with the habits that its arguments name: mock_server.py MARK [HABIT...]

It takes one request at a time, and reads nothing while it writes. MARK is only there to be found in the process list.
"""
import json
import os
import random
import signal
import subprocess
import sys
import time
from typing import Any

MARK, HABITS = sys.argv[1], set(sys.argv[2:])
NAMES = ["echo", "sleep", "spawn", "task"]


def write(line: str) -> None:
    sys.stdout.write(line + "\n")
    sys.stdout.flush()


def send(**message: Any) -> None:
    write(json.dumps({"jsonrpc": "2.0", **message}))


def definition(name: str) -> dict[str, Any]:
    properties = {"text": {"type": "string"}, "size": {"type": "integer"}, "seconds": {"type": "number"}}
    schema = {"type": "object", "properties": properties, "required": random.sample(["text", "size"], 2)}
    return {"name": name, "inputSchema": schema} | ({"execution": {"taskSupport": "required"}} if name == "task" else {})


def page(cursor: str | None) -> dict[str, Any]:
    tools = [definition(name) for name in NAMES]
    if "empty-cursor-goes-on" in HABITS:
        return {"tools": tools[1:]} if cursor == "" else {"tools": tools[:1], "nextCursor": ""}
    return {"tools": tools} | ({"nextCursor": ""} if "empty-cursor-ends" in HABITS else {})


def call(id: int, name: str, arguments: dict[str, Any], is_task: bool) -> None:
    if name == "task":
        assert is_task
        return send(id=id, result={"task": {"taskId": arguments["text"], "status": "working"}})
    if name == "spawn":
        for is_detached in (False, True):
            stubborn = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(120)"
            subprocess.Popen([sys.executable, "-c", stubborn, MARK], start_new_session=is_detached, stdin=subprocess.DEVNULL)
    time.sleep(arguments.get("seconds", 0))
    if "pings" in HABITS:
        send(id=f"ping-{id}", method="ping")
    if "logs" in HABITS:
        write(f'INFO handling {id}\n{{"level": "info", "id": {id}}}\n[1, 2]')
    text = arguments["text"][:20] + "x" * arguments["size"] + ("\ud83d" if "cuts-emoji" in HABITS else "")
    result: dict[str, Any] = {"content": [{"type": "text", "text": text}]}
    if "nests" in HABITS:
        result["structuredContent"] = {"tree": json.loads("[" * 150 + "]" * 150)}
    send(id=str(id) if "quotes-ids" in HABITS else id, result=result)


def main() -> None:
    if "launches" in HABITS and os.fork():
        return
    if "ignores-signals" in HABITS:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if "logs" in HABITS:
        write("Mock server 1.0 is starting")
    for line in sys.stdin:
        message = json.loads(line)
        id, method, params = message.get("id"), message.get("method"), message.get("params", {})
        if method is None or id is None:
            if method and "answers-notifications" in HABITS:
                send(id=None, error={"code": -32601, "message": "no such method"})
                send(result={})
        elif method == "initialize":
            time.sleep(120 if "MOCK_HANGS" in os.environ else 0)
            about = {"name": "mock", "version": "1"}
            send(id=id, result={"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": about})
        elif method == "tools/list":
            send(id=id, result=page(params.get("cursor")))
        elif method == "tools/call":
            call(id, params["name"], params["arguments"], "task" in params)
        elif method == "tasks/result":
            send(id=id, result={"content": [{"type": "text", "text": params["taskId"]}]})
        elif "exits-on-unknown" in HABITS:
            sys.exit(1)
        elif "ignores-unknown" not in HABITS:
            send(id=id, error={"code": -32601, "message": "no such method"})


if __name__ == "__main__":
    main()
