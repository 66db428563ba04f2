import { answer, dialog, press, pressControl, toast } from "../support/actions";
import { expect, open, row, test } from "../support/fixtures";
import { receiver } from "../support/receiver";
import { DONE, project, run } from "../support/runs";

test("the switch works the queue, and its report is one page and one alert", async ({ page, machine }) => {
  test.slow();
  const key = `ghp_${"x7Kq9ZpL2mVw8RtY4nBc6HdJ3sFg5AeU1iOo"}`;
  project(machine, [
    { id: "good", title: `Rotate ${key}` },
    { id: "bad", title: "Payment", max_attempts: 1 },
    { id: "after", title: "Receipt", dependencies: ["bad"] },
  ]);
  const { heard, base } = await receiver();
  const alerts = { webhook: `${base}/secret`, kinds: [], delay_seconds: 0 };
  machine.write("home/.forge/config.yaml", JSON.stringify({ alerts }));
  const spend = `echo '{"model":"claude-sonnet-5-6","usage":{"output_tokens":100000}}'`;
  machine.standIn("agent", `${spend}; [ $FORGE_TASK != bad ] || exit 3; echo done > $FORGE_TASK.txt; ${DONE}`);
  let forge = await machine.start();
  await open(page, forge, "/runs");

  const queue = page.getByRole("switch", { name: "shop" });
  await expect(page.locator(".ready-switch")).toContainText("2 ready");
  await pressControl(queue);
  await dialog(page).getByLabel("Merge what passes").check();
  await answer(page, { Command: "agent" }, "Review");
  await expect(dialog(page)).toContainText(/Keep 2 workers.*until you switch it off.*Budget: \$20\.00 in all/s);
  await expect(queue).not.toBeChecked();
  await press(dialog(page), "Execute");
  await expect(queue).toBeChecked();

  await expect.poll(() => heard["/secret"].length, { timeout: 60_000 }).toBe(1);
  const alert = JSON.parse(heard["/secret"][0].body);
  expect(alert.text).toContain("1 failed, 1 landed and 1 not started, for $2.00");
  expect(alert.run_report).toMatchObject({ failed: [{ task: "bad" }], landed: [{ task: "good" }] });
  expect(heard["/secret"][0].body).not.toContain(key);

  await page.goto("about:blank");
  await forge.stop();
  forge = await machine.start();
  await open(page, forge, alert.link.replace(/^http:\/\/[^/]+/, ""));
  const part = (name: string) => run(page).getByRole("region", { name });
  await expect(part("Failed")).toContainText(/Payment.*\$1\.00.*The agent ended with status 3/s);
  await expect(part("Landed")).toContainText(/Rotate.*\$1\.00.*Merged into main/s);
  await expect(part("Not started")).toContainText(/Receipt.*It waits for bad/s);

  await pressControl(queue);
  await expect(toast(page)).toContainText("Switched off");
  await expect(queue).not.toBeChecked();
  await expect(row(page.locator("#ended"), "The ready tasks of shop")).toContainText("finished");
  expect(heard["/secret"]).toHaveLength(1);
});

test("the report reaches the newest topic that the owner has made for their phone", async ({ page, machine }) => {
  project(machine, [{ id: "good", title: "Round the totals" }]);
  const { heard, base } = await receiver();
  machine.write("home/.forge/config.yaml", JSON.stringify({ alerts: { ntfy_server: base, delay_seconds: 0 } }));
  await open(page, await machine.start(), "/alerts");
  await press(page, "Make a topic");
  await expect(page.getByText("Your own topic")).toHaveCount(1);
  await page.reload();
  await press(page, "Make a topic");
  await expect(page.getByText("Your own topic")).toHaveText(["Your own topic", /also gets reports/]);
  const topic = new URL(await page.getByLabel("Link", { exact: true }).inputValue()).pathname;
  machine.forge("shop", "run", "--ready", "--approve", "--yes", "--command", `echo done > good.txt; ${DONE}`);
  const reports = () => (heard[topic] ?? []).filter(({ headers }) => headers.title === "FORGE report");
  await expect.poll(reports, { timeout: 60_000 }).toMatchObject([{ body: expect.stringContaining("1 landed") }]);
});
