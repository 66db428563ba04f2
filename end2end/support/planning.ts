import type { Locator, Page } from "@playwright/test";
import { answer, detail, dialog, press, toast } from "./actions";
import { expect } from "./fixtures";
import type { Machine } from "./machine";

export const GOAL = "Let customers pay with gift cards";
export const plan = (page: Page): Locator => page.getByRole("article", { name: "Plan" });
export const proposed = (page: Page): Locator => plan(page).locator(".proposed > li");

const task = (key: string, title: string, ...depends_on: string[]) => ({
  key,
  title,
  description: `Do the \`${key}\` part.`,
  depends_on,
});

export const FIVE_TASKS = {
  epic: { title: "Gift cards", description: "Sell and take them.", acceptance_criteria: ["One can be spent"] },
  tasks: [
    task("table", "Add the table"),
    task("buy", "Sell a card", "table"),
    task("spend", "Spend a card", "table"),
    task("receipt", "Show it on the receipt", "buy", "spend"),
    task("docs", "Explain it"),
  ],
};

/**
 * Installs the command `planner`, a stand-in that prints as Claude Code does and costs $1 each time.
 * It adds its prompt to `home/prompts`, reads a file, and answers once there is no `home/hold`.
 */
export function installPlanner(machine: Machine, proposal: object = FIVE_TASKS): void {
  const said = (content: object) => JSON.stringify({ type: "assistant", message: { content: [content] } });
  const text = `Here is my plan.\n\`\`\`json\n${JSON.stringify(proposal, null, 2)}\n\`\`\``;
  machine.write(
    "home/reading",
    `${said({ type: "tool_use", id: "t1", name: "Read", input: { file_path: "cart.js" } })}\n`,
  );
  machine.write("home/answer", `${said({ type: "text", text })}\n`);
  machine.standIn(
    "planner",
    `cat >> "$HOME/prompts"; cat "$HOME/reading"
    echo '{"type":"assistant","message":{"id":"plan-'$$'","model":"claude-sonnet-5-6","usage":{"output_tokens":100000}}}'
    while [ -e "$HOME/hold" ]; do sleep 0.1; done
    cat "$HOME/answer"`,
  );
}

/** From any page, as far as the form being filled in. */
export async function typeGoal(page: Page, goal = GOAL): Promise<void> {
  await page.getByRole("link", { name: "Tasks", exact: true }).click();
  await page.getByRole("link", { name: "Plan", exact: true }).click();
  await page.getByRole("textbox", { name: "Goal" }).fill(goal);
  await page.getByRole("combobox", { name: "Planner" }).selectOption("command");
  await page.getByRole("textbox", { name: "Command" }).fill("planner");
}

export async function planGoal(page: Page, goal = GOAL): Promise<void> {
  await typeGoal(page, goal);
  await press(page, "Plan it");
  await expect(proposed(page).first()).toBeVisible({ timeout: 60_000 });
}

export async function editTask(page: Page, title: string, fields: Record<string, string>): Promise<void> {
  await press(proposed(page).filter({ hasText: title }), "Edit");
  await answer(page, fields, "Save");
  await expect(dialog(page)).toBeHidden();
  for (const text of Object.values(fields)) await expect(plan(page)).toContainText(text);
}

/** Gives the epic's id, with its panel open and its Run button showing. */
export async function storePlan(page: Page): Promise<string> {
  await press(plan(page), "Store the plan");
  await expect(toast(page)).toContainText(/Created \S+ with/);
  await expect(detail(page).getByRole("button", { name: "Run", exact: true })).toBeVisible();
  return new URL(page.url()).searchParams.get("task") ?? "";
}
