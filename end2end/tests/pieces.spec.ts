import type { Page } from "@playwright/test";
import { dialog, press, toast } from "../support/actions";
import { expect, open, row, taskIds, test, watchForReload } from "../support/fixtures";
import { waitingAgent } from "../support/scenes";

const isPiece = (url: URL) => url.pathname.endsWith(".wasm") && !url.pathname.endsWith("/forge.wasm");

/** Keeps back all code but the first module's, and gives a way to let it through. */
async function holdPieces(page: Page): Promise<() => void> {
  let release = () => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  await page.route(isPiece, (route) => released.then(() => route.continue()));
  return release;
}

test("the overview is live on the first module, and another page waits for its own", async ({ page, machine }) => {
  machine.writeBeads("shop", [{ id: "bd-1" }]);
  const release = await holdPieces(page);
  await open(page, await machine.start());
  const isTheSamePage = await watchForReload(page);
  machine.writeBeads("shop", [{ id: "bd-1", title: "Round the totals" }]);
  await expect(page.getByRole("main")).toContainText("Round the totals");

  await page.getByRole("link", { name: "Tasks", exact: true }).click();
  await expect(page.getByRole("main")).toContainText("Loading…");
  release();
  await expect(taskIds(page)).toHaveText(["bd-1"]);
  await isTheSamePage();
});

test("a form that is opened before its code has come takes the keys once it has", async ({ page, machine }) => {
  machine.writeBeads("shop", []);
  waitingAgent(machine, "api-3", ["make"]);
  const release = await holdPieces(page);
  await open(page, await machine.start());
  await press(row(page.locator("#inbox"), "api-3"), "Snooze");
  await expect(dialog(page)).toContainText("Loading…");
  release();
  await expect(dialog(page).getByLabel(/^For/)).toBeFocused();
  await press(dialog(page), "Snooze");
  await expect(toast(page)).toContainText("Snoozed");
});

test("code that a bad connection has lost is fetched again", async ({ page, machine, expectedErrors }) => {
  expectedErrors.push(/net::ERR_FAILED/);
  machine.writeBeads("shop", [{ id: "bd-1" }]);
  const lost = new Set<string>();
  await page.route(isPiece, (route) => {
    const url = route.request().url();
    return lost.has(url) ? route.continue() : route.abort().then(() => void lost.add(url));
  });
  await open(page, await machine.start(), "/tasks");
  await page.getByRole("link", { name: "Costs", exact: true }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Costs");
  expect(lost.size).toBeGreaterThan(1);
});

test("a page whose server is upgraded before its code has come loads anew", async ({
  page,
  machine,
  expectedErrors,
}) => {
  expectedErrors.push(/404|WebAssembly|wasm/i);
  machine.writeBeads("shop", [{ id: "bd-1" }]);
  let loads = 0;
  page.on("load", () => loads++);
  // The first document's build is gone.
  const isAskedLater = (url: URL) => isPiece(url) || url.search === "?again";
  await page.route(isAskedLater, (route) => (loads < 2 ? route.fulfill({ status: 404 }) : route.continue()));
  await open(page, await machine.start(), "/tasks");
  expect(loads).toBe(2);
});
