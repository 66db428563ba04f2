# dist puts these steps before each build of release.yml.
- name: Get Rust with the WASM target
  run: |
    . scripts/lib/rust.sh
    rustup toolchain install "$pinned_rust" --profile minimal --target "$wasm"
    rustup default "$pinned_rust"
# dist sets RUSTFLAGS, and cargo then ignores those of .cargo/config.toml.
- name: Set the build's flags
  run: printf '%s\n' 'RUSTFLAGS=--cfg erase_components' FORGE_WASM=require >>"$GITHUB_ENV"
- name: Gather the licences
  run: |
    [ "$RUNNER_OS" != Linux ] || { sudo apt-get update && sudo apt-get install -y musl-tools; }
    scripts/licences >THIRD-PARTY.txt
