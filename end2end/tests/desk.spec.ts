import type { Page } from "@playwright/test";
import axe from "axe-core";
import { detail, dialog, toast } from "../support/actions";
import { connection, expect, open, taskIds, test } from "../support/fixtures";
import { busyShop, everyPage } from "../support/scenes";

const THEMES = ["light", "dark", "cyberpunk", "forest", "ocean"];

async function violations(page: Page, where: string): Promise<string[]> {
  await page.evaluate(`window.axe || (() => { ${axe.source} })() || 0`);
  const found: string[] = [];
  for (const theme of THEMES) {
    const { violations } = await page.evaluate((name) => {
      document.documentElement.dataset.theme = name;
      // A theme changes only colours.
      const runOnly = name === "light" ? undefined : ["color-contrast", "link-in-text-block"];
      return (window as unknown as { axe: typeof axe }).axe.run({ runOnly, resultTypes: ["violations"] });
    }, theme);
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    found.push(
      ...serious.map(
        ({ id, nodes }) => `${where} ${theme} ${id}: ${nodes.slice(0, 3).map((node) => node.html.slice(0, 120))}`,
      ),
    );
  }
  return found;
}

test("axe finds nothing serious on any page, panel or dialog, in any theme", async ({ page, machine }) => {
  test.slow();
  await busyShop(machine);
  machine.logCall("m", 1.5);
  machine.write("home/.forge/config.yaml", "{chat: {provider: built-in}, cost_tracking: {daily_budget_usd: 2}}");
  for (const message of ["Who needs me?", "kill api-3"]) machine.forge("shop", "chat", "--continue", message);
  const forge = await machine.start();
  await open(page, forge);
  const found: string[] = [];
  for (const path of everyPage(machine)) {
    await page.goto(forge.origin + path);
    await expect(connection(page)).toHaveText("Live");
    found.push(...(await violations(page, path)));
  }
  await page.getByRole("link", { name: "Workers", exact: true }).click();
  await expect(page.getByRole("button", { name: "Start workers" })).toBeVisible();
  for (const keys of ["?", "Control+k", "s", "Share"]) {
    await (keys === "Share" ? page.getByRole("button", { name: keys }).click() : page.keyboard.press(keys));
    await expect(dialog(page)).toBeVisible();
    found.push(...(await violations(page, keys)));
    await page.keyboard.press("Escape");
    await expect(dialog(page)).toBeHidden();
  }
  await page.setViewportSize({ width: 360, height: 740 });
  await page.getByRole("link", { name: "Overview" }).click();
  await expect(page.locator("#inbox")).toBeVisible();
  found.push(...(await violations(page, "phone")));
  expect(found).toEqual([]);
});

test("axe finds nothing serious on the demo's tables and charts", async ({ page, machine }) => {
  test.slow();
  const forge = await machine.start(["demo"]);
  await page.setViewportSize({ width: 1920, height: 1080 });
  const found: string[] = [];
  for (const path of ["/", "/tasks?view=tree", "/graph", "/report", "/costs", "/metrics"]) {
    await open(page, forge, path);
    found.push(...(await violations(page, path)));
  }
  expect(found).toEqual([]);
});

test("the main flows work by keyboard alone, and no key fires while typing", async ({ page, machine }) => {
  await busyShop(machine);
  await open(page, await machine.start());
  const keys = page.keyboard;
  await keys.press("t");
  await expect(page.locator(".status-bar").getByText("New task")).toBeVisible();
  await keys.press("n");
  await expect(dialog(page).getByLabel(/^Title/)).toBeFocused();
  await keys.type("want: go?");
  await keys.press("Control+Enter");
  await expect(toast(page)).toContainText("Created");
  await expect(dialog(page)).toBeHidden();
  await keys.press("/");
  await keys.type("want");
  await expect(taskIds(page)).toHaveCount(1);
  for (const key of ["Escape", "j", "Enter"]) await keys.press(key);
  await expect(detail(page)).toContainText("want: go?");
  await keys.press("C");
  await expect(dialog(page).getByLabel(/^Reason/)).toBeFocused();
  await keys.press("Enter");
  await expect(toast(page)).toContainText("Closed");
  await expect(dialog(page)).toBeHidden();
  await keys.press("Escape");
  await expect(detail(page)).toBeHidden();

  await keys.press("Control+k");
  await expect(dialog(page).getByRole("combobox")).toBeFocused();
  await keys.type("t-3");
  await keys.press("ArrowDown");
  await expect(dialog(page).getByRole("option", { name: "Task t-3" })).toBeVisible();
  await keys.type(" task");
  await keys.press("Enter");
  await expect(detail(page)).toContainText("Which provider?");

  await keys.press("o");
  await expect(page.locator("#inbox")).toBeVisible();
  await keys.press("j");
  const stripe = page.getByRole("button", { name: "Stripe" });
  await expect(async () => {
    await keys.press("Tab");
    await expect(stripe).toBeFocused({ timeout: 50 });
  }).toPass({ intervals: [0] });
  await keys.press("Enter");
  await expect(toast(page)).toContainText("Answered t-3-d1");
});

test("a theme is remembered, and is there before the WASM", async ({ page, machine, expectedErrors }) => {
  expectedErrors.push(/ERR_FAILED|Failed to fetch/);
  await open(page, await machine.start());
  await expect(page.getByRole("region", { name: "Getting started" })).toContainText("forge doctor");
  await page.emulateMedia({ colorScheme: "dark" });
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(18, 19, 22)");
  await page.getByLabel("Theme").selectOption("ocean");
  await page.route("**/forge.wasm*", (route) => route.abort());
  await page.reload();
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(12, 24, 36)");
});

test("the overview has one column, two with four panels, or three with six", async ({ page, machine }) => {
  await open(page, await machine.start(["demo"]));
  await expect(page.locator("#limits")).toBeAttached();
  const panels = page.locator(".overview > .panel:not(#inbox, #suggestions, #runs):visible");
  for (const [width, columns, count] of [
    [900, 1, 3],
    [1280, 2, 4],
    [2200, 3, 5],
  ]) {
    await page.setViewportSize({ width, height: 900 });
    const lefts = await panels.evaluateAll((all) => all.map((one) => one.getBoundingClientRect().left));
    expect([new Set(lefts).size, lefts.length]).toEqual([columns, count]);
  }
  // The sixth shows at any width once the demo's runs have started, so it is not counted above.
  await expect(page.locator("#runs")).toBeVisible();
});
