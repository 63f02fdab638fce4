// test/fixtures/format-1 is a state folder as the product wrote it, with a scripted model. Never edit what it holds:
// each later version must open it whole. Its hashes are of paths under /srv, so the commands here see it there.
import { execFile, execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { JournalEvent, parseRecord } from "../../src/journal/records.ts";
import { obedient } from "../batch/obedient.ts";
import { says, startModel } from "../support/model.ts";
import { lacks } from "../support/needs.ts";
import { CLI, createWorld, jsonLines } from "../support/world.ts";

const STORED = fileURLToPath(new URL("../fixtures/format-1", import.meta.url));
const stored = (name: string) => readFileSync(join(STORED, name), "utf8");

async function storedWorld(script) {
  const model = await startModel(script);
  const world = createWorld({ model });
  cpSync(STORED, world.root, { recursive: true });
  mkdirSync(join(world.root, "notes"));
  world.git("init", "-q", "-b", "main");
  execFileSync("git", ["fast-import", "--quiet"], { cwd: world.project, input: stored("project.git-export") });
  world.git("reset", "-q", "--hard");
  const mounts = ["--dev-bind", "/", "/", "--bind", world.root, "/srv", "--chdir", "/srv/project"];
  const env = { ...world.env, HOME: "/srv/home", RUNTIME_HOME: "/srv/state" };
  /** Rejects unless the status is 0. */
  const run = async (...args: string[]) =>
    (await promisify(execFile)("bwrap", [...mounts, process.execPath, CLI, ...args], { env })).stdout;
  return { ...world, model, run };
}

test("every kind of record is in a stored journal, and is read with nothing left out", () => {
  const names = readdirSync(join(STORED, "state/journals"));
  const records = names.flatMap((name) => jsonLines(stored(`state/journals/${name}`)));
  for (const record of records) expect(parseRecord(record)).toEqual(record);
  const types = JournalEvent.options.map(({ shape }) => shape.type.value);
  expect(new Set(records.map(({ type }) => type))).toEqual(new Set(types));
});

describe.skipIf(lacks("bwrap", "--dev-bind", "/", "/", "--tmpfs", "/srv", "true"))("a state folder of format 1", () => {
  test("redoes no finished task, gives the same results, and goes on with an unfinished one from its last step", async () => {
    const { run, model } = await storedWorld(obedient);
    const landed = await run("batch", "/srv/landed.jsonl", "--out", "-");
    expect(jsonLines(landed)).toEqual(jsonLines(stored("state/results/b-a8d34f0e31.jsonl")));
    await run("batch", "/srv/queued.jsonl", "--name", "far away");
    expect(await run("diff", "first")).toContain("+right");
    expect(await run("land", "/srv/landed.jsonl")).toContain("2 already merged");
    expect(model.requests).toEqual([]);

    const killed = jsonLines(await run("batch", "/srv/killed.jsonl", "--out", "-"));
    expect(killed.map(({ id, status }) => `${id} ${status}`)).toEqual(["finished done", "open done"]);
    expect(model.requests[0].messages.map(({ role }) => role).slice(0, 3)).toEqual(["user", "assistant", "tool"]);
    expect(model.requests[0].messages.at(-1).text).toBe("Be brief");
  });

  test("keeps its settings, trust, saved rules and list of sessions", async () => {
    const { run, exists } = await storedWorld(obedient);
    expect(await run("config", "get", "limits.maxSteps")).toBe("40\n");
    expect(await run("sessions")).toMatch(/killed \(2 tasks\).*far away.*landed.*Make a folder/s);
    await run("run", "$ mkdir made\n$ touch trusted\n$ ln -s made other");
    expect(["made", "trusted", "other"].map(exists)).toEqual([true, true, false]);
  });

  test("shows a session whole, and its unfinished subagent goes on", async () => {
    const { run, model } = await storedWorld(({ prompt }) =>
      says(prompt.startsWith("Check") ? "Checked." : "All done."),
    );
    const log = await run("log", "s-b292afe93e");
    for (const part of ["Move to port 443", "+open(443);", "Approval", "Retry", "Compaction", "Be brief"])
      expect(log).toContain(part);
    expect(await run("run", "--resume", "s-b292afe93e")).toBe("All done.\n");
    expect(model.requests.map(({ results }) => results)).toEqual([
      [expect.stringContaining("open(443)")],
      ["Checked."],
    ]);
    expect(model.requests[1].messages[0].text).toContain("[in_progress] Change the port");
  });
});
