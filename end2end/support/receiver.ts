import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";

export interface Heard {
  body: string;
  bytes: Buffer;
  headers: http.IncomingHttpHeaders;
}

/** A loopback stand-in for whatever takes alerts. It keeps the posts that it has accepted, by path and query. */
export async function receiver(status: (path: string) => number = () => 200) {
  const heard: Record<string, Heard[]> = { "/topic": [], "/secret": [] };
  const server = http.createServer(async (request, response) => {
    const bytes = await buffer(request);
    const path = request.url ?? "";
    const answer = status(path);
    if (answer < 300 && request.method === "POST") {
      heard[path] ??= [];
      heard[path].push({ body: String(bytes), bytes, headers: request.headers });
    }
    response.writeHead(answer).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  server.unref();
  return { heard, base: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}
