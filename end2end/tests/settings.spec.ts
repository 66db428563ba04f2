import { dialog, press, toast } from "../support/actions";
import { expect, open, test } from "../support/fixtures";

const CONFIG = `# My own words
cost_tracking:
  daily_budget_usd: 100   # and these
alerts: {slack: "https://hooks.slack.com/services/s3cret", kinds: []}
`;

test("a value says where it is from, a mistake shows at its field, and no secret comes back", async ({
  page,
  machine,
}) => {
  machine.write("home/.forge/config.yaml", CONFIG);
  const answers: Promise<string>[] = [];
  page.on("response", (response) => {
    if (/_page|settings|audit/.test(response.url())) answers.push(response.text().catch(() => ""));
  });
  await open(page, await machine.start(), "/settings?section=budgets");
  const setting = (label: string) => page.locator(".setting", { has: page.getByLabel(label) });
  const limit = () => JSON.parse(machine.forge("shop", "budgets", "--json")).budgets[0].limit_usd;
  await expect(setting("Daily budget")).toContainText("From config.yaml");

  await page.getByLabel("Daily budget").fill("50");
  await page.getByLabel("Monthly budget").fill("lots");
  await press(page, "Save");
  await expect(setting("Monthly budget").getByRole("alert")).toContainText('"lots" is not an amount of dollars');
  await expect(page.getByLabel("Monthly budget")).toBeFocused();
  expect(limit()).toBe(100);
  // A change elsewhere takes away nothing that was typed.
  machine.write("home/.forge/config.yaml", CONFIG.replace("cost_tracking:", "cost_tracking:\n  runaway_usd: 9"));
  await expect(page.getByLabel("Runaway spend")).toHaveValue("9");
  await page.getByLabel("Monthly budget").fill("");
  const before = machine.read("home/.forge/config.yaml");
  await press(page, "Save");
  await expect(setting("Daily budget")).toContainText("in place of 100 in config.yaml");
  expect(limit()).toBe(50);
  await press(page, "Use config.yaml's");
  await expect(page.getByLabel("Daily budget")).toHaveValue("100");

  await page.getByRole("navigation", { name: "Sections" }).getByRole("link", { name: "alerts" }).click();
  await expect(page.getByLabel("Slack")).toHaveAttribute("placeholder", /not shown/);
  await page.getByLabel("Discord").fill("https://discord.com/api/webhooks/1/s3cret");
  await press(page, "Save");
  await expect(page.getByLabel("Discord")).toHaveValue("");
  await expect(page.locator(".findings")).toContainText("Sent to discord at discord.com");
  await page.getByRole("link", { name: "Audit" }).click();
  await expect(page.locator(".audit")).toContainText("Save “Discord”");
  expect((await Promise.all(answers)).join()).not.toContain("s3cret");
  expect(machine.read("home/.forge/config.yaml")).toBe(before);
});

test("a workspace is added beside the folder on the command line, changed and removed", async ({ page, machine }) => {
  machine.writeBeads("shop", [{ id: "s-1" }]);
  machine.writeBeads("other", [{ id: "o-1" }]);
  await open(page, await machine.start([machine.path("code/shop")]), "/settings");
  await page.getByLabel("Folder").fill("~/nowhere");
  await press(page, "Add");
  await expect(page.getByRole("alert")).toContainText("That folder cannot be read");
  await page.getByLabel("Folder").fill(machine.path("code/other"));
  await press(page, "Add");
  await expect(page.locator(".findings")).toContainText(/other.*shop|shop.*other/);
  expect(machine.forge("shop", "tasks", machine.path("code/shop"))).not.toContain("o-1");

  await press(page, "Edit");
  await page.getByLabel("Check command").fill("make test");
  await press(page, "Save");
  await expect(page.locator(".entries").first()).toContainText("check: make test");
  await press(page, "Remove…");
  await press(dialog(page), "Execute");
  await expect(toast(page)).toContainText("Removed the workspace");
  await expect(page.locator(".findings")).not.toContainText("other");
});
