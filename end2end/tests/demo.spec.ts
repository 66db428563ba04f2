import fs from "node:fs";
import { expect, open, row, test } from "../support/fixtures";

test("the demo is labelled, moves by itself and leaves nothing behind", async ({ page, machine }) => {
  const demo = await machine.start(["demo"]);
  await open(page, demo);
  await expect(page.locator(".notice.demo")).toContainText("Demo");
  await expect(page.locator("#workers tbody tr")).toHaveCount(8);
  await expect(row(page.locator("#workers"), "sonnet-bravo")).toContainText("permission prompt");
  await expect(row(page, "opencode-hotel").locator(".state")).toHaveText("dead");
  const calls = page.locator("#spend tfoot .calls");
  await expect(calls).not.toHaveText((await calls.textContent()) ?? "");
  await expect(page.locator(".notice.warning")).toHaveCount(0);

  await page.goto("about:blank");
  await demo.stop("SIGINT");
  expect([fs.readdirSync(machine.path("tmp")), fs.readdirSync(machine.path("home"))]).toEqual([[], []]);
});

test.describe("on a phone", () => {
  test.use({ viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true });

  test("every page fits, and a task is two taps away", async ({ page, machine }) => {
    await open(page, await machine.start(["demo"]));
    const expectToFit = async () => expect(await page.evaluate(() => document.body.scrollWidth)).toBe(360);
    for (const name of ["Overview", "Workers", "Tasks"]) {
      await page.getByRole("navigation", { name: "Pages", exact: true }).getByRole("link", { name }).tap();
      await expect(page.getByRole("heading", { level: 1 })).toHaveText(name);
      await expect(page.locator("tbody tr").first()).toBeVisible();
      await expectToFit();
    }
    for (const name of ["Board", "Tree"]) {
      await page.getByRole("link", { name, exact: true }).tap();
      await expect(page.locator(name === "Board" ? ".board" : ".twig").first()).toBeVisible();
      await expectToFit();
    }
    await page.locator(".row-link").first().tap();
    await expect(page.locator(".detail h2")).toBeInViewport();
    await expectToFit();
  });
});
