import type { Machine } from "./machine";

interface Call {
  bead?: string | null;
  at?: Date;
  /** The project that it is made in. */
  project?: string;
  model?: string;
}

/** Adds a call to a worker's log. At the usual model's price it costs this many dollars. */
export function spend(machine: Machine, worker: string, dollars: number, call: Call = {}): void {
  const message = { model: call.model ?? "claude-sonnet-5-6", usage: { output_tokens: Math.round(dollars * 100_000) } };
  const cwd = call.project && machine.path(`code/${call.project}`);
  const record = { type: "assistant", timestamp: call.at ?? new Date(), bead_id: call.bead, cwd, message };
  machine.write(`home/.forge/logs/${worker}.log`, `${JSON.stringify(record)}\n`, "a");
}
