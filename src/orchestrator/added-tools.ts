// Tools from outside the product. What loads them is itself loaded only when some are configured.
import type { CustomTool } from "../tools/custom-tool.ts";
import type { Tool } from "../tools/tool.ts";

/** Loaded once for a session or a batch, so that its list of tools never changes. */
export interface AddedTools {
  tools: Tool[];
  /** What was left out, and why. */
  notices: string[];
}

/** Never rejects: what cannot be loaded is left out, with a notice. */
export async function loadAddedTools(given: readonly CustomTool[]): Promise<AddedTools> {
  const { adaptTool } = await import("../tools/custom-tool.ts");
  const added: AddedTools = { tools: [], notices: [] };
  for (const tool of given) {
    try {
      added.tools.push(adaptTool(tool));
    } catch (error) {
      added.notices.push(`The tool ${tool.name} is left out. ${error}`);
    }
  }
  return added;
}
