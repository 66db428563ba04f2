import type { BrowserContext, Page } from "@playwright/test";
import config from "../playwright.config";
import { press, toast } from "../support/actions";
import { expect, open, peer, test, watchForReload } from "../support/fixtures";
import { binary } from "../support/machine";
import { claimsOf, decrypt, EXAMPLE } from "../support/push";
import { receiver } from "../support/receiver";
import { SECRET, waitingAgent } from "../support/scenes";

test.use({
  launchOptions: { ...config.use?.launchOptions, executablePath: process.env.FORGE_TEST_WHOLE_CHROMIUM },
  permissions: ["notifications"],
});
test.beforeEach(() => void peer("FORGE_TEST_WHOLE_CHROMIUM"));

const shown = (page: Page) =>
  page.evaluate(async () => (await (await navigator.serviceWorker.ready).getNotifications()).map(({ body }) => body));

/** No push service can be reached here, so this stands in for subscribing. With no endpoint that fails. */
async function subscribeAt(page: Page, endpoint?: string): Promise<void> {
  const subscription = endpoint && { endpoint, keys: { p256dh: EXAMPLE.p256dh, auth: EXAMPLE.auth } };
  await page.addInitScript(`PushManager.prototype.getSubscription = async () => null;
    PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
      const subscription = ${JSON.stringify(subscription)};
      if (!subscription) throw new DOMException("push service error", "AbortError");
      localStorage.setItem("server-key", applicationServerKey);
      return { toJSON: () => subscription };
    }`);
}

/** The system's tray is out of a test's reach, so this sends the event of a tap. */
async function tapNotification(context: BrowserContext, words: string): Promise<void> {
  await context.serviceWorkers()[0].evaluate(`registration.getNotifications().then((all) => {
    const notification = all.find(({ body }) => body.includes(${JSON.stringify(words)}));
    const tap = new NotificationEvent("notificationclick", { notification });
    tap.waitUntil = (work) => work.catch(() => {});
    dispatchEvent(tap);
  })`);
}

test("the stand-in for the push service decrypts the RFC's example", () => {
  expect(decrypt(EXAMPLE.message)).toBe(EXAMPLE.text);
});

test("a push is shown by the service worker, opens its item, and is withdrawn", async ({ page, context, machine }) => {
  let status = 201;
  const { heard, base } = await receiver(() => status);
  machine.write("home/.forge/config.yaml", JSON.stringify({ alerts: { push_services: [base], delay_seconds: 0 } }));
  machine.writeBeads("shop", []);
  await page.setViewportSize({ width: 390, height: 844 });
  await subscribeAt(page, `${base}/topic`);
  const forge = await machine.start();
  await open(page, forge, "/alerts");
  await press(page, "Alert this browser");
  await expect(page.locator(".entries")).toContainText("Also while FORGE is closed");

  const browser = await context.newCDPSession(page);
  const registration = new Promise<string>((resolve) =>
    browser.on("ServiceWorker.workerRegistrationUpdated", ({ registrations }) => {
      for (const { registrationId } of registrations) resolve(registrationId);
    }),
  );
  await browser.send("ServiceWorker.enable");
  const pushes = heard["/topic"];
  const deliver = async (number: number) => {
    await expect.poll(() => pushes.length).toBeGreaterThan(number);
    const data = decrypt(pushes[number].bytes);
    expect(data).not.toContain(SECRET);
    await browser.send("ServiceWorker.deliverPushMessage", {
      origin: forge.origin,
      registrationId: await registration,
      data,
    });
  };

  waitingAgent(machine, "api", [`echo ${SECRET}`]);
  await deliver(0);
  const key = await page.evaluate<string>('localStorage.getItem("server-key")');
  expect(claimsOf(pushes[0], key)).toMatchObject({ aud: base, sub: /^mailto:/ });
  expect(pushes[0].headers).toMatchObject({ "content-encoding": "aes128gcm", ttl: "43200", urgency: "high" });
  waitingAgent(machine, "web", ["make web"]);
  await deliver(1);
  await expect
    .poll(async () => (await shown(page)).sort())
    .toEqual(["api waits for permission", "web waits for permission"]);

  const isTheSamePage = await watchForReload(page);
  await tapNotification(context, "web");
  await expect(page.locator("#inbox tr.selected .steps")).toContainText("make web");
  await expect(page.locator("#inbox tr.selected").getByRole("button", { name: "Yes" })).toBeVisible();
  await isTheSamePage();
  await press(page.locator("#inbox tr.selected"), "Yes");
  await expect(page.getByText("That item no longer needs you")).toBeVisible();
  await deliver(2);

  // With no tab of FORGE left to take it back itself.
  await page.goto(`${forge.origin}/healthz`);
  machine.forge("shop", "worker", "answer", "api", "1", "--yes");
  expect(await shown(page)).toEqual(["api waits for permission"]);
  await deliver(3);
  await expect.poll(() => shown(page)).toEqual([]);
  expect(pushes[3].headers.topic).toBe(pushes[0].headers.topic);

  status = 410;
  waitingAgent(machine, "db", ["make db"]);
  await open(page, forge, "/alerts");
  await expect(page.locator(".entries")).toContainText("has ended the subscription");
  await expect.poll(() => shown(page)).toEqual(["db waits for permission"]);
});

test("from an empty home with no editor: a project, a budget, an alert and a view, all kept", async ({
  page,
  machine,
  expectedErrors,
}) => {
  expectedErrors.push(/401/);
  const project = machine.path("home/work/shop");
  machine.run("home/work/shop", "git", "init", "-q");
  machine.run("home/work/shop", binary(), "init", "--cards");
  machine.run("home/work/shop", binary(), "task", "create", "Round", "-d", "Once");
  machine.logCall("m1", 3, project);
  machine.run("home/work/notes", "git", "init", "-q");
  machine.logCall("m2", 0.00001, machine.path("home/work/notes"));
  await subscribeAt(page);
  let forge = await machine.start();
  await open(page, forge);
  await press(page.locator(".found li", { hasText: "~/work/shop" }), "Add");
  await expect(page.locator("#ready")).toContainText("Round");
  await expect(page.locator(".found li")).toHaveText([/notes.*No tasks yet/]);

  await page.getByRole("link", { name: "Alerts" }).click();
  await press(page, "Alert this browser");
  await expect(page.locator(".entries")).toContainText("While a tab of FORGE is open");
  await press(page, "Send a test");
  await expect.poll(() => shown(page)).toEqual([expect.stringContaining("This is a test")]);

  await page.getByRole("link", { name: "Settings", exact: true }).click();
  await page.getByRole("link", { name: "budgets" }).click();
  await page.getByLabel("Daily budget").fill("2");
  await press(page, "Save");
  await expect.poll(() => shown(page)).toContainEqual(expect.stringContaining("$3.00"));

  await page.getByRole("link", { name: "Tasks", exact: true }).click();
  await page.getByRole("link", { name: /^Ready/ }).click();
  await press(page, "Save as view");
  await page.getByRole("dialog").getByLabel("Title").fill("Ready für heute");
  await press(page.getByRole("dialog"), "Save");
  await expect(toast(page)).toContainText("Saved the view");

  await page.goto("about:blank");
  await forge.stop();
  forge = await machine.start([], new URL(forge.origin).port);
  await open(page, forge, "/settings?section=budgets");
  await expect(page.getByLabel("Daily budget")).toHaveValue("2");
  await page.getByLabel("Daily budget").fill("200");
  await press(page, "Save");
  await expect.poll(() => shown(page)).not.toContainEqual(expect.stringContaining("$3.00"));
  await page.getByRole("link", { name: "Ready für heute" }).click();
  await expect(page.locator(".widget tbody tr")).toHaveText([/Round/]);
  await expect(page.getByRole("link", { name: "Ready für heute" }).first()).toHaveAttribute("aria-current", "page");
  await page.getByRole("link", { name: "Alerts" }).click();
  await expect(page.locator(".entries")).toContainText("This browser");
  await page.getByLabel("A worker has died").uncheck();
  await press(page, "Save");
  await expect(toast(page)).toContainText("Saved your choices");
  const names = [..."abcdef"];
  for (const name of names)
    machine.write(`home/.forge/status/${name}.json`, JSON.stringify({ worker_id: name, status: "failed" }));
  await expect(page.getByRole("link", { name: "Overview" })).toHaveAttribute("data-count", "6");
  await page.getByLabel("A worker has died").check();
  await press(page, "Save");
  await expect.poll(async () => (await shown(page)).join().match(/is dead/g)?.length).toBe(names.length);

  await press(page, "Sign out");
  await expect(page.getByLabel("Token")).toBeVisible();
  expect(await page.evaluate(async () => (await navigator.serviceWorker.getRegistrations()).length)).toBe(0);
});
