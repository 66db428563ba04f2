import type { Page } from "@playwright/test";
import { detail, press, toast } from "../support/actions";
import { connection, expect, open, peer, test } from "../support/fixtures";
import { behindNginx, type Fault, FaultyProxy } from "../support/proxies";
import { seeded } from "../support/random";
import { SECRET, waitingAgent } from "../support/scenes";
import { expectUncovered, PHONE } from "../support/touch";

test.use(PHONE);

/** The page's own limit is 8 s. The rest is for a busy machine to read the file. */
const OLDEST_LIVE = 14_000;
const FAULT_TIME = 16_000;

const look = (page: Page) =>
  page.evaluate(() => ({
    at: Date.now(),
    isLive: document.querySelector(".connection")?.textContent === "Live",
    isDimmed: getComputedStyle(document.querySelector("main") as Element).opacity !== "1",
    version: Number(document.querySelector(".tasks .row-link")?.textContent),
  }));

test("old data is never Live, behind proxies that drop, delay, buffer and refuse", async ({ browser, machine }) => {
  test.slow();
  const nginx = peer("FORGE_TEST_NGINX");
  const writtenAt: number[] = [];
  const change = () => machine.writeBeads("shop", [{ id: "a", title: String(writtenAt.push(Date.now()) - 1) }]);
  change();
  const forge = await machine.start();
  const below = seeded(15);
  const faults: Fault[] = ["drops", "delays", "buffers", "refuses"];
  const proxies = faults.map(() => new FaultyProxy(forge));
  const ways = [...(await Promise.all(proxies.map((one) => one.start()))), await behindNginx(machine, nginx, forge)];
  const pages: Page[] = [];
  for (const way of ways) {
    pages.push(await (await browser.newContext(PHONE)).newPage());
    await open(pages[pages.length - 1], way, "/tasks");
  }

  for (const [index, proxy] of proxies.entries()) setTimeout(() => proxy.begin(faults[index]), below(2000));
  const end = Date.now() + 2000 + FAULT_TIME;
  while (Date.now() < end) {
    change();
    for (const [index, { at, isLive, version }] of (await Promise.all(pages.map(look))).entries()) {
      const outdatedFor = at - (writtenAt[version + 1] ?? at);
      if (isLive) expect(outdatedFor, faults[index] ?? "nginx").toBeLessThan(OLDEST_LIVE);
    }
    await new Promise((resolve) => setTimeout(resolve, 500 + below(500)));
  }
  const expectCurrent = (page: Page) =>
    expect.poll(() => look(page), { timeout: 90_000 }).toMatchObject({ isLive: true, version: writtenAt.length - 1 });
  const [, delayed, buffered, refused, ofNginx] = pages;
  for (const page of [delayed, refused]) expect(await look(page)).toMatchObject({ isLive: false, isDimmed: true });
  // Buffering alone is no obstacle.
  await Promise.all([buffered, ofNginx].map(expectCurrent));

  for (const proxy of proxies) proxy.heal();
  await Promise.all(pages.map(expectCurrent));
  await Promise.all(pages.map((page) => page.context().close()));
  for (const proxy of proxies) proxy.stop();
});

test("a tab that comes back is dimmed until it has caught up", async ({ page, machine }) => {
  machine.writeBeads("shop", [{ id: "a", title: "1" }]);
  await open(page, await machine.start(), "/tasks");
  // A headless browser counts every tab as showing, and this one's minute away is a stand-in too.
  const show = (isShown: boolean) =>
    page.evaluate((hidden) => {
      const now = Date.now;
      if (!hidden) Date.now = () => now() + 60_000;
      Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, !isShown);
  await show(false);
  machine.writeBeads("shop", [{ id: "a", title: "2" }]);
  await expect.poll(() => machine.forge("shop", "tasks")).toContain("2");
  const asked = new Promise<() => Promise<void>>((resolve) =>
    page.route("**/_page/tasks", (route) => resolve(() => route.continue()), { times: 1 }),
  );
  await show(true);
  const answer = await asked;
  await expect.poll(() => look(page)).toMatchObject({ isLive: false, isDimmed: true, version: 1 });
  await answer();
  await expect.poll(() => look(page)).toMatchObject({ isLive: true, isDimmed: false, version: 2 });
});

test("on a phone nothing covers the mark, a warning, a refusal or Send", async ({ page, machine, expectedErrors }) => {
  expectedErrors.push(/502/);
  machine.write("code/shop/.ringmaster/tasks.jsonl", `{"id":"t-1","title":"One","status":"ready"}\n{broken\n`);
  waitingAgent(machine, "api-3", [`deploy ${SECRET}`]);
  await open(page, await machine.start(), "/workers");
  await page.getByRole("link", { name: "api-3" }).tap();
  const panel = page.getByRole("complementary", { name: "Worker" });
  await expect(panel).toContainText(SECRET);
  for (const part of [connection(page), page.locator(".notice.warning")]) await expectUncovered(part);

  await page.route("**/_page/submit", (route) => route.fulfill({ status: 502, body: "Bad gateway" }), { times: 1 });
  await panel.getByRole("textbox").fill("Hello");
  await press(panel, "Send");
  await expectUncovered(panel.getByRole("alert").getByText("FORGE did not answer"));
  await press(panel, "Yes");
  await expect(toast(page)).toContainText("Answered");
  const send = panel.getByRole("button", { name: "Send" });
  await send.evaluate((button) => button.scrollIntoView({ block: "end" }));
  await expect(send).toBeEnabled();
  for (const part of [send, connection(page)]) await expectUncovered(part);

  await page.getByRole("link", { name: "Tasks", exact: true }).tap();
  await page.getByRole("link", { name: "One", exact: true }).tap();
  await press(detail(page), "Start");
  await page.getByRole("link", { name: "Chat" }).tap();
  await expectUncovered(page.getByRole("textbox", { name: "Message" }));
});
