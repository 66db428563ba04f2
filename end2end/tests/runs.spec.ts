import fs from "node:fs";
import { answer, detail, dialog, press, toast } from "../support/actions";
import { installClaude } from "../support/claude";
import { expect, open, peer, row, test } from "../support/fixtures";
import { binary } from "../support/machine";
import { approve, DONE, listing, planRun, project, review, run } from "../support/runs";

test("a diamond runs on two workers through a failed check and a decision, and is merged", async ({
  page,
  machine,
  context,
}) => {
  test.slow();
  project(machine, [
    { id: "e", title: "Checkout", type: "epic", acceptance_criteria: ["It sells"] },
    { id: "a", title: "Cart", parent: "e" },
    { id: "b", title: "Payment", parent: "e" },
    { id: "c", title: "Receipt", parent: "e", dependencies: ["a", "b"] },
  ]);
  // A stand-in agent that prints as Claude Code does. Each task's calls have a cost of their own.
  machine.standIn(
    "agent",
    `prompt=$(cat); id=$FORGE_TASK$FORGE_ATTEMPT
    case $FORGE_TASK in a) tokens=100000;; b) tokens=1000000;; c) tokens=10000000;; esac
    use='{"type":"tool_use","id":"t1","name":"Bash","input":{"command":"make '$FORGE_TASK'"}}'
    echo '{"type":"assistant","message":{"id":"'$id'","model":"claude-sonnet-5-6","usage":{"output_tokens":'$tokens'},"content":['$use']}}'
    until [ -e "$HOME/go" ]; do sleep 0.1; done
    echo '{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t1","content":"made '$id'"}]}}'
    case $id:$prompt in
      a1:*) echo broken > a.txt;;
      a2:*"is broken"*) echo mended > a.txt;;
      b1:*) exec "${binary()}" ask b "Which provider?" --decision --option Stripe --option Adyen --recommend Adyen;;
      b2:*"Answer: Stripe"*) echo Stripe > b.txt;;
      c1:*) cat a.txt b.txt > c.txt;;
      *) exit 1;;
    esac
    ${DONE}`,
  );
  const forge = await machine.start();
  await open(page, forge, "/tasks?in=shop&task=e");
  const Check = `case $(cat *.txt) in *broken*) echo It is broken; exit 1;; esac`;
  await planRun(page, { Command: "agent", Check, "Budget in dollars": "500" });
  await expect(dialog(page)).toContainText(/2 at a time.*Command: agent.*Up to 5 attempts.*Budget: \$500\.00/s);
  await press(dialog(page), "Execute");
  await page.getByRole("link", { name: "Runs", exact: true }).click();
  await expect(row(page, "Cart")).toContainText(/working.*Bash make a.*\$1\.00/s);
  await expect(row(page, "Payment")).toContainText(/working.*Bash make b.*\$10\.00/s);
  await expect(row(page, "Receipt")).toHaveCount(0);
  machine.write("home/go", "");

  const phone = await context.newPage();
  await phone.setViewportSize({ width: 360, height: 740 });
  await open(phone, forge);
  await press(row(phone.locator("#inbox"), "Which provider?"), "Stripe");
  await expect(toast(phone)).toContainText(/Answered b-d1[a-z]{4} with "Stripe"/);
  expect(await phone.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
  await phone.close();

  await approve(page, "a", "+mended");
  await run(page)
    .getByRole("link", { name: /The check ended with status 1/ })
    .click();
  const replay = run(page).getByRole("region", { name: "Replay" });
  for (const shown of ["# The task", "made a1", "COMPLETE", /\$1\.00.*It is broken/s]) {
    await replay.getByRole("link", { name: "Next" }).click();
    await expect(replay.locator("pre")).toContainText(shown);
  }
  await approve(page, "b", "+Stripe");
  await approve(page, "c", "+mended");
  await expect(row(page.locator("#ended"), "Checkout")).toContainText(/merged.*\$122\.00/s);

  expect(machine.read("code/shop/c.txt")).toBe("mended\nStripe\n");
  expect(listing(machine, "tasks").total).toBe(0);
  const rows: { key: string; cost_usd: number }[] = listing(machine, "costs", "--by", "bead").rows;
  expect(rows.map(({ key, cost_usd }) => `${key}=${cost_usd}`)).toEqual(["c=100", "b=20", "a=2"]);
  const calls: { bead: string; text: string }[] = listing(machine, "logs", "--kind", "tool").entries;
  expect(calls.map(({ bead, text }) => `${bead}: ${text}`).sort()).toEqual(
    [..."aabbc"].map((id) => `${id}: make ${id}`),
  );
});

test("the real Claude Code asks, edits and is merged, on the real bd", async ({ page, machine }) => {
  test.slow();
  const bd = machine.initBd(peer("FORGE_TEST_BD"), "shop");
  bd("create", "--id=shop-a", "--title=Add the notes");
  machine.git("shop", "add", ".");
  machine.git("shop", "commit", "--allow-empty", "-qm", "Start");
  installClaude(machine, peer("FORGE_TEST_CLAUDE"));
  const script = [`${binary()} ask shop-a "Which name?" --decision --option notes.txt --wait`, "touch notes.txt"];
  machine.write("home/script.json", JSON.stringify(script));
  await open(page, await machine.start(), "/tasks?in=shop&task=shop-a");
  await planRun(page, { Model: "claude-sonnet-5-6", Check: "ls notes.txt" });
  await press(dialog(page), "Execute");
  await expect(detail(page)).toContainText("Which name?", { timeout: 60_000 });
  await press(detail(page), "notes.txt");
  await approve(page, "shop-a", "new file");

  expect(fs.existsSync(machine.path("code/shop/notes.txt"))).toBe(true);
  expect(JSON.parse(bd("show", "shop-a", "--json"))[0].status).toBe("closed");
  const { attempts, replay } = listing(machine, "runs", "show", "shop-a");
  expect([attempts.length, replay.steps[0].output]).toEqual([
    1,
    expect.stringMatching(/^shop-a-d1[a-z]{4}\nnotes.txt$/),
  ]);
  expect(listing(machine, "costs", "--by", "bead").rows).toMatchObject([{ key: "shop-a", calls: 3, cost_usd: 0.75 }]);
});

test("two clicks start one run, and it survives kill -9 of the server and of its loop", async ({
  page,
  machine,
  context,
  expectedErrors,
}) => {
  expectedErrors.push(/ERR_|EventSource/);
  project(machine, [{ id: "a", title: "Cart" }]);
  const Command = `echo $$ >> $HOME/agents; echo begun; until [ -e $HOME/go ]; do sleep 0.1; done; touch a.txt; ${DONE}`;
  const first = await machine.start();
  const tabs = [page, await context.newPage()];
  for (const tab of tabs) {
    await open(tab, first, "/tasks?in=shop&task=a");
    await planRun(tab, { Command });
  }
  await Promise.all(tabs.map((tab) => press(dialog(tab), "Execute")));
  const said = async () => (await Promise.all(tabs.map((tab) => tab.locator("body").innerText()))).join();
  await expect.poll(said).toMatch(/Started the run.*already has a run|already has a run.*Started the run/s);
  await tabs[1].close();
  await open(page, first, "/runs");
  await expect(row(page, "Cart")).toContainText("begun");

  await first.stop("SIGKILL");
  const loop = listing(machine, "runs").runs[0].pid;
  process.kill(loop, "SIGKILL");
  await open(page, await machine.start(), "/workers");
  await expect(row(page, "run-a").locator(".state")).toHaveText("working");
  machine.write("home/go", "");
  await approve(page, "a", "new file");
  const { runs } = listing(machine, "runs");
  expect([runs.length, runs[0].attempts.length, runs[0].pid === loop]).toEqual([1, 1, false]);
  expect(machine.read("home/agents").trim().split("\n")).toHaveLength(1);
});

test("work that is sent back gets the note in its next attempt", async ({ page, machine }) => {
  project(machine, [{ id: "a", title: "Cart" }]);
  await open(page, await machine.start(), "/tasks?in=shop&task=a");
  const Command = `case $(cat) in *"Round once"*) echo rounded;; *) echo rough;; esac > a.txt; ${DONE}`;
  await planRun(page, { Command });
  await press(dialog(page), "Execute");
  await review(page, "a", "+rough");
  await press(run(page), "Needs work");
  await answer(page, { "Note for the next attempt": "Round once" }, "Send back");
  await expect(run(page).locator(".diff")).toContainText("+rounded");
  await approve(page, "a", "+rounded");
  expect(machine.read("code/shop/a.txt")).toBe("rounded\n");
});
