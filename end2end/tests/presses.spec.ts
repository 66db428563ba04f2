import type { Locator, Page, Request } from "@playwright/test";
import { answer, detail, dialog, press, toast } from "../support/actions";
import { connection, expect, open, test } from "../support/fixtures";
import type { Forge } from "../support/machine";
import { seeded } from "../support/random";
import { waitingAgent } from "../support/scenes";
import { aimAt, expectUncovered, PHONE, tapTwice } from "../support/touch";

test.use(PHONE);

const button = (within: Page | Locator, name: string) => within.getByRole("button", { name, exact: true });

/** How many actions the page has asked for. */
async function audited(forge: Forge): Promise<number> {
  const reply = await fetch(`${forge.origin}/api/v1/audit`, { headers: { authorization: `Bearer ${forge.token}` } });
  return (await reply.json()).actions.filter((entry: { via: string }) => entry.via === "page").length;
}

test("a second tap, or one on a row that has just moved, answers no other prompt", async ({ page, machine }) => {
  machine.writeBeads("shop", [{ id: "a" }]);
  const inbox = page.locator("#inbox tr:not(.leaving)");
  const ran = () => machine.read("home/ran").trim().split("\n");
  waitingAgent(machine, "twice", ["first", "second"]);
  const forge = await machine.start();
  await open(page, forge);
  await tapTwice(button(inbox, "Yes"), 700);
  await expect(inbox).toContainText("second");
  await press(inbox, "Yes");
  await expect.poll(ran).toEqual(["first", "second"]);

  for (const name of ["one", "two", "three", "four"]) waitingAgent(machine, name, [name]);
  for (const [waiting, gap] of [
    [4, 250],
    [3, 500],
  ]) {
    await expect(inbox).toHaveCount(waiting);
    await tapTwice(button(inbox.first(), "Yes"), gap);
  }
  await expect(page.locator("#inbox tr")).toHaveCount(2);

  // Someone else answers the upper one, and the lower one slides under a finger that is on its way.
  const tap = await aimAt(button(inbox.first(), "Yes"));
  const upper = /two|three|four|one/.exec(await inbox.first().locator("pre").innerText())?.[0] ?? "";
  const slid = page.waitForFunction(() => document.querySelectorAll("#inbox tr").length === 1 && Date.now());
  machine.tmux("send-keys", "-t", upper, "Enter");
  await tap(Number(await (await slid).jsonValue()) + 200);
  await expect(button(inbox, "Yes")).toBeEnabled();
  expect([ran().length, await audited(forge)]).toEqual([5, 4]);
  await expect(page.locator(".toast.trouble")).toHaveCount(0);
});

test("a tap that was meant for one prompt or row does not reach the next", async ({ page, machine }) => {
  const card = (id: string) => JSON.stringify({ id, title: id, status: "ready" });
  machine.write("code/shop/.ringmaster/tasks.jsonl", ["t-1", "t-2", "t-3"].map(card).join("\n"));
  waitingAgent(machine, "api", ["first", "second"]);
  const forge = await machine.start();
  const tapOnce = async (control: Locator, change: () => void, timeOfChange: () => number | false) => {
    const tap = await aimAt(control);
    const changed = page.waitForFunction(timeOfChange);
    change();
    await tap(Number(await (await changed).jsonValue()) + 100);
  };
  await open(page, forge, "/workers");
  await page.getByRole("link", { name: "api" }).tap();
  const isAtSecond = () => /second/.test(document.querySelector(".asking")?.textContent ?? "") && Date.now();
  await tapOnce(button(page, "Enter"), () => machine.tmux("send-keys", "-t", "api", "Enter"), isAtSecond);
  await expect(button(page, "Enter")).toBeEnabled();
  expect([machine.read("home/ran"), await audited(forge)]).toEqual(["first\n", 0]);

  await open(page, forge, "/tasks");
  const hasTwoRows = () => document.querySelectorAll(".tasks tbody tr").length === 2 && Date.now();
  await tapOnce(page.getByLabel("Select t-2"), () => machine.forge("shop", "task", "close", "t-1"), hasTwoRows);
  await expect(page.getByLabel("Select t-3")).toBeEnabled();
  await expect(page.locator(".pick :checked")).toHaveCount(0);
});

test("a double tap answers one decision, takes one label or link, and makes one move", async ({ page, machine }) => {
  const card = (id: string) => JSON.stringify({ id, title: id, status: "ready", labels: ["aa", "bb"] });
  machine.write("code/shop/.ringmaster/tasks.jsonl", ["t-1", "t-2", "t-3"].map(card).join("\n"));
  for (const id of ["t-2", "t-3"]) machine.forge("shop", "ask", id, "Go on?", "--decision", "--option=Yes");
  const forge = await machine.start();
  await open(page, forge);
  await tapTwice(button(page.locator("#inbox"), "Yes").first(), 600);
  await expect(page.locator("#inbox tr")).toHaveCount(1);

  await open(page, forge, "/tasks?in=shop&task=t-1");
  await tapTwice(detail(page).getByRole("button", { name: /aa$/ }), 500);
  await expect(detail(page).locator(".labels .chip")).toHaveText(["bb"]);
  await tapTwice(button(detail(page), "Start"), 700);
  await expect(detail(page).locator(".facts code")).toHaveText("in_progress");

  // An answer that is slow leaves the button in place, and pressing it again is the same press.
  await page.route("**/_page/submit", async (route) => {
    await press(detail(page), "Submit");
    await route.continue();
  });
  await press(detail(page), "Submit");
  await expect(detail(page).locator(".facts code")).toHaveText("review");
  await page.unrouteAll();
  await expect(toast(page)).not.toHaveClass(/trouble/);

  await page.getByRole("button", { name: "More" }).tap();
  await press(page, "Share");
  await answer(page, { Name: "first", Role: "operator" }, "Make link");
  await expect(dialog(page).getByRole("listitem")).toHaveCount(1);
  await answer(page, { Name: "second" }, "Make link");
  await expect(dialog(page).getByRole("listitem")).toHaveCount(2);
  await answer(page, { Name: "first", Role: "viewer" }, "Make link");
  const refusal = dialog(page).getByRole("alert").locator("p");
  await expectUncovered(refusal);
  await expect(refusal).toBeInViewport({ ratio: 1 });
  await expect(dialog(page).locator(".new-link p").first()).toHaveText("second operator");
  await tapTwice(button(dialog(page).getByRole("listitem").first(), "Revoke"), 600);
  await expect(dialog(page).getByRole("listitem")).toHaveText([/^second/]);
  expect(await audited(forge)).toBe(8);
});

test("every button of the demo, pressed twice, does only what its first press does", async ({ page, machine }) => {
  test.skip(!process.env.FORGE_TEST_ALL, "it takes minutes, so only scripts/test --all runs it");
  test.setTimeout(600_000);
  const demo = await machine.start(["demo"]);
  const below = seeded(15);
  await page.addInitScript(() => {
    const taken: Event[] = [];
    Object.assign(window, { taken });
    const isGuarded = (click: Event) =>
      (click.target as Element).closest("button:not([data-harmless], [data-repeats])");
    addEventListener("click", (click) => isGuarded(click) && taken.push(click), true);
  });
  const unanswered = new Set<Request>();
  page.on("request", (request) => /_page\/(submit|confirm)/.test(request.url()) && unanswered.add(request));
  page.on("requestfinished", (request) => unanswered.delete(request));
  page.on("requestfailed", (request) => unanswered.delete(request));
  const pressed = new Set<string>();
  const pressTwice = async (control: Locator, name: string) => {
    const before = await audited(demo);
    const tap = await aimAt(control);
    const first = Date.now();
    await tap(first);
    await tap(first + 50 + below(651));
    // A dialog opens and closes a frame late, and a second key is sent once the first is answered.
    for (let round = 0; round < 3; round++) {
      await expect.poll(() => unanswered.size).toBe(0);
      await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
    }
    const taken = await page.evaluate<number[]>(
      "taken.splice(0).filter((click) => !click.defaultPrevented).map((click) => performance.timeOrigin + click.timeStamp)",
    );
    expect(
      taken.filter((at) => at > first + 40),
      name,
    ).toEqual([]);
    // A worker's arrow keys are there to be pressed again and again.
    const most = /^(Left|Up|Down|Right)$/.test(name) ? 2 : 1;
    expect((await audited(demo)) - before, name).toBeLessThanOrEqual(most);
  };
  const formsThatLoseAMethod = () =>
    [...document.forms].flatMap((form) =>
      [...form.elements]
        .map((field) => field.getAttribute("name") ?? "")
        .filter((name) => name in Node.prototype || name in Element.prototype),
    );

  const sweep = async (address: string, opening?: string) => {
    await open(page, demo, address);
    if (opening) {
      await page.locator("main tr", { hasText: opening }).getByRole("link").first().tap();
      await expect(page.locator(".detail button").first()).toBeVisible();
    }
    const here = page.url();
    for (;;) {
      // Playwright can take what is folded away for visible.
      const controls = page.locator(
        `${opening ? ".detail" : "main"} button:enabled:visible:not(details:not([open]) *)`,
      );
      const names = await controls.evaluateAll((all) => all.map((one) => one.ariaLabel ?? one.textContent));
      // Buttons whose names differ only in whom they are for are one kind.
      const kinds = names.map((name) => (name ?? "").replace(/ \S*[-\d]\S*/g, ""));
      // The last first, since those at the top end what the others act on.
      const index = kinds.findLastIndex((kind) => !pressed.has(kind));
      if (index < 0) return;
      pressed.add(kinds[index]);
      await pressTwice(controls.nth(index), kinds[index]);
      // A form, and then its plan.
      for (let step = 0; step < 2 && (await dialog(page).isVisible()); step++) {
        expect(await page.evaluate(formsThatLoseAMethod)).toEqual([]);
        if ((await dialog(page).locator("form:invalid").count()) > 0) break;
        await pressTwice(dialog(page).locator(".primary:visible"), `${kinds[index]}, confirmed`);
      }
      // The second tap may have opened a menu in the form, which takes the first Esc.
      while (await dialog(page).isVisible()) await page.keyboard.press("Escape", { delay: 100 });
      if (page.url() !== here) await page.goto(here);
      await expect(connection(page)).toHaveText("Live");
    }
  };
  await sweep("/workers", "opus-alpha");
  await sweep("/runs", "shop-r2");
  await sweep("/tasks?state=ready", "shop-");
  for (const address of ["/", "/tasks", "/graph", "/costs", "/chat", "/workers"]) await sweep(address);
  expect(pressed.size).toBeGreaterThan(25);
  expect(await audited(demo)).toBeGreaterThan(10);
});
