name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        node: [20, 22, 24]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      # The suite starts this image itself. Without a container engine it would skip the live tests; this step fails.
      - name: Pull SQL Server 2022
        run: docker pull mcr.microsoft.com/mssql/server:2022-latest
      - run: .ci/run
