# shellcheck shell=bash disable=SC2154
# Finds or installs a Rust toolchain that can build for WASM.

oldest_rust=1.95.0
pinned_rust=1.96.0
wasm=wasm32-unknown-unknown

rust_is_recent() { have rustc && at_least "$(rustc -V 2>/dev/null | cut -d' ' -f2)" "$oldest_rust"; }
rust_is_complete() {
  rust_is_recent && [ -d "$(rustc --print target-libdir --target "$wasm")" ] &&
    cargo clippy -V >/dev/null 2>&1 && cargo fmt --version >/dev/null 2>&1
}

rust_from_rustup() {
  have rustup || return 1
  step "Installing the WASM target with rustup"
  if rust_is_recent; then
    rustup target add "$wasm" && rustup component add clippy rustfmt
  else
    rustup toolchain install "$pinned_rust" --profile minimal -c clippy -c rustfmt -t "$wasm" &&
      export RUSTUP_TOOLCHAIN=$pinned_rust
  fi
}

rust_from_conda() {
  from_conda "rust-$pinned_rust" "rust=$pinned_rust" "rust-std-$wasm=$pinned_rust" || return 1
  # Its own linker brings an older C library than the one that SQLite is compiled against.
  export "CARGO_TARGET_$(rustc --print host-tuple | tr 'a-z-' 'A-Z_')_LINKER=cc"
}

need_rust() {
  have cc || from_system gcc libc6-dev || fail "a C compiler (cc) is needed and could not be installed"
  have cargo || PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
  if [ -e "$cache/rust-$pinned_rust/.complete" ]; then
    rust_from_conda
  elif ! rust_is_complete && ! rust_from_rustup; then
    echo "rustup cannot provide the WASM target, so conda-forge is next." >&2
    rust_from_conda || true
  fi
  rust_is_complete ||
    fail "Rust $oldest_rust or later with the $wasm target could not be installed; install rustup or micromamba and run this again"
}

# Sets $release_target. On Linux a release is static, and only rustup has the target for that.
need_release_target() {
  release_target=$(rustc --print host-tuple)
  if [ "$(uname)" = Linux ] && [ "$(rustup which rustc 2>/dev/null)" = "$(rustc --print sysroot)/bin/rustc" ]; then
    release_target=${release_target/-gnu/-musl}
    rustup target add "$release_target"
    have musl-gcc || from_system musl-tools || fail "musl-gcc is needed and could not be installed"
  fi
}

# Builds what the release workflow does, and sets $release to it.
build_release() {
  need_release_target
  step "Building the release for $release_target"
  FORGE_WASM=require cargo build --locked --package forge --profile dist --target "$release_target"
  # shellcheck disable=SC2034
  release=$CARGO_TARGET_DIR/$release_target/dist/forge
}

need_cargo_leptos() {
  local tool name version
  for tool in "cargo-leptos 0.3.11 --locked --features no_downloads" "wasm-bindgen-cli 0.2.130 --bin wasm-bindgen"; do
    read -r name version _ <<<"$tool"
    if [ ! -d "$cache/$name-$version/bin" ]; then
      step "Building $name $version (several minutes, once)"
      # Unoptimised, because these run for seconds and would take far longer to build.
      # One of cargo-leptos's dependencies asks for a newer Rust than it needs.
      # shellcheck disable=SC2086
      env -u RUSTFLAGS -u CARGO_TARGET_DIR CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_LTO=off \
        cargo install ${tool/ / --version } --ignore-rust-version --root "$cache/$name-$version" || fail "$name could not be built"
    fi
    PATH=$cache/$name-$version/bin:$PATH
  done
}
