import type { Page } from "@playwright/test";
import { detail, press, toast } from "../support/actions";
import { connection, expect, open, row, taskIds, test } from "../support/fixtures";
import type { Forge, Machine } from "../support/machine";
import { busyShop, everyPage } from "../support/scenes";

test.use({ viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true });

/** Under a name that the browser does not count as secure, as a LAN address is not. */
async function onTheLan(page: Page, machine: Machine): Promise<Forge> {
  const local = await machine.start(["--allow-host", "forge.test"]);
  const forge = { ...local, origin: local.origin.replace("127.0.0.1", "forge.test") };
  await open(page, forge);
  expect(await page.evaluate(() => isSecureContext)).toBe(false);
  return forge;
}

async function expectToFit(page: Page): Promise<void> {
  const widths = await page
    .locator("html, main")
    .evaluateAll((all) => [innerWidth, ...all.map((one) => one.scrollWidth)]);
  expect(widths, page.url()).toEqual([360, 360, 360]);
}

test("the first screen says who needs you, an answer is one tap, and no page scrolls sideways", async ({
  page,
  machine,
}) => {
  test.slow();
  await busyShop(machine);
  machine.logCall("m", 1.5);
  const forge = await onTheLan(page, machine);
  for (const words of ["4 need you", "0 working", "$1.50 today"]) {
    await expect(page.getByRole("link", { name: words })).toBeInViewport({ ratio: 1 });
  }
  const yes = row(page.locator("#inbox"), "api-3").getByRole("button", { name: "Yes" });
  await expect(yes).toBeInViewport({ ratio: 1 });
  expect((await yes.boundingBox())?.height).toBeGreaterThanOrEqual(44);
  await row(page.locator("#inbox"), "t-3").getByRole("button", { name: "Open this item" }).tap();
  await page.getByRole("button", { name: "Stripe" }).tap();
  await expect(toast(page)).toContainText("Answered t-3-d1");

  await page.getByRole("button", { name: "More" }).tap();
  await page.getByRole("link", { name: "Costs", exact: true }).tap();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Costs");
  await expect(page.getByRole("link", { name: "Metrics" })).toBeHidden();
  for (const path of everyPage(machine)) {
    await page.goto(forge.origin + path);
    await expect(connection(page)).toHaveText("Live");
    await expectToFit(page);
  }
});

test("a first run's advice fits", async ({ page, machine }) => {
  await onTheLan(page, machine);
  await expect(page.getByRole("region", { name: "Getting started" })).toBeVisible();
  await expectToFit(page);
});

test("chat works with the keyboard open, and the app can be installed", async ({ page, machine }) => {
  machine.writeBeads("shop", [{ id: "bd-1" }]);
  await onTheLan(page, machine);
  await page.getByRole("link", { name: "Chat" }).tap();
  const field = page.getByRole("textbox", { name: "Message" });
  await field.tap();
  // What is left above a keyboard.
  await page.setViewportSize({ width: 360, height: 380 });
  await page.keyboard.type("Show ready tasks");
  await expect(field).toBeInViewport({ ratio: 1 });
  await page.getByRole("button", { name: "Send" }).tap();
  await expect(page.getByRole("log").getByRole("link", { name: "bd-1" })).toBeInViewport();

  const { errors, data, url } = await (await page.context().newCDPSession(page)).send("Page.getAppManifest");
  const { icons, display } = JSON.parse(data ?? "");
  expect([errors, display]).toEqual([[], "standalone"]);
  for (const { src, sizes } of icons) {
    const size = await page.evaluate(async (address) => {
      const { width, height } = await createImageBitmap(await (await fetch(address)).blob());
      return `${width}x${height}`;
    }, new URL(src, url).href);
    expect(size).toBe(sizes);
  }
});

test("it catches up after the network has gone", async ({ page, machine, context, expectedErrors }) => {
  expectedErrors.push(/ERR_/);
  machine.writeBeads("shop", [{ id: "bd-1" }]);
  await onTheLan(page, machine);
  await page.getByRole("link", { name: "Tasks", exact: true }).tap();
  await expect(taskIds(page)).toHaveText(["bd-1"]);
  await context.setOffline(true);
  await expect(page.getByRole("alert").filter({ hasText: "Disconnected" })).toBeVisible();
  machine.writeBeads("shop", [{ id: "bd-2" }]);
  await context.setOffline(false);
  await expect(taskIds(page)).toHaveText(["bd-2"]);
});

test("hidden tabs open, and each is current when it is looked at", async ({ page, machine, context }) => {
  machine.writeBeads("shop", [{ id: "bd-1" }]);
  const forge = await onTheLan(page, machine);
  // A headless browser counts every tab as showing, so this stands in for switching between them.
  const show = (tab: Page, isShown: boolean) =>
    tab.evaluate((hidden) => {
      Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, !isShown);
  const tabs: Page[] = [];
  while (tabs.length < 4) {
    const tab = await context.newPage();
    await open(tab, forge, "/tasks");
    await show(tab, false);
    tabs.push(tab);
  }
  machine.writeBeads("shop", [{ id: "bd-2" }]);
  for (const tab of tabs) {
    await show(tab, true);
    await expect(taskIds(tab)).toHaveText(["bd-2"]);
    await show(tab, false);
  }
});

test("twelve tabs that all show each update and act, on plain HTTP", async ({ page, machine, context }) => {
  machine.write("code/shop/.ringmaster/tasks.jsonl", JSON.stringify({ id: "t-0", title: "One", status: "ready" }));
  const forge = await onTheLan(page, machine);
  const tabs = [page];
  while (tabs.length < 12) tabs.push(await context.newPage());
  for (const tab of tabs) await open(tab, forge, "/tasks?in=shop&task=t-0");
  for (const [index, tab] of tabs.entries()) {
    await detail(tab).getByRole("textbox").fill(`From tab ${index}.`);
    await press(detail(tab), "Comment");
  }
  for (const tab of tabs) {
    await expect(detail(tab).getByText(/^From tab \d+\.$/)).toHaveCount(12);
    await expect(connection(tab)).toHaveText("Live");
  }
});
