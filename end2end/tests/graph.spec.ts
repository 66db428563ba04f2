import type { Locator, Page } from "@playwright/test";
import { detail, press } from "../support/actions";
import { expect, open, sample, test, watchForReload } from "../support/fixtures";
import type { Bead } from "../support/machine";
import { layered } from "../support/projects";

const node = (page: Page, id: string) => page.locator(`.node[data-id="${id}"]`);
const shape = (page: Page, id: string) => node(page, id).locator(".box");
const ids = (nodes: Locator) => nodes.evaluateAll((all) => all.map((one) => one.getAttribute("data-id")).sort());

async function box(locator: Locator) {
  const found = await locator.boundingBox();
  if (!found) throw new Error("it is not shown");
  return { ...found, middle: [found.x + found.width / 2, found.y + found.height / 2] as const };
}

const PLAN: Bead[] = [
  { id: "done", status: "closed" },
  { id: "a", status: "in_progress", assignee: "alpha", after: ["done"] },
  { id: "epic", issue_type: "epic", title: "Checkout" },
  { id: "b", after: ["a"], parent: "epic" },
  { id: "c", after: ["b"], parent: "epic", title: "Round the totals" },
  { id: "side", after: ["a"] },
];

test("it shows state, workers and the critical path, and follows changes without losing the view", async ({
  page,
  machine,
}) => {
  machine.writeBeads("shop", PLAN);
  await open(page, await machine.start(), "/graph");
  const expectNoReload = await watchForReload(page);
  expect(await ids(page.locator(".node"))).toEqual(["a", "b", "c", "epic", "side"]);
  expect(await ids(page.locator(".node.critical"))).toEqual(["a", "b", "c"]);
  await expect(shape(page, "side")).toHaveCSS("stroke", "rgb(191, 42, 47)");
  await expect(page.locator('.arrow[data-look="critical"]').first()).toHaveCSS("stroke", "rgb(240, 124, 0)");
  await expect(node(page, "a").locator(".worker")).toHaveText("alpha");

  const start = await box(shape(page, "c"));
  await page.mouse.move(...start.middle);
  await page.mouse.down();
  await page.mouse.move(start.middle[0] - 90, start.middle[1] + 40, { steps: 4 });
  await page.mouse.up();
  await page.mouse.wheel(0, -120);
  await expect.poll(async () => (await box(shape(page, "c"))).width).toBeGreaterThan(start.width * 1.2);
  const moved = await box(shape(page, "c"));
  expect(moved.middle[0]).toBeCloseTo(start.middle[0] - 90, -1);
  await expect(detail(page)).toBeHidden();

  machine.writeBeads("shop", [...PLAN.filter(({ id }) => id !== "a"), { id: "a", status: "closed" }]);
  await expect(node(page, "b")).toHaveAttribute("data-kind", "ready");
  await expect.poll(async () => Math.abs((await box(shape(page, "c"))).x - moved.x)).toBeLessThan(1);

  await press(page, "Fit");
  await shape(page, "c").click();
  await expect(detail(page).locator("h2")).toHaveText("Round the totals");
  await expectNoReload();
});

test("scope, folding and finished work each have a URL", async ({ page, machine }) => {
  machine.writeBeads("shop", PLAN);
  await open(page, await machine.start(), "/graph");
  const expectNodes = (...expected: string[]) => expect.poll(() => ids(page.locator(".node"))).toEqual(expected);
  await page.getByRole("link", { name: "Fold epic" }).click();
  await expectNodes("a", "epic", "side");
  await expect(node(page, "epic")).toHaveClass(/critical/);
  await page.getByLabel("Finished work").check();
  await expectNodes("a", "done", "epic", "side");
  await page.goBack();
  await page.getByLabel("Epic", { exact: true }).selectOption({ label: "Checkout" });
  await expectNodes("a", "b", "c", "epic");
  await expect(node(page, "a")).toHaveClass(/outside/);

  await shape(page, "c").click();
  await detail(page).getByRole("link", { name: "Around it" }).click();
  await expectNodes("a", "b", "c");
  await page.reload();
  await expectNodes("a", "b", "c");
});

test("cycles, missing targets and other workspaces are drawn as such", async ({ page, machine }) => {
  machine.writeBeads("shop", [
    { id: "a", after: ["b"] },
    { id: "b", after: ["a", "gone", "api-1"] },
  ]);
  machine.writeBeads("api", [{ id: "api-1" }]);
  await open(page, await machine.start(), "/graph");
  await expect(page.locator(".node .standing")).toHaveText(["Ready", "In a cycle", "In a cycle", "Missing"]);
  await expect(page.locator('.arrow[data-look="cycle"]')).toHaveCount(2);
  await expect(page.locator(".arrow.across")).toHaveCount(1);
});

test("hoop opens readable, and a search finds what is folded away", async ({ page, machine }) => {
  await open(page, await machine.start([sample("beads/hoop")]), "/graph");
  await expect(page.locator(".critical-path")).toContainText("hoop-ttb.11.1 → hoop-ttb.11.3 → hoop-ttb.11.11");
  await expect(node(page, "hoop-ttb.11.11").locator(".words").first()).toBeVisible();
  await expect(node(page, "hoop-ttb.10.1")).toHaveCount(0);
  await page.getByRole("searchbox").fill("path-traversal hardening");
  await expect(node(page, "hoop-ttb.10.1")).toHaveClass(/found/);
  await expect(shape(page, "hoop-ttb.10.1")).toBeInViewport({ ratio: 1 });
});

test("200 tasks in 12 layers fit, and 5,000 stop at the limit", async ({ page, machine }) => {
  machine.writeBeads("plan", layered(200, 12));
  await open(page, await machine.start(), "/graph");
  await expect(page.locator(".node")).toHaveCount(200);
  await expect(page.locator('.arrow[data-look="critical"]')).toHaveCount(11);
  for (const step of await page.locator(".node.critical .box").all()) await expect(step).toBeInViewport({ ratio: 1 });

  machine.writeBeads("plan", layered(5000, 40));
  await expect(page.locator(".graph-notes")).toContainText(/4,\d{3} of 5,000 tasks are left out/);
  await expect(page.locator(".node.critical")).toHaveCount(40);
});

test.describe("on a phone", () => {
  test.use({ viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true });

  test("two fingers zoom the graph and not the page, and a tap opens a task", async ({ page, machine }) => {
    machine.writeBeads("shop", PLAN);
    await open(page, await machine.start(), "/graph");
    await page.getByRole("button", { name: "Fit" }).tap();
    const before = await box(shape(page, "b"));
    const [x, y] = before.middle;
    const screen = await page.context().newCDPSession(page);
    const fingers = (apart: number) => [-1, 1].map((side, id) => ({ id, x: x + side * apart, y }));
    await screen.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: fingers(40) });
    for (const apart of [60, 80])
      await screen.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints: fingers(apart) });
    // Fingers that lift at speed make a fling, and the browser spends the next tap on stopping it.
    await page.waitForTimeout(200);
    await screen.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
    await expect.poll(async () => (await box(shape(page, "b"))).width / before.width).toBeCloseTo(2, 0.7);
    expect(await page.evaluate(() => window.visualViewport?.scale)).toBe(1);

    await shape(page, "b").tap();
    await expect(detail(page).locator("h2")).toHaveText("Task b");
  });
});
