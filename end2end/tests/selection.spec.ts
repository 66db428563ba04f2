import type { Page } from "@playwright/test";
import { detail, dialog, press, toast } from "../support/actions";
import { connection, expect, open, row, taskIds, test } from "../support/fixtures";
import type { Machine } from "../support/machine";

function writeCards(machine: Machine, cards: object[]): void {
  const line = (card: object) => `${JSON.stringify({ description: "Do it", status: "ready", ...card })}\n`;
  machine.write("code/shop/.ringmaster/tasks.jsonl", cards.map(line).join(""));
}

const numbered = (count: number) =>
  Array.from({ length: count }, (_, n) => ({ id: `t-${n + 10}`, title: `Task ${n}` }));
const bar = (page: Page) => page.getByRole("toolbar", { name: "Selected tasks" });

test("only what matches and shows is ticked, and an emptied last page gives way", async ({ page, machine }) => {
  writeCards(machine, [{ id: "e", title: "Parent" }, { id: "e.1", title: "Needle", parent: "e" }, ...numbered(49)]);
  const forge = await machine.start();
  await open(page, forge, "/tasks?view=tree&search=needle");
  await page.getByLabel("Select all").check();
  await expect(bar(page)).toContainText("1 selected");
  await expect(page.getByLabel("Select e", { exact: true })).not.toBeChecked();

  await open(page, forge, "/tasks");
  await page.getByLabel("Select all").check();
  await page.getByRole("link", { name: "Next" }).click();
  await expect(taskIds(page)).toHaveCount(1);
  await expect(bar(page)).toContainText("50 selected");
  machine.forge("shop", "task", "close", await taskIds(page).innerText());
  await expect(taskIds(page)).toHaveCount(50);
  await page.getByLabel("Search tasks").fill("needle");
  await expect(bar(page)).toContainText("1 selected");
});

test("a selection is worked from the keyboard, and focus stays", async ({ page, machine }) => {
  writeCards(machine, numbered(5));
  await open(page, await machine.start(), "/tasks?in=shop&task=t-10");
  const keys = async (...all: string[]) => {
    for (const key of all) await page.keyboard.press(key);
  };
  const execute = async (said: string) => {
    await press(dialog(page), "Execute");
    await expect(toast(page)).toContainText(said);
    await expect(dialog(page)).toBeHidden();
  };
  await keys("j", "x", "j", "x");
  await expect(bar(page)).toContainText("2 selected");
  for (const control of await bar(page).locator(".button").all()) {
    await expect(control).toHaveAttribute("aria-keyshortcuts", /^Shift/);
  }
  await keys("Shift+L");
  await press(dialog(page), "Cancel");
  await expect(dialog(page)).toBeHidden();
  await keys("Shift+D");
  await expect(dialog(page).getByRole("heading")).toHaveText("Defer 2 tasks");
  await press(dialog(page), "Review");
  await execute("Deferred");
  await expect(row(page, "t-12")).toBeFocused();

  for (const id of ["t-11", "t-12"]) await page.getByLabel(`Select ${id}`).check();
  await keys("Shift+B");
  await execute("t-11");
  await expect(page.locator(".tasks tbody .state")).toHaveText(Array(5).fill(/ready/i));

  // The ticked ones, and not the open one. One of them is changed behind the plan's back.
  for (const id of ["t-12", "t-13"]) await page.getByLabel(`Select ${id}`).check();
  await page.mouse.move(0, 0);
  await keys("Shift+C");
  await expect(dialog(page).getByRole("heading")).toHaveText("Close 2 tasks");
  await press(dialog(page), "Review");
  await expect(dialog(page)).toContainText("This will");
  for (const id of ["t-12", "t-13"]) machine.forge("shop", "task", "update", id, "--status=in_progress");
  await press(dialog(page), "Execute");
  await expect(dialog(page).getByRole("alert")).toContainText("t-12");
  await keys("w");
  await expect(page).toHaveURL(/tasks/);
  await press(dialog(page), "Review");
  await execute("Closed");
  await expect(taskIds(page)).toHaveCount(3);
  await expect(row(page, "t-14")).toBeFocused();
});

test("typed text outlasts Esc and a reload, and a title names a dependency", async ({ page, machine }) => {
  writeCards(machine, [...numbered(2), { id: "t-20", title: "Round the totals" }]);
  await open(page, await machine.start(), "/tasks?in=shop&task=t-10");
  const description = dialog(page).getByLabel("Description");
  await detail(page).getByRole("textbox").fill("Half a thought");
  await press(page, "New task");
  await description.fill("A long text");
  await page.keyboard.press("Escape");
  await page.reload();
  await expect(connection(page)).toHaveText("Live");
  await expect(detail(page).getByRole("textbox")).toHaveValue("Half a thought");
  await press(page, "New task");
  await expect(description).toHaveValue("A long text");
  await page.keyboard.type("New");
  await press(dialog(page), "Create");
  await expect(toast(page)).toContainText("Created");
  await press(page, "New task");
  await expect(description).toHaveValue("");
  await press(dialog(page), "Cancel");

  await press(detail(page), "Edit");
  await description.fill("Second thoughts");
  await press(dialog(page), "Cancel");
  // What someone else has written meanwhile is a conflict.
  machine.forge("shop", "task", "update", "t-10", "--description=Theirs");
  await expect(detail(page)).toContainText("Theirs");
  await press(detail(page), "Edit");
  await expect(description).toHaveValue("Second thoughts");
  await description.press("Control+Enter");
  await expect(dialog(page).getByRole("alert")).toContainText("Send this again");
  await press(dialog(page), "Start again");
  await expect(description).toHaveValue("Theirs");
  await press(dialog(page), "Cancel");

  await press(detail(page), "Add dependency");
  await dialog(page).getByRole("textbox").fill("round the");
  await page.keyboard.press("Enter");
  await expect(detail(page).locator(".why")).toContainText("Round the totals");
});

test("a repeated key does not go on from the ticked task to the open one", async ({ page, machine }) => {
  writeCards(
    machine,
    numbered(2).map((card) => ({ ...card, deferred: true })),
  );
  await open(page, await machine.start(), "/tasks?in=shop&task=t-10");
  await page.getByLabel("Select t-11").check();
  await expect(bar(page)).toBeVisible();
  const session = await page.context().newCDPSession(page);
  const first = Date.now() / 1000;
  for (const timestamp of [first, first + 0.4]) {
    await session.send("Input.dispatchKeyEvent", { type: "keyDown", key: "B", timestamp });
    await expect(bar(page)).toBeHidden();
  }
  await expect(row(page, "t-11").locator(".state")).toHaveText(/ready/i);
  expect(JSON.parse(machine.forge("shop", "task", "show", "t-10", "--json")).state).toBe("deferred");
});
