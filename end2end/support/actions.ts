import type { Locator, Page } from "@playwright/test";
import { expect } from "./fixtures";

export const detail = (page: Page): Locator => page.getByRole("complementary", { name: "Task" });
export const dialog = (page: Page): Locator => page.getByRole("dialog");
export const toast = (page: Page): Locator => page.locator(".toast:not(.working)");

export async function press(within: Page | Locator, name: string): Promise<void> {
  await pressControl(within.getByRole("button", { name, exact: true }));
}

/** A script that says in `window.wasIgnored` whether the page has ignored the next press. */
export const NOTE_IF_IGNORED = `addEventListener("click", (click) => { window.wasIgnored = click.defaultPrevented }, { capture: true, once: true })`;

/** A control that moves between Playwright's last look and its click takes no press, so it gets another. */
export async function pressControl(control: Locator): Promise<void> {
  const page = control.page();
  do {
    await page.evaluate(NOTE_IF_IGNORED);
    await control.click();
    // A press that leaves the page was taken.
  } while (await page.evaluate("window.wasIgnored").catch(() => false));
}

/** Fills in the open dialog, by label, and presses one of its buttons. */
export async function answer(page: Page, fields: Record<string, string>, button: string): Promise<void> {
  for (const [label, value] of Object.entries(fields)) {
    const field = dialog(page).getByLabel(new RegExp(`^${label}`));
    const isMenu = await field.evaluate((element) => element instanceof HTMLSelectElement);
    await (isMenu ? field.selectOption(value) : field.fill(value));
  }
  await press(dialog(page), button);
}

/** Creates a task from the page's own button, and gives its id. */
export async function create(page: Page, fields: Record<string, string>): Promise<string> {
  await press(page, "New task");
  await answer(page, fields, "Create");
  await expect(dialog(page)).toBeHidden();
  const id = /Created (\S+)/.exec((await toast(page).locator("p").first().textContent()) ?? "")?.[1];
  if (!id) throw new Error("the page named no new task");
  return id;
}
