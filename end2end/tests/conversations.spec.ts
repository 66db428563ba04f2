import type { Page } from "@playwright/test";
import { answer, press, toast } from "../support/actions";
import { startClaude } from "../support/claude";
import { expect, open, peer, row, test } from "../support/fixtures";
import type { Machine } from "../support/machine";
import { PHONE } from "../support/touch";

const messages = (page: Page) => page.getByRole("region", { name: "Messages" });

/** Appends to a Claude Code transcript. Each answer costs $1. */
function transcript(machine: Machine) {
  let second = 0;
  const add = (type: string, content: unknown) => {
    const timestamp = new Date(Date.now() - 3_600_000 + 1_000 * ++second).toISOString();
    const usage = type === "assistant" ? { output_tokens: 100_000 } : undefined;
    const message = { id: `m${second}`, model: "claude-sonnet-5-6", usage, content };
    const line = { type, sessionId: "talk", cwd: machine.path("code/shop"), timestamp, message };
    machine.write("home/.claude/projects/shop/talk.jsonl", `${JSON.stringify(line)}\n`, "a");
  };
  return {
    prompt: (text: string) => add("user", text),
    say: (text: string) => add("assistant", [{ type: "text", text }]),
    tool(name: string, input: object, content: string) {
      const id = `t${second}`;
      add("assistant", [{ type: "tool_use", id, name, input }]);
      add("user", [{ type: "tool_result", tool_use_id: id, content }]);
    },
  };
}

test("a conversation is found, read, followed and corrected", async ({ page, machine }) => {
  machine.writeBeads("shop", [
    { id: "shop-a", title: "Round the totals" },
    { id: "shop-b", title: "Show the totals" },
  ]);
  const talk = transcript(machine);
  talk.prompt("Do shop-a <img src=x onerror=alert(1)>");
  talk.say("I will **look**.");
  talk.tool("Bash", { command: "cargo test" }, "<b>overflow</b> in sum");
  talk.tool("Edit", { file_path: "cart.rs", old_string: "old line", new_string: "new line" }, "Edited");
  talk.say("It is rounded.");
  await open(page, await machine.start());

  await page.keyboard.press("Control+k");
  await page.keyboard.type("overflow");
  await page.keyboard.press("Enter");
  const found = row(page.locator(".conversations"), "Do shop-a <img");
  await expect(found).toContainText(/<b>overflow<\/b> in sum.*shop-a.*\$4\.00/s);
  await found.getByRole("link").click();
  await expect(messages(page).locator(".said")).toHaveCount(0);
  await press(messages(page), "Show in place");
  await expect(messages(page).locator(".prompt")).toContainText(/\$4\.00 for this turn.*<img src=x/s);
  await expect(messages(page).locator(".prose strong")).toHaveText("look");
  await expect(messages(page).locator('[data-change="+"]')).toHaveText("+new line");
  await messages(page).getByText("cargo test").click();
  await expect(messages(page).locator("pre.steps")).toHaveText("<b>overflow</b> in sum");

  await press(page, "All");
  talk.say("And pushed.");
  await expect(messages(page).getByText("And pushed.")).toBeInViewport();
  await expect(messages(page).locator("pre.steps")).toBeVisible();
  await press(page, "Prompts and answers");
  await expect(messages(page).locator(".said .prose")).toHaveText([/Do shop-a/, "And pushed."]);

  await page.locator(".about-it > summary").click();
  await expect(page.locator(".about-it")).toContainText(/Its first prompt names this bead.*claude --resume talk/s);
  await press(page, "Correct…");
  await answer(page, { "Task id": "shop-b" }, "Save");
  await expect(toast(page)).toContainText("Put a stretch of talk on shop-b");
  await page.locator(".stretches").getByRole("link", { name: "Show the totals" }).click();
  await expect(page.getByRole("region", { name: "Receipt" })).toContainText("$5.00");
  await page.getByRole("region", { name: "Conversations" }).locator("summary").click();
  await expect(messages(page)).toContainText("It is rounded.");
});

test("a long conversation opens at its end, and turns its pages", async ({ page, machine }) => {
  const talk = transcript(machine);
  talk.prompt("Count");
  for (let number = 1; number <= 150; number++) talk.say(`Answer ${number}.`);
  await open(page, await machine.start(), "/conversations?conversation=talk");
  await expect(messages(page).getByText("Answer 150.")).toBeInViewport();
  await press(page, "91 earlier messages");
  await press(page, "31 earlier messages");
  await expect(messages(page).locator(".said")).toHaveCount(31);
  await press(page, "Later");
  await expect(messages(page).locator(".said").last()).toHaveText("Answer 90.");
  await page.goBack();
  await expect(messages(page).locator(".said").last()).toHaveText("Answer 30.");
});

test.describe("on a phone", () => {
  test.use(PHONE);

  test("a worker opens on its conversation, shows its changes, and two on one file reach the inbox", async ({
    page,
    machine,
  }) => {
    machine.write("code/shop/kept.txt", "one\n");
    machine.git("shop", "init", "-q");
    machine.git("shop", "add", ".");
    machine.git("shop", "commit", "-qm", "Begin");
    const write = { write: machine.path("code/shop/notes.txt"), text: "Rounded\n" };
    machine.write("home/script.json", JSON.stringify([write, "echo two >> kept.txt"]));
    await open(page, await machine.start(), "/workers");
    startClaude(machine, peer("FORGE_TEST_CLAUDE"), "alpha", "shop", ["Bash", "Write", "Edit"], "acceptEdits");
    await expect(row(page.locator(".workers"), "alpha").locator(".state")).toHaveText("idle");
    await page.getByRole("link", { name: "alpha" }).click();
    await page.getByLabel("Message", { exact: true }).fill("Take notes");
    await press(page, "Send");
    await expect(messages(page)).toContainText(/Take notes.*\+Rounded.*Done\./s);
    await expect(page.getByRole("region", { name: "Screen" })).toHaveCount(0);
    await expect(page.getByLabel("Message", { exact: true })).toBeInViewport();

    await page.getByRole("link", { name: "Changes" }).click();
    await expect(page.locator(".its-changes")).toContainText(/2 files changed.*kept\.txt.*notes\.txt/s);
    await page.locator(".its-changes").getByText("kept.txt").click();
    await expect(page.locator('.its-changes [data-change="+"]')).toHaveText("+two");

    const read = { name: "Read", input: { file_path: write.write } };
    machine.write("home/script.json", JSON.stringify([read, write]));
    startClaude(machine, peer("FORGE_TEST_CLAUDE"), "bravo", "shop", ["Write", "Edit"], "acceptEdits");
    await page.getByRole("link", { name: "Workers" }).click();
    await expect(row(page.locator(".workers"), "bravo").locator(".state")).toHaveText("idle");
    machine.forge("shop", "worker", "send", "bravo", "Take notes too");
    await page.getByRole("link", { name: "Overview" }).click();
    await expect(page.locator("#inbox")).toContainText("alpha and bravo are each editing notes.txt");
  });
});
