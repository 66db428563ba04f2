import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

/** A loopback stand-in for ntfy and for a webhook. */
export async function receiver(isDown = () => false) {
  const heard: Record<string, { body: string; headers: http.IncomingHttpHeaders }[]> = { "/topic": [], "/secret": [] };
  const server = http.createServer(async (request, response) => {
    const body = await text(request);
    if (!isDown()) heard[request.url ?? ""].push({ body, headers: request.headers });
    response.writeHead(isDown() ? 503 : 200).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  server.unref();
  return { heard, base: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}
