# shellcheck shell=bash
# Shared by the scripts: where things go, and how a missing program is installed.

cache=${FORGE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/forge-dev}
mkdir -p "$cache"
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$cache/target}

step() { printf '\n==> %s\n' "$*" >&2; }
fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}
have() { command -v "$1" >/dev/null 2>&1; }

# at_least HAVE WANT: compares two dotted versions.
at_least() { [ "$(printf '%s\n' "$2" "$1" | sort -V | head -n 1)" = "$2" ]; }

# from_conda NAME PACKAGE...: installs from conda-forge into the cache, once, and puts that first on PATH.
from_conda() {
  local prefix=$cache/$1 tool
  shift
  if [ ! -e "$prefix/.complete" ]; then
    tool=$(command -v micromamba || command -v mamba || command -v conda) || return 1
    step "Installing $* from conda-forge"
    rm -rf "$prefix"
    "$tool" create -y -q -p "$prefix" --override-channels -c conda-forge "$@" >&2 || return 1
    touch "$prefix/.complete"
  fi
  PATH=$prefix/bin:$PATH
}

# from_system PACKAGE...: installs with apt or Homebrew.
from_system() {
  local as_root=()
  if have apt-get; then
    if [ "$(id -u)" != 0 ]; then
      have sudo || return 1
      as_root=(sudo)
    fi
    step "Installing $* with apt"
    ${as_root[@]+"${as_root[@]}"} sh -c 'apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null' apt "$@" >&2
  elif have brew; then
    step "Installing $* with Homebrew"
    brew install "$@" >&2
  else
    return 1
  fi
}

# need PROGRAM [PACKAGE]: installs a program that is missing, without root if it can.
need() {
  have "$1" || from_conda "$1" "${2:-$1}" || from_system "${2:-$1}" || true
  have "$1" || fail "$1 is needed and could not be installed; install it and run this again"
}
