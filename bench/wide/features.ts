// One turn that leans on one feature, through each way and protocol, at two sizes.
import assert from "node:assert/strict";
import { readdirSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { SeenRequest } from "../../test/support/model-requests.ts";
import { calls, callsAll, type Reply, says } from "../../test/support/model-server.ts";
import type { World } from "../../test/support/scratch.ts";
import { inWorld, measure, startDaemon } from "../measure.ts";
import { WAYS } from "./ways.ts";

export const PROTOCOLS = ["openai", "openai-responses", "anthropic"];
type Way = keyof typeof WAYS;
const ALL_WAYS = Object.keys(WAYS) as Way[];
const MCP_SERVER = fileURLToPath(import.meta.resolve("@modelcontextprotocol/server-everything/dist/index.js"));

interface Feature {
  name: string;
  /** The ordinary one. */
  size: number;
  settings?: object;
  files?: Record<string, string>;
  prompt?(size: number): string;
  /** Nothing once it is time for the answer. It throws if what came back is wrong. */
  reply?(size: number, request: SeenRequest): Reply | undefined;
  answer?(size: number): Reply;
  check?(size: number, world: World): void;
}

export const sourceText = (kilobytes: number) =>
  Array.from({ length: kilobytes * 20 }, (_, at) => `export const v${at} = lookUp("é", ${at});`.padEnd(49, "/")).join(
    "\n",
  );

/** One call a step, each of whose results must match. */
const repeating =
  (call: (step: number) => Reply, result: RegExp) =>
  (size: number, { step, results }: SeenRequest) => {
    if (step > 0) assert.match(results.join(), result);
    return step < size ? call(step) : undefined;
  };
const readNote = repeating((step) => calls("Read", { file_path: "note.txt", limit: step + 1 }), /A note/);

const ON_THE_WIRE: Feature[] = [
  {
    name: "chunks of 4 characters in a reply",
    size: 2000,
    answer: (size) => ({ text: " abc".repeat(size).trim(), chunkChars: 4 }),
  },
  {
    name: "KB in one Write",
    size: 200,
    reply: (size, { step }) => (step ? undefined : calls("Write", { file_path: "new.ts", content: sourceText(size) })),
    check: (size, world) => assert(world.read("new.ts") === sourceText(size)),
  },
  {
    name: "KB of context for 20 steps",
    size: 50,
    prompt: sourceText,
    reply(size, request) {
      assert(request.prompt.length >= size * 1000);
      return readNote(20, request);
    },
  },
];

const TOOLS: Feature[] = [
  {
    name: "steps of Read, Edit and TodoWrite",
    size: 10,
    files: { "big.ts": sourceText(20) },
    reply: repeating(
      (step) =>
        callsAll(
          ["Read", { file_path: "big.ts", offset: step + 1, limit: 5 }],
          ["Edit", { file_path: "big.ts", old_string: `const v${step} `, new_string: `let v${step} ` }],
          ["TodoWrite", { todos: [{ content: `Part ${step}`, status: "in_progress" }] }],
        ),
      /lookUp/,
    ),
    check: (size, world) => assert.equal(world.read("big.ts").match(/export let/g)?.length, size),
  },
  {
    name: "commands",
    size: 5,
    reply: repeating((step) => calls("Bash", { command: `echo ${step} | tee -a ran.txt` }), /^\d+/),
    check: (size, world) => assert.equal(world.read("ran.txt").split("\n").length - 1, size),
  },
  {
    name: "subagents",
    size: 8,
    reply(size, { step, results }) {
      if (step > 0) return void assert.equal(results.filter((text) => text.includes("Found it.")).length, size);
      const task = (_: unknown, at: number): [string, object] => [
        "Task",
        { description: "Look", prompt: `Subagent ${at}` },
      ];
      return callsAll(...Array.from({ length: size }, task));
    },
  },
  {
    name: "calls with a hook",
    size: 5,
    settings: { hooks: { PreToolUse: [{ hooks: [{ type: "command", command: "echo >> hooked.txt" }] }] } },
    reply: readNote,
    check: (size, world) => assert.equal(world.read("hooked.txt").length, size),
  },
  {
    name: "MCP calls",
    size: 10,
    settings: { mcpServers: { all: { command: process.execPath, args: [MCP_SERVER] } } },
    reply: repeating((step) => calls("mcp__all__echo", { message: `number ${step}` }), /number \d/),
  },
];

const SETTINGS = {
  mode: "edits",
  permissions: { allow: ["Bash", "mcp__all"] },
  context: { maxTokens: 2_000_000 },
};

function timeFeature(feature: Feature, protocol: string, ways: Way[]) {
  let size = 0;
  const answer = () => feature.answer?.(size) ?? says("Done.");
  function script(request: SeenRequest) {
    assert.equal(request.protocol, protocol);
    if (request.prompt.startsWith("Warm up")) return says("Ready.");
    if (request.prompt.startsWith("Subagent")) return readNote(2, request) ?? says("Found it.");
    return feature.reply?.(size, request) ?? answer();
  }
  const settings = { ...SETTINGS, ...feature.settings, protocol };
  return inWorld(script, { settings }, async (world) => {
    const row: Record<string, string> = { feature: `${feature.size} → ${feature.size * 10} ${feature.name}`, protocol };
    for (const way of ways) {
      if (way === "daemon") await startDaemon(world).then(() => WAYS.run(world, "Warm up"));
      const cells = [];
      for (size of [feature.size, feature.size * 10]) {
        for (const name of readdirSync(world.project)) rmSync(world.path(name));
        for (const [name, text] of Object.entries({ "note.txt": "A note\n", ...feature.files }))
          world.write(name, text);
        const { value, ms, cpuMs } = await measure(() =>
          WAYS[way](world, `Size ${size}\n${feature.prompt?.(size) ?? ""}`),
        );
        // An editor is shown notices as part of the answer.
        assert(value.endsWith(answer().text ?? ""), `${row.feature} through ${way} answered: ${value.slice(0, 200)}`);
        feature.check?.(size, world);
        cells.push(`${ms} (${cpuMs})`);
      }
      row[way] = cells.join(" → ");
    }
    return row;
  });
}

async function timeAll(features: Feature[], waysFor: (protocol: string) => Way[]) {
  const rows = [];
  const fillingCodeCaches = { name: "", size: 0 };
  for (const protocol of PROTOCOLS) await timeFeature(fillingCodeCaches, protocol, ["batch"]);
  for (const feature of features) {
    for (const protocol of PROTOCOLS) rows.push(await timeFeature(feature, protocol, waysFor(protocol)));
  }
  return rows;
}

export const wire = () => timeAll(ON_THE_WIRE, () => ALL_WAYS);

/** What a tool costs hardly depends on the protocol, so the other two are timed through `run` alone. */
export const tools = () => timeAll(TOOLS, (protocol) => (protocol === PROTOCOLS[0] ? ALL_WAYS : ["run"]));
