import fs from "node:fs";
import type { Page } from "@playwright/test";
import { answer, dialog, press, toast } from "../support/actions";
import { startClaude } from "../support/claude";
import { expect, open, peer, row, test } from "../support/fixtures";

const panel = (page: Page) => page.getByRole("complementary", { name: "Worker" });
const screen = (page: Page) => page.getByRole("region", { name: "Screen" });

test("the real Claude Code, started by hand, claims a bead, and runs a command once it is approved", async ({
  page,
  machine,
}) => {
  const bd = machine.initBd(peer("FORGE_TEST_BD"), "shop");
  bd("create", "--id=shop-a", "--title=Round the totals", "--priority=0");
  bd("create", "--id=shop-b", "--title=Show the totals", "--deps=shop-a");
  await open(page, await machine.start(), "/workers");
  startClaude(machine, peer("FORGE_TEST_CLAUDE"), "by-hand", "shop", ["Bash(bd update:*)"]);
  const worker = row(page.locator(".workers"), "by-hand");
  await expect(worker.locator(".state")).toHaveText("idle");
  await expect(worker).toContainText("Claude Code");

  await worker.getByRole("link", { name: "by-hand" }).click();
  await expect(screen(page)).toContainText("manual mode");
  await panel(page).getByLabel("Message").fill("-Take a task;\nthen stop;");
  await press(panel(page), "Send");
  await expect(toast(page)).toContainText("Sent a message to by-hand");
  await expect(screen(page)).toContainText(/-Take a task;\s+then stop;/);
  await expect(worker.locator(".state")).toHaveText("working");
  await expect(worker.locator(".status .guess")).toHaveCount(0);

  machine.write("home/script.json", JSON.stringify(["bd update shop-a --claim", "touch notes.txt", "ASK"]));
  await expect(panel(page)).toContainText("It ran the command that claims this bead");
  await page.getByRole("link", { name: "Overview" }).click();
  const item = row(page.locator("#inbox"), "by-hand");
  await expect(item).toContainText(/for permission; it holds a P0 and 1 task behind it\..*touch notes\.txt/s);
  await expect(item.getByRole("link", { name: "shop-a Round the totals" })).toBeVisible();
  await expect(page).toHaveTitle("(1) Overview · FORGE");
  expect(fs.existsSync(machine.path("code/shop/notes.txt"))).toBe(false);
  await press(item, "Yes");
  await expect(toast(page)).toContainText('Answered by-hand with "Yes"');
  await expect.poll(() => fs.existsSync(machine.path("code/shop/notes.txt"))).toBe(true);

  await press(page.locator("#inbox"), "Type something else…");
  await answer(page, { Answer: "DuckDB; please" }, "Send");
  await expect(item).toContainText("by-hand has stopped with its task unfinished");
  expect(machine.tmux("capture-pane", "-p", "-t", "=by-hand:")).toContain("→ DuckDB; please");
  await expect(worker.locator(".cost")).toHaveText("$1.00");
  expect(JSON.parse(machine.forge("shop", "costs", "--by", "bead", "--json")).rows[0].key).toBe("shop-a");

  const receipt = () => JSON.parse(machine.forge("shop", "task", "show", "shop-a", "--json")).receipt;
  await expect.poll(() => receipt().waiting_seconds).toBeGreaterThan(0);

  await page.getByRole("link", { name: "Logs", exact: true }).click();
  await expect(row(page, "touch notes.txt")).toContainText(/by-hand.*Bash.*shop-a.*\d s/s);

  machine.tmux("kill-session", "-t", "=by-hand");
  await page.getByRole("link", { name: "Overview" }).click();
  await press(row(page.locator("#inbox"), "by-hand is gone, and its task is still claimed"), "Release shop-a");
  await expect(page.locator("#inbox")).toBeHidden();
  expect(JSON.parse(bd("show", "shop-a", "--json"))[0].status).toBe("open");
});

test("a screen is live, in colour and selectable, with scrollback, and takes keys", async ({ page, machine }) => {
  machine.standIn(
    "claude",
    `i=0; while [ $((i+=1)) -le 90 ]; do echo "line $i"; done; printf '\\033[38;2;1;2;3m<b>red</b>\\033[m\\n'
    while read -r _; do echo pressed; done`,
  );
  machine.tmux("new-session", "-d", "-s", "alpha", "claude", ";", "new-session", "-d", "-s", "forge-b", "cat");
  await open(page, await machine.start(), "/workers");
  await page.getByRole("link", { name: "alpha" }).click();
  const coloured = screen(page).locator("span", { hasText: "<b>red</b>" });
  await expect(coloured).toHaveCSS("color", "rgb(1, 2, 3)");
  await expect(coloured).toBeInViewport();
  await expect(screen(page).getByText("line 1", { exact: true })).not.toBeInViewport();
  await expect(panel(page).locator(".memory")).toHaveText(/\d MB/);
  await expect(panel(page).locator(".cpu")).toHaveText(/\d% of a core/);

  await coloured.selectText();
  machine.tmux("send-keys", "-t", "=alpha:", "Enter");
  await expect(screen(page).getByText("pressed", { exact: true })).toHaveCount(1);
  expect(await page.evaluate(() => getSelection()?.toString())).toBe("<b>red</b>");
  await press(panel(page), "Enter");
  await expect(screen(page).getByText("pressed", { exact: true })).toHaveCount(2);

  machine.tmux("send-keys", "-t", "=forge-b:", "another");
  await page.getByRole("link", { name: "forge-b" }).click();
  await expect(screen(page)).toHaveText("another");
  await page.goBack();
  await expect(screen(page).getByText("pressed", { exact: true })).toHaveCount(2);
  await press(panel(page), "Ctrl-C");
  await expect(panel(page)).toContainText("This worker has gone");
  await expect(screen(page)).toContainText("line 90");
});

test("the feed is live, filtered through the URL, and holds still while paused", async ({ page, machine }) => {
  const log = (name: string, level: string, message: string) =>
    machine.write(`home/.forge/logs/${name}.log`, `${JSON.stringify({ level, message, bead_id: `t-${name}` })}\n`, "a");
  const lines = page.locator(".feed tbody .said .code");
  await open(page, await machine.start(), "/logs");
  await expect(page.getByRole("main")).toContainText("Nothing has happened yet");
  log("one", "info", "<i>first</i>");
  await expect(lines).toHaveText(["<i>first</i>"]);

  await page.getByRole("link", { name: "Pause" }).click();
  log("two", "error", "second");
  await expect(page.getByRole("main")).toContainText("Paused, 1 new");
  await expect(lines).toHaveText(["<i>first</i>"]);
  await page.getByRole("link", { name: "Resume" }).click();
  await expect(lines).toHaveText(["second", "<i>first</i>"]);

  await page.getByLabel("Level").selectOption("error");
  await expect(lines).toHaveText(["second"]);
  await page.goBack();
  await page.getByLabel("Task id").fill("t-one");
  await expect(lines).toHaveText(["<i>first</i>"]);
  await page.getByLabel("Search activity").fill("second");
  await expect(page.getByRole("main")).toContainText("Nothing matches");
});

test("workers are started, paused, resumed, corrected and prompted from the page", async ({ page, machine }) => {
  await open(page, await machine.start(["demo"]), "/workers");
  await press(page, "Start workers");
  await answer(page, { Workspace: "storefront", "How many": "2" }, "Review");
  await expect(dialog(page)).toContainText("on the new branch worker/forge-sonnet-2");
  await press(dialog(page), "Execute");
  await expect(row(page, "forge-sonnet-2").locator(".state")).toHaveText("idle");

  await page.getByRole("link", { name: "opus-alpha" }).click();
  const state = panel(page).locator(".standing .state");
  await expect(state).toHaveText("working");
  await press(panel(page), "Pause");
  await expect(state).toHaveText("paused");
  await press(page, "Resume all");
  await expect(screen(page)).toContainText("Noted: Continue where you left off.");
  await expect(state).toHaveText("working");

  await page.getByRole("link", { name: "forge-sonnet-1" }).click();
  await press(panel(page), "Correct the association");
  await answer(page, { "Task id": "nothing" }, "Save");
  await expect(dialog(page)).toContainText("There is no task nothing");
  await answer(page, { "Task id": "pay-h2" }, "Save");
  await expect(panel(page)).toContainText(/pay-h2.*A person associated it with this bead/s);

  await page.getByRole("link", { name: "Overview" }).click();
  // A scripted worker can take the suggested task first, and FORGE then refuses.
  await expect(async () => {
    const soon = { timeout: 10_000 };
    await page.keyboard.press("Escape");
    await press(row(page.locator("#suggestions"), "forge-sonnet-2"), "Assign and prompt");
    await expect(dialog(page)).toContainText(/Paste this into forge-sonnet-2.*Work on shop-/s, soon);
    await press(dialog(page), "Execute");
    await expect(toast(page)).toContainText(/Assigned shop-.*Sent a message to forge-sonnet-2/s, soon);
  }).toPass({ timeout: 60_000 });
});

test("an agent that ends in the middle of a turn is news, with its last screen", async ({ page, machine }) => {
  machine.standIn("claude", "printf 'Last words\\n────────\\n❯\\n────────\\n  esc to interrupt\\n'; read -r _");
  machine.tmux("new-session", "-d", "-s", "alpha", "claude");
  await open(page, await machine.start(), "/workers");
  await expect(row(page, "alpha").locator(".state")).toHaveText("working");
  await page.getByRole("link", { name: "alpha" }).click();
  await press(panel(page), "Pause");
  await expect(toast(page)).toContainText("is offered no work, but was not interrupted");
  machine.tmux("send-keys", "Enter");

  await page.getByRole("link", { name: "Overview" }).click();
  await row(page.locator("#inbox"), "alpha ended in the middle of a turn").getByRole("link").click();
  await panel(page).locator("summary").click();
  await expect(panel(page).locator(".timeline")).toContainText("Last words");
  await page.goBack();
  await press(page.locator("#inbox"), "Dismiss");
  await expect(page.locator("#inbox")).toBeHidden();
});

test("an item is snoozed and brought back", async ({ page, machine }) => {
  machine.write("home/.forge/status/a.json", JSON.stringify({ worker_id: "alpha", status: "failed" }));
  await open(page, await machine.start());
  await expect(page).toHaveTitle("(1) Overview · FORGE");
  await press(page.locator("#inbox"), "Snooze");
  await answer(page, { For: "15 minutes" }, "Snooze");
  await expect(page).toHaveTitle("Overview · FORGE");
  await page.reload();
  await page.getByText("1 snoozed item").click();
  await expect(page.locator(".snoozed")).toContainText(/alpha is dead.*Returns in 1[45] min/);
  await press(page, "Bring back");
  await expect(page).toHaveTitle("(1) Overview · FORGE");
});

test("someone who comes back is told what has happened since", async ({ page, machine }) => {
  const status = (word: string) =>
    machine.write("home/.forge/status/a.json", JSON.stringify({ worker_id: "alpha", status: word }));
  const closed = (id: string, minutesAgo: number) => ({
    id,
    status: "closed",
    closed_at: new Date(Date.now() - minutesAgo * 60_000),
  });
  status("idle");
  machine.writeBeads("shop", [closed("before", 90), closed("since", 30)]);
  machine.logCall("since", 2);
  await open(page, await machine.start());
  const digest = page.getByRole("region", { name: "Since you last looked" });
  status("failed");
  await expect(page.locator("#inbox")).toContainText("alpha is dead");
  await expect(digest).toBeHidden();

  await page.addInitScript(() => localStorage.setItem("forge-last-looked", String(Date.now() - 3_700_000)));
  await expect(async () => {
    await page.reload();
    await expect(digest).toContainText("1 h ago: 1 task closed, $2.00 spent, 1 worker lost.", { timeout: 5_000 });
  }).toPass();
  await press(digest, "Dismiss");
  await expect(digest).toBeHidden();
});
