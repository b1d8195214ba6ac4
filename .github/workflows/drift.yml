# Our model of each agent is measured against one version of it. This finds out when the newest one decides otherwise.
name: Drift

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  compare:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {script: claude, package: "@anthropic-ai/claude-code", program: bin/claude.exe}
          - {script: claude_markdown, package: "@anthropic-ai/claude-code", program: bin/claude.exe}
          - {script: gemini, package: "@google/gemini-cli", program: bundle}
          - {script: codex, package: "@openai/codex"}
          - {script: opencode, package: opencode-ai, second: "@opencode/cli"}
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      SCRIPT: ${{ matrix.script }}
      PACKAGE: ${{ matrix.package }}
      PROGRAM: ${{ matrix.program }}
      SECOND: ${{ matrix.second }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: cargo build --locked
      - name: Install the newest release
        run: |
          npm install --prefix "$RUNNER_TEMP/first" "$PACKAGE@latest"
          [ -z "$SECOND" ] || npm install --prefix "$RUNNER_TEMP/second" "$SECOND@latest"
      # The program runs in a namespace with no network, and making that takes root.
      - name: Compare its decisions with ours
        run: |
          programs=$RUNNER_TEMP/first/node_modules/.bin:$RUNNER_TEMP/second/node_modules/.bin
          sudo env "PATH=$programs:$PATH" "SEED=$GITHUB_RUN_NUMBER" python3 "tests/interop/$SCRIPT.py" \
            "$PWD/target/debug/git-trustline" ${PROGRAM:+"$RUNNER_TEMP/first/node_modules/$PACKAGE/$PROGRAM"}
