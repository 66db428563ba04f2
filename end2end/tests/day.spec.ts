import fs from "node:fs";
import type { Page } from "@playwright/test";
import { answer, detail, dialog, press, toast } from "../support/actions";
import { installClaude } from "../support/claude";
import { expect, open, peer, row, test } from "../support/fixtures";
import type { Machine } from "../support/machine";

interface Worker {
  name: string;
  folder: string;
  conversation: string;
  bead: string | null;
  ended_turn: { last_words: string } | null;
  context_percent: number | null;
}

const inbox = (page: Page) => page.locator("#inbox tr:not(.leaving)");
const workers = (machine: Machine): Worker[] => JSON.parse(machine.forge("shop", "workers", "--json")).workers;
const TASKS = { api: "Round the totals", billing: "Send the invoices", web: "Show the cart" };
const NAMES = Object.keys(TASKS);

/** The real Claude Code, in a repository that its user trusts. */
function withClaude(machine: Machine, settings: object): void {
  installClaude(machine, peer("FORGE_TEST_CLAUDE"));
  const projects = { [machine.path("code/shop")]: { hasTrustDialogAccepted: true } };
  machine.write("home/.claude.json", JSON.stringify({ hasCompletedOnboarding: true, projects }));
  machine.write("home/.claude/settings.json", JSON.stringify(settings));
  machine.write("home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
  machine.git("shop", "init", "-q");
  machine.git("shop", "commit", "-q", "--allow-empty", "-m", "Begin");
}

/** Each agent takes its own steps, which the id in its first prompt picks. */
function script(machine: Machine, stepsOf: (name: string) => unknown[]): void {
  const steps = Object.fromEntries(NAMES.map((name) => [`Work on shop-${name}`, stepsOf(name)]));
  machine.write("home/script.json", JSON.stringify(steps));
}

test("a day on a phone: start, reply, restore after a reboot, land and report", async ({
  page,
  machine,
  expectedErrors,
}) => {
  // The stream breaks when FORGE is killed.
  expectedErrors.push(/ERR_/);
  test.setTimeout(600_000);
  await page.setViewportSize({ width: 390, height: 844 });
  withClaude(machine, { permissions: { allow: ["Bash", "Write"] } });
  const bd = machine.initBd(peer("FORGE_TEST_BD"), "shop");
  for (const [name, title] of Object.entries(TASKS)) bd("create", `--id=shop-${name}`, `--title=${title}`);
  const write = (name: string) => ({ write: `${name}.txt`, text: name });
  script(machine, (name) => [write(name), { say: name === "api" ? "Half up, or half even?" : "It is written." }]);

  let forge = await machine.start();
  for (const name of NAMES) {
    await open(page, forge, "/workers");
    await press(page, "Start workers");
    await answer(page, { "Task id": `shop-${name}`, "Session name": name }, "Review");
    await expect(dialog(page)).toContainText(`on the new branch worker/${name}`);
    await press(dialog(page), "Execute");
    await expect(toast(page)).toContainText(`Started ${name}`, { timeout: 60_000 });
  }
  await open(page, forge);
  await expect(inbox(page)).toHaveCount(3);
  const asking = row(page.locator("#inbox"), "api asks you something");
  await expect(asking).toContainText("Half up, or half even?");
  const unfold = asking.getByRole("button", { name: "Open this item" });
  if (await unfold.isVisible()) await press(asking, "Open this item");
  script(machine, (name) => [write(name), { say: "Half even it is." }]);
  await asking.getByLabel("Reply").fill("Half even, please");
  await press(asking, "Send");
  await expect(page.locator("#inbox")).toContainText("Half even it is.");
  const before = workers(machine);
  expect(before.map(({ name, folder }) => fs.existsSync(`${folder}/${name}.txt`))).toEqual([true, true, true]);
  expect(fs.existsSync(machine.path("code/shop/api.txt"))).toBe(false);

  await forge.stop("SIGKILL");
  machine.killTmux();
  forge = await machine.start();
  await open(page, forge);
  await expect(inbox(page)).toHaveText([/3 workers were lost when tmux ended: api, billing and web/]);
  await press(inbox(page), "Restore all");
  await expect(toast(page)).toContainText("Restored web", { timeout: 90_000 });
  const essentials = ({ name, folder, conversation, bead }: Worker) => ({ name, folder, conversation, bead });
  await expect.poll(() => workers(machine).map(essentials)).toEqual(before.map(essentials));

  const finish = (name: string) => `git add . && git commit -qm "Add ${name}.txt" && bd close shop-${name}`;
  script(machine, (name) => [write(name), finish(name)]);
  for (const [index, name] of NAMES.entries()) {
    await expect(() => machine.forge("shop", "worker", "send", name, "Commit and close it")).toPass();
    await expect.poll(() => workers(machine)[index]?.ended_turn?.last_words, { timeout: 60_000 }).toBe("Done.");
    const request = machine.read("home/request.json");
    expect(request).toContain(`Work on shop-${name}`);
    expect(request.includes("Half even, please")).toBe(name === "api");
  }

  for (const name of NAMES) {
    const unmerged = row(page.locator("#inbox"), `shop-${name} is closed but not merged`);
    await expect(inbox(page).first()).toContainText(`shop-${name} is closed but not merged`);
    await press(unmerged, "Land…");
    await dialog(page).getByLabel("with no review").check();
    await answer(page, { Check: `test -e ${name}.txt` }, "Review");
    await press(dialog(page), "Execute");
    await expect.poll(() => fs.existsSync(machine.path(`code/shop/${name}.txt`)), { timeout: 60_000 }).toBe(true);
  }
  await expect(inbox(page)).toHaveText([]);
  await expect(page.locator(".summary")).toContainText("0 need you");

  await open(page, forge, "/tasks?in=shop&task=shop-api");
  await expect(detail(page).getByRole("region", { name: "Commits" })).toContainText(
    /worker\/api is merged.*Add api\.txt/,
  );
  await open(page, forge, "/report");
  for (const [name, title] of Object.entries(TASKS)) {
    const landed = machine.git("shop", "log", "--first-parent", "-1", "--format=%H", "--", `${name}.txt`).slice(0, 8);
    await expect(row(page, title)).toContainText(new RegExp(`shop-${name}.*Add ${name}.txt.*Landed as ${landed}`));
    // Each made four calls of $0.25, and the reply took one more.
    await expect(row(page, title).locator(".cost")).toHaveText(name === "api" ? "$1.25" : "$1.00");
  }
});

test("the real Claude Code's status line is read once a person has agreed", async ({ page, machine }) => {
  machine.writeBeads("shop", []);
  withClaude(machine, { statusLine: { type: "command", command: "echo my own line" } });
  machine.write("home/script.json", "[]");
  machine.forge("shop", "worker", "spawn", "--name=alpha", "--prompt=Look at the cart");
  await open(page, await machine.start(), "/workers");
  const alpha = row(page.locator(".workers"), "alpha");
  await expect(alpha).toContainText("worker/alpha Look at the cart");
  await alpha.getByRole("link", { name: "alpha" }).click();
  const panel = page.getByRole("complementary", { name: "Worker" });
  await press(panel, "Read its status line…");
  await expect(dialog(page)).toContainText("hook --then 'echo my own line'");
  await press(dialog(page), "Execute");
  await expect(toast(page)).toContainText("Added FORGE to the status line");

  await expect(async () => {
    machine.forge("shop", "worker", "send", "alpha", "Once more");
    await expect(panel.locator(".context")).toHaveText(/^\d+% full/, { timeout: 5_000 });
  }).toPass();
  await expect.poll(() => machine.tmux("capture-pane", "-p", "-t", "=alpha:")).toContain("my own line");
  await press(panel, "Rename");
  await answer(page, { Name: "cart" }, "Rename");
  await expect(panel.getByRole("heading", { level: 2 })).toHaveText("cart");
});
