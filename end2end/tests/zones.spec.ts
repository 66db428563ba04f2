import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { ask } from "../support/chat";
import { expect, open, peer, row, test, watchForReload } from "../support/fixtures";
import { binary } from "../support/machine";
import { spend } from "../support/spend";

test("with the server in UTC, each viewer's day and month have one figure", async ({ browser, machine }) => {
  const isStatic = spawnSync("ldd", [binary()], { encoding: "utf8" }).stdout?.includes("statically linked") === true;
  test.skip(isStatic, "libfaketime cannot be loaded into a static binary");
  const utc = (time: string) => new Date(`${new Date().getUTCFullYear() + 1}-10-01T${time}Z`);
  // libfaketime gives the server a clock of its own.
  const setClock = (time: string) => {
    machine.write("clock.new", `+${Math.ceil((utc(time).getTime() - Date.now()) / 1000)}`);
    fs.renameSync(machine.path("clock.new"), machine.path("clock"));
  };
  setClock("18:50:00");
  Object.assign(machine.environment, {
    TZ: "UTC",
    LD_PRELOAD: peer("FORGE_TEST_FAKETIME"),
    FAKETIME_TIMESTAMP_FILE: machine.path("clock"),
    FAKETIME_NO_CACHE: "1",
    FAKETIME_DONT_FAKE_MONOTONIC: "1",
    NO_FAKE_STAT: "1",
  });
  machine.writeBeads("shop", []);
  machine.write("home/.forge/config.yaml", "cost_tracking: {daily_budget_usd: 100, monthly_budget_usd: 100}");
  spend(machine, "one", 6, { at: utc("03:00") });
  spend(machine, "one", 8, { at: utc("10:00") });
  spend(machine, "one", 2.35, { at: utc("16:00") });
  const forge = await machine.start();
  const visit = async (timezoneId: string, address: string) => {
    const page = await browser.newPage({ timezoneId });
    await open(page, forge, address);
    return page;
  };

  const west = await visit("America/Los_Angeles", "/costs?range=month");
  await expect(west.locator(".summary")).toContainText("$10.35 spent");
  await expect(west.locator("#limits .footnote")).toContainText("$10.35 this month");
  await expect(row(west.locator("#limits"), "This month (UTC)")).toContainText("$16.35 of $100.00");
  await west.getByRole("link", { name: "This month (UTC)" }).click();
  await expect(west.locator(".summary")).toContainText("$16.35 spent");
  await west.getByLabel("Use your own time zone").click();
  await expect(west.locator(".summary")).toContainText("$10.35 spent");
  await west.getByRole("link", { name: "Overview" }).click();
  await expect(west.locator(".summary")).toContainText("$10.35 today");
  await expect(west.locator("#limits .footnote")).toContainText("$10.35 this month");
  await west.close();
  expect(machine.forge("shop", "budgets")).toMatch(/Today \(UTC\).*\$16\.35.*This month \(UTC\): \$16\.35/s);

  const east = await visit("Asia/Tokyo", "/");
  await expect(east.locator(".summary")).toContainText("$2.35 today");
  await east.keyboard.press(":");
  await expect(await ask(east, "What did I spend today?")).toContainText(/\$2\.35 today, \d+-10-02 \(Asia\/Tokyo\)/);
  await east.close();

  const night = await visit("Asia/Karachi", "/costs?range=today");
  const wasNotReloaded = await watchForReload(night);
  await expect(night.locator(".costs")).toContainText("days as in Asia/Karachi");
  await expect(night.locator(".summary")).toContainText("$16.35 spent");
  setClock("18:59:58");
  await expect(night.locator(".summary")).toContainText("$0.00 spent");
  await expect(night.getByLabel("First day")).toHaveValue(/-10-02$/);
  await wasNotReloaded();
  await night.close();
});

test("a worker's spend today is for the viewer's day, and outlasts its conversation", async ({ browser, machine }) => {
  // The stand-in starts a conversation with each id that is typed, as Claude Code does at /clear.
  machine.write("home/.claude/sessions/.keep", "");
  machine.standIn(
    "claude",
    `while read -r id; do echo '{"sessionId":"'$id'","status":"idle"}' > "$HOME/.claude/sessions/$$.json"; done`,
  );
  const talk = (sessionId: string, dollars: number, hoursAgo = 0) => {
    const timestamp = new Date(Date.now() - hoursAgo * 3_600_000);
    const message = { id: `m${dollars}`, model: "claude-sonnet-5-6", usage: { output_tokens: dollars * 100_000 } };
    const record = JSON.stringify({ type: "assistant", sessionId, requestId: message.id, timestamp, message });
    machine.write(`home/.claude/projects/-shop/${sessionId}.jsonl`, `${record}\n`, "a");
    machine.tmux("send-keys", "-t", "=alpha:", sessionId, "Enter");
  };
  machine.tmux("new-session", "-d", "-s", "alpha", "claude");
  talk("first", 4, 6);
  talk("first", 2);
  // It is about noon for the server, and about two at night in this zone.
  const hoursBehind = ((new Date().getUTCHours() + 10) % 24) - 12;
  const page = await browser.newPage({ timezoneId: `Etc/GMT${hoursBehind < 0 ? "" : "+"}${hoursBehind}` });
  await open(page, await machine.start(), "/workers");
  const today = row(page, "alpha").locator(".cost");
  const onTheServersDay = () => JSON.parse(machine.forge("", "workers", "--json")).workers[0].today.cost_usd;
  await expect(today).toHaveText("$2.00");
  expect(onTheServersDay()).toBe(6);

  talk("second", 1);
  await expect(today).toHaveText("$3.00");
  expect(onTheServersDay()).toBe(7);
  await page.close();
});
