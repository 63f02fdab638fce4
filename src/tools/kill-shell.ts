import * as z from "zod";
import { jobResult } from "./bash-output.ts";
import { defineTool } from "./tool.ts";

export const killShell = defineTool({
  name: "KillShell",
  description: "Stop a background job and all that it started.",
  input: z.strictObject({ shell_id: z.string() }),
  access: () => ({ kind: "own" }),
  async run({ shell_id }, { caller }) {
    await caller.jobs.stop(shell_id);
    return jobResult(shell_id, caller);
  },
});
