# Shows what a change lets an AI agent do, and blocks it until a reviewer has signed it.
# A pull request can edit this file: make `check` a required status, and put .github/ under CODEOWNERS.
name: trustline

on:
  pull_request:
    # `edited` checks again when the pull request gets another base branch.
    types: [opened, synchronize, reopened, edited]
  merge_group:
  push:
    branches: $BRANCHES

permissions: {}

env:
  # The root of trust, as `git trustline pin` prints it.
  TRUSTLINE_PIN: "$PIN"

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
      - uses: $ACTION
        with:
          pin: ${{ env.TRUSTLINE_PIN }}

  # To sign what lands: put an attester's key in the secret TRUSTLINE_KEY of the environment `trustline`,
  # let only protected branches use that environment, and set the variable TRUSTLINE_ATTEST to true.
  attest:
    if: github.event_name == 'push' && vars.TRUSTLINE_ATTEST == 'true'
    needs: check
    runs-on: ubuntu-latest
    timeout-minutes: 20
    environment: trustline
    permissions:
      contents: write # to push refs/notes/trustline
    steps:
      - uses: $CHECKOUT
        with:
          persist-credentials: false
      - uses: $ACTION
        with:
          pin: ${{ env.TRUSTLINE_PIN }}
          key: ${{ secrets.TRUSTLINE_KEY }}
