// Opt-in: runs against a real inference server. docs/providers.md says how.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { calls, says, startModel } from "../support/model.ts";
import { createWorld, until } from "../support/world.ts";
import { connect, PROTOCOLS, user } from "./fixtures.ts";

const { LLAMA_SERVER, LLAMA_MODEL } = process.env;
const TEMPLATE = fileURLToPath(new URL("../fixtures/chatml-tools.jinja", import.meta.url));
const EXAMPLES = { "a.txt": "apple", "b.md": "river", "todo.txt": "window" };

describe.skipIf(!LLAMA_SERVER || !LLAMA_MODEL)("llama-server", { timeout: 600_000 }, () => {
  let server: ReturnType<typeof spawn>;
  let origin: string;

  beforeAll(async () => {
    const flags = "--host 127.0.0.1 --port 0 --offline --ctx-size 4096 --parallel 1 --threads 1".split(" ");
    server = spawn(LLAMA_SERVER, [...flags, "--model", LLAMA_MODEL, "--chat-template-file", TEMPLATE], { env: {} });
    let log = "";
    for (const output of [server.stdout, server.stderr]) output.on("data", (text) => (log += text));
    origin = await until(() => {
      if (server.exitCode !== null) throw new Error(log);
      return /server is listening on (http:\S+)/.exec(log)?.[1];
    });
  });
  afterAll(async () => {
    if (server.kill()) await once(server, "close");
  });

  describe.each(PROTOCOLS)("on %s", (protocol) => {
    test("a reply streams in pieces, and stops at the output limit", async () => {
      const pieces = [];
      const ask = await connect({ origin }, protocol, { temperature: 0, maxOutputTokens: 16 });
      const prompt = { system: "You are helpful.", tools: [], hash: "plain" };
      const attempt = await ask([user("Tell a long story.")], { prompt, onDelta: ({ text }) => pieces.push(text) });
      expect(attempt).toMatchObject({ message: { text: pieces.join("") }, tokens: { outputTokens: 16 } });
      expect(pieces.length).toBeGreaterThan(5);
    });

    test("a prompt over the window is an overflow", async () => {
      const ask = await connect({ origin }, protocol);
      expect((await ask([user("word ".repeat(6000))])).fault.code).toBe("model_overflow");
    });

    test("the model calls a tool and answers from its result", async () => {
      // A model this small calls tools only by example, so a scripted one takes the session's first turns.
      const names = Object.keys(EXAMPLES);
      const model = await startModel(
        names.flatMap((name) => [calls("Read", { file_path: name }), says(`It says ${EXAMPLES[name]}.`)]),
      );
      const settings = { protocol, temperature: 0, maxOutputTokens: 60, tools: { enabled: ["Read"] } };
      const world = createWorld({ model, settings, files: { ...EXAMPLES, "notes.txt": "lantern" } });
      for (const [turn, name] of names.entries()) {
        await world.run(["run", `What is in ${name}?`, ...(turn > 0 ? ["--continue"] : [])]);
      }
      const args = ["run", "What is in notes.txt?", "--continue", "--max-steps", "4"];
      const { status, stdout, stderr } = await world.run(args, { env: { RUNTIME_BASE_URL: origin } });
      expect({ status, stdout }, stderr).toEqual({ status: 0, stdout: expect.stringContaining("lantern") });
    });
  });
});
