import fs from "node:fs";
import { crc32 } from "node:zlib";
import { press, toast } from "../support/actions";
import { startClaude } from "../support/claude";
import { expect, open, peer, row, test, watchForReload } from "../support/fixtures";
import { spend } from "../support/spend";

const HOUR = 3_600_000;

test.describe("in a half-hour zone", () => {
  test.use({ timezoneId: "Asia/Kolkata" });

  test("days are the viewer's, and a column, a row and an export all narrow alike", async ({ page, machine }) => {
    machine.writeBeads("shop", [
      { id: "e", issue_type: "epic" },
      { id: "a", parent: "e" },
    ]);
    spend(machine, "one", 1, { bead: "a", at: new Date("2026-03-01T18:29:59Z") });
    spend(machine, "one", 2, { bead: "a", at: new Date("2026-03-01T18:30:00Z") });
    spend(machine, "two", 4, { at: new Date("2026-03-02T10:00:00Z") });
    await open(page, await machine.start(), "/costs?since=2026-03-01&until=2026-03-03");
    const wasNotReloaded = await watchForReload(page);
    const total = page.locator(".summary strong").first();
    await expect(total).toHaveText("$7.00");
    await expect(row(page.locator("#bead"), "unattributed")).toContainText("$4.00");
    await expect(row(page.locator("#epic"), "Task e")).toContainText("$3.00");

    await page.getByRole("link", { name: /^Mar 2: \$6\.00/ }).click();
    await expect(total).toHaveText("$6.00");
    await expect(page.locator(".chart .column").first()).toHaveAttribute("data-tip", /^00:00: \$2\.00/);
    await page.locator("#worker").getByRole("link", { name: "one", exact: true }).click();
    await expect(total).toHaveText("$2.00");
    const [download] = await Promise.all([page.waitForEvent("download"), page.getByLabel("CSV by bead").click()]);
    expect(fs.readFileSync(await download.path(), "utf8").split("\n")[1]).toBe("a,1,0,200000,0,0,2,0");

    await page.getByLabel("First day").fill("2026-03-01");
    await expect(total).toHaveText("$3.00");
    await page.getByLabel("Remove the worker filter").click();
    await expect(total).toHaveText("$7.00");
    await page.goBack();
    await expect(total).toHaveText("$3.00");
    await wasNotReloaded();
  });
});

test("a budget, a price and a receipt follow the logs and the settings", async ({ page, machine }) => {
  machine.writeBeads("shop", [
    { id: "e", issue_type: "epic" },
    { id: "a", parent: "e" },
  ]);
  machine.write("home/.forge/config.yaml", "cost_tracking: {daily_budget_usd: 10}");
  spend(machine, "one", 1, { bead: "a" });
  await open(page, await machine.start(), "/costs");
  const today = row(page.locator("#limits"), "Today");
  await expect(today).toContainText("10%");
  spend(machine, "one", 6, { bead: "a" });
  await expect(today).toContainText(/70%\s*warning/);
  await expect(page).toHaveTitle(/^\(1\)/);

  const prices = "prices: {claude-sonnet-5-6: {input: 1, output: 20}}";
  machine.write("home/.forge/config.yaml", `cost_tracking: {daily_budget_usd: 10}\n${prices}`);
  await expect(today).toContainText(/140%\s*critical/);
  await page.locator("#epic").getByRole("link", { name: "e", exact: true }).click();
  await expect(page.locator(".receipt h3")).toContainText("$14.00");
  await page.getByRole("link", { name: "Overview" }).click();
  await expect(page.locator("#inbox")).toContainText(/Today \(UTC.*\) has cost \$14\.00, 140% of its \$10\.00 budget/);
});

test("metrics give each worker's record, and notice a reopened task", async ({ page, machine }) => {
  const ago = (hours: number) => new Date(Date.now() - hours * HOUR);
  const done = (id: string, type: string, hours: number) => ({
    id,
    issue_type: type,
    status: "closed",
    created_at: ago(30),
    started_at: ago(2 + hours),
    closed_at: ago(2),
  });
  const closed = [done("a", "bug", 1), done("b", "task", 3), done("c", "task", 5)];
  machine.writeBeads("shop", [...closed, done("d", "task", 7)]);
  for (const [index, { id }] of closed.entries()) spend(machine, "one", index + 1, { bead: id, at: ago(3) });
  await open(page, await machine.start(), "/metrics");
  await expect(page.locator(".summary a").first()).toHaveText("4 closed");
  await expect(row(page.locator("#by-worker"), "one")).toContainText(/3\s*\$2\.00 n=3\s*3 h 0 min n=3/);
  await page.getByLabel("Workers' and models' rows").selectOption("type");
  await expect(row(page.locator("#by-model"), "bug")).toContainText("$1.00 n=1");

  await expect(async () => {
    await page.reload();
    await expect(row(page, "Reopen rate")).toContainText("0 of 4", { timeout: 500 });
  }).toPass();
  machine.writeBeads("shop", [...closed, { id: "d" }]);
  await expect(row(page, "Reopen rate")).toContainText(/25%\s*1 of 4/);
  await expect(page.locator("#queue .column").last()).toHaveAttribute("data-tip", /1 task not closed/);
});

test("the real Claude Code is interrupted from the inbox when it runs away", async ({ page, machine }) => {
  machine.writeBeads("shop", []);
  await open(page, await machine.start());
  startClaude(machine, peer("FORGE_TEST_CLAUDE"), "eager", "shop", []);
  const state = row(page.locator("#workers"), "eager").locator(".state");
  await expect(state).toHaveText("idle");
  machine.forge("shop", "worker", "send", "eager", "Go on");
  await expect(state).toHaveText("working");

  // A stand-in for a subagent's dear call.
  const sessionId = JSON.parse(machine.forge("shop", "workers", "--json")).workers[0].conversation;
  const message = { id: "dear", model: "claude-sonnet-5-6", usage: { output_tokens: 1_800_000 } };
  const record = { type: "assistant", sessionId, isSidechain: true, timestamp: new Date(), message };
  machine.write("home/.claude/projects/-shop/agent.jsonl", `${JSON.stringify(record)}\n`);
  await press(row(page.locator("#inbox"), "eager has spent $18.00 in 20 min with no progress"), "Interrupt eager");
  await expect(toast(page)).toContainText("Interrupted eager");
  await expect(page.locator("#inbox")).toBeHidden();
});

test("a worker's worktree that came and went unseen is known by its place", async ({ page, machine }) => {
  machine.writeBeads("shop", []);
  machine.git("shop", "init", "-q");
  const hash = crc32(machine.path("code/shop")).toString(16).padStart(8, "0");
  const message = { model: "claude-sonnet-5-6", usage: { output_tokens: 300_000 } };
  const cwd = machine.path(`home/.forge/workers/shop-${hash}/one`);
  machine.write(
    "home/.forge/logs/one.log",
    `${JSON.stringify({ type: "assistant", timestamp: new Date(), cwd, message })}\n`,
  );
  await open(page, await machine.start(), "/costs?workspace=shop");
  await expect(page.locator(".summary strong").first()).toHaveText("$3.00");
});
