// The ways in which users give a prompt. Each resolves with the answer.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { jsonl } from "../../test/batch/obedient.ts";
import { jsonLines, type World } from "../../test/support/scratch.ts";
import { succeed } from "../measure.ts";

const PROGRAM = `
  import { text } from "node:stream/consumers";
  import { createRuntime } from ${JSON.stringify(new URL("../../dist/index.js", import.meta.url))};
  const runtime = await createRuntime();
  const { answer } = await runtime.run(await text(process.stdin), { onEvent() {} });
  await runtime.close();
  process.stdout.write(answer);`;

const run = async (world: World, input: string) => (await succeed(world, ["run", "-"], { input })).trimEnd();

async function batch(world: World, prompt: string): Promise<string> {
  const file = world.write("../task.jsonl", jsonl([{ prompt }]));
  await succeed(world, ["batch", file, "--out", "../result.jsonl"]);
  return jsonLines(world.read("../result.jsonl"))[0].answer;
}

async function library({ project: cwd, env }: World, prompt: string) {
  const running = promisify(execFile)(process.execPath, ["--input-type=module", "-e", PROGRAM], { cwd, env });
  running.child.stdin?.end(prompt);
  return (await running).stdout;
}

async function acp(world: World, text: string) {
  const { child, send, exited } = world.start(["acp"]);
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  let answer = "";
  async function request(method: string, params: object) {
    send({ jsonrpc: "2.0", id: method, method, params });
    for (;;) {
      const { id, result, error, params: { update } = { update: undefined } } = JSON.parse((await lines.next()).value);
      assert.equal(error, undefined);
      if (id === method) return result;
      if (update?.sessionUpdate === "agent_message_chunk") answer += update.content.text;
    }
  }
  await request("initialize", { protocolVersion: 1, clientCapabilities: {} });
  const { sessionId } = await request("session/new", { cwd: world.project, mcpServers: [] });
  await request("session/prompt", { sessionId, prompt: [{ type: "text", text }] });
  child.stdin.end();
  await exited;
  return answer;
}

/** `daemon` is `run` once a daemon has been started, so it comes last. */
export const WAYS = { run, batch, library, acp, daemon: run };
