name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/forge-dev
            ~/.cargo/registry
          key: test-${{ hashFiles('Cargo.lock', 'scripts/lib/*') }}
          restore-keys: test-
      # Ubuntu forbids the user namespaces in which tests fill a disk and keep agents off the network.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # The scripts take some tools from conda-forge.
      - run: echo "$CONDA/condabin" >>"$GITHUB_PATH"
      - run: .ci/run
