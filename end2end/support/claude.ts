import { spawnSync } from "node:child_process";
import path from "node:path";
import { type Machine, which } from "./machine";

/**
 * Gives the words that run a command beside the stand-in API, with a dummy key for it.
 * Where the system allows, both run in a network namespace that has nothing but loopback.
 */
function besideStandInApi(machine: Machine): string[] {
  machine.install("node", process.execPath);
  const [unshare, ip] = [which("unshare"), which("ip")];
  const isolates = unshare && ip && spawnSync(unshare, ["-rn", ip, "link", "set", "lo", "up"]).status === 0;
  machine.standIn(
    "with-stand-in-api",
    `${isolates ? `${ip} link set lo up` : ""}
    port=$HOME/port-$$; : > "$port"
    node "${path.join(import.meta.dirname, "stand-in-api.mjs")}" "$HOME" "$port" > /dev/null 2>&1 &
    until [ -s "$port" ]; do sleep 0.1; done
    export ANTHROPIC_BASE_URL=http://127.0.0.1:$(cat "$port") ANTHROPIC_AUTH_TOKEN=dummy-key
    export CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 DISABLE_AUTOUPDATER=1
    "$@"; status=$?; kill $!; exit $status`,
  );
  return [...(isolates ? [unshare, "-rn"] : []), "with-stand-in-api"];
}

/** Puts the real Claude Code on PATH, for FORGE to start. */
export function installClaude(machine: Machine, program: string): void {
  machine.standIn("claude", `exec ${besideStandInApi(machine).join(" ")} "${program}" "$@"`);
}

/** Starts the real Claude Code in a tmux session, as a person would. */
export function startClaude(
  machine: Machine,
  program: string,
  session: string,
  project: string,
  allowed: string[],
  mode = "manual",
): void {
  const folder = machine.path(`code/${project}`);
  machine.install("claude", program);
  const settings = { hasCompletedOnboarding: true, projects: { [folder]: { hasTrustDialogAccepted: true } } };
  machine.write("home/.claude.json", JSON.stringify(settings));
  machine.write("home/.claude/settings.json", JSON.stringify({ permissions: { allow: allowed } }));

  const command = [...besideStandInApi(machine), "claude", "--model", "claude-sonnet-5-6", "--permission-mode", mode];
  machine.tmux("new-session", "-d", "-x", "120", "-y", "40", "-s", session, "-c", folder, ...command);
}
