import { jsonLines } from "../support/world.ts";

export const taskFile = (count: number) =>
  Array.from({ length: count }, (_, index) => `${JSON.stringify({ id: `t${index}`, prompt: `Task ${index}` })}\n`).join(
    "",
  );
export const BATCH = ["batch", "tasks.jsonl", "--out", "results.jsonl", "--concurrency", "200"];
export const resultsOf = (world) => jsonLines(world.read("results.jsonl"));
export const statusesOf = (world) => [...new Set(resultsOf(world).map(({ status }) => status))].sort();
