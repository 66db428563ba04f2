import { press } from "../support/actions";
import { ask, say } from "../support/chat";
import { expect, open, row, test } from "../support/fixtures";
import { DONE, listing, project } from "../support/runs";
import { spend } from "../support/spend";

test("chat with no model answers on spend, review and blockers, and judges a plan again", async ({ page, machine }) => {
  project(machine, [
    { id: "sh-4912", title: "Paid for" },
    { id: "sh-free", title: "Free to start" },
    { id: "sh-odd", title: "On a model with no price" },
    { id: "sh-held", title: "Held" },
    { id: "sh-run", title: "Run by a command" },
  ]);
  machine.forge("shop", "task", "update", "sh-held", "--add-dependency", "sh-4912");
  machine.write("home/.forge/config.yaml", "chat: {messages_per_minute: 100}");
  spend(machine, "one", 4, { bead: "sh-4912" });
  spend(machine, "one", 1);
  spend(machine, "two", 1, { bead: "sh-odd", model: "nobody-knows", at: new Date("2026-01-01") });
  const now = new Date();
  spend(machine, "old", 7, { at: new Date(now.getFullYear(), now.getMonth() - 1, 15) });
  machine.standIn("codex", "sleep 600");
  machine.tmux("new-session", "-d", "-s", "api-3", "codex");
  machine.forge("shop", "run", "sh-run", "--command", `touch a; ${DONE}`, "--check", "true", "--yes", "--wait");
  await open(page, await machine.start(), "/chat");

  await expect(await ask(page, "What was spent?")).toContainText("$5.00 today");
  await expect(await ask(page, "What did I spend last month?")).toContainText("$7.00 last month");
  await expect(await ask(page, "spend in the last month")).toContainText("in the last 30 days");
  await expect(await ask(page, "Can you find free?")).toContainText('1 unfinished task matching "free"');
  await expect(await ask(page, "How much did sh-4912 cost?")).toContainText("$4.00 on sh-4912 in all");
  await expect(await ask(page, "How much did sh-run cost?")).toContainText("no cost is known");
  await expect(await ask(page, "cost of sh-odd")).toContainText("is unknown: 1 call, with no known price");
  await expect(
    row(await ask(page, "show runs"), "sh-run")
      .locator("td")
      .last(),
  ).toHaveText("–");
  await expect(await ask(page, "what is in review")).toContainText(/1 task in review.*sh-run/s);
  await expect(row(await ask(page, "what is blocked?"), "sh-held")).toContainText("sh-4912");
  await expect(await ask(page, "Why can't sh-held start?")).toContainText(/It waits on sh-4912.*Paid for/s);

  const cards = page.locator(".plan-card");
  await say(page, "Assign sh-held to api-3");
  await expect(cards.first()).toContainText("api-3 cannot start sh-held yet, because it waits on sh-4912");
  await say(page, "Assign sh-free to api-3");
  await expect(cards).toHaveCount(2);
  machine.forge("shop", "ask", "sh-free", "Stripe or Adyen?", "--decision");
  await press(cards.last(), "Execute");
  await expect(cards.last()).toContainText("sh-free now waits on sh-free-d1");
  expect(listing(machine, "task", "show", "sh-free").assignee).toBeNull();
  await press(cards.first(), "Execute");
  await expect.poll(() => listing(machine, "task", "show", "sh-held").assignee).toBe("api-3");
});
