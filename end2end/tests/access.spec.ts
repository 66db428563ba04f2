import { connection, expect, open, taskIds, test } from "../support/fixtures";

test("a stranger gets a form, and the token takes them where they were going", async ({
  page,
  machine,
  expectedErrors,
}) => {
  expectedErrors.push(/401/);
  machine.writeBeads("shop", [{ id: "secret-1" }]);
  const forge = await machine.start();
  await page.goto(`${forge.origin}/tasks?state=ready`);
  expect(await page.content()).not.toContain("secret-1");

  await page.getByLabel("Token").fill("wrong");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toHaveText("That token is not right, or its link has ended.");
  await page.getByLabel("Token").fill(forge.token);
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(`${forge.origin}/tasks?state=ready`);
  await expect(taskIds(page)).toHaveText(["secret-1"]);
});

test("the token leaves the URL, and signing out ends the other tabs too", async ({ page, machine, expectedErrors }) => {
  expectedErrors.push(/401|ERR_/);
  const forge = await machine.start();
  await open(page, forge);
  await expect(page).toHaveURL(`${forge.origin}/`);
  expect(JSON.stringify(await page.context().cookies())).not.toContain(forge.token);

  const other = await page.context().newPage();
  await other.goto(forge.origin);
  await expect(connection(other)).toHaveText("Live");
  await other.getByRole("button", { name: "Sign out" }).click();
  await expect(other.getByLabel("Token")).toBeVisible();
  await expect(page.getByLabel("Token")).toBeVisible();
});

test("a browser that has lost its page key is asked for the token, and goes on", async ({
  page,
  machine,
  expectedErrors,
}) => {
  expectedErrors.push(/401|ERR_/);
  const forge = await machine.start();
  await open(page, forge, "/tasks");
  await page.evaluate(() => localStorage.clear());
  await page.reload();
  await page.getByLabel("Token").fill(forge.token);
  await page.keyboard.press("Enter");
  await expect(connection(page)).toHaveText("Live");
  await expect(page).toHaveURL(`${forge.origin}/tasks`);
});
