import { answer, detail, press } from "../support/actions";
import { expect, open, peer, row, test } from "../support/fixtures";
import { project } from "../support/runs";

test("a chain leads through two bd projects and cards, and closing its head frees the next", async ({
  page,
  machine,
}) => {
  const pay = machine.initBd(peer("FORGE_TEST_BD"), "pay");
  const site = machine.initBd(peer("FORGE_TEST_BD"), "site");
  pay("create", "--id=pay-1", "--title=Refund by line");
  site("create", "--id=site-1", "--title=Explain refunds");
  site("dep", "add", "site-1", "external:shop:card-1");
  project(machine, [{ id: "card-1", title: "Refund button" }]);
  const forge = await machine.start();
  await open(page, forge, "/tasks?in=shop&task=card-1");
  await press(detail(page), "Add dependency");
  await page.getByLabel("Task (type to search)").pressSequentially("by line");
  await expect(page.getByRole("dialog")).toContainText("Refund by line");
  await answer(page, { Task: "pay:pay-1" }, "Add");
  await expect(row(page, "Refund button")).toContainText("Blocked");

  await open(page, forge, "/graph");
  await expect(page.locator(".critical-path")).toContainText("pay:pay-1 → shop:card-1 → site-1");

  await open(page, forge, "/tasks?in=site&task=site-1");
  const why = page.locator(".why");
  await expect(why).toContainText("Ready for its tracker, but it waits on another workspace");
  await expect(why).toContainText("through shop:card-1");
  await expect(why.getByRole("link")).toHaveText("pay:pay-1 Refund by line");

  pay("close", "pay-1");
  await expect(row(page, "Refund button")).toContainText("Ready");
  await why.getByRole("link", { name: "shop:card-1 Refund button" }).click();
  await expect(detail(page).getByRole("region", { name: "Blocks" })).toContainText("site:site-1 Explain refunds");
});

test("a limited link sees another workspace's task as unknown", async ({ machine, request }) => {
  machine.writeBeads("pay", [{ id: "pay-1", title: "A secret deal" }]);
  project(machine, [{ id: "card-1", title: "Refund button", dependencies: ["pay:pay-1"] }]);
  const forge = await machine.start();
  const link = machine.forge("", "share", "guest", "--workspace", "shop");
  const token = new URL(link).searchParams.get("token") ?? "";
  const read = async (key: string) => {
    const headers = { authorization: `Bearer ${key}` };
    return (await request.get(`${forge.origin}/api/v1/tasks/card-1`, { headers })).json();
  };
  expect(JSON.stringify(await read(forge.token))).toContain("A secret deal");
  await expect
    .poll(async () => (await read(token)).dependencies)
    .toEqual([{ id: "pay:pay-1", found: null, is_unloaded: true }]);
  expect(JSON.stringify(await read(token))).not.toContain("secret");
});
