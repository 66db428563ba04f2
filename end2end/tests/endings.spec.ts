import { press, pressControl } from "../support/actions";
import { expect, open, row, test } from "../support/fixtures";

const AT_WORK = "printf '────────\\n❯\\n────────\\n  esc to interrupt\\n'; read -r _";

test("a worker that is stopped is not lost, one that dies unwatched is, and Logs names both", async ({
  page,
  machine,
}) => {
  machine.standIn("claude", AT_WORK);
  for (const name of ["stopped", "filed", "dies", "stopped-later", "stays"]) {
    machine.tmux("new-session", "-d", "-s", name, "claude");
  }
  const pid = Number(machine.tmux("display", "-p", "-t", "=filed:", "#{pane_pid}"));
  machine.write("home/.forge/status/filed.json", JSON.stringify({ worker_id: "filed", status: "active", pid }));
  const first = await machine.start();
  await open(page, first, "/workers");
  await page.getByRole("link", { name: "stopped", exact: true }).click();
  await page.getByRole("link", { name: "All in Logs" }).click();
  const chosen = page.getByLabel("Worker", { exact: true }).locator("option:checked");
  await expect(chosen).toHaveText("stopped");

  machine.forge("", "worker", "kill", "stopped", "filed", "--yes");
  await expect(row(page, "Was stopped")).toBeVisible();
  await page.reload();
  await expect(chosen).toHaveText("stopped");
  await expect(page.getByRole("main")).not.toContainText("tmux-");

  await page.goto("about:blank");
  await first.stop();
  machine.tmux("kill-session", "-t", "=dies");
  machine.forge("", "worker", "kill", "stopped-later", "--yes");
  await page.addInitScript(() => localStorage.setItem("forge-last-looked", String(Date.now() - 3_700_000)));
  await open(page, await machine.start());
  const news = row(page.locator("#inbox"), "while FORGE was not running");
  await expect(news.locator(".need")).toHaveText(/^dies, last seen in the middle of a turn, ended/);
  await page.reload();
  await pressControl(page.getByRole("link", { name: "1 worker lost" }));
  await expect(page.locator(".feed tbody .who")).toHaveText(["dies"]);
  await page.goBack();
  await press(news, "Dismiss");
  await expect(news).toBeHidden();
});

test("a worker's panel says that it is stale while tmux is frozen", async ({ page, machine }) => {
  machine.standIn("claude", AT_WORK);
  machine.tmux("new-session", "-d", "-s", "alpha", "claude");
  await open(page, await machine.start(), "/workers");
  await page.getByRole("link", { name: "alpha" }).click();
  const panel = page.getByRole("complementary", { name: "Worker" });
  await expect(panel.locator(".standing .state")).toHaveText("working");

  const server = Number(machine.tmux("display", "-p", "#{pid}"));
  process.kill(server, "SIGSTOP");
  try {
    await expect(panel.locator(".stale-note")).toContainText("Its state and screen may be stale");
    for (const part of [".standing", ".terminal"])
      await expect(panel.locator(part)).toHaveCSS("filter", "grayscale(1)");
  } finally {
    process.kill(server, "SIGCONT");
  }
  await expect(panel.locator(".stale-note")).toBeHidden();
  await expect(panel.locator(".terminal")).toHaveCSS("filter", "none");
});

test("signing out twice leads to the sign-in page, and a browser is refused in words", async ({
  page,
  machine,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 40[13]/);
  const forge = await machine.start();
  await open(page, forge);
  // Without its stream, this tab does not learn that another has signed out.
  await page.route("**/api/v1/events*", () => {});
  await Promise.all([page.waitForRequest("**/api/v1/events*"), page.reload()]);
  await page.request.post(`${forge.origin}/sign-out`, { headers: { origin: forge.origin } });
  await press(page, "Sign out");
  await expect(page.getByLabel("Token")).toBeVisible();
  await expect(page).toHaveURL(`${forge.origin}/`);

  await page.setExtraHTTPHeaders({ origin: "http://127.0.0.1:1" });
  await page.goto(forge.origin);
  await expect(page.getByRole("alert")).toHaveText("FORGE takes requests only from its own pages");
});
