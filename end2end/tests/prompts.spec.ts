import fs from "node:fs";
import type { Page } from "@playwright/test";
import { answer, press, toast } from "../support/actions";
import { startClaude } from "../support/claude";
import { expect, open, peer, row, test } from "../support/fixtures";
import type { Machine } from "../support/machine";

const panel = (page: Page) => page.getByRole("complementary", { name: "Worker" });
const numbered = (count: number, line: (n: number) => string) =>
  Array.from({ length: count }, (_, index) => line(index + 1)).join("\n");

function transcript(machine: Machine): string {
  const files = fs.readdirSync(machine.path("home/.claude"), { recursive: true, encoding: "utf8" });
  const logs = files.filter((file) => /^projects\/.*\.jsonl$/.test(file));
  return logs.map((file) => machine.read(`home/.claude/${file}`)).join("");
}

test("the real Claude Code's questions, plan and long command are read whole and answered on a phone", async ({
  page,
  machine,
}) => {
  await page.setViewportSize({ width: 390, height: 844 });
  machine.writeBeads("shop", []);
  startClaude(machine, peer("FORGE_TEST_CLAUDE"), "alpha", "shop", [], "plan");
  await open(page, await machine.start());
  await expect(() => machine.forge("shop", "worker", "send", "alpha", "Plan it")).toPass();

  const planFile = () => /\/\.claude\/plans\/[\w-]+\.md/.exec(transcript(machine))?.[0];
  await expect.poll(planFile).toBeDefined();
  const plan = numbered(60, (n) => `${n}. Round **total** ${n}`);
  machine.write(`home${planFile()}`, plan);
  const options = ["Lint", "Tests"].map((label) => ({ label, description: "A check" }));
  const questions = [{ question: "Which checks?", header: "Checks", multiSelect: true, options }];
  const command = numbered(41, (n) => `touch ../file-${n}.txt`);
  const propose = { name: "ExitPlanMode", input: {} };
  const steps = [{ name: "AskUserQuestion", input: { questions } }, propose, propose, command];
  machine.write("home/script.json", JSON.stringify(steps));

  // A row that has gone stays for as long as the pointer is on it.
  const inbox = page.locator("#inbox tr:not(.leaving)");
  const text = inbox.locator(".steps");
  await expect(text).toContainText("Which checks?");
  await press(inbox, "☐ Tests: A check");
  await expect(toast(page)).toContainText('Ticked "Tests: A check" for alpha');
  await expect(inbox.getByRole("button", { name: "☑ Tests" })).toBeVisible();
  await press(inbox, "Type something else…");
  await answer(page, { Answer: "Types" }, "Send");
  await expect(inbox.getByRole("button", { name: "☑ Types" })).toBeVisible();
  await press(inbox, "Submit");

  await expect(text).toContainText(plan);
  expect(transcript(machine)).toContain("Tests, Types");
  machine.write(`home${planFile()}`, `${plan}\n61. Test it`);
  await press(inbox, "Tell Claude what to change…");
  await answer(page, { Answer: "Add a test" }, "Send");
  await expect(text).toContainText("61. Test it");
  expect(transcript(machine)).toContain("Add a test");
  await press(inbox, "Yes, and use auto mode");

  // The stand-in API cannot check a command, so Claude Code asks, and does not number its options.
  await press(inbox, "Stay in auto mode");
  await expect(text).toContainText(command);
  await expect(text).toContainText(/Do you want to proceed\?$/);
  await expect(inbox.locator(".buttons .button")).toHaveText(["No", "Yes"]);
  expect(machine.tmux("capture-pane", "-p", "-t", "=alpha:")).not.toContain("file-1.txt");
  expect(await text.evaluate((box) => box.scrollHeight <= box.clientHeight && box.scrollWidth <= box.clientWidth)).toBe(
    true,
  );
  await press(inbox, "Yes");
  await expect.poll(() => fs.existsSync(machine.path("code/file-41.txt"))).toBe(true);
});

test("a prompt is made whole from the scrollback, and one that stays cut can only be refused", async ({
  page,
  machine,
}) => {
  const command = numbered(41, (n) => ` touch file-${n}.txt`);
  machine.write("home/prompt", `────────\n Bash command\n${command}\n Do you want to proceed?\n ❯ 1. Yes\n   2. No\n`);
  // With an argument, the stand-in draws on the alternate screen, below the scrollback of an earlier prompt.
  machine.standIn(
    "claude",
    `cat "$HOME/prompt"; [ -z "$1" ] || { printf '\\033[?1049h'; cat "$HOME/prompt"; }; read -r _`,
  );
  machine.tmux("new-session", "-d", "-s", "whole", "claude", ";", "new-session", "-d", "-s", "cut", "claude", "now");
  const forge = await machine.start();
  await open(page, forge);
  const whole = row(page.locator("#inbox"), "whole waits");
  await expect(whole).toContainText(`Bash command\n${command}`);
  await expect(whole.locator(".buttons .button")).toHaveText(["Yes", "No"]);
  const cut = row(page.locator("#inbox"), "cut waits");
  await expect(cut).toContainText("This is only a part of it");
  await expect(cut.locator(".buttons .button")).toHaveText(["No"]);

  const { id, prompt } = JSON.parse(machine.forge("", "workers", "--json")).workers[0];
  const data = { action: { Steer: { workers: [id], order: { Answer: { prompt, option: 0 } } } } };
  const headers = { authorization: `Bearer ${forge.token}` };
  const reply = await page.request.post(`${forge.origin}/_page/submit`, { data, headers });
  expect(await reply.text()).toContain("it sends no approval");
});

test("text in the real Claude Code's box is shown and cleared, and any message arrives as text", async ({
  page,
  machine,
}) => {
  machine.writeBeads("shop", []);
  startClaude(machine, peer("FORGE_TEST_CLAUDE"), "alpha", "shop", []);
  const forge = await machine.start();
  await open(page, forge, "/workers");
  await page.getByRole("link", { name: "alpha" }).click();
  const state = panel(page).locator(".standing .state");
  const inTheWay = page.getByRole("group", { name: "Text in its input box" });
  await expect(state).toHaveText("idle");
  await panel(page).getByLabel("Message").fill("Round the totals\n\nand show them");
  await press(panel(page), "Send");
  await expect(state).toHaveText("working");
  await press(panel(page), "Pause");
  await expect(state).toHaveText("paused");
  await expect(inTheWay.locator("pre")).toHaveText("Round the totals and show them");
  await press(panel(page), "Resume");
  await expect(toast(page).first()).toContainText("alpha has half-typed text");

  const workers = async (token: string) => {
    const headers = { authorization: `Bearer ${token}` };
    return (await page.request.get(`${forge.origin}/api/v1/workers`, { headers })).text();
  };
  const viewer = /token=([\w-]+)/.exec(machine.forge("shop", "share", "ana"))?.[1] ?? "";
  expect(await workers(viewer)).toContain('"input_text":null');
  const { id } = JSON.parse(await workers(forge.token)).workers[0];
  const clear = async (text: string, token = forge.token) => {
    const request = { data: { text }, headers: { authorization: `Bearer ${token}` } };
    return (await page.request.post(`${forge.origin}/api/v1/workers/${id}/clear`, request)).status();
  };
  expect([await clear("Round the totals"), await clear("Round the totals", viewer)]).toEqual([409, 403]);

  machine.write("home/script.json", "[]");
  await press(inTheWay, "Clear this text");
  await expect(inTheWay).toBeHidden();
  await press(panel(page), "Resume");
  await expect.poll(() => transcript(machine)).toContain('"content":"Continue where you left off."');

  machine.tmux("send-keys", "-t", "=alpha:", "-l", "one two", ";", "send-keys", "-t", "=alpha:", "Left", "Left");
  await expect(inTheWay).toContainText("one two");
  expect(await clear("one two")).toBe(200);
  machine.tmux("send-keys", "-t", "=alpha:", "-l", "!ls");
  await expect(inTheWay).toContainText(/! ?ls/);
  expect(() => machine.forge("shop", "worker", "clear", "alpha")).toThrow("Nothing was cleared");
  expect(machine.forge("shop", "worker", "clear", "alpha", "--yes")).toMatch(/ls\nCleared the input box of alpha/);

  machine.forge("shop", "worker", "send", "alpha", "!touch ran.txt in C:\\");
  await expect.poll(() => transcript(machine)).toMatch(/"content":" ?!touch ran\.txt in C:\\\\ ?"/);
  expect(fs.existsSync(machine.path("code/shop/ran.txt"))).toBe(false);
});
