name: CI

on:
  pull_request:
  merge_group:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: cargo fmt --check
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: cargo test --locked

  # The action builds itself from `action/`, and checks the demo repository in the workspace.
  action:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          path: action
          persist-credentials: false
      - name: Make the demo repository the workspace
        id: demo
        run: |
          cargo install --locked --debug --path action --root "$RUNNER_TEMP/debug"
          "$RUNNER_TEMP/debug/bin/git-trustline" demo "$RUNNER_TEMP/demo"
          cp -R "$RUNNER_TEMP/demo/project/." .
          echo /action/ >>.git/info/exclude
          echo "pin=$(git config trustline.pin)" >>"$GITHUB_OUTPUT"
          # The action reads its commits from the event, so this run's event becomes the demo's last push.
          jq -n --arg before "$(git rev-parse HEAD~)" --arg after "$(git rev-parse HEAD)" \
            '{ref: "refs/heads/main", before: $before, after: $after,
              repository: {default_branch: "main"}}' >"$RUNNER_TEMP/event.json"
      - id: trustline
        uses: ./action
        env:
          TRUSTLINE_EVENT_NAME: push
          TRUSTLINE_EVENT_PATH: ${{ runner.temp }}/event.json
        with:
          pin: ${{ steps.demo.outputs.pin }}
      - name: The approved widening passed
        env:
          RESULT: ${{ steps.trustline.outputs.ok }} ${{ steps.trustline.outputs.digest }}
        run: test "$RESULT" = "true $("$RUNNER_TEMP/debug/bin/git-trustline" digest HEAD --format json | jq -j .state)"
