import { expect, open, row, sample, taskIds, test } from "../support/fixtures";
import type { Machine } from "../support/machine";

const daysAgo = (days: number) => new Date(Date.now() - days * 86_400_000 - 60_000);

function twoProjects(machine: Machine) {
  machine.writeBeads("shop", [
    { id: "x-1", title: "Round the totals", priority: 0, labels: ["critical"], created_at: daysAgo(5) },
    ...["x-2", "x-3", "x-4"].map((id) => ({ id, after: ["x-1"], priority: 3 })),
    { id: "x-5", status: "in_progress", assignee: "alpha", priority: "P1" },
    { id: "x-6", status: "closed" },
    { id: "x-7", status: "needs_qa", priority: 4, created_at: daysAgo(30) },
    { id: "x-8", status: "tombstone" },
  ]);
  machine.writeBeads("api", [{ id: "x-1", title: "100% of <b>A&B</b> + more" }]);
}

test("tabs, filters, search and sorting each have a URL, and Back works", async ({ page, machine }) => {
  twoProjects(machine);
  await open(page, await machine.start(), "/tasks");
  const tabs = ["Open 7", "Ready 2", "In progress 1", "Blocked 3", "Done 1", "Other 1", "All 8"];
  await expect(page.locator(".tabs .tab")).toHaveText(tabs);
  await expect(row(page, "x-7").locator(".state")).toHaveText("needs_qa");

  await page.getByLabel("Sort").selectOption("age");
  await expect(taskIds(page).first()).toHaveText("x-7");
  await page.getByRole("link", { name: "Ready 2" }).click();
  await expect(taskIds(page)).toHaveText(["x-1", "x-1"]);
  for (const [control, value, workspace] of [
    ["Workspace", "api", "api"],
    ["Label", "critical", "shop"],
    ["Priority", "P0", "shop"],
  ]) {
    await page.getByLabel(control, { exact: true }).selectOption(value);
    await expect(page.locator("tbody .workspace")).toHaveText([workspace]);
    await page.goBack();
    await expect(page.getByLabel(control, { exact: true })).toHaveValue("");
    await expect(taskIds(page)).toHaveCount(2);
  }

  const search = page.getByRole("searchbox");
  await search.pressSequentially("100% <b>a&b +");
  await expect(page.locator(".row-link")).toHaveText(["100% of <b>A&B</b> + more"]);
  await page.reload();
  await expect(search).toHaveValue("100% <b>a&b +");
  await expect(taskIds(page)).toHaveCount(1);
});

test("a task opens beside the list with the four parts of its score", async ({ page, machine }) => {
  twoProjects(machine);
  await open(page, await machine.start(), "/tasks?state=blocked");
  const detail = page.getByRole("complementary", { name: "Task" });
  await row(page, "x-2").click();
  await detail.getByRole("link", { name: "Round the totals" }).first().click();
  await expect(detail.getByRole("heading", { name: "Score" })).toHaveText("Score 95");
  await expect(detail.locator(".score-parts .number")).toHaveText(["40 / 40", "30 / 30", "15 / 20", "10 / 10"]);
  await expect(taskIds(page)).toHaveText(["x-2", "x-3", "x-4"]);
  await detail.getByRole("link", { name: "Close", exact: true }).click();
  await expect(detail).toBeHidden();
});

test("the detail follows a block to its root, and the board and tree arrange the same tasks", async ({
  page,
  machine,
}) => {
  machine.writeBeads("shop", [
    { id: "root", status: "in_progress", assignee: "alpha" },
    { id: "epic", issue_type: "epic", design: "# Shape", acceptance_criteria: "- Fast", notes: "~~Old~~" },
    { id: "task", parent: "epic", after: ["root"] },
    { id: "sub-1", parent: "task" },
    { id: "sub-2", parent: "task", status: "closed" },
  ]);
  await open(page, await machine.start(), "/tasks?view=tree&in=shop&task=sub-1");
  await expect(page.locator(".why li")).toHaveText(/root Task root\s*In progress · with alpha\s*through task/);
  await expect(taskIds(page)).toHaveText(["epic", "task", "sub-1", "root"]);
  await expect(page.locator(".tasks .progress")).toHaveText(["1/3", "1/2"]);
  await page.getByRole("link", { name: "Children of task" }).click();
  await expect(taskIds(page)).toHaveText(["epic", "task", "root"]);

  await page.getByRole("link", { name: "Board" }).click();
  await expect(page.locator(".column h2")).toHaveText(["Blocked 2", "Ready 1", "In progress 1", "Done 1"]);
  await page.getByRole("region", { name: "Ready" }).getByRole("link", { name: "Task epic" }).click();
  await expect(page.locator(".prose :is(h4, li, del)")).toHaveText(["Shape", "Fast", "Old"]);
});

test("live changes keep focus and half-typed text, and wait for the pointer", async ({ page, machine }) => {
  const beads = (first: object) => [{ id: "a", ...first }, { id: "b" }];
  machine.writeBeads("shop", beads({ priority: 1 }));
  await open(page, await machine.start(), "/tasks");
  await page.getByRole("searchbox").pressSequentially("tas");

  const box = await row(page, "Task a").boundingBox();
  if (!box) throw new Error("the row is not shown");
  await page.mouse.move(box.x + 300, box.y + 10);
  machine.writeBeads("shop", beads({ priority: 4 }));
  await expect(async () => {
    await page.mouse.move(box.x + 300 + Math.random() * 20, box.y + 10);
    expect(await row(page, "Task a").textContent()).toContain("P4");
  }).toPass({ intervals: [50] });
  expect(await taskIds(page).allTextContents()).toEqual(["a", "b"]);

  await page.mouse.move(0, 0);
  await expect(taskIds(page)).toHaveText(["b", "a"]);
  await page.keyboard.type("k");
  await expect(page.getByRole("searchbox")).toHaveValue("task");
});

test("a hostile title stays text, in the HTML and after it", async ({ page, machine }) => {
  const title = `</script><img src=x onerror="document.title='owned'"> <!-- \\u003c \u2028 $(id)`;
  machine.writeBeads("shop", [{ id: "a&b=<c>", title, labels: [title], assignee: title, description: title }]);
  await open(page, await machine.start(), "/tasks");
  await page.locator(".row-link").click();
  await page.reload();
  await expect(page.locator(".connection")).toHaveText("Live");
  expect(await page.locator(".detail h2").textContent()).toBe(title);
  await expect(page.locator("img")).toHaveCount(0);
  await expect(page).toHaveTitle("Tasks · FORGE");
});

test("the hoop sample pages through its ready tasks", async ({ page, machine }) => {
  await open(page, await machine.start([sample("beads/hoop")]), "/tasks?state=ready&offset=100");
  await expect(page.locator(".pager")).toContainText("101–150 of 152");
  await page.getByRole("link", { name: "Next" }).click();
  await expect(taskIds(page)).toHaveCount(2);
});

test("a Dolt project without bd never reads as empty", async ({ page, machine }) => {
  machine.write("code/shop/.beads/metadata.json", `{"database":"dolt"}`);
  await open(page, await machine.start(), "/tasks");
  await expect(page.locator(".notice.warning")).toContainText("bd is not installed");
  await expect(page.locator(".tabs .tab").first()).toHaveText("Open –");

  machine.writeBeads("shop", [{ id: "a" }]);
  await expect(page.locator(".stale-note")).toContainText("Tasks in shop may be stale");
  await expect(taskIds(page)).toHaveText(["a"]);
});

test.describe("with no scripts", () => {
  test.use({ javaScriptEnabled: false });

  test("the rendered pages can be read and navigated", async ({ page, machine }) => {
    twoProjects(machine);
    await page.goto((await machine.start()).link);
    await page.getByRole("link", { name: "3 blocked" }).click();
    await expect(taskIds(page)).toHaveText(["x-2", "x-3", "x-4"]);
  });
});
