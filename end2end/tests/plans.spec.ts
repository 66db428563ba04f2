import fs from "node:fs";
import type { Page } from "@playwright/test";
import { answer, detail, dialog, press, toast } from "../support/actions";
import { expect, open, peer, row, taskIds, test } from "../support/fixtures";
import { binary, type Machine } from "../support/machine";

test.use({ timezoneId: "Asia/Tokyo" });

const titles = (page: Page) => page.locator(".plan-tasks li > :last-child");
const state = (page: Page) => detail(page).locator(".facts .state").first();

function writeCards(machine: Machine, cards: object[]): void {
  const line = (card: object) => `${JSON.stringify({ status: "ready", description: "Why", ...card })}\n`;
  machine.write("code/shop/.ringmaster/tasks.jsonl", cards.map(line).join(""));
}

async function planToClose(page: Page, ids: string[]): Promise<void> {
  for (const id of ids) await page.getByLabel(`Select ${id}`, { exact: true }).check();
  await press(page.getByRole("toolbar", { name: "Selected tasks" }), "Close");
  await answer(page, {}, "Review");
}

async function show(page: Page, title: string): Promise<void> {
  await row(page.locator(".tasks"), title).locator(".row-link").click();
  await expect(detail(page).locator("h2")).toHaveText(title);
}

test("cards close in the order that their dependencies need, and an epic warns first", async ({ page, machine }) => {
  writeCards(machine, [
    { id: "a", title: "Checkout", type: "epic" },
    { id: "a.1", title: "Ship it", parent: "a", dependencies: ["a.2"] },
    { id: "a.2", title: "Test it", parent: "a", dependencies: ["a.3"] },
    { id: "a.3", title: "Build it", parent: "a" },
    { id: "b", title: "Search", type: "epic" },
    { id: "b.1", title: "Index it", parent: "b" },
  ]);
  await open(page, await machine.start(), "/tasks");
  await planToClose(page, ["a", "a.1", "a.2", "a.3"]);
  await expect(titles(page)).toHaveText(["Build it", "Test it", "Ship it", "Checkout"]);
  await expect(dialog(page).locator(".caution")).toHaveCount(0);
  await press(dialog(page), "Execute");
  await expect(toast(page).locator("p")).toHaveText(["Closed a.3, and 3 more"]);
  await expect(taskIds(page)).toHaveText(["b", "b.1"]);

  await show(page, "Search");
  await press(detail(page).getByRole("toolbar"), "Close");
  await answer(page, {}, "Close");
  await expect(dialog(page).locator(".caution")).toHaveText("b still has 1 unfinished task below it.");
  await press(dialog(page), "Cancel");

  // The same at a terminal.
  machine.tmux("new-session", "-d", "-s", "person", "-c", machine.path("code/shop"), "sh");
  machine.tmux("send-keys", "-t", "person", `'${binary()}' task close b`, "Enter");
  const screen = () => machine.tmux("capture-pane", "-p", "-t", "person");
  await expect.poll(screen).toMatch(/b: Search\s+warning: b still has 1 unfinished task.*Close b\? \[y\/N\]/s);
  expect(JSON.parse(machine.forge("shop", "task", "show", "b", "--json")).state).toBe("ready");
  machine.tmux("send-keys", "-t", "person", "y", "Enter");
  await expect(state(page)).toHaveText("Done");
});

test("the real bd closes an epic with its chain of children, and leaves a board of br's alone", async ({
  page,
  machine,
}) => {
  const bd = machine.initBd(peer("FORGE_TEST_BD"), "shop");
  machine.writeBeads("other", [
    { id: "shop-a", title: "Checkout", issue_type: "epic" },
    { id: "shop-b", title: "Ship it", parent: "shop-a", after: ["shop-c"] },
    { id: "shop-c", title: "Build it", parent: "shop-a" },
  ]);
  machine.write("code/other/.beads/metadata.json", '{"database": "beads.db", "jsonl_export": "issues.jsonl"}');
  bd("import", machine.path("code/other/.beads/issues.jsonl"));
  await open(page, await machine.start(), "/tasks?workspace=shop&in=other&task=shop-c");
  await expect(detail(page)).toContainText(/other is read-only: br is not installed, and bd \S+ changes only/);
  await expect(detail(page).getByRole("button", { name: /Assign|Edit|Defer|Comment/ })).toHaveCount(0);
  expect(() => machine.forge("other", "task", "close", "shop-c")).toThrow(/other is read-only/);

  // bd closes neither while shop-c is open.
  for (const id of ["shop-a", "shop-b"]) await page.getByLabel(`Select ${id}`, { exact: true }).check();
  const bar = page.getByRole("toolbar", { name: "Selected tasks" });
  await expect(bar).toContainText("2 selected");
  await expect(bar.getByRole("button", { name: "Close", exact: true })).toBeHidden();
  await planToClose(page, ["shop-c"]);
  await expect(titles(page)).toHaveText(["Build it", "Ship it", "Checkout"]);
  await expect(dialog(page).locator(".caution")).toHaveCount(0);
  await press(dialog(page), "Execute");
  await expect(toast(page).locator("p")).toHaveText(["Closed shop-c", "Closed shop-b", "Closed shop-a"], {
    timeout: 90_000,
  });
  await expect(taskIds(page)).toHaveCount(0);
});

test("a card shows its deferral and its hold, and times are in the reader's zone", async ({ page, machine }) => {
  writeCards(machine, [
    { id: "a", title: "Build it", status: "in_progress", worker: "alpha" },
    { id: "b", title: "Ship it", dependencies: ["a"] },
    { id: "c", title: "Tidy up" },
  ]);
  await open(page, await machine.start(), "/tasks?in=shop&task=a");
  await press(detail(page), "Defer");
  await answer(page, { Until: "2001-05-01T09:00" }, "Defer");
  await expect(dialog(page).getByRole("alert")).toContainText("2001-05-01 09:00 JST has passed");
  await answer(page, { Until: "2031-05-01T09:00" }, "Defer");
  await expect(dialog(page).locator(".caution")).toContainText("Deferring ends alpha's work on a");
  await press(dialog(page), "Execute");
  await expect(toast(page)).toContainText("Deferred a until 2031-05-01 09:00 JST");
  await expect(state(page)).toHaveText("Deferred");
  await expect(detail(page).locator(".history")).toContainText("Deferred it until 2031-05-01 09:00 JST");

  await show(page, "Ship it");
  await press(detail(page), "Assign");
  await answer(page, { Worker: "bravo" }, "Review");
  await expect(dialog(page).locator(".caution")).toHaveText("bravo cannot start b yet, because it waits on a.");
  await press(dialog(page), "Execute");
  await expect(detail(page).locator(".facts code")).toHaveText("assigned");
  await expect(state(page)).toHaveText("Blocked");

  await page.getByRole("link", { name: "Chat" }).click();
  await page.locator(".composer textarea").fill("defer c until 2031-06-01");
  await press(page, "Send");
  await expect(page.locator(".plan-card")).toContainText("Defer c until 2031-06-01 00:00 JST");
  await expect(titles(page)).toHaveText(["Tidy up"]);

  machine.environment.TZ = "EST5";
  expect(machine.forge("shop", "task", "show", "a")).toContain("Deferred it until 2031-04-30 19:00 EST");
  const said = machine.forge("shop", "task", "update", "c", "--defer=2031-07-01T08:00");
  expect(said).toBe("Deferred c until 2031-07-01 08:00 EST");
});

test("the critical path and the inbox follow one epic's wait for another", async ({ page, machine }) => {
  machine.writeBeads("shop", [
    { id: "one", issue_type: "epic" },
    { id: "a", parent: "one" },
    { id: "two", issue_type: "epic", after: ["one"] },
    { id: "b", parent: "two" },
    { id: "c", parent: "two", after: ["b"] },
    { id: "x" },
    { id: "y", after: ["x"] },
  ]);
  for (const id of ["x", "a"]) machine.forge("shop", "ask", id, "Which?");
  await open(page, await machine.start(), "/graph?in=shop&task=a");
  await expect(page.locator(".critical-path .id")).toHaveText("a → one → b → c");
  await expect(page.locator('.arrow[data-look="critical"]')).toHaveCount(3);
  await expect(detail(page)).toContainText("0 tasks directly, 3 in all");
  await page.getByRole("link", { name: "Overview" }).click();
  await expect(page.locator(".inbox .its-task .id")).toHaveText(["a", "x"]);
});

test("cards start in an empty folder under the home folder", async ({ page, machine }) => {
  const folder = `${machine.environment.HOME}/projects/shop`;
  fs.mkdirSync(folder, { recursive: true });
  await open(page, await machine.start([folder]), "/tasks");
  await expect(page.locator("main")).toContainText("~/projects/shop");
  await press(page, "Start cards here");
  await press(dialog(page), "Execute");
  await expect(toast(page)).toContainText("Started cards");
  expect(fs.existsSync(`${folder}/.ringmaster/tasks.jsonl`)).toBe(true);
});

test("an action that outlasts its request reports its end, and a repeat gets the same", async ({
  page,
  machine,
  expectedErrors,
}) => {
  expectedErrors.push(/ERR_FAILED/);
  machine.writeBeads("shop", [{ id: "a" }]);
  // A stand-in for br, whose update lasts until the test lets it end.
  machine.standIn(
    "br",
    `cd "$HOME"
    if [ $1 = update ]; then echo >> updates; until [ -e go ]; do sleep 0.1; done
    elif [ -e go ]; then echo '[{"id":"a","status":"in_progress","assignee":"alpha"}]'
    else echo '[{"id":"a","status":"open"}]'; fi`,
  );
  await open(page, await machine.start(), "/tasks?in=shop&task=a");
  await press(detail(page), "Assign");
  await answer(page, { Worker: "alpha" }, "Review");
  const sent = page.waitForRequest("**/_page/confirm");
  await press(dialog(page), "Execute");
  const first = await sent;
  const request = { method: "POST", headers: first.headers(), body: first.postData() };
  const repeat = () => page.evaluate(async (same) => (await fetch("/_page/confirm", same)).json(), request);

  await page.route("**/_page/confirm", (route) => route.abort(), { times: 1 });
  await page.waitForEvent("requestfailed", (failed) => failed.url() === first.url());
  await expect(dialog(page).getByRole("button", { name: "Working…" })).toBeVisible();
  const meanwhile = repeat();
  machine.write("home/go", "");
  await expect(toast(page).locator("p")).toHaveText(["Assigned a to alpha"]);
  for (const reply of [await meanwhile, await repeat()]) {
    expect(reply).toMatchObject({ Finished: { done: ["Assigned a to alpha"], refused: [] } });
  }
  expect(machine.read("home/updates")).toBe("\n");
  expect(JSON.parse(machine.forge("shop", "audit", "--json")).actions).toMatchObject([{ outcome: "done" }]);
});
