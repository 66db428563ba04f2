import fs from "node:fs";
import type { Page } from "@playwright/test";
import { press, toast } from "../support/actions";
import { startClaude } from "../support/claude";
import { expect, open, peer, row, test } from "../support/fixtures";
import type { Machine } from "../support/machine";
import { waitingAgent } from "../support/scenes";

const inbox = (page: Page) => page.locator("#inbox tr:not(.leaving)");
const turnOf = (machine: Machine) => JSON.parse(machine.forge("shop", "workers", "--json")).workers[0].ended_turn;

/** The real Claude Code takes these steps for its first prompt. It holds `shop-1`, if that is assigned to it. */
async function claudeAfter(machine: Machine, steps: unknown[], assignee?: string): Promise<void> {
  const held = assignee ? { status: "in_progress", assignee, priority: 1 } : {};
  machine.writeBeads("shop", [{ id: "shop-1", ...held }, { id: "shop-2" }]);
  machine.write("home/script.json", JSON.stringify(steps));
  startClaude(machine, peer("FORGE_TEST_CLAUDE"), "alpha", "shop", ["Bash", "CronCreate", "ScheduleWakeup"]);
  await expect(() => machine.forge("shop", "worker", "send", "alpha", "Go")).toPass();
}

test("the real Claude Code's question in words is answered from the inbox on a phone", async ({ page, machine }) => {
  await page.setViewportSize({ width: 390, height: 844 });
  await claudeAfter(machine, [{ say: "Both **work**. <b>SQLite</b> or Postgres?" }]);
  await open(page, await machine.start());
  await expect(inbox(page)).toContainText("alpha asks you something");
  await expect(inbox(page).locator(".last-words")).toHaveText("Both work. <b>SQLite</b> or Postgres?");
  await expect(page.locator("#suggestions")).toHaveCount(0);

  machine.write("home/script.json", "[]");
  await inbox(page).getByLabel("Reply").fill("Take Postgres");
  await press(inbox(page), "Send");
  await expect(page.locator(".summary")).toContainText("0 need you");
  await expect.poll(() => turnOf(machine)).toMatchObject({ outcome: "finished", last_words: "Done." });
  const log = fs.readdirSync(machine.path("home/.claude/projects"), { recursive: true, encoding: "utf8" });
  expect(machine.read(`home/.claude/projects/${log.find((file) => file.endsWith(".jsonl"))}`)).toContain(
    "Take Postgres",
  );

  const alpha = row(page.locator("#workers"), "alpha");
  await expect(alpha).toContainText("Finished");
  await alpha.getByRole("link", { name: "alpha" }).click();
  await expect(page.locator(".messages .said").last()).toHaveText("Done.");
  await page.goBack();
  await expect(alpha).not.toContainText("Finished");
});

test("a turn on an unfinished task can be dismissed, and ends with a reply in the terminal", async ({
  page,
  machine,
}) => {
  await claudeAfter(machine, [], "alpha");
  await open(page, await machine.start());
  await expect(inbox(page)).toContainText("alpha has stopped with its task unfinished; it holds a P1");
  await press(inbox(page), "Needs no reply");
  await expect(toast(page)).toContainText("Left alpha without a reply");
  await expect(page.locator(".summary")).toContainText("0 need you");

  machine.forge("shop", "worker", "send", "alpha", "Once more");
  await expect(page.locator(".summary")).toContainText("1 needs you");
  // With no script the stand-in API holds back its answer.
  fs.rmSync(machine.path("home/script.json"));
  machine.tmux("send-keys", "-t", "=alpha:", "-l", "Carry on");
  await expect.poll(() => machine.tmux("capture-pane", "-p", "-t", "=alpha:")).toContain("Carry on");
  machine.tmux("send-keys", "-t", "=alpha:", "Enter");
  await expect(page.locator(".summary")).toContainText("0 need you");
});

test("a script waits for the real Claude Code, and answers only the prompt that it expects", async ({ machine }) => {
  await claudeAfter(machine, [{ write: "new.txt", text: "yes" }]);
  const worker = (...args: string[]) => machine.forge("shop", "worker", ...args);
  expect(worker("wait", "alpha", "--timeout=30")).toBe("waiting");
  expect(() => worker("answer", "alpha", "yes")).toThrow("--yes confirms it");
  expect(() => worker("answer", "alpha", "yes", "--asking=old.txt")).toThrow("nothing was sent");
  expect(fs.existsSync(machine.path("code/shop/new.txt"))).toBe(false);
  expect(worker("answer", "alpha", "yes", "--asking=new.txt")).toBe('Answered alpha with "Yes"');
  expect(JSON.parse(worker("wait", "alpha", "--timeout=30", "--json")).ended_turn.last_words).toBe("Done.");
  expect(machine.read("code/shop/new.txt")).toBe("yes");
});

for (const [what, name, input] of [
  ["its background command", "Bash", { command: "sleep 600", run_in_background: true }],
  ["a schedule", "CronCreate", { cron: "7 * * * *", prompt: "Look again" }],
  ["a timer", "ScheduleWakeup", { delaySeconds: 600, reason: "To poll", prompt: "Look again", noop: false }],
] as const) {
  test(`the real Claude Code raises nothing while it waits for ${what}`, async ({ machine }) => {
    await claudeAfter(machine, [{ name, input }], "alpha");
    await expect.poll(() => turnOf(machine)?.outcome).toBe("goes_on");
    expect(JSON.parse(machine.forge("shop", "attention", "--json")).items).toEqual([]);
  });
}

test("a reply keeps the focus while the inbox changes its order", async ({ page, machine }) => {
  await claudeAfter(machine, [{ say: "Which one?" }], "alpha");
  await open(page, await machine.start());
  const reply = inbox(page).getByLabel("Reply");
  await reply.fill("Take Post");
  // The next is a stand-in.
  fs.rmSync(machine.path("bin/claude"));
  waitingAgent(machine, "beta", ["deploy"]);
  await expect(inbox(page)).toHaveCount(2);
  machine.writeBeads("shop", [{ id: "shop-1", status: "in_progress", assignee: "alpha", priority: 4 }]);
  await expect(inbox(page).first()).toContainText("P4");
  // Longer than a resting pointer holds the rows.
  await page.waitForTimeout(4_000);
  await page.keyboard.type("gres");
  await expect(reply).toHaveValue("Take Postgres");
  await reply.blur();
  await expect(inbox(page).first()).toContainText("beta");
});

test("of ten items a phone shows five with the first open, and a laptop has the workers beside them", async ({
  page,
  machine,
}) => {
  machine.writeBeads("shop", []);
  for (let number = 0; number < 10; number++) waitingAgent(machine, `api-${number}`, [`deploy ${number}`]);
  await page.setViewportSize({ width: 390, height: 844 });
  await open(page, await machine.start());
  await expect(inbox(page)).toHaveCount(10);
  const navigation = await page.getByRole("navigation", { name: "Pages", exact: true }).boundingBox();
  const fifth = await inbox(page).nth(4).boundingBox();
  expect(fifth && navigation && fifth.y + fifth.height <= navigation.y).toBe(true);
  const answers = page.getByRole("button", { name: "Yes" });
  await expect(answers).toHaveCount(1);
  await press(inbox(page).nth(2), "Open this item");
  await expect(answers).toHaveCount(2);

  await page.setViewportSize({ width: 1280, height: 800 });
  await expect(answers).toHaveCount(10);
  await expect(inbox(page).first()).toBeInViewport();
  await expect(page.locator("#workers tbody tr").last()).toBeInViewport();
});
