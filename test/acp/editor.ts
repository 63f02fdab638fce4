// An editor, played by the SDK's own client.
import { readFileSync } from "node:fs";
import { Writable } from "node:stream";
import { client, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";
import { Ajv2020 } from "ajv/dist/2020.js";
import { expect } from "vitest";
import { jsonLines, type World } from "../support/world.ts";

const schemaFile = new URL("../../node_modules/@agentclientprotocol/sdk/schema/v1/schema.json", import.meta.url);
const specification = new Ajv2020({ strict: false, validateFormats: false }).addSchema(
  JSON.parse(readFileSync(schemaFile, "utf8")),
  "acp",
);
/** The SDK's client passes over what it cannot parse, so what we send is also held to the published schema. */
const PARAMS = { "session/update": "SessionNotification", "session/request_permission": "RequestPermissionRequest" };

interface Options {
  args?: string[];
  capabilities?: object;
  /** Gives the id of the option to pick, or nothing for "cancelled". */
  choose?(request): string | undefined;
}

export async function startEditor(world: World, { args = [], capabilities = {}, choose }: Options = {}) {
  const { child, exited } = world.start(["acp", ...args], { cwd: world.home });
  const received = [];
  const requests = [];
  const input = new ReadableStream({
    start(controller) {
      child.stdout.on("data", (text) => controller.enqueue(Buffer.from(text))).on("end", () => controller.close());
    },
  });
  const { agent } = client()
    .onNotification("session/update", ({ params }) => void received.push(params))
    .onRequest("session/request_permission", ({ params }) => {
      requests.push(params);
      const optionId = choose(params);
      return { outcome: optionId ? { outcome: "selected", optionId } : { outcome: "cancelled" } };
    })
    .connect(ndJsonStream(Writable.toWeb(child.stdin), input));
  const hello = await agent.request("initialize", {
    protocolVersion: PROTOCOL_VERSION,
    clientCapabilities: capabilities,
  });

  const updates = (id: string, kind: string) =>
    received
      .filter(({ sessionId, update }) => sessionId === id && update.sessionUpdate === kind)
      .map(({ update }) => update);
  return {
    agent,
    hello,
    requests,
    updates,
    open: async (more = {}) =>
      (await agent.request("session/new", { cwd: world.project, mcpServers: [], ...more })).sessionId,
    prompt: async (sessionId: string, ...blocks) => {
      const prompt = blocks.map((block) => (typeof block === "string" ? { type: "text", text: block } : block));
      return (await agent.request("session/prompt", { sessionId, prompt })).stopReason;
    },
    chunks: (id: string, kind = "agent_message_chunk") => updates(id, kind).map(({ content }) => content.text),
    /** Each tool call as it stands after its updates. */
    calls: (id: string) =>
      updates(id, "tool_call").map((call) =>
        Object.assign(
          {},
          call,
          ...updates(id, "tool_call_update").filter(({ toolCallId }) => toolCallId === call.toolCallId),
        ),
      ),
    /** Hangs up, and checks that all of stdout was valid protocol. */
    async quit() {
      child.stdin.end();
      const ended = await exited;
      expect(ended.status, ended.stderr).toBe(0);
      for (const { jsonrpc, method, params } of jsonLines(ended.stdout)) {
        expect(jsonrpc).toBe("2.0");
        if (!PARAMS[method]) continue;
        const validate = specification.getSchema(`acp#/$defs/${PARAMS[method]}`);
        expect(validate(params), JSON.stringify(params)).toBe(true);
      }
      return ended;
    },
  };
}
