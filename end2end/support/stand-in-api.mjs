// A loopback stand-in for the Anthropic Messages API. It writes its port to FOLDER/port.
// It makes the calls that FOLDER/script.json lists, each a shell command, a tool's name and input, or ASK
// for a question, and then says "Done." It writes the tools that it was offered to FOLDER/tools.txt.
// A prompt that asks for the completion signal gets that too.
// It holds back its first answer until that file exists, so that a test can see the agent at work.
// Each answer to a request with tools costs $0.25 at claude-sonnet-5-6's prices.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const folder = process.argv[2];
const script = `${folder}/script.json`;
const options = ["SQLite", "Postgres"].map((label) => ({ label, description: "A database" }));
const question = { questions: [{ question: "Which database?", header: "Database", multiSelect: false, options }] };

function events(request) {
  const hasTools = request.tools?.some((tool) => /^(Bash|mcp__)/.test(tool.name));
  if (hasTools) fs.writeFileSync(`${folder}/tools.txt`, request.tools.map((tool) => tool.name).join(" "));
  const step = JSON.parse(fs.readFileSync(script))[JSON.stringify(request.messages).split('"tool_result"').length - 1];
  const callsTool = hasTools && step;
  const [name, input] =
    step === "ASK" ? ["AskUserQuestion", question] : [step?.name ?? "Bash", step?.input ?? { command: step }];
  const [content_block, delta] = callsTool
    ? [
        { type: "tool_use", id: `toolu_${randomUUID()}`, name, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(input) },
      ]
    : [
        { type: "text", text: "" },
        {
          type: "text_delta",
          text: `Done.${/<promise>\w+<\/promise>/.exec(JSON.stringify(request.messages[0]))?.[0] ?? ""}`,
        },
      ];
  const usage = { input_tokens: hasTools ? 25_000 : 0, output_tokens: 0 };
  const message = { id: `msg_${randomUUID()}`, type: "message", role: "assistant", model: request.model, usage };
  const ending = { stop_reason: callsTool ? "tool_use" : "end_turn" };
  return [
    { type: "message_start", message: { ...message, content: [] } },
    { type: "content_block_start", index: 0, content_block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: ending, usage: { output_tokens: hasTools ? 20_000 : 0 } },
    { type: "message_stop" },
  ];
}

const server = http.createServer(async (request, response) => {
  if (request.method !== "POST" || request.url.split("?")[0] !== "/v1/messages") {
    return response.writeHead(404).end("{}");
  }
  const body = await json(request);
  while (!fs.existsSync(script)) await sleep(100);
  response.writeHead(200, { "content-type": "text/event-stream", "request-id": `req_${randomUUID()}` });
  for (const event of events(body)) response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  response.end();
});
server.listen(0, "127.0.0.1", () => fs.writeFileSync(`${folder}/port`, String(server.address().port)));
