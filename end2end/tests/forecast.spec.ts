import { dialog } from "../support/actions";
import { expect, open, row, taskIds, test } from "../support/fixtures";
import { DONE, planRun, project } from "../support/runs";
import { spend } from "../support/spend";

const HOUR = 3_600_000;

test("an epic has a forecast once there is a history, and it follows the work", async ({ page, machine, request }) => {
  const start = Date.now() - 24 * HOUR;
  const hoursIn = (hours: number) => new Date(start + hours * HOUR).toISOString();
  const done = Array.from({ length: 10 }, (_, number) => ({
    id: `old-${number}`,
    status: "closed",
    created_at: hoursIn(0),
    started_at: hoursIn(number),
    closed_at: hoursIn(number + 1),
  }));
  for (const { id } of done) spend(machine, `run-${id}`, 2, { bead: id, project: "shop" });
  const epic = [
    { id: "e", issue_type: "epic" },
    { id: "a", parent: "e" },
    { id: "b", parent: "e", after: ["a"] },
    { id: "c", parent: "e" },
  ];
  machine.writeBeads("shop", [...done.slice(1), ...epic]);
  const forge = await machine.start();
  await open(page, forge, "/tasks?in=shop&task=e");
  const forecast = page.getByRole("region", { name: "Forecast" });
  await expect(forecast).toContainText("A time needs 10 finished tasks whose time is known, and this workspace has 9.");
  await expect(forecast).not.toContainText("About");

  machine.writeBeads("shop", [...done, ...epic]);
  await expect(forecast).toContainText("3 tasks left");
  await expect(forecast.getByRole("definition")).toHaveText([
    /^About 3 h;/,
    "About $6.00; 9 in 10 within $6.00",
    "Saves about 1 h",
    "a",
  ]);
  await expect(forecast.getByRole("img")).toHaveAccessibleName(/^0 of 3 tasks done/);

  const headers = { authorization: `Bearer ${forge.token}` };
  const ask = (workers: number) => request.get(`${forge.origin}/api/v1/forecasts/e?workers=${workers}`, { headers });
  expect(await (await ask(2)).json()).toMatchObject({ days: { p90: 2 / 24 }, cost_usd: { p50: 6 }, bottleneck: "a" });
  expect((await ask(0)).status()).toBe(400);
});

test("the confirmation of a run has its expected cost", async ({ page, machine }) => {
  const closed_at = new Date(Date.now() - HOUR).toISOString();
  const done = Array.from({ length: 10 }, (_, number) => ({ id: `old-${number}`, status: "done", closed_at }));
  project(machine, [...done, { id: "a", title: "Cart" }]);
  for (const { id } of done) spend(machine, `run-${id}`, 2, { bead: id, project: "shop" });
  await open(page, await machine.start(), "/tasks?in=shop&task=a");
  await planRun(page, { Command: DONE });
  await expect(dialog(page)).toContainText("Going by 10 finished tasks here, it will cost about $2.00");
});

test("the learned order is offered once it beats the score, with its reasons", async ({ page, machine }) => {
  const hoursIn = (hours: number) => new Date(Date.now() - (100 - hours) * HOUR).toISOString();
  const waiting = [
    ...["a", "b", "c"].map((id) => ({ id, priority: 0, created_at: hoursIn(0) })),
    { id: "liked", priority: 3, created_at: hoursIn(99) },
  ];
  machine.writeBeads("shop", waiting);
  await open(page, await machine.start(), "/tasks");
  await expect(page.getByLabel("Sort")).not.toContainText("learned");

  const done = (hour: number) => ({
    id: `old-${hour}`,
    priority: 3,
    status: "closed",
    created_at: hoursIn(hour),
    closed_at: hoursIn(hour + 0.5),
  });
  machine.writeBeads("shop", [...waiting, ...Array.from({ length: 80 }, (_, hour) => done(hour))]);
  await page.getByLabel("Sort").selectOption("learned");
  await expect(taskIds(page).first()).toHaveText("liked");
  await expect(row(page, "liked")).toContainText("it is P3");
  await expect(page.locator(".learned-notes")).toContainText("shop is in the learned order");
});

test("the Metrics page says who is good at what", async ({ page, machine }) => {
  const closed_at = new Date(Date.now() - 1_000).toISOString();
  const done = Array.from({ length: 16 }, (_, number) => ({
    id: `old-${number}`,
    issue_type: "bug",
    status: "closed",
    closed_at,
    labels: ["api"],
  }));
  machine.writeBeads("shop", done);
  done.forEach(({ id }, number) => {
    spend(machine, number % 2 ? "dear" : "cheap", number % 2 ? 3 : 1, { bead: id, project: "shop" });
  });
  await open(page, await machine.start(), "/metrics?split=label");
  await expect(page.locator("#specialties")).toContainText(
    "shop: cheap finishes bugs here at 33% of dear's cost, over 16 tasks",
  );
  await expect(row(page.locator("#by-worker"), "cheap")).toContainText(/api\s*8\s*100%\s*\$1.00/);
});
