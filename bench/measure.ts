// What the benchmarks share. CPU and memory are read from /proc, so they need Linux.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { type Script, serveModel } from "../test/support/model-server.ts";
import { scratchWorld, until, type World } from "../test/support/scratch.ts";

const TICK_MS = 10;
const PAGE_MIB = 4096 / 2 ** 20;

export const rounded = (value: number, digits = 0) => Number(value.toFixed(digits));

export const percentile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1] ?? Number.NaN;

/** A process and all below it. */
function family(pid: number | string): { ownMs: number; endedMs: number; mebibytes: number }[] {
  try {
    const [name = "", rest = ""] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ");
    // The compiler that tsx keeps beside a benchmark.
    if (name.endsWith("(esbuild")) return [];
    const fields = rest.split(" ");
    const field = (at: number) => Number(fields[at]);
    const parents = pid === "self" ? [process.pid] : readdirSync(`/proc/${pid}/task`);
    const children = parents.flatMap(
      (id) => readFileSync(`/proc/${pid}/task/${id}/children`, "utf8").match(/\d+/g) ?? [],
    );
    const [ownMs, endedMs] = [(field(11) + field(12)) * TICK_MS, (field(13) + field(14)) * TICK_MS];
    return [{ ownMs, endedMs, mebibytes: field(21) * PAGE_MIB }, ...children.flatMap(family)];
  } catch {
    return []; // It ended meanwhile.
  }
}

/** Of all the processes that this one started, with theirs. The scripted model runs in this one, and so is left out. */
export function usage() {
  const [self, ...others] = family("self");
  assert(self, "The benchmarks need /proc.");
  const { endedMs } = self;
  return {
    endedCpuMs: endedMs,
    cpuMs: others.reduce((sum, other) => sum + other.ownMs + other.endedMs, endedMs),
    mebibytes: rounded(others.reduce((sum, other) => sum + other.mebibytes, 0)),
  };
}

export async function measure<T>(work: () => T | Promise<T>) {
  let peakMiB = 0;
  const sampler = setInterval(() => {
    peakMiB = Math.max(peakMiB, usage().mebibytes);
  }, 100);
  const [cpuBefore, startedAt] = [usage().cpuMs, performance.now()];
  try {
    const value = await work();
    return { value, ms: rounded(performance.now() - startedAt), cpuMs: usage().cpuMs - cpuBefore, peakMiB };
  } finally {
    clearInterval(sampler);
  }
}

/** Gives what the command printed, or throws if it failed. */
export async function succeed(world: World, ...command: Parameters<World["run"]>) {
  const { status, stdout, stderr } = await world.run(...command);
  assert.equal(status, 0, (stdout + stderr).slice(-2000));
  return stdout;
}

/** Runs `work` in a scratch world with a scripted model. It throws if the script did, or a request was invalid. */
export async function inWorld<T>(
  script: Script,
  options: Omit<Parameters<typeof scratchWorld>[0], "model">,
  work: (world: World) => Promise<T>,
) {
  const model = await serveModel(script, { keepRequests: false });
  const world = scratchWorld({ ...options, model });
  try {
    const value = await work(world);
    assert.deepEqual(model.problems, []);
    return value;
  } finally {
    await Promise.all([world.close(), model.close()]);
  }
}

/** As a child of this process, so that `usage` counts it. */
export async function startDaemon(world: World) {
  const { child } = world.start(["start", "--foreground"]);
  await until(async () => {
    assert.equal(child.exitCode, null, "The daemon ended.");
    return (await world.run(["status"])).status === 0;
  });
}

/** Makes the project a new repository with the committed files of another, and gives their names. */
export function copyRepository(world: World, repository: string) {
  execFileSync("sh", ["-c", 'git -C "$1" archive HEAD | tar -x -C "$2"', "-", resolve(repository), world.project]);
  world.commitAll();
  return world.git("ls-files").split("\n");
}

/** As Markdown. */
export function printTable(rows: object[]) {
  const names = [...new Set(rows.flatMap(Object.keys))];
  const lines = [
    names,
    names.map(() => "---"),
    ...rows.map((row) => names.map((name) => Reflect.get(row, name) ?? "")),
  ];
  console.log(`${lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n")}\n`);
}
