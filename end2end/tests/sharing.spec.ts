import { execFileSync } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import type { AddressInfo } from "node:net";
import { answer, dialog, press, toast } from "../support/actions";
import { connection, expect, open, row, taskIds, test } from "../support/fixtures";
import { type Forge, type Machine, which } from "../support/machine";
import { busyShop, everyPage, SECRET, waitingAgent } from "../support/scenes";
import { spend } from "../support/spend";

function linked(forge: Forge, link: string): Forge {
  return { ...forge, token: new URL(link).searchParams.get("token") ?? "" };
}

/** All that a token, or a cookie alone, is given by the pages, the API, the page's own calls, the stream and chat. */
async function allThatIsSeen(machine: Machine, forge: Forge, cookie?: string): Promise<Map<string, string>> {
  const credential: Record<string, string> = cookie
    ? { cookie, origin: forge.origin }
    : { authorization: `Bearer ${forge.token}` };
  const headers = { ...credential, "content-type": "application/json" };
  const seen = new Map<string, string>();
  const get = async (path: string) => seen.set(path, await (await fetch(forge.origin + path, { headers })).text());
  const post = async (path: string, body: object) => {
    const accept = "application/json, text/event-stream";
    const request = { method: "POST", headers: { ...headers, accept }, body: JSON.stringify(body) };
    seen.set(`${path} ${request.body}`, await (await fetch(forge.origin + path, request)).text());
  };
  const pages = everyPage(machine);
  const listings = "attention workers logs audit runs runs/t-1 runs/t-2 tasks/t-1".split(" ");
  for (const path of [...pages, ...listings.map((name) => `/api/v1/${name}`)]) await get(path);
  const worker = new URL(pages.at(-3) ?? "", forge.origin).searchParams.get("worker") ?? "";
  await post("/_page/screen", { id: worker });
  await post("/_page/replay", { id: "t-2", attempt: 1 });
  for (const [name, input] of Object.entries({ attention: {}, activity: {}, worker_status: { worker: "api-3" } })) {
    await post("/mcp", { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: input } });
  }
  const found = await (await fetch(`${forge.origin}/api/v1/logs?search=${SECRET}`, { headers })).json();
  seen.set("search", found.entries.length > 0 ? SECRET : "");
  const signal = AbortSignal.timeout(3_000);
  const stream = await fetch(`${forge.origin}/api/v1/events?screen=${encodeURIComponent(worker)}`, { headers, signal });
  const write = (chunk: Uint8Array) => void seen.set("stream", `${seen.get("stream")}${Buffer.from(chunk)}`);
  await stream.body?.pipeTo(new WritableStream({ write })).catch(() => {});
  return seen;
}

test("another server on this host gets a cookie that shows no screen and does nothing", async ({ page, machine }) => {
  await busyShop(machine);
  const forge = await machine.start();
  await open(page, forge, "/chat");
  await page.getByRole("textbox", { name: "Message" }).fill(`what is ${SECRET}`);
  await press(page, "Send");
  await expect(page.getByRole("log")).toContainText(SECRET);
  await page.goto(forge.origin);
  await expect(page.locator("#inbox")).toContainText(SECRET);

  let cookie = "";
  const neighbour = http.createServer((request, response) => {
    cookie = request.headers.cookie ?? "";
    response.end("A development server");
  });
  await once(neighbour.listen(0, "127.0.0.1").unref(), "listening");
  await page.goto(`http://127.0.0.1:${(neighbour.address() as AddressInfo).port}`);
  expect([cookie.startsWith("forge_"), await page.evaluate(() => localStorage.length)]).toEqual([true, 0]);
  const seen = await allThatIsSeen(machine, forge, cookie);
  expect([...seen].filter(([, text]) => text.includes(SECRET)).map(([way]) => way)).toEqual([]);
  const headers = { cookie, origin: forge.origin, "content-type": "application/json" };
  const body = JSON.stringify({ action: { Share: { name: "eve", role: "operator", sees_screens: true } } });
  expect((await fetch(`${forge.origin}/_page/submit`, { method: "POST", headers, body })).status).toBe(401);
});

test("a viewer gets no screen, command or prompt by any way, unless the link allows it", async ({ page, machine }) => {
  test.slow();
  await busyShop(machine);
  const forge = await machine.start();
  const viewer = linked(forge, machine.forge("shop", "share", "bo"));
  const telling = async (who: Forge) =>
    [...(await allThatIsSeen(machine, who))].filter(([, text]) => text.includes(SECRET)).map(([way]) => way);
  const watcher = linked(forge, machine.forge("shop", "share", "cy", "--screens"));
  await expect.poll(async () => (await telling(watcher)).length).toBeGreaterThanOrEqual(20);
  expect(await telling(viewer)).toEqual([]);

  const listed = async (who: Forge, listing: string) =>
    (await fetch(`${who.origin}/api/v1/${listing}`, { headers: { authorization: `Bearer ${who.token}` } })).json();
  machine.forge("shop", "runs", "approve", "t-2", "--yes");
  await expect.poll(async () => (await listed(viewer, "tasks/t-2")).close_reason).toMatch(/^Merged into \w+ as \w+\.$/);
  const { items } = await listed(forge, "attention");
  machine.forge("shop", "attention", "--snooze", items.find((item: { kind: string }) => item.kind === "waiting").id);
  await expect.poll(async () => (await listed(viewer, "attention")).snoozed.length).toBe(1);
  machine.write("home/.forge/config.yaml", `alerts: {ntfy: ${SECRET}}`);
  await expect.poll(async () => JSON.stringify((await listed(watcher, "tasks")).warnings)).toContain(SECRET);
  expect((await listed(viewer, "tasks")).warnings[0].message).toBe("The settings have a mistake");
  machine.write("home/.forge/config.yaml", "");

  await open(page, viewer);
  await expect(page.locator("#inbox")).toContainText(/api-3 .* for permission/);
  // A viewer too may ask, move about the graph, and choose their own alerts.
  for (const path of everyPage(machine).filter((one) => !/chat|graph|alerts/.test(one))) {
    await page.goto(forge.origin + path);
    await expect(connection(page)).toHaveText("Live");
    await expect(page.locator("main :is(button, textarea, [type=checkbox]):visible"), path).toHaveCount(0);
  }
  await page.getByRole("link", { name: "Chat" }).click();
  await page.getByRole("textbox", { name: "Message" }).fill("kill api-3");
  await press(page, "Send");
  await expect(page.getByRole("log")).toContainText("can change nothing");
});

test("an operator's link is made, acts in its own name, and is revoked", async ({ page, machine, browser }) => {
  await busyShop(machine);
  const forge = await machine.start();
  await open(page, forge);
  await press(page, "Share");
  await answer(page, { Name: "ana", Role: "operator" }, "Make link");
  await expect(dialog(page).getByRole("img", { name: "QR code" })).toBeVisible();
  const link = await dialog(page).getByRole("textbox", { name: "Link" }).inputValue();
  expect(link).toContain(forge.origin);
  await press(dialog(page), "Close");

  const guest = await browser.newPage();
  await guest.goto(link);
  await expect(guest).toHaveURL(`${forge.origin}/`);
  await expect(guest.getByRole("button", { name: "Share" })).toHaveCount(0);
  await press(row(guest.locator("#inbox"), "Which provider?"), "Adyen");
  await expect(toast(guest)).toContainText("Answered t-3-d1");
  expect(machine.read("code/shop/.ringmaster/decisions.jsonl")).toContain('"resolved_by":"ana"');
  await page.getByRole("link", { name: "Audit" }).click();
  await expect(row(page, "Answer t-3-d1").locator(".who")).toHaveText("ana");

  await press(page, "Share");
  await press(dialog(page).getByRole("listitem"), "Revoke");
  await expect(dialog(page)).toContainText("Nobody has a link.");
  await expect(guest.getByLabel("Token")).toBeVisible();

  await guest.getByLabel("Token").fill(machine.forge("shop", "share", "ana", "--expires", "7d"));
  await press(guest, "Sign in");
  await expect(guest.getByText("ana, viewer")).toBeVisible();
  expect(machine.forge("shop", "share", "--list")).toMatch(/ana +viewer +no +in [67] d/);
  machine.forge("shop", "share", "--revoke", "ana");
  await expect(guest.getByLabel("Token")).toBeVisible();
  await guest.close();
});

test("a link for one workspace shows no other, and follows its own", async ({ page, machine, browser }) => {
  machine.writeBeads("shop", [{ id: "s-1" }]);
  machine.writeBeads("hidden", [{ id: "hidden-1" }]);
  spend(machine, "one", 1, { bead: "s-1", project: "shop" });
  spend(machine, "hidden-worker", 4, { bead: "hidden-1", project: "hidden" });
  const forge = await machine.start();
  await open(page, forge);
  await press(page, "Share");
  await dialog(page).getByRole("checkbox", { name: "shop" }).check();
  await answer(page, { Name: "ana" }, "Make link");
  await expect(dialog(page).getByRole("listitem")).toContainText("viewer of shop");

  const guest = await browser.newPage();
  await guest.goto(await dialog(page).getByRole("textbox", { name: "Link" }).inputValue());
  for (const path of "/ /workers /graph /runs /report /metrics /logs /audit /costs /tasks".split(" ")) {
    await guest.goto(forge.origin + path);
    await expect(connection(guest)).toHaveText("Live");
    await expect(guest.locator("body"), path).not.toContainText("hidden");
  }
  machine.writeBeads("hidden", [{ id: "hidden-1" }, { id: "hidden-2" }]);
  machine.writeBeads("shop", [{ id: "s-1" }, { id: "s-2" }]);
  await expect(taskIds(guest)).toHaveText(["s-1", "s-2"]);
  await guest.getByRole("link", { name: "Costs" }).click();
  await expect(guest.locator(".summary strong").first()).toHaveText("$1.00");
  await guest.close();
});

test("a script answers a prompt over the API, and no other prompt than it names", async ({ machine }) => {
  machine.writeBeads("shop", []);
  waitingAgent(machine, "api-3", ["make test", "rm -r build"]);
  const forge = await machine.start();
  const headers = { authorization: `Bearer ${forge.token}`, "content-type": "application/json" };
  const call = async (path: string, body?: object) => {
    const request = body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers };
    return (await fetch(`${forge.origin}/api/v1/${path}`, request)).json();
  };
  const prompt = async () => (await call("workers")).workers[0]?.prompt?.text;
  await expect.poll(prompt).toContain("make test");
  const request = { action: "answer_prompt", arguments: { worker: "api-3", asking: await prompt(), option: 1 } };
  const plan = await call("plans", request);
  expect((await call(`plans/${plan.id}/confirm`, {})).outcome).toBe("done");
  await expect.poll(prompt).toContain("rm -r build");
  expect((await call("plans", request)).error).toBe("api-3 is not at that prompt");
  expect(machine.read("home/ran")).toBe("make test\n");
});

test("HTTPS is served with a certificate, and its cookie is secure", async ({ machine }) => {
  test.skip(!which("openssl"), "openssl is not installed");
  const [cert, key] = [machine.path("cert.pem"), machine.path("key.pem")];
  const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1".split(" ");
  execFileSync("openssl", [...request, "-keyout", key, "-out", cert], { stdio: "ignore" });
  expect(() => machine.forge("shop", "--tls-cert", key, "--tls-key", key)).toThrow("holds no PEM certificate");
  const forge = await machine.start(["--tls-cert", cert, "--tls-key", key]);
  const [response] = await once(https.get(forge.link, { ca: machine.read("cert.pem") }), "response");
  expect([response.statusCode, response.headers["set-cookie"][0].includes("Secure")]).toEqual([303, true]);
});
