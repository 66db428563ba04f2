import { answer, dialog, press, toast } from "../support/actions";
import { expect, open, test } from "../support/fixtures";
import { DONE, listing, project, run } from "../support/runs";

test.use({ viewport: { width: 390, height: 800 }, hasTouch: true, isMobile: true });

test("comments on lines become the next note, and the next review shows only what the agent has changed", async ({
  page,
  machine,
}) => {
  machine.write("code/shop/cart.js", "one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\nnine\nten\n");
  project(machine, [{ id: "a", title: "Cart" }]);
  const agent = `cat > $HOME/prompt
    case $FORGE_ATTEMPT in
      1) git apply $HOME/first.patch; echo kept > other.txt;;
      2) git merge -q main -m Merge; echo eleven >> cart.js;;
    esac; ${DONE}`;
  const patch = "--- a/cart.js\n+++ b/cart.js\n@@ -1,3 +1,3 @@\n one\n-two\n+<b>deux</b>\n three\n";
  machine.write("home/first.patch", patch);
  machine.write("home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
  machine.forge("shop", "run", "a", "--yes", "--wait", "--command", agent);
  const forge = await machine.start();
  await open(page, forge, `/runs?run=${listing(machine, "runs", "show", "a").id}`);

  const comment = async (line: string, words: string) => {
    // On the code itself, and not on its number.
    await run(page)
      .locator(".code-line", { has: page.getByRole("button", { name: `Comment on ${line}` }) })
      .tap();
    await expect(page.getByLabel(`Your comment on ${line}`)).toBeFocused();
    await page.keyboard.type(words);
  };
  await comment("cart.js, line 4", "");
  await comment("cart.js, line 2", "In English, please");
  await comment("cart.js, removed line 2", "Keep this");
  await expect(run(page).locator(".line-comment")).toHaveCount(2);
  await page.reload();
  await expect(page.getByLabel("Your comment on cart.js, line 2")).toHaveValue("In English, please");
  await expect(run(page).locator(".unsent")).toContainText("2 comments");
  await expect(run(page).locator(".unsent")).toBeInViewport();
  await expect(run(page).getByRole("button", { name: "Approve" })).toBeDisabled();
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);

  machine.write("code/shop/base.txt", "from the base\n");
  machine.git("shop", "add", "base.txt");
  machine.git("shop", "commit", "-qm", "Move the base");
  await press(run(page), "Send back…");
  await expect(dialog(page).getByRole("listitem")).toHaveCount(2);
  await answer(page, {}, "Send back");
  await expect(toast(page)).toContainText("Sent a back for more work");

  const changes = run(page).getByRole("region", { name: "Changes" });
  await expect(changes.getByRole("link", { name: "Since the last review" })).toHaveAttribute("aria-current", "page");
  await expect(changes.locator('[data-change="+"]')).toHaveText(["+eleven"]);
  await expect(run(page).locator(".unsent")).toBeHidden();
  const prompt = machine.read("home/prompt");
  expect(prompt).toContain("cart.js, line 2:\n> <b>deux</b>\nIn English, please");
  expect(prompt).toContain("cart.js, removed line 2:\n> two\nKeep this");

  await changes.getByRole("link", { name: "All changes" }).click();
  await expect(changes.locator('[data-change="+"]')).toHaveText(["+<b>deux</b>", "+eleven", "+kept"]);
  await expect(run(page).locator(".line-comment")).toHaveCount(0);

  machine.forge("shop", "runs", "rework", "a", "The agent ignores this");
  await changes.getByRole("link", { name: "Since the last review" }).click();
  await expect(changes).toContainText("No file has changed");
});
