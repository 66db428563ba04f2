import fs from "node:fs";
import { ask } from "../support/chat";
import { expect, open, row, test } from "../support/fixtures";
import { DONE, listing, project } from "../support/runs";
import { spend } from "../support/spend";

test("one id in two workspaces is two tasks, wherever its cost is shown", async ({ page, machine }) => {
  for (const [project, dollars] of Object.entries({ api: 4, shop: 4.5 })) {
    machine.writeBeads(project, [
      { id: "e", issue_type: "epic" },
      { id: "t-1", title: `The ${project} task`, parent: "e" },
    ]);
    spend(machine, "run-t-1", dollars, { bead: "t-1", project });
  }
  machine.write("home/.forge/config.yaml", "cost_tracking: {bead_budget_usd: 4.4}");
  await open(page, await machine.start(), "/costs");
  const rows = (panel: string) => page.locator(`${panel} tbody tr`);
  await expect(rows("#bead")).toHaveText([/shop:t-1\s*The shop task.*\$4\.50/, /api:t-1\s*The api task.*\$4\.00/]);
  await expect(rows("#epic")).toHaveText([/shop:e.*\$4\.50/, /api:e.*\$4\.00/]);
  await expect(rows("#worker")).toHaveText([/shop:run-t-1.*\$4\.50/, /api:run-t-1.*\$4\.00/]);
  await expect(rows("#limits").filter({ hasText: "t-1" })).toHaveText([/shop:t-1.*\$4\.50/, /api:t-1.*\$4\.00/]);
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByLabel("CSV by bead").click()]);
  const lines = fs.readFileSync(await download.path(), "utf8").split("\n");
  expect(lines.slice(1, -1)).toEqual(["shop:t-1,1,0,450000,0,0,4.5,0", "api:t-1,1,0,400000,0,0,4,0"]);

  await page.locator("#bead").getByRole("link", { name: "api:t-1" }).click();
  await expect(page.locator(".receipt h3")).toContainText("$4.00");
  await page.locator(".receipt").getByRole("link", { name: "in 1 call" }).click();
  await expect(page.locator(".summary")).toContainText("$4.00 spent");
  await page.getByRole("link", { name: "Overview" }).click();
  await expect(page.locator("#inbox")).toContainText(/(?=.*shop:t-1 has cost \$4\.50)(?=.*api:t-1 has cost \$4\.00)/s);
  await page.keyboard.press(":");
  await expect(await ask(page, "How much did t-1 in api cost?")).toContainText("$4.00 on api:t-1");
  const ofTheTask = JSON.parse(machine.forge("", "costs", "--by", "bead", "--bead", "shop:t-1", "--json"));
  expect(ofTheTask.rows).toMatchObject([{ key: "shop:t-1", cost_usd: 4.5 }]);
  const ofTheRun = JSON.parse(machine.forge("", "costs", "--by", "worker", "--worker", "api:run-t-1", "--json"));
  expect(ofTheRun.rows).toMatchObject([{ key: "api:run-t-1", cost_usd: 4 }]);
});

test("a bead's budget pauses its run for any call that may be its own, and not for a namesake's", async ({
  machine,
}) => {
  const ids = ["shared", "unique", "unplaced"];
  project(
    machine,
    ids.map((id) => ({ id, title: id })),
  );
  machine.writeBeads("api", [{ id: "shared" }, { id: "unplaced" }]);
  machine.write("home/.forge/config.yaml", "cost_tracking: {bead_budget_usd: 2}");
  spend(machine, "one", 3, { bead: "shared", project: "api" });
  spend(machine, "two", 3, { bead: "unique", project: "api" });
  spend(machine, "three", 3, { bead: "unplaced" });
  for (const id of ids)
    machine.forge("shop", "run", id, "--command", `touch ${id}; ${DONE}`, "--check", "true", "--yes");
  const states = () => ids.map((id) => listing(machine, "runs", "show", id).state);
  await expect.poll(states).toEqual(["review", "paused", "paused"]);
});

test("metrics leave dropped tasks out, take a true median, and give runs one record", async ({ page, machine }) => {
  const ago = (minutes: number) => new Date(Date.now() - minutes * 60_000);
  const done = [3, 17, 32, 35].map((dollars) => ({ id: `d-${dollars}`, dollars }));
  const dropped = { id: "gone", dollars: 99, close_reason: "Dropped after a person gave it up" };
  const tasks = [...done, dropped];
  machine.writeBeads(
    "api",
    tasks.map((task) => ({ ...task, status: "closed", created_at: ago(60), closed_at: ago(5) })),
  );
  for (const { id, dollars } of tasks) {
    spend(machine, "one", dollars, { bead: id, at: ago(10) });
    const end = { type: "result", session_id: id, timestamp: ago(5), bead_id: id, usage: { output_tokens: 0 } };
    machine.write("home/.forge/logs/one.log", `${JSON.stringify(end)}\n`, "a");
  }
  project(machine, [
    { id: "a", title: "A" },
    { id: "b", title: "B" },
  ]);
  await open(page, await machine.start(), "/metrics");
  await expect(page.locator(".summary")).toContainText(/4 closed.*1 dropped/);
  await expect(row(page.locator("#by-worker"), "one")).toContainText(/4\s*\$24\.50 n=4/);
  await expect(row(page, "Success rate")).toContainText(/80%\s*4 of 5/);

  for (const id of ["a", "b"]) {
    machine.forge("shop", "run", id, "--command", `touch ${id}; ${DONE}`, "--check", "true", "--approve", "--yes");
  }
  await expect(row(page, "Success rate")).toContainText("6 of 7", { timeout: 60_000 });
  await expect(page.locator("#by-worker tbody tr")).toHaveText([/^Runs of a command\s*2/, /^one/]);
  await page.getByRole("link", { name: "90 days" }).click();
  await expect(page.locator(".summary")).toContainText(/6 closed\s*0\.07 a day\s*<0\.01 an hour/);
});
