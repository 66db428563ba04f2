import { type ChildProcess, execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { expect } from "@playwright/test";

const TOOLS = ["sh", "bash", "env", "cat", "ls", "sleep", "touch", "git", "tmux"];
/** Projects are where people have them: under the home folder, by a name that needs care. */
export const CODE = "my códe";

export function which(program: string): string | undefined {
  const folders = (process.env.PATH ?? "").split(":");
  return folders.map((folder) => path.join(folder, program)).find((file) => fs.existsSync(file));
}

export function binary(): string {
  if (!process.env.FORGE_TEST_BINARY) throw new Error("FORGE_TEST_BINARY is not set; scripts/test sets it");
  return process.env.FORGE_TEST_BINARY;
}

/** For a server that cannot be told to choose its own. */
export async function freePort(): Promise<number> {
  const server = net.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as net.AddressInfo;
  await once(server.close(), "close");
  return port;
}

export interface Bead {
  id: string;
  after?: string[];
  parent?: string;
  [field: string]: unknown;
}

export interface Forge {
  /** The link that FORGE printed, with its token. */
  link: string;
  origin: string;
  token: string;
  stop(signal?: NodeJS.Signals): Promise<void>;
}

/** A home folder, a PATH and a tmux server of a test's own. */
export class Machine {
  readonly root = fs.realpathSync(fs.mkdtempSync("/tmp/forge-e2e-"));
  readonly environment = {
    HOME: this.path("home"),
    FORGE_HOME: this.path("home/.forge"),
    FORGE_TMUX_SOCKET: this.path("tmux.sock"),
    PATH: this.path("bin"),
    TMPDIR: this.path("tmp"),
    SHELL: this.path("bin/bash"),
    LANG: "C.UTF-8",
    // A zone where it is about noon, so that "today" does not end during a test.
    TZ: `<NOON>${new Date().getUTCHours() - 12}`,
    BD_DISABLE_METRICS: "1",
    DOLT_DISABLE_EVENT_FLUSH: "1",
  };
  private readonly servers: ChildProcess[] = [];

  constructor() {
    for (const folder of ["home", "bin", "tmp", "code"]) fs.mkdirSync(this.path(folder));
    for (const tool of TOOLS) this.install(tool, which(tool) ?? tool);
  }

  /** `code` stands for the folder of projects. */
  path(relative: string): string {
    return path.join(this.root, relative.replace(/^code(?=\/|$)/, `home/${CODE}`));
  }

  install(name: string, program: string): void {
    fs.rmSync(this.path(`bin/${name}`), { force: true });
    fs.symlinkSync(program, this.path(`bin/${name}`));
  }

  /** Puts a shell script on PATH as a stand-in for a program. */
  standIn(name: string, script: string): void {
    fs.writeFileSync(this.path(`bin/${name}`), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  }

  write(relative: string, text: string, flag: "w" | "a" = "w"): void {
    fs.mkdirSync(path.dirname(this.path(relative)), { recursive: true });
    fs.writeFileSync(this.path(relative), text, { flag });
  }

  read(relative: string): string {
    return fs.readFileSync(this.path(relative), "utf8");
  }

  /** Replaces a project's issue file, as br does. */
  writeBeads(project: string, beads: Bead[]): void {
    const line = ({ after = [], parent, ...bead }: Bead) => {
      const edge = (type: string) => (target: string) => ({ issue_id: bead.id, depends_on_id: target, type });
      const dependencies = [...after.map(edge("blocks")), ...(parent ? [parent] : []).map(edge("parent-child"))];
      const usual = { title: `Task ${bead.id}`, status: "open", priority: 2, issue_type: "task" };
      return `${JSON.stringify({ ...usual, created_at: new Date(), updated_at: new Date(), dependencies, ...bead })}\n`;
    };
    const file = `code/${project}/.beads/issues.jsonl`;
    this.write(`${file}.tmp`, beads.map(line).join(""));
    fs.renameSync(this.path(`${file}.tmp`), this.path(file));
  }

  /** Logs a Claude Code call that cost this many dollars. */
  logCall(id: string, dollars: number, cwd?: string): void {
    const message = { id, model: "claude-sonnet-5-6", usage: { input_tokens: 0, output_tokens: dollars * 100_000 } };
    const record = { type: "assistant", sessionId: "s1", requestId: id, timestamp: new Date(), cwd, message };
    this.write("home/.claude/projects/-shop/s1.jsonl", `${JSON.stringify(record)}\n`, "a");
  }

  run(folder: string, program: string, ...args: string[]): string {
    fs.mkdirSync(this.path(folder), { recursive: true });
    const options = { cwd: this.path(folder), env: this.environment, encoding: "utf8", stdio: "pipe" } as const;
    return execFileSync(path.resolve(this.path("bin"), program), args, options);
  }

  /** Runs one of FORGE's own commands in a project. */
  forge(project: string, ...args: string[]): string {
    return this.run(`code/${project}`, binary(), ...args).trim();
  }

  git(project: string, ...args: string[]): string {
    return this.run(`code/${project}`, "git", "-c", "user.name=Test", "-c", "user.email=test@example.com", ...args);
  }

  tmux(...args: string[]): string {
    return this.run("code", "tmux", "-u", "-f", "/dev/null", "-S", this.environment.FORGE_TMUX_SOCKET, ...args);
  }

  /** Starts an embedded Dolt project with the real bd, and gives a way to run bd in it. */
  initBd(program: string, project: string): (...args: string[]) => string {
    this.install("bd", program);
    const bd = (...args: string[]) => this.run(`code/${project}`, "bd", ...args);
    this.run(`code/${project}`, "git", "init", "-q");
    bd("init", "--prefix", project, "--non-interactive", "--skip-hooks", "--skip-agents", "-q");
    return bd;
  }

  async start(args: string[] = [], port = "0"): Promise<Forge> {
    const server = spawn(binary(), [...args, "--no-open", "--port", port], {
      cwd: this.path("code"),
      env: this.environment,
      stdio: ["ignore", "pipe", "inherit"],
    });
    const stopIt = this.keep(server);
    const ended = once(server, "exit").then(() => [""]);
    const [greeting] = await Promise.race([once(server.stdout, "data"), ended]);
    const link = /https?:\S+/.exec(String(greeting))?.[0];
    if (!link) throw new Error("FORGE printed no link");
    const { origin, searchParams } = new URL(link);
    return { link, origin, token: searchParams.get("token") ?? "", stop: stopIt };
  }

  /** Ends a server with the test, and gives a way to end it sooner. */
  keep(server: ChildProcess): Forge["stop"] {
    this.servers.push(server);
    return (signal) => stop(server, signal);
  }

  /** With all that runs in it, as at a reboot. */
  killTmux(): void {
    const stopAll = ["list-panes", "-a", "-F", "#{?pane_dead,,#{pane_pid}}", ";", "kill-server"];
    const panes = spawnSync("tmux", ["-S", this.environment.FORGE_TMUX_SOCKET, ...stopAll], { encoding: "utf8" });
    for (const session of panes.stdout.match(/\d+/g) ?? []) endSession(session);
  }

  async dispose(): Promise<void> {
    await Promise.all(this.servers.map((server) => stop(server)));
    this.killTmux();
    // A process that was killed may finish a write, and `maxRetries` does not list a folder again.
    await expect(() => fs.rmSync(this.root, { recursive: true, force: true })).toPass({ timeout: 30_000 });
  }
}

/** Kills all that a pane has started. A run's attempt has a process group of its own, so that it outlives its pane. */
function endSession(leader: string): void {
  const killed = new Set<string>();
  // Until none is new, since one can fork between the listing and its end.
  for (let found = [leader]; found.length > 0; ) {
    spawnSync("sh", ["-c", `kill -9 ${found.join(" ")}`]);
    for (const pid of found) killed.add(pid);
    const listing = spawnSync("pgrep", ["-s", leader], { encoding: "utf8" });
    if (listing.error) throw listing.error;
    found = (listing.stdout.match(/\d+/g) ?? []).filter((pid) => !killed.has(pid));
  }
}

async function stop(server: ChildProcess, signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
  if (server.exitCode !== null || server.signalCode !== null) return;
  server.kill(signal);
  await once(server, "exit");
}
