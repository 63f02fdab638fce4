import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { jsonl, obedient } from "../batch/obedient.ts";
import { type Script, startModel } from "../support/model.ts";
import { lacks } from "../support/needs.ts";
import { createWorld, jsonLines } from "../support/world.ts";
import { launchWorker, serveRedis } from "./redis.ts";

export const lacksRedis = lacks("redis-server", "--version");

export const stepsOf = ({ messages }) => messages.filter(({ role }) => role === "assistant").length;

/** The obedient model, which holds its replies to agents that have taken so many steps until a gate opens. */
export const heldAt = (gates: Record<number, { opened: Promise<void> }>) => async (request) => {
  await gates[stepsOf(request)]?.opened;
  return obedient(request);
};

interface Options {
  script?: Script;
  files?: Record<string, string>;
  redisArgs?: Parameters<typeof serveRedis>[0];
  urlOf?: (port: string) => string;
}

/** A submitter in a repository, with no model or key of its own, and a Redis that it shares with its workers. */
export async function queueWorld(tasks: object[], { script = obedient, files = {}, redisArgs, urlOf }: Options = {}) {
  const model = await startModel(script);
  const redis = await serveRedis(redisArgs);
  onTestFinished(redis.close);
  const url = urlOf?.(redis.port) ?? redis.url;
  const world = createWorld({ files: { "README.md": "Hello\n", ...files } });
  world.commitAll();
  const setTasks = (list: object[]) => world.write("../tasks.jsonl", jsonl(list));
  const file = setTasks(tasks);
  const args = (...flags: string[]) => ["batch", file, "--out", "../results.jsonl", "--queue", url, ...flags];
  const results = () => jsonLines(world.read("../results.jsonl"));
  async function worker(flags = ["--mode", "bypass"], more: Parameters<typeof launchWorker>[2] = {}) {
    const launched = launchWorker(url, model, { ...more, flags });
    onTestFinished(launched.world.close);
    await launched.says("takes tasks");
    return launched;
  }
  const journals = join(world.state, "journals");
  return {
    journal: () =>
      existsSync(journals)
        ? readdirSync(journals)
            .map((name) => world.read(join(journals, name)))
            .join("")
        : "",
    ...world,
    ...{ model, redis, url, file, setTasks, args, results, worker },
    batch: (...flags: string[]) => world.run(args(...flags)),
    byId: () => Object.fromEntries(results().map((result) => [result.id, result])),
    statuses: () => results().map(({ status }) => status),
  };
}
