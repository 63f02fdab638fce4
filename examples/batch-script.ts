// A batch from a program: one task for each file named, with a tool that runs in this process.
//   npx tsx examples/batch-script.ts src/a.js src/b.js
import { createRuntime, defineTool } from "runtime";
import * as z from "zod";

const findings: string[] = [];

const report = defineTool({
  name: "Report",
  description: "Report one bug that you found.",
  input: z.object({ file: z.string(), line: z.int(), problem: z.string() }),
  run({ file, line, problem }) {
    findings.push(`${file}:${line}: ${problem}`);
    return "Noted.";
  },
});

const interruption = new AbortController();
process.once("SIGINT", () => interruption.abort());

const runtime = await createRuntime({
  tools: [report],
  settings: { tools: { enabled: ["Read", "Grep", "Glob", "Report"] }, permissions: { allow: ["Report"] } },
});
try {
  const tasks = process.argv.slice(2).map((file) => ({ id: file, prompt: `Review ${file}, and Report each bug.` }));
  const { results, counts } = await runtime.batch(tasks, {
    isolation: "none",
    // The findings live in this process alone, so every run must review every file.
    fresh: true,
    signal: interruption.signal,
    onEvent(event) {
      if (event.type === "task.ended") console.error(event.result.id, event.result.status, event.result.error ?? "");
    },
  });
  for (const finding of findings.sort()) console.log(finding);
  process.exitCode = counts.done === results.length ? 0 : 1;
} finally {
  await runtime.close();
}
