name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  METADATA_SERVER_DETECTION: none

jobs:
  # The tests against real programs need Debian and root: `.ci/run` has them.
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
        node: [20, current]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          # The first release is built from the history.
          fetch-depth: 0
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      - run: npm ci
      - run: npm run lint
      - run: npm run typecheck
      - run: npm test
      - run: npm run test:sweeps -- '\.long\.test'
      - name: Take over from the first release
        if: runner.os == 'Linux'
        run: >-
          KUBEROLL_CACHE=$(bash test/real/install.sh release)
          npm test -- --config test/real/jest.config.js test/real/first-release

  action:
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@v4
      - uses: ./
        with:
          files: templates/**/*.sh
          strict: true
