// An MCP server that misbehaves on request. It notes its pid and each message in the file named by its first argument.
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const [log, manner] = process.argv.slice(2);
const note = (entry) => appendFileSync(log, `${JSON.stringify({ pid: process.pid, ...entry })}\n`);
const isModern = manner === "modern";
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const said = (text) => ({ content: [{ type: "text", text }] });
const tool = (name, more) => ({ name, description: `Does ${name}.`, inputSchema: { type: "object" }, ...more });

const PAGES = [
  [
    ...["die", "hang", "big", "empty", "picture", "a.b", "a_b", "a/b", "x".repeat(70)].map((name) => tool(name)),
    tool("peek", { annotations: { readOnlyHint: true } }),
  ],
  [
    tool("scalar", { inputSchema: { type: "string" } }),
    tool("either", { inputSchema: { oneOf: [{ required: ["a"] }, { required: ["b"] }] } }),
    tool("misspelt", { inputSchema: { type: "object", properties: { a: { type: "text" } } } }),
    tool("shaped", { outputSchema: { type: "object", required: ["missing"] } }),
  ],
];

function call(name) {
  if (name === "die") {
    console.error("out of cheese");
    process.exit(3);
  }
  if (name === "hang") return undefined;
  if (name === "big") return said("😀".repeat(1_300_000));
  if (name === "empty") return { content: [] };
  if (name === "picture") return { content: [{ type: "image", mimeType: "image/png", data: btoa("<html>") }] };
  if (name === "shaped") return { content: [], structuredContent: { n: 1 } };
  return said(`ran ${name}`);
}

function resultOf({ method, params }) {
  const capabilities = { tools: {} };
  if (method === "server/discover") return { supportedVersions: ["2026-07-28"], capabilities };
  if (method === "initialize") {
    return { protocolVersion: params.protocolVersion, capabilities, serverInfo: { name: "odd", version: "1" } };
  }
  if (method === "tools/list") return params?.cursor ? { tools: PAGES[1] } : { tools: PAGES[0], nextCursor: "2" };
  return method === "tools/call" ? call(params.name) : {};
}

note({ method: "start" });
console.log('A banner.\n{"level":"info"}');
// It stays when its stdin closes, so only the launcher can end it.
setInterval(() => {}, 60_000);
for await (const line of createInterface({ input: process.stdin })) {
  const message = JSON.parse(line);
  const { id, method } = message;
  note({ method, name: message.params?.name });
  if (id === undefined || manner === "silent") continue;
  if (isModern && method === "initialize") send({ id, error: { code: -32601, message: "Method not found" } });
  else {
    const result = resultOf(message);
    const modern = isModern && { resultType: "complete", ttlMs: 0, cacheScope: "private" };
    if (result) send({ id, result: { ...result, ...modern } });
  }
}
