import { press, toast } from "../support/actions";
import { expect, open, test } from "../support/fixtures";
import { receiver } from "../support/receiver";

test("each cause alerts once, across a failure and a restart, with a link back", async ({ page, machine }) => {
  let isDown = true;
  const { heard, base } = await receiver(() => (isDown ? 503 : 200));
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
    for (const words of ["needs a decision", "Rotate", "Revoke", "Comment"]) await expect.poll(sent).toContain(words);
    expect(sent()).not.toContain(key.slice(4, 16));
  }
});

test("Slack and Discord get their own forms, and what is refused is not sent again", async ({ page, machine }) => {
  const tries: string[] = [];
  const { heard, base } = await receiver((path) => (tries.push(path) && path === "/secret" ? 400 : 200));
  const alerts = { slack: `${base}/slack`, discord: `${base}/discord`, webhook: `${base}/secret`, delay_seconds: 0 };
  machine.write("home/.forge/config.yaml", JSON.stringify({ alerts }));
  machine.write("home/.forge/status/a.json", JSON.stringify({ worker_id: "<!channel>_a_", status: "failed" }));
  const forge = await machine.start();
  await open(page, forge, "/alerts");
  await expect(page.locator(".notice.warning")).toHaveText([/not reaching webhook .* 400/]);
  const sent = (path: string) => heard[path].map(({ body }) => JSON.parse(body));
  expect(sent("/slack")[0].text).toMatch(
    /^\*FORGE needs you\*\n&lt;!channel&gt;_a_ .*\n<http.*item=dead.*\|Open in FORGE>$/,
  );
  expect(sent("/discord?wait=true")).toEqual([
    { content: expect.stringContaining("\\<!channel\\>\\_a\\_"), allowed_mentions: { parse: [] } },
  ]);

  machine.write("home/.forge/status/b.json", JSON.stringify({ worker_id: "b", status: "failed" }));
  await expect.poll(() => tries.filter((path) => path === "/secret").length).toBe(2);
  await expect.poll(() => sent("/slack").length).toBe(2);
  await press(page, "Send a test");
  await expect(toast(page)).toContainText(/Sent a test to slack.*Sent a test to discord.*did not reach webhook/);
  expect(tries.filter((path) => path === "/secret")).toHaveLength(3);
});

test("each person has their own kinds, quiet hours and workspaces, until their link ends", async ({
  page,
  machine,
}) => {
  const { heard, base } = await receiver();
  machine.write("home/.forge/config.yaml", JSON.stringify({ alerts: { ntfy: `${base}/topic`, delay_seconds: 0 } }));
  for (const project of ["shop", "other"]) machine.forge(project, "init", "--cards");
  const ask = (project: string, ...flags: string[]) =>
    machine.forge(project, "ask", machine.forge(project, "task", "create", "Round", "-d", "Once"), "Up?", ...flags);
  const forge = await machine.start();
  await open(page, forge, "/alerts");
  await page.getByLabel("Hold alerts").check();
  const hoursAway = (hours: number) => new Date(Date.now() + hours * 3_600_000).toTimeString().slice(0, 5);
  await page.getByLabel("From", { exact: true }).fill(hoursAway(-1));
  await page.getByLabel("Until").fill(hoursAway(1));
  await press(page, "Save");
  await expect(toast(page)).toContainText("Saved your choices");

  const { url } = JSON.parse(machine.forge("shop", "share", "client", "--workspace", "shop", "--json"));
  await page.context().clearCookies();
  await open(page, { ...forge, token: new URL(url).searchParams.get("token") ?? "" }, "/alerts");
  await expect(page.getByText("Nowhere yet")).toBeVisible();
  await page.getByLabel("An agent asks a question").uncheck();
  await press(page, "Save");
  await press(page, "Make a topic");
  const topic = new URL(await page.getByLabel("Link", { exact: true }).inputValue()).pathname;
  await page.goto("about:blank");
  const lines = (path: string) => (heard[path] ?? []).flatMap(({ body }) => body.split("\n"));
  ask("other", "--decision");
  ask("shop");
  ask("shop", "--decision");
  await expect.poll(() => lines(topic)).toEqual([expect.stringMatching(/needs a decision/)]);
  expect(lines("/topic")).toEqual([]);

  machine.forge("shop", "share", "--revoke", "client");
  await open(page, forge, "/alerts");
  await page.getByLabel("Hold alerts").uncheck();
  await press(page, "Save");
  await expect.poll(() => lines("/topic").length).toBe(3);
  ask("shop", "--decision");
  await expect.poll(() => lines("/topic").length).toBe(4);
  expect(lines(topic)).toHaveLength(1);
});

test("over plain HTTP the page says why it cannot notify, and offers ntfy", async ({ page, machine }) => {
  const forge = await machine.start(["--allow-host", "forge.test"]);
  await open(page, { ...forge, origin: forge.origin.replace("127.0.0.1", "forge.test") }, "/alerts");
  await expect(page.getByRole("region", { name: "This browser" })).toContainText("only over HTTPS or on localhost");
  await expect(page.getByRole("button", { name: "Alert this browser" })).toHaveCount(0);
  await expect(page.getByRole("button", { name: "Make a topic" })).toBeEnabled();
});

test("a withdrawal that failed is made after a restart", async ({ machine }) => {
  let isDown = false;
  const withdrawals: boolean[] = [];
  const { heard, base } = await receiver((path) => {
    if (path !== "/topic") withdrawals.push(!isDown);
    return isDown ? 503 : 200;
  });
  machine.write("home/.forge/config.yaml", JSON.stringify({ alerts: { ntfy: `${base}/topic`, delay_seconds: 0 } }));
  const report = (status: string) =>
    machine.write("home/.forge/status/a.json", JSON.stringify({ worker_id: "a", status }));
  report("failed");
  const forge = await machine.start();
  await expect.poll(() => heard["/topic"]).toHaveLength(1);
  isDown = true;
  report("idle");
  await expect.poll(() => withdrawals).toContain(false);
  await forge.stop();
  isDown = false;
  await machine.start();
  await expect.poll(() => withdrawals).toContain(true);
});
