# As the manual of an earlier release showed it. It must keep working, so never edit it.
name: test
on:
  pull_request:
  pull_request_review:
permissions:
  actions: read
  contents: read
  pull-requests: read
jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - name: Build the image
        run: docker build .
  toprope:
    needs: build
    if: ${{ !cancelled() }} # a skipped job would count as a passed check
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: OWNER/toprope@VERSION
