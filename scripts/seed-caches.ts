// Runs the built product against a stand-in model, and keeps the code caches that it makes. With the Node that built
// it, even the first command in a new state folder, as in CI, then starts from compiled code.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { json } from "node:stream/consumers";
import { promisify } from "node:util";

/** By prompt, the calls of the first reply. Any other reply ends the turn. */
const CALLS: Record<string, [name: string, input: object][]> = {
  delegate: [["Task", { description: "Work", prompt: "work" }]],
  work: [
    ["Write", { file_path: "notes", content: "old" }],
    ["Read", { file_path: "notes" }],
    ["Edit", { file_path: "notes", old_string: "old", new_string: "new" }],
    ["Grep", { pattern: "new" }],
    ["Bash", { command: "ls" }],
  ],
};

/** A cache grows with the code that ran, and so does the time to load it: for `run`, the plain prompt's is kept. */
const COMMANDS = [
  ["run", "delegate"],
  ["run", "answer"],
  ["batch", "tasks.jsonl", "--isolation", "none"],
];

function replyTo(messages: { content: string }[]): string {
  const calls = (messages.length === 2 && CALLS[messages[1]?.content.split("\n")[0] ?? ""]) || [];
  const tool_calls = calls.map(([name, input], index) => ({
    index,
    id: `call_${index}`,
    function: { name, arguments: JSON.stringify(input) },
  }));
  const choice = { index: 0, delta: { content: "Done.", tool_calls }, finish_reason: "stop" };
  return `data: ${JSON.stringify({ choices: [choice] })}\n\ndata: [DONE]\n\n`;
}

export async function seedCaches(dist: string): Promise<void> {
  const model = createServer(async (request, response) => {
    const { messages } = (await json(request)) as { messages: { content: string }[] };
    response.writeHead(200, { "content-type": "text/event-stream" }).end(replyTo(messages));
  });
  await once(model.listen(0, "127.0.0.1"), "listening");
  const RUNTIME_BASE_URL = `http://127.0.0.1:${(model.address() as AddressInfo).port}`;
  const root = mkdtempSync(join(tmpdir(), "runtime-build-"));
  try {
    const homes = await Promise.all(
      COMMANDS.map(async (args) => {
        const cwd = mkdtempSync(join(root, "home-"));
        writeFileSync(join(cwd, "tasks.jsonl"), '"work"\n');
        const env = { PATH: process.env.PATH, HOME: cwd, RUNTIME_BASE_URL, RUNTIME_MODEL: "stand-in" };
        const argv = [resolve(dist, "cli.cjs"), ...args, "--mode", "bypass"];
        await promisify(execFile)(process.execPath, argv, { cwd, env, timeout: 60_000 });
        return cwd;
      }),
    );
    for (const home of homes) cpSync(join(home, ".runtime/cache"), join(dist, "cache"), { recursive: true });
  } finally {
    model.close().closeAllConnections();
    rmSync(root, { recursive: true, force: true });
  }
}
