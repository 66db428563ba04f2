import type { Page } from "@playwright/test";
import { answer, create, detail, dialog, press, toast } from "../support/actions";
import { expect, open, peer, row, taskIds, test, watchForReload } from "../support/fixtures";
import type { Machine } from "../support/machine";

const MARKUP = `<img src=x onerror="document.title='owned'">`;

/** A task as its store itself has it. */
interface Stored {
  title: string;
  status: string;
  holder?: string;
  description?: string;
  labels?: string[];
  defer_until?: string;
  close_reason?: string;
  comments?: { text: string }[];
  waitsOn: string[];
}

interface Store {
  name: string;
  words: { open: string; assigned: string; closed: string };
  /** What the page says before it assigns a task to alpha. */
  assigning(id: string): string;
  cycleRefusal: RegExp;
  start(machine: Machine): (id: string) => Stored;
}

const BD: Store = {
  name: "the real bd",
  words: { open: "open", assigned: "in_progress", closed: "closed" },
  assigning: (id) => `This will run: bd update ${id} --assignee=alpha --status=in_progress --if-assignee=`,
  cycleRefusal: /bd refused to change .*would create a cycle/,
  start(machine) {
    const bd = machine.initBd(peer("FORGE_TEST_BD"), "shop");
    return (id) => {
      const [issue] = JSON.parse(bd("show", id, "--json", "--include-comments"));
      return {
        ...issue,
        holder: issue.assignee,
        waitsOn: (issue.dependencies ?? []).map((on: { id: string }) => on.id),
      };
    };
  },
};

const CARDS: Store = {
  name: "cards",
  words: { open: "ready", assigned: "assigned", closed: "done" },
  assigning: (id) => `This will: Assign ${id} to alpha, in .ringmaster/`,
  cycleRefusal: /would make a cycle: \S+ → \S+ → \S+/,
  start(machine) {
    machine.forge("shop", "init", "--cards");
    return (id) => {
      const lines = machine.read("code/shop/.ringmaster/tasks.jsonl").trim().split("\n");
      const card = lines.map((line) => JSON.parse(line)).find((card) => card.id === id);
      return { ...card, holder: card.worker, waitsOn: card.dependencies };
    };
  },
};

const state = (page: Page) => detail(page).locator(".facts .state").first();

async function show(page: Page, id: string) {
  await page
    .locator(".tasks tbody tr", { has: page.locator(".key", { hasText: id }) })
    .locator(".row-link")
    .click();
  await expect(detail(page).locator("> header .id")).toHaveText(id);
}

for (const store of [BD, CARDS]) {
  test.describe(`on ${store.name}`, () => {
    test("a task is created, edited, commented on and labelled, and its text stays text", async ({ page, machine }) => {
      const stored = store.start(machine);
      await open(page, await machine.start(), "/tasks");
      const expectNoReload = await watchForReload(page);
      const id = await create(page, {
        Title: "--force",
        Description: `- **bold** ${MARKUP}`,
        Priority: "P1",
        Labels: "a, b",
      });
      await show(page, id);
      await expect(detail(page).locator("h2")).toHaveText("--force");
      await expect(detail(page).locator(".prose li")).toHaveText(`bold ${MARKUP}`);
      await expect(detail(page).locator(".prose strong")).toHaveText("bold");

      for (const Title of ["$(id)", MARKUP]) {
        await press(detail(page), "Edit");
        await expect(dialog(page).getByLabel("Description")).toHaveValue(`- **bold** ${MARKUP}`);
        await answer(page, { Title }, "Save");
        // The change can show before the dialog closes, and until then nothing behind it takes text.
        await expect(dialog(page)).toBeHidden();
        await expect(detail(page).locator("h2")).toHaveText(Title);
        expect(stored(id).title).toBe(Title);
      }

      await detail(page).getByRole("textbox", { name: "Comment" }).fill("-hi `$(id)`");
      await press(detail(page), "Add label");
      await answer(page, { Labels: "--json, c" }, "Apply");
      await expect(dialog(page)).toBeHidden();
      await press(detail(page), "Add label");
      await dialog(page).getByLabel("Remove them instead").check();
      await answer(page, { Labels: "absent, c" }, "Apply");
      await press(detail(page), "Remove the label a");
      await expect(detail(page).locator(".labels .chip")).toHaveText([/--json|b/, /--json|b/]);
      await press(detail(page), "Comment");
      await expect(detail(page).locator(".comment .prose")).toHaveText("-hi $(id)");
      await expect(detail(page).getByRole("textbox", { name: "Comment" })).toHaveValue("");

      const { labels, comments } = stored(id);
      expect([labels?.sort(), comments?.map(({ text }) => text)]).toEqual([["--json", "b"], ["-hi `$(id)`"]]);
      await expect(detail(page).locator(".history li")).toContainText([
        "Commented on it",
        "Removed the label a",
        "Created it",
      ]);
      await expect(page.locator("img")).toHaveCount(0);
      await expectNoReload();
    });

    test("a task is assigned only on Execute, then released, deferred, closed and reopened", async ({
      page,
      machine,
    }) => {
      const stored = store.start(machine);
      await open(page, await machine.start(), "/tasks?state=all");
      const id = await create(page, { Title: "Round the totals", Description: "Once" });
      await show(page, id);
      for (const button of ["Cancel", "Execute"]) {
        expect(stored(id).holder).toBeUndefined();
        await press(detail(page), "Assign");
        await answer(page, { Worker: "alpha" }, "Review");
        await expect(dialog(page)).toContainText(store.assigning(id));
        await press(dialog(page), button);
        await expect(dialog(page)).toBeHidden();
      }
      await expect(state(page)).toHaveText("In progress");
      expect(stored(id)).toMatchObject({ status: store.words.assigned, holder: "alpha" });

      await press(detail(page), "Release");
      await expect(state(page)).toHaveText("Ready");
      expect(stored(id).holder).toBeUndefined();

      for (const Until of ["2031-05-01T09:00", ""]) {
        await press(detail(page), "Defer");
        await answer(page, { Until }, "Defer");
        await expect(state(page)).toHaveText("Deferred");
        expect(stored(id).defer_until).toBe(Until ? "2031-05-01T07:00:00Z" : undefined);
        await press(detail(page), "Bring back");
        await expect(state(page)).toHaveText("Ready");
      }

      await press(detail(page), "Close");
      await answer(page, { Reason: "--force" }, "Close");
      await expect(state(page)).toHaveText("Done");
      expect(stored(id)).toMatchObject({ status: store.words.closed, close_reason: "--force" });
      await press(detail(page), "Reopen");
      await answer(page, { Reason: "Not yet" }, "Reopen");
      await expect(state(page)).toHaveText("Ready");
      expect(stored(id).status).toBe(store.words.open);
    });

    test("dependencies come and go, and a refusal keeps what was typed", async ({ page, machine }) => {
      const stored = store.start(machine);
      await open(page, await machine.start(), "/tasks");
      const first = await create(page, { Title: "Round the totals", Description: "Once" });
      const second = await create(page, { Title: "Show the totals", Description: "Large" });
      await show(page, second);
      await press(detail(page), "Add dependency");
      await dialog(page).getByLabel("Task").fill("round");
      await dialog(page).getByRole("button", { name: "Round the totals" }).click();
      await press(dialog(page), "Add");
      await expect(detail(page).locator(".why")).toContainText("Round the totals");
      expect(stored(second).waitsOn).toEqual([first]);

      await show(page, first);
      await expect(detail(page)).toContainText("1 task directly, 1 in all");
      await press(detail(page), "Add dependency");
      await answer(page, { Task: second }, "Add");
      await expect(dialog(page).getByRole("alert")).toContainText(store.cycleRefusal);
      await expect(dialog(page).getByLabel("Task")).toHaveValue(second);
      await page.keyboard.press("Escape");

      await press(detail(page), `Stop ${second} waiting on ${first}`);
      await expect(row(page, "Show the totals").locator(".state")).toHaveText("Ready");
      expect(stored(second).waitsOn).toEqual([]);
      await press(detail(page), "Add child");
      await answer(page, { Title: "Cents", Description: "Too" }, "Create");
      await expect(detail(page).getByRole("region", { name: "Children" })).toContainText(
        new RegExp(`${first}\\.1[a-z]* Cents`),
      );
    });

    test("a selection is changed together, after a look at the plan", async ({ page, machine }) => {
      const stored = store.start(machine);
      const ids = ["One", "Two", "Three"].map((title) => machine.forge("shop", "task", "create", title, "-d", "Why"));
      await open(page, await machine.start(), "/tasks");
      const bar = page.getByRole("toolbar", { name: "Selected tasks" });
      await page.getByLabel("Select all").check();
      await press(bar, "Priority");
      await answer(page, { Priority: "P0" }, "Review");
      await expect(dialog(page).locator(".steps li")).toHaveCount(3);
      await press(dialog(page), "Execute");
      await expect(page.locator("tbody .rank")).toHaveText(["P0", "P0", "P0"]);
      await expect(bar).toBeHidden();

      for (const id of ids.slice(0, 2)) await page.getByLabel(`Select ${id}`).check();
      await press(bar, "Close");
      await answer(page, { Reason: "Swept" }, "Review");
      await press(dialog(page), "Execute");
      await expect(taskIds(page)).toHaveText([ids[2]]);
      expect(ids.map((id) => stored(id).close_reason)).toEqual(["Swept", "Swept", undefined]);
    });
  });
}

test.use({ timezoneId: "Europe/Berlin" });

test("a plan or a form whose task has changed meanwhile does nothing until it is sent again", async ({
  page,
  machine,
}) => {
  const stored = CARDS.start(machine);
  const id = machine.forge("shop", "task", "create", "Round the totals", "-d", "Once");
  await open(page, await machine.start(), `/tasks?in=shop&task=${id}`);
  await press(detail(page), "Assign");
  await answer(page, { Worker: "alpha" }, "Review");
  await expect(dialog(page)).toContainText("This will");
  machine.forge("shop", "task", "update", id, "--assignee=bravo");
  await press(dialog(page), "Execute");
  await expect(dialog(page).getByRole("alert")).toContainText("it is now assigned, with bravo");
  await press(dialog(page), "Cancel");

  await press(detail(page), "Edit");
  await dialog(page).getByLabel("Description").fill("Mine");
  machine.forge("shop", "task", "update", id, "--description=Theirs");
  await expect(detail(page).locator(".prose")).toHaveText("Theirs");
  await press(dialog(page), "Save");
  await expect(dialog(page).getByRole("alert")).toContainText("Someone else has changed the description");
  await expect(dialog(page).getByLabel("Description")).toHaveValue("Mine");
  expect(stored(id)).toMatchObject({ holder: "bravo", description: "Theirs" });
  await press(dialog(page), "Save");
  await expect(detail(page).locator(".prose")).toHaveText("Mine");

  await press(detail(page), "Close");
  machine.forge("shop", "task", "update", id, "--status=in_progress");
  await expect(detail(page).locator(".facts code")).toHaveText("in_progress");
  await press(dialog(page), "Close");
  await expect(dialog(page).getByRole("alert")).toContainText("it is now in_progress, with bravo");
});

test("a button starts cards, and a card makes every move", async ({ page, machine }) => {
  await open(page, await machine.start(), "/tasks?state=all");
  await press(page, "Start cards here");
  await press(dialog(page), "Execute");
  const id = await create(page, { Title: "Round the totals" });
  await show(page, id);
  await expect(detail(page).locator(".why")).toContainText(/it has no description.*Press Edit/);
  await expect(detail(page).getByRole("button", { name: "Validate" })).toHaveCount(0);
  await press(detail(page), "Edit");
  await answer(page, { Description: "Once" }, "Save");
  await expect(detail(page).locator(".why")).toContainText("Press Validate");
  const moves =
    "Validate:ready Start:in_progress Block:blocked Unblock:in_progress Submit:review Needs_work:in_progress Fail:failed Retry:ready";
  for (const [button, status] of moves.split(" ").map((move) => move.split(":"))) {
    await press(detail(page), button.replace("_", " "));
    await expect(detail(page).locator(".facts code")).toHaveText(status);
  }

  const blocker = machine.forge(".", "task", "create", "First", "-d", "Why");
  machine.forge(".", "task", "update", id, "--add-dependency", blocker);
  await press(detail(page), "Drop");
  await answer(page, { Reason: "Not needed" }, "Drop");
  await expect(detail(page).locator(".history li").first()).toContainText("Dropped it: Not needed");
});

test("with no tracker beads are read-only, and with two FORGE asks and remembers", async ({ page, machine }) => {
  machine.writeBeads("shop", [{ id: "bd-abc" }]);
  const first = await machine.start();
  await open(page, first, "/tasks?in=shop&task=bd-abc");
  await expect(detail(page)).toContainText("shop is read-only: its beads change only through br or bd");
  await expect(page.locator("main").getByRole("button", { name: /Assign|New task|Comment/ })).toHaveCount(0);

  for (const program of ["br", "bd"]) machine.standIn(program, "exit 1");
  await press(detail(page), "Use br");
  await expect(toast(page)).toContainText("FORGE now changes these beads with br");
  await page.goto("about:blank");
  await first.stop();
  await open(page, await machine.start(), "/tasks?in=shop&task=bd-abc");
  await press(detail(page), "Assign");
  await answer(page, { Worker: "sonnet-alpha" }, "Review");
  await expect(dialog(page)).toContainText(
    "This will run: br update bd-abc --assignee=sonnet-alpha --status=in_progress",
  );
});

test("in the demo, a suggestion is taken and the idle worker starts on it", async ({ page, machine }) => {
  await open(page, await machine.start(["demo"]));
  const suggestion = row(page.locator("#suggestions"), "haiku-delta");
  await expect(suggestion).toContainText("calls for a");
  await press(suggestion, "Assign");
  const id = /Assign (\S+) to/.exec((await dialog(page).getByRole("heading").textContent()) ?? "")?.[1] ?? "no id";
  await press(dialog(page), "Execute");
  const worker = row(page.locator("#workers"), "haiku-delta");
  await expect(worker.locator(".state")).toHaveText("working");
  await expect(worker).toContainText(id);
});
