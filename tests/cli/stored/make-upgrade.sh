#!/bin/sh
# Writes upgrade.bundle and upgrade.pin beside this script. Run it with release 0.1.0 of git-trustline on PATH.
# The history holds what later releases see differently. Never remake it: it stands for what users have stored.
#
# Usage: make-upgrade.sh KEY, where KEY is the OpenSSH file of the Ed25519 key whose seed is 32 bytes of value 1.
set -eu
out=$(cd "$(dirname "$0")" && pwd)/upgrade
HOME=$(mktemp -d)
trap 'rm -rf "$HOME"' EXIT
export HOME GIT_CONFIG_NOSYSTEM=1
install -m 600 "$1" "$HOME/key"
cd "$HOME"
git config --global user.name Test
git config --global user.email test@example.invalid
git init -q -b main work
cd work

put() { mkdir -p "$(dirname "$1")" && cat > "$1"; }
commit() { git add -A && git commit -qm "$1" && git trustline attest; }
approve() { git trustline approve --yes --key ../key -m "$1"; }
claude() {
    echo "{\"permissions\": {\"defaultMode\": \"acceptEdits\", \"allow\": [$1], \"deny\": [$2]}}" | put .claude/settings.json
}
skill() { printf -- '---\nname: release\nallowed-tools: %s\n---\nCut a release.\n' "$1" | put .claude/skills/release/SKILL.md; }

claude '"Bash(make test)"' '"Edit", "Write"'
skill 'Read'
printf 'sandbox_mode = "workspace-write"\napproval_policy = "on-request"\n' | put .codex/config.toml
echo 'prefix_rule(pattern = ["git", "status"])' | put .codex/rules/default.rules
echo '{"tools": {"allowed": ["run_shell_command(git status)"]}}' | put .gemini/settings.json
git trustline init --key ../key
commit "Protect"

skill 'Read, Bash(make release)'
echo '{"networkPolicy": {"default": "deny"}}' | put .cursor/sandbox.json
commit "Change files that this release does not watch"

claude '"Bash(make test)"' '"Edit"'
commit "Drop a deny that this release takes for redundant"
git tag doubted

claude '"Bash(make test)", "Bash(make lint)"' '"Edit"'
approve "for the linter"
commit "Allow the linter"

# An entry that a branch makes, drops, and replaces by another.
git switch -qc topic
claude '"Bash(make test)", "Bash(make lint)", "Bash(make all)"' '"Edit"'
approve "too much"
git commit -qam "Allow everything"
git checkout -q main -- .
echo '{"tools": {"allowed": ["run_shell_command(git log)"]}}' | put .gemini/settings.json
approve "for the history"
git commit -qam "Let Gemini read the log instead"
git switch -q main
git merge -q --no-ff --no-edit topic
git trustline attest

claude '"Bash(make lint)"' '"Edit"'
commit "Narrow"

git trustline pin > "$out.pin"
git bundle create "$out.bundle" main doubted refs/notes/trustline
