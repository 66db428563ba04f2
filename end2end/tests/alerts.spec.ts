import { expect, open, test } from "../support/fixtures";
import { receiver } from "../support/receiver";

test("each cause alerts once, across a failure and a restart, with a link back", async ({ page, machine }) => {
  let isDown = true;
  const { heard, base } = await receiver(() => isDown);
  const alerts = { ntfy: `${base}/topic`, ntfy_token: "tk", webhook: `${base}/secret`, delay_seconds: 0 };
  machine.write("home/.forge/config.yaml", JSON.stringify({ alerts }));
  const fail = (name: string) =>
    machine.write(`home/.forge/status/${name}.json`, JSON.stringify({ worker_id: name, status: "failed" }));
  const told = () => heard["/topic"].map(({ body }) => body.match(/^\S+/gm)?.join("+"));
  fail("a");
  fail("b");
  const forge = await machine.start();
  await open(page, forge);
  await expect(page.locator(".notice.warning")).toHaveText([/not reaching .* at 127\.0\.0\.1: it answered 503/, /503/]);
  await expect(page.locator(".notices")).not.toContainText("secret");

  isDown = false;
  await expect(page.locator(".notice.warning")).toHaveCount(0);
  expect(told()).toEqual(["a+b"]);
  expect(heard["/topic"][0].headers).toMatchObject({ click: `${forge.origin}/`, authorization: "Bearer tk" });
  expect(JSON.parse(heard["/secret"][0].body)).toMatchObject({
    link: `${forge.origin}/`,
    items: [{ kind: "dead", worker: "a" }, { worker: "b" }],
  });

  await page.goto("about:blank");
  await forge.stop();
  fail("c");
  await machine.start();
  await expect.poll(told).toEqual(["a+b", "c"]);
});

test("a key in a command, a comment or a title reaches no alert", async ({ machine }) => {
  const key = `ghp_${"x7Kq9ZpL2mVw8RtY4nBc6HdJ3sFg5AeU1iOo"}`;
  const { heard, base } = await receiver();
  const alerts = { ntfy: `${base}/topic`, webhook: `${base}/secret`, delay_seconds: 0 };
  machine.write("home/.forge/config.yaml", JSON.stringify({ alerts }));
  machine.forge("shop", "init", "--cards");
  const task = machine.forge("shop", "task", "create", `Rotate ${key}`, "-d", "Soon");
  machine.forge("shop", "ask", task, `Run \`GITHUB_TOKEN=${key} gh release create\`?`, "--decision");
  const forge = await machine.start([machine.path("code/shop")]);
  const headers = {
    authorization: `Bearer ${forge.token}`,
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
  };
  const proposals = {
    create_task: { title: `Revoke ${key}` },
    change_tasks: { tasks: task, change: "comment", value: `Use curl -H "Authorization: Bearer ${key}"` },
  };
  for (const [name, input] of Object.entries(proposals)) {
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: input } });
    await (await fetch(`${forge.origin}/mcp`, { method: "POST", headers, body })).text();
  }
  for (const channel of Object.values(heard)) {
    const sent = () => channel.map(({ body }) => body).join("\n");
    for (const words of ["needs a decision", "Revoke", "Comment"]) await expect.poll(sent).toContain(words);
    expect(sent()).not.toContain(key.slice(4, 16));
  }
});
