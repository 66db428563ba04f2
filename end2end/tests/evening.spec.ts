import { answer, dialog, press, pressControl } from "../support/actions";
import { expect, open, row, test } from "../support/fixtures";
import { editTask, installPlanner, planGoal, storePlan } from "../support/planning";
import { DONE, listing, project, run } from "../support/runs";

test("a goal becomes five tasks, and three workers land them under a budget, through a kill of the server", async ({
  page,
  machine,
}) => {
  test.slow();
  project(machine, [{ id: "old", title: "Open the shop", status: "done" }]);
  installPlanner(machine, {
    epic: { title: "Gift cards", description: "Sell and take them.", acceptance_criteria: ["One can be spent"] },
    tasks: ["Table", "Sale", "Manual", "Payment", "Receipt"].map((key, index) => ({
      key,
      title: key,
      description: `Do the ${key} part.`,
      depends_on: index < 3 ? [] : ["Table", "Sale"],
    })),
  });
  // A stand-in that costs $1, and keeps its prompt as its work.
  machine.standIn(
    "agent",
    `cat > $FORGE_TASK.txt; echo '{"model":"claude-sonnet-5-6","usage":{"output_tokens":100000}}'
    until [ -e "$HOME/go" ]; do sleep 0.1; done; ${DONE}`,
  );
  let forge = await machine.start();
  await open(page, forge);
  await planGoal(page);
  await editTask(page, "Manual", { Description: "Explain it in French" });
  const epic = await storePlan(page);

  await page.getByRole("link", { name: "Runs", exact: true }).click();
  await pressControl(page.getByRole("switch", { name: "shop" }));
  await dialog(page).getByLabel("Merge what passes").check();
  await answer(page, { Command: "agent", Workers: "3", "Budget in dollars": "8" }, "Review");
  await press(dialog(page), "Execute");
  for (const title of ["Table", "Sale", "Manual"]) await expect(row(page, title)).toContainText("working");

  await page.goto("about:blank");
  await forge.stop("SIGKILL");
  machine.write("home/go", "");
  await expect.poll(() => listing(machine, "runs", "show", "ready").report.landed.length).toBeGreaterThan(0);
  forge = await machine.start();
  await open(page, forge, "/runs");
  await row(page, "The ready tasks").getByRole("link").click();
  await expect(run(page).getByRole("region", { name: "Landed" }).getByRole("link")).toHaveCount(5, { timeout: 60_000 });
  await expect(run(page)).toContainText("$5.00 of $8.00");
  await expect.poll(() => listing(machine, "task", "show", epic).state).toBe("done");
  expect(
    machine.git("shop", "grep", "-l", "Explain it in French", "main", "--", "*.txt").trim().split("\n"),
  ).toHaveLength(1);
  expect(listing(machine, "costs", "--by", "epic").rows).toMatchObject([{ key: epic, cost_usd: 6 }]);
});
