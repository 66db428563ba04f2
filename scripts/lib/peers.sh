# shellcheck shell=bash disable=SC2154
# The real programs that the tests run against. Each is a pinned copy in the cache, never the machine's own.

bd_version=1.3.0
# shellcheck disable=SC2034
earlier_bd_version=1.1.0
oldest_go=1.26.5
claude_version=2.1.358
codex_version=0.177.3
opencode_version=1.19.5
gemini_version=0.72.0
qwen_version=0.24.4
pi_version=1.11.0
copilot_version=1.0.102
ccusage_version=20.0.24
agentsview_version=0.46.1
gitea_version=1.25.5
ntfy_version=2.21
# As in tests/fixtures/collector/manifest.yaml.
collector_version=0.165.0
gh_version=2.102.0
geckodriver_version=0.37.1
kubernetes_version=1.34.3
etcd_version=3.4.16
oldest_node=20.0.0

# Tests say that they are skipped when their peer is absent. CI must run them all.
do_without() {
  [ -z "${CI:-}" ] || fail "$1"
  printf 'warning: %s, so its tests will be skipped\n' "$1" >&2
}

go_is_recent() { have go && at_least "$(go env GOVERSION | tr -d go)" "$oldest_go"; }

want_go() { go_is_recent || from_conda go "go-nocgo>=$oldest_go" || have go || from_system golang || true; }

# need_bd [VERSION]
# shellcheck disable=SC2120
need_bd() {
  local version=${1:-$bd_version}
  local bin=$cache/bd-$version/bin
  if [ ! -x "$bin/bd" ]; then
    want_go
    step "Building bd $version with embedded Dolt (about five minutes, once)"
    CC=cc CGO_ENABLED=1 GOFLAGS=-tags=gms_pure_go GOBIN=$bin go install "github.com/steveyegge/beads/cmd/bd@v$version" ||
      { do_without "bd could not be built (it needs Go $oldest_go)" && return; }
  fi
  export FORGE_TEST_BD=$bin/bd
}

need_collector() {
  local prefix=$cache/otelcol-$collector_version manifest=$PWD/tests/fixtures/collector/manifest.yaml
  if [ ! -x "$prefix/otelcol" ]; then
    want_go
    step "Building OpenTelemetry's collector $collector_version (about two minutes, once)"
    mkdir -p "$prefix"
    (cd "$prefix" && CGO_ENABLED=0 go run "go.opentelemetry.io/collector/cmd/builder@v$collector_version" --config "$manifest") ||
      { do_without "OpenTelemetry's collector could not be built" && return; }
  fi
  export FORGE_TEST_COLLECTOR=$prefix/otelcol
}

node_is_recent() { have npm && at_least "$(node -v | tr -d v)" "$oldest_node"; }

need_node() {
  node_is_recent || from_conda node "nodejs>=22" || from_system nodejs npm || true
  node_is_recent || fail "Node.js $oldest_node or later is needed and could not be installed"
}

# need_agent VARIABLE PROGRAM PACKAGE VERSION
need_agent() {
  local prefix=$cache/$2-$4
  if [ ! -e "$prefix/.complete" ]; then
    step "Installing $3 $4"
    npm install --prefix "$prefix" --no-audit --no-fund "$3@$4" ||
      { do_without "$3 could not be installed" && return; }
    touch "$prefix/.complete"
  fi
  export "$1=$prefix/node_modules/.bin/$2"
}

need_claude() { need_agent FORGE_TEST_CLAUDE claude @anthropic-ai/claude-code "$claude_version"; }

need_other_agents() {
  need_agent FORGE_TEST_CODEX codex @openai/codex "$codex_version"
  need_agent FORGE_TEST_OPENCODE opencode opencode-ai "$opencode_version"
  need_agent FORGE_TEST_GEMINI gemini @google/gemini-cli "$gemini_version"
  # The rest need a later Node.js than FORGE's own tests do.
  at_least "$(node -v | tr -d v)" 22.19.0 || from_conda node "nodejs>=22" ||
    { do_without "Node.js 22.19 could not be installed for the other agents" && return; }
  need_agent FORGE_TEST_QWEN qwen @qwen-code/qwen-code "$qwen_version"
  need_agent FORGE_TEST_PI pi @earendil-works/pi-coding-agent "$pi_version"
  # Its licence is not an open one. It lets anyone install and run it, and FORGE ships none of it.
  need_agent FORGE_TEST_COPILOT copilot @github/copilot "$copilot_version"
}

# Fills an npm cache of its own, so that a test can install a real project's dependencies with no network.
need_node_project() {
  local prefix source=tests/fixtures/node-project
  prefix=$cache/node-project-$(cksum <"$source/package-lock.json" | cut -d' ' -f1)
  if [ ! -e "$prefix/npmrc" ]; then
    step "Fetching husky and commitlint"
    mkdir -p "$prefix"
    cp "$source/package.json" "$source/package-lock.json" "$prefix"
    npm ci --prefix "$prefix" --cache "$prefix/cache" --ignore-scripts --no-audit --no-fund ||
      { do_without "husky and commitlint could not be fetched" && return; }
    printf '%s\n' offline=true audit=false update-notifier=false "cache=$prefix/cache" \
      "registry=$(npm config get registry)" >"$prefix/npmrc"
  fi
  export FORGE_TEST_NODE_PROJECT=$prefix/npmrc
}

need_ccusage() {
  local prefix=$cache/ccusage-$ccusage_version
  if [ ! -e "$prefix/.complete" ]; then
    step "Installing ccusage $ccusage_version"
    npm install --prefix "$prefix" --no-audit --no-fund "ccusage@$ccusage_version" || fail "ccusage could not be installed"
    touch "$prefix/.complete"
  fi
  # The native program itself, so that Node's start is not counted against it.
  FORGE_BENCH_CCUSAGE=$(echo "$prefix"/node_modules/@ccusage/*/bin/ccusage)
  chmod +x "$FORGE_BENCH_CCUSAGE"
  export FORGE_BENCH_CCUSAGE
}

need_agentsview() {
  local prefix=$cache/agentsview-$agentsview_version
  if [ ! -e "$prefix/.complete" ]; then
    step "Installing agentsview $agentsview_version"
    python3 -m pip install --quiet --no-deps --target "$prefix" "agentsview==$agentsview_version" ||
      { do_without "agentsview could not be installed" && return; }
    touch "$prefix/.complete"
  fi
  export FORGE_BENCH_AGENTSVIEW=$prefix/agentsview/bin/agentsview
  chmod +x "$FORGE_BENCH_AGENTSVIEW"
}

# Chromium with no window code, which Debian packages apart. The tests take two thirds of the time in it.
prefer_headless_shell() {
  [ -z "${FORGE_TEST_CHROMIUM:-}" ] || return 0
  have chromium-headless-shell || { grep -qsx ID=debian /etc/os-release && from_system chromium-headless-shell; } || return 0
  FORGE_TEST_CHROMIUM=$(command -v chromium-headless-shell)
}

need_browser_tools() {
  local prefix browser
  prefix=$cache/end2end-$(cksum <end2end/package-lock.json | cut -d' ' -f1)
  if [ ! -e "$prefix/.complete" ]; then
    step "Installing Playwright and the linters"
    mkdir -p "$prefix"
    cp end2end/package.json end2end/package-lock.json "$prefix"
    npm ci --prefix "$prefix" --no-audit --no-fund || fail "the packages in end2end/ could not be installed"
    touch "$prefix/.complete"
  fi
  rm -rf end2end/node_modules
  ln -s "$prefix/node_modules" end2end/node_modules
  PATH=$prefix/node_modules/.bin:$PATH

  find_browser() { browser=${FORGE_TEST_CHROMIUM:-$(command -v chromium || command -v chromium-browser || command -v google-chrome)}; }
  find_browser || { from_system chromium && find_browser; } ||
    fail "Chromium could not be installed; install it, or name one in FORGE_TEST_CHROMIUM"
  export FORGE_TEST_CHROMIUM=$browser
}

# The headless shell has no notifications.
need_whole_chromium() {
  find_whole() { FORGE_TEST_WHOLE_CHROMIUM=$(command -v chromium || command -v chromium-browser || command -v google-chrome); }
  find_whole || { from_system chromium && find_whole; } || do_without "Chromium could not be installed"
  export FORGE_TEST_WHOLE_CHROMIUM
}

# need_from_conda VARIABLE PROGRAM VERSION [PACKAGE]: in a subshell, since a package can bring a git of its own onto PATH.
need_from_conda() {
  (from_conda "$2-$3" "${4:-$2}=$3") || { do_without "$2 could not be installed from conda-forge" && return; }
  export "$1=$cache/$2-$3/bin/$2"
}

# Phones run WebKit. Both browsers are Debian's, which has no package of Firefox's driver.
need_other_engines() {
  { have firefox-esr && have WebKitWebDriver && have Xvfb; } || from_system firefox-esr webkit2gtk-driver xvfb ||
    { do_without "Firefox and WebKit could not be installed" && return; }
  FORGE_TEST_WEBKIT_DRIVER=$(command -v WebKitWebDriver)
  export FORGE_TEST_WEBKIT_DRIVER
  need_from_conda FORGE_TEST_GECKODRIVER geckodriver "$geckodriver_version"
}

need_gitea() { need_from_conda FORGE_TEST_GITEA gitea "$gitea_version"; }

need_ntfy() { need_from_conda FORGE_TEST_NTFY ntfy "$ntfy_version"; }

need_gh() { need_from_conda FORGE_TEST_GH gh "$gh_version"; }

need_kubectl() { need_from_conda FORGE_TEST_KUBECTL kubectl "$kubernetes_version" kubernetes-client; }

need_kubernetes_server() {
  # conda-forge builds the server for Linux alone.
  [ "$(uname)" = Linux ] || return 0
  need_from_conda FORGE_TEST_KUBE_APISERVER kube-apiserver "$kubernetes_version" kubernetes-server
  need_from_conda FORGE_TEST_ETCD etcd "$etcd_version"
}

# unpack_debs FOLDER PACKAGE...: with the libraries that they need and this system lacks.
unpack_debs() (
  local folder=$1 libraries deb
  shift
  rm -rf "$folder" && mkdir -p "$folder" && cd "$folder" && apt-get update -qq || return
  libraries=$(apt-get install --simulate --no-install-recommends "$@" | awk '$1 == "Inst" && $2 ~ /^lib/ { print $2 }')
  # shellcheck disable=SC2086
  apt-get download -qq -o APT::Sandbox::User=root "$@" $libraries || return
  for deb in *.deb; do dpkg-deb -x "$deb" . && rm "$deb" || return; done
)

# Unpacked and not installed, since the package would start a server. Only root can make the hosts' namespaces.
need_sshd() {
  local prefix=$cache/openssh
  [ "$(id -u)" = 0 ] && have apt-get || return 0
  if [ ! -e "$prefix/.complete" ]; then
    step "Unpacking OpenSSH and iproute2"
    unpack_debs "$prefix" openssh-server openssh-client iproute2 ||
      { do_without "OpenSSH could not be unpacked" && return; }
    touch "$prefix/.complete"
  fi
  export FORGE_TEST_SSHD=$prefix/usr/sbin/sshd
}

# Not from the system, whose package would start a server.
need_nginx() {
  FORGE_TEST_NGINX=$(command -v nginx || { from_conda nginx nginx && echo "$cache/nginx/sbin/nginx"; }) ||
    do_without "nginx could not be installed"
  export FORGE_TEST_NGINX
}

# It moves one process's clock. On macOS the system's protection keeps it out of tmux.
need_faketime() {
  find_faketime() { FORGE_TEST_FAKETIME=$(find /usr/lib /usr/lib64 -maxdepth 3 -name libfaketimeMT.so.1 2>/dev/null | head -n 1) || true; }
  [ "$(uname)" = Linux ] || return 0
  find_faketime
  [ -n "$FORGE_TEST_FAKETIME" ] || { from_system libfaketime && find_faketime; } || true
  [ -n "$FORGE_TEST_FAKETIME" ] || do_without "libfaketime could not be installed"
  export FORGE_TEST_FAKETIME
}
