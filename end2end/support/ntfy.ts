import { spawn } from "node:child_process";
import { expect, peer } from "./fixtures";
import { freePort, type Machine } from "./machine";

export interface Button {
  label: string;
  url: string;
  method: string;
  headers: Record<string, string>;
}

export interface Published {
  event: "message" | "message_delete";
  sequence_id: string;
  message: string;
  click: string;
  actions?: Button[];
}

/** Starts a real ntfy server on loopback, and gives its address. */
export async function startNtfy(machine: Machine): Promise<string> {
  const address = `127.0.0.1:${await freePort()}`;
  // A test's polls would use up the usual burst of 60.
  machine.write("ntfy.yml", "visitor-request-limit-burst: 100000\n");
  const flags = ["serve", "--config", machine.path("ntfy.yml"), "--listen-http", address];
  machine.keep(spawn(peer("FORGE_TEST_NTFY"), flags, { env: machine.environment, stdio: "ignore" }));
  await expect(async () => expect((await fetch(`http://${address}/v1/health`)).ok).toBe(true)).toPass();
  return `http://${address}`;
}

export async function published(topic: string): Promise<Published[]> {
  const lines = (await (await fetch(`${topic}/json?poll=1`)).text()).split("\n");
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}

/** Makes the request that the phone would, and gives its status. */
export async function tap(message: Published, label: string): Promise<number> {
  const button = message.actions?.find((action) => action.label === label);
  if (!button) throw new Error(`there is no button ${label} in ${JSON.stringify(message)}`);
  return (await fetch(button.url, { method: button.method, headers: button.headers })).status;
}
