name: Vulnerabilities

on:
  schedule:
    - cron: "17 4 * * *" # An advisory can appear while the code stands still.
  pull_request:
    paths: ["**/go.mod", "**/go.sum"]
  workflow_call:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  govulncheck:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
          check-latest: true
          cache-dependency-path: "**/go.sum"
      - run: make vuln
