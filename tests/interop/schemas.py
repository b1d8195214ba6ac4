"""Holds the JSON Schemas against the readers, with PyPI's jsonschema: schemas.py BINARY"""

import copy
import json
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomli_w
from jsonschema import Draft202012Validator

TOP = Path(__file__).resolve().parents[2]
Json = Any


def tables(data: Json, schema: Json, root: Json) -> Iterator[tuple[dict[str, Json], set[str]]]:
    """Each table in `data` whose keys the schema fixes, with those keys."""
    if "$ref" in schema:
        schema = root["$defs"][schema["$ref"].split("/")[-1]]
    if isinstance(data, list) and "items" in schema:
        yield from (found for item in data[:2] for found in tables(item, schema["items"], root))
    elif isinstance(data, dict):
        if schema.get("additionalProperties") is False:
            yield data, set(schema["properties"])
        for key, value in list(data.items()):
            inner = schema.get("properties", {}).get(key, schema.get("additionalProperties"))
            if isinstance(inner, dict):
                yield from tables(value, inner, root)


def main(binary: str, scratch: Path) -> None:
    repository = scratch / "repository"
    repository.mkdir()
    environment = {"PATH": os.environ["PATH"], "HOME": str(scratch)}

    def run(*command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, cwd=repository, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)

    run("git", "init").check_returncode()
    run(binary, "init").check_returncode()
    state = repository / ".trustline"
    (state / "tools").mkdir()
    tool = {"name": "t", "label": "read", "definition": '{"name": "t"}'}
    (state / "tools/s.toml").write_text(tomli_w.dumps({"version": "trustline.tools/v1", "command": ["s"], "tool": [tool]}))
    older = json.loads((TOP / "tests/vectors/trustline-v1/policy.json").read_text())
    (state / "policies/older.toml").write_text(tomli_w.dumps(older))
    settings = re.search(r"```toml\n(allow_uids.*?)```", (TOP / "docs/broker.md").read_text(), re.S)
    assert settings
    (scratch / "broker").mkdir(mode=0o700)
    (scratch / "broker/settings.toml").write_text(settings[1])

    read_state, read_broker = ["digest"], ["broker", "s", "--state-dir", str(scratch / "broker")]
    files = [("policy", state / "policies/agent.toml"), ("policy-v1", state / "policies/older.toml"), ("trust", state / "trust.toml")]
    files += [("tools", state / "tools/s.toml"), ("broker", scratch / "broker/settings.toml")]
    files += [("fixtures", path) for path in sorted((state / "fixtures").glob("*.toml"))]
    compared = 0
    for kind, path in files:
        schema = json.loads(run(binary, "schema", kind).stdout)
        Draft202012Validator.check_schema(schema)
        validator, text = Draft202012Validator(schema), path.read_text()
        data = tomllib.loads(text)
        validator.validate(data)
        # The reader answers a key that is like none that it knows with the list of all that it knows.
        for place in range(len(list(tables(data, schema, schema)))):
            broken = copy.deepcopy(data)
            table, keys = list(tables(broken, schema, schema))[place]
            table["zzzzzzzzzzzz"] = 1
            assert not validator.is_valid(broken), (kind, keys)
            path.write_text(tomli_w.dumps(broken))
            answer = run(binary, *(read_broker if kind == "broker" else read_state))
            known = re.search(r"use one of (.*)", answer.stderr)
            assert known and set(re.findall(r"`(.*?)`", known[1])) == keys, (kind, keys, answer.stderr)
            compared += 1
        path.write_text(text)
    print(f"schemas: {len(files)} files are valid, and {compared} tables have the keys that the readers know")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(str(Path(sys.argv[1]).resolve()), Path(directory))
