import type { Page } from "@playwright/test";
import { answer, detail, dialog, press, toast } from "./actions";
import { expect, row } from "./fixtures";
import type { Machine } from "./machine";

export const DONE = "echo '<promise>COMPLETE</promise>'";
export const run = (page: Page) => page.getByRole("complementary", { name: "Run" });
export const listing = (machine: Machine, ...args: string[]) => JSON.parse(machine.forge("shop", ...args, "--json"));

/** A repository with these cards committed. */
export function project(machine: Machine, cards: object[]): void {
  const line = (card: object) => `${JSON.stringify({ status: "ready", description: "Do it", ...card })}\n`;
  machine.write("code/shop/.ringmaster/tasks.jsonl", cards.map(line).join(""));
  machine.git("shop", "init", "-q", "-b", "main");
  machine.git("shop", "add", ".");
  machine.git("shop", "commit", "-qm", "Start");
}

export async function planRun(page: Page, fields: Record<string, string>): Promise<void> {
  await press(detail(page), "Run");
  await answer(page, fields, "Review");
  await expect(dialog(page)).toContainText("Permissions:");
}

export async function review(page: Page, id: string, change: string): Promise<void> {
  await page.getByRole("link", { name: "Overview" }).click();
  await row(page.locator("#inbox"), `${id} is ready for review`).getByRole("link", { name: "Review" }).click();
  await expect(run(page).locator(".diff")).toContainText(change);
}

export async function approve(page: Page, id: string, change: string): Promise<void> {
  await review(page, id, change);
  await press(run(page), "Approve");
  await press(dialog(page), "Execute");
  await expect(toast(page)).toContainText(new RegExp(`(Merged and closed|Approved) ${id}`));
  await expect(run(page)).toContainText("Merged into", { timeout: 60_000 });
}
