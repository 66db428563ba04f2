import fs from "node:fs";
import type { Page } from "@playwright/test";
import { answer, dialog, press, toast } from "../support/actions";
import { startClaude } from "../support/claude";
import { test as base, expect, open, peer, row } from "../support/fixtures";
import { Network } from "../support/hosts";
import { approve, DONE, planRun, project } from "../support/runs";

const test = base.extend<{ network: Network }>({
  network: async ({ machine }, use) => {
    const network = await Network.start(machine);
    await use(network);
    await network.dispose();
  },
});

const machines = (page: Page) => page.getByRole("navigation", { name: "Machines" }).getByRole("link");

test("the real Claude Code's prompt on one of three SSH hosts is approved on a phone, after a cut link", async ({
  page,
  machine,
  network,
}) => {
  test.slow();
  await page.setViewportSize({ width: 390, height: 844 });
  await network.add("attic");
  const big = await network.add("big");
  await network.add("cloud");
  big.writeBeads("shop", [{ id: "shop-1" }]);
  big.write("home/script.json", JSON.stringify(["touch ../approved.txt"]));
  startClaude(big, peer("FORGE_TEST_CLAUDE"), "alpha", "shop", []);
  const forge = await machine.start();
  await open(page, forge);
  await expect(() => machine.forge("", "worker", "send", "alpha", "Go on")).toPass();
  const inbox = page.locator("#inbox tr:not(.leaving)");
  await expect(inbox).toContainText(/alpha@big.*touch \.\.\/approved\.txt/s);

  network.link("big", "cut");
  await expect(inbox).toContainText("big does not answer", { timeout: 30_000 });
  await expect(inbox.getByRole("button", { name: "Yes" })).toHaveCount(0);
  await expect(row(page.locator("#workers"), "alpha")).toContainText(/waiting\s*stale \d+/);
  network.link("big", "restore");
  await expect(inbox).toContainText("touch ../approved.txt", { timeout: 60_000 });
  await press(inbox, "Yes");
  await expect(toast(page)).toContainText('Answered alpha with "Yes" on big');
  await expect.poll(() => fs.existsSync(big.path("code/approved.txt"))).toBe(true);

  await open(page, forge, "/workers");
  await expect(machines(page)).toHaveText(["All machines 1", "local 0", "attic 0", "big 1", "cloud 0"]);
  await machines(page).filter({ hasText: "cloud" }).click();
  await expect(row(page, "alpha")).toHaveCount(0);
  await machines(page).filter({ hasText: "big" }).click();
  await row(page, "alpha").getByRole("link").first().click();
  await expect(page.getByRole("complementary", { name: "Worker" })).toContainText("approved.txt");
  const spent = (report: string) => JSON.parse(report).totals.cost_usd;
  expect(spent(big.forge("", "costs", "--json"))).toBeGreaterThan(0);
  await expect(() =>
    expect(spent(machine.forge("", "costs", "--json"))).toBe(spent(big.forge("", "costs", "--json"))),
  ).toPass();
});

test("a run is placed on a host from the page, lands at home, and has its cost by host", async ({
  page,
  machine,
  network,
}) => {
  project(machine, [{ id: "a", title: "Cart" }]);
  const big = await network.add("big");
  big.git("", "clone", "-q", machine.path("code/shop"));
  const forge = await machine.start();
  await open(page, forge, "/workers?host=big");
  await expect(page.getByText("clone of shop")).toBeVisible();
  await open(page, forge, "/tasks?in=shop&task=a");
  const spend = `echo '{"model":"claude-sonnet-5-6","usage":{"output_tokens":100000}}'`;
  await planRun(page, { Machine: "big", Command: `echo $HOME > a.txt; ${spend}; ${DONE}` });
  await expect(dialog(page)).toContainText("Its agent, set-up and check run on big");
  await press(dialog(page), "Execute");
  await approve(page, "a", big.path("home"));
  expect(machine.read("code/shop/a.txt")).toBe(`${big.path("home")}\n`);
  await open(page, forge, "/costs");
  await expect(row(page.locator("section", { hasText: "By host" }).last(), "big")).toContainText("$1.00");
});

test("a worker is started on the demo's host, and its screen is followed from there", async ({ page, machine }) => {
  await open(page, await machine.start(["demo"]), "/workers?host=big");
  await expect(row(page, "@big")).toHaveCount(2);
  await press(page, "Start workers");
  await expect(dialog(page).getByLabel("Machine")).toHaveValue("big");
  await answer(page, { "Session name": "lima" }, "Review");
  await press(dialog(page), "Execute");
  await expect(toast(page)).toContainText("Started lima on big");
  await row(page, "lima@big").getByRole("link").first().click();
  await expect(page.getByRole("complementary", { name: "Worker" })).toContainText("scripted for the FORGE demo");
});

test("with no hosts, no page speaks of machines", async ({ page, machine }) => {
  await open(page, await machine.start(), "/workers");
  await expect(page.getByRole("heading", { name: "Workers" })).toBeVisible();
  await expect(machines(page)).toHaveCount(0);
});
