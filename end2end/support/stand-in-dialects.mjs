// The four APIs that stand-in-api.mjs speaks. `read` says where a conversation stands and how this agent's tools
// are called. `events` gives the stream for an answer, which is its `call` if it has one, and else its `text`.
import { randomUUID } from "node:crypto";
import { resolve } from "node:path";

const HOUR = 3_600_000;
const id = (kind) => `${kind}_${randomUUID()}`;

/** Agents put their own context before the prompt. It names files and commits, so it could hold any marker. */
const lastText = (parts) => (typeof parts === "string" ? parts : (parts.findLast((part) => part.text)?.text ?? ""));

export const anthropic = {
  path: /^\/v1\/messages$/,
  read(request) {
    const tools = request.tools?.map((tool) => tool.name) ?? [];
    const isOpenCode = tools.some((name) => /^(bash|read|write)$/.test(name));
    return {
      tools,
      isWork: isOpenCode || tools.some((name) => /^(Bash|Write|Read$|mcp__)/.test(name)),
      prompt: lastText(request.messages[0].content),
      stepsTaken: JSON.stringify(request.messages).split('"tool_result"').length - 1,
      shell: (command) =>
        isOpenCode ? { name: "bash", input: { command, timeout: HOUR } } : { name: "Bash", input: { command } },
      write: (file, content) =>
        isOpenCode
          ? { name: "write", input: { filePath: file, content } }
          : { name: "Write", input: { file_path: file, content } },
    };
  },
  events({ call, text, tokens }, { model }) {
    const [content_block, delta] = call
      ? [
          { type: "tool_use", id: id("toolu"), name: call.name, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(call.input) },
        ]
      : [
          { type: "text", text: "" },
          { type: "text_delta", text },
        ];
    const usage = { input_tokens: tokens.input, output_tokens: 0 };
    const message = { id: id("msg"), type: "message", role: "assistant", model, usage, content: [] };
    const ending = { stop_reason: call ? "tool_use" : "end_turn" };
    return [
      { type: "message_start", message },
      { type: "content_block_start", index: 0, content_block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: ending, usage: { output_tokens: tokens.output } },
      { type: "message_stop" },
    ];
  },
};

export const openai = {
  path: /^\/v1\/responses$/,
  read({ input, tools: offered, text: form }) {
    // For newer models Codex lists its tools in the input, by namespace.
    const tools = [...(offered ?? []), ...input.flatMap((item) => item.tools ?? [])]
      .flatMap((tool) => tool.tools ?? [tool])
      .map((tool) => tool.name ?? tool.type);
    const calls = input.filter((item) => item.type?.endsWith("_call"));
    const opening = calls.length > 0 ? input.slice(0, input.indexOf(calls[0])) : input;
    // After some seconds Codex hands back a command that is still running, and would end it with the turn.
    const running = /^Process running with session ID (\d+)$/m.exec(input.findLast((item) => item.output)?.output);
    return {
      tools,
      // Its request for a title has tools too, but wants JSON.
      isWork: tools.length > 0 && !form?.format,
      prompt: lastText(opening.findLast((item) => item.role === "user").content),
      stepsTaken: calls.filter((call) => call.name !== "write_stdin").length,
      wait: running && { name: "write_stdin", input: { session_id: Number(running[1]), yield_time_ms: HOUR } },
      shell: (cmd) => ({ name: "exec_command", input: { cmd, yield_time_ms: HOUR } }),
      write(file, text) {
        const lines = text.replace(/\n$/, "").replace(/^/gm, "+");
        return { name: "apply_patch", input: `*** Begin Patch\n*** Add File: ${file}\n${lines}\n*** End Patch\n` };
      },
    };
  },
  events({ call, text, tokens }) {
    const form =
      typeof call?.input === "string"
        ? { type: "custom_tool_call", input: call.input }
        : { type: "function_call", arguments: JSON.stringify(call?.input) };
    const item = call
      ? { ...form, call_id: id("call"), name: call.name }
      : { type: "message", id: id("msg"), role: "assistant", content: [{ type: "output_text", text }] };
    const response = { id: id("resp") };
    const usage = {
      input_tokens: tokens.input,
      output_tokens: tokens.output,
      total_tokens: tokens.input + tokens.output,
    };
    return [
      { type: "response.created", response },
      { type: "response.output_item.done", output_index: 0, item },
      { type: "response.completed", response: { ...response, usage } },
    ];
  },
};

/** The shell and the writing tool of Qwen Code, Copilot CLI and Pi. The first two want full paths, taken from this folder. */
function toolsAmong(names) {
  if (names.includes("read_file"))
    return {
      shell: (command) => ({ name: "run_shell_command", input: { command, is_background: false, timeout: 600_000 } }),
      write: (file, content) => ({ name: "write_file", input: { file_path: resolve(file), content } }),
    };
  if (names.includes("view"))
    return {
      shell: (command) => ({ name: "bash", input: { command, description: "Run a command", initial_wait: 600 } }),
      write: (file, file_text) => ({ name: "create", input: { path: resolve(file), file_text } }),
    };
  return {
    shell: (command) => ({ name: "bash", input: { command } }),
    write: (path, content) => ({ name: "write", input: { path, content } }),
  };
}

export const completions = {
  path: /^\/v1\/chat\/completions$/,
  read({ messages, tools: offered }) {
    const tools = offered?.map((tool) => (tool.function ?? tool.custom).name) ?? [];
    const firstAnswer = messages.findIndex((message) => message.tool_calls);
    const opening = firstAnswer < 0 ? messages : messages.slice(0, firstAnswer);
    return {
      tools,
      isWork: tools.length > 0,
      prompt: lastText(opening.findLast((message) => message.role === "user").content),
      stepsTaken: messages.filter((message) => message.role === "tool").length,
      ...toolsAmong(tools),
    };
  },
  events({ call, text, tokens }, { model }) {
    const called = call && { name: call.name, arguments: JSON.stringify(call.input) };
    const delta = call
      ? { role: "assistant", tool_calls: [{ index: 0, id: id("call"), type: "function", function: called }] }
      : { role: "assistant", content: text };
    const chunk = { id: id("chatcmpl"), object: "chat.completion.chunk", created: 0, model };
    const usage = {
      prompt_tokens: tokens.input,
      completion_tokens: tokens.output,
      total_tokens: tokens.input + tokens.output,
    };
    return [
      { ...chunk, choices: [{ index: 0, delta, finish_reason: null }] },
      { ...chunk, choices: [{ index: 0, delta: {}, finish_reason: call ? "tool_calls" : "stop" }], usage },
    ];
  },
};

export const gemini = {
  path: /^\/v1beta\/models\/.+:streamGenerateContent$/,
  read({ contents, tools: offered }) {
    const tools = offered?.flatMap((tool) => tool.functionDeclarations ?? []).map((tool) => tool.name) ?? [];
    return {
      tools,
      isWork: tools.length > 0,
      prompt: lastText(contents[0].parts),
      stepsTaken: contents.flatMap((content) => content.parts).filter((part) => part.functionResponse).length,
      shell: (command) => ({ name: "run_shell_command", input: { command } }),
      write: (file_path, content) => ({ name: "write_file", input: { file_path, content } }),
    };
  },
  events({ call, text, tokens }) {
    const parts = [call ? { functionCall: { name: call.name, args: call.input } } : { text }];
    const usageMetadata = {
      promptTokenCount: tokens.input,
      candidatesTokenCount: tokens.output,
      totalTokenCount: tokens.input + tokens.output,
    };
    const candidates = [{ content: { role: "model", parts }, finishReason: "STOP" }];
    return [{ candidates, usageMetadata, responseId: id("resp") }];
  },
};
