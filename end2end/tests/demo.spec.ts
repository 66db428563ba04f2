import fs from "node:fs";
import { dialog, press, toast } from "../support/actions";
import { expect, open, row, test } from "../support/fixtures";
import { CODE } from "../support/machine";

test("the demo is labelled, moves by itself and leaves nothing behind", async ({ page, machine }) => {
  const demo = await machine.start(["demo"]);
  await open(page, demo);
  await expect(page.locator(".notice.demo")).toContainText("Demo");
  await expect(page.locator("#workers tbody tr").filter({ hasNotText: /run-(shop|ready)/ })).toHaveCount(11);
  await expect(row(page.locator("#workers"), "sonnet-bravo")).toContainText("permission prompt");
  await expect(row(page.locator("#workers"), "opencode-hotel").locator(".state")).toHaveText("dead");
  const calls = page.locator("#spend tfoot .calls");
  await expect(calls).not.toHaveText((await calls.textContent()) ?? "");
  await expect(page.locator(".notice.warning")).toHaveCount(0);

  await page.goto("about:blank");
  await demo.stop("SIGINT");
  expect([fs.readdirSync(machine.path("tmp")), fs.readdirSync(machine.path("home"))]).toEqual([[], [CODE]]);
});

test("the demo has a run at work, one that has landed, and one in review with a file held back", async ({
  page,
  machine,
}) => {
  test.slow();
  const demo = await machine.start(["demo"]);
  await open(page, demo, "/runs");
  await expect(row(page.locator("#ended"), "shop-r1")).toContainText("Merged into main", { timeout: 60_000 });
  await expect(row(page.locator("#open"), "shop-r4")).toContainText(/working.*Edit/s);
  await expect(row(page.locator("#open"), "shop-r3")).toContainText(/review.*found faults/s, { timeout: 30_000 });
  await row(page, "shop-r2").getByRole("link").click();
  // Loaded afresh, so that the server's own rendering of a review is hydrated.
  await page.reload();
  await expect(page.getByRole("region", { name: "Not in the merge" })).toContainText(/prod\.env.*Held back/s);
  await page.getByText("mail.log").first().click();
  await expect(page.locator(".apart .diff")).toContainText("a trial receipt");

  await page.goto("about:blank");
  await demo.stop("SIGINT");
  expect(fs.readdirSync(machine.path("tmp"))).toEqual([]);
});

test("a prompt that a teammate has answered gets no second answer", async ({ page, machine, context }) => {
  const demo = await machine.start(["demo"]);
  await open(page, demo);
  const teammate = await context.newPage();
  await open(teammate, demo);
  const [mine, theirs] = [page, teammate].map((tab) => row(tab.locator("#inbox"), "sonnet-bravo"));
  await expect(mine).toContainText("sqlx migrate run");
  // This tab's press is on its way while the teammate answers.
  await page.route("**/_page/submit", async (route) => {
    await press(theirs, "No");
    await expect(toast(teammate)).toContainText('Answered sonnet-bravo with "No"');
    await route.continue();
  });
  await press(mine, "Yes");
  await expect(toast(page)).toContainText("no longer at that prompt, so no answer was sent");
});

test("ticked workers are interrupted, and stopped only after a look at the plan", async ({ page, machine }) => {
  await open(page, await machine.start(["demo"]), "/workers?state=working");
  await page.getByLabel("Select opus-alpha").check();
  await press(page, "Interrupt");
  await expect(toast(page)).toContainText("Interrupted opus-alpha");
  await press(page, "Stop…");
  await expect(dialog(page)).toContainText(/Stop opus-alpha.*shop-k2\.3 stays claimed/s);
  await press(dialog(page), "Execute");
  await page.getByRole("link", { name: /^all \d+$/ }).click();
  await expect(row(page, "sonnet-bravo")).toBeVisible();
  await expect(row(page, "opus-alpha")).toHaveCount(0);
});

test("all working workers are interrupted at once", async ({ page, machine }) => {
  await open(page, await machine.start(["demo"]), "/workers?state=working");
  await expect(page.getByLabel("Select opus-alpha")).toBeVisible();
  await press(page, "Interrupt all");
  await press(dialog(page), "Execute");
  await expect(toast(page)).toContainText("Interrupted");
  await expect(page.getByLabel("Select opus-alpha")).toHaveCount(0);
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

    await page.getByRole("link", { name: "Workers", exact: true }).tap();
    await page.getByRole("link", { name: "sonnet-bravo" }).tap();
    await expect(page.getByRole("button", { name: "Yes" })).toBeInViewport();
    expect(await page.locator(".detail").evaluate((panel) => panel.scrollWidth)).toBeLessThanOrEqual(360);
  });
});
