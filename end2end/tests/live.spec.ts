import fs from "node:fs";
import { answer, press, toast } from "../support/actions";
import { startClaude } from "../support/claude";
import { connection, expect, open, peer, row, taskIds, test, watchForReload } from "../support/fixtures";

test("real bd, tmux and a transcript change the page with no reload", async ({ page, machine }) => {
  const bd = machine.initBd(peer("FORGE_TEST_BD"), "shop");
  bd("create", "--id=shop-a", "--title=Round the totals");
  bd("create", "--id=shop-b", "--title=Show the totals");
  bd("dep", "add", "shop-b", "shop-a");
  machine.logCall("first", 1);
  await open(page, await machine.start());
  const expectNoReload = await watchForReload(page);
  const summary = page.getByRole("navigation", { name: "Summary" });
  await expect(taskIds(page)).toHaveText(["shop-a"]);
  await expect(summary).toContainText("1 blocked");

  bd("close", "shop-a");
  await expect(taskIds(page)).toHaveText(["shop-b"]);
  await expect(summary).toContainText("0 blocked");

  await expect(page.locator("#workers")).toContainText("No workers");
  machine.tmux("new-session", "-d", "-s", "my-shell");
  machine.tmux("new-session", "-d", "-s", "claude-code-opus-alpha", "sleep 600");
  await expect(page.locator("#workers tbody .name")).toHaveText(["claude-code-opus-alpha"]);
  await expect(page.locator("#workers tbody .model")).toHaveText("opus");

  await expect(summary).toContainText("$1.00 today");
  machine.logCall("second", 2.5);
  await expect(summary).toContainText("$3.50 today");
  await expect(row(page.locator("#spend"), "claude-sonnet-5-6")).toContainText("$3.50");
  await expectNoReload();
});

test("the real Claude Code, started by hand, takes a message, and runs a command once it is approved", async ({
  page,
  machine,
}) => {
  const claude = peer("FORGE_TEST_CLAUDE");
  machine.writeBeads("shop", [{ id: "shop-a", status: "in_progress", assignee: "by-hand" }]);
  await open(page, await machine.start(), "/workers");
  startClaude(machine, claude, "by-hand", "shop");
  const worker = row(page.locator(".workers"), "by-hand");
  const screen = () => machine.tmux("capture-pane", "-p", "-t", "=by-hand:");
  await expect(worker.locator(".state")).toHaveText("idle");
  await expect(worker).toContainText("Claude Code");
  await expect(worker).toContainText("shop-a");

  await expect.poll(screen).toContain("manual mode");
  await page.getByLabel("Select by-hand").check();
  await press(page, "Message");
  await answer(page, { Message: "-Make a file;\nthen stop;" }, "Send");
  await expect(toast(page)).toContainText("Sent a message to by-hand");
  expect(screen()).toMatch(/-Make a file;\s+then stop;/);
  await expect(worker.locator(".state")).toHaveText("working");
  await expect(worker.locator(".status .guess")).toHaveCount(0);

  machine.write("home/answer", "");
  await expect(worker).toContainText("permission prompt");
  await page.getByRole("link", { name: "Overview" }).click();
  const item = row(page.locator("#inbox"), "by-hand");
  await expect(item).toContainText(/for permission; it holds a P2\. shop-a.*touch notes\.txt/s);
  await expect(page).toHaveTitle("(1) Overview · FORGE");
  await press(item, "Yes");
  await expect(toast(page)).toContainText('Answered by-hand with "Yes"');
  await expect(page.locator("#inbox")).toBeHidden();
  await expect.poll(() => fs.existsSync(machine.path("code/shop/notes.txt"))).toBe(true);
  await expect(worker.locator(".cost")).toHaveText("$0.50");
});

test("a lost server dims the page, and a new one is caught up with", async ({ page, machine, expectedErrors }) => {
  expectedErrors.push(/net::ERR_/);
  machine.writeBeads("shop", [{ id: "a" }, { id: "b", after: ["a"] }]);
  const forge = await machine.start();
  await open(page, forge, "/tasks?state=ready");
  const expectNoReload = await watchForReload(page);

  await forge.stop("SIGKILL");
  await expect(connection(page)).toHaveText("Offline");
  await expect(page.getByRole("alert")).toContainText("Last heard from FORGE");
  await expect(page.getByRole("main")).not.toHaveCSS("opacity", "1");
  await expect(taskIds(page)).toHaveText(["a"]);

  machine.writeBeads("shop", [{ id: "b" }]);
  await machine.start([], new URL(forge.origin).port);
  await expect(connection(page)).toHaveText("Live");
  await expect(taskIds(page)).toHaveText(["b"]);
  await expectNoReload();
});

test("a page opened while the server is away fills in when it is back", async ({ page, machine, expectedErrors }) => {
  expectedErrors.push(/net::ERR_/);
  machine.writeBeads("shop", [{ id: "a" }]);
  const forge = await machine.start();
  await open(page, forge, "/workers");
  await forge.stop();
  await page.getByRole("link", { name: "Tasks" }).click();
  await expect(page.getByRole("main")).toContainText("Waiting for the server");
  await machine.start([], new URL(forge.origin).port);
  await expect(taskIds(page)).toHaveText(["a"]);
});

test("a change between rendering and hydration is not missed", async ({ page, machine }) => {
  machine.writeBeads("shop", [{ id: "before" }]);
  const forge = await machine.start();
  await page.route("**/forge.wasm*", async (route) => {
    machine.writeBeads("shop", [{ id: "after" }]);
    await expect.poll(async () => (await page.request.get(`${forge.origin}/api/v1/tasks`)).text()).toContain("after");
    await route.continue();
  });
  await open(page, forge, "/tasks");
  await expect(taskIds(page)).toHaveText(["after"]);
});

test("a tab from another build reloads", async ({ page, machine }) => {
  const forge = await machine.start();
  const snapshot = { build: "other", now: new Date(), revisions: { tasks: 1, workers: 1, costs: 1, health: 1 } };
  const body = `event: snapshot\ndata: ${JSON.stringify(snapshot)}\n\n`;
  await page.route("**/events", (route) => route.fulfill({ contentType: "text/event-stream", body }), { times: 1 });
  await open(page, forge);
  expect(await page.evaluate(() => performance.getEntriesByType("navigation")[0].toJSON().type)).toBe("reload");
});

test("broken files warn with their line and leave the board", async ({ page, machine }) => {
  machine.writeBeads("shop", [{ id: "a" }]);
  await open(page, await machine.start(), "/tasks");
  machine.write("code/shop/.beads/issues.jsonl", "<<<<<<< HEAD\n", "a");
  machine.write("home/.forge/config.yaml", "workspaces: 7\n");
  await expect(page.locator(".notice.warning")).toHaveText([/last good settings.*config.yaml:1/, /conflict.*jsonl:2/]);
  await expect(taskIds(page)).toHaveText(["a"]);

  machine.writeBeads("shop", [{ id: "a" }]);
  machine.write("home/.forge/config.yaml", "");
  await expect(page.locator(".notice.warning")).toHaveCount(0);
});
