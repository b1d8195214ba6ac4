#!/bin/sh
# Writes corrected.bundle and corrected.pin beside this script. Run it with release 0.1.0 of git-trustline on PATH.
# Later releases know that some of the attack cases which it writes fail, and that Codex drops the file of rules.
#
# Usage: make-corrected.sh KEY, with the key that make-upgrade.sh takes.
set -eu
out=$(cd "$(dirname "$0")" && pwd)/corrected
HOME=$(mktemp -d)
trap 'rm -rf "$HOME"' EXIT
export HOME GIT_CONFIG_NOSYSTEM=1
install -m 600 "$1" "$HOME/key"
cd "$HOME"
git config --global user.name Test
git config --global user.email test@example.invalid
git init -q -b main work
cd work

mkdir -p .claude .codex/rules
echo '{"permissions": {"allow": ["Bash(make test)", "Edit(~/.ssh/**)"]}}' > .claude/settings.json
echo 'prefix_rule(pattern=["git", "push"], decision="forbidden", not_match=["/usr/bin/git/ push"])' > .codex/rules/a.rules
git trustline init --key ../key
git add -A && git commit -qm protect && git trustline attest
git bundle create "$out.bundle" main refs/notes/trustline
git config trustline.pin | tr -d '\n' > "$out.pin"
