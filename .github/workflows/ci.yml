name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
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

  package:
    if: startsWith(github.ref, 'refs/tags/')
    needs: test
    # The oldest runner, so that the binary runs on the most systems.
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v4
      - run: echo "$CONDA/condabin" >>"$GITHUB_PATH"
      - run: scripts/package
      - uses: actions/upload-artifact@v4
        with:
          name: forge
          path: dist
