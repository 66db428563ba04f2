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
  const snapshot = {
    build: "other",
    now: new Date(),
    revisions: { tasks: 1, workers: 1, costs: 1, health: 1, activity: 1 },
  };
  const body = `event: snapshot\ndata: ${JSON.stringify(snapshot)}\n\n`;
  await page.route("**/events*", (route) => route.fulfill({ contentType: "text/event-stream", body }), { times: 1 });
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
