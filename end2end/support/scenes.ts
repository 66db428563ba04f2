import fs from "node:fs";
import { expect } from "./fixtures";
import { binary, type Machine } from "./machine";

/** It is in everything that only someone who may see screens should get. */
export const SECRET = "s3cret";

/** A stand-in for Claude Code that asks leave for each command in turn. Enter gives it, which is noted in `home/ran`. */
export function waitingAgent(machine: Machine, session: string, commands: string[]): void {
  const prompt = [
    "─".repeat(60),
    " Bash command",
    "",
    "   $command",
    "",
    " Do you want to proceed?",
    " ❯ 1. Yes",
    "   2. No",
  ];
  const script = `for command; do
      echo "${prompt.join("\n")}"
      read -r _; echo "$command" >> "$HOME/ran"
      printf '\\033[H\\033[J'
    done; sleep 600`;
  if (!fs.existsSync(machine.path("bin/claude"))) machine.standIn("claude", script);
  machine.tmux("new-session", "-d", "-s", session, "-c", machine.path("code/shop"), "claude", ...commands);
}

/** A stand-in agent at a permission prompt, a worker's log, a view, and runs that have failed, are in review and have asked. */
export async function busyShop(machine: Machine): Promise<void> {
  const card = (id: string) =>
    `${JSON.stringify({ id, title: `Task ${id}`, description: "Do it", status: "ready" })}\n`;
  machine.write("code/shop/.ringmaster/tasks.jsonl", ["t-1", "t-2", "t-3", "t-4"].map(card).join(""));
  machine.git("shop", "init", "-q");
  machine.git("shop", "commit", "--allow-empty", "-qm", "Start");
  machine.write("home/.forge/logs/api-3.log", `${SECRET} in a log\n`);
  machine.write("home/.forge/views/release.yaml", "{title: Release, widgets: [{title: Ready, source: tasks}]}");
  waitingAgent(machine, "api-3", [`deploy --key ${SECRET}`]);
  const use = { type: "tool_use", id: "u", name: "Bash", input: { command: `make ${SECRET}` } };
  const work = `echo '${JSON.stringify({ type: "assistant", message: { content: [use] } })}'; echo ${SECRET} > key; echo ${SECRET}`;
  const run = (task: string, end: string) =>
    machine.forge(
      "shop",
      "run",
      task,
      "--yes",
      "--max-attempts=1",
      `--check=echo ${SECRET}`,
      `--command=${work}; ${end}`,
    );
  run("t-1", "exit 1");
  run("t-2", "echo '<promise>COMPLETE</promise>'");
  run("t-3", `"${binary()}" ask t-3 "Which provider?" --decision --option Stripe --option Adyen`);
  const states = () =>
    JSON.parse(machine.forge("shop", "runs", "--json")).runs.map((one: { state: string }) => one.state);
  await expect.poll(states).toEqual(["blocked", "review", "failed"]);
}

/** The paths of all pages, with each kind of panel open. */
export function everyPage(machine: Machine): string[] {
  const { workers } = JSON.parse(machine.forge("shop", "workers", "--json"));
  const { runs } = JSON.parse(machine.forge("shop", "runs", "--json"));
  const worker = encodeURIComponent(workers.find((one: { name: string }) => one.name === "api-3").id);
  const panels = [`/workers?worker=${worker}`, "/tasks?in=shop&task=t-1", `/runs?run=${runs[1].id}`];
  const work = "/ /workers /tasks /tasks?view=board /plan /graph /runs /chat /views/release";
  const records = "/conversations /report /costs /metrics /logs /audit /alerts /settings";
  return [...`${work} ${records}`.split(" "), ...panels];
}
