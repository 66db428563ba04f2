import fs from "node:fs";
import path from "node:path";
import { test as base, type ConsoleMessage, expect, type Locator, type Page } from "@playwright/test";
import { type Forge, Machine } from "./machine";

export { expect };

interface Fixtures {
  machine: Machine;
  /** Console messages that this test causes on purpose. Any other error or warning fails it. */
  expectedErrors: RegExp[];
}

function isComplaint(message: ConsoleMessage): boolean {
  // Pages' code is fetched in the background, so leaving a page or stopping its server can cut that off at any time.
  const isCutOff = message.location().url.endsWith("/pieces.js") && /Failed to fetch|aborted/.test(message.text());
  return ["error", "warning"].includes(message.type()) && !isCutOff;
}

export const test = base.extend<Fixtures>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern.
  machine: async ({}, use) => {
    const machine = new Machine();
    await use(machine);
    await machine.dispose();
  },
  expectedErrors: [
    // It depends on the machine so that it ends first, before the server does.
    async ({ page, machine: _ }, use) => {
      const expected: RegExp[] = [];
      const seen: string[] = [];
      page.on("pageerror", (error) => seen.push(String(error)));
      page.on("console", (message) => isComplaint(message) && seen.push(message.text()));
      await use(expected);
      expect(seen.filter((text) => !expected.some((pattern) => pattern.test(text)))).toEqual([]);
    },
    { auto: true },
  ],
});

/** The pinned program that a variable names. The test is skipped without it. */
export function peer(variable: string): string {
  const program = process.env[variable] ?? "";
  test.skip(!fs.existsSync(program), `${variable} names no program; scripts/test sets it`);
  return program;
}

/** A folder of the sample data that lies beside the checkout. The test is skipped without it. */
export function sample(relative: string): string {
  const folder = path.resolve(import.meta.dirname, "../../../shared/samples", relative);
  test.skip(!fs.existsSync(folder), "../shared/samples is absent");
  return folder;
}

/** Signs in by link and waits until the page is live. */
export async function open(page: Page, forge: Forge, address = "/"): Promise<void> {
  const url = new URL(address, forge.origin);
  url.searchParams.set("token", forge.token);
  await page.goto(url.href);
  await expect(connection(page)).toHaveText("Live");
}

export function connection(page: Page): Locator {
  return page.locator(".connection");
}

export function row(within: Page | Locator, text: string): Locator {
  return within.locator("tbody tr", { hasText: text });
}

/** The ids in the task table, top to bottom. */
export function taskIds(page: Page): Locator {
  return page.locator(".tasks tbody .key");
}

/** Gives a check that the document has not been loaded again since. */
export async function watchForReload(page: Page): Promise<() => Promise<void>> {
  const loadedAt = () => page.evaluate(() => performance.timeOrigin);
  const first = await loadedAt();
  return async () => expect(await loadedAt()).toBe(first);
}
