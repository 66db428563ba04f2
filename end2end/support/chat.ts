import type { Locator, Page } from "@playwright/test";
import { press } from "./actions";
import { expect } from "./fixtures";

export async function say(page: Page, text: string): Promise<void> {
  await page.getByRole("textbox", { name: "Message" }).fill(text);
  await press(page, "Send");
  await expect(page.locator(".own-words").last()).toHaveText(text);
}

/** Asks the built-in interpreter, and gives what it found. */
export async function ask(page: Page, text: string): Promise<Locator> {
  const findings = page.locator(".findings");
  const earlier = await findings.count();
  await say(page, text);
  await expect(findings).toHaveCount(earlier + 1);
  return findings.last();
}
