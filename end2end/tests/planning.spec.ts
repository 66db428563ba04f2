import fs from "node:fs";
import { answer, detail, dialog, press } from "../support/actions";
import { expect, open, row, test } from "../support/fixtures";
import { editTask, GOAL, installPlanner, plan, planGoal, proposed, storePlan, typeGoal } from "../support/planning";
import { listing, project } from "../support/runs";

test("a goal becomes five tasks, one is edited, and all are stored", async ({ page, machine }) => {
  project(machine, []);
  installPlanner(machine);
  await open(page, await machine.start());
  await planGoal(page);
  await expect(proposed(page)).toHaveCount(5);
  await expect(plan(page).locator(".plan-graph button")).toHaveCount(5);
  await expect(plan(page).locator(".plan-graph .arrow")).toHaveCount(4);
  await editTask(page, "Sell a card", { Title: "Sell a card by mail", Description: "Send its code <b>at once</b>" });
  expect(listing(machine, "tasks").tasks).toEqual([]);

  const epic = listing(machine, "task", "show", await storePlan(page));
  await expect(detail(page)).toContainText(/Gift cards.*Sell a card by mail.*\$1\.00/s);
  const tasks = epic.children.map(({ id }: { id: string }) => listing(machine, "task", "show", id));
  expect(tasks.map(({ title, state }: Record<string, string>) => `${title}: ${state}`).sort()).toEqual([
    "Add the table: ready",
    "Explain it: ready",
    "Sell a card by mail: blocked",
    "Show it on the receipt: blocked",
    "Spend a card: blocked",
  ]);
});

test("a planner shows its progress through a restart, is started once, and can be stopped", async ({
  page,
  machine,
  expectedErrors,
}) => {
  expectedErrors.push(/ERR_/);
  project(machine, []);
  installPlanner(machine);
  machine.write("home/hold", "");
  const forge = await machine.start();
  await open(page, forge);
  await typeGoal(page);
  await page.getByRole("form", { name: "New plan" }).evaluate((form: HTMLFormElement) => {
    form.requestSubmit();
    form.requestSubmit();
  });
  await expect(plan(page)).toContainText(/Planning.*\$1\.00.*Read cart\.js/s);
  await forge.stop("SIGKILL");
  await machine.start([], new URL(forge.origin).port);
  await page.reload();
  await expect(plan(page)).toContainText(/Planning.*Read cart\.js/s);
  expect(machine.read("home/prompts").split(GOAL)).toHaveLength(2);

  await press(plan(page), "Stop the planner");
  await expect(plan(page).getByRole("alert")).toHaveText("The planner was stopped.");
  await press(plan(page), "Try again");
  await expect(plan(page)).toContainText("Read cart.js");
  await page.getByRole("link", { name: "Overview" }).click();
  fs.rmSync(machine.path("home/hold"));
  await row(page.locator("#inbox"), "A plan of 5 tasks").getByRole("link", { name: "Open the plan" }).click();
  await press(plan(page), "Discard");
  await press(dialog(page), "Execute");
  await page.getByRole("link", { name: "All plans" }).click();
  await expect(row(page, GOAL)).toContainText(/Discarded.*\$2\.00/s);
  expect(listing(machine, "tasks").tasks).toEqual([]);
  expect(listing(machine, "costs", "--by=workspace").rows).toMatchObject([{ key: "shop", cost_usd: 2 }]);
});

test("edits keep the rules, and go back to the planner with a note", async ({ page, machine }) => {
  project(machine, []);
  installPlanner(machine);
  await open(page, await machine.start());
  await planGoal(page);
  await press(proposed(page).filter({ hasText: "Add the table" }), "Edit");
  await dialog(page).getByLabel("Show it on the receipt").check();
  await press(dialog(page), "Save");
  await expect(dialog(page).getByRole("alert")).toContainText("cycle: table → receipt → buy → table");
  await press(dialog(page), "Cancel");

  await press(proposed(page).filter({ hasText: "Spend a card" }), "Remove");
  await press(dialog(page), "Execute");
  await expect(proposed(page).filter({ hasText: "receipt" })).toContainText("Waits for table, buy");
  await press(plan(page), "Add a task");
  await dialog(page).getByLabel("Explain it").check();
  await answer(page, { Title: "Translate it", Description: "Into Welsh" }, "Add");
  await expect(proposed(page).last()).toContainText(/Translate it.*Waits for docs/s);

  await press(plan(page), "Send back…");
  await answer(page, { "What should change": "Keep the spending" }, "Send back");
  await expect(proposed(page).filter({ hasText: "Spend a card" })).toBeVisible({ timeout: 60_000 });
  expect(machine.read("home/prompts")).toMatch(/Into Welsh.*Keep the spending/s);
});

test("a draft is filled in from its panel", async ({ page, machine }) => {
  project(machine, [{ id: "d", title: "Refunds", status: "draft", description: "Somehow" }]);
  installPlanner(machine, { description: "Give it back", acceptance_criteria: ["It is back"], files: ["cart.js"] });
  await open(page, await machine.start(), "/tasks?in=shop&task=d");
  await detail(page).getByRole("link", { name: "have an agent fill it in" }).click();
  await page.getByRole("textbox", { name: "Command" }).fill("planner");
  await press(page, "Fill it in");
  await expect(plan(page)).toContainText(/Before.*Somehow.*After.*Give it back.*cart\.js.*It is back/s);
  await press(plan(page), "Store the texts");
  await expect(detail(page)).toContainText(/Ready.*Give it back/s);
});
