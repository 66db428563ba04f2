import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { expect, open, test } from "../support/fixtures";

test("each cause alerts once, across a failure and a restart, with a link back", async ({ page, machine }) => {
  // A loopback stand-in for ntfy and for a webhook.
  const heard: Record<string, { body: string; headers: http.IncomingHttpHeaders }[]> = { "/topic": [], "/secret": [] };
  let isDown = true;
  const receiver = http.createServer(async (request, response) => {
    const body = await text(request);
    if (!isDown) heard[request.url ?? ""].push({ body, headers: request.headers });
    response.writeHead(isDown ? 503 : 200).end();
  });
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  receiver.unref();
  const base = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}`;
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
