# Shows what a change lets an AI agent do, and fails it if an agent breaks a required guard.
# A pull request can edit this file: make `check` a required status, and put .github/ under CODEOWNERS.
name: trustline

on:
  pull_request:
    # `edited` checks again when the pull request gets another base branch.
    types: [opened, synchronize, reopened, edited]
  merge_group:

permissions: {}

jobs:
  # No `if` here: GitHub counts a skipped job as a passed check.
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
      pull-requests: write # for the comment; without it the report is only in the job summary
    steps:
      - uses: $CHECKOUT
        with:
          persist-credentials: false
