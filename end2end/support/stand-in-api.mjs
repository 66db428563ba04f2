// A loopback stand-in for the APIs of all the agents that FORGE can start.
// Its arguments are a FOLDER, and the file to write its port to if that is not FOLDER/port.
// It takes the steps that FOLDER/script.json lists, and then says "Done." A step is one of:
//   "ls"                              a shell command
//   {"write": "a.txt", "text": "…"}   a file, written with the agent's own tool
//   {"name": "Read", "input": {…}}    any tool's name and input
//   "ASK"                             a question, for Claude Code
//   {"say": "Which one?"}             words in place of "Done.", which end this turn and each later one
// The script may also be {"MARKER": [steps], …}. The first marker that the prompt contains then picks the list.
// A prompt that asks for the completion signal gets that too.
// It holds back its first answer until that file exists, so that a test can see the agent at work.
// It writes the tools that it was offered to FOLDER/tools.txt, and the latest request for work to FOLDER/request.json.
// Each answer to a request with tools uses 25,000 tokens in and 20,000 out: $0.25 at claude-sonnet-5-6's prices.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { anthropic, completions, gemini, openai } from "./stand-in-dialects.mjs";

const [folder, portFile = `${folder}/port`] = process.argv.slice(2);
const script = `${folder}/script.json`;
const options = ["SQLite", "Postgres"].map((label) => ({ label, description: "A database" }));
const question = { questions: [{ question: "Which database?", header: "Database", multiSelect: false, options }] };

function stepsFor(prompt) {
  const steps = JSON.parse(fs.readFileSync(script));
  return Array.isArray(steps) ? steps : (Object.entries(steps).find(([marker]) => prompt.includes(marker))?.[1] ?? []);
}

function callFor(step, turn) {
  if (step === "ASK") return { name: "AskUserQuestion", input: question };
  if (typeof step === "string") return turn.shell(step);
  return step?.write ? turn.write(step.write, step.text) : step;
}

function answer(turn) {
  const text = `Done.${/<promise>\w+<\/promise>/.exec(turn.prompt)?.[0] ?? ""}`;
  // An agent also asks for such things as a title.
  if (!turn.isWork) return { text, tokens: { input: 0, output: 0 } };
  fs.writeFileSync(`${folder}/tools.txt`, turn.tools.join(" "));
  const step = stepsFor(turn.prompt)[turn.stepsTaken];
  const tokens = { input: 25_000, output: 20_000 };
  if (step?.say && !turn.wait) return { text: step.say, tokens };
  return { call: turn.wait ?? callFor(step, turn), text, tokens };
}

const server = http.createServer(async (request, response) => {
  const dialect = [anthropic, openai, completions, gemini].find(({ path }) => path.test(request.url.split("?")[0]));
  if (request.method !== "POST" || !dialect) return response.writeHead(404).end("{}");
  const body = await json(request);
  while (!fs.existsSync(script)) await sleep(100);
  response.writeHead(200, { "content-type": "text/event-stream", "request-id": `req_${randomUUID()}` });
  const turn = dialect.read(body);
  if (turn.isWork) fs.writeFileSync(`${folder}/request.json`, JSON.stringify(body));
  for (const event of dialect.events(answer(turn), body)) {
    response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
  }
  response.end();
});
server.listen(0, "127.0.0.1", () => fs.writeFileSync(portFile, String(server.address().port)));
