// Pi asks about nothing, so this extension holds a run to its grant. FORGE puts `grant` on a line above.
import { lstatSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";

const READING_TOOLS = ["read", "grep", "find", "ls"];
const WRITING_TOOLS = ["write", "edit"];
// What is written there could be run later, by git or by Pi.
const GUARDED_FOLDERS = [".git", ".pi"];
// Arguments in which a shell finds nothing to run, expand or redirect.
const PLAIN = /^(?:[\w \t.,:=+@%/-]|'[^']*'|"[^"$`\\]*")*$/;

function mayRun(line) {
  const command = line.trim();
  const goesOnPlainly = (start) => `${command} `.startsWith(`${start} `) && PLAIN.test(command.slice(start.length));
  return grant.lines.includes(command) || grant.starts.some(goesOnPlainly);
}

/** With its links followed, though its last parts may not exist yet. A broken link throws, which blocks the call. */
function realPath(path) {
  if (lstatSync(path, { throwIfNoEntry: false })) return realpathSync(path);
  return join(realPath(dirname(path)), basename(path));
}

function mayWrite(path) {
  const parts = relative(realpathSync(grant.worktree), path).split(sep);
  return parts[0] !== ".." && !parts.some((part) => GUARDED_FOLDERS.includes(part.toLowerCase()));
}

function refusal({ toolName, input }, folder) {
  if (READING_TOOLS.includes(toolName)) return undefined;
  if (WRITING_TOOLS.includes(toolName)) {
    // Pi then writes the very path that was judged.
    input.path = realPath(resolve(folder, input.path.replace(/^@/, "")));
    return mayWrite(input.path) ? undefined : "This run may change only the files of its worktree.";
  }
  if (toolName !== "bash") return `This run may not use ${toolName}.`;
  if (mayRun(input.command)) return undefined;
  return `This run may use only these commands, one at a time: ${[...grant.starts, ...grant.lines].join(", ")}`;
}

export default function (pi) {
  pi.on("tool_call", (call, context) => {
    const reason = refusal(call, context.cwd);
    return reason && { block: true, reason };
  });
}
