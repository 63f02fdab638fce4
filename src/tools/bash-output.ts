import * as z from "zod";
import type { ToolResult } from "../core/tool-result.ts";
import { abortable, deferred } from "../core/waiting.ts";
import { MAX_WAIT_MS, outcomeOf, withNotes } from "./command-outcome.ts";
import { type Caller, defineTool } from "./tool.ts";

export async function jobResult(id: string, { jobs }: Caller): Promise<ToolResult> {
  const { output, result } = await jobs.report(id);
  const summary = `${id}: ${result ? outcomeOf(result) : "still running"}`;
  return { text: withNotes(output, [summary]), display: { summary } };
}

export const bashOutput = defineTool({
  name: "BashOutput",
  description: "Get a background job's state, and its output since you last asked.",
  input: z.strictObject({
    bash_id: z.string(),
    timeout: z.int().min(0).max(MAX_WAIT_MS).optional().describe("First wait up to this many ms for it to end"),
  }),
  access: () => ({ kind: "own" }),
  async run({ bash_id, timeout }, { caller, signal }) {
    if (timeout) {
      const ended = caller.jobs.ended(bash_id);
      const timeUp = deferred();
      const timer = setTimeout(timeUp.resolve, timeout);
      await abortable(Promise.race([ended, timeUp.promise]), signal).finally(() => clearTimeout(timer));
    }
    return jobResult(bash_id, caller);
  },
});
