// Tools that stay out of the request. The model gets their names, and a fixed pair of tools to look one up and call it.

import { Ajv2020 } from "ajv/dist/2020.js";
import * as z from "zod";
import { isObject } from "../core/json.ts";
import { oneLine } from "../core/text.ts";
import { estimateTextTokens } from "../model/estimate.ts";
import { refusal } from "../tools/refusal.ts";
import { specOf } from "../tools/registry.ts";
import { defineTool, type Tool } from "../tools/tool.ts";

const WINDOW_SHARE = 0.1;
/** OpenAI takes 128 tools in all. */
const MAX_LISTED_TOOLS = 100;
const CHARS_PER_TOKEN = 3;
const FULL_MATCHES = 3;
const NAMED_MATCHES = 50;

let ajv: Ajv2020 | undefined;

const lacksItems = (node: unknown): boolean =>
  typeof node === "object" &&
  node !== null &&
  ((isObject(node) && [node.type].flat().includes("array") && !node.items) || Object.values(node).some(lacksItems));

/** Whether every provider takes the schema. For one that it does not, a provider refuses the whole request. */
function isPortable(schema: Record<string, unknown>): boolean {
  ajv ??= new Ajv2020({ logger: false, validateFormats: false });
  return (
    !["oneOf", "anyOf", "allOf", "enum", "not"].some((keyword) => keyword in schema) &&
    Object.keys(schema.properties ?? {}).every((name) => /^[\w.-]{1,64}$/.test(name)) &&
    !lacksItems(schema) &&
    ajv.validateSchema(schema) === true
  );
}

function search(tools: readonly Tool[], query: string): Tool[] {
  const exact = tools.filter(({ name }) => name === query.trim());
  if (exact.length > 0) return exact;
  const words = query.toLowerCase().split(/[\s,]+/, 20);
  const hits = (text: string): number => words.filter((word) => text.toLowerCase().includes(word)).length;
  return tools
    .map((tool) => ({ tool, score: 2 * hits(tool.name) + hits(tool.description) }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .map(({ tool }) => tool);
}

function namesWithin(tools: readonly Tool[], maxChars: number): string {
  const names = tools.map(({ name }) => name).join(", ");
  if (names.length <= maxChars) return names;
  const shown = names.slice(0, maxChars).split(", ").slice(0, -1);
  return [...shown, `${tools.length - shown.length} that you can find by keywords`].join(", ");
}

function pairFor(tools: readonly Tool[], namesChars: number): Tool[] {
  const lookup = defineTool({
    name: "McpLookup",
    description: `Get the description and parameters of a tool for McpCall, by its name or by keywords. The tools: ${namesWithin(tools, namesChars)}`,
    input: z.strictObject({ query: z.string() }),
    access: () => ({ kind: "own" }),
    run({ query }) {
      const found = search(tools, query).slice(0, NAMED_MATCHES);
      const full = found.slice(0, FULL_MATCHES).map((tool) => JSON.stringify(specOf(tool)));
      const rest = found.slice(FULL_MATCHES).map(({ name }) => name);
      return {
        text: [...full, ...(rest.length > 0 ? [`Also: ${rest.join(", ")}`] : [])].join("\n") || "No tool matches.",
      };
    },
  });
  const call = defineTool({
    name: "McpCall",
    description: "Call a tool that you have looked up with McpLookup.",
    input: z.strictObject({ name: z.string(), arguments: z.record(z.string(), z.unknown()).optional() }),
    parameters: {
      type: "object",
      properties: { name: { type: "string" }, arguments: { type: "object", additionalProperties: true } },
      required: ["name"],
    },
    forwards: ({ name, arguments: input = {} }) =>
      tools.some((tool) => tool.name === name) ? { name, input } : undefined,
    access: () => ({ kind: "own" }),
    run({ name }) {
      throw refusal(`McpCall has no tool named "${oneLine(name, 100)}".`, "Find its name with McpLookup.");
    },
  });
  return [lookup, call];
}

/** Puts all tools behind the pair when they would crowd the window, and otherwise those with awkward schemas. */
export function fitToWindow(tools: readonly Tool[], windowTokens: number): Tool[] {
  const room = windowTokens * WINDOW_SHARE;
  const isCrowded = tools.length > MAX_LISTED_TOOLS || estimateTextTokens(JSON.stringify(tools.map(specOf))) > room;
  const offeredThrough = (hidden: readonly Tool[]): Tool[] => pairFor(hidden, room * CHARS_PER_TOKEN);
  return tools.map((tool) => (isCrowded || !isPortable(specOf(tool).parameters) ? { ...tool, offeredThrough } : tool));
}
