import fs from "node:fs";
import { detail } from "../support/actions";
import { expect, open, row, taskIds, test, watchForReload } from "../support/fixtures";
import type { Bead, Machine } from "../support/machine";
import { spend } from "../support/spend";

const HOUR = 3_600_000;

function closed(id: string, hoursAgo: number, close_reason: string): Bead {
  return { id, status: "closed", closed_at: new Date(Date.now() - hoursAgo * HOUR), close_reason };
}

const SHOP = [closed("old", 24 * 20, "Long ago"), closed("tax", 72, "Rounds <b>half</b> up"), { id: "next" }];

function twoProjects(machine: Machine): void {
  machine.writeBeads("shop", SHOP);
  machine.writeBeads("api", [closed("twin", 2, "Dropped after a rethink")]);
  spend(machine, "one", 3, { bead: "tax", project: "shop", at: new Date(Date.now() - 73 * HOUR) });
}

test("the report says what closed, why and for how much, in any period and as Markdown", async ({ page, machine }) => {
  twoProjects(machine);
  await open(page, await machine.start());
  const wasNotReloaded = await watchForReload(page);
  await page.getByRole("link", { name: "Report", exact: true }).click();
  const ids = page.locator(".outcomes .key");
  await expect(ids).toHaveText(["twin", "tax"]);
  await expect(row(page, "Task tax")).toContainText(/Done.*Rounds <b>half<\/b> up.*\$3\.00/);
  await expect(row(page, "Task twin")).toContainText(/^Dropped/);
  await expect(page.locator(".summary")).toContainText(/2 closed.*\$3\.00 spent/);

  machine.writeBeads("shop", [...SHOP.slice(0, 2), closed("next", 0, "Just now")]);
  await expect(page.getByRole("region", { name: "shop" }).locator(".key")).toHaveText(["next", "tax"]);
  await page.getByRole("combobox", { name: "Workspace" }).selectOption("shop");
  await expect(ids).toHaveText(["next", "tax"]);
  await page.getByLabel("First day").fill("2020-01-01");
  await expect(ids).toHaveText(["next", "tax", "old"]);

  const saving = page.waitForEvent("download");
  await page.getByRole("link", { name: "Markdown" }).click();
  const markdown = fs.readFileSync(await (await saving).path(), "utf8");
  expect(markdown).toContain("Long ago");
  expect(markdown).not.toMatch(/twin|<b>/);

  await page.getByRole("link", { name: "Task tax" }).click();
  await expect(detail(page)).toContainText("Task tax");
  await wasNotReloaded();
});

test("since I last looked starts where the visit before ended, also after a reload", async ({ page, machine }) => {
  twoProjects(machine);
  const forge = await machine.start();
  await open(page, forge);
  const yesterday = Math.floor((Date.now() - 24 * HOUR) / 1000);
  await page.evaluate((at) => localStorage.setItem("forge-report-looked", `${at}`), yesterday);
  await open(page, forge, "/report");
  const tab = page.getByRole("link", { name: "Since I last looked" });
  await tab.click();
  await expect(page.locator(".outcomes .key")).toHaveText(["twin"]);
  await page.reload();
  await expect(tab).toHaveAttribute("aria-current", /./);
  await expect(page.locator(".outcomes .key")).toHaveText(["twin"]);
});

test("tasks that were left in progress do not bury what closed", async ({ page, machine }) => {
  const updated_at = new Date(Date.now() - 48 * HOUR);
  const left = [..."abcdefg"].map((id) => ({ id, status: "in_progress", updated_at }));
  machine.writeBeads("shop", [...left, ...SHOP]);
  await open(page, await machine.start(), "/report");
  const ids = page.locator(".outcomes .key:visible");
  await expect(ids).toHaveText([..."abcde", "tax"]);
  await page.getByText("2 more stalled tasks").click();
  await expect(ids).toHaveText([..."abcdefg", "tax"]);
});

test("done tasks show their outcome and their cost, the latest first", async ({ page, machine }) => {
  twoProjects(machine);
  await open(page, await machine.start(), "/tasks");
  await page.getByRole("link", { name: /^Done/ }).click();
  await expect(taskIds(page)).toHaveText(["twin", "tax", "old"]);
  await expect(row(page, "Task twin")).toContainText(/Dropped after a rethink.*Dropped/);
  await expect(row(page, "Task tax")).toContainText("$3.00");
  spend(machine, "one", 1, { bead: "tax", project: "shop" });
  await expect(row(page, "Task tax")).toContainText("$4.00");
});
