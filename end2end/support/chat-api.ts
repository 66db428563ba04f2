import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { Machine } from "./machine";

/** Words, a tool with its input, or a promise that holds the rest of the answer back. */
export type Piece = string | [string, object] | Promise<void>;

/** A loopback stand-in for the Messages API, which gives these answers in turn. A number is an error. Each costs $0.10. */
export async function standInApi(machine: Machine, answers: (Piece[] | number)[]): Promise<string[]> {
  const requests: string[] = [];
  const server = http.createServer(async (request, response) => {
    const answer = answers[requests.push(JSON.stringify(await json(request))) - 1] ?? 404;
    if (typeof answer === "number" || request.headers["x-api-key"] !== "dummy-key") {
      return response.writeHead(Number(answer) || 401).end('{"error": {"message": "Not today"}}');
    }
    const send = (type: string, event = {}) => response.write(`data: ${JSON.stringify({ type, ...event })}\n\n`);
    response.writeHead(200, { "content-type": "text/event-stream" });
    send("message_start", { message: { usage: { output_tokens: 10_000 } } });
    send("content_block_start", { index: 0, content_block: { type: "text", text: "" } });
    for (const [index, piece] of answer.entries()) {
      if (typeof piece === "string") {
        send("content_block_delta", { index: 0, delta: { type: "text_delta", text: piece } });
      } else if (Array.isArray(piece)) {
        const content_block = { type: "tool_use", id: `t${requests.length}-${index}`, name: piece[0], input: piece[1] };
        send("content_block_start", { index: index + 1, content_block });
      } else await piece;
    }
    send("message_stop");
    response.end();
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const ANTHROPIC_BASE_URL = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  Object.assign(machine.environment, { ANTHROPIC_BASE_URL, ANTHROPIC_API_KEY: "dummy-key" });
  return requests;
}
