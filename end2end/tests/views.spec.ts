import { answer, press } from "../support/actions";
import { expect, open, test, watchForReload } from "../support/fixtures";

const VIEW = `title: Release
widgets:
  - {title: Urgent, source: tasks, query: "state=ready&priority=0", columns: [id, title, score]}
  - {title: Builds, command: "echo >> $HOME/ran; cat $HOME/builds.json", every: 1s}
`;

test("a file shows at once and stays live, and its command runs only while someone looks", async ({
  page,
  machine,
}) => {
  machine.writeBeads("shop", [{ id: "s-1", priority: 0 }, { id: "s-2" }]);
  machine.write("home/builds.json", '[{"name": "<i>web</i>", "conclusion": "failure", "url": "javascript:alert(1)"}]');
  await open(page, await machine.start());
  const isTheSamePage = await watchForReload(page);
  machine.write("home/.forge/views/release.yaml", VIEW);
  await expect(page.getByRole("link", { name: "Release" })).toBeVisible();
  await page.keyboard.press("Control+k");
  await page.getByRole("combobox", { name: "Go to" }).fill("relea");
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(/\/views\/release$/);

  const [urgent, builds] = [0, 1].map((index) => page.locator(".widget").nth(index));
  await expect(builds.locator("th")).toHaveText(["Name", "Conclusion", "Url"]);
  await expect(builds).toContainText("<i>web</i>");
  await expect(builds.locator("a[href]")).toHaveCount(0);
  machine.write("home/builds.json", '{"name": "web", "conclusion": "success"}');
  await expect(builds).toContainText("success");
  machine.writeBeads("shop", [
    { id: "s-1", priority: 0 },
    { id: "s-2", priority: 0 },
  ]);
  await expect(urgent.locator("tbody tr")).toHaveCount(2);

  machine.write("home/.forge/views/release.yaml", VIEW.replace("score]}", "score}"));
  await expect(urgent.getByRole("alert")).toContainText("release.yaml:3:");
  await expect(builds).toContainText("success");
  machine.write("home/.forge/views/release.yaml", VIEW);
  await urgent.getByRole("link", { name: "Task s-2" }).click();
  await expect(page.getByRole("complementary", { name: "Task" })).toContainText("s-2");
  await isTheSamePage();
  await page.waitForTimeout(2_000);
  const runs = machine.read("home/ran");
  await page.waitForTimeout(3_000);
  expect(machine.read("home/ran")).toBe(runs);
  expect(machine.forge("shop", "views", "release")).toMatch(
    /Urgent\n.*Title.*\ns-1 .*\ns-2 [\s\S]*Builds\n.*\nweb +success/,
  );
});

test("each list is saved with its filters", async ({ page, machine }) => {
  machine.writeBeads("shop", [{ id: "s-1" }]);
  machine.logCall("m1", 3);
  const forge = await machine.start();
  const lists = {
    tasks: ["state=ready&offset=50", "state=ready"],
    workers: ["state=idle", "state=idle"],
    logs: ["level=warning", "level=warning"],
    conversations: ["agent=codex", "agent=codex"],
    report: ["workspace=shop", "workspace=shop"],
    costs: ["range=today", "by=model&range=today"],
  };
  for (const [list, [filters, saved]] of Object.entries(lists)) {
    await open(page, forge, `/${list}?${filters}`);
    await press(page, "Save as view");
    await answer(page, { Title: `My ${list}` }, "Save");
    await page.getByRole("link", { name: `My ${list}` }).click();
    await expect(page.locator(".widget h2")).toHaveText(`My ${list}`);
    await expect(page.locator(".widget .mistake")).toHaveCount(0);
    expect(machine.read(`home/.forge/views/my-${list}.yaml`)).toContain(`query: "${saved}"`);
  }
  await expect(page.locator(".bars tr")).toHaveText([/claude-sonnet-5-6\s*\$3.00/]);
});

test("an epic is not listed as work to pick up", async ({ page, machine }) => {
  machine.writeBeads("shop", [
    { id: "e", issue_type: "epic", priority: 0 },
    { id: "e.1", parent: "e" },
  ]);
  await open(page, await machine.start());
  await expect(page.locator("#ready tbody .key")).toHaveText(["e.1"]);
});
