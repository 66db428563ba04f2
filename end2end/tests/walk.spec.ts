import fs from "node:fs";
import path from "node:path";
import { dialog, press } from "../support/actions";
import { installClaude } from "../support/claude";
import { expect, open, peer, row, test } from "../support/fixtures";
import { binary, which } from "../support/machine";

test("the manual's first walk works as it is written, with the real Claude Code", async ({ page, machine }) => {
  const walk = fs.readFileSync(path.join(import.meta.dirname, "../../docs/walk.md"), "utf8");
  const blocks = [...walk.matchAll(/```sh\n(.*?)```/gs)].map((match) => match[1] ?? "");
  const next = (folder = "home/forge-walk") => machine.run(folder, "sh", "-ec", blocks.shift() ?? "false");
  machine.install("forge", binary());
  for (const tool of ["mkdir", "grep"]) machine.install(tool, which(tool) ?? tool);
  installClaude(machine, peer("FORGE_TEST_CLAUDE"));
  machine.write("home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
  machine.write("home/.claude.json", JSON.stringify({ hasCompletedOnboarding: true }));
  const steps = { "greeting.txt": [{ write: "greeting.txt", text: "hello" }], "which database": ["ASK"] };
  machine.write("home/script.json", JSON.stringify(steps));

  next("home");
  next("home");
  expect(blocks.shift()).toBe("forge ~/forge-walk\n");
  await open(page, await machine.start([machine.path("home/forge-walk")]));

  next();
  const inbox = page.locator("#inbox tr:not(.leaving)");
  await press(inbox, "Yes, I trust this folder");
  await press(inbox, "SQLite: A database");
  await expect(inbox.getByRole("button", { name: "SQLite: A database" })).toHaveCount(0);
  next();

  next();
  const review = row(page.locator("#inbox"), "is ready for review");
  await expect(review).toContainText("Add a greeting");
  await review.getByRole("link", { name: "Review" }).click();
  await press(page, "Approve");
  await press(dialog(page), "Execute");
  await expect.poll(() => fs.existsSync(machine.path("home/forge-walk/greeting.txt"))).toBe(true);
  expect(next()).toMatch(/^hello.*Add a greeting/s);
  expect(blocks).toEqual([]);
});
