import { startModel } from "../support/model.ts";
import { createWorld, jsonLines } from "../support/world.ts";
import { jsonl, obedient } from "./obedient.ts";

/** A world with a task file and a results file beside its project, and by default the obedient model. */
export async function batchWorld(tasks: object[], { script = obedient, files = {}, settings = {} } = {}) {
  const model = await startModel(script);
  const world = createWorld({ model, files, settings });
  const setTasks = (list: object[]) => world.write("../tasks.jsonl", jsonl(list));
  const file = setTasks(tasks);
  const args = (...flags: string[]) => ["batch", file, "--out", "../results.jsonl", "--mode", "bypass", ...flags];
  const results = () => jsonLines(world.read("../results.jsonl"));
  return {
    ...world,
    model,
    file,
    setTasks,
    args,
    results,
    batch: (...flags: string[]) => world.run(args(...flags)),
    byId: () => Object.fromEntries(results().map((result) => [result.id, result])),
    statuses: () => results().map(({ status }) => status),
  };
}
