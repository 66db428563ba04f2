import fs from "node:fs";
import { answer, detail, dialog, press } from "../support/actions";
import { expect, open, row, test } from "../support/fixtures";
import type { Machine } from "../support/machine";
import { DONE, listing, planRun, project, run } from "../support/runs";

const WRITES_ITS_FILE = `echo made > $FORGE_TASK.txt; ${DONE}`;

/** Starts a run from the command line, and waits until it is in review or cannot go on. */
function runToRest(machine: Machine, id: string, ...flags: string[]): void {
  try {
    machine.forge("shop", "run", id, "--yes", "--wait", ...flags);
  } catch (error) {
    if (!String(error).includes("is not done")) throw error;
  }
}

const runOf = (machine: Machine, id: string) => listing(machine, "runs", "show", id);

test("approved runs take their places in the queue, and land in that order", async ({ page, machine }) => {
  test.slow();
  const titles = { a: "Cart", b: "Payment", c: "Receipt" };
  project(
    machine,
    Object.entries(titles).map(([id, title]) => ({ id, title })),
  );
  const check = "while [ -e $HOME/hold ]; do sleep 0.1; done";
  for (const id of Object.keys(titles)) runToRest(machine, id, "--command", WRITES_ITS_FILE, "--check", check);
  machine.write("home/hold", "");
  await open(page, await machine.start(), "/runs");
  for (const title of ["Receipt", "Cart", "Payment"]) {
    await page.getByRole("link", { name: title }).click();
    await expect(run(page).getByRole("heading", { level: 2 })).toHaveText(title);
    await expect(run(page).locator(".diff")).toContainText("+made");
    await press(run(page), "Approve");
    await press(dialog(page), "Execute");
    await expect(row(page.locator("#queue"), title)).toBeVisible();
    await expect(run(page).getByRole("button", { name: "Approve" })).toBeDisabled();
  }
  await page.mouse.move(0, 0);
  await expect(page.locator("#queue tbody tr")).toHaveText([
    /^1cReceipt.*landing.*being checked/s,
    /^2aCart.*queued.*Number 2/s,
    /^3bPayment.*queued.*Number 3/s,
  ]);

  fs.rmSync(machine.path("home/hold"));
  await expect(page.locator("#ended tbody tr")).toHaveCount(3);
  const subjects = machine.git("shop", "log", "--first-parent", "--reverse", "--format=%s");
  expect(subjects).toBe("Start\nMerge c: Receipt\nMerge a: Cart\nMerge b: Payment\n");
});

test("review names every file, opens each on its own, and includes one that was left out", async ({
  page,
  machine,
}) => {
  machine.write("code/shop/.gitignore", "lib/\n");
  project(machine, [{ id: "a", title: "Cart" }]);
  machine.standIn(
    "agent",
    `i=0; while [ $i -lt 30000 ]; do echo "line number $i"; i=$((i + 1)); done > a-long.txt
    echo short > z-short.txt
    /bin/mkdir lib; echo "def total(): pass" > lib/money.py
    echo "API_KEY=9f8Qk2LmZx7Rt4VbNc31" > prod.env
    ${DONE}`,
  );
  runToRest(machine, "a", "--command", "agent", "--approve");
  await open(page, await machine.start(), `/runs?run=${runOf(machine, "a").id}`);
  const changes = page.getByRole("region", { name: "Changes" });
  await expect(changes.locator("summary")).toHaveText([/a-long\.txt.*\+30000.*KB/, /z-short\.txt.*6 B/]);
  await expect(changes.locator(".diff")).toHaveText([/\+short/]);
  await changes.getByText("a-long.txt").click();
  await expect(changes).toContainText("The rest of this file is too long to show");

  const apart = (name: string) => page.locator(".apart", { hasText: name });
  await expect(apart("prod.env")).toContainText("Held back: line 1 looks like a secret");
  await apart("prod.env").locator("summary").click();
  await expect(apart("prod.env").locator(".diff")).toHaveText("API_KEY=[secret]");
  await press(apart("lib/money.py"), "Include…");
  await press(dialog(page), "Execute");
  await expect(changes).toContainText("+def total(): pass");

  await press(run(page), "Approve");
  await expect(dialog(page)).toContainText("Not in the merge, and kept for you: prod.env");
  await press(dialog(page), "Execute");
  await expect(run(page)).toContainText("What the agent wrote is kept in");
  expect(machine.git("shop", "ls-files", "lib", "prod.env")).toBe("lib/money.py\n");
});

test("the form proposes a set-up and shows the cap, and a failed set-up is mended at no cost", async ({
  page,
  machine,
}) => {
  machine.write("code/shop/package-lock.json", "{}");
  project(machine, [{ id: "a", title: "Cart" }]);
  await open(page, await machine.start(), "/tasks?in=shop&task=a");
  await planRun(page, { Command: WRITES_ITS_FILE });
  await expect(dialog(page)).toContainText(/Set-up: npm ci.*Budget: \$20\.00/s);
  await press(dialog(page), "Execute");

  await page.getByRole("link", { name: "Overview" }).click();
  await row(page.locator("#inbox"), "The set-up ended with status 127").getByRole("link", { name: /run/ }).click();
  await expect(run(page).locator("pre")).toContainText(/\$ npm ci.*not found/s);
  await press(run(page), "Resume");
  await answer(page, { "Set-up": "true" }, "Resume");
  await expect(run(page).locator(".diff")).toContainText("+made");
  expect(runOf(machine, "a")).toMatchObject({ failures: 0, setup: "true", attempts: [{ number: 1 }] });
});

test("a spent daily budget pauses its runs, and one press resumes them", async ({ page, machine }) => {
  project(machine, [
    { id: "a", title: "Cart" },
    { id: "b", title: "Payment" },
  ]);
  machine.write("home/.forge/config.yaml", "cost_tracking: {daily_budget_usd: 10}\n");
  machine.logCall("earlier", 11);
  for (const id of "ab") runToRest(machine, id, "--command", WRITES_ITS_FILE);
  await open(page, await machine.start());
  await press(row(page.locator("#inbox"), "2 runs are paused"), "Resume 2 runs");
  await expect(row(page.locator("#inbox"), "is ready for review")).toHaveCount(2);
});

test("a task's own Needs work and Close go to its run", async ({ page, machine }) => {
  project(machine, [{ id: "a", title: "Cart" }]);
  const agent = `case $(cat) in *"Round once"*) echo rounded;; *) echo rough;; esac > a.txt; ${DONE}`;
  runToRest(machine, "a", "--command", agent);
  await open(page, await machine.start(), "/tasks?in=shop&task=a");
  await press(detail(page), "Needs work");
  await answer(page, { "Note for the next attempt": "Round once" }, "Send back");
  await expect.poll(() => runOf(machine, "a")).toMatchObject({ state: "review", attempts: [{}, {}] });
  await expect(detail(page).getByRole("button", { name: "Needs work" })).toBeEnabled();

  await press(detail(page), "Close");
  await expect(dialog(page)).toContainText("Merge forge/a");
  await press(dialog(page), "Execute");
  await expect(detail(page)).toContainText("Merged into main");
  expect(machine.read("code/shop/a.txt")).toBe("rounded\n");
});

test("own words retry, and Drop asks first and holds what waits for the task", async ({ page, machine }) => {
  test.slow();
  project(machine, [
    { id: "e", title: "Checkout", type: "epic", acceptance_criteria: ["It sells"] },
    { id: "a", title: "Cart", parent: "e" },
    { id: "b", title: "Payment", parent: "e", dependencies: ["a"] },
  ]);
  machine.write("home/.forge/config.yaml", "runs: {backoff_seconds: 0}\n");
  runToRest(machine, "e", "--command", "exit 1", "--max-attempts", "1", "--approve");
  await open(page, await machine.start());
  const failed = row(page.locator("#inbox"), "a needs a decision");
  await press(failed, "Something else…");
  await answer(page, { Answer: "Drop the flaky test and try again" }, "Send");
  await expect.poll(() => runOf(machine, "a")).toMatchObject({ state: "failed", attempts: [{}, {}] });
  expect(runOf(machine, "a").replay.prompt).toContain("Drop the flaky test");

  await page.reload();
  await press(failed, "Drop");
  await expect(dialog(page)).toContainText(/as dropped, which is not done.*held until you say otherwise: b/s);
  await press(dialog(page), "Execute");
  await expect(row(page.locator("#inbox"), "which was dropped")).toContainText("Go ahead without it");
  expect(listing(machine, "task", "show", "e").progress).toEqual({ done: 0, dropped: 1, total: 2 });
  expect(listing(machine, "runs").runs.map((one: { task: string }) => one.task)).toEqual(["a", "e"]);
});
