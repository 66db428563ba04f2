import fs from "node:fs";
import { Key } from "selenium-webdriver";
import { ENGINES, Tab } from "../support/engines";
import { test as base, expect } from "../support/fixtures";
import { busyShop, everyPage, SECRET } from "../support/scenes";

function sidewaysOverflow(): number[] {
  return [...document.querySelectorAll("html, main")].map((one) => one.scrollWidth - one.clientWidth);
}

/** What a press in its middle would not reach, because a row that it is not in lies over it. */
function coveredByAnotherRow(): string[] {
  const isCovered = (element: Element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    const row = document.elementFromPoint(x + width / 2, y + height / 2)?.closest("tr");
    if (!row || width === 0 || row.contains(element)) return false;
    const { top, bottom, left, right } = row.getBoundingClientRect();
    return y > bottom || y + height < top || x > right || x + width < left;
  };
  return [...document.querySelectorAll("h1, a, button, td")].filter(isCovered).map((one) => one.outerHTML.slice(0, 80));
}

for (const engine of ENGINES) {
  const test = base.extend<{ tab: Tab }>({
    tab: async ({ machine }, use, info) => {
      const tab = await Tab.start(machine, engine);
      await use(tab);
      if (info.status !== "passed")
        fs.writeFileSync(info.outputPath("tab.png"), await tab.driver.takeScreenshot(), "base64");
      const errors = await tab.errors().finally(() => tab.driver.quit());
      expect(errors).toEqual([]);
    },
  });

  // Their windows get no narrower, and this is the phone's layout.
  for (const width of [500, 1280]) {
    test(`${engine.name} at ${width}: every page goes live, fits, and covers nothing`, async ({ tab, machine }) => {
      test.slow();
      await busyShop(machine);
      machine.logCall("m", 1.5);
      const forge = await machine.start();
      await tab.resize(width);
      for (const path of everyPage(machine)) {
        await tab.open(forge, path);
        expect.soft(await tab.driver.executeScript(sidewaysOverflow), path).toEqual([0, 0]);
        expect.soft(await tab.driver.executeScript(coveredByAnotherRow), path).toEqual([]);
        expect.soft(await tab.errors(), path).toEqual([]);
      }
    });
  }

  test(`${engine.name}: a prompt and a decision are answered, and a run is approved`, async ({ tab, machine }) => {
    await busyShop(machine);
    await tab.open(await machine.start());
    await tab.press("#inbox button", "Yes");
    await expect(() => expect(machine.read("home/ran")).toContain(`deploy --key ${SECRET}`)).toPass();
    await tab.press("#inbox button", "Stripe");
    await tab.expectText(".toast", "Answered t-3-d1");
    await tab.press("#inbox a.button", "Review");
    await tab.press("button", "Approve");
    await tab.press("dialog[open] button", "Execute");
    await expect.poll(() => machine.git("shop", "ls-files")).toContain("key");
  });

  test(`${engine.name}: tasks are made, found and followed live, across a restart`, async ({ tab, machine }) => {
    machine.forge("shop", "init", "--cards");
    const forge = await machine.start();
    await tab.open(forge);
    await tab.press("nav a", "Tasks");
    await tab.press("button", "New task");
    await tab.type("dialog[open] [name=title]", "Round the totals");
    await tab.press("dialog[open] button", "Create");
    await tab.expectText(".tasks", "Round the totals");
    expect(machine.forge("shop", "tasks")).toContain("Round the totals");

    await forge.stop();
    machine.forge("shop", "task", "create", "Send the invoices");
    await machine.start([], new URL(forge.origin).port);
    await tab.expectText(".tasks", "Send the invoices");
    await tab.type("main [name=search]", "invoices");
    await expect.poll(async () => (await tab.find(".tasks")).getText()).not.toContain("Round the totals");
  });

  test(`${engine.name}: chat answers, and the graph is drawn`, async ({ tab, machine }) => {
    machine.writeBeads("shop", [{ id: "bd-1" }, { id: "bd-2", after: ["bd-1"] }]);
    await tab.open(await machine.start(), "/chat");
    await tab.type(".chat textarea", `Show ready tasks${Key.ENTER}`);
    await tab.expectText("[role=log]", "Task bd-1");
    await tab.press("nav a", "Graph");
    await tab.expectText("main svg", "Task bd-2");
  });
}
