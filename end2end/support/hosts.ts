import { type ChildProcess, execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { peer, test } from "./fixtures";
import { binary, Machine, which } from "./machine";

const SCRIPT = path.resolve(import.meta.dirname, "../../crates/testkit/ssh-hosts.sh");

/** Hosts with a real sshd, each in namespaces of its own. The test is skipped where they cannot be made. */
export class Network {
  private readonly folder: string;
  private readonly held: ChildProcess[] = [];
  private readonly hosts: Machine[] = [];

  private constructor(private readonly hub: Machine) {
    this.folder = hub.path("network");
  }

  static async start(hub: Machine): Promise<Network> {
    peer("FORGE_TEST_SSHD");
    test.skip(spawnSync(SCRIPT, ["check"]).status !== 0, "the hosts need root, namespaces and veth links");
    const network = new Network(hub);
    fs.mkdirSync(network.folder);
    await network.hold("hub");
    hub.install("ssh", path.join(network.folder, "ssh"));
    return network;
  }

  /** Starts a host, and adds it to the hub. Its tmux server, and so each pane, is inside it. */
  async add(name: string): Promise<Machine> {
    const host = new Machine();
    this.hosts.push(host);
    host.install("forge", binary());
    const variables = Object.entries(host.environment).map(([key, value]) => `${key}=${value}`);
    await this.hold("host", name, ...variables);
    const tmux = [which("tmux") ?? "tmux", "-u", "-f", "/dev/null", "-S", host.environment.FORGE_TMUX_SOCKET];
    const entrance = path.join(this.folder, "hosts", name, "enter");
    host.run("code", entrance, ...tmux, "start-server", ";", "set", "-g", "exit-empty", "off");
    this.hub.forge("", "hosts", "add", name, "--workspace", host.path("code"));
    return host;
  }

  /** While it is cut, packets vanish and no connection is closed. */
  link(name: string, order: "cut" | "restore"): void {
    execFileSync(SCRIPT, [order, this.folder, name]);
  }

  async dispose(): Promise<void> {
    for (const script of this.held.reverse()) {
      script.stdin?.end();
      await once(script, "exit");
    }
    await Promise.all(this.hosts.map((host) => host.dispose()));
  }

  private async hold(verb: string, ...words: string[]): Promise<void> {
    const script = spawn(SCRIPT, [verb, this.folder, ...words], { stdio: ["pipe", "pipe", "inherit"] });
    const [said] = await Promise.race([once(script.stdout, "data"), once(script, "exit")]);
    if (String(said) !== "ready\n") throw new Error(`the ${verb} did not start`);
    this.held.push(script);
  }
}
