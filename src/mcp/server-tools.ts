// What one server offers, as tools of ours.

import { ProtocolError } from "@modelcontextprotocol/client";
import * as z from "zod";
import { isObject } from "../core/json.ts";
import { clipMiddle, oneLine } from "../core/text.ts";
import type { Tool } from "../tools/tool.ts";
import { offeredNames } from "./names.ts";
import { resultOfCall, resultOfResource } from "./results.ts";
import type { Server, Started } from "./server.ts";

const MAX_DESCRIPTION_CHARS = 8000;

/** A relative path would otherwise give a task the checkout's copy of a file that it has changed, as if it were its own. */
const NOT_THE_WORKTREE = "[Project files that this server shows are the main checkout's, without your changes.]";

const Listed = z.object({
  name: z.string().min(1),
  description: z.string().nullish(),
  inputSchema: z.looseObject({ type: z.literal("object").optional() }),
  annotations: z.object({ readOnlyHint: z.unknown().optional() }).nullish(),
  execution: z.object({ taskSupport: z.unknown().optional() }).nullish(),
});

/** The server checks the arguments against its own schema. */
const Arguments = z.record(z.string(), z.unknown());

/** A tool under the server's own name for it. */
type Offer<Input = unknown> = Omit<Tool<Input>, "access"> & { isReadOnly: boolean };

export interface McpTool extends Tool {
  readonly isReadOnly: boolean;
  readonly mayChangeFiles: boolean;
}

function offerOf(server: Server, { name, description, inputSchema, annotations }: z.infer<typeof Listed>): Offer {
  const { $schema: _, ...schema } = inputSchema;
  const parameters = { properties: {}, ...schema, type: "object" as const };
  // Given no output schema, the SDK does not fail a call that has taken effect over the shape of its result.
  const toolDefinition = { name, inputSchema: parameters };
  return {
    name,
    description: clipMiddle(description || name, MAX_DESCRIPTION_CHARS),
    input: Arguments,
    parameters,
    isReadOnly: annotations?.readOnlyHint === true,
    run: (input: z.infer<typeof Arguments>, { signal }) =>
      server
        .request(
          (client, options) => client.callTool({ name, arguments: input }, { ...options, toolDefinition }),
          signal,
        )
        .then(resultOfCall),
  };
}

function resourceOffers(server: Server): Offer[] {
  const list: Offer = {
    name: "list_resources",
    description: `List the resources of ${server.definition.name}.`,
    input: z.object({}),
    isReadOnly: true,
    async run(_, { signal }) {
      const [{ resources }, templates] = await Promise.all([
        server.request((client, options) => client.listResources(undefined, options), signal),
        server.request(async (client, options) => {
          const listing = client.listResourceTemplates(undefined, options);
          // Many servers that have resources lack this method.
          return (await listing.catch((error) => (error instanceof ProtocolError ? undefined : listing)))
            ?.resourceTemplates;
        }, signal),
      ]);
      const all = [...resources, ...(templates ?? []).map((template) => ({ ...template, uri: template.uriTemplate }))];
      return {
        text: all.map(({ uri, name, description }) => `${uri} ${oneLine(description ?? name, 200)}`).join("\n"),
      };
    },
  };
  const read: Offer<{ uri: string }> = {
    name: "read_resource",
    description: `Read a resource of ${server.definition.name}.`,
    input: z.strictObject({ uri: z.string() }),
    isReadOnly: true,
    run: async ({ uri }, { signal }) =>
      resultOfResource(
        (await server.request((client, options) => client.readResource({ uri }, options), signal)).contents,
      ),
  };
  return [list, read];
}

/** A tool that cannot be used is left out, with a warning, and costs the others nothing. */
export function toolsOf(server: Server, started: Started, prefix: string): { tools: McpTool[]; warnings: string[] } {
  const warnings: string[] = [];
  const offers = new Map<string, Offer>();
  const hasResources = started.connection.client.getServerCapabilities()?.resources;
  for (const offer of hasResources ? resourceOffers(server) : []) offers.set(offer.name, offer);
  for (const entry of started.tools) {
    const { data, error } = Listed.safeParse(entry);
    const leaveOut = (why: string): number =>
      warnings.push(
        `The tool ${oneLine(String(isObject(entry) && entry.name), 100)} of the MCP server ${server.definition.name} is left out: ${why}.`,
      );
    const field = error?.issues[0]?.path[0]?.toString() ?? "entry";
    if (!data) leaveOut(field === "inputSchema" ? "its input schema is not of an object" : `its ${field} is not valid`);
    else if (data.execution?.taskSupport === "required") leaveOut("it runs only as an MCP task");
    else offers.set(data.name, offerOf(server, data));
  }

  // In a fixed order, so that a provider's cache of the prompt outlasts a restart.
  const tools = [...offeredNames(prefix, [...offers.keys()].sort())].map(([own, name]): McpTool => {
    const offer = offers.get(own) as Offer;
    const { isReadOnly } = offer;
    const origin = { server: server.definition.name, tool: own, changesFiles: server.definition.changesFiles };
    const mayChangeFiles = origin.changesFiles && !isReadOnly;
    return {
      ...offer,
      name,
      mayChangeFiles,
      access: () => ({ kind: "external", isReadOnly, origin }),
      async run(input, context) {
        const result = await offer.run(input, context);
        const seesCheckout = origin.changesFiles && context.caller.policy.worktree;
        return seesCheckout ? { ...result, text: `${result.text}\n${NOT_THE_WORKTREE}` } : result;
      },
    };
  });
  return { tools, warnings };
}
