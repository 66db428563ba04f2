import fs from "node:fs";
import { press } from "../support/actions";
import { startClaude } from "../support/claude";
import { expect, open, peer, test } from "../support/fixtures";
import { published, startNtfy, tap } from "../support/ntfy";
import { SECRET, waitingAgent } from "../support/scenes";

async function alertAbout(topic: string, words: string, count = 1) {
  const found = async () => (await published(topic)).filter(({ message }) => message?.includes(words));
  await expect.poll(async () => (await found()).length).toBe(count);
  return (await found())[count - 1];
}

test("a real ntfy's button answers the real Claude Code once, and no later prompt", async ({ machine }) => {
  const topic = `${await startNtfy(machine)}/fleet`;
  const alerts = { ntfy: topic, ntfy_answers: true, delay_seconds: 2, kinds: ["waiting"] };
  machine.write("home/.forge/config.yaml", JSON.stringify({ alerts }));
  machine.writeBeads("shop", []);
  machine.write("home/script.json", JSON.stringify(["touch ../één", "touch ../two", "touch ../three"]));
  startClaude(machine, peer("FORGE_TEST_CLAUDE"), "alpha", "shop", []);
  let forge = await machine.start();
  await expect(() => machine.forge("shop", "worker", "send", "alpha", "Go")).toPass();
  const isThere = (name: string) => fs.existsSync(machine.path(`code/${name}`));

  const first = await alertAbout(topic, "touch ../één");
  expect(JSON.stringify(first)).not.toContain(forge.token);
  expect(first.click).toContain(`${forge.origin}/?item=waiting`);
  const asAToken = await fetch(`${forge.origin}/api/v1/tasks`, { headers: first.actions?.[0].headers });
  expect(asAToken.status).toBe(401);
  const presses = await Promise.all([tap(first, "Yes"), tap(first, "Yes")]);
  expect(presses.sort()).toEqual([200, 401]);
  await expect.poll(() => isThere("één")).toBe(true);

  const second = await alertAbout(topic, "touch ../two");
  expect([await tap(first, "Yes"), await tap(first, "No")]).toEqual([401, 401]);
  const withdrawn = async () => (await published(topic)).filter(({ event }) => event === "message_delete");
  await expect.poll(withdrawn).toContainEqual(expect.objectContaining({ sequence_id: first.sequence_id }));
  expect(isThere("two")).toBe(false);

  // Answered at the terminal, where FORGE has no part in it.
  machine.tmux("send-keys", "-t", "=alpha:", "Enter");
  await expect.poll(() => machine.tmux("capture-pane", "-p", "-t", "=alpha:")).toContain("touch ../three");
  expect(await tap(second, "Yes")).toBeGreaterThan(400);
  const third = await alertAbout(topic, "touch ../three");
  expect(isThere("three")).toBe(false);

  await forge.stop();
  forge = await machine.start([], new URL(forge.origin).port);
  expect(await tap(third, "Yes")).toBe(200);
  await expect.poll(() => isThere("three")).toBe(true);
  const { actions } = JSON.parse(machine.forge("shop", "audit", "--json"));
  expect(actions[0]).toMatchObject({ via: "alert", outcome: "done" });
});

test("prompts go to ntfy only once the owner has switched that on, and never to a viewer's topic", async ({
  page,
  machine,
}) => {
  const server = await startNtfy(machine);
  machine.write("home/.forge/config.yaml", JSON.stringify({ alerts: { ntfy: `${server}/own`, delay_seconds: 0 } }));
  machine.writeBeads("shop", []);
  const forge = await machine.start();
  const link = JSON.parse(machine.forge("shop", "share", "viewer", "--json")).url;
  await open(page, { ...forge, token: new URL(link).searchParams.get("token") ?? "" }, "/alerts");
  await press(page, "Make a topic");
  await expect(page.getByRole("img", { name: "The link as a QR code" })).toBeVisible();
  const viewers = await page.getByLabel("Link", { exact: true }).inputValue();

  waitingAgent(machine, "api", [`echo ${SECRET}`, "make", "make"]);
  const plain = await alertAbout(`${server}/own`, "api waits");
  expect(JSON.stringify(plain)).not.toMatch(new RegExp(`${SECRET}|actions`));

  await open(page, forge, "/settings?section=alerts");
  await expect(page.locator(".setting", { hasText: "Answer prompts from ntfy" })).toContainText(
    "This sends each prompt",
  );
  await page.getByLabel("Answer prompts from ntfy").check();
  await press(page, "Save");
  await expect(page.locator(".toast")).toContainText("Saved “Answer prompts from ntfy”");
  // The prompt that was waiting already is sent again.
  expect(await tap(await alertAbout(`${server}/own`, SECRET), "Yes")).toBe(200);
  const withButtons = await alertAbout(`${server}/own`, "make");
  // The next prompt has the same words.
  expect(() => machine.forge("shop", "worker", "answer", "api", "1", "--yes")).toThrow("still shows the same prompt");
  expect(await tap(withButtons, "Yes")).toBe(401);
  expect(machine.read("home/ran")).toBe(`echo ${SECRET}\nmake\n`);

  await expect.poll(() => published(viewers)).not.toEqual([]);
  expect(JSON.stringify(await published(viewers))).not.toMatch(new RegExp(`${SECRET}|make|actions`));
});
