import type { Page } from "@playwright/test";
import { answer, create, detail, dialog, press, toast } from "../support/actions";
import { expect, open, row, test } from "../support/fixtures";
import { CODE, type Machine } from "../support/machine";

const bar = (page: Page) => page.getByRole("toolbar", { name: "Selected tasks" });
const offered = (page: Page) => bar(page).locator(".button:visible");
const verdict = (page: Page) => toast(page).getByRole("img");

function labelsOf(machine: Machine, id: string): string[] {
  return JSON.parse(machine.forge("shop", "task", "show", id, "--json")).labels.sort();
}

test("several labels are added to a task and removed from a selection", async ({ page, machine }) => {
  machine.forge("shop", "init", "--cards");
  const [one, other] = ["Round the totals", "Tax"].map((title) => machine.forge("shop", "task", "create", title));
  await open(page, await machine.start(), `/tasks?in=shop&task=${one}`);
  await press(detail(page), "Add label");
  await expect(dialog(page)).toContainText("Round the totals");
  await answer(page, { Labels: "api, urgent,, api" }, "Apply");
  await expect(toast(page)).toHaveText(`Added the labels api and urgent to ${one}`);
  await expect(detail(page).locator(".labels .chip")).toHaveText(["api", "urgent"]);

  // Each has only some of these.
  machine.forge("shop", "task", "update", other, "--add-label=tax,kept");
  await expect(row(page, other)).toContainText("kept");
  await page.getByLabel("Select all").check();
  await press(bar(page), "Label");
  await dialog(page).getByLabel("Remove them instead").check();
  await answer(page, { Labels: "urgent, tax" }, "Review");
  await press(dialog(page), "Execute");
  await expect(toast(page).locator("p")).toHaveText([/^Removed the labels/, /^Removed the labels/]);
  expect([one, other].map((id) => labelsOf(machine, id))).toEqual([["api"], ["kept"]]);
});

test("an empty folder leads to a first task, and paths start at ~", async ({ page, machine }) => {
  machine.write("home/.forge/config.yaml", "no_such_key: 1\n");
  await open(page, await machine.start(), "/tasks");
  await expect(page.locator(".notice.warning code")).toContainText("~/.forge/config.yaml");
  await expect(page.locator(".empty")).toContainText("bd init");
  await press(page, "Start cards here");
  await expect(dialog(page).getByRole("heading")).toHaveText(`Start cards in ~/${CODE}`);
  await expect(dialog(page)).not.toContainText(machine.root);
  await press(dialog(page), "Execute");
  await expect(toast(page)).toHaveText(`Started cards in ~/${CODE}/.ringmaster`);
  await expect(verdict(page)).toHaveAccessibleName("Done");
  await expect(page.locator(".empty")).toContainText(`watching ~/${CODE}`);

  await press(page, "Create the first task");
  await answer(page, { Title: "Round the totals" }, "Create");
  await expect(verdict(page)).toHaveAccessibleName("Caution");
  await create(page, { Title: "Tax", Description: "Once" });
  await expect(verdict(page)).toHaveAccessibleName("Done");
  const width = async (column: string) => (await page.locator(`.tasks thead .${column}`).boundingBox())?.width ?? 0;
  expect(await width("title")).toBeGreaterThan(5 * (await width("key")));
});

test("a selection is offered what applies to it, and its plan names what is left out", async ({ page, machine }) => {
  const cards = [
    { id: "a", title: "Ready one" },
    { id: "b", title: "Held one", dependencies: ["c"] },
    { id: "c", title: "Deferred one", deferred: true },
    { id: "d", title: "Finished one", status: "done" },
  ];
  const line = (card: object) => `${JSON.stringify({ description: "Do it", status: "ready", ...card })}\n`;
  machine.write("code/shop/.ringmaster/tasks.jsonl", cards.map(line).join(""));
  await open(page, await machine.start(), "/tasks?state=all&in=shop&task=c");
  const box = (id: string) => page.getByLabel(`Select ${id}`, { exact: true });
  await box("d").check();
  await expect(offered(page)).toHaveText(["Priority", "Label", "Reopen"]);
  // The open task can be brought back, but the key is for the ticked one.
  await page.keyboard.press("Shift+B");
  await box("d").uncheck();
  await box("b").check();
  await expect(offered(page)).toHaveText(["Assign", "Priority", "Label", "Defer"]);
  await box("a").check();
  await press(bar(page), "Close");
  await answer(page, { Reason: "Shipped" }, "Review");
  await expect(dialog(page).locator(".caution")).toContainText("Left out b (Held one): ");
  await expect(dialog(page).locator(".steps")).toHaveText("Close a, in .ringmaster/ reason: Shipped");
  await expect(row(page, "Deferred one").locator(".state")).toHaveText(/deferred/i);
  await press(dialog(page), "Cancel");

  await box("c").check();
  await press(bar(page), "Bring back");
  await expect(dialog(page)).toContainText("a (Ready one) needs no change");
  await press(dialog(page), "Cancel");

  for (const id of ["a", "b", "c"]) await box(id).uncheck();
  for (const id of ["a", "b"]) machine.forge("shop", "task", "update", id, "--assignee=alpha");
  for (const id of ["a", "b"]) await box(id).check();
  await press(bar(page), "Release");
  await expect(dialog(page)).toContainText("This will");
  for (const id of ["a", "b"]) machine.forge("shop", "task", "update", id, "--assignee=");
  await press(dialog(page), "Execute");
  await expect(verdict(page)).toHaveAccessibleName("Problem");
});
