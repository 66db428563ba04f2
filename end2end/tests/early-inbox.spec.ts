import { connection, expect, test } from "../support/fixtures";
import { SECRET, waitingAgent } from "../support/scenes";
import { PHONE } from "../support/touch";

test.use(PHONE);

test("the inbox is read and answered while the WASM is still on its way", async ({ page, machine }) => {
  machine.forge("shop", "init", "--cards");
  const task = machine.forge("shop", "task", "create", "Round", "-d", "Once");
  machine.forge("shop", "ask", task, "Up or <b>down</b>?", "--decision");
  waitingAgent(machine, "api", [`echo ${SECRET}`, "make"]);
  const forge = await machine.start();
  let letItThrough = () => {};
  const held = new Promise<void>((resolve) => {
    letItThrough = resolve;
  });
  await page.route("**/forge.wasm*", (route) => held.then(() => route.continue()));
  await page.goto(forge.link, { waitUntil: "commit" });

  const early = page.locator("#early-inbox");
  const prompt = early.locator("tr", { hasText: SECRET });
  await expect(prompt).toBeVisible();
  await expect(early).toContainText("Up or <b>down</b>?");
  await expect(page.locator("#inbox")).toBeHidden();
  await page.waitForTimeout(1_000);
  await prompt.getByRole("button", { name: "Yes" }).dblclick();
  await expect(early.locator("tr", { hasText: "make" })).toBeVisible();
  await expect(early.getByRole("status")).toContainText("api");
  expect(machine.read("home/ran")).toBe(`echo ${SECRET}\n`);

  // What is half typed keeps it there.
  await early.getByLabel("Answer").fill("Down");
  letItThrough();
  await expect(connection(page)).toHaveText("Live");
  await page.waitForTimeout(1_000);
  await early.getByRole("button", { name: "Send" }).click();
  await expect(page.locator("#inbox tr")).toHaveText([/make/]);
  await expect(page.locator("#inbox")).toBeVisible();
  await expect(early).toBeEmpty();
  expect(machine.forge("shop", "task", "show", task, "--json")).toContain('"answer":"Down"');
});
