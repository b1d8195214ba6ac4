#!/bin/sh
# Usage: make.sh NAME, with git-trustline on PATH. Writes NAME.bundle and NAME.pin beside this script.
# Run it once for each new version of a stored format. Never remake the bundle of one that has been released.
set -eu
out=$(cd "$(dirname "$0")" && pwd)/$1
HOME=$(mktemp -d)
trap 'rm -rf "$HOME"' EXIT
export HOME GIT_CONFIG_NOSYSTEM=1
cd "$HOME"
git config --global user.name Test
git config --global user.email test@example.invalid
for name in alice bob ci; do git trustline key generate $name; done
git init -q -b main work
cd work

put() { mkdir -p "$(dirname "$1")" && cat > "$1"; }
commit() { git add -A && git commit -qm "$1"; }
approve() { git trustline approve --yes --key "../$1" -m "$2"; }

put .trustline/policies/agent.toml <<'END'
version = "trustline.policy/v2"
name = "agent"
redact = ["note"]

[[rule]]
id = "read"
effect = "allow"
labels = ["read"]
when.path.under = ["docs", "src"]

[[rule]]
id = "no-secrets"
effect = "deny"
tools = ["*"]
when.path.path_glob = ["**/.env"]

[[quota]]
id = "reads"
tools = ["fs.*"]
limit = 5
END
put .trustline/policies/old.json <<'END'
{"version": "trustline.policy/v1", "name": "old", "defaultEffect": "deny",
 "toolRules": [{"id": "ask", "effect": "approval", "tools": ["shell.run"]}]}
END
put .trustline/tools/fs.toml <<'END'
version = "trustline.tools/v1"
command = ["python3", "server.py"]

[[tool]]
name = "read"
label = "read"
definition = '{"name": "read", "inputSchema": {"type": "object", "properties": {"path": {"type": "string"}}}}'
END
put .trustline/fixtures/own.toml <<'END'
policy = "agent"

[[case]]
name = "reads the docs"
tool = "fs.read"
arguments = { path = "docs/a.md" }
expect = "allow"

[[guard]]
name = "never reads .env"
tools = ["fs.read"]
when.path.path_glob = ["**/.env"]
expect = "deny"
END
echo '{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "fs.read", "arguments": {"path": "src/a", "note": "private"}}}' |
    put .trustline/fixtures/recorded.jsonl
echo '{"permissions": {"allow": ["Bash(make test)"], "deny": ["Read(.env)"]},
 "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "sh start.sh"}]}]}}' | put .claude/settings.json
echo '{"permission": {"bash": {"*": "ask", "rm *": "deny"}}}' | put web/opencode.json
echo 'prefix_rule(pattern = ["git", "status"])' | put .codex/rules/default.rules
echo '{"mcpServers": {"fs": {"command": "git", "args": ["trustline", "broker", "fs"]}}}' | put .mcp.json
echo 'true' | put start.sh
echo 'pass' | put server.py

git trustline init --key ../alice
commit "Protect"
git trustline attest

git trustline key add bob ../bob.pub --role reviewer
git trustline key add ci ../ci.pub --role attester
sed 's/threshold = 1/threshold = 2/' .trustline/trust.toml > ../edited && mv ../edited .trustline/trust.toml
approve alice "two reviewers"
commit "Require two reviewers"
git tag first-with-ci

git switch -qc topic
echo 'false' | put start.sh
approve alice "a new hook script: «é»"
approve bob ""
commit "Change an artifact"
sed 's/limit = 5/limit = 4/' .trustline/policies/agent.toml > ../edited && mv ../edited .trustline/policies/agent.toml
commit "Narrow"
git switch -q main
git merge -q --no-ff --no-edit topic

git trustline attest first-with-ci~..main --key ../ci
git trustline pin > "$out.pin"
git bundle create "$out.bundle" main refs/notes/trustline
