# As the manual of an earlier release showed it. It must keep working, so never edit it.
name: toprope
on:
  pull_request:
    types: [opened, synchronize, reopened, edited]
  pull_request_review:
    types: [submitted, dismissed]
  merge_group:
permissions:
  contents: read
  pull-requests: read
jobs:
  toprope:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - run: pip install -e ".[test]" # whatever your gates need
      - uses: OWNER/toprope@VERSION
