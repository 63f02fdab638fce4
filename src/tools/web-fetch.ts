import * as z from "zod";
import { hostOf } from "../permissions/private-address.ts";
import { defineTool } from "./tool.ts";

export const webFetch = defineTool({
  name: "WebFetch",
  description: "Get a web page as Markdown, or a text file by its URL.",
  // Not strict: models that know this tool add a `prompt`, which is for a summary that we do not make.
  input: z.object({
    url: z.string().refine(hostOf, "expected a URL that starts with http:// or https://"),
    offset: z.int().min(0).optional().describe("Characters to skip"),
  }),
  access: ({ url }) => ({ kind: "fetch", url }),
  preview: ({ url }) => url,
  run: async ({ url, offset = 0 }, context) => (await import("./web/page.ts")).fetchPage(url, offset, context),
});
