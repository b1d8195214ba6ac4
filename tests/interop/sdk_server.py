#!/usr/bin/env python3
"""A server on the official Python SDK, which speaks both generations of the protocol and decodes JSON in strings."""
from typing import Annotated, Any

from mcp.server.mcpserver import Elicit, MCPServer, Resolve
from pydantic import BaseModel

server = MCPServer("sdk")


class Name(BaseModel):
    name: str


def ask_name() -> Elicit[Name]:
    return Elicit("Who are you?", Name)


@server.tool()
def greet(who: Annotated[Name, Resolve(ask_name)]) -> str:
    return f"hello {who.name}"


@server.tool()
def read(paths: list[str]) -> str:
    return repr(paths)


@server.tool()
def read_any(paths: Any) -> str:
    return repr(paths)


if __name__ == "__main__":
    server.run()
